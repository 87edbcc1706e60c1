"""A regression workbench: a right answer, a plain verdict on it, and the command that fixes it."""

__version__ = "0.1.0"

from regcli.api import clean, compare, diagnose, explore, fit, predict
from regcli.errors import DataError, RegcliError, UsageError

__all__ = [
    "DataError",
    "RegcliError",
    "UsageError",
    "clean",
    "compare",
    "diagnose",
    "explore",
    "fit",
    "predict",
]
