"""Sends a formula to the estimator that the options name. The others are not imported."""

from dataclasses import replace

from regcli.design.terms import Formula
from regcli.fitting.estimate import Estimate, require_enough_rows
from regcli.fitting.least_squares import (
    feasible_weights,
    least_squares,
    normal_equations,
    with_classical_errors,
)
from regcli.fitting.sample import Sample
from regcli.fitting.training import Training
from regcli.options.fields import DESCENTS, GENERALISED, PENALISED, ROBUST, Options
from regcli.report.fit import SolverInfo


def is_penalised(options: Options) -> bool:
    return options.model in PENALISED or options.alpha is not None


def is_tuned(options: Options) -> bool:
    return is_penalised(options) and not isinstance(options.alpha, float)


def is_exact_least_squares(options: Options) -> bool:
    return options.model == "ols" and options.solver in ("auto", "qr") and options.weights != "auto"


def estimate(training: Training, formula: Formula, options: Options, final: bool = False) -> Estimate:
    """Only a `final` fit gets the covariance and the path that cost extra to find."""
    kind = options.model or "ols"
    if is_penalised(options):
        from regcli.fitting.penalised import penalised_fit

        return penalised_fit(training, formula, kind, options, final)
    sample = training.sample(formula)
    require_enough_rows(sample, kind)
    if kind in ROBUST:
        from regcli.fitting.robust import robust_fit

        return robust_fit(sample, kind, options, final)
    if kind in GENERALISED or options.solver in ("newton", *DESCENTS):
        return _iterated(sample, kind, options, final)
    return _squares(sample, options)


def _iterated(sample: Sample, kind: str, options: Options, final: bool) -> Estimate:
    from regcli.fitting.likelihood import descended, maximum_likelihood

    if kind in GENERALISED:
        exact = maximum_likelihood(sample, kind, final)
    elif options.solver == "newton":
        exact = with_classical_errors(maximum_likelihood(sample, kind, final=False))
    else:
        exact = least_squares(sample)
    return descended(exact, options) if options.solver in DESCENTS else exact


def _squares(sample: Sample, options: Options) -> Estimate:
    if options.weights == "auto":
        weighted, log_variance = feasible_weights(sample)
        return replace(least_squares(weighted), log_variance=log_variance)
    if options.solver == "normal":
        return normal_equations(sample)
    return replace(least_squares(sample), solver=SolverInfo(name="qr") if options.solver == "qr" else None)
