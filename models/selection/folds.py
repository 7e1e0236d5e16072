"""Dealing rows into validation folds, the same for the same seed."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal, Protocol

import numpy as np

from models.arrays import Array, Integers, Mask
from models.compute.block import ALWAYS_TRAINED
from models.compute.objective import Outcome
from models.compute.workers import Workers
from models.names import count_of, quote_all
from models.notices import ModelWarning, Notice, warn
from models.selection.splits.split import DROPPED, UNSCORED, Deal, Deck, Split
from models.shapes import Label
from models.table import Cells, Table, read_numbers

DEFAULT_FOLDS = 5
MOST_ROWS_FOR_FOLDS = 100_000
FEWEST_ROWS = 4


class Target(Protocol):
    """What dealing needs of a family."""

    @property
    def columns(self) -> Collection[str]: ...

    @property
    def outcome(self) -> Outcome: ...

    @property
    def has_strata(self) -> bool: ...

    def encode(self, cells: Mapping[str, Cells]) -> tuple[Array, Mask]: ...

    def strata(self, y: Integers) -> Integers: ...

    def class_of(self, problem: int, value: int) -> Label: ...


@dataclass(frozen=True)
class Validation:
    split: Split
    folds: int | Literal["auto"]
    seed: int
    frequency: str | None

    def training_folds(self, folds: Collection[int]) -> dict[int, frozenset[int]]:
        """For each of `folds` that is held out, those that the fit which scores it is trained on."""
        return {
            fold: frozenset(other for other in folds if self.split.trains(other, fold))
            for fold in sorted(folds)
            if ALWAYS_TRAINED < fold < UNSCORED
        }


def assign_folds(
    table: Table,
    target: Target,
    validation: Validation,
    keep: Mask,
    ranges: Sequence[range],
    workers: Workers,
    terms: int,
) -> Deal:
    """In terms of the table's rows, of which those that are not usable are DROPPED or have no piece."""
    rows, folds = int(np.count_nonzero(keep)), np.full(len(keep), DROPPED, dtype=np.int8)
    wanted = DEFAULT_FOLDS if validation.folds == "auto" else validation.folds
    if not wanted:
        folds[keep] = ALWAYS_TRAINED
        return Deal(folds, rows)
    y = np.empty((0, rows), np.int8)
    if target.has_strata:
        parts = [(span, keep[span.start : span.stop]) for span in ranges]
        y = np.hstack(list(workers.map(partial(_read_classes, table, target), parts)))
    frequency = read_numbers(table, validation.frequency, ranges)[keep] if validation.frequency else None
    observations = rows if frequency is None else frequency.sum()
    deck = Deck(
        table=table,
        ranges=ranges,
        keep=keep,
        y=y,
        stratify=target.strata,
        frequency=frequency,
        terms=terms,
        count=wanted if observations >= FEWEST_ROWS else 0,
        one_is_enough=validation.folds == "auto" and observations > MOST_ROWS_FOR_FOLDS,
        random=np.random.default_rng(validation.seed),
        describe=partial(_describe_unscored, target),
    )
    deal = validation.split.deal(deck)
    held_out = len(validation.training_folds(np.unique(deal.folds).tolist()))
    if (
        not held_out
        or deal.units < wanted
        or (held_out < wanted and not (deck.one_is_enough or deal.notices))
    ):
        deal.notices.append(_too_small(deal.units, validation.split, held_out))
    if deal.pieces:
        return replace(deal, pieces=replace(deal.pieces, rows=keep.nonzero()[0][deal.pieces.rows]))
    folds[keep] = deal.folds
    return replace(deal, folds=folds)


def _read_classes(table: Table, target: Target, part: tuple[range, Mask]) -> Integers:
    span, keep = part
    y = target.encode(table.read(list(target.columns), span.start, span.stop))[0].compress(keep, axis=1)
    return y.astype(np.int32 if target.outcome.exclusive else np.int8)


def _describe_unscored(target: Target, classes: Sequence[tuple[int, int]], reason: str) -> Notice:
    names = quote_all(dict.fromkeys(target.class_of(*own) for own in classes))
    message = (
        f"The rows of {names} {reason}, so they were never held out "
        "and the validation metrics say nothing of them. Add rows (or groups) for them, or merge rare classes."
    )
    return warn(ModelWarning.VALIDATION_REDUCED, message, target.columns, len(classes))


def _too_small(units: int, split: Split, folds: int) -> Notice:
    have = count_of(units, split.unit)
    outcome = (
        f"room for only {count_of(folds, 'fold')}"
        if folds
        else "no validation, so the metrics are of the training rows"
    )
    message = f"With {have}, there is {outcome}. Add rows to learn how the model does on new ones."
    return warn(ModelWarning.VALIDATION_REDUCED, message, [] if split.column is None else [split.column])
