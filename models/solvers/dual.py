"""A penalised problem with more terms than rows, restated with one term a row.

The penalty keeps the solution, and every fold's, in the span of the rows. So the terms are rotated
into an orthonormal basis of that span, where the penalty is still a plain sum of squares.
"""

from dataclasses import replace

import numpy as np

from models.arrays import Array
from models.compute.basis import INTERCEPT, Basis, Parameter
from models.compute.engine import Engine
from models.solvers.curvature import MOST_DENSE_TERMS
from models.solvers.least_squares import MOST_WIDE_CELLS

FEWEST_TERMS = 200


def suits_dual(engine: Engine, basis: Basis) -> bool:
    rows, count = engine.rows, len(basis)
    return count > max(FEWEST_TERMS, 1.2 * rows) and rows < min(MOST_DENSE_TERMS, MOST_WIDE_CELLS / count)


def restate(engine: Engine, basis: Basis) -> tuple[Engine, Basis, Array]:
    """The rotated rows, their basis, and the axes `[new parameters, old parameters]`."""
    blocks = engine.collect(lambda block: block)
    free = int(basis.has_intercept)
    scale = 1 / np.sqrt(basis.penalty[free:])
    X = np.vstack([basis.from_slots(block.expand().T) for block in blocks])[:, free:] * scale
    orthogonal, upper = np.linalg.qr(X.T)
    offsets = (
        [] if basis.offset is None else [np.hstack([block.score(basis.offset[None]) for block in blocks])]
    )
    dense = np.vstack([np.ones(len(X)), upper, *offsets])
    edges = np.cumsum([block.rows for block in blocks])[:-1]
    rotated = [
        replace(block, dense=np.ascontiguousarray(part), runs=[])
        for part, block in zip(np.split(dense, edges, axis=1), blocks, strict=True)
    ]
    parameters = [INTERCEPT] * free + [Parameter("", (), [(slot, 1.0)]) for slot in range(1, 1 + len(upper))]
    axes = np.zeros((len(parameters), len(basis)))
    axes[:free, :free], axes[free:, free:] = 1, orthogonal.T * scale
    offset = np.append(np.zeros(1 + len(upper)), 1) if offsets else None
    return engine.over(rotated), Basis(parameters, len(dense), len(dense), offset), axes
