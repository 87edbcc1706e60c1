"""Constant variance: does the residuals' spread change enough to spoil errors or intervals?"""

from __future__ import annotations

import numpy as np

from regcli.arrays import Floats
from regcli.diagnostics.fixes import changed, command, steadier_target, with_steadier_target
from regcli.diagnostics.subject import Subject
from regcli.diagnostics.verdicts import Floors, Measured, skipped, worst
from regcli.fitting.validation import FULL_LEVERAGE
from regcli.numerics.matrix import Gram
from regcli.numerics.order import quantiles
from regcli.numerics.rows import Rows, add
from regcli.numerics.triangular import gram_root
from regcli.report.diagnose import Check, ResidualTest
from regcli.structs import struct

ERROR_RATIO = Floors("ratio of HC3 to classical error", warn=1.10, fail=1.25)
SPREAD_RATIO = Floors("ratio of residual SDs", warn=1.5, fail=2.5)
_LEAST_SPREAD = 0.1  # of the mean: a line fitted to absolute residuals can go below zero


@struct
class _Sizes:
    error_ratio: float  # the worst slope's HC3 error over its classical one, or the reverse
    slope: str
    spread_ratio: float  # the fitted residual SD at its 90th percentile over its 10th


def check_constant_variance(subject: Subject, test: ResidualTest | None) -> Check:
    if test is None or test.p_value is None:
        return skipped("constant_variance", "There is no predictor for the variance to change with.")
    sizes, estimate = _sizes(subject), subject.estimate
    by_spread = SPREAD_RATIO.status(test.p_value, sizes.spread_ratio)
    status = worst([by_spread, ERROR_RATIO.status(test.p_value, sizes.error_ratio)])
    floors, effect = (
        (SPREAD_RATIO, sizes.spread_ratio) if status == by_spread else (ERROR_RATIO, sizes.error_ratio)
    )
    measured = Measured("constant_variance", floors.measure, effect)
    if status == "pass":
        return measured.passed("change in the residuals' spread")
    finding = f"The residuals spread {sizes.spread_ratio:.1f} times as widely in some rows as in others"
    if estimate.is_penalised:
        return measured.found("note", f"{finding}.", command(subject, with_steadier_target(subject)))
    if estimate.kind == "huber":
        message = f"{finding}, which Huber's errors do not allow for; those of least absolute deviations do."
        return measured.found(status, message, command(subject, changed(subject, model="lad")))
    if subject.options.se not in (None, "classical"):
        return measured.found(
            "note", f"{finding}. The errors allow for this, but prediction intervals do not."
        )
    target = steadier_target(subject)
    cures = [f"a target of {target.name}"] if target else []
    cures += [] if subject.options.weights else ["--weights auto"]
    message = (
        f"{finding}, and the classical error of {sizes.slope} is off by a factor of {sizes.error_ratio:.2f}. "
        "HC3 errors allow for this."
    )
    message += f" It may vanish with {' or '.join(cures)}." if cures else ""
    exact = changed(subject, se="hc3", solver="auto", learning_rate=None, batch_size=None, epochs=None)
    return measured.found(status, message, command(subject, changed(subject, se="hc3"), exact))


def _sizes(subject: Subject) -> _Sizes:
    leverage_of, inverse, sd = subject.leverage, subject.inverse, (subject.rss / subject.dof) ** 0.5

    def sums(rows: Rows) -> tuple[Gram, Floats, float]:
        leverage = leverage_of(rows.x)
        is_alone = leverage > FULL_LEVERAGE
        free, residuals = np.where(is_alone, 1, 1 - leverage), np.where(is_alone, sd, np.abs(rows.y))
        spreads = residuals / np.sqrt(free)
        pull = rows.x.transposed_times(spreads * rows.extras["scale"])
        return rows.x.scaled(residuals / free).gram(), pull, spreads.sum()

    meat, pull, total = subject.working.scan(sums, add)
    blueprint = subject.estimate.blueprint
    slopes = [at for at in subject.sample.summary.kept if blueprint.column_terms[at].factors]
    robust_root = subject.plain_directions[slopes] @ inverse.T @ gram_root(meat.array()).T
    ratios = np.linalg.norm(robust_root, axis=1) / sd
    ratios = np.maximum(ratios, 1 / np.maximum(ratios, 1e-3))
    line = inverse @ (inverse.T @ pull)
    ends = quantiles(
        subject.working.scan, lambda rows: [rows.x.times(line) / rows.extras["scale"]], [0.1, 0.9]
    )
    low, high = np.maximum(ends[0], _LEAST_SPREAD * total / subject.count)
    return _Sizes(float(ratios.max()), blueprint.column_names[slopes[ratios.argmax()]], float(high / low))
