"""Finds the columns that a user means."""

import unicodedata
from collections.abc import Iterable, Sequence

from regcli.errors import UsageError, listing, nearest


def _folded(name: str) -> str:
    return " ".join(unicodedata.normalize("NFC", name).casefold().split())


class ColumnNames:
    """Matches in any letter case and spacing, where that is unambiguous."""

    def __init__(self, columns: Sequence[str], file: str) -> None:
        self.columns = columns
        self._file = file
        self._alike: dict[str, list[str]] = {}
        for column in columns:
            self._alike.setdefault(_folded(column), []).append(column)

    def __contains__(self, name: str) -> bool:
        return _folded(name) in self._alike

    def one(self, name: str) -> str:
        matches = self._alike.get(_folded(name), [])
        if name.strip() in matches:
            return name.strip()
        if len(matches) > 1:
            raise UsageError(
                f"In {self._file}, {name!r} could mean {listing(map(repr, matches))}. Spell it exactly."
            )
        if not matches:
            raise UsageError(f"{self._file} has no column {name!r:.200}. {nearest(name, self.columns)}")
        return matches[0]

    def optional(self, name: str | None) -> str | None:
        return None if name is None else self.one(name)

    def several(self, lists: Iterable[str]) -> tuple[str, ...]:
        """Each value is a name, or else names with commas between."""
        names = [name for value in lists for name in ([value] if value in self else self._split(value))]
        return tuple(dict.fromkeys(map(self.one, names)))

    def assignment(self, text: str) -> tuple[str, str]:
        """COLUMN=VALUE, where either side may hold an equals sign."""
        signs = [at for at, character in enumerate(text) if character == "="]
        at = next((at for at in signs if text[:at] in self), signs[0])
        return self.one(text[:at]), text[at + 1 :].strip()

    def _split(self, value: str) -> list[str]:
        pieces, names = value.split(","), []
        while pieces:
            # A name may hold a few commas of its own.
            length = next((size for size in range(1, 6) if ",".join(pieces[:size]) in self), 1)
            names.append(",".join(pieces[:length]))
            del pieces[:length]
        return [name for name in names if name.strip()] or [value]
