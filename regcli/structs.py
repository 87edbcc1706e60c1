"""Dataclasses that are quick to define, for values that are passed around but never compared."""

from dataclasses import dataclass, field
from typing import TypeVar, dataclass_transform

T = TypeVar("T")


@dataclass_transform(eq_default=False, frozen_default=True, field_specifiers=(field,))
def struct(cls: type[T]) -> type[T]:
    """Frozen for the type checker alone, and equal only to itself.

    A frozen dataclass compiles six methods as it is imported, which took a sixth of a small fit's time.
    """
    cls.__doc__ = cls.__doc__ or cls.__name__  # or dataclass would work one out from the signature
    return dataclass(cls, eq=False, repr=False, match_args=False)
