"""The few lines that `clean` and `predict` print beside their rows. --json has the rest."""

from collections import defaultdict
from collections.abc import Iterator

from regcli.errors import counted, listing
from regcli.render.spelling import estimate
from regcli.report.base import Report
from regcli.report.clean import Change, CleanReport
from regcli.report.fit import Scores
from regcli.report.predict import PredictReport

_SCORES = {
    "r2": "R²",
    "rmse": "RMSE",
    "mae": "MAE",
    "accuracy": "accuracy",
    "auc": "AUC",
    "log_loss": "log loss",
}


def summary(report: Report) -> Iterator[str]:
    if isinstance(report, CleanReport):
        yield from _of_clean(report)
    elif isinstance(report, PredictReport):
        yield from _of_predict(report)


def _of_clean(report: CleanReport) -> Iterator[str]:
    where = f" to {listing(report.files)}" if report.files else ""
    yield f"Wrote {report.rows.used:,} of {counted(report.rows.read, 'row')}{where}."
    by_step = defaultdict(list)
    for change in report.changes:
        by_step[change.step].append(change)
    for step, changes in by_step.items():
        yield f"  {step}: {_extent(changes)}"


def _extent(changes: list[Change]) -> str:
    """What one step touched, with its detail if it has just one."""
    first = changes[0]
    detail = f" ({first.detail})" if first.detail and len(changes) == 1 else ""
    if first.rows is not None:
        return counted(first.rows, "row") + detail
    columns = listing((change.column for change in changes), most=4)
    cells = sum(change.cells or 0 for change in changes)
    return f"{counted(cells, 'cell')} in {columns}{detail}" if cells else columns


def _of_predict(report: PredictReport) -> Iterator[str]:
    flagged = [f"{count:,} {flag}" for flag, count in report.flags.items() if count]
    flags = f" Flagged: {', '.join(flagged)}." if flagged else ""
    yield f"Predicted {report.rows.used:,} of {counted(report.rows.read, 'row')}.{flags}"
    if report.scores:
        yield f"Scores {_scores(report.scores)}"
    yield from (f"Scores of {part.name} {_scores(part.test)}" for part in report.responses if part.test)


def _scores(scores: Scores) -> str:
    figures = {label: estimate(getattr(scores, name)) for name, label in _SCORES.items()}
    listed = ", ".join(f"{label} {figure}" for label, figure in figures.items() if figure)
    return f"on {counted(scores.n, 'row')}: {listed}."
