"""What is timed, beside which peer, and the ratio aimed for."""

from __future__ import annotations

from dataclasses import dataclass, replace

from bench import answers
from bench.datasets import Data
from bench.programs import Program


@dataclass(frozen=True)
class Workload:
    name: str
    data: Data
    command: str  # regcli's arguments
    peer: Program | None
    speed: float | None = None  # the least that the peer's time over regcli's should be
    memory: float | None = None  # the most that regcli's memory over the peer's should be
    answer: answers.Answer | None = answers.slope
    tolerance: float = 1e-6  # relative; wider where the peer stops early or draws other folds
    peer_data: Data | None = None
    setup: str | None = None  # regcli's arguments for an untimed first step


def regcli(arguments: str, label: str = "regcli") -> Program:
    return Program(label, "regcli", arguments)


def fit(flags: str = "", file: str = "FILE") -> str:
    return f"fit {file} -t y {flags} --format json"


def polars(task: str, file: str = "FILE") -> Program:
    return Program("polars + polars-ds", "python", f"with_polars {task} {file}", ("polars", "polars_ds"))


def scikit(task: str, label: str) -> Program:
    return Program(f"polars + {label}", "python", f"with_scikit {task} FILE", ("polars", "sklearn"))


def glum(task: str) -> Program:
    return Program("polars + glum", "python", f"with_scikit {task} FILE", ("polars", "glum"))


def pandas(task: str, *packages: str) -> Program:
    return Program(" + ".join(("pandas", *packages)), "python", f"with_pandas {task} FILE", packages)


def r(task: str, *packages: str) -> Program:
    return Program(" + ".join(("R", *packages)), "r", f"{task} FILE", packages)


def fread(task: str, *packages: str) -> Program:
    return r(task, "data.table", *packages)


def small(kind: str = "linear", columns: int = 10) -> Data:
    return Data(kind, 1000, columns)


def large(kind: str = "linear", suffix: str = "csv") -> Data:
    return Data(kind, 1_000_000, 10, suffix)


W = Workload
DAILY, MEDIUM, TALL = Data("linear", 730, 10), Data("linear", 200_000, 20), Data("linear", 2_000_000, 20)
TENFOLD, WIDE = replace(TALL, copies=10), Data("linear", 40_000, 500)
OLS = replace(polars("ols"), label="polars + polars-ds, coefficients only")
FIXEST, ON_TALL = fread("fixest", "fixest"), regcli(fit(), "regcli on a tenth")
TABLE = polars("report")
BARE = Program("Arrow parse, no fit", "python", "bare_parse parse FILE")
NAMED = "-x " + ",".join(f"x{at}" for at in range(1, 11))
DIAGNOSE = "diagnose FILE -t y --plots plots --format json"
EXPLORE = "explore FILE -t y --plots plots --format json"
DEGREES = "compare FILE -t y --degree 1,2,3,4 --cv 10 --format json"
CLEAN, PREDICT = "clean FILE -o out.csv", "predict model.json FILE -o out.csv"
SAVE, CLUSTER = fit("--save model.json --json fit.json"), fit(f"{NAMED} --se cluster --cluster g200")
TWO_TARGETS = "fit FILE -t y,x10 --format json"
CLEANED, PREDICTED = answers.rows_and_last("x1"), answers.rows_and_last("prediction")
ERRORS = answers.slope_and_error

# fmt: off
HEADLINE = (
    W("small", DAILY, fit(), pandas("ols", "statsmodels"), 4),
    W("small-polars", DAILY, fit(), OLS),
    W("small-r", DAILY, fit(), r("ols")),
    W("small-gretl", DAILY, fit(), Program("gretl", "gretl", "")),
    W("help", DAILY, "--help", regcli("fit FILE -t y", "regcli fit"), 5, answer=None),
    W("help-json", DAILY, "--help", regcli(fit(), "regcli fit --format json"), 5, answer=None),
    W("tall", TALL, fit(), TABLE, 2, memory=0.25, answer=ERRORS),
    W("tall-coefficients", TALL, fit(), OLS, 2, memory=0.25),
    W("tall-floor", TALL, fit(), BARE, answer=None),
    W("wide", WIDE, fit(), TABLE, 1.5, answer=ERRORS),
    W("wide-coefficients", WIDE, fit(), OLS, 1.5),
    W("wide-floor", WIDE, fit(), BARE, answer=None),
    W("factors", large("factors"), fit(), FIXEST, 1.5),
    W("factors-4m", Data("factors", 4_000_000, 10), fit(), FIXEST, 2),
    W("logistic", replace(TALL, kind="binary"), fit("--model logistic"), glum("logistic"), 2, tolerance=1e-3),
    W("lasso", TALL, fit("--model lasso"), scikit("lasso", "LassoCV"), 6, tolerance=0.02),
    W("degrees", large("curved"), DEGREES, scikit("degrees", "scikit-learn"), 10,
      answer=answers.least_cv_error, tolerance=0.01),
    W("median", MEDIUM, fit("--model lad"), fread("median", "quantreg"), 2, tolerance=1e-5),
    W("diagnose", MEDIUM, DIAGNOSE, fread("diagnose", "lmtest", "car"), 3,
      answer=answers.slope_and_influence),
    W("explore", MEDIUM, EXPLORE, pandas("explore", "seaborn"), 5, answer=answers.mean_and_correlation),
    W("diagnose-many", replace(DAILY, columns=4, files=50), DIAGNOSE,
      pandas("diagnose", "statsmodels", "matplotlib"), 2, answer=answers.slope_by_file),
    W("memory-file", TENFOLD, fit(), ON_TALL, memory=1.25, peer_data=TALL),
    W("memory-pipe", TENFOLD, fit(file="-"), ON_TALL, memory=1.25, peer_data=TALL),
)

