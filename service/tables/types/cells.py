"""Telling a missing cell from a value, and a value from a word."""

import re

from service.tables.types.dates import parse_date
from service.tables.types.lists import parse_vector
from service.tables.types.numerals import parse_numeral

MARKERS = ("NA", "N/A", "NaN", "null", "?", "#N/A", "NULL", "Null", "nan", "NAN", "na", "n/a", "<NA>", "\\N")
"""Missing in any column, unless `missing_values` replaces them."""

GAPS = frozenset(
    {marker.lower() for marker in MARKERS}
    | {"-", "--", "---", "\u2013", "\u2014", ".", "..", "...", "none", "nil", "nat", "n.a.", "n.a", "-nan"}
    | {"(null)", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!", "#nv", "#n/d", "#error!"}
)
"""Missing too, in any letter case, in every column but one of text, where they are values."""

SPACES = "\0 \t\r\n\v\f\xa0\u2002\u2003\u2007\u2009\u200b\u200e\u200f\u202f\u3000\ufeff"

_PLAIN_NUMBER = re.compile(r"-?[0-9]{1,99}(?:\.[0-9]{1,99})?")
"""The commonest of values, which it takes twenty times as long to parse as to recognise."""


def is_gap(text: str) -> bool:
    """Whether trimmed text would be missing among numbers."""
    return not text or text.lower() in GAPS


def is_value(text: str) -> bool:
    """Whether trimmed text is a number, a date, a boolean or a vector, as opposed to a word."""
    if _PLAIN_NUMBER.fullmatch(text) or text.lower() in ("true", "false"):
        return True
    return bool(parse_numeral(text) or parse_date(text) or parse_vector(text))
