"""Numbers as people and spreadsheets spell them."""

import math
import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple

EXACT_WHOLE = 2.0**53
"""From here up a float no longer holds every whole number."""

_CURRENCY = r"(?:[A-Z]{0,2}\$|[€£¥₹₩₽₺₪₫₱฿¢]|USD|EUR|GBP|CHF|JPY|CAD|AUD|INR|CNY|kr\.?|zł|Kč)"
_NUMERAL = re.compile(
    rf"(?P<sign>[+-]?) *(?P<before>{_CURRENCY}?) *(?P<open>\(?)(?P<late_sign>[+-]?) *"
    r"(?P<digits>[0-9.,][0-9.,' ]*+)(?P<exponent>(?:[eE][+-]?[0-9]{1,4})?) *"
    rf"(?P<after>(?:%|{_CURRENCY})?)(?P<end>[-)]?)"
)
_SIGNS = str.maketrans("\u2212\u2010\u2011\u2012\u2013\u2019\u066b\u066c\u066a", "-----'.,%")
_LONGEST = 400


def _digits_pattern(mark: str, other: str) -> re.Pattern[str]:
    grouped = rf"[1-9]\d{{0,2}}(?P<gap>[{other}' ])\d{{3}}(?:(?P=gap)\d{{3}})*"
    lakhs = rf"[1-9]\d?(?:[{other}]\d\d)+[{other}]\d{{3}}"
    return re.compile(rf"(?P<whole>\d*|{grouped}|{lakhs})(?:[{mark}](?P<fraction>\d*))?")


_WITH_POINT = _digits_pattern(".", ",")
_WITH_COMMA = _digits_pattern(",", ".")
_NO_GROUPS = str.maketrans("", "", ".,' ")


class Numeral(NamedTuple):
    """A cell's value under each decimal mark; None where that mark can't explain it."""

    point: float | None
    comma: float | None
    unit: str
    is_code: bool
    """Bare digits that a float would change: they have a leading zero, or there are too many."""


@lru_cache(maxsize=2**16)
def parse_numeral(text: str) -> Numeral | None:
    """Reads `1,234.50`, `1 234,50`, `$1,200`, `12%` (0.12), `(300)`, `300-` and `1E-3`, in any script."""
    if len(text) > _LONGEST:
        return None
    plain = text if text.isascii() else _to_ascii(text)
    if plain.startswith("(") and plain.endswith(")"):
        plain = "-" + plain[1:-1]
    found = _NUMERAL.fullmatch(" ".join(plain.split()))
    if not found or bool(found["open"]) != (found["end"] == ")"):
        return None
    signs = found["sign"] + found["late_sign"] + ("-" if found["end"] else "")
    if len(signs) > 1 or (found["before"] and found["after"]):
        return None
    exponent = int(found["exponent"][1:] or 0) - (2 if found["after"] == "%" else 0)
    digits = found["digits"].rstrip()
    point = _evaluate(_WITH_POINT, signs, digits, exponent)
    comma = _evaluate(_WITH_COMMA, signs, digits, exponent)
    if point is None and comma is None:
        return None
    if found["exponent"] and point is not None and comma is not None and point != comma:
        # A mantissa has no thousands, so its one mark is the decimal mark.
        point, comma = (point, None) if "." in digits else (None, comma)
    is_code = plain.lstrip("+-").isdecimal() and (
        (plain[0] == "0" and len(plain) > 1) or abs(point or 0) >= EXACT_WHOLE
    )
    return Numeral(point, comma, found["before"] or found["after"], is_code)


def _evaluate(pattern: re.Pattern[str], sign: str, digits: str, exponent: int) -> float | None:
    found = pattern.fullmatch(digits)
    if not found or not (found["whole"] or found["fraction"]):
        return None
    value = float(f"{sign}{found['whole'].translate(_NO_GROUPS)}.{found['fraction'] or 0}e{exponent}")
    return value if math.isfinite(value) else None


def _to_ascii(text: str) -> str:
    # Plain NFKC would also turn 10² into 102.
    if any(unicodedata.category(char) == "No" for char in text):
        return text
    text = unicodedata.normalize("NFKC", text).translate(_SIGNS)
    return "".join(str(unicodedata.decimal(char, char)) for char in text)
