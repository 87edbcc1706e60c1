"""A function for each subcommand: options in, report out. Nothing here prints."""
