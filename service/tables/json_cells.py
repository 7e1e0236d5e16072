"""A value of a JSON request, read as a cell of a file would be."""

import math
from collections.abc import Sequence

from models.names import quote
from models.notices import MOST_ROWS, Notice
from models.table import ColumnReading, ColumnType
from service.tables.errors import InvalidCellError
from service.tables.options import ReadOptions
from service.tables.types.cells import SPACES, is_gap
from service.tables.types.dates import DAY
from service.tables.types.lists import value_text
from service.tables.types.reading import WANTED, Cell, Markers, Reading, missing_values_of, parse_markers
from service.tables.types.remembered import warn_of_settling
from service.tables.types.units import parse_amount

_NO_OPTIONS = ReadOptions()


def convert_cell(
    value: object,
    kind: ColumnType,
    options: ReadOptions = _NO_OPTIONS,
    remembered: ColumnReading | None = None,
) -> Cell:
    """A JSON `value` as a file's cell in a `kind` column would be read; None if it is missing.

    A number, a boolean (0 or 1) and a date (days since 1970) come as a float, text as a str, a vector as
    a list of floats and a list as a list of str. Raises `InvalidCellError`, whose `detail` says what is
    wrong with the value and names no row or column. Where a file would get a warning, as for `01/02/2024`,
    a lone cell is refused unless `options`, or else what a version has `remembered`, settle it.
    """
    text = _json_text(value, kind).strip(SPACES)
    markers = markers_of(options, remembered)
    if not text or text in markers.texts or (kind != "text" and is_gap(text)):
        return None
    unit = remembered.unit if remembered else None
    if kind == "number" and not isinstance(value, str):
        readings = [Reading(kind)]
    elif kind == "number":
        readings = [Reading(kind, decimal=mark, unit=unit) for mark in options.decimal or ".,"]
    else:
        orders = [True, False] if kind == "date" and options.day_first is None else [bool(options.day_first)]
        readings = [Reading(kind, day_first=order) for order in orders]
    cells = [cell for reading in readings if (cell := reading.parse(text)) is not None]
    if not cells:
        raise InvalidCellError(f"{quote(text)} is not {readings[0].wanted}.")
    cell = cells[0]
    if cell != cells[-1] and (reading := _recall(kind, remembered)):
        cell = cells[0] if reading.parse(text) == cells[0] else cells[-1]
    # In JSON a lone point is the decimal mark, so only "1,234" is in doubt.
    elif cell != cells[-1] and (kind == "date" or "," in text):
        remedy = "as year-month-day" if kind == "date" else "as a JSON number"
        raise InvalidCellError(f"{quote(text)} can be read in two ways. Send it {remedy}.")
    if not isinstance(cell, int | float):
        return cell
    if kind == "number" and cell in markers.numbers:
        return None
    return cell / DAY if kind == "date" else float(cell)


def markers_of(options: ReadOptions, remembered: ColumnReading | None) -> Markers:
    decimal = options.decimal or (remembered and remembered.decimal) or "."
    return parse_markers(missing_values_of(options, remembered), decimal)


def warn_of_numerals(
    name: str, values: Sequence[object], options: ReadOptions, remembered: ColumnReading | None
) -> list[Notice]:
    """For the JSON strings of a column of numbers that are what they are only by the version's decimal mark."""
    reading = None if options.decimal else _recall("number", remembered)
    if reading is None:
        return []
    markers = markers_of(options, remembered).texts

    def is_open(text: str) -> bool:
        numeral = None if text in markers else parse_amount(text, reading.unit)
        if numeral is None or numeral.point is None or numeral.comma in (None, numeral.point):
            return False
        return "," in text or reading.decimal == ","

    texts = {value for value in values if type(value) is str}
    if not (doubtful := {text for text in texts if is_open(text.strip(SPACES))}):
        return []
    rows = [row for row, value in enumerate(values) if type(value) is str and value in doubtful]
    text = str(values[rows[0]]).strip(SPACES)
    return [warn_of_settling(name, text, f"row {rows[0]}", reading, True, rows[:MOST_ROWS], len(rows))]


def _recall(kind: ColumnType, remembered: ColumnReading | None) -> Reading | None:
    if remembered and kind == "number" and remembered.decimal:
        return Reading(kind, decimal=remembered.decimal, unit=remembered.unit)
    if remembered and kind == "date" and remembered.day_first is not None:
        return Reading(kind, day_first=remembered.day_first)
    return None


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
