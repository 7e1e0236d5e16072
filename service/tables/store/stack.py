"""Several stored tables as one, each keeping the meaning that its own reading gave its cells."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from models.names import NameIndex, quote
from models.table import ColumnReading
from service.deferred import pl
from service.tables.options import ReadOptions
from service.tables.store import files
from service.tables.store.naming import require_column
from service.tables.store.profile import ColumnProfile, Profile
from service.tables.store.table import StoredTable
from service.tables.store.writer import TableWriter
from service.tables.types.batch import Spelling, Spellings
from service.tables.types.columns import Columns


@dataclass(frozen=True)
class Part:
    table: StoredTable
    title: str
    """For messages, such as `dataset ds_1`."""
    omitted: Collection[str] = ()
    """Columns that are not stacked."""


@dataclass(frozen=True)
class _Stacked:
    name: str
    places: list[int | None]
    """In each part; None where it is absent."""
    filled: list[tuple[Part, ColumnProfile]]
    """Where it has any value, or else the first part that has it."""

    @property
    def clash(self) -> str | None:
        (first, own), *others = self.filled
        for part, other in others:
            # Bare numbers may well be in the other table's unit, as they may within one file.
            units = {column.reading and column.reading.unit for _, column in self.filled} - {None}
            if (own.type, own.size) != (other.type, other.size) or (
                len(units) > 1 and _form(own) != _form(other)
            ):
                return f"holds {_form(own)} in {first.title}, but {_form(other)} in {part.title}"
        return None


def _form(column: ColumnProfile) -> str:
    unit = column.reading and column.reading.unit
    kind = "text" if column.type == "text" else f"{column.type}s"
    return (
        kind + (f" of length {column.size}" if column.size else "") + (f" in {quote(unit)}" if unit else "")
    )


def find_disagreements(parts: Sequence[Part]) -> dict[str, str]:
    """By column, what makes it unfit for a model once it is stacked, as a sentence with its remedy."""
    found = {}
    for column in _match_columns(parts):
        name = quote(column.name)
        if None in column.places:
            lacking = parts[column.places.index(None)].title
            found[column.name] = (
                f"Column {name} is absent from {lacking}. Add it there, or do without it, as with `exclude`."
            )
        elif clash := column.clash:
            found[column.name] = (
                f"Column {name} {clash}. Correct its cells, upload the tables with the same read options `types` "
                "and `missing_values`, or name it in `exclude`."
            )
    return found


def stack_tables(parts: Sequence[Part], folder: Path) -> Profile:
    """Stores the parts' rows in order, a range at a time.

    A column that a part lacks is missing in its rows, and one whose types clash is the text that was sent.
    """
    columns = _match_columns(parts)
    as_text = [bool(own.clash) for own in columns]
    readings = [_join_readings(own) for own in columns]
    dtypes = [pl.String() if text else _dtype(own) for own, text in zip(columns, as_text, strict=True)]
    with ThreadPoolExecutor(1) as helper:
        writer = TableWriter(dtypes, folder, helper)
        for p, part in enumerate(parts):
            table = part.table
            places = {
                c: place
                for c, own in enumerate(columns)
                if (place := own.places[p]) is not None and table.columns[place].missing < table.rows
            }
            for start, stop in table.ranges():
                frame = table.frame([*map(files.field_name, places.values()), files.LINE], start, stop)
                cells = [pl.Series(dtype=dtype).clear(stop - start) for dtype in dtypes]
                known, spellings = table.spellings(list(places.values()), start, stop), dict[int, Spelling]()
                for c, place in places.items():
                    if as_text[c]:
                        cells[c] = table.as_sent([place], start, stop).columns[0]
                        continue
                    cells[c] = frame[files.field_name(place)]
                    if readings[c][1]:
                        spellings[c] = known[place]
                # A line's number would not say of which file.
                lines = pl.Series(dtype=pl.Int64).clear(rows := stop - start)
                writer.add(Columns.of(cells, rows), lines, Spellings.of(spellings, len(cells), rows))
        summaries, fingerprint = writer.finish([own.name for own in columns])
    profile = Profile(
        rows=sum(part.table.rows for part in parts),
        columns=[
            _annotate(summary, column, reading)
            for summary, column, (reading, _) in zip(summaries, columns, readings, strict=True)
        ],
        read=ReadOptions(),
        warnings=[
            notice.model_copy(update={"message": f"In {part.title}: {notice.message}"})
            for part in parts
            for notice in part.table.profile.warnings
        ],
        fingerprint=fingerprint,
    )
    files.write_manifest(
        folder, writer.part_rows, profile, files.Sent(options=ReadOptions(), parts=writer.spelled_parts)
    )
    return profile


def _match_columns(parts: Sequence[Part]) -> list[_Stacked]:
    """In order of first appearance, and by the rule that matches a request's columns to a model's."""
    names: list[str] = []
    places: list[dict[str, int | None]] = []
    for part in parts:
        index = part.table.names
        own_names = [name for name in index.names if name not in part.omitted]
        paired = NameIndex(own_names).pair(names)
        taken = set(paired.values())
        paired |= {name: name for name in own_names if name not in taken}
        names = list(dict.fromkeys([*names, *paired]))
        places.append({name: index.position(own) for name, own in paired.items()})
    columns = []
    for name in names:
        own = [found.get(name) for found in places]
        held = [
            (part, part.table.profile.columns[i]) for part, i in zip(parts, own, strict=True) if i is not None
        ]
        filled = [(part, column) for part, column in held if column.missing < part.table.rows]
        columns.append(_Stacked(name, own, filled or held[:1]))
    return columns


def _dtype(column: _Stacked) -> pl.DataType:
    part, own = column.filled[0]
    return part.table.series([own.name], 0, 0)[0].dtype


def _join_readings(column: _Stacked) -> tuple[ColumnReading, bool]:
    """The last part's word stands. Also says whether the cells as sent mean the same under it in every part."""
    readings = [
        reading
        for part, own in column.filled
        if (reading := part.table.columns[require_column(part.table.names, own.name)].reading)
    ]
    fields = {
        name: list(
            dict.fromkeys(value for own in reversed(readings) if (value := getattr(own, name)) is not None)
        )
        for name in ColumnReading.model_fields
    }
    joined = ColumnReading.model_validate({name: values[0] for name, values in fields.items() if values})
    return joined, all(len(values) <= 1 for values in fields.values())


def _annotate(summary: ColumnProfile, column: _Stacked, reading: ColumnReading) -> ColumnProfile:
    sources = [own for _, own in column.filled]
    marks = {name: any(getattr(own, name) for own in sources) for name in ("unnamed", "row_labels", "quoted")}
    # Each file counts its rows from 1, and that is still no feature.
    marks["key_like"] = all(own.key_like for own in sources)
    strays = next((own.strays for own in sources if own.strays), [])
    return summary.model_copy(update={**marks, "strays": strays, "reading": reading})
