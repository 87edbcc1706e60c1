"""A document as a piece of LaTeX to `\\input`, with tables for the booktabs package."""

import re

from regcli.render import document as doc
from regcli.render.spelling import printable

_SPELLINGS = str.maketrans(
    {letter: f"\\{letter}" for letter in "&%$#_{}"}
    # After \\ or \item, a bare [ or * would be read as an option.
    | {"[": "{[}", "]": "{]}", "*": "{*}", "`": r"\textasciigrave{}", "\\": r"\textbackslash{}"}
    | {"~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "<": "$<$", ">": "$>$", "|": "$|$"}
    | {"²": "$^2$", "χ": r"$\chi$", "×": r"$\times$", "±": r"$\pm$", "≤": r"$\le$", "≥": r"$\ge$"}
)
_NUMBER = re.compile(r"(\(?-?[\d,.]+)(?:e([+-]\d+))?(\)?)(\**) *")
_SECTIONS = {1: "section", 2: "subsection", 3: "subsubsection"}


def as_latex(document: doc.Document) -> str:
    return "\n\n".join(filter(None, [r"% Needs \usepackage{booktabs}", *map(_block, document)])) + "\n"


def _escaped(text: str) -> str:
    return re.sub("-(?=-)", "-{}", printable(text).translate(_SPELLINGS))


def _cell(text: str, column: doc.Column) -> str:
    match = _NUMBER.fullmatch(text)
    if column.kind != "number" or not match:
        return _escaped(text)
    digits, exponent, close, stars = match.groups()
    power = rf" \times 10^{{{int(exponent)}}}" if exponent else ""
    return f"${digits.replace(',', '{,}')}{power}{close}{stars and f'{{}}^{{{stars}}}'}$"


def _environment(name: str, lines: list[str], argument: str = "") -> str:
    return "\n".join([rf"\begin{{{name}}}{argument}", *lines, rf"\end{{{name}}}"])


def _block(block: doc.Block) -> str:
    match block:
        case doc.Heading():
            return rf"\{_SECTIONS[block.level]}*{{{_escaped(block.text)}}}"
        case doc.Paragraph():
            return rf"\noindent {_escaped(block.text)}"
        case doc.Command():
            return _environment("flushleft", [rf"\texttt{{{_escaped(block.text)}}}"])
        case doc.Bullets():
            return _environment("itemize", [rf"\item {_escaped(item)}" for item in block.items])
        case doc.Facts():
            names, values = zip(*block.pairs, strict=True)
            return _table(doc.Table([doc.Column("Figure", names, "label"), doc.Column("Value", values)]))
        case doc.Verdict():
            lead = f"{doc.STATUS_WORDS[block.status]} {_escaped(block.subject)}".strip()
            fix = f"\n{_block(doc.Command(block.fix))}" if block.fix else ""
            return rf"\noindent\textbf{{{lead}}}: {_escaped(block.message)}{fix}"
        case doc.Table():
            return _table(block)
    return ""


def _table(table: doc.Table) -> str:
    columns = [column for column in table.columns if column.kind != "bars"]
    kinds = "".join({"number": "r", "prose": "p{6cm}"}.get(column.kind, "l") for column in columns)
    rows = [" & ".join(map(_cell, row, columns)) + r" \\" for row in doc.Table(columns).rows]
    if table.summary_rows:
        rows.insert(-table.summary_rows, r"\midrule")
    header = " & ".join(_escaped(column.header) for column in columns) + r" \\"
    grid = _environment("tabular", [r"\toprule", header, r"\midrule", *rows, r"\bottomrule"], f"{{{kinds}}}")
    footnote = [rf"\par\smallskip{{\footnotesize {_escaped(table.footnote)}}}"] if table.footnote else []
    return _environment("center", [grid, *footnote])
