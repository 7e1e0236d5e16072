"""Fitting one design of smooth terms, on all the rows or on some folds."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from models.compute.block import join
from models.compute.objective import Objective
from models.fitting.estimator import Estimator
from models.inference.estimate import Estimate
from models.penalties.smoothness import Smoothness
from models.selection.pairs import find_pairs
from models.solvers.least_squares import Folds
from models.solvers.posterior import own_curvature
from models.solvers.reml import Belief, Smoothed, solve_reml
from models.solvers.solution import Solution
from models.terms.axis import Axis
from models.terms.curves import Locator
from models.terms.encoding import Shape
from models.terms.term import Values

PAIR_SAMPLE_CELLS = 20_000_000
MOST_PAIR_ROWS = 50_000
MOST_PAIR_AXES = 150
MOST_PAIR_OUTPUTS = 10

Beliefs = Sequence[dict[str, Belief]]
"""Of each problem."""


@dataclass(frozen=True)
class SmoothFit:
    estimate: Estimate
    problems: Sequence[Smoothed]

    @property
    def beliefs(self) -> Beliefs:
        return [own.beliefs for own in self.problems]


def fit_smooth(estimator: Estimator, folds: Folds, start: Beliefs = ()) -> SmoothFit:
    """`start` must not have seen other folds."""
    family, basis, outcome = estimator.family, estimator.all_levels, estimator.outcome
    engine = estimator.engine if folds is None else estimator.engine.select(sorted(folds))
    objective = Objective(engine, basis, family.make_loss(pinned=False), outcome, Smoothness())
    priors, problems = estimator.design.list_priors(basis), []
    for position in range(len(outcome.problems)):
        own = replace(objective, outcome=outcome.only([position]))
        # A class has no dispersion, but the scale of its weights is arbitrary.
        dispersion = (
            estimator.mean_weight * outcome.mean_class_weight
            if outcome.values and family.loss != "mse"
            else None
        )
        problems.append(solve_reml(own, priors, start[position] if start else {}, dispersion=dispersion))
    coef = np.concatenate([own.solution.coef for own in problems])
    coef[:, :, 0] = family.normalise(coef[:, :, 0])
    # The rounds have different penalties, so their objectives make no curve.
    loss = sum(own.solution.loss_curve[-1] - own.penalty for own in problems)
    solution = Solution("reml", coef, all(own.solution.converged for own in problems), [loss])
    return SmoothFit(Estimate(basis, objective, solution), problems)


def find_surfaces(estimator: Estimator, fit: SmoothFit, axes: Sequence[Axis], room: int) -> list[Shape]:
    """From the residuals of the rows that `fit` was fitted to."""
    design, objective = estimator.design, fit.estimate.objective
    if len(axes) < 2:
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
    slopes, curvatures = [], []
    for position, own in enumerate(fit.problems[:MOST_PAIR_OUTPUTS]):
        y, weights = objective.outcome.only([position]).read(block)
        score, factor = (
            block.score(objective.to_slots(own.solution.coef)),
            (1 if weights is None else weights) / own.dispersion,
        )
        curvatures.append(own_curvature(objective.loss, y, score)[:MOST_PAIR_OUTPUTS] * factor)
        slopes.append(objective.loss.evaluate(y, score)[1][:MOST_PAIR_OUTPUTS] * factor)
    surfaces = {frozenset(map(id, shape)) for shape in design.shapes}
    taken = {(a, b) for a, b in combinations(range(len(axes)), 2) if {id(axes[a]), id(axes[b])} in surfaces}
    nearest = (places + (shares[1] > 0.5))[:-1]
    pairs = find_pairs(axes, nearest, np.vstack(slopes), np.vstack(curvatures), room, taken)
    return [(axes[a], axes[b]) for a, b in pairs]
