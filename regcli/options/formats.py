"""Which format an output takes, from --format or its path's extension."""

from pathlib import PurePath

from regcli.errors import UsageError, listing

STDOUT = "-"
ROW_COMMANDS = ("clean", "predict")  # their result is rows, and the others' is a report
ROW_FORMATS = ("csv", "tsv", "json", "parquet", "table", "markdown")
SHOWN_FORMATS = ("table", "markdown")  # rows laid out for reading
REPORT_FORMATS = ("table", "json", "csv", "markdown", "latex", "html")
FORMATS = tuple(dict.fromkeys((*REPORT_FORMATS, *ROW_FORMATS)))

_COMPRESSIONS = (".gz", ".bz2", ".zst")
_NEVER_WRITTEN = (".xlsx", ".xls", ".dta", ".pdf", ".png", ".svg", ".docx", ".zip", ".xz")
_BY_SUFFIX = {
    ".json": "json",
    ".csv": "csv",
    ".tsv": "tsv",
    ".md": "markdown",
    ".markdown": "markdown",
    ".tex": "latex",
    ".html": "html",
    ".htm": "html",
    ".parquet": "parquet",
    ".pq": "parquet",
}
_JSON_LINES = (".jsonl", ".ndjson")


def formats_of(command: str) -> tuple[str, ...]:
    return ROW_FORMATS if command in ROW_COMMANDS else REPORT_FORMATS


def output_format(command: str, path: str | None, asked: str | None) -> str:
    """--format outranks the extension."""
    if command in ROW_COMMANDS:
        return _row_format(path, asked)
    suffix = PurePath(path or "").suffix.lower()
    if suffix in _COMPRESSIONS:
        raise UsageError(f"{command} does not compress its report. Leave {suffix} off {path}.")
    return _chosen(REPORT_FORMATS, ".json" if suffix in _JSON_LINES else suffix, asked)


def side_format(path: str | None, main: str | None = None) -> str:
    """Of rows written beside the result: by the extension, else like the result's own rows."""
    formats = tuple(form for form in ROW_FORMATS if form not in SHOWN_FORMATS)
    asked = main if main in formats and not PurePath(path or "").suffix else None
    return _row_format(path, asked, formats)


def _row_format(path: str | None, asked: str | None, formats: tuple[str, ...] = ROW_FORMATS) -> str:
    name = PurePath((path or "").lower())
    suffix = (name.with_suffix("") if name.suffix in _COMPRESSIONS else name).suffix
    if suffix in _JSON_LINES and not asked:
        raise UsageError(f"Rows are written as one JSON array, not as lines. Use .json in place of {suffix}.")
    chosen = _chosen(formats, suffix, asked)
    if chosen in ("parquet", *SHOWN_FORMATS) and name.suffix in _COMPRESSIONS:
        raise UsageError(f"Only CSV, TSV and JSON can be compressed. Leave {name.suffix} off {path}.")
    return chosen


def _chosen(formats: tuple[str, ...], suffix: str, asked: str | None) -> str:
    if suffix in _NEVER_WRITTEN and not asked:
        raise UsageError(f"regcli does not write {suffix} files. Use another extension, such as .csv.")
    chosen = asked or _BY_SUFFIX.get(suffix, formats[0])
    if chosen not in formats:
        raise UsageError(f"That output cannot be written as {chosen}. Its formats are {listing(formats)}.")
    return chosen
