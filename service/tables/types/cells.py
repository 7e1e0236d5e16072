"""The rules for one cell, which files and JSON requests share."""

import math
from dataclasses import dataclass
from functools import lru_cache

from models.names import quote
from models.table import ColumnType
from service.tables.errors import InvalidCellError
from service.tables.options import ReadOptions
from service.tables.types.dates import DAY, parse_date
from service.tables.types.lists import parse_list, parse_vector, value_text
from service.tables.types.numerals import parse_numeral

Cell = float | str | list[float] | list[str] | None

MARKERS = ("NA", "N/A", "NaN", "null", "?", "#N/A", "NULL", "Null", "nan", "NAN", "na", "n/a", "<NA>", "\\N")
"""Missing in any column, unless `missing_values` replaces them."""

GAPS = frozenset(
    {marker.lower() for marker in MARKERS}
    | {"-", "--", "---", "\u2013", "\u2014", ".", "..", "...", "none", "nil", "nat", "n.a.", "n.a", "-nan"}
    | {"(null)", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!", "#nv", "#n/d", "#error!"}
)
"""Missing too, in any letter case, in every column but one of text, where they are values."""

SPACES = "\0 \t\r\n\v\f\xa0\u2002\u2003\u2007\u2009\u200b\u200e\u200f\u202f\u3000\ufeff"

_TRUTHS = {
    **dict.fromkeys(["true", "t", "yes", "y", "1", "1.0"], True),
    **dict.fromkeys(["false", "f", "no", "n", "0", "0.0"], False),
}
WANTED: dict[ColumnType, str] = {
    "number": "a finite number",
    "boolean": "true or false",
    "text": "text",
    "date": "a date, such as 2024-03-01",
    "vector": "a list of finite numbers",
    "list": 'a list, such as ["a", "b"]',
}
_NO_OPTIONS = ReadOptions()


@dataclass(frozen=True)
class Reading:
    """How the cells of one column are read."""

    type: ColumnType
    decimal: str = "."
    day_first: bool = False
    size: int | None = None


@dataclass(frozen=True)
class Markers:
    """The cells that mean missing in every column. A number among them matches however it is spelt."""

    texts: frozenset[str]
    numbers: frozenset[float]

    @staticmethod
    def of(options: ReadOptions) -> "Markers":
        return _make_markers(MARKERS if options.missing_values is None else tuple(options.missing_values))


@lru_cache(maxsize=64)
def _make_markers(given: tuple[str, ...]) -> Markers:
    texts = frozenset(text.strip(SPACES) for text in given) - {""}
    numerals = filter(None, map(parse_numeral, texts))
    return Markers(texts, frozenset(numeral.point for numeral in numerals if numeral.point is not None))


def parse_cell(text: str, reading: Reading) -> Cell:
    """The value of trimmed text that isn't missing, or None if it doesn't fit. A date is in microseconds."""
    match reading.type:
        case "number":
            numeral = parse_numeral(text)
            return None if numeral is None else numeral.point if reading.decimal == "." else numeral.comma
        case "date":
            moment = parse_date(text)
            return None if moment is None else moment.day_first if reading.day_first else moment.month_first
        case "boolean":
            return _TRUTHS.get(text.lower())
        case "vector":
            vector = parse_vector(text)
            return vector if vector and reading.size in (None, len(vector)) else None
        case "list":
            return parse_list(text) if text.startswith("[") else [text]
        case "text":
            return text


def is_gap(text: str) -> bool:
    """Whether trimmed text would be missing among numbers."""
    return not text or text.lower() in GAPS


def is_value(text: str) -> bool:
    """Whether trimmed text is a number, a date, a boolean or a vector, as opposed to a word."""
    return text.lower() in ("true", "false") or bool(
        parse_numeral(text) or parse_date(text) or parse_vector(text)
    )


def convert_cell(value: object, kind: ColumnType, options: ReadOptions = _NO_OPTIONS) -> Cell:
    """A JSON `value` as a file's cell in a `kind` column would be read; None if it is missing.

    A number, a boolean (0 or 1) and a date (days since 1970) come as a float, text as a str, a vector as
    a list of floats and a list as a list of str. Raises `InvalidCellError`, whose `detail` says what is
    wrong with the value and names no row or column. Where a file would get a warning, as for `01/02/2024`,
    a lone cell is refused unless `options` settle it.
    """
    text = _json_text(value, kind).strip(SPACES)
    markers = Markers.of(options)
    if not text or text in markers.texts or (kind != "text" and is_gap(text)):
        return None
    if kind == "number" and not isinstance(value, str):
        readings = [Reading(kind)]
    elif kind == "number":
        readings = [Reading(kind, decimal=mark) for mark in options.decimal or ".,"]
    else:
        orders = [True, False] if kind == "date" and options.day_first is None else [bool(options.day_first)]
        readings = [Reading(kind, day_first=order) for order in orders]
    cells = [cell for reading in readings if (cell := parse_cell(text, reading)) is not None]
    if not cells:
        raise InvalidCellError(f"{quote(text)} is not {WANTED[kind]}.")
    cell = cells[0]
    # In JSON a lone point is the decimal mark, so only "1,234" is in doubt.
    if cell != cells[-1] and (kind == "date" or "," in text):
        remedy = "as year-month-day" if kind == "date" else "as a JSON number"
        raise InvalidCellError(f"{quote(text)} can be read in two ways. Send it {remedy}.")
    if not isinstance(cell, int | float):
        return cell
    if kind == "number" and cell in markers.numbers:
        return None
    return cell / DAY if kind == "date" else float(cell)


def _json_text(value: object, kind: ColumnType) -> str:
    infinite = isinstance(value, float) and math.isinf(value)
    if infinite or isinstance(value, dict) or (isinstance(value, list) and kind not in ("vector", "list")):
        found = "Infinity" if infinite else "An object" if isinstance(value, dict) else "A list"
        raise InvalidCellError(f"{found} is not {WANTED[kind]}.")
    try:
        text = value_text(value)
        text.encode()
    except (ValueError, RecursionError, TypeError):  # Half a surrogate pair, endless digits, deep nesting.
        raise InvalidCellError(f"The value is not {WANTED[kind]}.") from None
    return text
