"""The options: each one's reader, help, group and the commands that take it."""

from __future__ import annotations

import dataclasses
import os
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import field
from typing import Any, Literal

from regcli.data.reading import DEFAULT_MEMORY, Reading, Resources
from regcli.limits import MAX_DEGREE
from regcli.options import values as read
from regcli.options.formats import FORMATS
from regcli.structs import struct

MODELLING = ("fit", "diagnose", "compare")
ANALYSING = ("explore", *MODELLING)
PREPARING = ("clean", *MODELLING)
TRAINING = ("clean", *ANALYSING)
EVERY = (*TRAINING, "predict")

PENALISED = ("ridge", "lasso", "elasticnet")
CLASSIFIERS = ("logistic", "softmax")
GENERALISED = (*CLASSIFIERS, "poisson")
ROBUST = ("quantile", "lad", "huber", "theil-sen")
MODELS = ("ols", *PENALISED, *GENERALISED, *ROBUST)
DESCENTS = ("gd", "sgd", "minibatch")
SOLVERS = ("auto", "qr", "normal", "newton", *DESCENTS)
ERRORS = ("classical", "hc0", "hc1", "hc2", "hc3", "hac", "cluster")
SELECTIONS = ("stepwise", "forward", "backward", "rfe")
CHECKS = (
    *("linearity", "independence", "collinearity", "constant_variance", "normality", "influence"),
    *("calibration", "dispersion"),
)
LISTS_IN_COMPARE = ("formula", "degree", "model", "solver")
# These say what to do with a result, so a suggested command leaves them out.
_RESULT_GROUPS = ("Output", "Gates")
_NOT_FILES = {"stdin": "-", "the DataFrame": "FILE"}


@struct
class Flag:
    group: str
    commands: tuple[str, ...]
    reader: read.Reader
    metavar: str
    help: str  # {} stands for the choices
    short: str = ""
    many: bool = False
    choices: tuple[str, ...] = ()


def _group(group: str, default_commands: tuple[str, ...]) -> Any:
    def declare(
        kind: read.Reader | tuple[str, ...],
        metavar: str,
        help: str,
        *,
        default: Any = None,
        on: tuple[str, ...] = default_commands,
        short: str = "",
        many: bool = False,
    ) -> Any:
        reader, choices = (read.choice(*kind), kind) if isinstance(kind, tuple) else (kind, ())
        default = () if many else False if kind is read.switch else default
        flag = Flag(group, on, reader, metavar, help, short, many, choices)
        return field(default=default, metadata={"flag": flag})

    return declare


_column = _group("Column spec", PREPARING)
_term = _group("Terms", MODELLING)
_model = _group("Model", MODELLING)
_solver = _group("Solver", MODELLING)
_inference = _group("Inference", MODELLING)
_validation = _group("Validation", MODELLING)
_selection = _group("Selection", MODELLING)
_preparing = _group("Preparing", TRAINING)
_reading = _group("Reading", EVERY)
_output = _group("Output", EVERY)
_gate = _group("Gates", MODELLING)
_scale = _group("Scale", EVERY)

_test_size = read.number(
    lambda size: 0 < size < 1 or (size >= 1 and size % 1 == 0), "a share such as 0.2, or a count of rows"
)
_alpha = read.word_or("auto", read.positive)
_l1_ratio = read.number(lambda ratio: 0 <= ratio <= 1, "a number from 0 to 1")
_max_vif = read.number(lambda vif: vif > 1, "a number above 1")


