"""Telling copies of rows from rows that are alike by chance, as they are where the features have few values."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from models.arrays import Integers
from models.selection.splits.split import Deck
from models.table import Cells, Coded, CodedLists, Column

FEWEST_DISTINCT_ROWS = 20
LEAST_OPTIMISM = 0.01
"""Of the held-out loss. A copy in training lowers a row's by about twice the terms over the distinct rows."""
LEAST_COPIES = 0.05
"""Of the rows."""
LEAST_AGREEMENT = 0.95
"""Of the pairs of rows with the same features, the share with the same target. Separate cases differ in it."""
LEAST_TIMES_CHANCE = 10
"""How much commoner such pairs are than if the features were independent."""
MOST_ELEMENTS = 8
"""Of a vector, which are enough to tell it from another."""

Hashes = NDArray[np.uint64]


def find_copies(deck: Deck, features: Sequence[Column], targets: Sequence[Column]) -> Integers | None:
    """Numbers the usable rows, with one number for copies; None if there are too few to flatter a model."""
    rows, names = len(deck.strata), [column.name for column in (*features, *targets)]
    most_distinct = 2 * deck.terms / LEAST_OPTIMISM
    least_distinct = max(
        (own.distinct for own in (*features, *targets) if own.type not in ("vector", "list")), default=0
    )
    if least_distinct > min(most_distinct, deck.table.rows * (1 - LEAST_COPIES)):
        return None
    known, parts, chance = np.empty(0, np.uint64), [], None
    for span in deck.ranges:
        cells, keep = deck.table.read(names, span.start, span.stop), deck.keep[span.start : span.stop]
        columns = [own[keep] for column in features for own in _hash_cells(cells[column.name])]
        of_features = _combine(columns)
        whole = _combine([of_features, *(own[keep] for c in targets for own in _hash_cells(cells[c.name]))])
        if len(known := np.union1d(known, whole)) > most_distinct:
            return None
        if chance is None and len(whole) > 1:
            chance = float(np.prod([_share_of_pairs(own) for own in columns]))
        parts.append((of_features, whole))
    of_features, whole = map(np.concatenate, zip(*parts, strict=True))
    copies, alike = 1 - len(known) / rows, _share_of_pairs(of_features)
    flatter = (
        len(known) >= FEWEST_DISTINCT_ROWS
        and copies >= max(LEAST_COPIES, len(known) / most_distinct)
        and _share_of_pairs(whole) >= LEAST_AGREEMENT * alike
        and alike >= LEAST_TIMES_CHANCE * (chance or 0)
    )
    if not flatter:
        return None
    _, firsts, numbers = np.unique(whole, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(firsts))[numbers]


def _hash_cells(cells: Cells) -> Iterator[Hashes]:
    """Equal for equal cells, in any range of rows."""
    if isinstance(cells, CodedLists):
        totals = np.append(np.uint64(0), np.cumsum(_mix(next(_hash_cells(cells.items)))))
        yield np.diff(totals[np.append(0, np.cumsum(cells.lengths))])
    elif isinstance(cells, Coded):
        yield np.array([*map(hash, cells.levels), 0]).view(np.uint64)[cells.codes]
    else:
        for values in cells.reshape(len(cells), -1).T[:MOST_ELEMENTS]:
            yield np.where(np.isnan(values), np.inf, values + 0.0).view(np.uint64)


def _combine(columns: Sequence[Hashes]) -> Hashes:
    hashes = np.zeros_like(columns[0])
    for own in columns:
        hashes = _mix(hashes + own)
    return hashes


def _mix(hashes: Hashes) -> Hashes:
    """One to one, and each bit changes many."""
    for _ in range(2):
        hashes = (hashes ^ (hashes >> np.uint64(32))) * np.uint64(0x9E3779B97F4A7C15)
    return hashes


def _share_of_pairs(hashes: Hashes) -> float:
    """The chance that two rows are equal."""
    counts = np.unique(hashes, return_counts=True)[1].astype(float)
    return float(counts @ (counts - 1)) / (len(hashes) * (len(hashes) - 1))
