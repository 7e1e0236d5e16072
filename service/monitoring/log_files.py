"""Writing a model's log, and reading it back joined to its outcomes. `columns` describes the files.

log = Log(home, monitor)
for piece in log.scan(since, until):
    piece.version, piece.times, piece.scores, piece.inputs(), piece.outcomes(model.family.columns)
"""

from __future__ import annotations

import zlib
from collections.abc import Generator, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta

import numpy as np
from numpy.typing import NDArray

from models.arrays import Array, Mask
from models.table import Cells, ColumnType
from service.deferred import pl
from service.monitoring.columns import field_of, fields_in, time_type
from service.monitoring.flushing import flush_all
from service.registry.home import Home
from service.registry.log_folder import Kind, LogFolder, Segment
from service.registry.monitors import Monitor
from service.registry.schema import now
from service.tables import naming_disk_faults, to_cells

JOINED_ROWS = 2_000_000
"""At most so many ids are looked up in one pass over the outcomes."""
JOINED_ROW_BYTES = 400
"""What the join takes at its peak, for each of them."""
PIECE_CELLS = 4_000_000
ROW_GROUP_ROWS = 65_536

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


@dataclass(frozen=True)
class Piece:
    """Some logged rows, never none, in order of time. One version answered them all, and one shadow or none."""

    frame: pl.DataFrame
    """The columns of predictions and of outcomes, with `outcome_time` for the latter's `time`."""

    @property
    def rows(self) -> int:
        return self.frame.height

    @property
    def version(self) -> int:
        return int(self.frame["version"][0])

    @property
    def shadow(self) -> int | None:
        return int(self.frame["shadow"][0]) if "shadow" in self.frame else None

    @property
    def times(self) -> NDArray[np.datetime64]:
        """In UTC."""
        return self.frame["time"].dt.replace_time_zone(None).to_numpy()

    @property
    def scores(self) -> Array:
        """`[scores, n]`, as `Predictions.score`."""
        return self.frame["score"].to_numpy().T

    @property
    def shadow_scores(self) -> Array:
        return self.frame["shadow_score"].to_numpy().T

    @property
    def has_outcome(self) -> Mask:
        return self.frame["outcome_time"].is_not_null().to_numpy()

    def inputs(self) -> dict[str, Cells]:
        """For `Model.gather`: every feature of the version, and of the shadow if there is one."""
        fields = fields_in(self.frame.columns, "input")
        # The version's own come first, and stand where the shadow reads a name as another type.
        return {name: to_cells(self.frame[field]) for field, (name, _) in reversed(fields.items())}

    def outcomes(self, types: Mapping[str, ColumnType]) -> dict[str, Cells]:
        """Those of the columns that outcomes have brought as those types. A row without one is missing."""
        fields = {name: field_of("outcome", kind, name) for name, kind in types.items()}
        return {name: to_cells(self.frame[field]) for name, field in fields.items() if field in self.frame}

    def keep(self, rows: Mask) -> Piece:
        return replace(self, frame=self.frame.filter(pl.Series(rows)))


