"""Splitting a score among the features, from the score of an average row."""

import numpy as np
from scipy import sparse

from models.arrays import Array
from models.block import Block
from models.design.encoding import Encoding
from models.design.levels import UNSEEN
from models.prediction import Explanation


def explain_scores(encoding: Encoding, slots: Array, block: Block, *, logged: bool) -> Explanation:
    """With a `logged` target, the shares of the logarithm are scaled so that they add up to the value."""
    blank = np.full((encoding.inputs.width, 1), np.nan)
    average = encoding.encode(blank, dict.fromkeys(encoding.inputs.categories, np.array([UNSEEN])))
    average.dense[list(encoding.marks.values())] = 0
    base = average.score(slots)[:, 0]
    shares = _split(encoding, slots, block) - _split(encoding, slots, average)
    if logged:
        total = shares.sum(axis=2, keepdims=True)
        base = np.exp(base)
        shares *= base[0] * np.where(total == 0, 1, np.expm1(total) / total)
    return Explanation(base, shares)


def _split(encoding: Encoding, slots: Array, block: Block) -> Array:
    """`[n, scores, features]`. A product is shared equally among its factors."""
    owners = encoding.inputs.owners
    entries = [(f, 1 + e, 1.0) for e, f in enumerate(owners)] + [
        (f, slot, 1.0) for f, slot in encoding.marks.items()
    ]
    entries += [
        (owners[e], slot, 1 / len(product)) for product, slot in encoding.products.items() for e in product
    ]
    features, own_slots, amounts = zip(*entries, (0, 0, 0.0), strict=True)
    shape = (len(encoding.features), encoding.dense_slots)
    ownership = sparse.csr_array((amounts, (features, own_slots)), shape=shape)
    shares = np.stack([ownership @ (block.dense * coef[: shape[1], None]) for coef in slots])
    for layout, run in zip(encoding.runs, block.runs, strict=True):
        sharers = [*layout.features, *(() if layout.element is None else (owners[layout.element],))]
        shares[:, sharers] += run.times(slots[:, run.slots][:, run.codes])[:, None] / len(sharers)
    return shares.transpose(2, 0, 1)
