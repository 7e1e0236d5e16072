"""Reading a file into a table: types are decided from every cell, yet most files are read only once.

A pass converts rows by the readings that the first rows suggest, and tallies every cell as it goes. If a
later cell changes a reading, the pass only tallies from there on, and another pass starts from its verdict.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager
from itertools import compress, count
from operator import ne
from pathlib import Path

import numpy as np

from models.errors import FitserveError
from models.names import NameIndex, caseless
from models.notices import Notice
from models.table import ColumnReading, ColumnType
from service.deferred import pl
from service.tables.errors import (
    DamagedFileError,
    EmptyTableError,
    InvalidCellError,
    reason_of,
)
from service.tables.formats.detection import find_sheets, open_source
from service.tables.formats.limits import ReadLimits, check_height, check_width
from service.tables.formats.upload import Upload
from service.tables.options import ReadOptions
from service.tables.store.files import Sent, write_manifest
from service.tables.store.naming import require_column, settle_names, warn_of_renaming
from service.tables.store.profile import ColumnProfile, Profile
from service.tables.store.table import MemoryTable
from service.tables.store.writer import TableWriter
from service.tables.types.batch import Batch, Spellings
from service.tables.types.columns import Columns
from service.tables.types.conversion import convert, dtype_of
from service.tables.types.guess import FRACTIONS, Locale, are_strings_believed, evidence_of, guess_reading
from service.tables.types.reading import Reading, missing_values_of, parse_markers
from service.tables.types.remembered import remember, settle, warn_of_doubts
from service.tables.types.spelling import find_spellings
from service.tables.types.tally import Kind, TableTally
from service.tables.types.warnings import find_strays, warn_of_strays, warn_of_units

Progress = Callable[[float], None]

Plan = dict[int, Reading]
"""The readings of the columns that are kept, by their place in the file."""

_BARE_KINDS = {Kind.FLOAT, Kind.WHOLE, Kind.POINT, Kind.LONE_POINT, Kind.MARKER}
_MOST_ODD = 0.1


def store_table(
    source: Path,
    folder: Path,
    options: ReadOptions,
    limits: ReadLimits,
    expected: Mapping[str, ColumnType] | None = None,
    progress: Progress | None = None,
    remembered: Mapping[str, ColumnReading] | None = None,
) -> Profile:
    """Streams a file into `folder` (made if need be; flat, files only), for `StoredTable` to open.

    The caller syncs and renames the folder, or removes it after an error. `progress` gets the fraction
    done. What it raises passes through, as does an `OSError` of the disk.

    `expected` gives a model's column types. Those columns, matched by `NameIndex`, are read as that type
    or refused, and no data row is left out. They keep the file's names; an absent one is no error here.
    `remembered` gives their readings, which settle what `options` and a cell leave open.
    """
    profile, writer = _Reader(source, options, limits, expected, remembered, folder, progress).read(
        needs_rows=True
    )
    write_manifest(folder, writer.part_rows, profile, Sent(options=options, parts=writer.spelled_parts))
    return profile


def read_table(
    source: bytes | Path,
    options: ReadOptions,
    limits: ReadLimits,
    expected: Mapping[str, ColumnType] | None = None,
    remembered: Mapping[str, ColumnReading] | None = None,
    *,
    keeps_others: bool = True,
) -> MemoryTable:
    """As `store_table`, in memory. With `expected`, a table of no rows is no error.

    Without `keeps_others`, the table may lack columns that are not `expected`. Their cells are still
    tallied, since they bear on the layout and the locale, so its warnings and errors are the same.
    """
    reader = _Reader(source, options, limits, expected, remembered, keeps_others=keeps_others)
    try:
        profile, writer = reader.read(needs_rows=expected is None)
    except InvalidCellError:
        if keeps_others:
            raise
        # Columns are converted in groups, so which bad cells are listed first depends on all of them.
        return read_table(source, options, limits, expected, remembered)
    return MemoryTable(profile, writer.parts, reader.raw)


def list_sheets(source: Path, limits: ReadLimits) -> list[str]:
    """None, unless the file is a workbook."""
    with _blaming_the_file():
        return find_sheets(Upload(source, limits, None, "utf-8", None, None, None, False))


@contextmanager
def _blaming_the_file() -> Iterator[None]:
    """Parsers fail in many ways on damaged files, and those in Rust also panic, which is no `Exception`."""
    try:
        yield
    except (FitserveError, KeyboardInterrupt, SystemExit, GeneratorExit, MemoryError):
        raise
    except BaseException as error:
        if isinstance(error, OSError) and error.errno not in (None, 22):
            raise  # The disk's fault; 22 is a seek to an offset that the file made up.
        raise DamagedFileError(
            f"The file is damaged, protected by a password, or not of its format ({reason_of(error)}). "
            "Save it again, or check the read option 'format'."
        ) from error


class _Reader:
    """Without a folder, the table stays in memory, and so do its `raw` cells."""

    def __init__(
        self,
        content: bytes | Path,
        options: ReadOptions,
        limits: ReadLimits,
        expected: Mapping[str, ColumnType] | None,
        remembered: Mapping[str, ColumnReading] | None,
        folder: Path | None = None,
        progress: Progress | None = None,
        keeps_others: bool = True,
    ) -> None:
        self._missing_values = missing_values_of(options)
        na = "NA" in parse_markers(self._missing_values).texts
        self._upload = Upload(
            content, limits, expected, options.encoding, options.delimiter, options.header, options.sheet, na
        )
        with _blaming_the_file():
            self._source = open_source(self._upload, options.format)
        self._options = options
        self._expected = expected or {}
        self._remembered_by_name = remembered or {}
        self._remembered: dict[int | None, ColumnReading | None] = {}
        """By place, for each of a model's columns."""
        self._folder = folder
        self._progress = progress
        # An order of day and month that was asked for is enforced in every column.
        self._keeps_others = keeps_others or options.day_first is not None
        self._names: list[str] = []
        self._index = NameIndex([])
        self._wanted: Sequence[int] = ()
        self._declared: dict[int, ColumnType] = {}
        self._changed: set[int] = set()
        self._spelled: set[int] = set()
        """Columns with so many cells that are no plain decimals that they are best read as text."""
        self._done = 0.0

    def read(self, needs_rows: bool) -> tuple[Profile, TableWriter]:
        plan = writer = None
        while plan is None or writer is None:
            with ThreadPoolExecutor(1) as helper:
                plan, writer = self._run_pass(plan, helper)
        if needs_rows and not self._tally.rows:
            what = "a header but no rows" if self._names else "no rows"
            raise EmptyTableError(
                f"The table has {what}. Add rows; if its one line is data, set header=false."
            )
        if self._tally.rows and not plan:
            raise EmptyTableError("The table's rows have no cells. Send rows with at least one column.")
        for name in self._options.types:
            require_column(self._index, name, ", which the read option 'types' names")
        return self._profile(plan, writer), writer

    def _run_pass(self, plan: Plan | None, helper: Executor) -> tuple[Plan, TableWriter | None]:
        """The readings that all the cells call for, and the writer if it got every row by those."""
        self.raw: list[Columns] = []
        self._tally = TableTally(self._missing_values)
        self._tally.watch(len(self._names), self._wanted)
        is_guess, begun = plan is None, self._done
        plain: set[int] = set()
        writer: TableWriter | None = None
        refusal: InvalidCellError | None = None
        stale = False
        for number, batch in enumerate(self._batches(plain), 1):
            first_row = self._tally.rows
            self._name_columns()
            with _blaming_the_file():
                self._tally.add(batch)
            if plan is None:
                plan = self._decide()
            elif is_guess and not stale and number.bit_count() == 1:  # Only to stop futile writing early.
                stale = self._decide() != plan
            if not stale and refusal is None:
                writer = writer or TableWriter(list(map(dtype_of, plan.values())), self._folder, helper)
                try:
                    self._write(batch, first_row, plan, writer)
                except InvalidCellError as error:
                    refusal = error  # It stands only if the readings do.
            plain.clear()
            plain.update(self._plain_columns(plan) if self._folder else ())
            self._report(begun, 0.5 if stale else 1)
        self._name_columns()
        verdict = self._decide()
        if plan is not None and (stale or verdict != plan):
            # A column once read as floats has to show its text before the new verdict can be trusted.
            self._changed |= {index for index in verdict if verdict[index] != plan.get(index)}
            return verdict, None
        if refusal:
            raise refusal
        return verdict, writer or TableWriter(list(map(dtype_of, verdict.values())), self._folder, helper)

    def _report(self, begun: float, share: float) -> None:
        """A pass that began at `begun` covers `share` of the way that was left."""
        if self._progress:
            self._done = max(self._done, begun + (1 - begun) * share * self._upload.fraction_read)
            self._progress(min(self._done, 1.0))

    def _batches(self, plain: set[int]) -> Iterator[Batch]:
        rows = 0
        with _blaming_the_file():
            for batch in self._source.batches(plain):
                rows += batch.rows
                check_height(rows, self._upload.limits)
                yield batch

    def _write(self, batch: Batch, first_row: int, plan: Plan, writer: TableWriter) -> None:
        kept = batch.select(list(plan))
        names = [self._names[index] for index in plan]
        with _blaming_the_file():
            columns = convert(kept, first_row, names, list(plan.values()))
        if self._folder:
            spellings, places = find_spellings(kept, columns), list(plan)
            for place in np.flatnonzero(spellings.texts.count_present() > _MOST_ODD * batch.rows).tolist():
                odd = spellings.texts[place].is_not_null() & columns[place].is_not_null()
                if odd.sum() > _MOST_ODD * batch.rows:
                    self._spelled.add(places[place])
        else:
            spellings = Spellings.of({}, len(plan), batch.rows)
            self.raw.append(kept.columns)
        lines = [None] * batch.rows if batch.lines is None else batch.lines
        writer.add(columns, pl.Series(lines, dtype=pl.Int64), spellings)

    def _locale(self) -> Locale:
        return Locale.of(self._tally, self._options, self._source.findings.options.get("delimiter"))

    def _name_columns(self) -> None:
        """In JSON, any batch may bring new ones."""
        findings = self._source.findings
        if len(self._names) == len(findings.names):
            return
        self._names = settle_names(findings.names)
        self._index = names = NameIndex(self._names)
        # A model's types outrank the caller's, and those the file's own.
        given = [*self._options.types.items(), *self._expected.items()]
        placed = {index: kind for name, kind in given if (index := names.position(name)) is not None}
        self._declared = findings.declared_types | placed
        self._remembered = {
            names.position(name): self._remembered_by_name.get(name) for name in self._expected
        }
        self._wanted = range(len(self._names)) if self._keeps_others else self._find_needed()
        check_width(len(self._wanted), self._upload.limits)
        self._tally.watch(len(self._names), self._wanted)

    def _find_needed(self) -> Sequence[int]:
        """Only a declared type can refuse a cell. If a model's column is absent, any name may be meant for it."""
        if not self._expected or None in self._remembered:
            return range(len(self._names))
        needed = set(self._declared)
        if any(self._index.find(name) != name for name in self._expected):
            keys = set(map(caseless, self._expected))
            needed |= {index for index, name in enumerate(self._names) if caseless(name) in keys}
        return sorted(needed)

    def _without_leftovers(self, indices: Iterable[int]) -> list[int]:
        """Spreadsheets leave columns that have neither a name nor a cell."""
        names, filled = self._source.findings.names, self._tally.count(*Kind) > 0
        return [
            index for index in indices if names[index].strip() or filled[index] or index in self._declared
        ]

    def _decide(self) -> Plan:
        locale, plan = self._locale(), {}
        guesses: dict[Hashable, Reading] = {}
        for index in self._without_leftovers(self._wanted):
            tally, given = self._tally.columns[index], self._type_given(index)
            if (guess := guesses.get(key := (given, evidence_of(tally)))) is None:
                guess = guesses[key] = guess_reading(tally, locale, given)
            is_expected = index in self._remembered
            plan[index] = settle(guess, self._remembered[index], self._options) if is_expected else guess
        return plan

    def _type_given(self, index: int) -> ColumnType | None:
        believed = self._source.findings.strings == "declared" and are_strings_believed(
            self._tally.columns[index]
        )
        return self._declared.get(index, "text" if believed else None)

    def _is_quoted(self, index: int, reading: Reading) -> bool:
        """Whether bare numbers came as strings, and nobody has said that they are numbers."""
        strings, tally = self._source.findings.strings, self._tally.columns[index]
        if strings == "untyped" or reading.type != "number" or index in self._declared:
            return False
        # JSON often has exact fractions as strings.
        suspects = tally.count(Kind.WHOLE, *FRACTIONS) and (
            strings == "declared" or not tally.count(*FRACTIONS)
        )
        return bool(suspects) and not (tally.has_typed_cells or tally.has_traits_or_units)

    def _plain_columns(self, plan: Plan) -> Iterator[int]:
        for index, reading in plan.items():
            tally = self._tally.columns[index]
            if (
                reading.type == "number"
                and reading.decimal == "."
                and tally.counts.keys() <= _BARE_KINDS
                and not tally.has_traits_or_units
                and (Kind.MARKER not in tally.first or set(tally.first[Kind.MARKER].texts) == {"NA"})
                and index not in self._changed
                and index not in self._spelled
            ):
                yield index

    def _profile(self, plan: Plan, writer: TableWriter) -> Profile:
        findings, locale = self._source.findings, self._locale()
        summaries, fingerprint = writer.finish([self._names[index] for index in plan])
        notices = list(findings.notices)
        if findings.has_header:
            renamed = compress(count(), map(ne, findings.names, self._names))
            notices += warn_of_renaming(
                (findings.names[own], self._names[own]) for own in self._without_leftovers(renamed)
            )
        columns = [
            self._annotate(index, plan[index], column, locale, notices)
            for index, column in zip(plan, summaries, strict=True)
        ]
        decimals = {reading.decimal for reading in plan.values() if reading.type == "number"}
        orders = {reading.day_first for reading in plan.values() if reading.type == "date"}
        swappable = (Kind.DAY_FIRST, Kind.MONTH_FIRST, Kind.SWAPPABLE)
        ordered = len(orders) == 1 and self._tally.count(*swappable).any()
        in_force = {
            **findings.options,
            "decimal": decimals.pop() if len(decimals) == 1 else locale.decimal,
            "day_first": orders.pop() if ordered else self._options.day_first,
            "missing_values": list(self._missing_values),
        }
        read = self._options.model_copy(update=in_force)
        return Profile(
            rows=self._tally.rows,
            columns=columns,
            read=read,
            read_as_given=self._options.model_dump(mode="json", exclude_defaults=True) or None,
            warnings=notices,
            fingerprint=fingerprint,
        )

    def _annotate(
        self, index: int, reading: Reading, column: ColumnProfile, locale: Locale, notices: list[Notice]
    ) -> ColumnProfile:
        findings, tally = self._source.findings, self._tally.columns[index]
        guessed_text = reading.type == "text" and self._type_given(index) is None
        strays = find_strays(column.name, tally, locale, column.distinct) if guessed_text else []
        # When reading for a model, warnings about the columns that it doesn't use are noise.
        if not self._expected or index in self._declared:
            notices += warn_of_doubts(column.name, tally, reading, locale, self._remembered.get(index))
            if index not in self._declared and not strays:
                notices += warn_of_units(column.name, tally, reading, locale, column.distinct)
            if strays:
                notices.append(warn_of_strays(column.name, strays, tally, locale))
        unnamed = findings.has_header and not findings.names[index].strip()
        marks = {"quoted": self._is_quoted(index, reading), "row_labels": index in findings.row_labels}
        return column.model_copy(
            update={
                "strays": strays,
                "unnamed": unnamed,
                "reading": remember(reading, tally, locale),
                **marks,
            }
        )
