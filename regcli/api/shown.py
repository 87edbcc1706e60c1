"""The rows of `clean` or `predict` as a plain table or Markdown."""

import re
import sys
from typing import Any

from regcli.render import document as doc
from regcli.render.markdown import as_markdown
from regcli.render.text import Page, plain

_NUMBER = re.compile(r"(-?[0-9.]+(e[-+]?[0-9]+)?)?", re.IGNORECASE)


def shown_rows(frame: Any, form: str) -> str:
    """A row is one line however wide, and no cell is rounded or cut."""
    document: doc.Document = [doc.Table([_column(name, values) for name, values in frame.items()])]
    return as_markdown(document) if form == "markdown" else plain(Page(sys.maxsize).lines(document))


def _column(name: str, values: Any) -> doc.Column:
    cells = [
        "" if is_missing else str(value) for value, is_missing in zip(values, values.isna(), strict=True)
    ]
    is_numeric = any(cells) and all(map(_NUMBER.fullmatch, cells))
    return doc.Column(name, cells, "number" if is_numeric else "label")
