"""Tests between candidates of which one contains the other."""

import itertools
from collections.abc import Iterator, Mapping

from regcli.fitting.inference import wald_test
from regcli.fitting.metrics import is_exact
from regcli.fitting.outcome import Outcome
from regcli.numerics.distributions import chi2_p, f_p
from regcli.options.fields import DESCENTS, GENERALISED
from regcli.report.compare import NestedTest


def nested_tests(outcomes: Mapping[str, Outcome]) -> Iterator[NestedTest]:
    """Each against the next larger only, as a sequence of degrees is read."""
    testable = {name: outcome for name, outcome in outcomes.items() if _is_testable(outcome)}
    within = {(a, b) for a in testable for b in testable if _is_within(testable[a], testable[b])}
    for smaller, larger in itertools.product(testable, repeat=2):
        between = (each for each in testable if (smaller, each) in within and (each, larger) in within)
        is_next = (smaller, larger) in within and next(between, None) is None
        if is_next and (found := _test(testable[smaller], testable[larger])):
            test, df, statistic, p_value = found
            yield NestedTest(
                smaller=smaller, larger=larger, test=test, df=df, statistic=statistic, p_value=p_value
            )


def _is_testable(outcome: Outcome) -> bool:
    estimate = outcome.fit.estimate
    is_optimum = not (estimate.is_penalised or outcome.fit.options.solver in DESCENTS or outcome.is_selected)
    is_plain_squares = estimate.kind == "ols" and estimate.log_variance is None and not is_exact(estimate)
    return is_optimum and (is_plain_squares or estimate.kind in GENERALISED)


def _is_within(smaller: Outcome, larger: Outcome) -> bool:
    a, b = smaller.fit, larger.fit
    is_alike = a.estimate.kind == b.estimate.kind and a.formula.targets == b.formula.targets
    return is_alike and set(a.formula.all_terms) < set(b.formula.all_terms)


def _test(smaller: Outcome, larger: Outcome) -> tuple[str, int, float, float] | None:
    estimate, a, b = larger.fit.estimate, smaller.metrics, larger.metrics
    dof = b.df_residual or 0
    if (df := (a.df_residual or 0) - dof) <= 0:
        return None
    if estimate.errors != "classical":
        added = [term for term in larger.fit.formula.all_terms if term not in smaller.fit.formula.all_terms]
        if (found := wald_test(estimate, added)) is None:
            return None
        chi2, df = found
        if estimate.dof is None:
            return "Wald", df, chi2, chi2_p(chi2, df)
        return "Wald F", df, chi2 / df, f_p(chi2 / df, df, estimate.dof)
    if a.rss and b.rss:
        f = (a.rss - b.rss) / df / (b.rss / dof)
        return "F", df, f, f_p(f, df, dof)
    ratio = (a.deviance or 0) - (b.deviance or 0)
    return "LR", df, ratio, chi2_p(ratio, df)
