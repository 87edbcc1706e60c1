"""The command line."""

from regcli.cli.app import cli, main

__all__ = ["cli", "main"]
