"""Choosing the degree and alpha, and fitting them on every row."""

from collections.abc import Iterator
from dataclasses import dataclass
from time import perf_counter

import numpy as np

from models.arrays import Array
from models.compute.progress import ProgressMeter
from models.errors import SeparationError
from models.evaluation.scored import Scored
from models.fitting.data import TrainingData
from models.fitting.estimator import Estimator
from models.inference.estimate import Estimate
from models.inference.separation import Separation
from models.selection.path import CoefficientPath, trace_path
from models.selection.search import (
    CRUSHING_ALPHA,
    FoldEstimates,
    SearchPoint,
    is_clearly_better,
    make_path,
    search_alpha,
)

PATH_STEPS = 50
LEAST_SQUARES_PATH_STEPS = 100


@dataclass(frozen=True)
class Choice:
    estimator: Estimator
    estimate: Estimate
    separation: Separation | None
    held_out: Scored | None
    seconds: float
    search: list[SearchPoint]
    path: CoefficientPath | None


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
        # Once for the whole search, since losses under two values can't be compared.
        if not family.is_settled:
            estimator = estimator.settle(family, estimator.one_over_n)
            family = estimator.family
        alphas, may_end_at = _list_alphas(estimator)
        alpha, estimates, tried = search_alpha(estimator, degree, alphas, advance, may_end_at=may_end_at)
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


def _list_alphas(estimator: Estimator) -> tuple[list[float] | None, float]:
    """As `make_path`. None leaves the grid to the search."""
    spec = estimator.spec
    if spec.alpha != "auto":
        return spec.alpha if isinstance(spec.alpha, list) else [_fixed_alpha(estimator)], 0.0
    if not spec.l1_ratio:
        return None, 0.0
    crushed = estimator.fit(CRUSHING_ALPHA)
    assert isinstance(crushed, Estimate)
    steps = LEAST_SQUARES_PATH_STEPS if estimator.family.least_squares else PATH_STEPS
    return make_path(crushed, spec.l1_ratio, steps, shared=estimator.family.shares_slopes)


def _walk_path(
    estimator: Estimator, points: list[SearchPoint], chosen: float, progress: ProgressMeter
) -> tuple[CoefficientPath | None, Estimate | None]:
    """The path on all the rows, and its fit at the `chosen` alpha, from which the served one can start."""
    alphas = [own.alpha for own in points if own.degree == estimator.design.degree and own.alpha]
    if not estimator.spec.l1_ratio or len(alphas) < 2:
        return None, None
    start = None

    def walk() -> Iterator[Estimate]:
        nonlocal start
        last = None
        for alpha in alphas:
            progress.tick()
            # As folds, which are fitted to fewer digits.
            found = estimator.fit(alpha, frozenset(estimator.engine.fold_rows), last)
            assert isinstance(found, Estimate)
            last, start = found, found if alpha == chosen else start
            yield found

    family = estimator.family
    path = trace_path(walk(), [None] if family.shares_slopes else family.scored_classes)
    return path, start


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
    path, start = _walk_path(estimator, points, alpha, progress)
    found = estimator.fit(alpha, start=start)
    separation = found if isinstance(found, Separation) else None
    if separation and estimator.spec.refuses_separation:
        raise SeparationError(
            f"{separation} Set `alpha` above 0, or leave it out.{estimator.family.remedy_for_separation}"
        )
    estimate = estimator.fit_separated() if isinstance(found, Separation) else found
    seconds = perf_counter() - started
    if estimator.training_folds:
        progress.enter("validating", 0.5)
    if separation:
        estimates = {fold: estimator.fit_separated(own) for fold, own in estimator.training_folds.items()}
    chosen = (estimator.design.degree, alpha)
    search = [own.model_copy(update={"chosen": (own.degree, own.alpha) == chosen}) for own in points]
    estimates = estimates or estimator.fit_folds(alpha, whole=estimate)
    return Choice(
        estimator,
        estimate,
        separation,
        estimator.score_held_out(estimates) if estimates else None,
        seconds,
        search,
        path,
    )
