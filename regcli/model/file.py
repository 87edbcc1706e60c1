"""A model as versioned JSON. Loading checks everything that prediction will rely on."""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any, get_args

import numpy as np

from regcli import __version__
from regcli.data.batch import Kind
from regcli.data.output import atomic_write
from regcli.data.reading import checked as checked_reading
from regcli.design.blueprint import Blueprint, Levels, Scaling
from regcli.design.preparation import Adjustment, Recoding
from regcli.design.terms import CATEGORY, FUNCTIONS, Formula, Term, Variable
from regcli.errors import DataError, RegcliError, UsageError
from regcli.limits import MAX_DEGREE, MAX_DESIGN_COLUMNS
from regcli.model import checked as read
from regcli.model.checked import require
from regcli.model.equation import Equation
from regcli.model.model import Model
from regcli.options import values
from regcli.options.fields import FLAGS, MODELS
from regcli.options.loading import load_options
from regcli.report.base import json_value

FORMAT = "regcli model"
FORMAT_VERSION = 1
_AS_THEY_ARE = ("options", "kinds", "ranges", "weights", "exposure", "decimal_commas")
_FIGURES = ("sigma", "alpha", "l1_ratio", "quantile")
_OPENING_BYTES = 4096


def save_model(model: Model, path: str) -> None:
    content = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "regcli_version": __version__,
        **{name: getattr(model, name) for name in _AS_THEY_ARE},
        "recoding": asdict(model.recoding),
        "adjustment": asdict(model.adjustment),
        "equations": [_equation_content(equation) for equation in model.equations],
    }
    with atomic_write(path) as file:
        file.write(json.dumps(json_value(content), indent=1, allow_nan=False).encode() + b"\n")


def _equation_content(equation: Equation) -> dict[str, Any]:
    blueprint, formula = equation.blueprint, equation.blueprint.formula
    places = {variable: at for at, variable in enumerate((equation.target, *formula.variables))}
    learned = (
        blueprint.levels[each.column] if each.is_category else blueprint.scalings[each] for each in places
    )
    return {
        "formula": str(formula),
        **{name: getattr(equation, name) for name in ("kind", "dof", "errors", "smearing", *_FIGURES)},
        "variables": [asdict(each) | asdict(facts) for each, facts in zip(places, learned, strict=True)],
        "intercept": formula.intercept,
        "terms": [[(places[each], power) for each, power in term.factors] for term in formula.terms],
        "columns": blueprint.column_names,
        **{name: getattr(equation, name) for name in ("plain", "coefficients", "log_variance")},
        "root": read.optional(equation.root, read.packed),
    }


def load_model(path: str) -> Model:
    content = _json_of(path)
    if not isinstance(content, dict) or content.get("format") != FORMAT:
        raise DataError(
            f"{path} is not a regcli model file. Make one with regcli fit --save MODEL.json, "
            "and in predict name it before the data."
        )
    version = content.get("format_version")
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise DataError(
            f"{path} has model format version {version}, newer than the {FORMAT_VERSION} this regcli reads. "
            "Upgrade regcli."
        )
    try:
        require(version == FORMAT_VERSION, "format_version")
        return _checked(_model(content))
    except KeyError as key:
        reason = f"it lacks {key}"
    except (LookupError, TypeError, ValueError, AttributeError, ArithmeticError, RegcliError) as error:
        reason = str(error)
    raise DataError(f"The model file {path} is damaged ({reason:.100}). Fit and --save it again.")


def _json_of(path: str) -> Any:
    """None, and without reading it all, for a file that is plainly something else."""
    try:
        with open(path, "rb") as file:
            start = file.read(_OPENING_BYTES)
            return json.loads(start + file.read()) if b"{" in start else None
    except OSError as error:
        raise UsageError(f"Cannot read the model file {path}: {error.strerror}.") from None
    except (ValueError, RecursionError):
        raise DataError(
            f"{path} is damaged, or is not a model file: it is not valid JSON. Fit and --save it again."
        ) from None


def _model(content: Mapping[str, Any]) -> Model:
    recoding, adjustment = content["recoding"], content["adjustment"]
    return Model(
        equations=tuple(map(_equation, content["equations"])),
        recoding=Recoding(
            maps=read.each(recoding["maps"], lambda codes: read.each(codes, read.text)),
            spellings=read.each(recoding["spellings"], lambda labels: read.each(labels, read.text)),
            targets=tuple(map(read.text, recoding["targets"])),
        ),
        adjustment=Adjustment(
            fences=read.each(adjustment["fences"], read.pair),
            clips=adjustment["clips"] is True,
            fills=read.each(adjustment["fills"], read.number),
            label_fills=read.each(adjustment["label_fills"], read.text),
            scales=read.each(adjustment["scales"], read.pair),
        ),
        kinds=dict(content["kinds"]),
        decimal_commas=content.get("decimal_commas") is True,
        ranges=read.each(content["ranges"], read.pair),
        weights=read.optional(content["weights"], read.text),
        exposure=read.optional(content["exposure"], read.text),
        options=_options(content["options"]),
    )


