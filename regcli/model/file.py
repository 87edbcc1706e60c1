"""A model as versioned JSON. Loading checks everything that prediction will rely on."""

import json
import math
from collections.abc import Callable, Mapping
from dataclasses import asdict
from typing import Any, TypeVar, get_args

import numpy as np

from regcli import __version__
from regcli.arrays import Floats
from regcli.data.batch import Kind
from regcli.data.output import atomic_write
from regcli.design.blueprint import Blueprint, Levels, Scaling
from regcli.design.preparation import Adjustment, Recoding
from regcli.design.terms import CATEGORY, FUNCTIONS, Formula, Term, Variable
from regcli.errors import DataError, RegcliError, UsageError
from regcli.limits import MAX_DEGREE, MAX_DESIGN_COLUMNS
from regcli.model.equation import Equation
from regcli.model.model import Model
from regcli.options.fields import CLASSIFIERS, MODELS
from regcli.options.loading import load_options
from regcli.report.base import json_value

FORMAT = "regcli model"
FORMAT_VERSION = 1
_MOST_FACTORS = 16  # in one term: each doubles the work of changing basis

T = TypeVar("T")


def save_model(model: Model, path: str) -> None:
    content = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "regcli_version": __version__,
        **{name: getattr(model, name) for name in ("options", "kinds", "ranges", "weights", "exposure")},
        "recoding": asdict(model.recoding),
        "adjustment": asdict(model.adjustment),
        "equations": [_equation_content(equation) for equation in model.equations],
    }
    with atomic_write(path) as file:
        file.write(json.dumps(json_value(content), indent=1, allow_nan=False).encode() + b"\n")


def _equation_content(equation: Equation) -> dict[str, Any]:
    blueprint, formula = equation.blueprint, equation.blueprint.formula
    variables = [equation.target, *formula.variables]
    scalars = ("kind", "dof", "errors", "sigma", "smearing", "alpha", "l1_ratio", "quantile")
    return {
        "formula": str(formula),
        **{name: getattr(equation, name) for name in scalars},
        "variables": [
            {
                **asdict(each),
                **asdict(blueprint.levels[each.column] if each.is_category else blueprint.scalings[each]),
            }
            for each in variables
        ],
        "intercept": formula.intercept,
        "terms": [[(variables.index(each), power) for each, power in term.factors] for term in formula.terms],
        "columns": blueprint.column_names,
        **{name: getattr(equation, name) for name in ("plain", "coefficients", "log_variance", "root")},
    }


def load_model(path: str) -> Model:
    try:
        with open(path, "rb") as file:
            start = file.read(4096)
            content = json.loads(start + file.read()) if b"{" in start else None
    except OSError as error:
        raise UsageError(f"Cannot read the model file {path}: {error.strerror}.") from None
    except (ValueError, RecursionError):
        raise DataError(
            f"{path} is damaged, or is not a model file: it is not valid JSON. Fit and --save it again."
        ) from None
    if not isinstance(content, dict) or content.get("format") != FORMAT:
        raise DataError(f"{path} is not a regcli model file. Make one with regcli fit --save MODEL.json.")
    version = content.get("format_version")
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise DataError(
            f"{path} has model format version {version}, newer than the {FORMAT_VERSION} this regcli reads. Upgrade regcli."
        )
    try:
        _require(version == FORMAT_VERSION, "format_version")
        return _model(content)
    except (LookupError, TypeError, ValueError, AttributeError, ArithmeticError, RegcliError) as error:
        raise DataError(
            f"The model file {path} is damaged ({error!s:.100}). Fit and --save it again."
        ) from None


def _model(content: Mapping[str, Any]) -> Model:
    recoding, adjustment = content["recoding"], content["adjustment"]
    load_options("fit", content["options"])
    model = Model(
        equations=tuple(map(_equation, content["equations"])),
        recoding=Recoding(
            maps=_each(recoding["maps"], lambda codes: _each(codes, _text)),
            spellings=_each(recoding["spellings"], lambda labels: _each(labels, _text)),
            targets=tuple(map(_text, recoding["targets"])),
        ),
        adjustment=Adjustment(
            fences=_each(adjustment["fences"], _pair),
            clips=adjustment["clips"] is True,
            fills=_each(adjustment["fills"], _number),
            label_fills=_each(adjustment["label_fills"], _text),
            scales=_each(adjustment["scales"], _pair),
        ),
        kinds=dict(content["kinds"]),
        ranges=_each(content["ranges"], _pair),
        weights=_optional(content["weights"], _text),
        exposure=_optional(content["exposure"], _text),
        options=content["options"],
    )
    _require(bool(model.equations) and all(kind in get_args(Kind) for kind in model.kinds.values()), "kinds")
    variables = model.formula.variables
    numbers = {each.column for each in variables if not each.is_category}
    labels = {each.column for each in variables if each.is_category}
    measured = numbers | {each.column for each in model.formula.targets if not each.is_category}
    _require(
        all(model.kinds[name] != "text" for name in (*measured, model.weights, model.exposure) if name),
        "kinds",
    )
    steps = model.adjustment
    _require({*steps.fences, *steps.fills, *steps.scales} <= numbers == model.ranges.keys(), "ranges")
    _require(
        steps.label_fills.keys() <= labels and all(unit > 0 for _, unit in steps.scales.values()),
        "adjustment",
    )
    _require(
        len(model.equations) == 1 or not any(each.blueprint.classes for each in model.equations), "equations"
    )
    return model


