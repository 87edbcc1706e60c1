"""What `fit` shows."""

import math
import textwrap
from collections.abc import Callable, Sequence
from typing import Any

from regcli.errors import counted, listing
from regcli.render import document as doc
from regcli.render.document import Column, column, labels, section, table
from regcli.render.layouts import common
from regcli.render.spelling import criterion, estimate, number, p_value
from regcli.report.fit import AnovaRow, Coefficient, Effect, FitReport, Metrics, ModelInfo, SolverInfo

MODEL_NAMES = {
    "ols": "Least squares",
    "elasticnet": "Elastic net",
    "lad": "Least absolute deviations",
    "theil-sen": "Theil-Sen regression",
}
LINKED = {"logistic": "log odds({})", "poisson": "log(mean {})"}
INTERCEPT = "(Intercept)"
LONGEST_EQUATION = 150  # characters: two lines
LONGEST_FORMULA = 320
MOST_GROUPS_ACROSS = 8
LARGEST_EXPONENT = 709  # of e, in a float


def fit_document(report: FitReport) -> doc.Document:
    return [
        doc.Heading(f"{model_name(report.model)}: {report.file}", level=1),
        *model_blocks(report),
        *results(report),
        *common.notes_section(report),
        *common.gates_section(report),
        doc.Plots(),
    ]


def model_name(model: ModelInfo) -> str:
    return MODEL_NAMES.get(model.kind, f"{model.kind.capitalize()} regression")


def model_blocks(report: FitReport) -> doc.Document:
    model = report.model
    settings = {
        "Weights": model.weights,
        "Exposure": model.exposure,
        "Event": model.event,
        "Reference class": model.classes[0] if model.kind == "softmax" and model.classes else None,
        "Alpha": number(model.alpha),
        "L1 ratio": number(model.l1_ratio) if model.kind == "elasticnet" else None,
        "Quantile": None if model.quantile is None else f"{model.quantile:g}",
        "Standard errors": model.errors,
    }
    details = "".join(f" {name}: {value}." for name, value in settings.items() if value)
    fitted = report.metrics.n
    held_out = f" {fitted:,} fitted, {report.rows.used - fitted:,} held out." * (fitted < report.rows.used)
    formula = textwrap.shorten(model.formula, LONGEST_FORMULA, placeholder=" …")
    blocks: doc.Document = [
        doc.Paragraph(formula),
        doc.Paragraph(common.rows_sentence(report) + held_out + details, True),
    ]
    if not model.converged:
        blocks.append(
            doc.Verdict("warn", "", "The solver did not converge: these are not the best estimates.")
        )
    return blocks


def results(report: FitReport) -> doc.Document:
    model = report.model
    anova = "Tests by term" if model.statistic == "z" else "Analysis of variance"
    return [
        *section("Equation", doc.Paragraph(_equation(report))),
        *section("Selection", _selection(report)),
        *(_groups(report) if report.groups else _coefficients(report)),
        *_in_parts(f"{anova} (type II)", report.anova, ["response"], _anova_table),
        *_in_parts(
            "Average effects", report.effects, ["response", "class_"], lambda rows: _effects(rows, model)
        ),
        *section("Fit", _metrics(report.metrics, model.intercept), _responses(report)),
        *section(
            "Confusion table of the fitted rows",
            _matrix("Actual \\ predicted", model.classes, report.confusion),
        ),
        *_held_out(report, "test", "Test set"),
        *_held_out(report, "cv", "Cross-validation"),
        *section("MANOVA", _manova(report)),
        *section("Residual correlations", _matrix("", model.targets, report.residual_correlations)),
        *section("Solver", _solver(report.solver)),
    ]


def _in_parts(
    title: str, rows: Sequence[Any], by: list[str], build: Callable[[Any], doc.Table]
) -> doc.Document:
    """A section for each response or class, or just one."""
    parts = common.grouped(rows, *by).items()
    return [block for name, part in parts for block in section(title + f": {name}" * bool(name), build(part))]


def _equation(report: FitReport) -> str:
    model = report.model
    if report.groups or len(model.targets) > 1 or model.kind == "softmax":
        return ""
    right = " ".join(
        f"{'-' if row.estimate < 0 else '+'} {estimate(abs(row.estimate))}"
        + f" × {row.term}" * (row.term != INTERCEPT)
        for row in report.coefficients
        if row.estimate
    )
    right = f"-{right[2:]}" if right.startswith("-") else right[2:]
    target = model.targets[0] + (f" = {model.event}" if model.event else "")
    offset = f" + log({model.exposure})" if model.exposure else ""
    equation = f"{LINKED.get(model.kind, '{}').format(target)} = {right or 0}{offset}"
    return equation if len(equation) <= LONGEST_EQUATION else ""


def _bounds(rows: Sequence[Any], level: float, spell: Callable[[Any], str] = number) -> list[Column]:
    tail = 50 * (1 - level)
    return [
        column(f"{tail:g}%", rows, "conf_low", spell),
        column(f"{100 - tail:g}%", rows, "conf_high", spell),
    ]


