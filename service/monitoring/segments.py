"""Reading some of a log's files as one table."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from service.deferred import pl
from service.monitoring.columns import time_type
from service.registry.log_folder import Segment


def scan_files(segments: Sequence[Segment]) -> pl.LazyFrame:
    """They must be of one shape."""
    return pl.scan_parquet([own.path for own in segments], glob=False, hive_partitioning=False)


def scan_shapes(segments: Sequence[Segment]) -> pl.LazyFrame:
    """Of one file or more, of any shapes, in no order."""
    shapes = sorted({own.shape for own in segments})
    scans = [scan_files([own for own in segments if own.shape == shape]) for shape in shapes]
    return pl.concat(scans, how="diagonal")


def read_keys(segments: Sequence[Segment], since: int = 0) -> pl.LazyFrame:
    """The times and ids of files of any shapes, in their order."""
    paths, schema = [own.path for own in segments], {"time": time_type(), "id": pl.String()}
    if not paths:
        return pl.LazyFrame(schema=schema)
    scan = pl.scan_parquet(paths, glob=False, hive_partitioning=False, schema=schema, extra_columns="ignore")
    return scan.filter(pl.col("time").to_physical() >= since) if since else scan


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