HUGE = (
    W("memory-logistic", replace(TENFOLD, kind="binary"), fit("--model logistic"), None),
    W("memory-diagnose", TENFOLD, DIAGNOSE, None),
)

INPUTS = (
    W("default-columns", large(), fit(), OLS),
    W("named-columns", large(), fit(NAMED), OLS),
    W("stdin", large(), fit(file="-"), polars("ols", "-")),
    W("gzip", large(suffix="csv.gz"), fit(), OLS),
    W("parquet", large(suffix="parquet"), fit(), OLS),
    W("quoted", large("quoted"), fit(), OLS),
    W("missing", large("missing"), fit(), OLS),
    W("correlated", large("correlated"), fit(), OLS),
    W("levels", large("levels"), fit(), FIXEST),
)

COMMANDS = (
    W("clean", large(), CLEAN, polars("clean"), answer=CLEANED),
    W("clean-quoted", large("quoted"), CLEAN, polars("clean"), answer=CLEANED),
    W("clean-small", small(), CLEAN, polars("clean"), answer=CLEANED),
    W("predict", large(), PREDICT, polars("predict"), answer=PREDICTED, setup=SAVE),
    W("predict-small", small(), PREDICT, polars("predict"), answer=PREDICTED, setup=SAVE),
    W("explore-text", large(), "explore FILE -t y --format json", polars("describe"),
      answer=answers.mean_and_correlation),
    W("hc1", large(), fit("--se hc1"), fread("hc1", "fixest"), answer=ERRORS),
    W("hc3", large(), fit("--se hc3"), polars("hc3"), answer=ERRORS),
    W("hc3-small", small(), fit("--se hc3"), polars("hc3"), answer=ERRORS),
    W("cluster", large("factors"), CLUSTER, fread("cluster", "fixest"), answer=ERRORS),
    W("cluster-small", small("factors"), CLUSTER, r("cluster", "fixest"), answer=ERRORS),
    W("by", large("factors"), fit(f"{NAMED} --by g12"), polars("by")),
    W("by-small", small("factors"), fit(f"{NAMED} --by g12"), polars("by")),
    W("stepwise", replace(MEDIUM, rows=30_000), fit("--select stepwise"), fread("step"), tolerance=1e-3),
    W("stepwise-small", small(), fit("--select stepwise"), r("step"), tolerance=0.01),
)

MODELS = (
    W("targets", large(), TWO_TARGETS, polars("targets")),
    W("targets-small", small(), TWO_TARGETS, r("targets")),
    W("ridge", large(), fit("--model ridge"), scikit("ridge", "RidgeCV"), tolerance=0.02),
    W("ridge-small", small(), fit("--model ridge"), r("ridge", "glmnet"), tolerance=0.1),
    W("lasso-wide", WIDE, fit("--model lasso"), scikit("lasso", "LassoCV"), tolerance=0.05),
    W("lasso-small", small(), fit("--model lasso"), r("lasso", "glmnet"), tolerance=0.1),
    W("elasticnet", large(), fit("--model elasticnet"), scikit("elasticnet", "ElasticNetCV"), tolerance=0.02),
    W("elasticnet-small", small(), fit("--model elasticnet"), r("elasticnet", "glmnet"), tolerance=0.1),
    W("logistic-small", small("binary"), fit("--model logistic"), r("logistic")),
    W("poisson", large("counts"), fit("--model poisson"), glum("poisson"), tolerance=1e-3),
    W("poisson-small", small("counts"), fit("--model poisson"), r("poisson")),
    W("softmax", large("classes"), fit("--model softmax"), scikit("softmax", "scikit-learn"), tolerance=0.01),
    W("softmax-small", small("classes"), fit("--model softmax"), r("softmax", "nnet"), tolerance=1e-3),
    W("median-1m", large(), fit("--model lad"), fread("median", "quantreg"), tolerance=1e-5),
    W("median-small", small(), fit("--model lad"), r("median", "quantreg")),
    W("huber", large(), fit("--model huber"), fread("huber", "MASS"), tolerance=1e-3),
    W("huber-small", small(), fit("--model huber"), r("huber", "MASS"), tolerance=1e-3),
    W("theil-sen", Data("linear", 5000, 1), fit("--model theil-sen"), scikit("theil_sen", "scipy")),
    W("theil-sen-1m", replace(large(), columns=1), fit("--model theil-sen"), None),  # peers need n² memory
    W("theil-sen-small", small(columns=1), fit("--model theil-sen"), r("theil_sen")),
    W("gd", large(), fit("--solver gd"), scikit("sgd", "SGDRegressor"), tolerance=0.1),
    W("sgd", large(), fit("--solver sgd"), scikit("sgd", "SGDRegressor"), tolerance=0.1),
    W("sgd-small", small(), fit("--solver sgd"), scikit("sgd", "SGDRegressor"), tolerance=0.1),
    W("minibatch", large(), fit("--solver minibatch"), scikit("sgd", "SGDRegressor"), tolerance=0.1),
)
# fmt: on

WORKLOADS = {workload.name: workload for workload in HEADLINE + HUGE + INPUTS + COMMANDS + MODELS}
