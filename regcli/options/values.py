"""Readers of option values. Each takes a flag's text or a Python or TOML value, and raises ValueError."""

import math
import os
import re
from collections.abc import Callable, Mapping
from numbers import Integral, Real
from typing import Any

from regcli.errors import either

Reader = Callable[[Any], Any]

_NO_LIMIT = 2**31 - 1
_SIGN = re.compile("[<>=]")
_UNITS = {"": 1, "k": 2**10, "m": 2**20, "g": 2**30, "t": 2**40}


def text(value: Any) -> str:
    if isinstance(value, os.PathLike):
        return str(os.fspath(value))
    if isinstance(value, bool) or not isinstance(value, str | Real) or "\0" in str(value):
        raise ValueError("text")
    return str(value)


def path(value: Any) -> str:
    if not text(value):
        raise ValueError("a path")
    return text(value)


def table(value: Any) -> Any:
    """A path, or a DataFrame from Python."""
    return value if hasattr(value, "iloc") else path(value)


def switch(value: Any) -> bool:
    if type(value).__name__ != "bool":  # numpy's has the same name
        raise ValueError("true or false")
    return bool(value)


def choice(*words: str) -> Reader:
    def read(value: Any) -> str:
        word = str(value).strip().lower()
        if word not in words:
            raise ValueError(either(words))
        return word

    return read


def whole(least: int, most: int = _NO_LIMIT) -> Reader:
    def read(value: Any) -> int:
        is_whole = isinstance(value, Integral | str) and re.fullmatch(r"\s*-?[0-9]{1,20}\s*", str(value))
        if not is_whole or not least <= int(value) <= most:
            raise ValueError(f"a whole number from {least} " + ("up" if most == _NO_LIMIT else f"to {most}"))
        return int(value)

    return read


def number(accepts: Callable[[float], bool], described: str) -> Reader:
    def read(value: Any) -> float:
        try:
            parsed = float(text(value))
        except ValueError:
            parsed = math.nan
        if not (math.isfinite(parsed) and accepts(parsed)):
            raise ValueError(described)
        return parsed

    return read


positive = number(lambda value: value > 0, "a number above 0")
share = number(lambda value: 0 < value < 1, "a number between 0 and 1, such as 0.9")


def word_or(word: str, otherwise: Reader) -> Reader:
    def read(value: Any) -> Any:
        if isinstance(value, str) and value.strip().lower() == word:
            return word
        try:
            return otherwise(value)
        except ValueError as expected:
            raise ValueError(f"{word!r} or {expected}") from None

    return read


def byte_size(value: Any) -> int:
    found = re.fullmatch(r"\s*([0-9]{1,15}(?:\.[0-9]{1,9})?)\s*([kmgt]?)i?b?\s*", str(value).lower())
    if not found:
        raise ValueError("a size such as 500MB or 2GB")
    return int(float(found[1]) * _UNITS[found[2]])


def assignment(value: Any) -> str:
    if "=" not in text(value):
        raise ValueError("COLUMN=VALUE")
    return text(value)


def assignments_of(table: Mapping[Any, Any]) -> list[str]:
    """A table such as {season = {1 = "spring"}}, as its flag would spell it."""
    return [f"{column}={_spelt(value)}" for column, value in table.items()]


def _spelt(value: Any) -> str:
    if not isinstance(value, Mapping):
        return text(value)
    return ",".join(f"{_escaped(code)}:{_escaped(label)}" for code, label in value.items())


def _escaped(value: Any) -> str:
    return re.sub(r"([\\,:])", r"\\\1", text(value))


def code_labels(pairs: str) -> dict[str, str]:
    """'1:spring,2:summer' as a mapping. A backslash takes the next character literally."""
    mapping = {}
    for pair in re.findall(r"(?:\\.|[^,\\])+", pairs):
        found = re.fullmatch(r"((?:\\.|[^:\\])+):(.+)", pair, re.DOTALL)
        if not found:
            raise ValueError(pair)
        code, label = (re.sub(r"\\(.)", r"\1", part).strip() for part in found.groups())
        mapping[code] = label
    if not mapping:
        raise ValueError(pairs)
    return mapping


def words(listed: str) -> list[str]:
    return listed.split(",")


def missing_tokens(listed: str) -> list[str]:
    """-200,0 and 9,999 are each one number, and "none, sorry" may be one phrase."""
    if re.fullmatch(r"\s*[-+]?[0-9.]+(,[0-9]+)+(\.[0-9]+)?\s*", listed):
        return [listed]
    return [*words(listed), listed] if ", " in listed else words(listed)


def comparisons(listed: str) -> list[str]:
    """A comma parts two items only if each has its sign, since a name or a level may hold a comma."""
    items: list[str] = []
    pieces = words(listed)
    for at, piece in enumerate(pieces):
        if not items or (_SIGN.search(items[-1]) and any(map(_SIGN.search, pieces[at:]))):
            items.append(piece)
        else:
            items[-1] += f",{piece}"
    return items


# How the options that are lists of free text are split.
SPLITTERS = {"na": missing_tokens, "require": comparisons, "reference": comparisons}
