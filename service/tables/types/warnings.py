"""Warnings about the cells that could have been read in another way."""

from collections.abc import Iterator

from models.errors import Fault
from models.names import quote, quote_all
from models.notices import Notice
from service.tables.notices import TableWarning
from service.tables.types.dates import date_text
from service.tables.types.guess import NUMBERS, Locale, holds_codes, mixes_measures, non_numeric_kinds
from service.tables.types.reading import Reading
from service.tables.types.tally import FUTURE, MOST_EXAMPLES, Kind, Tally
from service.tables.types.units import CLOCK


def place_of(fault: Fault) -> str:
    return f"row {fault.row}" if fault.line is None else f"line {fault.line}"


def find_strays(name: str, tally: Tally, locale: Locale, distinct: int) -> list[Fault]:
    """In a text column of many distinct numbers and a few other cells, the first of those."""
    kinds = non_numeric_kinds(tally, locale)
    others = {cell.row or 0: cell for kind in kinds for cell in tally.examples(kind)}
    others |= {cell.row or 0: cell for cell in tally.unit_examples}
    cells = [others[row] for row in sorted(others)]
    numbers = tally.count(*(kind for kind in NUMBERS if kind not in kinds)) - tally.units.total()
    if not cells or numbers <= 0 or holds_codes(tally):
        return []
    share = numbers / (numbers + tally.count(*kinds) + tally.units.total())
    words = len({cell.message for cell in cells})
    varied = min(distinct - words, numbers)
    # Rooms of 1, 2, 3, 4 and "5+" are a category: few numbers, each many times over.
    many = varied > 10 or (varied >= 3 and varied > numbers / 2)
    if not (many and (share >= 0.8 or (words <= 5 and (share > 0.5 or varied > 20)))):
        return []
    return [
        Fault(f"{quote(cell.message)} is not a number.", name, cell.row, cell.line)
        for cell in cells[:MOST_EXAMPLES]
    ]


def warn_of_strays(name: str, strays: list[Fault], tally: Tally, locale: Locale) -> Notice:
    count = tally.count(*non_numeric_kinds(tally, locale)) + tally.units.total()
    message = (
        f"Column {quote(name)} is mostly numbers, but is read as text because of {count:,} of its cells. "
        f"On {place_of(strays[0])}, {strays[0].message} Mend those cells, list them in the read option "
        "'missing_values', or make the column text with the read option 'types'."
    )
    rows = [stray.row for stray in strays if stray.row is not None]
    return Notice(code=TableWarning.MOSTLY_NUMBERS, message=message, column=name, count=count, rows=rows)


def warn_of_units(
    name: str, tally: Tally, reading: Reading, locale: Locale, distinct: int
) -> Iterator[Notice]:
    """For a column whose type was guessed."""
    if not tally.unit_examples:
        return
    others = non_numeric_kinds(tally, locale)
    if reading.unit:
        cell = tally.unit_examples[0]
        what = "seconds" if reading.unit == CLOCK else f"numbers in {quote(reading.unit)}"
        message = (
            f"Column {quote(name)} is read as {what}: {quote(cell.message)} on {place_of(cell)} is "
            f"{reading.parse(cell.message):.15g}. To keep it as text, set the read option 'types'."
        )
        yield Notice(code=TableWarning.UNIT_REMOVED, message=message, column=name)
    elif mixes_measures(tally) and not others:
        bare = ", and some have none" if tally.units.total() < tally.count(*NUMBERS) else ""
        message = (
            f"Column {quote(name)} is read as text, because its numbers don't all have the same unit "
            f"({quote_all(tally.units)}{bare}). Give them one unit to have them read as numbers."
        )
        yield Notice(code=TableWarning.MIXED_UNITS, message=message, column=name)
    elif len(tally.units) == 1 and distinct > 20 and 0 < 4 * tally.count(*others) <= tally.units.total():
        cell = tally.examples(others[0])[0]
        message = (
            f"Column {quote(name)} is mostly amounts such as {quote(tally.unit_examples[0].message)}, but is read "
            f"as text because of cells such as {quote(cell.message)} on {place_of(cell)}. Mend those cells, or "
            "list them in the read option 'missing_values'."
        )
        yield Notice(
            code=TableWarning.MOSTLY_NUMBERS, message=message, column=name, count=tally.count(*others)
        )


