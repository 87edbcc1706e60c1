"""The statistics, findings and figures of a first look at a table."""
