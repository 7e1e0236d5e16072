"""Deciding types from every cell while reading most files only once.

A pass converts rows by the readings that the first rows suggest, and surveys every cell as it goes. If a
later cell changes a reading, the pass only surveys from there on, and another pass starts from its verdict.
"""

from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from typing import Protocol

import polars as pl

from models.errors import FitserveError
from models.notices import Notice
from models.table import ColumnType
from service.tables.errors import DamagedFileError, EmptyTableError, InvalidCellError, TooManyRowsError
from service.tables.formats.source import Batch, Source
from service.tables.options import ReadLimits, ReadOptions
from service.tables.store.naming import NameIndex, settle_names, warn_of_renaming
from service.tables.store.profile import ColumnProfile, Profile
from service.tables.store.writer import PartWriter, line_column
from service.tables.types.cells import MARKERS, Markers, Reading
from service.tables.types.conversion import convert
from service.tables.types.guess import Habits, decide, misfits
from service.tables.types.tally import Kind, Survey, Tally
from service.tables.types.warnings import find_strays, warn_of_doubts, warn_of_strays

Progress = Callable[[float], None]

Plan = dict[int, Reading]
"""The readings of the columns that are kept, by their place in the file."""

_BARE = Reading("number")
_BARE_KINDS = {Kind.FLOAT, Kind.WHOLE, Kind.POINT, Kind.LONE_POINT, Kind.MARKER}


class Target(Protocol):
    """Where the rows go."""

    keeps_raw: bool

    def restart(self) -> None: ...

    def keep_raw(self, columns: list[pl.Series]) -> None: ...

    def keep_part(self, index: int, part: pl.DataFrame) -> None: ...


@contextmanager
def blaming_the_file() -> Iterator[None]:
    """Parsers fail in many ways on damaged files, and those in Rust also panic, which is no `Exception`."""
    try:
        yield
    except (FitserveError, KeyboardInterrupt, SystemExit, GeneratorExit, MemoryError):
        raise
    except BaseException as error:
        if isinstance(error, OSError) and error.errno not in (None, 22):
            raise  # The disk's fault; 22 is a seek to an offset that the file made up.
        reason = (str(error).strip().splitlines() or [type(error).__name__])[0][:200]
        raise DamagedFileError(
            f"The file is damaged, protected by a password, or not of its format ({reason}). "
            "Save it again, or check the read option 'format'."
        ) from error


