"""Dealing rows into validation folds, the same for the same seed."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal, Protocol

import numpy as np

from models.arrays import Array, Integers, Mask
from models.compute.block import ALWAYS_TRAINED
from models.compute.objective import Outcome
from models.compute.workers import Workers
from models.names import count_of, quote_all
from models.notices import ModelWarning, Notice, warn
from models.selection.splits.split import Split
from models.shapes import Label
from models.table import Cells, Table

DROPPED = ALWAYS_TRAINED - 1
"""The fold of rows that are not used at all."""
DEFAULT_FOLDS = 5
MOST_ROWS_FOR_FOLDS = 100_000
FEWEST_ROWS = 4


class Target(Protocol):
    """What dealing needs of a family."""

    @property
    def columns(self) -> Collection[str]: ...

    @property
    def outcome(self) -> Outcome: ...

    def encode(self, cells: Mapping[str, Cells]) -> tuple[Array, Mask]: ...

    def strata(self, y: Integers) -> Integers: ...

    def class_of(self, problem: int, value: int) -> Label: ...


@dataclass(frozen=True)
class Validation:
    split: Split
    folds: int | Literal["auto"]
    seed: int

    def training_folds(self, folds: Collection[int]) -> dict[int, frozenset[int]]:
        """For each of `folds` that is held out, those that the fit which scores it is trained on."""
        return {
            fold: frozenset(other for other in folds if self.split.trains(other, fold))
            for fold in sorted(folds)
            if fold != ALWAYS_TRAINED
        }


def assign_folds(
    table: Table,
    target: Target,
    validation: Validation,
    keep: Mask,
    ranges: Sequence[range],
    workers: Workers,
) -> tuple[Integers, list[Notice]]:
    """Each row's fold; or ALWAYS_TRAINED, or DROPPED."""
    rows, split = int(np.count_nonzero(keep)), validation.split
    wanted = DEFAULT_FOLDS if validation.folds == "auto" else validation.folds
    dealt, notices = np.full(rows, ALWAYS_TRAINED, dtype=np.int8), list[Notice]()
    if wanted:
        y = np.empty((0, rows), np.int8)
        if target.outcome.values:
            parts = [(span, keep[span.start : span.stop]) for span in ranges]
            y = np.hstack(list(workers.map(partial(_read_classes, table, target), parts)))
        groups = split.read_units(table, keep, ranges)
        units = rows if groups is None else int(groups.max()) + 1
        count = min(wanted, units) if rows >= FEWEST_ROWS and units > 1 else 0
        if count:
            dealt = split.deal(target.strata(y), groups, count, np.random.default_rng(validation.seed))
            if validation.folds == "auto" and rows > MOST_ROWS_FOR_FOLDS:
                dealt = (dealt == 0).astype(np.int8) - 1
            notices += _keep_lone_classes(dealt, y, groups, target)
        if count < wanted or dealt.max() == ALWAYS_TRAINED:
            notices.append(_too_small(units, split, len(np.unique(dealt[dealt >= 0]))))
    folds = np.full(len(keep), DROPPED, dtype=np.int8)
    folds[keep] = dealt
    return folds, notices


def _read_classes(table: Table, target: Target, part: tuple[range, Mask]) -> Integers:
    span, keep = part
    y = target.encode(table.read(list(target.columns), span.start, span.stop))[0].compress(keep, axis=1)
    return y.astype(np.int32 if target.outcome.exclusive else np.int8)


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


def _too_small(units: int, split: Split, folds: int) -> Notice:
    have = count_of(units, split.unit)
    outcome = (
        f"only {count_of(folds, 'fold')}"
        if folds
        else "no validation, so the metrics are of the training rows"
    )
    message = f"With {have}, there is {outcome}. Add rows to learn how the model does on new ones."
    return warn(ModelWarning.VALIDATION_REDUCED, message, [] if split.column is None else [split.column])
