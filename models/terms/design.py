"""The terms of a model, each in its slots. It is learnt once, and training and serving share it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import accumulate
from math import comb, prod

import numpy as np
import scipy

from models.arrays import Array, Integers
from models.compute.basis import INTERCEPT, Basis, Parameter
from models.compute.block import Block
from models.compute.prior import Prior
from models.table import Coded
from models.terms.category import Category
from models.terms.curves import Curves
from models.terms.encoding import Encoding
from models.terms.interaction import Interaction
from models.terms.levels import MISSING, UNSEEN
from models.terms.marks import MissingMarks
from models.terms.numbers import Numbers
from models.terms.products import Products
from models.terms.term import Addends, Term, Values
from models.terms.vocabulary import Bags
from models.terms.words import Words

KINDS: Sequence[type[Term]] = (Numbers, MissingMarks, Products, Category, Interaction, Curves, Words)
"""Stored weights follow this order, so a new kind goes last."""


class Design(Encoding):
    @cached_property
    def terms(self) -> list[tuple[Term, slice]]:
        """After the constant in slot 0: the dense terms, the runs from the shortest, and the scatters."""
        found = [term for kind in KINDS for term in kind.find(self) if term.size]
        found.sort(key=lambda term: (term.form == "scatter", term.size * (term.form == "run")))
        starts = accumulate((term.size for term in found), initial=1)
        return [(term, slice(start, start + term.size)) for term, start in zip(found, starts, strict=False)]

    @cached_property
    def runs(self) -> list[tuple[Term, slice]]:
        return [(term, slots) for term, slots in self.terms if term.form == "run"]

    @cached_property
    def scatters(self) -> list[tuple[Term, slice]]:
        return [(term, slots) for term, slots in self.terms if term.form == "scatter"]

    @cached_property
    def slots(self) -> int:
        return 1 + sum(term.size for term, _ in self.terms)

    @cached_property
    def dense_slots(self) -> int:
        return 1 + sum(term.size for term, _ in self.terms if term.form == "dense")

    @cached_property
    def corners(self) -> int:
        """The most slots of curves and surfaces that one row fills."""
        return sum(2 ** len(shape) for shape in self.shapes)

    @cached_property
    def offset(self) -> Array | None:
        """`[slots]`: the weights that add up a row's offsets, which are neither centred nor scaled."""
        slots = [1 + e for e in self.layout.offsets]
        return np.bincount(slots, minlength=self.slots).astype(float) if slots else None

    def encode(
        self,
        x: Array,
        codes: Mapping[int, Integers],
        bags: Mapping[int, Bags],
        *,
        complete: bool = False,
        out: Array | None = None,
    ) -> Block:
        """From the layout's `measures`, `codes` and `bags`. `complete` promises that no measure is missing.

        `out` takes the dense slots, and may already hold `x` in the slots of the elements.
        """
        block = Block(np.empty((self.dense_slots, x.shape[1])) if out is None else out)
        block.dense[0] = 1
        x = (
            x.copy() if self.shapes and out is not None else x
        )  # Scaling would overwrite what the curves read.
        values = Values(x, None if complete else np.isnan(x), codes, bags)
        for term, slots in self.terms:
            term.encode(values, block, slots)
        return block

    @cached_property
    def average_row(self) -> Block:
        """Every measure at its training mean, every category at its average level, every curve at 0, and no words."""
        x, logged = self.scaling.mean[:, None].copy(), self.layout.logged
        x[logged] = np.exp(x[logged])
        codes = dict.fromkeys(self.layout.categories, np.array([UNSEEN]))
        bags = {f: own.encode(Coded.from_texts([""])) for f, own in self.layout.vocabularies.items()}
        block = self.encode(x, codes, bags, complete=True)
        return replace(block, scatters=[replace(own, values=0 * own.values) for own in block.scatters])

    def decode_measures(self, block: Block) -> Array:
        """About the `x` that gave a block, with the mean where it was missing."""
        x = (
            block.dense[1 : 1 + self.layout.width] * self.scaling.scale[:, None]
            + self.scaling.centre[:, None]
        )
        x[self.layout.logged] = np.exp(x[self.layout.logged])
        return np.asarray(
            x + 1e-12 * abs(x)
        )  # Rounding must not take a value below the edge of its bin or day.

    def decode_codes(self, block: Block) -> dict[int, Integers]:
        runs = (
            (term, run)
            for (term, _), run in zip(self.runs, block.runs, strict=True)
            if isinstance(term, Category)
        )
        return {
            term.owners()[0][0]: np.where(run.codes < run.size - 2, run.codes, UNSEEN) for term, run in runs
        }

    def make_basis(self, *, intercept: bool, baselines: Mapping[int, int]) -> Basis:
        """The intercept, each feature's own parameters, and then the products."""
        position = {feature.name: f for f, feature in enumerate(self.features)}

        def rank(own: Parameter) -> int:
            return (
                position[own.columns[0]]
                if len(own.elements) + len(own.levels) + len(own.places) < 2
                else len(position)
            )

        found = [
            own._replace(entries=[(slots.start + slot, amount) for slot, amount in own.entries])
            for term, slots in self.terms
            for own in term.parameters(intercept=intercept, baselines=baselines)
        ]
        longest = self.runs[-1][1].start if self.runs else self.slots
        return Basis(
            [INTERCEPT] * intercept + sorted(found, key=rank),
            self.slots,
            longest,
            self.offset,
            self.runs[-1][1].stop if self.runs else 0,
        )

    def list_priors(self, basis: Basis) -> list[Prior]:
        """The curves' and words' own, and a ridge for each feature's other parameters, with its missing mark apart."""
        parameters, ridges = np.full(self.slots, -1), defaultdict(list)
        parameters[basis.own_slots] = np.arange(len(basis))
        for position, own in enumerate(basis.parameters):
            if own.columns and not own.places:
                ridges[repr((own.columns, any(level == MISSING for _, level in own.levels)))].append(position)
        curves = [
            own
            for term, slots in self.terms
            if isinstance(term, Curves | Words)
            for own in term.priors(parameters[slots])
        ]
        return [*curves, *(Prior(name, np.array(own)) for name, own in ridges.items())]

    def find_unseen(self, slot_weights: Array) -> dict[int, Array]:
        """For `average_unseen`, from the weight of the training rows that fill each slot."""
        alone = {
            term.owners()[0][0]: slot_weights[slots]
            for term, slots in self.runs
            if isinstance(term, Category)
        }
        return {f: np.delete(own, -2) for f, own in alone.items() if not own[:-2].all()}

    def average_unseen(self, weights: Array, seen: Mapping[int, Array]) -> Array:
        """`[scores, slots]` weights that score the levels which their fit never saw as a served model would."""
        if seen:
            weights = weights.copy()
            for term, slots in self.terms:
                term.average_unseen(weights[:, slots], seen)
        return weights

    def share_out(self, weights: Array, block: Block) -> Array:
        """`[n, scores, features]`: each feature's part of the scores that `weights` give."""
        dense = weights[:, : self.dense_slots, None]
        shares = np.stack([self._dense_owners @ (block.dense * own) for own in dense])
        for (term, slots), run in zip(self.runs, block.runs, strict=True):
            (owners,) = term.owners()
            shares[:, owners] += run.times(weights[:, slots][:, run.codes])[:, None] / len(owners)
        for (_, slots), scatter, owned in zip(
            self.scatters, block.scatters, self._scatter_owners, strict=True
        ):
            shares += [(scatter.matrix @ (owned * own).T).T.toarray() for own in weights[:, slots]]
        return shares.transpose(2, 0, 1)

    def express(self, weights: Array) -> Addends:
        addends = Addends()
        for term, slots in self.terms:
            term.express(weights[:, slots], addends)
        return addends

    @cached_property
    def _dense_owners(self) -> scipy.sparse.csr_array:
        return self._tabulate(
            [(), *(own for term, _ in self.terms if term.form == "dense" for own in term.owners())]
        )

    @cached_property
    def _scatter_owners(self) -> list[scipy.sparse.csr_array]:
        return [self._tabulate(term.owners()) for term, _ in self.scatters]

    def _tabulate(self, owners: Sequence[Sequence[int]]) -> scipy.sparse.csr_array:
        """`[features, slots]`: each feature's share of each slot."""
        entries = [(f, slot, 1 / len(own)) for slot, own in enumerate(owners) for f in own]
        features, slots, amounts = zip(*entries, (0, 0, 0.0), strict=True)
        return scipy.sparse.csr_array((amounts, (features, slots)), shape=(len(self.features), len(owners)))


def count_terms(
    *,
    numbers: int,
    vector_elements: int,
    levels: Mapping[str, int],
    degree: int,
    all_products: bool,
    pairs: Sequence[Sequence[str]],
) -> int:
    """The terms that a user would count, without listing them: a short request can ask for billions."""
    powers = comb(numbers + degree, degree) - 1 if all_products else numbers * degree
    paired = sum(prod(levels.get(name, 1) for name in pair) for pair in pairs)
    return powers + paired + vector_elements + sum(levels.values())
