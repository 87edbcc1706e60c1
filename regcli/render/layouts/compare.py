"""What `compare` shows."""

from collections.abc import Sequence

from regcli.render import document as doc
from regcli.render.document import Column, column, section, table
from regcli.render.layouts import common
from regcli.render.spelling import datum, number, p_value
from regcli.report.compare import Candidate, CompareReport

LONGEST_HEADER = 16  # a longer name gives way to a number, as in a paper


def compare_document(report: CompareReport) -> doc.Document:
    fitted = [candidate for candidate in report.candidates if not candidate.error]
    failures = [f"{each.name} was not fitted: {each.error}" for each in report.candidates if each.error]
    method = f" Scored by {report.best.cv.method}." if report.best.cv else ""
    return [
        doc.Heading(f"Models of {report.target}: {report.file}", level=1),
        doc.Paragraph(common.rows_sentence(report) + method, quiet=True),
        *section("Ranking", _ranking(report, fitted), doc.Bullets(failures)),
        *section(
            f"Best choice: {report.best.name}",
            doc.Paragraph(report.reason),
            doc.Command(report.fit_command or ""),
        ),
        doc.Plots(),
        *section("Fit on all rows", _information(report, fitted)),
        *section("Nested models", _nested(report)),
        *section("Solvers", _solvers(fitted)),
        *section("Coefficients", _coefficients(fitted)),
        *common.notes_section(report),
        *common.gates_section(report),
    ]


def _names(candidates: Sequence[Candidate]) -> Column:
    return doc.labels("Candidate", candidates, "name")


def _figures(
    header: str, candidates: Sequence[Candidate], part: str, field: str, optional: bool = False
) -> Column:
    return Column(
        header, [common.figure(getattr(each, part), field) for each in candidates], optional=optional
    )


def _ranking(report: CompareReport, fitted: Sequence[Candidate]) -> doc.Table:
    rows = [*sorted(fitted, key=lambda each: each.rank or len(fitted)), report.baseline]
    score = report.score
    second, second_header = (
        ("accuracy", "Held-out accuracy") if score == "log_loss" else ("r2", "Held-out R²")
    )
    marks = ["chosen" if each.name == report.best.name else "overfits" * each.overfit for each in rows]
    return table(
        _names(rows),
        column("Rank", rows, "rank"),
        _figures("Training", rows, "train", score),
        _figures("Held out", rows, "cv", score),
        Column("Std. error", [number(each.cv.std_error) if each.cv else "" for each in rows]),
        _figures("Test", rows, "test", score),
        _figures(second_header, rows, "cv", second, optional=True),
        Column("", marks, "label"),
        footnote=f"Ranked by held-out {common.FIGURE_NAMES[score]}: lower is better.",
        summary_rows=1,
    )


def _information(report: CompareReport, fitted: Sequence[Candidate]) -> doc.Table:
    fields = ["adj_r2", "pseudo_r2", *(["aic", "bic"] if report.information_comparable else [])]
    return table(
        _names(fitted),
        column("Parameters", fitted, "parameters", datum),
        column("Alpha", fitted, "alpha"),
        *(_figures(common.FIGURE_NAMES[field], fitted, "metrics", field) for field in fields),
        footnote="AIC and BIC do not compare between these models." * (not report.information_comparable),
    )


def _nested(report: CompareReport) -> doc.Table:
    rows = report.nested_tests
    return table(
        Column("Comparison", [f"{row.larger} against {row.smaller}" for row in rows], "label"),
        doc.labels("Test", rows, "test"),
        column("df", rows, "df"),
        column("Statistic", rows, "statistic"),
        column("p", rows, "p_value", p_value),
    )


def _solvers(fitted: Sequence[Candidate]) -> doc.Table:
    rows = [each for each in fitted if each.solver and each.solver.iterations is not None]
    if all(each.solver and each.solver.converged and each.solver.distance is None for each in rows):
        return table()
    return table(
        _names(rows),
        column("Iterations", rows, "solver.iterations"),
        column("Converged", rows, "solver.converged", lambda converged: "yes" if converged else "no"),
        column("Learning rate", rows, "solver.learning_rate"),
        column("From the optimum", rows, "solver.distance"),
    )


def _coefficients(fitted: Sequence[Candidate]) -> doc.Table:
    rows = [each for each in fitted if each.coefficients]
    if not rows:
        return table()
    headers, key = [each.name for each in rows], ""
    if max(map(len, headers)) > LONGEST_HEADER or len(set(headers)) < len(headers):
        headers = [f"({place})" for place in range(1, len(rows) + 1)]
        key = "; ".join(f"{header} {each.name}" for header, each in zip(headers, rows, strict=True)) + "."
    return common.paper_table(
        {header: (each.coefficients, each.metrics) for header, each in zip(headers, rows, strict=True)}, key
    )
