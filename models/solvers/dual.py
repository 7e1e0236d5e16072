"""A problem with more terms than rows, restated with one term a row.

A penalty keeps the solution, and every fold's, in the span of the rows. So the terms are rotated
into an orthonormal basis of that span, where the penalty is still a plain sum of squares. Without one,
all but as many terms as rows are duplicates, and are left out.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from models.arrays import Array
from models.compute.basis import INTERCEPT, Basis, Parameter
from models.compute.block import Block
from models.compute.engine import Engine
from models.compute.objective import Objective
from models.solvers.curvature import MOST_DENSE_TERMS
from models.solvers.least_squares import MOST_WIDE_CELLS

FEWEST_TERMS = 200


def is_wide(rows: int, terms: int) -> bool:
    return terms > max(FEWEST_TERMS, 1.2 * rows) and rows < min(MOST_DENSE_TERMS, MOST_WIDE_CELLS / terms)


def restate(engine: Engine, basis: Basis) -> tuple[Engine, Basis, Array]:
    """The rotated rows, their basis, and the axes `[new parameters, old parameters]`."""
    blocks = engine.collect(lambda block: block)
    free = int(basis.has_intercept)
    scale = 1 / np.sqrt(basis.penalty[free:])
    orthogonal, upper = np.linalg.qr((_expand(blocks, basis)[:, free:] * scale).T)
    axes = np.zeros((free + len(upper), len(basis)))
    axes[:free, :free], axes[free:, free:] = 1, orthogonal.T * scale
    return *_with_terms(engine, blocks, basis, [Parameter("", (), [])] * len(upper), upper), axes


def narrow(objective: Objective) -> Objective:
    """The same problem. If it is wide, its blocks keep a slot only for each of its terms, so Hessians are small."""
    if not is_wide(objective.engine.rows, objective.basis.slots):
        return objective
    blocks, basis = objective.engine.collect(lambda block: block), objective.basis
    free = int(basis.has_intercept)
    columns = _expand(blocks, basis)[:, free:].T
    engine, basis = _with_terms(objective.engine, blocks, basis, basis.parameters[free:], columns)
    return replace(objective, engine=engine, basis=basis)


def _expand(blocks: Sequence[Block], basis: Basis) -> Array:
    """`[rows, parameters]`"""
    return np.vstack([basis.from_slots(block.expand().T) for block in blocks])


def _with_terms(
    engine: Engine, blocks: Sequence[Block], basis: Basis, terms: Sequence[Parameter], columns: Array
) -> tuple[Engine, Basis]:
    """The blocks with their intercept and offset, and `columns`, `[terms, rows]`, in place of the rest."""
    offsets = (
        [] if basis.offset is None else [np.hstack([block.score(basis.offset[None]) for block in blocks])]
    )
    dense = np.vstack([np.ones(columns.shape[1]), columns, *offsets])
    edges = np.cumsum([block.rows for block in blocks])[:-1]
    restated = [
        replace(block, dense=np.ascontiguousarray(part), runs=[])
        for part, block in zip(np.split(dense, edges, axis=1), blocks, strict=True)
    ]
    parameters = [INTERCEPT] * basis.has_intercept
    parameters += [own._replace(entries=[(slot, 1.0)]) for slot, own in enumerate(terms, 1)]
    offset = np.append(np.zeros(1 + len(terms)), 1) if offsets else None
    return engine.over(restated), Basis(parameters, len(dense), len(dense), offset)
