"""Choosing the link and the pairs of a smooth model, and fitting it.

Each fold finds its own strengths and its own pairs, from its own training rows. The held-out rows only decide
between two links, and whether to have pairs at all.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from time import perf_counter

import numpy as np

from models.compute.progress import ProgressMeter
from models.evaluation.scored import Scored
from models.families.family import Family
from models.families.smoothing import Beliefs
from models.fitting.choice import Choice
from models.fitting.data import TrainingData
from models.fitting.estimator import Estimator
from models.fitting.shapes import Shapes
from models.fitting.smoother import SmoothFit, find_surfaces, fit_smooth
from models.inference.estimate import Estimate
from models.selection.pairs import LEAST_GAIN
from models.solvers.least_squares import Folds
from models.spec.smoothing import Smoothing
from models.terms.encoding import Shape

MOST_ROUNDS = 3
GAIN_TO_GO_ON = 0.03
"""The share of the held-out loss that a round of pairs must save, for another to be tried."""


@dataclass(frozen=True)
class _Plan:
    """The next fit to some rows."""

    shapes: list[Shape]
    start: Beliefs = ()
    is_new: bool = True


def choose_smooth(
    data: TrainingData, smoothing: Smoothing, progress: ProgressMeter
) -> tuple[Choice, SmoothFit]:
    shapes = Shapes(data, smoothing)
    first = _Plan([*shapes.curves, *shapes.surfaces])
    progress.enter("encoding", 0.05)
    loaded = [_settle(data.load(1, data.family, first.shapes))]
    family, training = loaded[0].family, loaded[0].training_folds

    def fit(family: Family, plan: _Plan, folds: Folds) -> tuple[Estimator, SmoothFit]:
        if loaded[0].design.shapes is not plan.shapes:
            loaded.clear()  # Frees those blocks before the next are made.
            loaded.append(data.load(1, family, plan.shapes))
        estimator = loaded[0] if loaded[0].family is family else loaded[0].for_family(family)
        return estimator, fit_smooth(estimator, folds, plan.start)

    def plan_pairs(estimator: Estimator, fitted: SmoothFit) -> _Plan:
        own = estimator.design.shapes
        found = (
            find_surfaces(estimator, fitted, shapes.axes, shapes.room_beside(own))
            if smoothing.finds_pairs
            else []
        )
        return _Plan([*own, *found], fitted.beliefs, is_new=bool(found))

    def validate(family: Family, plans: Mapping[int, _Plan], share: float) -> tuple[Scored, dict[int, _Plan]]:
        start, parts, following = progress.fraction, list[Scored](), {}
        for fold, plan in plans.items():
            progress.enter("validating", start + share * len(parts) / len(plans))
            estimator, fitted = fit(family, plan, training[fold])
            parts.append(estimator.score_held_out({fold: fitted.estimate}))
            following[fold] = plan_pairs(estimator, fitted)
            del estimator, fitted
        return Scored.join(parts), following

    held_out, rounds = None, int(smoothing.finds_pairs and not training)
    if training:
        held_out, plans = validate(family, dict.fromkeys(training, first), 0.2)
        if smoothing.finds_link and (logged := family.with_log_link(held_out, data.survey.counts)):
            rival, rival_plans = validate(logged, dict.fromkeys(training, first), 0.15)
            if _gain(rival, held_out) > 0:
                family, held_out, plans = logged, rival, rival_plans
        while rounds < MOST_ROUNDS and 2 * sum(plan.is_new for plan in plans.values()) > len(plans):
            rival, plans = validate(family, plans, 0.15)
            if (gain := _gain(rival, held_out)) > LEAST_GAIN:
                held_out, rounds = rival, rounds + 1
            if gain < GAIN_TO_GO_ON:
                break
    progress.enter("fitting", 0.75)
    started, plan = perf_counter(), first
    estimator, fitted = fit(family, plan, None)
    while rounds and (plan := plan_pairs(estimator, fitted)).is_new:
        del estimator, fitted
        (estimator, fitted), rounds = fit(family, plan, None), rounds - 1
    return Choice(estimator, fitted.estimate, None, held_out, perf_counter() - started, [], None), fitted


def _settle(estimator: Estimator) -> Estimator:
    beliefs: Beliefs = ()

    def fit(family: Family) -> Estimate:
        nonlocal beliefs
        found = fit_smooth(estimator.for_family(family), None, beliefs)
        beliefs = found.beliefs
        return found.estimate

    family = estimator.family
    return estimator if family.is_settled else estimator.for_family(family.settle(fit, estimator.engine))


def _gain(challenger: Scored, holder: Scored) -> float:
    return 1 - challenger.mean(challenger.losses) / (holder.mean(holder.losses) or np.nan)
