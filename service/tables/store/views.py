"""A stored table, read by a model's types and readings instead of its own."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace

from models.errors import UnusableColumnError
from models.names import number_text, quote
from models.notices import Notice
from models.table import Cells, Column, ColumnReading, ColumnType, Table
from service.deferred import pl
from service.tables.notices import TableWarning
from service.tables.options import ReadOptions
from service.tables.store.naming import require_column
from service.tables.store.summary import Summary, summarise
from service.tables.store.table import StoredTable, TypedTable, to_cells
from service.tables.types.cells import MARKERS, SPACES
from service.tables.types.conversion import convert
from service.tables.types.guess import Locale, guess_reading
from service.tables.types.numerals import parse_numeral
from service.tables.types.reading import Reading, missing_values_of
from service.tables.types.remembered import settle, warn_of_doubts
from service.tables.types.tally import TableTally

_DOUBTS = (TableWarning.AMBIGUOUS_NUMBERS, TableWarning.AMBIGUOUS_DATES, TableWarning.MARKER_READ_AS_MISSING)


class TableView:
    """The columns of `table` that match `expected`, under those names and as those types. Implements `Table`.

    A column that was stored by another type or reading is read again from its cells as they were sent, so a
    column of numbers can be had as its text. An absent column is left out. Reading a cell that doesn't fit
    raises `InvalidCellError`. A table in memory must have been read by these types and readings.
    """

    def __init__(
        self,
        table: TypedTable,
        expected: Mapping[str, ColumnType],
        remembered: Mapping[str, ColumnReading] | None = None,
    ) -> None:
        self._table = table
        self._again: dict[str, _Rereading] = {}
        self.rows = table.rows
        self.columns: list[Column] = []
        for name, kind in expected.items():
            if (index := table.names.position(name)) is None:
                continue
            column, own = replace(table.columns[index], name=name, strays=()), (remembered or {}).get(name)
            if isinstance(table, StoredTable) and _differs(column, kind, own, _given(table)):
                again = self._again[name] = _Rereading(table, index, kind, own)
                column = replace(column, type=kind, size=again.reading.size)
            self.columns.append(column)

    def read(self, names: Sequence[str], start: int, stop: int) -> Mapping[str, Cells]:
        kept = [name for name in names if name not in self._again]
        columns = dict(zip(kept, self._table.series(kept, start, stop), strict=True))
        columns |= {name: self._again[name].read(start, stop) for name in names if name in self._again}
        return {name: to_cells(column) for name, column in columns.items()}

    def require_spelling(self, name: str, levels: Iterable[object]) -> None:
        """Refuses to give a text feature the numbers that 0.1.0 stored, if one may have been another level."""
        if name not in self._again or not isinstance(self._table, StoredTable) or self._table.sent:
            return
        column = self._table.profile.columns[require_column(self._table.names, name)]
        if not (isinstance(column.min, float) and isinstance(column.max, float)):
            return
        for level in map(str, levels):
            numeral = parse_numeral(level)
            if numeral is None or numeral.is_code or (value := numeral.point) is None:
                continue
            if column.min <= value <= column.max and level not in (number_text(value), repr(value)):
                raise UnusableColumnError(
                    f"An earlier release stored column {quote(name)} as numbers, so the level {quote(level)} can't "
                    f"be told from {quote(number_text(value))}. Upload the file again, or send it with the request."
                )

    def revise(self, warnings: Sequence[Notice]) -> list[Notice]:
        """The table's `warnings`, with this view's doubts in place of those about columns that it reads again."""
        names = {own.name for own in self._again.values()}
        kept = [own for own in warnings if own.code not in _DOUBTS or own.column not in names]
        return kept + [notice for own in self._again.values() for notice in own.warn()]


def _given(table: StoredTable) -> ReadOptions:
    """The options of the upload, which outrank a version's. Release 0.1.0 kept no record of which were given."""
    if table.sent:
        return table.sent.options
    read = table.profile.read
    return read.model_copy(update={"missing_values": None}) if missing_values_of(read) == MARKERS else read


def _differs(column: Column, kind: ColumnType, remembered: ColumnReading | None, given: ReadOptions) -> bool:
    stored = column.reading
    if stored and stored.unit not in (None, remembered and remembered.unit):
        return True
    if column.type != kind or remembered is None or stored is None:
        return column.type != kind
    return (
        set(missing_values_of(given, remembered)) != set(stored.missing_values)
        or (not given.decimal and remembered.decimal not in (None, stored.decimal or "."))
        or (given.day_first is None and {remembered.day_first, stored.day_first} == {True, False})
    )


