"""Counting the kinds of cell in each column, over every row."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Iterable
from enum import StrEnum, auto
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from models.errors import Fault
from service.deferred import pl
from service.tables.types.batch import Batch
from service.tables.types.columns import Places, ranges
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


_KINDS = list(Kind)

# Only what could be a number, a date or a list is worth a look in Python.
_WORTH_A_LOOK = (
    r"^\[|^[^\p{L}]*(?:\p{L}{1,3}[^\p{L}]*)?\d[^\p{L}]*(?:[eE][^\p{L}]*)?(?:\p{L}{1,3}\.?\)?)?$"
    r"|^[^\p{L}]*\d[^\p{L}]+\d\d?:\d\d|\dT\d|\d[年년]|(?i:jan|feb|ma[ry]|apr|ju[nl]|aug|sep|oct|nov|dec).*\d\d"
    r"|^\d{4}[-/ ](?:\p{L}{3,9}\.?|[QqMm]\d\d?)$|^\d{4}[QqMm]\d\d?$"
    rf"|^[^\p{{L}}]*\d\s*(?:{UNIT}|\p{{L}}+[²³]|℃|℉)$|^P.*T\d+H|\d days?,? \+?\d+:"
)


class Cells(NamedTuple):
    texts: list[str]
    rows: list[int]
    lines: list[int | None]

    def as_faults(self) -> list[Fault]:
        return [Fault(text, "", row, line) for text, row, line in zip(*self, strict=True)]


class Tally:
    """One column's cells. An example is a `Fault` whose message is the cell's text."""

    def __init__(self) -> None:
        self.counts: dict[Kind, int] = {}
        self.first: dict[Kind, Cells] = {}
        """The first cells of each kind."""
        self.trait_examples: dict[str, Fault] = {}
        self.unit_examples: list[Fault] = []
        self.has_typed_cells = False
        """Whether the file held any of the cells as something other than a string."""
        self.has_typed_fractions = False

    @cached_property
    def traits(self) -> Counter[str]:
        """The currency or percent signs of numbers, the lengths of vectors, or `FUTURE`."""
        return Counter()

    @cached_property
    def units(self) -> Counter[str]:
        """Cells such as `39.1 mm`, which `counts` has under the kind of their number."""
        return Counter()

    @property
    def has_traits_or_units(self) -> bool:
        return bool(self.trait_examples or self.unit_examples)

    def examples(self, kind: Kind) -> list[Fault]:
        return self.first[kind].as_faults() if kind in self.first else []

    def count(self, *kinds: Kind) -> int:
        total = 0
        for kind, count in self.counts.items():
            if kind in kinds:
                total += count
        return total


class TableTally:
    """Counts the kinds in every column, and keeps a `Tally` of those that it is told to `watch`."""

    def __init__(self, missing_values: tuple[str, ...]) -> None:
        self._is_marker = is_marker(missing_values)
        self._counts = np.zeros((len(Kind), 0), dtype=np.int64)
        self.columns: dict[int, Tally] = {}
        self.rows = 0

    def watch(self, width: int, indices: Iterable[int]) -> None:
        """The table has `width` columns so far."""
        self._counts = np.pad(self._counts, [(0, 0), (0, width - self._counts.shape[1])])
        self.columns |= {index: Tally() for index in indices if index not in self.columns}

    def count(self, *kinds: Kind) -> NDArray[np.int64]:
        """By column."""
        return np.asarray(self._counts[list(map(_KINDS.index, kinds))].sum(axis=0))

    def add(self, batch: Batch) -> None:
        is_text = batch.columns.are(pl.String)
        floats = np.where(is_text, 0, batch.columns.count_present())
        self._counts[_KINDS.index(Kind.FLOAT), : len(floats)] += floats
        for index, tally in self.columns.items():
            if index < len(floats) and (present := int(floats[index])):
                tally.counts[Kind.FLOAT] = tally.counts.get(Kind.FLOAT, 0) + present
                tally.has_typed_cells = True
        for indices, cells in stack(batch.columns, np.flatnonzero(is_text)):
            self._add_texts(batch, indices, self._find_kinds(cells))
        self.rows += batch.rows

    def _add_texts(self, batch: Batch, indices: Places, cells: pl.DataFrame) -> None:
        slots, rows = np.divmod(cells["index"].to_numpy().astype(np.intp), batch.rows)
        kinds = cells["kind"].to_numpy().astype(np.intp)
        traits = cells["trait"]
        counted = kinds
        if batch.pointed:
            is_sure = (kinds == _KINDS.index(Kind.LONE_POINT)) & np.isin(indices, list(batch.pointed))[slots]
            counted = np.where(is_sure, _KINDS.index(Kind.POINT), kinds)
        np.add.at(self._counts.reshape(-1), counted * self._counts.shape[1] + indices[slots], 1)

        # The cells of watched columns, in groups of one column, kind and trait.
        watched = np.flatnonzero(np.isin(indices, list(self.columns))[slots])
        keys = slots * len(Kind) + kinds
        if traits.null_count() < len(traits):
            keys += len(indices) * len(Kind) * traits.rank("dense").fill_null(0).to_numpy().astype(np.intp)
        order = watched[np.argsort(keys[watched], kind="stable")]
        starts = np.flatnonzero(np.diff(keys[order], prepend=-1))
        sizes = np.diff(starts, append=len(order))
        by_first_cell = np.argsort(order[starts])
        starts, sizes = starts[by_first_cell], sizes[by_first_cell]
        heads, shown = order[starts], np.minimum(sizes, MOST_EXAMPLES)
        stops = np.cumsum(shown)
        first = order[ranges(starts, starts + shown)]
        lines: list[int | None] = (
            [None] * len(first) if batch.lines is None else batch.lines[rows[first]].tolist()
        )
        texts, numbers = cells["text"][first].to_list(), (self.rows + rows[first]).tolist()
        groups = (
            own.tolist() for own in (indices[slots[heads]], counted[heads], sizes, stops - shown, stops)
        )
        for trait, index, kind, count, start, stop in zip(traits[heads].to_list(), *groups, strict=True):
            tally = self.columns[index]
            tally.has_typed_fractions |= index in batch.pointed
            tally.has_typed_cells |= index in batch.typed
            some = slice(start, stop)
            _note(tally, _KINDS[kind], trait, count, Cells(texts[some], numbers[some], lines[some]))

    def _find_kinds(self, cells: pl.DataFrame) -> pl.DataFrame:
        """The `index`, `text`, `kind` and `trait` of each cell that isn't empty. Bare numbers come first."""
        cells = cells.with_row_index().drop_nulls().with_columns(number=bare_number("."))
        is_bare = (pl.col("number").abs() < EXACT_WHOLE).fill_null(False) & ~self._is_marker
        bare = cells.filter(is_bare).select(
            "index", "text", kind=_bare_kind("."), trait=pl.lit(None, pl.String)
        )
        if bare.height == cells.height:
            return bare
        others = cells.filter(~is_bare).select("index", "text")
        kinds = self._classify(others.select(cell_text().unique()))
        return pl.concat([bare, others.join(kinds, on="text", maintain_order="left")])

    def _classify(self, distinct: pl.DataFrame) -> pl.DataFrame:
        kind = pl.when(self._is_marker).then(_code(Kind.MARKER)).otherwise(_quick_kind())
        quick = distinct.with_columns(kind=kind, trait=pl.lit(None, pl.String))
        if not quick["kind"].has_nulls():
            return quick
        rest = quick.filter(pl.col("kind").is_null())["text"].to_list()
        slow = pl.DataFrame(
            [(text, _KINDS.index(kind), trait) for text in rest for kind, trait in [_classify_text(text)]],
            schema=quick.schema,
            orient="row",
        )
        return pl.concat([quick.drop_nulls("kind"), slow])