def warn_of_ambiguity(name: str, tally: Tally, reading: Reading, locale: Locale) -> Iterator[Notice]:
    def notice(code: TableWarning, kind: Kind, outcome: str) -> Notice:
        cells = tally.examples(kind)
        message = f"In column {quote(name)}, {quote(cells[0].message)} on {place_of(cells[0])} {outcome}"
        rows = [cell.row for cell in cells if cell.row is not None]
        return Notice(code=code, message=message, column=name, count=tally.count(kind), rows=rows)

    options = locale.options
    if reading.type == "text" and tally.count(Kind.MARKER) and options.missing_values is None:
        outcome = (
            "is read as missing. If it is a value, list the real markers in the read option 'missing_values'."
        )
        yield notice(TableWarning.MARKER_READ_AS_MISSING, Kind.MARKER, outcome)
    if reading.type == "number" and (kind := _ambiguous_numbers(tally, reading, locale)):
        value = reading.parse(tally.examples(kind)[0].message)
        other = "," if reading.decimal == "." else "."
        outcome = f"is read as {value:.15g}. If the decimal mark is {other!r}, set the read option 'decimal'."
        yield notice(TableWarning.AMBIGUOUS_NUMBERS, kind, outcome)
    if reading.type == "number" and _mixes_units(tally):
        message = (
            f"The cells of column {quote(name)} don't all have the same unit ({quote_all(tally.traits)}). "
            "Percentages are divided by 100, and nothing else is converted. Give them one unit."
        )
        yield Notice(code=TableWarning.MIXED_UNITS, message=message, column=name)
    settled = options.day_first is not None or tally.count(Kind.DAY_FIRST, Kind.MONTH_FIRST)
    if reading.type == "date" and tally.count(Kind.SWAPPABLE) and not settled:
        moment = reading.parse(tally.examples(Kind.SWAPPABLE)[0].message)
        outcome = (
            f"is read as {date_text(moment) if isinstance(moment, int) else moment}, but day and month could "
            "be swapped in every cell. If so, set the read option "
            f"day_first={str(not reading.day_first).lower()}."
        )
        yield notice(TableWarning.AMBIGUOUS_DATES, Kind.SWAPPABLE, outcome)
    if reading.type == "date" and (cell := tally.trait_examples.get(FUTURE)):
        moment = reading.parse(cell.message)
        message = (
            f"In column {quote(name)}, {quote(cell.message)} on {place_of(cell)} is read as "
            f"{date_text(moment) if isinstance(moment, int) else moment}, which is in the future: two-digit "
            "years are 1969 to 2068. If it is in the past, as a birth is, write the years with four digits."
        )
        yield Notice(code=TableWarning.FUTURE_DATES, message=message, column=name, count=tally.traits[FUTURE])


def _ambiguous_numbers(tally: Tally, reading: Reading, locale: Locale) -> Kind | None:
    if locale.options.decimal or tally.count(Kind.POINT, Kind.COMMA):
        return None
    if tally.count(Kind.LONE_COMMA):
        return Kind.LONE_COMMA
    # 1.234 is what it seems, except in a file with European habits.
    unsure = reading.decimal == "," or (locale.semicolons and not locale.shows_point)
    return Kind.LONE_POINT if tally.count(Kind.LONE_POINT) and unsure else None


def _mixes_units(tally: Tally) -> bool:
    return tally.has_traits_or_units and (
        len(tally.traits) > 1 or 0 < tally.traits["%"] < tally.count(*NUMBERS)
    )
