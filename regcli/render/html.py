"""A document as one self-contained page, or as a fragment for a notebook."""

from base64 import b64encode
from collections.abc import Sequence
from html import escape
from importlib.resources import files
from urllib.parse import quote

from regcli.render import document as doc
from regcli.render.plots import OVERVIEW, Image
from regcli.render.spelling import printable

# Nothing on the page runs or is fetched, whatever text it holds.
POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
WIDE_IMAGE = 900  # pixels; a wider one takes a row of its own


def as_page(document: doc.Document, images: Sequence[Image] = ()) -> str:
    title = next(block.text for block in document if isinstance(block, doc.Heading))
    return f"""<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{POLICY}">
<title>{_escaped(title)}</title>
<style>
:root {{ color-scheme: light dark; }}
body {{ max-width: 72rem; margin: 2rem auto; padding: 0 1rem; }}
</style>
</head>
<body>
{as_fragment(document, images)}
</body>
</html>
"""


def as_fragment(document: doc.Document, images: Sequence[Image] = ()) -> str:
    style = files("regcli.render").joinpath("page.css").read_text("utf-8")
    blocks = [_plots(images) if isinstance(block, doc.Plots) else _block(block) for block in document]
    return "\n".join([f'<div class="regcli">\n<style>\n{style}</style>', *filter(None, blocks), "</div>"])


def _escaped(text: str) -> str:
    return escape(printable(text))


def _block(block: doc.Block) -> str:
    match block:
        case doc.Heading():
            return f"<h{block.level}>{_escaped(block.text)}</h{block.level}>"
        case doc.Paragraph():
            return f"""<p{' class="quiet"' * block.quiet}>{_escaped(block.text)}</p>"""
        case doc.Command():
            return f"<pre><code>{_escaped(block.text)}</code></pre>"
        case doc.Bullets():
            return f"<ul>{''.join(f'<li>{_escaped(item)}</li>' for item in block.items)}</ul>"
        case doc.Facts():
            pairs = (
                f"<div><dt>{_escaped(name)}</dt><dd>{_escaped(value)}</dd></div>"
                for name, value in block.pairs
            )
            return f"<dl>{''.join(pairs)}</dl>"
        case doc.Verdict():
            word = doc.STATUS_WORDS[block.status]
            subject = f"<strong>{_escaped(block.subject)}</strong> " if block.subject else ""
            fix = _block(doc.Command(block.fix)) if block.fix else ""
            body = f"<div><p>{subject}{_escaped(block.message)}</p>{fix}</div>"
            return f'<div class="verdict {word.lower()}">{_badge(word)}{body}</div>'
        case doc.Table():
            return _table(block)
    return ""


def _badge(word: str) -> str:
    return f'<span class="badge {_escaped(word.lower())}">{_escaped(word)}</span>'


def _table(table: doc.Table) -> str:
    head = "".join(
        f'<th scope="col" class="{part.kind}">{_escaped(part.header)}</th>' for part in table.columns
    )
    count = len(table.columns[0].cells)
    rows = [
        ('<tr class="summary">' if row == count - table.summary_rows else "<tr>")
        + "".join(_cell(column, row) for column in table.columns)
        + "</tr>"
        for row in range(count)
    ]
    grid = "\n".join([f"<table><thead><tr>{head}</tr></thead><tbody>", *rows, "</tbody></table>"])
    footnote = _block(doc.Paragraph(table.footnote, quiet=True)) if table.footnote else ""
    return f'<div class="scroll" tabindex="0">{grid}</div>{footnote}'


def _cell(column: doc.Column, row: int) -> str:
    text = column.cells[row]
    content = _badge(text) if column.kind == "status" and text else _escaped(text)
    if column.links and (link := column.links[row]):
        content = f'<a href="{quote(link, errors="surrogateescape")}">{content}</a>'
    return f'<td class="{column.kind}">{content}</td>'


def _plots(images: Sequence[Image]) -> str:
    figures = [
        f"""<figure{' class="wide"' * (image.width > WIDE_IMAGE)}>"""
        f'<img alt="{_escaped(f"{image.title}. {image.caption}")}" '
        f'src="data:image/png;base64,{b64encode(image.png).decode()}"></figure>'
        for image in images
        if image.name != OVERVIEW
    ]
    return "\n".join(['<h2>Plots</h2>\n<div class="plots">', *figures, "</div>"]) if figures else ""
