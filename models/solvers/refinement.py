"""Iterative refinement of a least-squares solution against the rows themselves."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from models.arrays import Array
from models.compute.basis import Basis
from models.compute.block import Block
from models.compute.engine import Engine, add_each
from models.solvers.compensated import Pair, add_pairs, multiply_exactly, sum_pairs
from models.solvers.least_squares import Factor

MOST_CELLS_IN_PAIRS = 200_000
"""Pairs of floats cost about a hundred times as much, so larger tables get them only if ill-conditioned."""
MOST_CELLS_IN_PAIRS_IF_NEEDED = 20_000_000


@dataclass(frozen=True)
class Refined:
    coef: Array
    remainder: Array | None
    """What rounding took off `coef`, if it is known."""
    squared_error: float


def refine(engine: Engine, basis: Basis, factor: Factor, ridge: Array) -> Refined:
    """`ridge` is on the scale of X'WX."""
    if factor.squared_error is not None:
        return Refined(factor.coef, None, factor.squared_error)
    cells = engine.rows * (len(basis) - len(basis.longest_run) + 1)
    in_pairs = cells <= (MOST_CELLS_IN_PAIRS_IF_NEEDED if factor.by_qr else MOST_CELLS_IN_PAIRS)
    coef, nothing = factor.coef, np.zeros_like(factor.coef)
    remainder = nothing
    for _ in range(2 if in_pairs else 1):
        slots = basis.to_slots(np.stack([coef, remainder]))
        if in_pairs:
            sums = engine.reduce(partial(_residuals_in_pairs, slots), add_pairs)[0]
            moment, squares = sums[:-1], sums[-1]
        else:
            moment, squares = engine.reduce(partial(_residuals, slots[:1]), add_each)
        moment = basis.from_slots(moment[None])[0]
        step = factor.solve(moment - ridge * coef)
        coef, remainder = add_pairs((coef, remainder), (step, nothing))
    # The last step's effect on the error follows from the factor, with no further pass.
    moved = np.sum((factor.upper @ step[factor.kept]) ** 2) - ridge @ step**2
    return Refined(
        coef, remainder if in_pairs else None, max(0.0, float(squares - 2 * step @ moment + moved))
    )


def _residuals(coef: Array, block: Block) -> tuple[Array, float]:
    """X'Wr and r'Wr."""
    residual = block.y - block.score(coef)
    weighted = block.weigh(residual)
    return block.project(weighted)[0], float(weighted[0] @ residual[0])


def _residuals_in_pairs(coef: Array, block: Block) -> Pair:
    """The same in one array, for `coef[0] + coef[1]`. Only the sums over levels are in plain floats."""
    width, zero = len(block.dense), np.zeros(block.rows)
    score = sum_pairs(*multiply_exactly(block.dense, coef[0, :width, None]))
    for run in block.runs:
        score = add_pairs(score, multiply_exactly(coef[0, run.slots][run.codes], run.times(zero + 1)))
    high, low = add_pairs((block.y[0], -block.score(coef[1:])[0]), (-score[0], -score[1]))
    weighted, lost = (high, zero) if block.weights is None else multiply_exactly(high, block.weights)
    products, errors = multiply_exactly(block.dense, weighted)
    errors += block.dense * (lost + block.weigh(low))
    sums, remainders = np.append(block.project(weighted[None])[0], weighted @ high), np.zeros(block.slots + 1)
    sums[:width], remainders[:width] = sum_pairs(products.T, errors.T)
    return sums, remainders
