"""Dispersion: do counts vary as much as a Poisson's?"""

from regcli.diagnostics.fixes import changed, command
from regcli.diagnostics.subject import Subject
from regcli.diagnostics.verdicts import WARN_P, Floors, Measured
from regcli.fitting.outcome import OVERDISPERSED
from regcli.numerics.distributions import chi2_p
from regcli.report.diagnose import Check

FLOORS = Floors("dispersion", warn=OVERDISPERSED, fail=3.0)


def check_dispersion(subject: Subject) -> Check:
    dispersion, p_value = subject.rss / subject.dof, chi2_p(subject.rss, subject.dof)
    status, measured = FLOORS.status(p_value, dispersion), Measured("dispersion", FLOORS.measure, dispersion)
    finding = f"The counts vary {dispersion:.4g} times as much as a Poisson's"
    is_classical, fix = subject.estimate.errors == "classical", command(subject, changed(subject, se="hc0"))
    if is_classical and dispersion < 1 / OVERDISPERSED and 1 - p_value < WARN_P:
        return measured.found("note", f"{finding}, so classical errors are too large.", fix)
    if status == "pass":
        return measured.passed("overdispersion")
    if not is_classical:
        return measured.found("note", f"{finding}. No error here assumes otherwise, but the AIC does.")
    return measured.found(
        status, f"{finding}, so classical errors are {dispersion**0.5:.1f} times too small.", fix
    )
