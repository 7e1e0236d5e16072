"""Whether a newly fitted model beats an incumbent, on rows that neither was trained on.

The new model has seen every row, so stand-ins take its place. Each is made in the same way, with every choice
of alpha, degree or terms made afresh, from the table less one fold of the rows that the incumbent never saw.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from models.arrays import Array, Integers, Mask
from models.compute.workers import Resources, start_workers
from models.errors import TooFewRowsError
from models.evaluation.scored import Scored
from models.fitted.evaluate import compare_losses, judge_gaps, score_table, unfold
from models.fitted.model import Model
from models.fitted.report import Trial
from models.fitting.holdout import Withheld, deal_rows, list_ranges
from models.names import count_of
from models.selection.splits.grouped import Grouped
from models.spec.columns import Columns
from models.spec.options import Options
from models.table import Table, read_numbers

FEWEST_ROWS = 30
FEWEST_GROUPS = 5


@dataclass(frozen=True)
class Challenger:
    model: Model
    table: Table
    options: Options
    refit: Callable[[Table], Model]
    """Makes a stand-in from a table in which some targets are withheld."""


def challenge(
    challenger: Challenger, incumbent: Model, incumbent_table: Table, fresh: Mask, resources: Resources
) -> Trial:
    """`incumbent_table` has the same rows as the incumbent reads them, and `fresh` marks those it never saw."""
    table, model = challenger.table, challenger.model
    # Half the budget, because a stand-in is fitted while the incumbent's scores are held.
    score = partial(score_table, memory_bytes=resources.memory_bytes // 2)
    other = score(incumbent, incumbent_table)
    keep = np.zeros(table.rows, dtype=bool)
    keep[np.intersect1d(_positions(other), _positions(score(model, table)))] = True
    keep &= fresh
    _require(other.keep(keep[_positions(other)]).observations, FEWEST_ROWS, "row")
    groups = _read_groups(challenger)
    parts: list[Scored] = []
    for train, test in _list_folds(challenger, keep, groups, resources):
        stand_in = challenger.refit(Withheld(table, model.family.columns, train))
        own = score(stand_in, Withheld(table, model.family.columns, test))
        _, mine, theirs = np.intersect1d(_positions(own), _positions(other), return_indices=True)
        own = own.keep(mine)
        rival = replace(other.keep(theirs), weights=own.weights, counts=own.counts)
        own, rival = unfold(stand_in.family, own), unfold(incumbent.family, rival)
        loss, *losses = compare_losses(own, rival, stand_in.family, incumbent.family)
        parts.append(replace(own, score=np.stack(losses)))  # All that is still needed of a row.
    _require(sum(part.observations for part in parts), FEWEST_ROWS, "row")
    tested = Scored.join(parts)
    units, gaps = tested, tested.score[0] - tested.score[1]
    if groups is not None:
        units, gaps = _by_group(tested, gaps, groups[_positions(tested)])
        _require(units.rows, FEWEST_GROUPS, "group")
    difference, lower, upper = judge_gaps(units, gaps)
    assert lower is not None and upper is not None
    return Trial(
        rows=tested.observations,
        groups=None if groups is None else units.rows,
        folds=len(parts),
        loss=loss,
        challenger_loss=tested.mean(tested.score[0]),
        incumbent_loss=tested.mean(tested.score[1]),
        difference=difference,
        lower=lower,
        upper=upper,
        better=upper < 0,
    )


def _positions(scored: Scored) -> Integers:
    assert scored.positions is not None
    return scored.positions


def _require(count: int, fewest: int, unit: str) -> None:
    if count < fewest:
        raise TooFewRowsError(
            f"Only {count_of(count, unit)} could be held out from both versions, and {fewest} are needed. "
            f"Add new {unit}s."
        )


def _read_groups(challenger: Challenger) -> Integers | None:
    table, options = challenger.table, challenger.options
    if options.group is None:
        return None
    grouped = Grouped(Columns(table.columns).find(options.group, "group").name, options.keep_case)
    return grouped.read_groups(table, np.ones(table.rows, dtype=bool), list_ranges(table))


def _list_folds(
    challenger: Challenger, keep: Mask, groups: Integers | None, resources: Resources
) -> Iterator[tuple[Mask, Mask]]:
    """The rows to train on and to test. No row of a tested group, or as late as a tested time, is trained on."""
    table, options = challenger.table, challenger.options.model_copy(update={"folds": "auto"})
    with start_workers(replace(resources, spread=None)) as workers:
        deal, validation = deal_rows(table, challenger.model, options, keep, workers)
    tests = [deal.folds == fold for fold in validation.training_folds(np.unique(deal.folds).tolist())]
    if options.time is None:
        yield from ((~test if groups is None else ~np.isin(groups, groups[test]), test) for test in tests)
        return
    times = read_numbers(table, Columns(table.columns).find(options.time, "time").name, list_ranges(table))
    # New rows that all have one time, such as their week, are one fold.
    for test in tests or [keep & ~np.isnan(times)]:
        if test.any() and (earlier := times < times[test].min()).any():
            yield earlier, test


def _by_group(rows: Scored, gaps: Array, groups: Integers) -> tuple[Scored, Array]:
    """A group's rows are not separate evidence, so each group counts as one, with its mean gap and its weight."""
    weights = np.ones(rows.rows) if rows.weights is None else rows.weights
    _, firsts, numbers = np.unique(groups, return_index=True, return_inverse=True)
    totals = np.bincount(numbers, weights).astype(float)
    return replace(rows.keep(firsts), weights=totals, counts=None), np.bincount(
        numbers, weights * gaps
    ) / totals
