"""How long jobs have run. The totals are in the catalog, so they cover every worker and outlast the jobs."""

from bisect import bisect_left
from collections import defaultdict
from dataclasses import dataclass, field
from itertools import accumulate

from sqlalchemy import Connection, insert, select, update

from service.registry.schema import job_durations

BOUNDS_SECONDS = (0.1, 0.25, 1, 2.5, 10, 30, 60, 300, 1800, 7200, 86_400)
_BUCKETS = (*(str(float(bound)) for bound in BOUNDS_SECONDS), "+Inf")


@dataclass
class Durations:
    counts: dict[str, int] = field(default_factory=lambda: dict.fromkeys(_BUCKETS, 0))
    seconds: float = 0

    @property
    def cumulative(self) -> list[tuple[str, int]]:
        return list(zip(self.counts, accumulate(self.counts.values()), strict=True))


def record_duration(db: Connection, kind: str, status: str, seconds: float) -> None:
    key = {"kind": kind, "status": status, "bucket": _BUCKETS[bisect_left(BOUNDS_SECONDS, seconds)]}
    totals = {"jobs": job_durations.c.jobs + 1, "seconds": job_durations.c.seconds + seconds}
    if not db.execute(update(job_durations).filter_by(**key).values(totals)).rowcount:
        db.execute(insert(job_durations).values(**key, jobs=1, seconds=seconds))


def read_durations(db: Connection) -> dict[tuple[str, str], Durations]:
    """By kind and status."""
    found: dict[tuple[str, str], Durations] = defaultdict(Durations)
    for row in db.execute(select(job_durations)):
        found[row.kind, row.status].counts[row.bucket] = row.jobs
        found[row.kind, row.status].seconds += row.seconds
    return found