def _note(tally: Tally, kind: Kind, trait: str | None, count: int, first: Cells) -> None:
    tally.counts[kind] = tally.counts.get(kind, 0) + count
    kept = tally.first.setdefault(kind, first)
    if kept is not first and (room := MOST_EXAMPLES - len(kept.texts)):
        kept.texts.extend(first.texts[:room])
        kept.rows.extend(first.rows[:room])
        kept.lines.extend(first.lines[:room])
    if trait is None:
        return
    examples = first.as_faults()
    if trait.startswith(_MEASURED):
        tally.units[trait.removeprefix(_MEASURED)] += count
        tally.unit_examples += examples[: MOST_EXAMPLES - len(tally.unit_examples)]
    else:
        tally.trait_examples.setdefault(trait, examples[0])
        tally.traits[trait] += count


def _code(kind: Kind) -> pl.Expr:
    return pl.lit(_KINDS.index(kind), pl.UInt8)


@cache
def _quick_kind() -> pl.Expr:
    """The kind of a cell that is no marker or bare number with a point; null if only Python can tell."""
    return pl.coalesce(
        pl.when(is_gap()).then(_code(Kind.GAP)),
        pl.when(cell_text().str.to_lowercase().is_in(["true", "false"])).then(_code(Kind.BOOLEAN)),
        pl.when(bare_number(",").abs() < EXACT_WHOLE).then(_bare_kind(",")),
        pl.when(iso_date().is_not_null()).then(_code(Kind.DATE)),
        pl.when(~cell_text().str.contains(_WORTH_A_LOOK)).then(_code(Kind.WORD)),
    )


