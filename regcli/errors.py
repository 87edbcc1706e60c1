"""The failures that are the caller's to fix, each with its exit status."""

from collections.abc import Collection, Iterable


class RegcliError(Exception):
    """Names what is at fault, then the flag that fixes it."""

    exit_code = 1


class UsageError(RegcliError):
    """A wrong call: a flag, a formula or an unknown column."""

    exit_code = 2


class DataError(RegcliError):
    """The data or the model file cannot be used, or the model cannot be estimated."""

    exit_code = 3


class RowError(DataError):
    """A fault in one row whose file and line are not known here. Takes the row, from 0, and the reason."""

    def __str__(self) -> str:
        return f"Row {self.args[0] + 1}: {self.args[1]}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listing(names: Iterable[object], most: int = 6, word: str = "and") -> str:
    """'a, b and c', cut short so that a message stays a sentence."""
    items = [str(name) for name in names]
    if len(items) > most:
        return f"{', '.join(items[:most])} and {len(items) - most:,} more"
    return f" {word} ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def either(choices: Collection[object]) -> str:
    """'a, b or c', in full."""
    return listing(choices, most=len(choices), word="or")


def nearest(word: str, choices: Iterable[str]) -> str:
    """A sentence that offers the choices most like a misspelt word."""
    import difflib

    by_folded = {choice.casefold(): choice for choice in choices}
    close = difflib.get_close_matches(word.casefold()[:200], by_folded, n=3, cutoff=0.6)
    if close:
        return f"Did you mean {either([repr(by_folded[match]) for match in close])}?"
    return f"There are: {listing(map(repr, by_folded.values()), most=12)}."
