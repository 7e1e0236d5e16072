"""How a new table's features differ from training, from summaries that are kept with the model."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from pydantic import Field

from models.arrays import Array
from models.evaluation.two_samples import compare_bins, compare_shares
from models.names import quote
from models.notices import ModelWarning, Notice, warn
from models.shapes import Shape
from models.terms.encoding import Encoding
from models.terms.inputs import Input, Rows
from models.terms.levels import UNSEEN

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
class Caution:
    """For a monitor, which looks again and again: a large shift must also be a significant one."""

    false_alarm_rate: float
    """Of one look at all the features."""
    training_rows: int
    repeats: float = 1
    """So many of the new rows count as one."""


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
        self, encoding: Encoding, tallies: tuple[Array, ...], rows: int, caution: Caution | None = None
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
            signs = _find_signs(drift, chance, rows, feature)
            if signs and caution:
                repeats = caution.repeats
                p = _test_signs(
                    drift, rows / repeats, feature, before, after / repeats, caution.training_rows
                )
                level = caution.false_alarm_rate / (len(encoding.features) * len(p))
                signs = {kind: text for kind, text in signs.items() if p[kind] < level}
            yield drift, _describe(feature.name, list(signs.values())) if signs else None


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


def _find_signs(drift: Drift, chance: float, rows: int, feature: Input) -> dict[str, str]:
    """The shifts that are large, in words."""
    signs = {}
    if drift.psi is not None and drift.psi > LARGE_SHIFT + 2 * chance:
        signs["psi"] = f"its population stability index is {drift.psi:.2f}"
    if drift.missing_rate - drift.training_missing_rate > LARGE_RATE + 1 / rows**0.5:
        signs["missing"] = (
            f"it is missing in {drift.missing_rate:.0%} of rows, against {drift.training_missing_rate:.0%}"
        )
    if vocabulary := feature.vocabulary:
        if (drift.unseen_rate or 0) - (usual := vocabulary.unknown_rate) > LARGE_RATE + 1 / rows**0.5:
            signs["unseen"] = f"{drift.unseen_rate:.0%} of its words are unknown, against {usual:.0%}"
    elif (drift.unseen_rate or 0) > LARGE_RATE:
        signs["unseen"] = f"{drift.unseen_rate:.0%} of rows have a new level"
    return signs


def _test_signs(
    drift: Drift, rows: float, feature: Input, before: Array, after: Array, training_rows: int
) -> dict[str, float]:
    """The p-value of each kind of sign."""

    def test_rise(old: float, new: float) -> float:
        return float(compare_shares(old * training_rows, training_rows, new * rows, rows)) if new > old else 1

    psi = 1.0
    if drift.psi is not None:
        if feature.vocabulary:  # The words of a row are not independent, so a row counts once.
            before, after = before / max(before.sum() / training_rows, 1), after / max(after.sum() / rows, 1)
        ordered = feature.levels is None and not feature.vocabulary
        psi = len(before) * min(
            compare_bins(*own, ordered=ordered) for own in zip(before, after, strict=True)
        )
    return {
        "psi": psi,
        "missing": test_rise(drift.training_missing_rate, drift.missing_rate),
        "unseen": test_rise(_expect_unseen(feature, training_rows), drift.unseen_rate or 0),
    }


def _expect_unseen(feature: Input, training_rows: int) -> float:
    """Good and Turing's estimate is the share of rows whose level came once. Any level of the pool may have."""
    if (levels := feature.levels) is None:
        return feature.vocabulary.unknown_rate if feature.vocabulary else 0
    pooled = levels.spelling_levels.count(len(levels) - 1) if levels.pooled else 0
    return min((levels.rows.count(1) + pooled) / training_rows, 1)


def _describe(feature: str, signs: list[str]) -> Notice:
    message = (
        f"Column {quote(feature)} has shifted since training: {', and '.join(signs)}. "
        "Check its source and units, or train again on newer rows."
    )
    return warn(ModelWarning.DRIFT, message, [feature])
