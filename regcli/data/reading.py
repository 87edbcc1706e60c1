"""What the user may say about how a table is read, and with what resources."""

import re
from dataclasses import dataclass

DEFAULT_MEMORY = 128 << 20

# Limits, each far above what people bring.
MAX_COLUMNS = 20_000
MAX_ROW_BYTES = 16 << 20

_DATA_FILE = re.compile(r"[^._].*\.((csv|tsv|tab|psv|txt|dat)(\.(gz|bz2|zst))?|parquet|pq)", re.IGNORECASE)


@dataclass(frozen=True)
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


@dataclass(frozen=True)
class Resources:
    jobs: int | None = None  # threads; every core if unset
    memory: int = DEFAULT_MEMORY  # bytes of typed batches kept between passes
    scheduler: str | None = None  # a Dask address, or "local"


def is_data_file(name: str) -> bool:
    """Whether a file of this name in a folder is part of the folder's table."""
    return _DATA_FILE.fullmatch(name) is not None
