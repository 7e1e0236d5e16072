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
from service.monitoring.columns import field_of, fields_in
from service.monitoring.flushing import flush_all
from service.monitoring.matching import Matcher
from service.monitoring.segments import in_groups, read_keys, scan_files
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

    @property
    def outcome_keys(self) -> NDArray[np.uint64]:
        """Hashes, the same for rows that share an outcome."""
        return self.frame.select(pl.struct("id", "outcome_time").hash()).to_series().to_numpy()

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
        """The rows predicted from `since` to before `until`, each with its outcome, as `matching` finds it.

        It first has every API process write its buffer. Pieces come by the time of their files' first rows.
        Memory holds one, and the ids of `joined_rows`. Merging and erasing wait until the iterator is closed.
        """
        start = max(to_microseconds(since) if since else 0, self.expiry())
        stop = to_microseconds(until) if until else 2**62
        is_within = pl.col("time").to_physical().is_between(start, stop, closed="left")
        flush_all(self.home)
        with self.folder.reading():
            # Outcomes first, so that the predictions which came before each of them are listed too.
            sources, segments = self.folder.segments("outcomes"), self.folder.segments("predictions")
            matcher = Matcher(segments, sources, joined_rows)
            wanted = [own for own in segments if start <= own.last and own.first < stop]
            for group in in_groups(wanted, joined_rows):
                outcomes, done = matcher.match(read_keys(group).collect()), 0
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


def to_microseconds(moment: datetime) -> int:
    """A time without a zone is in UTC."""
    return (moment.replace(tzinfo=moment.tzinfo or UTC) - _EPOCH) // timedelta(microseconds=1)


def count_cells(schema: pl.Schema) -> int:
    """Of one row."""
    return sum(dtype.size if isinstance(dtype, pl.Array) else 1 for dtype in schema.dtypes())


def _read_pieces(segment: Segment, inputs: bool) -> Iterator[pl.DataFrame]:
    scan = scan_files([segment])
    if not inputs:
        scan = scan.drop(pl.selectors.starts_with("input."))
    rows = max(1, PIECE_CELLS // count_cells(scan.collect_schema()))
    if rows > ROW_GROUP_ROWS:
        rows -= rows % ROW_GROUP_ROWS
    for start in range(0, segment.rows, rows):
        yield scan.slice(start, rows).collect()
