"""From the kinds of cell in a column to the way that it is read."""

from collections.abc import Hashable
from dataclasses import dataclass

from models.table import ColumnType
from service.tables.types.reading import CellOptions, Reading, missing_values_of
from service.tables.types.tally import Kind, TableTally, Tally

FRACTIONS = (Kind.POINT, Kind.COMMA, Kind.LONE_POINT, Kind.LONE_COMMA)
NUMBERS = (Kind.FLOAT, Kind.WHOLE, Kind.CODE, *FRACTIONS)
DATES = (Kind.DATE, Kind.DAY_FIRST, Kind.MONTH_FIRST, Kind.SWAPPABLE, Kind.PERIOD, Kind.SEASON)


@dataclass(frozen=True)
class Locale:
    """What the file as a whole suggests, for a column whose own cells leave it open."""

    options: CellOptions
    decimal: str
    day_first: bool | None
    semicolons: bool
    shows_point: bool

    @classmethod
    def of(cls, table: TableTally, options: CellOptions, delimiter: str | None) -> "Locale":
        numeric = table.count(*NUMBERS) > table.count(Kind.WORD)
        points, commas = (int(table.count(kind)[numeric].sum()) for kind in (Kind.POINT, Kind.COMMA))
        if not points and not commas and delimiter == ";":
            # Semicolons suggest decimal commas, but only a file that has some commas shows it.
            commas = int(table.count(Kind.LONE_COMMA)[numeric].sum())
        days, months = (int(table.count(kind).sum()) for kind in (Kind.DAY_FIRST, Kind.MONTH_FIRST))
        decimal = options.decimal or ("," if commas > points else ".")
        european = True if decimal == "," or delimiter == ";" else None
        return cls(
            options, decimal, days > months if days or months else european, delimiter == ";", points > 0
        )

    def decimal_for(self, tally: Tally) -> str:
        points, commas = tally.count(Kind.POINT), tally.count(Kind.COMMA)
        if tally.has_typed_fractions:
            return "."
        if self.options.decimal or points == commas:
            return self.decimal
        return "." if points > commas else ","

    def day_first_for(self, tally: Tally) -> bool:
        days, months = tally.count(Kind.DAY_FIRST), tally.count(Kind.MONTH_FIRST)
        if self.options.day_first is not None:
            return self.options.day_first
        if days or months:
            return days > months
        return _has_dotted_dates(tally) if self.day_first is None else self.day_first


def _has_dotted_dates(tally: Tally) -> bool:
    return Kind.SWAPPABLE in tally.counts and any(
        "." in cell.message[:3] for cell in tally.examples(Kind.SWAPPABLE)
    )


def evidence_of(tally: Tally) -> Hashable:
    """All that `guess_reading` asks of a tally, so that one guess serves the many columns that are alike."""
    marks = (*tally.traits.items(), None, *tally.units.items()) if tally.has_traits_or_units else None
    return *tally.counts.items(), marks, tally.has_typed_fractions, _has_dotted_dates(tally)


def guess_reading(tally: Tally, locale: Locale, declared: ColumnType | None) -> Reading:
    """A `declared` type is believed, and only the rest of the reading is guessed."""
    kind, missing = declared or _guess_type(tally, locale), missing_values_of(locale.options)
    match kind:
        case "number":
            return Reading(kind, missing, decimal=locale.decimal_for(tally), unit=_commonest_unit(tally))
        case "date":
            return Reading(kind, missing, day_first=locale.day_first_for(tally))
        case "vector":
            sizes = [int(trait) for trait, _ in tally.traits.most_common() if trait.isdecimal()]
            return Reading(kind, missing, size=sizes[0] if sizes else 1)
    return Reading(kind, missing)


def non_numeric_kinds(tally: Tally, locale: Locale) -> list[Kind]:
    """The kinds of cell that keep a column from being one of numbers."""
    other_mark = Kind.COMMA if locale.decimal_for(tally) == "." else Kind.POINT
    fitting = {Kind.MARKER, Kind.GAP, *NUMBERS} - {other_mark}
    return [kind for kind in tally.counts if kind not in fitting]


def holds_codes(tally: Tally) -> bool:
    """Beside fractions, `05` is a padded number and 17 digits are a large one."""
    return bool(tally.count(Kind.CODE)) and not tally.count(*FRACTIONS)


def are_strings_believed(tally: Tally) -> bool:
    """Whether digits that a file declares to be strings are codes.

    They are not if they have fractions or units, or if they differ in length and stand among cells such as
    `?`: those are numbers that the file's writer failed to read.
    """
    digits = tally.count(Kind.WHOLE, Kind.CODE)
    if tally.has_typed_cells or not digits or tally.count(*FRACTIONS) or tally.has_traits_or_units:
        return False
    lengths = {len(cell.message) for cell in tally.examples(Kind.WHOLE)}
    return digits == sum(tally.counts.values()) or len(lengths) == 1


def mixes_measures(tally: Tally) -> bool:
    """Whether some numbers have a unit of measure that others lack."""
    return tally.has_traits_or_units and 0 < max(tally.units.values(), default=0) < tally.count(*NUMBERS)


def _commonest_unit(tally: Tally) -> str | None:
    return max(tally.units, key=tally.units.__getitem__, default=None)


def _guess_type(tally: Tally, locale: Locale) -> ColumnType:
    kinds = set(tally.counts) - {Kind.MARKER, Kind.GAP}
    if not kinds:
        return "text" if tally.count(Kind.GAP) else "number"
    if not non_numeric_kinds(tally, locale):
        return "text" if holds_codes(tally) or mixes_measures(tally) else "number"
    if kinds == {Kind.BOOLEAN}:
        return "boolean"
    if kinds <= set(DATES) and kinds != {Kind.SEASON}:
        # An order that was asked for is enforced cell by cell; one that was guessed must fit them all.
        both = {Kind.DAY_FIRST, Kind.MONTH_FIRST} <= kinds
        return "text" if both and locale.options.day_first is None else "date"
    if kinds == {Kind.VECTOR} and len(tally.traits) == 1:
        return "vector"
    return "list" if kinds <= {Kind.VECTOR, Kind.LIST} else "text"
