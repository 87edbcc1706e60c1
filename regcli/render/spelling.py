"""Numbers and users' text as a reader sees them."""

import math
import re

DIGITS = 4
ESTIMATE_DIGITS = 5  # for the figures that people copy
PLAIN_RANGE = 1e-4, 1e10  # beyond it an exponent is shorter
FIRST_GROUPED = 10_000  # so that a year has no comma
# Controls, line separators, direction overrides, and what UTF-8 or XML cannot hold.
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    """With every character that could move a cursor or break a line spelt out."""
    if text.isprintable():
        return text
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def number(value: float | None, digits: int = DIGITS) -> str:
    """At least so many significant digits, and nothing for a figure that does not exist."""
    if value is None or math.isnan(value):
        return ""
    if isinstance(value, int) or value == 0:
        return f"{int(value):,}"
    if not PLAIN_RANGE[0] <= abs(value) < PLAIN_RANGE[1]:
        return f"{value:.{digits - 1}e}"
    exponent = int(f"{value:.{digits - 1}e}".partition("e")[2])
    return fixed(value, max(0, digits - 1 - exponent))


def fixed(value: float, decimals: int) -> str:
    return f"{value:z{',' if abs(value) >= FIRST_GROUPED else ''}.{decimals}f}"


def estimate(value: float | None) -> str:
    return number(value, ESTIMATE_DIGITS)


def criterion(value: float | None) -> str:
    """Never without a decimal, since what matters of an AIC is a difference of 1 or 2."""
    return (
        fixed(value, 1)
        if value is not None and FIRST_GROUPED <= abs(value) < PLAIN_RANGE[1]
        else estimate(value)
    )


def datum(value: float | None) -> str:
    """A value like those in the data, where a whole number needs no decimals."""
    if value is not None and abs(value) < PLAIN_RANGE[1] and value == int(value):
        return fixed(value, 0)
    return number(value)


def p_value(value: float | None) -> str:
    if value == 0:
        return "<1e-300"
    return f"{value:.{DIGITS - 1}e}" if value is not None and value < 1e-3 else number(value)