def _exponential(value: float | None) -> str:
    return "" if value is None else number(math.exp(value) if value < LARGEST_EXPONENT else math.inf)


def _coefficients(report: FitReport) -> doc.Document:
    model = report.model
    ratio = "Rate ratio" if model.kind == "poisson" else "Odds ratio"

    def build(rows: Sequence[Coefficient]) -> doc.Table:
        has_ratios = any(row.ratio is not None for row in rows)
        bounds = _bounds(rows, model.level, _exponential if has_ratios else number)
        return table(
            labels("Term", rows, "term"),
            column("Estimate", rows, "estimate", lambda value: estimate(value) or common.ALIASED),
            column("Std. error", rows, "std_error"),
            column(model.statistic or "", rows, "statistic", optional=True),
            column("p", rows, "p_value", p_value),
            column(ratio, rows, "ratio"),
            *bounds,
            column("Standardised", rows, "standardized", optional=True),
            footnote=f"The interval is that of the {ratio.lower()}." * (has_ratios and any(bounds[0].cells)),
        )

    return _in_parts("Coefficients", report.coefficients, ["response", "class_"], build)


def _groups(report: FitReport) -> doc.Document:
    rows, intercept = common.grouped(report.coefficients, "group"), report.model.intercept
    fitted = [
        (group.name, (rows.get(group.name, []), group.metrics)) for group in report.groups if not group.error
    ]
    tables = [
        common.paper_table(dict(fitted[first : first + MOST_GROUPS_ACROSS]), intercept=intercept)
        for first in range(0, len(fitted), MOST_GROUPS_ACROSS)
    ]
    return section(f"Coefficients by {report.by}", *tables)


def _anova_table(rows: Sequence[AnovaRow]) -> doc.Table:
    return table(
        labels("Term", rows, "term"),
        column("df", rows, "df"),
        column("Sum of squares", rows, "sum_sq"),
        column("F", rows, "f"),
        column("χ²", rows, "chi2"),
        column("p", rows, "p_value", p_value),
    )


def _effects(rows: Sequence[Effect], model: ModelInfo) -> doc.Table:
    return table(
        labels("Predictor", rows, "term"),
        column("Effect", rows, "estimate", estimate),
        column("Std. error", rows, "std_error"),
        *_bounds(rows, model.level),
        footnote="The mean change in the prediction for one unit more, or against the reference level.",
    )


def _responses(report: FitReport) -> doc.Table:
    return common.figures_table(
        {part.name: part.metrics for part in report.responses}, report.model.intercept
    )


def _held_out(report: FitReport, field: str, title: str) -> doc.Document:
    parts = report.responses or report.groups
    if by_part := {part.name: scores for part in parts if (scores := getattr(part, field))}:
        methods = listing(dict.fromkeys(scores.method for scores in by_part.values()))
        return section(title, doc.Paragraph(f"Method: {methods}.", quiet=True), common.figures_table(by_part))
    scores = getattr(report, field)
    return section(title, *common.scores_blocks(scores)) if scores else []


def _metrics(metrics: Metrics, intercept: bool) -> doc.Facts:
    freedom = (
        f"({metrics.df_model}, {metrics.df_residual})" if metrics.df_model and metrics.df_residual else ""
    )
    overall = (f"F{freedom}", estimate(metrics.f)), ("p of F", p_value(metrics.f_p_value))
    return doc.facts(*common.figure_pairs(metrics, intercept), *overall)


def _matrix(corner: str, names: Sequence[str], rows: Sequence[Sequence[float]] | None) -> doc.Table:
    if not rows:
        return table()
    columns = (Column(name, [number(row[place]) for row in rows]) for place, name in enumerate(names))
    return table(Column(corner, names, "label"), *columns)


def _manova(report: FitReport) -> doc.Table:
    rows = report.manova
    return table(
        labels("Term", rows, "term"),
        column("df", rows, "df"),
        column("Pillai", rows, "pillai"),
        column("Wilks", rows, "wilks"),
        column("F", rows, "f"),
        column("p", rows, "p_value", p_value),
    )


def _selection(report: FitReport) -> doc.Table:
    steps = report.selection
    by_measure = [
        Column(measure, [criterion(step.value) if step.measure == measure else "" for step in steps])
        for measure in common.grouped(steps, "measure")
    ]
    return table(labels("Step", steps, "action"), labels("Term", steps, "term", "prose"), *by_measure)


def _solver(solver: SolverInfo | None) -> doc.Paragraph:
    """A direct solver has nothing to tell."""
    if solver is None or solver.iterations is None:
        return doc.Paragraph("")
    outcome = "converged in" if solver.converged else "did not converge in"
    text = f"{solver.name}: {outcome} {counted(solver.iterations, 'iteration')}"
    if solver.learning_rate is not None:
        text += f" at a learning rate of {solver.learning_rate:.4g}"
    if solver.distance is not None:
        text += f"; relative distance from the exact optimum {number(solver.distance)}"
    return doc.Paragraph(f"{text}.")
