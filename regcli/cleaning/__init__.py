"""What `clean` learns from a table, and how it rewrites each batch."""
