"""A document as GitHub-flavoured Markdown."""

import re

from regcli.render import document as doc
from regcli.render.spelling import printable

# An underscore inside a word means nothing to Markdown, and column names are full of them.
_MARKUP = re.compile(r"[\\`*\[\]|~$#]|(?<![^\W_])_|_(?![^\W_])|:(?=\w+:)|^[-+](?![\d.])")
_NUMBERED = re.compile(r"^(\d+)([.)])(?= |$)")
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})


def as_markdown(document: doc.Document) -> str:
    return "\n\n".join(filter(None, map(_block, document))) + "\n"


def _escaped(text: str) -> str:
    return _NUMBERED.sub(r"\1\\\2", _MARKUP.sub(r"\\\g<0>", printable(text))).translate(_ENTITIES)


def _block(block: doc.Block) -> str:
    match block:
        case doc.Heading():
            return f"{'#' * block.level} {_escaped(block.text)}"
        case doc.Paragraph():
            return _escaped(block.text)
        case doc.Command():
            fence = max(re.findall("`+", block.text + " ``"), key=len) + "`"
            return f"{fence}sh\n{printable(block.text)}\n{fence}"
        case doc.Bullets():
            return "\n".join(f"- {_escaped(item)}" for item in block.items)
        case doc.Facts():
            return _table(doc.Table([doc.Column(label, [value]) for label, value in block.pairs]))
        case doc.Verdict():
            lead = f"{doc.STATUS_WORDS[block.status]} {_escaped(block.subject)}".strip()
            fix = f"\n\n{_block(doc.Command(block.fix))}" if block.fix else ""
            return f"**{lead}**: {_escaped(block.message)}{fix}"
        case doc.Table():
            return _table(block)
    return ""


def _table(table: doc.Table) -> str:
    rows = [
        [_escaped(column.header) for column in table.columns],
        ["---:" if column.kind == "number" else ":---" for column in table.columns],
        *([_escaped(text) for text in row] for row in table.rows),
    ]
    footnote = f"\n\n{_escaped(table.footnote)}" if table.footnote else ""
    return "\n".join(f"| {' | '.join(row)} |" for row in rows) + footnote
