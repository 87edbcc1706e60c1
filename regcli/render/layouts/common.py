"""The pieces that several reports share."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeVar

from regcli.errors import counted
from regcli.render import document as doc
from regcli.render.spelling import criterion, estimate, number
from regcli.report.base import Report
from regcli.report.fit import Coefficient, Metrics, Scores

Row = TypeVar("Row")

STARS = (0.001, "***"), (0.01, "**"), (0.05, "*")
STARS_KEY = "*** p < 0.001, ** p < 0.01, * p < 0.05."
ALIASED = "aliased"
FIGURE_NAMES = {
    "r2": "R²",
    "adj_r2": "Adjusted R²",
    "pseudo_r2": "Pseudo R²",
    "rmse": "RMSE",
    "mse": "MSE",
    "mae": "MAE",
    "sigma": "Residual SD",
    "accuracy": "Accuracy",
    "auc": "AUC",
    "log_loss": "Log loss",
    "loss": "Pinball loss",
    "deviance": "Deviance",
    "null_deviance": "Null deviance",
    "dispersion": "Dispersion",
    "log_likelihood": "Log-likelihood",
    "aic": "AIC",
    "bic": "BIC",
}
CRITERIA = "aic", "bic", "log_likelihood"
PAPER_FIGURES = "r2", "adj_r2", "pseudo_r2", "rmse", "auc", "log_loss"


def stars(p_value: float | None) -> str:
    return next((mark for below, mark in STARS if p_value is not None and p_value < below), "")


def figure(source: Metrics | Scores | None, field: str) -> str:
    return (criterion if field in CRITERIA else estimate)(getattr(source, field, None))


def figure_name(field: str, intercept: bool = True) -> str:
    return FIGURE_NAMES[field] + (" (uncentred)" if field in ("r2", "adj_r2") and not intercept else "")


def figure_pairs(source: Metrics | Scores, intercept: bool = True) -> list[tuple[str, str]]:
    return [(figure_name(field, intercept), figure(source, field)) for field in FIGURE_NAMES]


def scores_blocks(scores: Scores) -> doc.Document:
    unseen = f" {counted(scores.unseen, 'row')} had a level that training did not have." * bool(scores.unseen)
    error = "Log loss" if scores.rmse is None else "RMSE"
    return [
        doc.Paragraph(f"{counted(scores.n, 'row')} ({scores.method}).{unseen}", quiet=True),
        doc.facts(*figure_pairs(scores), (f"Std. error of {error}", number(scores.std_error))),
    ]


def figures_table(sources: Mapping[str, Metrics | Scores | None], intercept: bool = True) -> doc.Table:
    """The figures of several fits, a column each."""
    rows = {"Rows": "n"} | {figure_name(field, intercept): field for field in FIGURE_NAMES}
    rows = {
        name: field for name, field in rows.items() if any(figure(part, field) for part in sources.values())
    }
    columns = [
        doc.Column(name, [figure(part, field) for field in rows.values()]) for name, part in sources.items()
    ]
    return doc.table(doc.Column("", list(rows), "label"), *columns)


def rows_sentence(report: Report) -> str:
    rows = report.rows
    if rows.used == rows.read:
        return f"{counted(rows.read, 'row')}."
    return (
        f"{rows.used:,} of {counted(rows.read, 'row')} used"
        + f", {rows.dropped:,} dropped" * bool(rows.dropped)
        + "."
    )


def notes_section(report: Report, title: str = "Notes") -> doc.Document:
    return doc.section(title, doc.Bullets([note.message for note in report.notes]))


def gates_section(report: Report, but: Iterable[str] = ()) -> doc.Document:
    """Failed gates always, and those that passed unless they are named in `but`."""
    shown = [gate for gate in report.gates if not (gate.passed and gate.name in but)]
    verdicts = (doc.Verdict("pass" if gate.passed else "fail", gate.name, gate.message) for gate in shown)
    return doc.section("Gates", *verdicts)


def grouped(rows: Iterable[Row], *fields: str) -> dict[str, list[Row]]:
    """By the values of those of the fields that are set."""
    groups: dict[str, list[Any]] = defaultdict(list)
    for row in rows:
        groups[", ".join(value for field in fields if (value := getattr(row, field)) is not None)].append(row)
    return groups


def paper_table(
    models: Mapping[str, tuple[Sequence[Coefficient], Metrics | None]], key: str = "", intercept: bool = True
) -> doc.Table:
    """Models side by side: each estimate with its stars, and its error in brackets below."""
    by_term = {name: {_full_term(row): row for row in rows} for name, (rows, _) in models.items()}
    everything = [pair for rows in by_term.values() for pair in rows.items()]
    with_errors = {term for term, row in everything if row.std_error is not None}
    lines = [
        (term, error) for term in dict(everything) for error in (False, True)[: 1 + (term in with_errors)]
    ]
    fields = ["n", *(name for name in PAPER_FIGURES if any(figure(fit, name) for _, fit in models.values()))]
    star_room = max((len(stars(row.p_value)) for _, row in everything), default=0)

    def cells(name: str) -> list[str]:
        terms = [_paper_cell(by_term[name].get(term), error) for term, error in lines]
        pairs = [*terms, *((figure(models[name][1], field), "") for field in fields)]
        return [text and text + tail.ljust(star_room) for text, tail in pairs]

    names = ["" if error else term for term, error in lines]
    names += ["Rows", *(figure_name(field, intercept) for field in fields[1:])]
    return doc.table(
        doc.Column("Term", names, "label"),
        *(doc.Column(name, cells(name)) for name in models),
        footnote=(key + f" Standard errors in brackets. {STARS_KEY}" * bool(with_errors)).strip(),
        summary_rows=len(fields),
    )


def _full_term(row: Coefficient) -> str:
    return ": ".join(part for part in (row.response, row.class_, row.term) if part is not None)


def _paper_cell(row: Coefficient | None, error: bool) -> tuple[str, str]:
    """The figure, and what hangs to the right of its last digit."""
    if row is None or (error and row.std_error is None):
        return "", ""
    if error:
        return f"({number(row.std_error)}", ")"
    return (ALIASED, "") if row.estimate is None else (number(row.estimate), stars(row.p_value))
