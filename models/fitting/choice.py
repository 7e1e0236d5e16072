"""Choosing the degree and alpha, and fitting them on every row."""

from dataclasses import dataclass
from time import perf_counter

import numpy as np

from models.arrays import Array
from models.compute.progress import ProgressMeter
from models.errors import SeparationError
from models.fitting.data import TrainingData
from models.fitting.estimator import Estimator
from models.inference.estimate import Estimate
from models.inference.separation import Separation
from models.selection.search import FoldEstimates, SearchPoint, is_clearly_better, search_alpha


@dataclass(frozen=True)
class Choice:
    estimator: Estimator
    estimate: Estimate
    separation: Separation | None
    fold_estimates: FoldEstimates
    seconds: float
    search: list[SearchPoint]


def choose_estimate(data: TrainingData, progress: ProgressMeter) -> Choice:
    def load(degree: int) -> Estimator:
        progress.enter("encoding", 0.05)
        return data.load(degree, family)

    def finish(
        estimator: Estimator, alpha: float, estimates: FoldEstimates | None, points: list[SearchPoint]
    ) -> Choice:
        if not data.family.is_settled:
            estimator, estimates = estimator.settle(data.family, alpha), None
        return _finish(estimator, alpha, estimates, points, progress)

    spec, degrees, family = data.spec, data.affordable_degrees(), data.family
    if not spec.searches or not spec.validation.training_folds(np.unique(data.deal.folds).tolist()):
        estimator = load(degrees[0])
        return finish(estimator, _fixed_alpha(estimator), None, [])
    points: list[SearchPoint] = []
    best: tuple[int, float, Array] | None = None
    for step, degree in enumerate(degrees):

        def advance(done: float, step: int = step) -> None:
            progress.enter("searching", 0.15 + 0.65 * (step + done) / len(degrees))

        estimator = load(degree)
        if (
            not family.is_settled
        ):  # Once for the whole search, since losses under two values can't be compared.
            estimator = estimator.settle(family, estimator.one_over_n)
            family = estimator.family
        listed = spec.alpha if isinstance(spec.alpha, list) else [_fixed_alpha(estimator)]
        alpha, estimates, tried = search_alpha(
            estimator, degree, None if spec.alpha == "auto" else listed, advance
        )
        points += tried
        if len(degrees) == 1:
            return finish(estimator, alpha, estimates, points)
        scored = estimator.score_held_out(estimates)
        losses = estimator.row_losses(scored.y, scored.score)
        if best is None or is_clearly_better(losses, best[2], scored):
            best = degree, alpha, losses
        del estimator, estimates  # Frees this degree's blocks before the next are made.
    assert best is not None
    return finish(load(best[0]), best[1], None, points)


def _fixed_alpha(estimator: Estimator) -> float:
    """Where there are no folds to choose by, the strongest alpha of a list, or 1/n, stands in."""
    alpha = estimator.spec.alpha
    return estimator.one_over_n if isinstance(alpha, str) else alpha[0] if isinstance(alpha, list) else alpha


def _finish(
    estimator: Estimator,
    alpha: float,
    estimates: FoldEstimates | None,
    points: list[SearchPoint],
    progress: ProgressMeter,
) -> Choice:
    progress.enter("fitting", 0.8 if points else 0.2)
    started = perf_counter()
    found = estimator.fit(alpha)
    separation = found if isinstance(found, Separation) else None
    if separation and estimator.spec.refuses_separation:
        raise SeparationError(f"{separation} Set `alpha` above 0, or leave it out.")
    estimate = estimator.fit_separated() if isinstance(found, Separation) else found
    seconds = perf_counter() - started
    if estimator.training_folds:
        progress.enter("validating", 0.5)
    if separation:
        estimates = {fold: estimator.fit_separated(own) for fold, own in estimator.training_folds.items()}
    chosen = (estimator.design.degree, alpha)
    search = [own.model_copy(update={"chosen": (own.degree, own.alpha) == chosen}) for own in points]
    return Choice(estimator, estimate, separation, estimates or estimator.fit_folds(alpha), seconds, search)
