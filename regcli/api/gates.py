"""--require: a condition on a figure of the JSON report."""

import json
import math
import operator
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from regcli.errors import UsageError, nearest
from regcli.report.base import Gate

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
_NAMING_KEYS = ("term", "id", "name")
_ASK_WITH = {"cv": " Add --cv.", "test": " Add --test-size or --test."}


@dataclass(frozen=True)
class Rule:
    text: str
    path: str
    sign: str
    wanted: float | str

    def check(self, report: Mapping[str, Any]) -> Gate:
        value = self._value(report)
        if value is None:
            return Gate(
                self.text,
                False,
                f"{self.path} does not exist for this fit.{_ASK_WITH.get(self.path.split('.')[0], '')}",
            )
        if isinstance(self.wanted, float) and isinstance(value, int | float):
            return Gate(
                self.text, _COMPARISONS[self.sign](value, self.wanted), f"{self.path} is {value:.7g}."
            )
        if isinstance(value, dict | list) or self.sign[0] in "<>":
            raise UsageError(f"--require {self.text!r}: {self.path} is not a number.")
        word = value if isinstance(value, str) else json.dumps(value)
        return Gate(self.text, _COMPARISONS[self.sign](word, self.wanted), f"{self.path} is {word}.")

    def _value(self, report: Mapping[str, Any]) -> Any:
        """A bare name is a metric, and in compare's report the best candidate's figures need no prefix."""
        parts = re.sub(r"\[(\d+)\](?=\.|$)", r".\1", self.path).split(".")
        fit = report.get("best", report)
        scopes = [report, fit, fit.get("metrics") or {}]
        node = next((scope for scope in scopes if parts[0] in scope), {**scopes[2], **fit, **report})
        while parts and node is not None:
            children = _children(node)
            # A term's name may hold dots of its own.
            length = next(
                (size for size in range(1, len(parts) + 1) if ".".join(parts[:size]) in children), 0
            )
            if not length:
                raise UsageError(
                    f"--require {self.text!r}: the report has no {parts[0]!r} there. {nearest(parts[0], children)}"
                )
            node, parts = children[".".join(parts[:length])], parts[length:]
        return node


def _children(node: Any) -> Mapping[str, Any]:
    if not isinstance(node, list):
        return node if isinstance(node, dict) else {}
    named = {
        item[key]: item
        for item in reversed(node)
        if isinstance(item, dict)
        for key in _NAMING_KEYS
        if key in item
    }
    return {**{str(at): item for at, item in enumerate(node)}, **named}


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
    return Rule(text, path, sign, wanted if math.isnan(number) else number)
