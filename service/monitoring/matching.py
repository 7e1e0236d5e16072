"""Which outcome belongs to which prediction, where an id may have many of both.

An outcome is of the predictions that its id has had since its last outcome. If there are none, it replaces that one.

    in order of time    P  P  a  b  P  c  P
    outcome of each P   b  b        c     (none)

An outcome that came before all of its id's predictions stands until another comes.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from service.deferred import pl
from service.monitoring.columns import time_type
from service.monitoring.segments import in_groups, may_be_among, read_keys, scan_shapes
from service.registry.log_folder import Segment


@dataclass(frozen=True)
class Matcher:
    """Of all a log's files. Memory holds about `most_rows` of them at once, however often an id repeats."""

    predictions: Sequence[Segment]
    outcomes: Sequence[Segment]
    most_rows: int

    def match(self, keys: pl.DataFrame) -> pl.DataFrame:
        """For each prediction's `id` and `time`, a row of the outcomes' columns and their `outcome_time`."""
        if not self.outcomes:
            return keys.select(pl.repeat(None, keys.height, dtype=time_type()).alias("outcome_time"))
        found = scan_shapes(self.outcomes).rename({"time": "outcome_time"}).filter(may_be_among(keys))
        latest = found.group_by("id").agg(pl.all().max_by("outcome_time"), pl.len())
        rows = keys.join(latest.collect(engine="streaming"), on="id", how="left", maintain_order="left")
        # An id's only outcome is that of all its earlier predictions, and most ids need no more.
        in_doubt = (rows["len"] > 1) | (rows["outcome_time"] < rows["time"])
        rows = rows.drop("len").with_row_index("row")
        changed = self._choose(rows.filter(in_doubt).select("row", "id", "time", latest="outcome_time"))
        if changed.height:
            fetched = self._fetch(changed.drop_nulls()).drop("id")
            whole = pl.concat([rows.join(changed, on="row", how="anti"), fetched], how="diagonal")
            rows = rows.select("row").join(whole, on="row", how="left", maintain_order="left")
        return rows.drop("row", "id", "time")

    def _choose(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Those whose outcome is not their id's `latest`, with the `outcome_time` of their own, or null."""
        latest = pl.col("latest")
        later, earlier = rows.filter(latest >= pl.col("time")), rows.filter(latest < pl.col("time"))
        ids = later["id"].hash()
        answered = self._find_next(self.outcomes, ids, later["time"])
        asked_again = self._find_next(self.predictions, ids, answered, strictly=True)
        own = self._find_next(self.outcomes, ids, asked_again, backward=True, strictly=True)
        taken = self._find_next(self.predictions, earlier["id"].hash(), earlier["latest"], backward=True)
        replaced = later.with_columns(outcome_time=own).filter(pl.col("outcome_time") != latest)
        return pl.concat([replaced, earlier.filter(taken.is_not_null())], how="diagonal").drop(
            "time", "latest"
        )

    def _find_next(
        self,
        segments: Sequence[Segment],
        ids: pl.Series,
        starts: pl.Series,
        *,
        backward: bool = False,
        strictly: bool = False,
    ) -> pl.Series:
        """For each hash of an id, the nearest time from its start on at which `segments` have it, or null."""
        sign = -1 if backward else 1  # Backward is forward in negated times.
        asked = pl.DataFrame({"id": ids, "start": sign * starts.to_physical() + strictly})
        asked = asked.with_row_index("row").sort("start")
        found = pl.Series(dtype=pl.Int64).clear(asked.height)
        for group in list(in_groups(segments, self.most_rows))[::sign]:
            ends = [sign * end for own in group for end in (own.first, own.last)]
            may_gain = (asked["start"] <= max(ends)) & (found > min(ends)).fill_null(True)
            if (some := asked.filter(may_gain)).height:
                times = read_keys(group).select(pl.col("id").hash(), pl.col("time").to_physical() * sign)
                nearest = some.join_asof(
                    times.sort("time").collect(),
                    left_on="start",
                    right_on="time",
                    by="id",
                    strategy="forward",
                    check_sortedness=False,
                )["time"]
                places = may_gain.arg_true()
                found = found.scatter(
                    places, pl.select(pl.min_horizontal(nearest, found[places])).to_series()
                )
        return (sign * found).gather(asked["row"].arg_sort()).cast(time_type())

    def _fetch(self, chosen: pl.DataFrame) -> pl.DataFrame:
        """Adds the columns of the outcome that has each row's `id` and `outcome_time`."""
        key, times = ["id", "outcome_time"], chosen["outcome_time"].to_physical().unique()
        sources = [own for own in self.outcomes if times.is_between(own.first, own.last).any()]
        parts = (
            chosen.join(scan_shapes(group).rename({"time": "outcome_time"}).collect(), on=key)
            for group in in_groups(sources, self.most_rows)
        )
        # Two replicas may have taken an id's outcome in the same microsecond.
        return pl.concat([chosen.clear(), *parts], how="diagonal").unique("row")