class Log:
    def __init__(self, home: Home, monitor: Monitor) -> None:
        self.home = home
        self.monitor = monitor
        self.folder = LogFolder(home.log(monitor.log_id))

    def append(self, kind: Kind, frame: pl.DataFrame) -> None:
        """Durable once it returns. Predictions are of one version, and of one shadow or none."""
        self.replace(kind, [], frame)

    def replace(self, kind: Kind, old: Sequence[Segment], frame: pl.DataFrame) -> None:
        """Call it while `rewriting`."""
        if frame.is_empty():
            self.folder.delete(old)
            return
        frame = frame.sort("time", maintain_order=True)
        times = frame["time"].to_physical()
        versions = [frame[name][0] for name in ("version", "shadow") if name in frame]
        shape = "_".join([*map(str, versions), f"{zlib.crc32(ascii(frame.schema).encode()):08x}"])
        with self.home.aside() as aside:
            self.home.require_room(int(frame.estimated_size()))
            with naming_disk_faults(), (aside / "draft").open("wb") as file:
                # Statistics would only be more copies of ids and inputs.
                frame.write_parquet(file, statistics=False, row_group_size=ROW_GROUP_ROWS)
            self.folder.add(kind, aside / "draft", (times[0], times[-1]), frame.height, shape, old)

    def scan(
        self,
        since: datetime | None = None,
        until: datetime | None = None,
        *,
        inputs: bool = True,
        joined_rows: int = JOINED_ROWS,
    ) -> Generator[Piece, None, None]:
        """The rows predicted from `since` to before `until`, each with the last outcome sent for its id.

        It first has every API process write its buffer. Pieces come by the time of their files' first rows.
        Memory holds one, and the ids of `joined_rows`. Merging and erasing wait until the iterator is closed.
        """
        start = max(to_microseconds(since) if since else 0, self.expiry())
        stop = to_microseconds(until) if until else 2**62
        is_within = pl.col("time").to_physical().is_between(start, stop, closed="left")
        flush_all(self.home)
        with self.folder.reading():
            wanted = [
                own for own in self.folder.segments("predictions") if start <= own.last and own.first < stop
            ]
            sources = self.folder.segments("outcomes")
            for group in in_groups(wanted, joined_rows):
                outcomes, done = self._join(read_ids(group).collect(), sources), 0
                for segment in group:
                    for frame in _read_pieces(segment, inputs):
                        whole = frame.hstack(outcomes.slice(done, frame.height))
                        done += frame.height
                        if segment.first < start or stop <= segment.last:
                            whole = whole.filter(is_within)
                        if whole.height:
                            yield Piece(whole)

    def expiry(self) -> int:
        """Rows from before this time are past `retain_days`, even if they have yet to be deleted."""
        days = self.monitor.settings.retain_days
        return max(0, to_microseconds(now() - timedelta(days=days))) if days else 0

    def _join(self, ids: pl.DataFrame, sources: Sequence[Segment]) -> pl.DataFrame:
        """A row for each of `ids`."""
        if not sources:
            return ids.select(pl.repeat(None, ids.height, dtype=time_type()).alias("outcome_time"))
        found = _by_shape(sources).filter(may_be_among(ids)).collect(engine="streaming")
        latest = found.sort("time").unique("id", keep="last").rename({"time": "outcome_time"})
        return ids.join(latest, on="id", how="left", maintain_order="left").drop("id")


def to_microseconds(moment: datetime) -> int:
    """A time without a zone is in UTC."""
    return (moment.replace(tzinfo=moment.tzinfo or UTC) - _EPOCH) // timedelta(microseconds=1)


def scan_files(segments: Sequence[Segment]) -> pl.LazyFrame:
    """They must be of one shape."""
    return pl.scan_parquet([own.path for own in segments], glob=False, hive_partitioning=False)


def read_ids(segments: Sequence[Segment], since: int = 0) -> pl.LazyFrame:
    """Of files of any shapes, in their order."""
    paths, schema = [own.path for own in segments], {"time": time_type(), "id": pl.String()}
    if not paths:
        return pl.LazyFrame(schema={"id": pl.String()})
    scan = pl.scan_parquet(paths, glob=False, hive_partitioning=False, schema=schema, extra_columns="ignore")
    return (scan.filter(pl.col("time").to_physical() >= since) if since else scan).select("id")


def may_be_among(ids: pl.DataFrame) -> pl.Expr:
    """By hashes, which is twice as quick as a join of texts. A join of what is left then makes sure."""
    return pl.col("id").hash().is_in(ids["id"].hash().implode())


def in_groups(segments: Sequence[Segment], most_rows: int) -> Iterator[list[Segment]]:
    group: list[Segment] = []
    rows = 0
    for segment in segments:
        if group and rows + segment.rows > most_rows:
            yield group
            group, rows = [], 0
        group.append(segment)
        rows += segment.rows
    if group:
        yield group


def count_cells(schema: pl.Schema) -> int:
    """Of one row."""
    return sum(dtype.size if isinstance(dtype, pl.Array) else 1 for dtype in schema.dtypes())


def _by_shape(segments: Sequence[Segment]) -> pl.LazyFrame:
    shapes = sorted({own.shape for own in segments})
    scans = [scan_files([own for own in segments if own.shape == shape]) for shape in shapes]
    return pl.concat(scans, how="diagonal")


def _read_pieces(segment: Segment, inputs: bool) -> Iterator[pl.DataFrame]:
    scan = scan_files([segment])
    if not inputs:
        scan = scan.drop(pl.selectors.starts_with("input."))
    rows = max(1, PIECE_CELLS // count_cells(scan.collect_schema()))
    if rows > ROW_GROUP_ROWS:
        rows -= rows % ROW_GROUP_ROWS
    for start in range(0, segment.rows, rows):
        yield scan.slice(start, rows).collect()
