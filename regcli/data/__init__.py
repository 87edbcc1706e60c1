"""Sources, dialects, cell types, writers and the scan."""
