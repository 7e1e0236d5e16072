"""A model's log as an ordinary dataset."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime
from pathlib import Path

import numpy as np

from models.evaluation.overlap import Hashes
from models.names import caseless, quote
from models.notices import Notice, warn
from models.table import ColumnReading, ColumnType
from service.deferred import pl
from service.monitoring.buffer import LogWarning
from service.monitoring.columns import fields_in
from service.monitoring.ids import OWN_ID
from service.monitoring.log_files import PIECE_CELLS, Log, Piece, count_cells
from service.runtime.admission import TABLES, claim, stop_if_client_left
from service.runtime.process_pool import READER_BYTES, SMALL_BYTES
from service.tables import (
    Profile,
    ReadLimits,
    ReadOptions,
    free_names,
    inherit_readings,
    naming_disk_faults,
    store_table,
    to_raw,
)
from service.tables.errors import EmptyTableError

PREDICTED_AT = "predicted_at"


def store_log(
    log: Log,
    folder: Path,
    limits: ReadLimits,
    readings: Mapping[str, ColumnReading],
    *,
    with_outcomes: bool = False,
    since: datetime | None = None,
    until: datetime | None = None,
    details: bool = False,
) -> Profile:
    """Writes a table into `folder`, for `NewDataset.of`: the inputs and the outcomes, under their own names.

    `readings` are those of a version, which a version that is trained on the table then inherits.
    `details` adds each row's id, time, version and prediction, none of which should be taken for a feature.
    A row lacks the inputs that its version didn't read. Where types differ, the newest rows' stands.
    """
    types: dict[str, ColumnType] = {}
    with log.home.aside() as aside:
        parts: list[Path] = []
        pieces = (
            piece.keep(piece.has_outcome) if with_outcomes else piece for piece in log.scan(since, until)
        )
        keys = []
        for frames in _gather(_claiming(pieces)):
            keys += [own.outcome_keys[own.has_outcome] for own in map(Piece, frames)]
            named = [_name_columns(frame, types) for frame in frames]
            parts.append(aside / f"{len(parts)}.parquet")
            with naming_disk_faults():
                _stack(named).sort("time", maintain_order=True).write_parquet(parts[-1])
        if not parts:
            which = "rows with outcomes" if with_outcomes else "rows"
            raise EmptyTableError(
                f"The log of {log.monitor.model!r} has no {which}{' in that time' if since or until else ''}. "
                f"GET /api/v1/models/{log.monitor.model}/monitor shows what it holds."
            )
        columns = {f"user.{name}": name for name in types}
        if details:
            columns = _with_details(columns, log.monitor.settings.id or OWN_ID)
        scans = _agree([pl.scan_parquet(part, glob=False, hive_partitioning=False) for part in parts])
        whole = pl.concat(scans, how="diagonal").select(list(columns)).rename(columns)
        with naming_disk_faults():
            whole.sink_parquet(aside / "log.parquet")
        options = ReadOptions(format="parquet")
        store_table(aside / "log.parquet", folder, options, limits, types, remembered=readings)
    profile = inherit_readings(folder, readings)
    return profile.model_copy(update={"warnings": [*profile.warnings, *_warn_of_shared(log, keys)]})


def _warn_of_shared(log: Log, keys: list[Hashes]) -> Iterator[Notice]:
    counts = np.unique_counts(np.concatenate(keys)).counts
    if shared := int(counts[counts > 1].sum()):
        message = (
            f"{shared:,} logged rows share their outcome with another prediction of the same id. A fit that has seen "
            "one then knows the other, which flatters validation and `promote_if_better`. Train with `group` set to "
            f"{quote(log.monitor.settings.id or OWN_ID)}."
        )
        yield warn(LogWarning.REPEATED_IDS, message, count=shared)


def _claiming(pieces: Iterable[Piece]) -> Iterator[Piece]:
    """A log takes a turn once it proves large."""
    size = 0
    for piece in pieces:
        stop_if_client_left()
        if size < SMALL_BYTES <= (size := size + int(piece.frame.estimated_size())):
            claim(TABLES, 2 * READER_BYTES)
        yield piece


def _gather(pieces: Iterable[Piece]) -> Iterator[list[pl.DataFrame]]:
    """As many as fit in memory together, so that the rows of several processes can be put in order."""
    frames, cells = [], 0
    for piece in pieces:
        if piece.rows:
            frames.append(piece.frame)
            cells += piece.rows * count_cells(piece.frame.schema)
        if cells >= PIECE_CELLS:
            yield frames
            frames, cells = [], 0
    if frames:
        yield frames


def _name_columns(frame: pl.DataFrame, types: dict[str, ColumnType]) -> pl.DataFrame:
    """Notes the columns in `types`. What came with an outcome, such as a weight, outranks an input."""
    columns: dict[str, pl.Series] = {}
    for role in ("input", "outcome"):
        seen = set()
        for field, (name, kind) in fields_in(frame.columns, role).items():
            cells = frame[field]
            name = next((known for known in types if caseless(known) == caseless(name)), name)
            if (role == "input" and name in seen) or (role == "outcome" and cells.is_null().all()):
                continue
            seen.add(name)
            if (other := columns.get(name)) is not None:
                if other.dtype != cells.dtype:
                    cells, other = _as_text(cells), _as_text(other)
                cells = cells.zip_with(cells.is_not_null(), other)
            columns[name], types[name] = cells, kind
    own = frame.select("id", "time", "version", "prediction")
    return own.hstack([cells.alias(f"user.{name}") for name, cells in columns.items()])


def _stack(frames: list[pl.DataFrame]) -> pl.DataFrame:
    return pl.concat(_agree([frame.lazy() for frame in frames]), how="diagonal").collect()


def _agree(scans: list[pl.LazyFrame]) -> list[pl.LazyFrame]:
    """A column whose type differs among them becomes text, which the table's reader then reads by one type."""
    schemas = [scan.collect_schema() for scan in scans]
    last = {name: dtype for schema in schemas for name, dtype in schema.items()}
    mixed = {name for schema in schemas for name, dtype in schema.items() if dtype != last[name]}
    return [
        scan.with_columns(
            pl.col(name).map_batches(_as_text, pl.String, is_elementwise=True) for name in mixed & set(schema)
        )
        for scan, schema in zip(scans, schemas, strict=True)
    ]


def _as_text(cells: pl.Series) -> pl.Series:
    text = to_raw(cells).cast(pl.String)
    return text.str.strip_suffix(".0") if cells.dtype == pl.Float64 else text


def _with_details(columns: dict[str, str], id_name: str) -> dict[str, str]:
    """An id that is an input too is there already."""
    own = {"id": id_name, "time": PREDICTED_AT, "version": "version", "prediction": "prediction"}
    if caseless(id_name) in map(caseless, columns.values()):
        del own["id"]
    return columns | dict(zip(own, free_names(list(own.values()), list(columns.values())), strict=True))
