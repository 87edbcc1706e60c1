"""What regcli decided for the user, or wants them to know."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Note:
    id: str
    message: str
    columns: tuple[str, ...] = ()