def _options(saved: Mapping[str, Any]) -> Mapping[str, Any]:
    """They name no file, so that a model from elsewhere cannot have one read or written."""
    require(not any(FLAGS[name].reader in (values.path, values.table) for name in saved), "options")
    require(isinstance(saved.get("na", []), list), "options")
    checked_reading(load_options("fit", saved).reading)
    return saved


def _checked(model: Model) -> Model:
    """Its parts must agree with each other."""
    first, *others = (equation.blueprint for equation in model.equations)
    for other in others:
        require(not (first.classes or other.classes) and other.levels == first.levels, "equations")
    formula, steps = model.formula, model.adjustment
    numbers = {each.column for each in formula.variables if not each.is_category}
    labels = {each.column for each in formula.variables if each.is_category}
    measured = numbers | {each.column for each in formula.targets if not each.is_category}
    measured |= {name for name in (model.weights, model.exposure) if name is not None}
    require({*measured, *labels, *(each.column for each in formula.targets)} <= model.kinds.keys(), "kinds")
    require({*model.kinds.values()} <= {*get_args(Kind)}, "kinds")
    require(all(model.kinds[name] != "text" for name in measured), "kinds")
    require({*steps.fences, *steps.fills, *steps.scales} <= numbers == model.ranges.keys(), "ranges")
    require(steps.label_fills.keys() <= labels, "fills")
    require(all(unit > 0 for _, unit in steps.scales.values()), "scales")
    return model


def _equation(content: Mapping[str, Any]) -> Equation:
    blueprint, kind = _blueprint(content), content["kind"]
    classes = len(blueprint.classes)
    has_its_classes = {"logistic": classes == 2, "softmax": classes >= 2}.get(kind, classes == 0)
    require(kind in MODELS and has_its_classes, "kind")
    shape = blueprint.width, max(classes - 1, 1)
    equation = Equation(
        kind=kind,
        blueprint=blueprint,
        coefficients=read.array(content["coefficients"], shape),
        plain=np.array(content["plain"], dtype=float).reshape(shape),
        root=read.optional(content["root"], lambda rows: read.unpacked(rows, math.prod(shape))),
        dof=read.optional(content["dof"], read.count),
        errors=read.optional(content["errors"], read.text),
        log_variance=read.optional(content["log_variance"], lambda listed: read.array(listed, shape[:1])),
        smearing=read.optional(content["smearing"], read.pair),
        **{name: read.optional(content[name], read.number) for name in _FIGURES},
    )
    if equation.smearing is not None:
        function = equation.target.function
        require(function == "sqrt" or (function in FUNCTIONS and equation.smearing[0] > 0), "smearing")
    return equation


def _blueprint(content: Mapping[str, Any]) -> Blueprint:
    variables, scalings, levels = [], {}, {}
    for entry in content["variables"]:
        variable = Variable(read.text(entry["column"]), entry["function"], entry["is_text"] is True)
        require(variable.function in ("", CATEGORY, *FUNCTIONS), "function")
        variables.append(variable)
        if variable.is_category:
            levels[variable.column] = _levels(entry)
        else:
            scalings[variable] = Scaling(read.number(entry["centre"]), read.positive(entry["spread"]))
    terms = tuple(_term(factors, variables) for factors in content["terms"])
    require(len(set(terms)) == len(terms), "terms")
    blueprint = Blueprint(Formula((variables[0],), terms, content["intercept"] is True), scalings, levels)
    require(blueprint.width <= MAX_DESIGN_COLUMNS and blueprint.column_names == content["columns"], "columns")
    return blueprint


def _levels(entry: Mapping[str, Any]) -> Levels:
    names, counts = tuple(map(read.text, entry["names"])), tuple(map(read.count, entry["counts"]))
    require(0 < len(set(names)) == len(names) == len(counts), "levels")
    return Levels(names, counts)


def _term(factors: Any, variables: Sequence[Variable]) -> Term:
    term = Term(tuple((variables[read.count(at)], read.count(power)) for at, power in factors))
    require(0 < len(set(term.variables)) == len(term.factors), "terms")
    require(all(power <= MAX_DEGREE for _, power in term.factors), "powers")
    return term
