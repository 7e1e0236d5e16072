"""What a version remembers of a column's reading, and what that settles in new cells."""

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache

from models.names import quote
from models.notices import Notice
from models.table import ColumnReading
from service.tables.notices import TableWarning
from service.tables.types.cells import MARKERS
from service.tables.types.dates import date_text
from service.tables.types.guess import FRACTIONS, Locale
from service.tables.types.reading import CellOptions, Reading, missing_values_of
from service.tables.types.tally import Kind, Tally
from service.tables.types.warnings import place_of, warn_of_ambiguity

_column_reading = lru_cache(maxsize=64)(ColumnReading)


def remember(reading: Reading, tally: Tally, locale: Locale) -> ColumnReading:
    """A mark or an order that no option named and no cell called for is left open."""
    has_mark = (
        locale.options.decimal or locale.shows_point or reading.decimal == "," or tally.count(*FRACTIONS)
    )
    ordered = tally.count(Kind.DAY_FIRST, Kind.MONTH_FIRST, Kind.SWAPPABLE)
    has_order = locale.options.day_first is not None or ordered
    return _column_reading(
        missing_values=reading.missing_values,
        decimal=("," if reading.decimal == "," else ".") if reading.type == "number" and has_mark else None,
        day_first=reading.day_first if reading.type == "date" and has_order else None,
        unit=reading.unit,
    )


def settle(guess: Reading, remembered: ColumnReading | None, options: CellOptions) -> Reading:
    """The request's options come first, then what the version remembers, and last the `guess`.

    A unit is never guessed for a model, since centimetres would pass for its millimetres.
    """
    if remembered is None:
        return replace(guess, unit=None)
    reading = replace(guess, missing_values=missing_values_of(options, remembered), unit=remembered.unit)
    if guess.type == "number":
        decimal = options.decimal or remembered.decimal or guess.decimal
        return replace(reading, decimal=decimal, lenient=not options.decimal)
    if guess.type == "date" and options.day_first is None:
        day_first = guess.day_first if remembered.day_first is None else remembered.day_first
        return replace(reading, day_first=day_first, lenient=True)
    return reading


def warn_of_doubts(
    name: str, tally: Tally, reading: Reading, locale: Locale, remembered: ColumnReading | None
) -> Iterator[Notice]:
    """As `warn_of_ambiguity`, for a column of which a version may remember the reading."""
    settled = [TableWarning.AMBIGUOUS_NUMBERS, TableWarning.AMBIGUOUS_DATES] if reading.lenient else []
    if reading.missing_values != MARKERS:
        settled.append(TableWarning.MARKER_READ_AS_MISSING)
    yield from (own for own in warn_of_ambiguity(name, tally, reading, locale) if own.code not in settled)
    if remembered is None or not reading.lenient:
        return
    if reading.type == "number":
        is_known = remembered.decimal is not None
        own, other = (Kind.POINT, Kind.COMMA) if reading.decimal == "." else (Kind.COMMA, Kind.POINT)
        # 1.234 is what it seems, unless something speaks for a decimal comma.
        seems_plain = reading.decimal == "." and not tally.count(other) and locale.decimal == "."
        open_kinds = [Kind.LONE_COMMA] if seems_plain else [Kind.LONE_POINT, Kind.LONE_COMMA]
        is_sure = is_known and tally.count(own) and not tally.count(other)
    else:
        is_known = remembered.day_first is not None
        open_kinds = [Kind.SWAPPABLE]
        is_sure = is_known and not tally.count(Kind.MONTH_FIRST if reading.day_first else Kind.DAY_FIRST)
    if not is_sure and (cells := [cell for kind in open_kinds for cell in tally.examples(kind)]):
        rows = sorted(cell.row for cell in cells if cell.row is not None)
        count = tally.count(*open_kinds)
        yield warn_of_settling(name, cells[0].message, place_of(cells[0]), reading, is_known, rows, count)


def warn_of_settling(
    name: str, text: str, place: str, reading: Reading, as_in_training: bool, rows: list[int], count: int
) -> Notice:
    """For cells, such as `text`, that could be read in two ways."""
    value = reading.parse(text)
    if isinstance(value, int):
        code, shown = TableWarning.AMBIGUOUS_DATES, date_text(value)
        remedy = f"If day and month are swapped, set the read option day_first={str(not reading.day_first).lower()}."
    else:
        code, shown = TableWarning.AMBIGUOUS_NUMBERS, f"{value:.15g}"
        other = "," if reading.decimal == "." else "."
        remedy = f"If the decimal mark is {other!r}, set the read option 'decimal'."
    reason = (
        "as in training" if as_in_training else "a guess from this table, as training showed no such cell"
    )
    message = f"In column {quote(name)}, {quote(text)} on {place} is read as {shown}, {reason}. {remedy}"
    return Notice(code=code, message=message, column=name, count=count, rows=rows)