class _Rereading:
    def __init__(
        self, table: StoredTable, index: int, kind: ColumnType, remembered: ColumnReading | None
    ) -> None:
        self._table, self._index, self._remembered = table, index, remembered
        self.name = table.columns[index].name
        given, read = _given(table), table.profile.read
        self._markers = missing_values_of(given, remembered or table.columns[index].reading)
        guess = Reading(kind, self._markers)
        self._tally = self._count(())
        if kind in (
            "number",
            "date",
            "vector",
        ):  # From the whole column, so that no value depends on its range.
            self._tally = self._count(table.ranges())
            guess = guess_reading(self._tally.columns[0], Locale.of(self._tally, read, read.delimiter), kind)
        self.reading = settle(replace(guess, missing_values=self._markers), remembered, given)

    def _count(self, spans: Iterable[tuple[int, int]]) -> TableTally:
        tally = TableTally(self._markers)
        tally.watch(1, [0])
        for span in spans:
            tally.add(self._table.as_sent([self._index], *span))
        return tally

    def read(self, start: int, stop: int) -> pl.Series:
        return convert(self._table.as_sent([self._index], start, stop), start, [self.name], [self.reading])[0]

    def warn(self) -> list[Notice]:
        is_text = self.reading.type == "text" and self._markers == MARKERS
        has_markers = is_text and self._table.columns[self._index].missing
        tally = self._count(self._table.ranges()) if has_markers else self._tally
        locale = Locale.of(tally, _given(self._table), self._table.profile.read.delimiter)
        return list(warn_of_doubts(self.name, tally.columns[0], self.reading, locale, self._remembered))


def spell_categories(table: StoredTable, categorical: Collection[str]) -> Table:
    """`table`, with each of those columns as text if it holds dates, or spells one number as 1.1 and 1.10."""
    places = {index for name in categorical if (index := table.names.position(name)) is not None}
    codes = [
        index
        for index in places
        if table.columns[index].type == "date"
        or (table.columns[index].type == "number" and _has_homonyms(table, index))
    ]
    return _WithCodes(table, codes) if codes else table


def _has_homonyms(table: StoredTable, index: int) -> bool:
    """1 and 1.0 don't count, since programs write either for one code."""
    pairs = []
    for span in table.ranges():
        values = table.series([table.columns[index].name], *span)[0]
        both = pl.DataFrame({"value": values, "text": table.as_sent([index], *span).columns[0]})
        pairs.append(both.drop_nulls().unique())
    value, text = pl.col("value"), pl.col("text").str.strip_chars(SPACES)
    is_whole = text.str.contains(r"^-?[0-9]+(?:[.,]0+)?$") & (
        text.str.extract("^(-?[0-9]+)").cast(float) == value
    )
    distinct = pl.concat(pairs).select(value, pl.when(~is_whole).then(text).alias("text")).unique()
    return distinct["value"].n_unique() < distinct.height


class _WithCodes:
    """Implements `Table`."""

    def __init__(self, table: StoredTable, places: Sequence[int]) -> None:
        self._table = table
        self._codes = {table.columns[index].name: _Rereading(table, index, "text", None) for index in places}
        self.rows = table.rows
        self.columns = [self._describe(own) if own.name in self._codes else own for own in table.columns]

    def _describe(self, column: Column) -> Column:
        summary = Summary(pl.String())
        for span in self._table.ranges():
            summarise([summary], self._read_codes(column.name, *span))
        reading = ColumnReading(missing_values=self._codes[column.name].reading.missing_values)
        return replace(summary.profile(column.name).to_column(), reading=reading)

    def _read_codes(self, name: str, start: int, stop: int) -> pl.Series:
        """`1.0` is the level `1`, as it is to a served model."""
        return self._codes[name].read(start, stop).str.replace(r"^(-?[0-9]+)\.0+$", "${1}")

    def read(self, names: Sequence[str], start: int, stop: int) -> Mapping[str, Cells]:
        codes = {name: to_cells(self._read_codes(name, start, stop)) for name in names if name in self._codes}
        return {**self._table.read([name for name in names if name not in codes], start, stop), **codes}
