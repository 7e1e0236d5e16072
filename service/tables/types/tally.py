"""Counting the kinds of cell in each column, over every row."""

from __future__ import annotations

import time
from collections import Counter
from dataclasses import dataclass, field
from enum import StrEnum, auto
from functools import cache

from models.errors import Fault
from service.deferred import pl
from service.tables.types.batch import Batch
from service.tables.types.dates import may_be_season, parse_date, parse_period
from service.tables.types.expressions import bare_number, cell_text, is_gap, is_marker, iso_date, stack
from service.tables.types.lists import parse_list, parse_vector
from service.tables.types.numerals import EXACT_WHOLE, Numeral, parse_numeral
from service.tables.types.units import UNIT, parse_measure

MOST_EXAMPLES = 20
FUTURE = "future"
"""The trait of a date whose two-digit year has been read as one to come."""
_MEASURED = "in "
"""Starts the trait of a number that has a unit of measure."""


class Kind(StrEnum):
    MARKER = auto()  # NA
    GAP = auto()  # -
    FLOAT = auto()  # came as a number, not as text
    WHOLE = auto()  # 12
    CODE = auto()  # 007
    POINT = auto()  # 1.5 or 1,234.5
    COMMA = auto()  # 1,5 or 1.234,5
    LONE_POINT = auto()  # 1.234
    LONE_COMMA = auto()  # 1,234
    BOOLEAN = auto()
    DATE = auto()  # 2024-03-01
    DAY_FIRST = auto()  # 13/03/2024
    MONTH_FIRST = auto()  # 03/13/2024
    SWAPPABLE = auto()  # 01/03/2024
    PERIOD = auto()  # 2024-03 or 2024 Q1
    SEASON = auto()  # 2011-12
    VECTOR = auto()
    LIST = auto()
    WORD = auto()


# Only what could be a number, a date or a list is worth a look in Python.
_WORTH_A_LOOK = (
    r"^\[|^[^\p{L}]*(?:\p{L}{1,3}[^\p{L}]*)?\d[^\p{L}]*(?:[eE][^\p{L}]*)?(?:\p{L}{1,3}\.?\)?)?$"
    r"|^[^\p{L}]*\d[^\p{L}]+\d\d?:\d\d|\dT\d|\d[年년]|(?i:jan|feb|ma[ry]|apr|ju[nl]|aug|sep|oct|nov|dec).*\d\d"
    r"|^\d{4}[-/ ](?:\p{L}{3,9}\.?|[QqMm]\d\d?)$|^\d{4}[QqMm]\d\d?$"
    rf"|^[^\p{{L}}]*\d\s*(?:{UNIT}|\p{{L}}+[²³]|℃|℉)$|^P.*T\d+H|\d days?,? \+?\d+:"
)


@dataclass
class Tally:
    """One column's cells. An example is a `Fault` whose message is the cell's text."""

    counts: Counter[Kind] = field(default_factory=Counter)
    examples: dict[Kind, list[Fault]] = field(default_factory=dict)
    traits: Counter[str] = field(default_factory=Counter)
    """The currency or percent signs of numbers, the lengths of vectors, or `FUTURE`."""
    trait_examples: dict[str, Fault] = field(default_factory=dict)
    units: Counter[str] = field(default_factory=Counter)
    """Cells such as `39.1 mm`, which `counts` has under the kind of their number."""
    unit_examples: list[Fault] = field(default_factory=list)
    has_typed_cells: bool = False
    """Whether the file held any of the cells as something other than a string."""
    has_typed_fractions: bool = False

    def count(self, *kinds: Kind) -> int:
        return sum([count for kind, count in self.counts.items() if kind in kinds])