def _equation(content: Mapping[str, Any]) -> Equation:
    blueprint, kind = _blueprint(content), content["kind"]
    classes = len(blueprint.classes)
    _require(kind in MODELS and (classes >= 2) == (kind in CLASSIFIERS) and classes != 1, "kind")
    _require(kind != "logistic" or classes == 2, "kind")
    shape = blueprint.width, max(classes - 1, 1)
    equation = Equation(
        kind=kind,
        blueprint=blueprint,
        coefficients=_array(content["coefficients"], shape),
        plain=np.array(content["plain"], dtype=float).reshape(shape),
        root=_optional(content["root"], lambda rows: _array(rows, (math.prod(shape), len(rows[0])))),
        dof=_optional(content["dof"], lambda dof: int(_positive(dof))),
        errors=_optional(content["errors"], _text),
        log_variance=_optional(content["log_variance"], lambda values: _array(values, shape[:1])),
        smearing=_optional(content["smearing"], _pair),
        **{name: _optional(content[name], _number) for name in ("sigma", "alpha", "l1_ratio", "quantile")},
    )
    function = equation.target.function
    _require(
        equation.smearing is None or function == "sqrt" or (function and equation.smearing[0] > 0), "smearing"
    )
    return equation


def _blueprint(content: Mapping[str, Any]) -> Blueprint:
    variables, scalings, levels = [], {}, {}
    for entry in content["variables"]:
        variable = Variable(_text(entry["column"]), entry["function"], entry["is_text"] is True)
        _require(variable.function in ("", CATEGORY, *FUNCTIONS), "function")
        variables.append(variable)
        if variable.is_category:
            names, counts = (
                tuple(map(_text, entry["names"])),
                tuple(int(_positive(n)) for n in entry["counts"]),
            )
            _require(0 < len(set(names)) == len(names) == len(counts), "levels")
            levels[variable.column] = Levels(names, counts)
        else:
            scalings[variable] = Scaling(_number(entry["centre"]), _positive(entry["spread"]))
    terms = tuple(Term(tuple((variables[at], power) for at, power in term)) for term in content["terms"])
    for term in terms:
        _require(0 < len(set(term.variables)) == len(term.factors) <= _MOST_FACTORS, "terms")
        _require(
            all(isinstance(power, int) and 1 <= power <= MAX_DEGREE for _, power in term.factors), "powers"
        )
    blueprint = Blueprint(Formula((variables[0],), terms, content["intercept"] is True), scalings, levels)
    _require(
        blueprint.width <= MAX_DESIGN_COLUMNS and blueprint.column_names == content["columns"], "columns"
    )
    return blueprint


def _require(holds: object, part: str) -> None:
    if not holds:
        raise ValueError(f"bad {part}")


def _text(value: Any) -> str:
    _require(isinstance(value, str), "text")
    return value


def _number(value: Any) -> float:
    _require(isinstance(value, int | float) and math.isfinite(value), "number")
    return float(value)


def _positive(value: Any) -> float:
    _require(_number(value) > 0, "number")
    return float(value)


def _pair(value: Any) -> tuple[float, float]:
    first, second = map(_number, value)
    return first, second


def _array(value: Any, shape: tuple[int, ...]) -> Floats:
    array = np.array(value)
    _require(array.dtype.kind in "if" and array.shape == shape and np.isfinite(array).all(), "coefficients")
    return array.astype(float)


def _optional(value: Any, read: Callable[[Any], T]) -> T | None:
    return None if value is None else read(value)


def _each(by_name: Mapping[str, Any], read: Callable[[Any], T]) -> dict[str, T]:
    return {name: read(value) for name, value in by_name.items()}