class Reader:
    def __init__(
        self,
        source: Source,
        options: ReadOptions,
        limits: ReadLimits,
        expected: Mapping[str, ColumnType] | None,
        progress: Progress | None,
    ) -> None:
        self._source = source
        self._options = options
        self._limits = limits
        self._expected = expected or {}
        self._progress = progress
        self._markers = Markers.of(options)
        self._survey = Survey(self._markers)
        self._names: list[str] = []
        self._fixed: dict[int, ColumnType] = {}
        self._changed: set[int] = set()
        self._done = 0.0

    def read(self, target: Target, needs_rows: bool) -> tuple[Profile, list[int]]:
        """The table's profile, and the rows of each part."""
        plan = None
        while True:
            with ThreadPoolExecutor(1) as helper:
                plan, writer = self._run_pass(plan, target, helper)
            if writer is not None:
                break
        if needs_rows and not self._survey.rows:
            what = "a header but no rows" if self._names else "no rows"
            raise EmptyTableError(
                f"The table has {what}. Add rows; if its one line is data, set header=false."
            )
        if self._survey.rows and not plan:
            raise EmptyTableError("The table's rows have no cells. Send rows with at least one column.")
        index = NameIndex(self._names)
        for name in self._options.types:
            index.require(name, ", which the read option 'types' names")
        return self._profile(plan, writer), writer.part_rows

    def _run_pass(
        self, plan: Plan | None, target: Target, helper: Executor
    ) -> tuple[Plan, PartWriter | None]:
        """The readings that all the cells call for, and the writer if it got every row by those."""
        target.restart()
        self._survey = Survey(self._markers)
        is_guess, begun = plan is None, self._done
        plain: set[int] = set()
        writer: PartWriter | None = None
        refusal: InvalidCellError | None = None
        stale = False
        for number, batch in enumerate(self._batches(plain), 1):
            first_row = self._survey.rows
            with blaming_the_file():
                self._survey.add(batch)
            if plan is None:
                plan = self._decide()
            elif is_guess and not stale and number.bit_count() == 1:  # Only to stop futile writing early.
                stale = self._decide() != plan
            plain.clear()
            plain.update(() if target.keeps_raw else self._plain_columns(plan))
            if not stale and refusal is None:
                writer = writer or PartWriter(list(plan.values()), target.keep_part, helper)
                try:
                    self._write(batch, first_row, plan, writer, target)
                except InvalidCellError as error:
                    refusal = error  # It stands only if the readings do.
            self._report(begun, 0.5 if stale else 1)
        verdict = self._decide()
        if plan is not None and (stale or verdict != plan):
            # A column once read as floats has to show its text before the new verdict can be trusted.
            self._changed |= {index for index in verdict if verdict[index] != plan.get(index)}
            return verdict, None
        if refusal:
            raise refusal
        return verdict, writer or PartWriter(list(verdict.values()), target.keep_part, helper)

    def _report(self, begun: float, share: float) -> None:
        """A pass that began at `begun` covers `share` of the way that was left."""
        if self._progress:
            self._done = max(self._done, begun + (1 - begun) * share * self._source.fraction_read())
            self._progress(min(self._done, 1.0))

    def _batches(self, plain: set[int]) -> Iterator[Batch]:
        rows, most = 0, self._limits.rows
        with blaming_the_file():
            for batch in self._source.batches(plain):
                rows += batch.rows
                if most is not None and rows > most:
                    raise TooManyRowsError(
                        f"The table has more than {most:,} rows, the limit here. Send fewer at a time, "
                        "or score it as a job."
                    )
                yield batch

    def _write(self, batch: Batch, first_row: int, plan: Plan, writer: PartWriter, target: Target) -> None:
        kept = replace(batch, columns=[batch.columns[index] for index in plan])
        names = [self._names[index] for index in plan]
        with blaming_the_file():
            columns = convert(kept, first_row, names, list(plan.values()), self._markers)
        target.keep_raw(list(kept.columns))
        writer.add(columns, line_column(batch.lines, batch.rows))

    def _habits(self) -> Habits:
        return Habits.of(self._survey.tallies, self._options, self._source.findings.options.get("delimiter"))

    def _decide(self) -> Plan:
        findings, tallies = self._source.findings, self._survey.tallies
        if len(self._names) != len(findings.names):
            self._names = settle_names(findings.names)
            index = NameIndex(self._names)
            self._fixed = dict.fromkeys(findings.text_columns, "text")
            self._fixed |= index.place_types(self._options.types) | index.place_types(self._expected)
        tallies += [Tally() for _ in range(len(self._names) - len(tallies))]
        readings = decide(tallies, self._habits(), self._fixed)
        # Spreadsheets leave columns that have neither a name nor a cell.
        return {
            index: reading
            for index, reading in enumerate(readings)
            if findings.names[index].strip() or tallies[index].counts or index in self._fixed
        }

    def _plain_columns(self, plan: Plan) -> Iterator[int]:
        for index, reading in plan.items():
            tally = self._survey.tallies[index]
            bare = set(tally.counts) <= _BARE_KINDS and not tally.traits
            markers = {cell.message for cell in tally.examples.get(Kind.MARKER, [])}
            if reading == _BARE and bare and markers <= {"NA"} and index not in self._changed:
                yield index

    def _profile(self, plan: Plan, writer: PartWriter) -> Profile:
        findings, habits = self._source.findings, self._habits()
        summaries, fingerprint = writer.finish([self._names[index] for index in plan])
        notices = list(findings.notices)
        if findings.has_header:
            notices += warn_of_renaming((findings.names[index], self._names[index]) for index in plan)
        columns = [
            self._annotate(index, plan[index], column, habits, notices)
            for index, column in zip(plan, summaries, strict=True)
        ]
        decimals = {reading.decimal for reading in plan.values() if reading.type == "number"}
        orders = {reading.day_first for reading in plan.values() if reading.type == "date"}
        swappable = (Kind.DAY_FIRST, Kind.MONTH_FIRST, Kind.SWAPPABLE)
        ordered = len(orders) == 1 and any(tally.count(*swappable) for tally in self._survey.tallies)
        in_force = {
            **findings.options,
            "decimal": decimals.pop() if len(decimals) == 1 else habits.decimal,
            "day_first": orders.pop() if ordered else self._options.day_first,
            "missing_values": list(MARKERS)
            if self._options.missing_values is None
            else self._options.missing_values,
        }
        read = self._options.model_copy(update=in_force)
        return Profile(
            rows=self._survey.rows, columns=columns, read=read, warnings=notices, fingerprint=fingerprint
        )

    def _annotate(
        self, index: int, reading: Reading, column: ColumnProfile, habits: Habits, notices: list[Notice]
    ) -> ColumnProfile:
        findings, tally = self._source.findings, self._survey.tallies[index]
        guessed_text = reading.type == "text" and index not in self._fixed
        strays = find_strays(column.name, tally, habits, column.distinct) if guessed_text else []
        # When reading for a model, doubts about the columns that it doesn't use are noise.
        if not self._expected or index in self._fixed:
            notices += warn_of_doubts(column.name, tally, reading, habits)
            if strays:
                notices.append(warn_of_strays(column.name, strays, tally.count(*misfits(tally, habits))))
        unnamed = findings.has_header and not findings.names[index].strip()
        return column.model_copy(update={"strays": strays, "unnamed": unnamed})
