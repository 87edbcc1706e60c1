"""A fitted model: all that prediction needs, and no rows."""

from regcli.model.equation import Equation
from regcli.model.model import Model

__all__ = ["Equation", "Model"]
