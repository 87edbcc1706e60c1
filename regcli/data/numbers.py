"""The spellings of a number. Each function works on a cell or on its shape alike."""

import re
from decimal import Decimal
from functools import lru_cache

_LONGEST = 400  # a double written out in full is shorter
_UNIT = r"(?:[A-Z]{0,2}\$|[€£¥₹₩₽₺₪₫฿₱₦%]|USD|EUR|GBP|CHF|JPY|CAD|AUD|kr\.?|zł|Kč)"
_WITHOUT_UNIT = re.compile(rf"([-+( ]*+){_UNIT}(.*)|(.*?){_UNIT}([-) ]*)")
_SIGNED = re.compile(r"\((?P<bracketed>.*)\)|-(?P<leading>.*)|(?P<trailing>.*)-|\+?(?P<positive>.*)", re.S)
_PHONE = re.compile(r"\+[0-9]{10,15}")
_LOOKALIKES = str.maketrans("\u2212\u2013\u00a0\u202f\u2009\u2019", "--   '")
_UNSIGNED = {
    decimal: re.compile(
        rf"(?=\{decimal}?[0-9])"
        rf"(?P<whole>[1-9][0-9]{{0,2}}(?P<gap>[{group} '])[0-9]{{3}}(?:(?P=gap)[0-9]{{3}})*|[0-9]*)"
        rf"(?:\{decimal}(?P<fraction>[0-9]*))?(?P<exponent>[eE][-+]?[0-9]{{1,3}})?"
    )
    for decimal, group in (".,", ",.")
}


@lru_cache(maxsize=1 << 14)
def plain_number(text: str, decimal: str) -> str | None:
    """`-1234.50` for `($1,234.50)`, with every digit kept; None if not a number with this decimal mark."""
    if len(text) > _LONGEST or _PHONE.fullmatch(text):
        return None
    text = text.translate(_LOOKALIKES)
    if unit := _WITHOUT_UNIT.fullmatch(text):
        text = "".join(filter(None, unit.groups())).strip()
    signed = _SIGNED.fullmatch(text)
    assert signed and signed.lastgroup
    parts = _UNSIGNED[decimal].fullmatch(signed[signed.lastgroup].strip())
    if not parts:
        return None
    sign = "" if signed.lastgroup == "positive" else "-"
    whole = parts["whole"].replace(parts["gap"] or " ", "")
    fraction = f".{parts['fraction']}" if parts["fraction"] else ""
    return sign + whole + fraction + (parts["exponent"] or "")


def number_evidence(text: str) -> tuple[str, ...]:
    """Empty unless this is a number; else also the decimal mark it proves, or that either would do."""
    point, comma = plain_number(text, "."), plain_number(text, ",")
    if point == comma:
        return ("number",) if point else ()
    return ("number", "either mark" if point and comma else "." if point else ",")


def number_label(plain: str) -> str:
    """One spelling for equal numbers. Whole numbers keep their leading zeros, for they are codes."""
    if plain.isdigit():
        return plain
    label = format(Decimal(plain), "f")
    label = label.rstrip("0").rstrip(".") if "." in label else label
    return "0" if label == "-0" else label