class TableTally:
    def __init__(self, missing_values: tuple[str, ...]) -> None:
        self._is_marker = is_marker(missing_values)
        self.columns: list[Tally] = []
        self.rows = 0

    def add(self, batch: Batch) -> None:
        self.columns += [Tally() for _ in range(len(batch.columns) - len(self.columns))]
        texts = []
        for index, column in enumerate(batch.columns):
            if column.dtype == pl.String:
                texts.append(index)
            elif present := batch.rows - column.null_count():
                self.columns[index].counts[Kind.FLOAT] += present
                self.columns[index].has_typed_cells = True
        for indices, cells in stack(batch, texts):
            for place, kind, trait, count, rows, examples in self._count(cells, batch.rows):
                index = indices[place]
                kind = Kind.POINT if kind == Kind.LONE_POINT and index in batch.pointed else Kind(kind)
                tally = self.columns[index]
                tally.counts[kind] += count
                tally.has_typed_fractions |= index in batch.pointed
                tally.has_typed_cells |= index in batch.typed
                if trait is not None and trait.startswith(_MEASURED):
                    tally.units[trait.removeprefix(_MEASURED)] += count
                    first = zip(rows[: MOST_EXAMPLES - len(tally.unit_examples)], examples, strict=False)
                    tally.unit_examples += [batch.locate(row, self.rows, "", text) for row, text in first]
                elif trait is not None:
                    tally.trait_examples.setdefault(trait, batch.locate(rows[0], self.rows, "", examples[0]))
                    tally.traits[trait] += count
                kept = tally.examples.setdefault(kind, [])
                room = MOST_EXAMPLES - len(kept)
                if room > 0:
                    pairs = zip(rows[:room], examples, strict=False)
                    kept += [batch.locate(row, self.rows, "", text) for row, text in pairs]
        self.rows += batch.rows

    def _count(
        self, cells: pl.DataFrame, rows: int
    ) -> list[tuple[int, str, str | None, int, list[int], list[str]]]:
        cells = cells.with_row_index().drop_nulls().with_columns(number=bare_number("."))
        is_bare = (pl.col("number").abs() < EXACT_WHOLE).fill_null(False) & ~self._is_marker
        bare = cells.filter(is_bare).select(
            "index", "text", kind=_bare_kind("."), trait=pl.lit(None, pl.String)
        )
        others = cells.filter(~is_bare).select("index", "text")
        if others.height:
            kinds = self._classify(others.select(cell_text().unique()))
            bare = pl.concat([bare, others.join(kinds, on="text", maintain_order="left")])
        groups = bare.group_by((pl.col("index") // rows).alias("place"), "kind", "trait", maintain_order=True)
        first = (pl.col("index") % rows).head(MOST_EXAMPLES), cell_text().head(MOST_EXAMPLES)
        return groups.agg(pl.len(), *first).rows()

    def _classify(self, distinct: pl.DataFrame) -> pl.DataFrame:
        kind = pl.when(self._is_marker).then(_name(Kind.MARKER)).otherwise(_quick_kind())
        quick = distinct.with_columns(kind=kind, trait=pl.lit(None, pl.String))
        if not quick["kind"].has_nulls():
            return quick
        rest = quick.filter(pl.col("kind").is_null())["text"].to_list()
        slow = pl.DataFrame(
            [(text, *_classify_text(text)) for text in rest], schema=quick.schema, orient="row"
        )
        return pl.concat([quick.drop_nulls("kind"), slow])


def _name(kind: Kind) -> pl.Expr:
    return pl.lit(kind.value)


@cache
def _quick_kind() -> pl.Expr:
    """The kind of a cell that is no marker or bare number with a point; null if only Python can tell."""
    return pl.coalesce(
        pl.when(is_gap()).then(_name(Kind.GAP)),
        pl.when(cell_text().str.to_lowercase().is_in(["true", "false"])).then(_name(Kind.BOOLEAN)),
        pl.when(bare_number(",").abs() < EXACT_WHOLE).then(_bare_kind(",")),
        pl.when(iso_date().is_not_null()).then(_name(Kind.DATE)),
        pl.when(~cell_text().str.contains(_WORTH_A_LOOK)).then(_name(Kind.WORD)),
    )


@cache
def _bare_kind(decimal: str) -> pl.Expr:
    """What `_classify_text` gives for a cell that `bare_number` reads."""
    sure, lone = (Kind.POINT, Kind.LONE_POINT) if decimal == "." else (Kind.COMMA, Kind.LONE_COMMA)
    return (
        pl.when(cell_text().str.contains(rf"^[+-]?[1-9][0-9]{{0,2}}[{decimal}][0-9]{{3}}$"))
        .then(_name(lone))
        .when(cell_text().str.contains(decimal, literal=True))
        .then(_name(sure))
        .when(cell_text().str.contains("^0[0-9]+$"))
        .then(_name(Kind.CODE))
        .otherwise(_name(Kind.WHOLE))
    )


def _classify_text(text: str) -> tuple[str, str | None]:
    """The kind of a cell that isn't missing, and its trait."""
    if numeral := parse_numeral(text):
        return _numeral_kind(numeral).value, numeral.unit or None
    if moment := parse_date(text):
        if moment.day_first is None or moment.month_first is None:
            kind = Kind.MONTH_FIRST if moment.day_first is None else Kind.DAY_FIRST
        else:
            kind = Kind.DATE if moment.day_first == moment.month_first else Kind.SWAPPABLE
        earliest = min(value for value in moment[:2] if value is not None)
        return kind.value, FUTURE if moment.has_short_year and earliest > time.time() * 1e6 else None
    if parse_period(text) is not None:
        return (Kind.SEASON if may_be_season(text) else Kind.PERIOD).value, None
    if measure := parse_measure(text):
        return _numeral_kind(measure.numeral._replace(is_code=False)).value, _MEASURED + measure.unit
    if vector := parse_vector(text):
        return Kind.VECTOR.value, str(len(vector))
    return (Kind.WORD if parse_list(text) is None else Kind.LIST).value, None


def _numeral_kind(numeral: Numeral) -> Kind:
    if numeral.is_code or numeral.point == numeral.comma:
        return Kind.CODE if numeral.is_code else Kind.WHOLE
    if numeral.point is None or numeral.comma is None:
        return Kind.COMMA if numeral.point is None else Kind.POINT
    return Kind.LONE_POINT if abs(numeral.point) < abs(numeral.comma) else Kind.LONE_COMMA
