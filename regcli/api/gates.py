"""--require: a condition on a figure of the JSON report."""

import json
import math
import operator
import re
from collections.abc import Mapping
from typing import Any

from regcli.errors import UsageError, nearest
from regcli.report.base import Gate
from regcli.structs import struct

_COMPARISONS = {
    "<=": operator.le,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    ">": operator.gt,
    "=": operator.eq,
}
_RULE = re.compile(rf"(.+?)({'|'.join(_COMPARISONS)})([^<>=]+)")
_INDEX = re.compile(r"^(\w+)\[(\d+)\]")  # as in coefficients[1]; deeper in, season[2] is a term
_NAMING_KEYS = ("term", "id", "name")
_OWNER_KEYS = ("response", "group", "class")
_ASK_WITH = {"cv": " Add --cv.", "test": " Add --test-size or --test."}


@struct
class Rule:
    text: str
    path: str
    sign: str
    wanted: str
    number: float | None  # what is wanted, if it is one

    def check(self, report: Mapping[str, Any]) -> Gate:
        value = self._value(report)
        if value is None:
            hint = _ASK_WITH.get(self.path.split(".")[0], "")
            return Gate(self.text, False, f"{self.path} does not exist for this fit.{hint}")
        holds = _COMPARISONS[self.sign]
        if self.number is not None and isinstance(value, int | float):
            return Gate(self.text, holds(value, self.number), f"{self.path} is {value:.7g}.")
        if isinstance(value, dict | list) or self.sign[0] in "<>":
            raise UsageError(f"--require {self.text!r}: {self.path} is not a number.")
        word = value if isinstance(value, str) else json.dumps(value)
        return Gate(self.text, holds(word, self.wanted), f"{self.path} is {word}.")

    def _value(self, report: Mapping[str, Any]) -> Any:
        """A bare name is a metric, and in compare's report the best candidate's figures need no prefix."""
        parts = _INDEX.sub(r"\1.\2", self.path).split(".")
        fit = report.get("best") or report
        node: Any = {**(fit.get("metrics") or {}), **fit, **report}
        while parts and node is not None:
            node, parts = self._step(_children(node), parts)
        return node

    def _step(self, children: Mapping[str, Any], parts: list[str]) -> tuple[Any, list[str]]:
        """A term's name may hold dots of its own, so the longest name that is there is taken."""
        for size in range(len(parts), 0, -1):
            if (key := ".".join(parts[:size])) in children:
                return children[key], parts[size:]
        raise UsageError(
            f"--require {self.text!r}: the report has no {parts[0]!r} there. "
            + (nearest(parts[0], children) if children else "Shorten the path.")
        )


def _children(node: Any) -> Mapping[str, Any]:
    if not isinstance(node, list):
        return node if isinstance(node, dict) else {}
    named: dict[str, list[Any]] = {}
    for item in node:
        for key in _NAMING_KEYS:
            if isinstance(item, dict) and key in item:
                named.setdefault(item[key], []).append(item)
    by_name = {name: items[0] if len(items) == 1 else _by_owner(items) for name, items in named.items()}
    return {**by_name, **{str(at): item for at, item in enumerate(node) if str(at) not in by_name}}


def _by_owner(items: list[dict[str, Any]]) -> dict[str, Any]:
    """A term has a row for each target, class or group, as in coefficients.temp.summer.estimate."""
    owners = [".".join(item[key] for key in _OWNER_KEYS if item.get(key)) for item in items]
    return dict(zip(owners, items, strict=True)) if all(owners) else items[0]


def parse_rule(text: str) -> Rule:
    if not (found := _RULE.fullmatch(text.strip())):
        raise UsageError(
            f"--require takes a rule such as 'cv.rmse<900' or 'r2>=0.8', in quotes, not {text!r}."
        )
    path, sign, wanted = (part.strip() for part in found.groups())
    try:
        number = float(wanted)
    except ValueError:
        number = math.nan
    if math.isnan(number) and sign[0] in "<>":
        raise UsageError(f"--require {text!r}: {wanted!r} is not a number.")
    return Rule(text, path, sign, wanted, None if math.isnan(number) else number)
