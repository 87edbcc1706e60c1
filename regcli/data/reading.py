"""What the user may say about how a table is read, and with what resources."""

import codecs
import re
from dataclasses import replace
from datetime import UTC, datetime

from regcli.errors import UsageError
from regcli.structs import struct

DEFAULT_MEMORY = 128 << 20

# Limits, each far above what people bring.
MAX_COLUMNS = 20_000
MAX_ROW_BYTES = 16 << 20

_DELIMITER_NAMES = {
    "tab": "\t",
    "\\t": "\t",
    "space": " ",
    "comma": ",",
    "semicolon": ";",
    "bar": "|",
    "pipe": "|",
}
_DATA_FILE = re.compile(r"[^._].*\.((csv|tsv|tab|psv|txt|dat)(\.(gz|bz2|zst))?|parquet|pq)", re.IGNORECASE)


@struct
class Reading:
    """Anything left unset is worked out from the file."""

    delimiter: str | None = None
    encoding: str | None = None
    decimal: str | None = None
    thousands: str | None = None
    na: tuple[str, ...] = ()
    skip_rows: int | None = None
    no_header: bool = False
    date_format: str | None = None
    sheet: str | None = None

    @property
    def day_first(self) -> bool | None:
        """What the date format says of dates like 04/01/23: nothing, unless it too has the year last."""
        order = re.search("(%[dm]).*%[dm].*%[yY]", self.date_format or "")
        return order[1] == "%d" if order else None


@struct
class Resources:
    jobs: int | None = None  # threads; every core if unset
    memory: int = DEFAULT_MEMORY  # bytes of typed batches kept between passes
    scheduler: str | None = None  # a Dask address, or "local"


def is_data_file(name: str) -> bool:
    """Whether a file of this name in a folder is part of the folder's table."""
    return _DATA_FILE.fullmatch(name) is not None


def checked(reading: Reading) -> Reading:
    """The options in their plain form, or a UsageError."""
    delimiter = reading.delimiter and _DELIMITER_NAMES.get(reading.delimiter.lower(), reading.delimiter)
    thousands = reading.thousands and _DELIMITER_NAMES.get(reading.thousands, reading.thousands)
    if delimiter is not None and not (re.fullmatch(r'[^"\r\n\0]', delimiter) and delimiter.isascii()):
        raise UsageError(f"--delimiter takes one ASCII character, 'tab' or 'space', not {delimiter!r}.")
    if reading.decimal not in (None, ".", ","):
        raise UsageError(f"--decimal takes '.' or ',', not {reading.decimal!r}.")
    if thousands not in (None, ".", ",", " ", "'"):
        raise UsageError(f"--thousands takes a comma, a point, a space or an apostrophe, not {thousands!r}.")
    if thousands and thousands == reading.decimal:
        raise UsageError("--decimal and --thousands must differ.")
    if (reading.skip_rows or 0) < 0:
        raise UsageError("--skip-rows cannot be negative.")
    try:
        "".encode(encoding := reading.encoding or "utf-8")
        codecs.getincrementaldecoder(encoding)
    except (LookupError, ValueError) as error:
        raise UsageError(
            f"--encoding {reading.encoding} is unknown. Try utf-8, cp1250 or shift_jis."
        ) from error
    if reading.date_format is not None and not _is_date_format(reading.date_format):
        raise UsageError(f"--date-format takes a pattern such as %d/%m/%Y, not {reading.date_format!r}.")
    return replace(
        reading, delimiter=delimiter, thousands=thousands, na=tuple(na.strip() for na in reading.na)
    )


def _is_date_format(pattern: str) -> bool:
    try:
        datetime.strptime(datetime(2001, 2, 3, tzinfo=UTC).strftime(pattern), pattern)
    except (ValueError, re.error):
        return False
    return "%" in pattern
