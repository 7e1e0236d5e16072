"""Keeping a log to its limits of age and size, and merging its small files."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from service.deferred import pl
from service.monitoring.log_files import PIECE_CELLS, Log, count_cells, to_microseconds
from service.monitoring.segments import scan_files
from service.registry.log_folder import KINDS, Kind, Segment
from service.registry.schema import now

HOUR = 3_600_000_000
DAY = 24 * HOUR
FILE_BYTES = 32 * 2**20
FILES_IN_LIMIT = 16
"""The size limit deletes whole files, so none grows past this fraction of it."""


def tidy_log(log: Log, most_bytes: int) -> None:
    """Raises `BlockingIOError` while the log is being read. Deleting comes first, since it needs no room."""
    with log.folder.rewriting(wait=False):
        expiry = log.expiry()
        log.folder.delete([own for kind in KINDS for own in log.folder.segments(kind) if own.last < expiry])
        _trim(log, most_bytes)
        for kind in KINDS:
            _cut_expired(log, kind, expiry)
            for run in _find_runs(log.folder.segments(kind), min(FILE_BYTES, most_bytes // FILES_IN_LIMIT)):
                log.replace(kind, run, scan_files(run).collect())


def _trim(log: Log, most_bytes: int) -> None:
    """The oldest go first, so an outcome outlasts the predictions that were made before it came."""
    size, excess = 0, []
    segments = [own for kind in KINDS for own in log.folder.segments(kind)]
    for segment in sorted(segments, key=lambda own: own.last, reverse=True):
        size += segment.path.stat().st_size
        if size > most_bytes:
            excess.append(segment)
    log.folder.delete(excess)


def _cut_expired(log: Log, kind: Kind, expiry: int) -> None:
    """Readers skip expired rows, so a file that has some is written again only once an hour."""
    for segment in log.folder.segments(kind):
        if segment.first < expiry - HOUR:
            rest = scan_files([segment]).filter(pl.col("time").to_physical() >= expiry)
            log.replace(kind, [segment], rest.collect())


def _find_runs(segments: Sequence[Segment], most_bytes: int) -> Iterator[list[Segment]]:
    """Files to merge: neighbours in time, of one shape and one day, that fit in memory together."""
    groups = defaultdict(list)
    for segment in segments:
        groups[segment.shape, segment.first // DAY].append(segment)
    today, most_rows = to_microseconds(now()) // DAY, dict[str, int]()
    for (shape, day), group in groups.items():
        if len(group) > 1 and shape not in most_rows:
            most_rows[shape] = PIECE_CELLS // count_cells(scan_files(group[:1]).collect_schema())
        for run in _split(group, most_rows.get(shape, 0), most_bytes):
            # While more are to come, a large file waits for as many rows again, so each row is copied few times.
            while day >= today and run and 2 * run[0].rows > sum(own.rows for own in run) + 1000:
                del run[0]
            if len(run) > 1:
                yield run


def _split(group: Sequence[Segment], most_rows: int, most_bytes: int) -> Iterator[list[Segment]]:
    run: list[Segment] = []
    rows = size = 0
    for segment in group:
        own_size = segment.path.stat().st_size
        if run and (rows + segment.rows > most_rows or size + own_size > most_bytes):
            yield run
            run, rows, size = [], 0, 0
        run.append(segment)
        rows, size = rows + segment.rows, size + own_size
    yield run
