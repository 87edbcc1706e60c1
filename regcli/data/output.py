"""Writing files safely: whole or not at all, never over an input, and with text kept as text."""

import os
import re
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import combinations
from pathlib import Path
from typing import BinaryIO

from regcli.data.reading import is_data_file
from regcli.errors import DataError, UsageError

PathLike = str | os.PathLike[str]

# Both patterns are written for Python's re and Arrow's RE2 alike. Text that already starts with
# apostrophes gets one more, so that the reader can always take exactly one off.
FORMULA = r"^'* *[=+\-@\t\r]"
HARMLESS = r"^[+-]([$€£]?[.,]?[0-9][0-9.,]*([eE][+-]?[0-9]+)?%?)?$"  # a number, or a bare sign
_DESCRIPTOR = re.compile(r"/dev/(stdout|stderr|fd/\d+)|/proc/self/fd/\d+")


def guard_formula(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run."""
    return f"'{text}" if re.match(FORMULA, text) and not re.fullmatch(HARMLESS, text) else text


def unguard_formula(text: str) -> str:
    """Undo `guard_formula`."""
    return text[1:] if text[:1] == "'" and guard_formula(text[1:]) == text else text


@contextmanager
def atomic_write(path: PathLike) -> Iterator[BinaryIO]:
    """Open `path` so that it gets everything written, or stays as it was."""
    try:
        if is_stream(path):
            with open(path, "ab") as stream:
                yield stream
        else:
            with _replacing(Path(os.path.realpath(path))) as file:
                yield file
    except BrokenPipeError:
        raise
    except OSError as error:
        raise DataError(f"Cannot write {os.fspath(path)}: {error.strerror or error}.") from error


@contextmanager
def _replacing(target: Path) -> Iterator[BinaryIO]:
    if not target.parent.exists():
        target.parent.mkdir(parents=True, exist_ok=True)
    if target.exists():
        open(target, "ab").close()  # a rename alone would get past a read-only file
    draft = target.with_name(f".regcli-{os.urandom(6).hex()}.tmp")
    try:
        with open(draft, "xb") as file:
            with suppress(FileNotFoundError):
                draft.chmod(stat.S_IMODE(target.stat().st_mode))
            yield file
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def is_stream(path: PathLike) -> bool:
    """A device, a pipe or an open descriptor, which a rename would destroy or miss."""
    if _DESCRIPTOR.fullmatch(os.path.abspath(path)):
        return True
    return os.path.exists(path) and not os.path.isfile(path) and not os.path.isdir(path)


def refuse_overwrite(outputs: Iterable[PathLike | None], inputs: Iterable[object]) -> None:
    """Refuse outputs that would replace an input or each other. Inputs that are not paths are passed over."""
    files = [Path(output) for output in outputs if output not in (None, "-") and not is_stream(output)]
    sources = [Path(source) for source in inputs if isinstance(source, str | os.PathLike)]
    for output in files:
        for source in sources:
            if _overwrites(output, source):
                raise UsageError(f"Writing {output} would change the input {source}. Choose another path.")
    for first, second in combinations(files, 2):
        if _same_file(first, second):
            raise UsageError(f"Two outputs would both be written to {second}. Give each its own path.")


def _overwrites(output: Path, source: Path) -> bool:
    if str(source) == "-":
        return _same_file(output, Path("/dev/stdin"))
    if not os.path.isdir(source):
        return _same_file(output, source)
    if is_data_file(output.name) and _same_file(output.absolute().parent, source):
        return True
    return any(_same_file(output, member) for member in source.iterdir() if is_data_file(member.name))


def _same_file(first: Path, second: Path) -> bool:
    try:
        return first.samefile(second)
    except OSError:
        return os.path.realpath(first) == os.path.realpath(second)
