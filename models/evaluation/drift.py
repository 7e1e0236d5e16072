"""How a new table's features differ from training, from summaries that are kept with the model."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from pydantic import Field

from models.arrays import Array
from models.names import quote
from models.notices import ModelWarning, Notice, warn
from models.shapes import Shape
from models.terms.encoding import Encoding
from models.terms.inputs import Rows
from models.terms.levels import UNSEEN
from models.terms.vocabulary import Vocabulary

BINS = 10
COMPARED_WORDS = 50
"""The commonest. The rest share a bin."""
LARGE_SHIFT = 0.25
LARGE_RATE = 0.1


class Drift(Shape):
    """How one feature of a new table differs from training."""

    feature: str
    psi: float | None = Field(description="Population stability index; above 0.25 is a large shift.")
    missing_rate: float
    training_missing_rate: float
    unseen_rate: float | None = Field(
        description="For a category, the share of rows with a new level; for a text, of words that are unknown."
    )


@dataclass(frozen=True)
class Distributions:
    """Of the training rows. A category's is in its levels."""

    edges: Array
    """`[elements, BINS - 1]`: deciles of a sample."""
    counts: Array
    """`[elements, BINS]`"""
    missing_rates: list[float]
    """By feature."""

    @classmethod
    def learn(cls, sample: Array, missing_rates: list[float]) -> "Distributions":
        """From some training rows' measures, `[elements, n]`."""
        x = np.sort(sample, axis=1)
        present = np.count_nonzero(~np.isnan(x), axis=1)
        edges = np.nan_to_num(np.take_along_axis(x, np.outer(present, np.arange(1, BINS)) // BINS, axis=1))
        # Bins are closed above, but the first is open, so that a value which fills most rows gets its own.
        edges[:, 0] = np.nextafter(edges[:, 0], -np.inf)
        return cls(edges, _count_bins(edges, x), missing_rates)

    def tally(self, encoding: Encoding, x: Array, rows: Rows) -> tuple[Array, ...]:
        """Counts of some rows that can be added up: the elements' bins, each category's, each text's."""
        layout, codes = encoding.layout, encoding.layout.codes(rows)
        words = (own.tally(rows.texts[layout.place[f]]) for f, own in layout.vocabularies.items())
        levels = [
            np.bincount(codes[f] - UNSEEN, minlength=len(own) + 2)
            for f, own in encoding.layout.categories.items()
        ]
        return _count_bins(self.edges, x), *(counts.astype(float) for counts in levels), *words

    def compare(
        self, encoding: Encoding, tallies: tuple[Array, ...], rows: int
    ) -> Iterator[tuple[Drift, Notice | None]]:
        counted = dict(
            zip([*encoding.layout.categories, *encoding.layout.vocabularies], tallies[1:], strict=True)
        )
        for f, feature in enumerate(encoding.features):
            unseen = missing = None
            if vocabulary := feature.vocabulary:
                known, (unknown, missing) = counted[f][:-2], counted[f][-2:].tolist()
                unseen = unknown / (float(known.sum()) + unknown or 1)
                before, after = _pool_words(np.array(vocabulary.rows)), _pool_words(known)
            elif feature.levels is None:
                before, after = (
                    self.counts[encoding.layout.elements[f]],
                    tallies[0][encoding.layout.elements[f]],
                )
            else:
                unseen = float(counted[f][0]) / rows
                before, after = np.array([[0.0, *feature.levels.rows]]), np.delete(counted[f], 1)[None]
            psi, chance = _stability_index(before, after)
            drift = Drift(
                feature=feature.name,
                psi=psi,
                missing_rate=1 - float(after.sum(axis=1).min()) / rows if missing is None else missing / rows,
                training_missing_rate=self.missing_rates[f],
                unseen_rate=unseen,
            )
            yield drift, _judge(drift, chance, rows, vocabulary)


def _pool_words(rows: Array) -> Array:
    return np.append(rows[:COMPARED_WORDS], rows[COMPARED_WORDS:].sum())[None]


def _count_bins(edges: Array, x: Array) -> Array:
    above = [np.count_nonzero(x > edge[:, None], axis=1) for edge in (np.full(len(x), -np.inf), *edges.T)]
    return -np.diff(np.array([*above, np.zeros(len(x))]).T, axis=1)


def _stability_index(before: Array, after: Array) -> tuple[float | None, float]:
    """The mean over elements, and about how much of it chance alone would give."""
    sizes = before.sum(axis=1, keepdims=True), after.sum(axis=1, keepdims=True)
    fewest = np.minimum(*sizes)
    if not fewest.all():
        return None, 0.0
    # An empty bin counts as half a row of the smaller table.
    old, new = np.maximum(before / sizes[0], 0.5 / fewest), np.maximum(after / sizes[1], 0.5 / fewest)
    chance = (np.count_nonzero(before, axis=1) * (1 / sizes[0] + 1 / sizes[1])[:, 0]).mean()
    return float(((new - old) * np.log(new / old)).sum(axis=1).mean()), float(chance)


def _judge(drift: Drift, chance: float, rows: int, vocabulary: Vocabulary | None) -> Notice | None:
    signs = []
    if drift.psi is not None and drift.psi > LARGE_SHIFT + 2 * chance:
        signs.append(f"its population stability index is {drift.psi:.2f}")
    if drift.missing_rate - drift.training_missing_rate > LARGE_RATE + 1 / rows**0.5:
        signs.append(
            f"it is missing in {drift.missing_rate:.0%} of rows, against {drift.training_missing_rate:.0%}"
        )
    if vocabulary:
        if (drift.unseen_rate or 0) - (usual := vocabulary.unknown_rate) > LARGE_RATE + 1 / rows**0.5:
            signs.append(f"{drift.unseen_rate:.0%} of its words are unknown, against {usual:.0%}")
    elif (drift.unseen_rate or 0) > LARGE_RATE:
        signs.append(f"{drift.unseen_rate:.0%} of rows have a new level")
    if not signs:
        return None
    message = (
        f"Column {quote(drift.feature)} has shifted since training: {', and '.join(signs)}. "
        "Check its source and units, or train again on newer rows."
    )
    return warn(ModelWarning.DRIFT, message, [drift.feature])
