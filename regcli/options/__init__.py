"""Every option, declared once for the command line, spec files and the Python API."""

from regcli.options.fields import Options

__all__ = ["Options"]
