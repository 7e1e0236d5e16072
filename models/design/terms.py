"""The terms of a model, and how their coefficients fill the slots of a block.

Terms are what is estimated and reported. They differ from slots in that a baseline level has no
term, and the slots of the average level and of a missing value mix the terms of all levels.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby, product
from typing import NamedTuple

import numpy as np
from scipy import sparse

from models.arrays import Array, Integers
from models.design.encoding import Encoding, RunLayout
from models.design.levels import MISSING, OTHER, label_text
from models.gram import Sparse

_AMBIGUOUS_NAME = re.compile(r"[\^*=`]|\[\d+\]$|^\(intercept\)$|^log\(.*\)$")


class Term(NamedTuple):
    """A product of elements and of indicators `(feature, level or MISSING)`. The intercept has neither."""

    elements: tuple[int, ...] = ()
    levels: tuple[tuple[int, int], ...] = ()


@dataclass(frozen=True)
class Terms:
    """Lower-order terms come before those that they are factors of."""

    keys: Sequence[Term]
    matrix: Sparse
    """`[slots, terms]`"""
    own_slots: Integers
    penalty: Array
    """The objective's penalty is `alpha / 2 * sum(penalty * coef**2)`."""
    longest_run: Integers
    """Terms that no row has two of, missing values aside: their block of a Hessian is diagonal."""

    def __len__(self) -> int:
        return len(self.keys)

    @property
    def has_intercept(self) -> bool:
        return len(self) > 0 and self.keys[0] == Term()

    def to_slots(self, coef: Array) -> Array:
        """`[k, terms]` to `[k, slots]`."""
        return np.ascontiguousarray((self.matrix @ coef.T).T)

    def from_slots(self, gradient: Array) -> Array:
        """`[k, slots]` to `[k, terms]`: the transpose of `to_slots`."""
        return np.ascontiguousarray((self._transposed @ gradient.T).T)

    def restrict(self, gram: Array) -> Array:
        """A symmetric `[slots, slots]` matrix as `[terms, terms]`."""
        return self.from_slots(self.from_slots(gram).T)

    def keep(self, kept: Integers) -> "Terms":
        if len(kept) == len(self):
            return self
        return replace(
            self,
            keys=[self.keys[term] for term in kept],
            matrix=self.matrix[:, kept],
            own_slots=self.own_slots[kept],
            penalty=self.penalty[kept],
            longest_run=np.isin(kept, self.longest_run).nonzero()[0],
        )

    @cached_property
    def _transposed(self) -> Sparse:
        return self.matrix.T.tocsr()


Entries = list[tuple[int, float]]
"""The slots that one term fills, its own first, and by how much."""


def make_terms(encoding: Encoding, *, intercept: bool, baselines: bool) -> Terms:
    """With `baselines` each category's first level has no term, except, as in R, to replace an intercept."""
    found = dict(_list_terms(encoding, intercept, baselines))
    keys, filled = list(found), list(found.values())
    slots, amounts = (
        zip(*(entry for entries in filled for entry in entries), strict=True) if keys else ((), ())
    )
    starts = np.cumsum([0, *map(len, filled)])
    matrix = sparse.csc_array((amounts, slots, starts), shape=(encoding.slots, len(keys))).tocsr()
    squares = ((encoding.scaling.unit / encoding.scaling.scale) ** 2).tolist()
    penalty = np.array([np.prod([squares[e] for e in key.elements]) if key.elements else 1.0 for key in keys])
    penalty = penalty.clip(1e-150, 1e150)
    penalty[: int(intercept)] = 0
    own_slots = np.array([entries[0][0] for entries in filled], dtype=np.intp)
    longest = own_slots >= (encoding.runs[-1].start if encoding.runs else encoding.slots)
    return Terms(keys, matrix, own_slots, penalty, longest.nonzero()[0])


def _list_terms(encoding: Encoding, intercept: bool, baselines: bool) -> Iterator[tuple[Term, Entries]]:
    alone = {run.features[0]: run for run in encoding.runs if len(run.features) == 1 and run.element is None}
    has_constant = intercept
    if intercept:
        yield Term(), [(0, 1.0)]
    for f, feature in enumerate(encoding.features):
        if feature.levels is None:
            span = encoding.inputs.elements[f]
            yield from ((Term((e,)), [(1 + e, 1.0)]) for e in range(span.start, span.stop))
            if feature.marks_missing:
                yield Term((), ((f, MISSING),)), [(encoding.marks[f], 1.0)]
        else:
            start, count = alone[f].start, len(feature.levels)
            mark = start + count + 1
            # Before the levels, which each hold a small share of it. Were it dropped as a duplicate of them,
            # they would need huge weights to stand in for it.
            if feature.marks_missing:
                yield Term((), ((f, MISSING),)), [(mark, 1.0)]
            for level in range(int(baselines and has_constant), count):
                share = feature.levels.shares[level]
                yield Term((), ((f, level),)), [(start + level, 1.0), (start + count, share), (mark, share)]
            has_constant = True
    yield from ((Term(elements), [(slot, 1.0)]) for elements, slot in encoding.products.items())
    for run in encoding.runs:
        if len(run.features) > 1 or run.element is not None:
            yield from _list_interaction(encoding, run, baselines)


def _list_interaction(encoding: Encoding, run: RunLayout, baselines: bool) -> Iterator[tuple[Term, Entries]]:
    categories = [encoding.inputs.categories[f] for f in run.features]
    elements = () if run.element is None else (run.element,)
    for chosen in product(*(range(int(baselines), len(levels)) for levels in categories)):
        entries = [(0, 1.0)]
        for levels, level in zip(categories, chosen, strict=True):
            own = ((level, 1.0), (len(levels), levels.shares[level]))
            entries = [(slot * (len(levels) + 1) + s, amount * a) for slot, amount in entries for s, a in own]
        key = Term(elements, tuple(zip(run.features, chosen, strict=True)))
        yield key, [(run.start + slot, amount) for slot, amount in entries]


def name_term(encoding: Encoding, term: Term) -> str:
    """`x^2`, `log(x)*species=Gentoo`. A name or level that could be taken for such a term is in backticks."""
    parts = []
    for element, repeats in groupby(term.elements):
        f = encoding.inputs.owners[element]
        feature, power = encoding.features[f], len(list(repeats))
        name = _name(feature.name)
        if feature.type == "vector":
            name = f"{name}[{element - encoding.inputs.elements[f].start}]"
        parts.append((f"log({name})" if feature.log else name) + (f"^{power}" if power > 1 else ""))
    for f, level in term.levels:
        levels, text = encoding.features[f].levels, "(missing)"
        if levels is not None and level != MISSING:
            text = label_text(levels.labels[level])
            is_pool = levels.pooled and level == len(levels) - 1
            if not is_pool and (text in (OTHER, "(missing)") or "*" in text or "`" in text):
                text = _backtick(text)
        parts.append(f"{_name(encoding.features[f].name)}={text}")
    return "*".join(parts) or "(intercept)"


def features_of(encoding: Encoding, term: Term) -> list[str]:
    """The names of the columns that a term is made from."""
    used = [*(encoding.inputs.owners[element] for element in term.elements), *(f for f, _ in term.levels)]
    return [encoding.features[f].name for f in dict.fromkeys(used)]


def _name(name: str) -> str:
    return _backtick(name) if _AMBIGUOUS_NAME.search(name) else name


def _backtick(text: str) -> str:
    return "`" + text.replace("`", "``") + "`"
