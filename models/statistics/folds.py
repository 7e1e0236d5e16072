"""Dealing rows into validation folds: stratified, grouped on request, and the same for the same seed."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from models.arrays import Integers, Mask
from models.block import ALWAYS_TRAINED
from models.design.levels import Value, factorise
from models.design.loading import DROPPED
from models.design.target import Target
from models.names import caseless, count_of, quote_all
from models.notices import ModelWarning, Notice, warn
from models.options import Options
from models.table import Table, as_flat
from models.workers import Workers

DEFAULT_FOLDS = 5
MOST_ROWS_FOR_FOLDS = 100_000
FEWEST_ROWS = 4


def assign_folds(
    table: Table, target: Target, options: Options, keep: Mask, ranges: Sequence[range], workers: Workers
) -> tuple[Integers, list[Notice]]:
    """Each row's fold; or ALWAYS_TRAINED, or DROPPED."""
    rows = int(np.count_nonzero(keep))
    wanted = DEFAULT_FOLDS if options.folds == "auto" else options.folds
    dealt, notices = np.full(rows, ALWAYS_TRAINED, dtype=np.int8), list[Notice]()
    if wanted:
        read = partial(_read_classes, table, target)
        parts = [(span, keep[span.start : span.stop]) for span in ranges]
        y = (
            np.empty((0, rows), np.int8)
            if target.is_regression
            else np.hstack(list(workers.map(read, parts)))
        )
        groups = None if options.group is None else _read_groups(table, options, keep, ranges)
        units = rows if groups is None else int(groups.max()) + 1
        count = min(wanted, units) if rows >= FEWEST_ROWS and units > 1 else 0
        if count:
            dealt = _deal(_strata(y, target), groups, count, np.random.default_rng(options.seed))
            if options.folds == "auto" and rows > MOST_ROWS_FOR_FOLDS:
                dealt = (dealt == 0).astype(np.int8) - 1
            notices += _keep_lone_classes(dealt, y, groups, target)
        if count < wanted or dealt.max() == ALWAYS_TRAINED:
            notices.append(_too_small(units, options.group, len(np.unique(dealt[dealt >= 0]))))
    folds = np.full(len(keep), DROPPED, dtype=np.int8)
    folds[keep] = dealt
    return folds, notices


def _read_classes(table: Table, target: Target, part: tuple[range, Mask]) -> Integers:
    span, keep = part
    y = target.encode(table.read(list(target.columns), span.start, span.stop))[0]
    y = y.compress(keep, axis=1)
    return y.astype(np.int32) if target.type == "softmax" else y.astype(np.int8)


def _read_groups(table: Table, options: Options, keep: Mask, ranges: Sequence[range]) -> Integers:
    """Numbered from 0 in order of first appearance. A row with no group is a group of its own."""
    assert options.group is not None
    numbers: dict[Value, int] = {}
    parts = []
    for span in ranges:
        values, codes = factorise(as_flat(table.read([options.group], span.start, span.stop)[options.group]))
        keys = (
            caseless(value) if isinstance(value, str) and not options.keep_case else value for value in values
        )
        known = np.array([*(numbers.setdefault(key, len(numbers)) for key in keys), -1])[codes]
        parts.append(np.where(known < 0, -1 - np.arange(span.start, span.stop), known))
    _, firsts, groups = np.unique(np.concatenate(parts)[keep], return_index=True, return_inverse=True)
    return np.argsort(np.argsort(firsts))[groups]


def _strata(y: Integers, target: Target) -> Integers:
    """Each row's class, or its rarest label, numbered from the rarest."""
    if target.is_regression:
        return np.zeros(y.shape[1], dtype=np.int8)
    if target.type != "multilabel":
        ranks = np.argsort(np.argsort(np.bincount(y[0]), kind="stable"))
        return np.asarray(ranks.astype(y.dtype)[y[0]])
    order = np.argsort(y.sum(axis=1), kind="stable")
    return np.where(y.any(axis=0), y[order].argmax(axis=0), len(y))


def _deal(strata: Integers, groups: Integers | None, count: int, random: np.random.Generator) -> Integers:
    """Like cards: each stratum carries on round the folds from where the last one stopped."""
    if groups is not None:
        sizes = np.bincount(groups)
        rarest = np.full(len(sizes), strata.max())
        np.minimum.at(rarest, groups, strata)
        by_group = np.empty(len(sizes), dtype=np.int8)
        by_group[np.lexsort((random.random(len(sizes)), -sizes, rarest))] = np.arange(len(sizes)) % count
        return by_group[groups]
    cards = np.tile(np.arange(count, dtype=np.int8), len(strata) // count + 1)
    dealt, start = np.empty(len(strata), dtype=np.int8), 0
    for stratum in range(int(strata.max()) + 1):
        members = strata == stratum
        hand = cards[start : start + np.count_nonzero(members)]
        random.shuffle(hand)
        dealt[members], start = hand, start + len(hand)
    return dealt


def _keep_lone_classes(dealt: Integers, y: Integers, groups: Integers | None, target: Target) -> list[Notice]:
    """A class that lies wholly in one fold could not be learnt without it, so its rows are never held out."""
    lone = []
    for problem, row in enumerate(y):
        width = int(dealt.max()) + 2
        spread = np.bincount(
            row.astype(np.int32) * width + (dealt + 1), minlength=(int(row.max()) + 1) * width
        )
        spread = spread.reshape(-1, width)
        for value in ((np.count_nonzero(spread, axis=1) == 1) & (spread[:, 0] == 0)).nonzero()[0]:
            members = row == value
            dealt[members if groups is None else np.isin(groups, groups[members])] = ALWAYS_TRAINED
            lone.append(target.class_of(problem, int(value)))
    if not lone:
        return []
    message = (
        f"The rows of {quote_all(dict.fromkeys(lone))} can't be spread over folds, so they were never held out "
        "and the validation metrics say nothing of them. Add rows (or groups) for them, or merge rare classes."
    )
    return [warn(ModelWarning.VALIDATION_REDUCED, message, target.columns, len(lone))]


def _too_small(units: int, group: str | None, folds: int) -> Notice:
    have = count_of(units, "usable row" if group is None else "group")
    outcome = (
        f"only {count_of(folds, 'fold')}"
        if folds
        else "no validation, so the metrics are of the training rows"
    )
    message = f"With {have}, there is {outcome}. Add rows to learn how the model does on new ones."
    return warn(ModelWarning.VALIDATION_REDUCED, message, [] if group is None else [group])
