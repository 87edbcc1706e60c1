"""Arrays in, arrays out. Nothing here knows a file, a column name or an option."""