@cache
def _bare_kind(decimal: str) -> pl.Expr:
    """What `_classify_text` gives for a cell that `bare_number` reads."""
    sure, lone = (Kind.POINT, Kind.LONE_POINT) if decimal == "." else (Kind.COMMA, Kind.LONE_COMMA)
    return (
        pl.when(cell_text().str.contains(rf"^[+-]?[1-9][0-9]{{0,2}}[{decimal}][0-9]{{3}}$"))
        .then(_code(lone))
        .when(cell_text().str.contains(decimal, literal=True))
        .then(_code(sure))
        .when(cell_text().str.contains("^0[0-9]+$"))
        .then(_code(Kind.CODE))
        .otherwise(_code(Kind.WHOLE))
    )


def _classify_text(text: str) -> tuple[Kind, str | None]:
    """The kind of a cell that isn't missing, and its trait."""
    if numeral := parse_numeral(text):
        return _numeral_kind(numeral), numeral.unit or None
    if moment := parse_date(text):
        if moment.day_first is None or moment.month_first is None:
            kind = Kind.MONTH_FIRST if moment.day_first is None else Kind.DAY_FIRST
        else:
            kind = Kind.DATE if moment.day_first == moment.month_first else Kind.SWAPPABLE
        earliest = min(value for value in moment[:2] if value is not None)
        return kind, FUTURE if moment.has_short_year and earliest > time.time() * 1e6 else None
    if parse_period(text) is not None:
        return (Kind.SEASON if may_be_season(text) else Kind.PERIOD), None
    if measure := parse_measure(text):
        return _numeral_kind(measure.numeral._replace(is_code=False)), _MEASURED + measure.unit
    if vector := parse_vector(text):
        return Kind.VECTOR, str(len(vector))
    return (Kind.WORD if parse_list(text) is None else Kind.LIST), None


def _numeral_kind(numeral: Numeral) -> Kind:
    if numeral.is_code or numeral.point == numeral.comma:
        return Kind.CODE if numeral.is_code else Kind.WHOLE
    if numeral.point is None or numeral.comma is None:
        return Kind.COMMA if numeral.point is None else Kind.POINT
    return Kind.LONE_POINT if abs(numeral.point) < abs(numeral.comma) else Kind.LONE_COMMA
