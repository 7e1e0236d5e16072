"""One level's smooth terms, after Fasiolo et al. (2021).

The pinball loss is rounded, so that REML has a curvature to work with. Its dispersion, the variance of the slope over
the mean curvature, is the one at which the posterior is as wide as the sandwich estimate says.
"""

from dataclasses import replace

import numpy as np

from models.arrays import Array
from models.compute.block import join
from models.families.losses.pinball import SoftPinball
from models.families.smoothing import SmoothTask
from models.solvers.reml import Belief, Smoothed

SAMPLE_ROWS = 100_000
MOST_STAGES = 6
MOST_NARROWING = 4
SETTLED = 1.5
"""A width that is within this factor of the one that its residuals ask for."""
LEAST_WIDTH = 1e-4
"""Of the size of y."""
LEAST_WIDTH_IN_ERRORS = 0.5
"""Of the fit's own error. Any narrower, and it runs through the few rows that would tell the width."""


def smooth_quantile(task: SmoothTask, part: int, level: float, size: float) -> Smoothed:
    """Each fit's residuals give the width for the next. `size` is about the spread of y."""
    objective, start = task.objective, task.start_of(part)
    block = join(objective.engine.sample(SAMPLE_ROWS).collect(lambda block: block))
    y, weights = block.y[0], block.weigh(np.ones(block.rows))
    rows = block.observations * objective.engine.rows / block.rows
    if not start:
        start = {"": Belief(np.empty(0), np.quantile(y, [[level]], weights=weights, method="inverted_cdf"))}
    coef = np.zeros((1, len(objective.basis)))
    coef[0, 0] = start[""].coef[0, 0]
    for prior in task.priors:
        if prior.name in start:
            coef[:, prior.parameters] = start[prior.name].coef
    residuals = y - block.score(objective.to_slots(coef))[0]
    loss = round_pinball(level, residuals, weights, size, len(objective.basis) / rows)
    for _ in range(MOST_STAGES):
        found = task.solve(replace(objective, loss=loss), start)
        residuals = y - block.score(objective.to_slots(found.solution.coef))[0]
        share = (1 + sum(found.freedom.values())) / rows
        wanted = round_pinball(level, residuals, weights, size, share, loss.width / MOST_NARROWING)
        if len(start) > 1 and wanted.width * SETTLED > loss.width:
            break
        start, loss = found.beliefs, wanted
    # Rounding pushes a level outwards, and a fit leans towards its own rows. So the intercept is moved to the
    # quantile of the residuals that rows of average leverage would have had, if they had been left out.
    left_out = residuals - loss.evaluate(residuals, 0 * residuals)[1] * min(share, 1) / wanted.density
    coef = found.solution.coef.copy()
    coef[0, 0, 0] += np.quantile(left_out, level, weights=weights, method="inverted_cdf")
    return replace(found, solution=replace(found.solution, coef=coef))


def round_pinball(
    level: float, residuals: Array, weights: Array, size: float, freedom_a_row: float, least: float = 0
) -> SoftPinball:
    """Rounding lowers the variance and adds a bias, which balance at a width that goes as the cube root of the
    degrees of freedom a row. It is measured in the residuals near the level, so it suits any tail.
    """
    step = level * (1 - level) * min(1.2 * freedom_a_row ** (1 / 3), 0.8)
    low, middle, high = np.quantile(
        residuals, [level - step, level, level + step], weights=weights, method="inverted_cdf"
    )
    distances = abs(residuals - middle)
    error = (
        float(np.median(distances[distances > 0])) * min(freedom_a_row, 1) ** 0.5 if distances.any() else 0
    )
    width = max(float(high - low) / 2, LEAST_WIDTH_IN_ERRORS * error, LEAST_WIDTH * size, least)
    density = np.average(
        SoftPinball(level, width, 0).curvature(distances[None], 0 * distances)[0, 0], 0, weights
    )
    return SoftPinball(level, width, float(density))
