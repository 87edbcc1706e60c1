"""Times whole regcli commands in turn with their fastest peers: `python -m bench --help`."""
