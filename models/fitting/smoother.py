"""Fitting one design of smooth terms, on all the rows or on some folds."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from models.arrays import Array
from models.compute.block import Block, join
from models.compute.objective import Objective
from models.families.family import Family
from models.families.smoothing import Beliefs, SmoothPart, SmoothTask
from models.fitting.estimator import Estimator
from models.inference.estimate import Estimate
from models.penalties.smoothness import Smoothness
from models.selection.pairs import find_pairs
from models.solvers.least_squares import Folds
from models.solvers.solution import Solution
from models.terms.axis import Axis
from models.terms.curves import Locator
from models.terms.encoding import Shape
from models.terms.term import Values

PAIR_SAMPLE_CELLS = 20_000_000
MOST_PAIR_ROWS = 50_000
MOST_PAIR_AXES = 150
MOST_OUTPUTS = 10


@dataclass(frozen=True)
class SmoothFit:
    estimate: Estimate
    parts: Sequence[SmoothPart]

    @property
    def beliefs(self) -> Beliefs:
        return [own.fit.beliefs for own in self.parts]


def fit_smooth(estimator: Estimator, folds: Folds, start: Beliefs = ()) -> SmoothFit:
    """`start` must not have seen other folds."""
    family, basis, outcome = estimator.family, estimator.all_levels, estimator.outcome
    estimator.footprint.check(len(basis), penalised=True)
    engine = estimator.engine if folds is None else estimator.engine.select(sorted(folds))
    objective = Objective(engine, basis, family.make_loss(pinned=False), outcome, Smoothness())
    # A class has no dispersion, but the scale of its weights is arbitrary.
    dispersion = (
        estimator.mean_weight * outcome.mean_class_weight if outcome.values and family.loss != "mse" else None
    )
    priors = estimator.design.list_priors(basis)
    coef, parts = family.smooth(SmoothTask(objective, priors, start, dispersion, family.least_squares))
    coef[:, :, 0] = family.normalise(coef[:, :, 0])
    # The rounds have different penalties, so their objectives make no curve.
    loss = sum(own.loss for own in parts)
    solution = Solution("reml", coef, all(own.fit.solution.converged for own in parts), [loss])
    return SmoothFit(Estimate(basis, objective, solution), parts)


def differentiate(family: Family, estimate: Estimate, block: Block) -> tuple[Array, Array, float]:
    """The slopes and curvatures of the rows' weighted losses, `[first few outputs, n]`, and the losses' total."""
    objective, slopes, curvatures, total = estimate.objective, [], [], 0.0
    slots = estimate.slots[estimate.fitted_scores].reshape(len(objective.outcome.problems), -1, block.slots)
    for position, own in enumerate(slots[:MOST_OUTPUTS]):
        y, weights = objective.outcome.only([position]).read(block)
        slope, curvature = family.differentiate(objective.loss, y, score := block.score(own))
        total += float((objective.loss.evaluate(y, score)[0] * (1 if weights is None else weights)).sum())
        slopes.append(slope[:MOST_OUTPUTS] * (1 if weights is None else weights))
        curvatures.append(curvature[:MOST_OUTPUTS] * (1 if weights is None else weights))
    return np.vstack(slopes), np.vstack(curvatures), total


def find_surfaces(estimator: Estimator, fit: SmoothFit, axes: Sequence[Axis], room: int) -> list[Shape]:
    """From the residuals of the rows that `fit` was fitted to."""
    design, objective = estimator.design, fit.estimate.objective
    if len(axes) < 2 or not fit.parts:
        return []
    rows = min(MOST_PAIR_ROWS, PAIR_SAMPLE_CELLS // sum(own.size for own in axes[:MOST_PAIR_AXES]))
    block = join(objective.engine.sample(rows).collect(lambda block: block))
    if len(axes) > MOST_PAIR_AXES:  # Features that matter together mostly matter alone too.
        spread = (
            design.share_out(fit.estimate.slots, block.take(np.arange(min(block.rows, 2000))))
            .var(axis=0)
            .sum(axis=0)
        )
        axes = sorted(axes, key=lambda axis: -spread[axis.feature])[:MOST_PAIR_AXES]
    places, shares = Locator(design, axes).locate(
        Values(design.decode_measures(block), None, design.decode_codes(block))
    )
    slopes, curvatures, _ = differentiate(estimator.family, fit.estimate, block)
    dispersions = np.array([[own.fit.dispersion] for own in fit.parts for _ in own.classes])[: len(slopes)]
    surfaces = {frozenset(map(id, shape)) for shape in design.shapes}
    taken = {(a, b) for a, b in combinations(range(len(axes)), 2) if {id(axes[a]), id(axes[b])} in surfaces}
    nearest = (places + (shares[1] > 0.5))[:-1]
    pairs = find_pairs(axes, nearest, slopes / dispersions, curvatures / dispersions, room, taken)
    return [(axes[a], axes[b]) for a, b in pairs]
