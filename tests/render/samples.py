"""Reports built by hand, whose names are as awkward as people's."""

from regcli.notes import Note
from regcli.report.base import Gate, RowCounts
from regcli.report.clean import Change, CleanReport
from regcli.report.compare import Candidate, CompareReport, NestedTest
from regcli.report.diagnose import Check, DiagnoseReport, FileOutcome, InfluenceRow, ResidualTest, VifRow
from regcli.report.fit import AnovaRow, Coefficient, FitReport, Metrics, ModelInfo, Part, Scores
from regcli.report.predict import PredictReport

FIX = "regcli fit 'a file with a long name.csv' --target price --features 'weight [kg]',area,rooms --se hc3"
LONG_TERM = "neighbourhood[Northridge Heights]:year_of_last_remodelling"
METRICS = Metrics(
    n=200, df_model=3, df_residual=196, r2=0.7768, adj_r2=0.7743, rmse=171.798, f=302.9, aic=1172.6
)
SCORES = Scores(n=200, method="10 folds", folds=10, rmse=177.211, r2=0.76, std_error=12.5)
COMMON = {"file": "houses.csv", "rows": RowCounts(210, 200, 10)}


def coefficient(term, estimate, **more):
    error = abs(estimate) / 7.3
    return Coefficient(
        term=term,
        estimate=estimate,
        std_error=error,
        statistic=estimate / error,
        p_value=1.068e-112,
        conf_low=estimate - 2 * error,
        conf_high=estimate + 2 * error,
        **more,
    )


def fit_fields(name="weight [kg]", **model):
    rows = coefficient("(Intercept)", 97.777), coefficient(name, 0.18572), coefficient(LONG_TERM, -1.068e-12)
    settings = {
        "kind": "ols",
        "intercept": True,
        "degree": 1,
        "statistic": "t",
        "errors": "classical",
    } | model
    return COMMON | {
        "model": ModelInfo(formula=f"price ~ {name}", targets=("price",), features=(name,), **settings),
        "coefficients": (*rows, Coefficient(term="twin", estimate=None)),
        "metrics": METRICS,
        "anova": (AnovaRow(term=name, df=1, sum_sq=9.1e6, f=302.9, p_value=0.0),),
        "cv": SCORES,
        "notes": (Note("aliased", f"twin depends on {name}.", ("twin",)),),
    }


def fit(name="weight [kg]", **changes):
    return FitReport(**fit_fields(name) | changes)


def by_group(name="weight [kg]"):
    rows = tuple(
        coefficient(term, 1.5, group=group) for group in ("north", name) for term in ("(Intercept)", "x")
    )
    groups = Part(name="north", metrics=METRICS), Part(name=name, metrics=METRICS)
    failed = Part(name="west", metrics=None, error="Too few rows.")
    return fit(
        name, coefficients=rows, by="region", groups=(*groups, failed), metrics=Metrics(n=200), anova=()
    )


def diagnosis(name="weight [kg]"):
    return DiagnoseReport(
        **fit_fields(name),
        status="fail",
        verdict="Do not trust the errors yet.",
        checks=(
            Check(id="linearity", status="warn", message=f"{name} bends.", effect=0.03),
            Check(id="constant_variance", status="fail", message="The spread grows.", fix=FIX),
            Check(id="independence", status="skipped", message="The rows have no order."),
        ),
        gates=(
            Gate("linearity", True, "fine"),
            Gate("constant_variance", False, "failed"),
            Gate("r2>0.9", False, name),
        ),
        tests=(ResidualTest(id="breusch_pagan", statistic=5.13, p_value=0.16, n=200, sampled=True),),
        vif=(VifRow(term=name, gvif=4.0, df=2, vif=2.0),),
        influence=(
            InfluenceRow(row=1131, cooks_d=0.27, leverage=0.03, studentized=-5.7, moves=name, dfbetas=0.7),
        ),
    )


def comparison(name="weight [kg]"):
    rows = coefficient("(Intercept)", 97.777), coefficient(name, -1.068e-12)
    small, large = (
        Candidate(
            name=title,
            kind="ols",
            rank=rank,
            metrics=METRICS,
            train=SCORES,
            cv=SCORES,
            coefficients=rows[:rank],
        )
        for rank, title in enumerate(["degree 1", name], 1)
    )
    return CompareReport(
        **COMMON,
        target="price",
        score="rmse",
        candidates=(Candidate(name="huber", kind="huber", error="It did not converge."), small, large),
        baseline=Candidate(name="mean only", kind="ols", cv=SCORES),
        best=small,
        reason="It is the simplest.",
        fit_command=FIX,
        information_comparable=True,
        nested_tests=(
            NestedTest(smaller="degree 1", larger=name, test="F", df=1, statistic=3.2, p_value=0.07),
        ),
    )


def outcomes(name="weight [kg]"):
    return [
        FileOutcome(file="houses.csv", folder="houses #1", report=diagnosis(name)),
        FileOutcome(file=name, folder="bad", error="The file is empty."),
    ]


def every_report(name="weight [kg]"):
    changes = (Change(step="fill", column=name, cells=3, detail="with the mean"),)
    predictions = PredictReport(**COMMON, flags={"missing": 10}, scores=SCORES, notes=(Note("x", name),))
    return [
        fit(name),
        by_group(name),
        diagnosis(name),
        comparison(name),
        CleanReport(**COMMON, changes=changes),
        predictions,
    ]