# fmt: off
@struct
class Options:
    target: tuple[str, ...] = _column(read.text, "COL", "The column to explain. There may be several.", short="t", many=True, on=TRAINING)
    features: tuple[str, ...] = _column(read.text, "COLS", "The columns to use. Default: all that make sense.", short="x", many=True, on=TRAINING)
    exclude: tuple[str, ...] = _column(read.text, "COLS", "Columns to leave out.", many=True, on=TRAINING)
    categorical: tuple[str, ...] = _column(read.text, "COLS", "Columns whose numbers are codes.", many=True, on=TRAINING)
    reference: tuple[str, ...] = _column(read.assignment, "COL=LEVEL", "The level that the others are set against. Default: the first in sorted order.", many=True)
    weights: str | None = _column(read.text, "COL|auto", "A column of inverse variances, or auto to estimate them.")
    exposure: str | None = _column(read.text, "COL", "The time or size over which each count was taken.")
    formula: str | None = _column(read.text, "TEXT", "The target and the terms, such as 'log(y) ~ a + b*c + poly(d, 3)'.")
    by: str | None = _column(read.text, "COL", "Fit each group of this column on its own.", on=("fit",))
    spec: str | None = _column(read.path, "FILE.toml", "Take options from a file; flags win.", on=EVERY)

    degree: int | Literal["auto"] = _term(read.word_or("auto", read.whole(1, MAX_DEGREE)), "N|auto", "Powers of each numeric column; auto tries 1 to 6.", default=1)
    interactions: bool = _term(read.switch, "", "Add every product up to the degree, at least pairs.")
    no_intercept: bool = _term(read.switch, "", "Fit through the origin.")

    model: str | None = _model(MODELS, "KIND", "One of {}. Default: ols; for a text target, logistic or softmax.")
    alpha: float | Literal["auto"] | None = _model(_alpha, "A|auto", "The penalty's strength; auto cross-validates it.")
    l1_ratio: float | None = _model(_l1_ratio, "R", "The lasso's share of the penalty. Default: 0.5.")
    quantile: float | None = _model(read.share, "Q", "The quantile to fit. Default: 0.5.")
    model_file: tuple[str, ...] = _model(read.path, "MODEL.json", "A saved model, in place of a new fit.", many=True, on=("diagnose", "compare"))
    interval: str | None = _model(("confidence", "prediction"), "KIND", "Add bounds: confidence for the mean, or prediction for a single new value.", on=("predict",))

    solver: str = _solver(SOLVERS, "NAME", "One of {}. Default: auto, the exact solver.", default="auto")
    learning_rate: float | Literal["auto"] | None = _solver(read.word_or("auto", read.positive), "R|auto", "The step of a descent. Default: auto, a grid search.")
    batch_size: int | None = _solver(read.whole(1), "N", "Rows in each step of minibatch.")
    epochs: int | None = _solver(read.whole(1), "N", "The most passes that a descent may take.")

    se: str | None = _inference(ERRORS, "KIND", "Standard errors: {}. Default: classical.")
    lags: int | None = _inference(read.whole(0, 10_000), "N", "Lags for hac. Default: Newey and West's rule.")
    cluster: str | None = _inference(read.text, "COL", "Cluster the errors by this column.", on=PREPARING)
    level: float = _inference(read.share, "P", "The level of intervals. Default: 0.95.", default=0.95, on=(*MODELLING, "predict"))

    test_size: float | None = _validation(_test_size, "F", "Hold out this share, or this many rows.", on=PREPARING)
    test: Any = _validation(read.table, "FILE", "Score the model on this file.")
    cv: int | Literal["loo"] | None = _validation(read.word_or("loo", read.whole(2, 1000)), "K|loo", "Cross-validate in K folds, or leave one out.")
    group: str | None = _validation(read.text, "COL", "Hold out whole groups of this column.", on=PREPARING)
    time: str | None = _validation(read.text, "COL", "The rows' order: train on the past only.", on=TRAINING)
    seed: int = _validation(read.whole(0, 2**32 - 1), "N", "For random splits, folds and samples. Default: 0.", default=0, on=TRAINING)

    select: str | None = _selection(SELECTIONS, "METHOD", "Choose among the terms: {}.")
    criterion: str | None = _selection(("aic", "bic"), "NAME", "What a stepwise search lowers: {}. Default: aic.")
    keep: int | None = _selection(read.whole(1), "N", "Terms that rfe keeps. Default: half.")
    max_vif: float | None = _selection(_max_vif, "V", "Drop the most collinear term until none is above V.")

    missing: str | None = _preparing(("drop", "mean", "median", "mode"), "HOW", "Drop the rows with a missing value, or fill predictors: {}.", on=PREPARING)
    map: tuple[str, ...] = _preparing(read.assignment, "COL=CODE:LABEL,...", "Turn codes into labels.", many=True)
    fold_case: bool = _preparing(read.switch, "", "Merge labels that differ only in case.")
    dedupe: bool = _preparing(read.switch, "", "Remove rows that repeat an earlier one.")
    outliers: str | None = _preparing(("flag", "clip", "drop"), "HOW", "What to do with predictors' values beyond 1.5 IQR: {}.", on=PREPARING)
    scale: str | None = _preparing(("standard", "minmax"), "HOW", "Scale the numeric predictors: {}.", on=PREPARING)
    dummies: bool = _preparing(read.switch, "", "Turn categories into 0/1 columns, less the first level.", on=("clean",))

    delimiter: str | None = _reading(read.text, "CHAR", "The separator between fields.")
    encoding: str | None = _reading(read.text, "NAME", "Needed unless it is UTF-8, UTF-16 or Windows-1252.")
    decimal: str | None = _reading(read.text, "CHAR", "The decimal mark.")
    thousands: str | None = _reading(read.text, "CHAR", "The mark between groups of three digits.")
    na: tuple[str, ...] = _reading(read.text, "TOKEN", "Another spelling of a missing value.", many=True)
    keep_sentinels: bool = _reading(read.switch, "", "Take codes such as -999 as real values.")
    skip_rows: int | None = _reading(read.whole(0), "N", "Lines above the header.")
    no_header: bool = _reading(read.switch, "", "The first row is data.")
    date_format: str | None = _reading(read.text, "FORMAT", "How dates are written, such as %d/%m/%Y.")
    sheet: str | None = _reading(read.text, "NAME", "The sheet of a workbook.")

    output: str | None = _output(read.path, "PATH", "Write the result here; the extension chooses the format.", short="o")
    format: str | None = _output(FORMATS, "NAME", "One of {}. Default: the first.")
    json: str | None = _output(read.path, "PATH", "Also write the JSON report.")
    html: str | None = _output(read.path, "PATH", "Also write one self-contained page.", on=ANALYSING)
    plots: str | None = _output(read.path, "DIR", "Also write PNG plots.", on=ANALYSING)
    save: str | None = _output(read.path, "MODEL.json", "Save the model for predict.", on=("fit", "compare"))
    residuals: str | None = _output(read.path, "PATH", "Write each row's residual and influence.", on=("diagnose",))
    test_output: str | None = _output(read.path, "PATH", "Write the rows held out by --test-size here.", on=("clean",))
    raw_text: bool = _output(read.switch, "", "In CSV, do not guard text that a spreadsheet would run.")

    fail_on: str | None = _gate(("warn", "fail"), "STATUS", "Exit 4 if a check is this bad or worse: {}.")
    ignore: tuple[str, ...] = _gate(CHECKS, "CHECK", "A check that --fail-on passes over: {}.", many=True)
    require: tuple[str, ...] = _gate(read.text, "RULE", "Exit 4 unless, say, 'cv.rmse<900' or 'r2>0.8'.", many=True)
    junit: str | None = _gate(read.path, "PATH", "Write the checks and gates as JUnit XML.")

    jobs: int | None = _scale(read.whole(1, 1024), "N", "Cores to use. Default: all.")
    memory: int = _scale(read.byte_size, "SIZE", f"Rows kept between passes; the rest spill to disk. Default: {DEFAULT_MEMORY >> 20}MB.", default=DEFAULT_MEMORY)
    scheduler: str | None = _scale(read.text, "ADDRESS|local", "Scan on a Dask cluster.", on=MODELLING)
    # fmt: on

    # For compare: the values of each option that was given as a list, and a spec file's named candidates.
    lists: Mapping[str, tuple[Any, ...]] = field(default_factory=dict)
    candidates: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)

    @property
    def reading(self) -> Reading:
        return Reading(**{part.name: getattr(self, part.name) for part in dataclasses.fields(Reading)})

    @property
    def resources(self) -> Resources:
        return Resources(jobs=self.jobs, memory=self.memory, scheduler=self.scheduler)

    @property
    def wants_figures(self) -> bool:
        return bool(self.plots or self.html or self.format == "html")

    def but(self, **changes: Any) -> Options:
        return dataclasses.replace(self, **changes)

    def given(self) -> Iterator[tuple[str, Any]]:
        """The options that are not at their default."""
        for part in dataclasses.fields(self):
            value = getattr(self, part.name)
            if part.name in FLAGS and (hasattr(value, "iloc") or value != part.default):
                yield part.name, value

    def command_line(self, command: str, file: str) -> str:
        """A shell command that repeats these options, a spec file's included, and writes no file."""
        words = ["regcli", command, _as_argument(file)]
        for name, value in self.given():
            flag = FLAGS[name]
            if command in flag.commands and flag.group not in _RESULT_GROUPS and name not in ("spec", "jobs"):
                words += _words(f"-{flag.short}" if flag.short else flag_name(name), value)
        return shlex.join(words)


def _as_argument(file: str) -> str:
    """From a table's name in a report."""
    if file in _NOT_FILES and not os.path.exists(file):
        return _NOT_FILES[file]
    return f"./{file}" if file.startswith("-") and file != "-" else file


def _words(flag: str, value: Any) -> list[str]:
    if value is True:
        return [flag]
    if isinstance(value, tuple):
        is_column_list = flag in ("-t", "-x", "--exclude", "--categorical")
        if is_column_list and not any("," in item for item in value):
            return [flag, ",".join(value)]
        return [word for item in value for word in _words(flag, item)]
    if isinstance(value, float):
        return [flag, repr(value).removesuffix(".0")]
    return [flag, str(value)] if isinstance(value, str | int) else []


def flag_name(name: str) -> str:
    return "--" + name.replace("_", "-")


FLAGS: Mapping[str, Flag] = {
    part.name: part.metadata["flag"] for part in dataclasses.fields(Options) if "flag" in part.metadata
}
