"""A penalised problem with more terms than rows, restated with one term a row.

The penalty keeps the solution, and every fold's, in the span of the rows. So the terms are rotated
into an orthonormal basis of that span, where the penalty is still a plain sum of squares.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from models.arrays import Array
from models.block import Block
from models.design.terms import Term, Terms
from models.engine import Engine
from models.solvers.curvature import MOST_DENSE_TERMS
from models.solvers.least_squares import MOST_WIDE_CELLS

FEWEST_TERMS = 200


def suits_dual(engine: Engine, terms: Terms) -> bool:
    rows, count = engine.rows, len(terms)
    return count > max(FEWEST_TERMS, 1.2 * rows) and rows < min(MOST_DENSE_TERMS, MOST_WIDE_CELLS / count)


@dataclass(frozen=True)
class Dual:
    engine: Engine
    terms: Terms
    axes: Array
    """`[new terms, old terms]`"""

    @classmethod
    def of(cls, engine: Engine, terms: Terms) -> "Dual":
        blocks = engine.collect(lambda block: block)
        free = int(terms.has_intercept)
        scale = 1 / np.sqrt(terms.penalty[free:])
        X = np.vstack([terms.from_slots(block.expand().T) for block in blocks])[:, free:] * scale
        basis, upper = np.linalg.qr(X.T)
        dense = np.vstack([np.ones(engine.rows), upper])
        edges = np.cumsum([block.rows for block in blocks])[:-1]
        rotated = [
            Block(np.ascontiguousarray(part), (), block.y, block.weights, block.fold)
            for part, block in zip(np.split(dense, edges, axis=1), blocks, strict=True)
        ]
        slots = np.arange(1 - free, len(dense))
        new_terms = Terms(
            keys=[Term((slot - 1,) if slot else ()) for slot in slots.tolist()],
            matrix=sparse.eye_array(len(dense), format="csr")[:, slots],
            own_slots=slots,
            penalty=(slots > 0).astype(float),
            longest_run=slots[:0],
        )
        axes = np.zeros((len(slots), len(terms)))
        axes[:free, :free], axes[free:, free:] = 1, basis.T * scale
        return cls(engine.over(rotated), new_terms, axes)
