"""Judging a trained model: its thresholds, its metrics on training and held-out rows, and its warnings."""

from dataclasses import dataclass

from models.notices import Notice
from models.report import FitMetrics
from models.statistics import diagnosis
from models.statistics.intervals import HeldOutSpread, Spread, measure_coverage
from models.statistics.leaks import find_leaks
from models.statistics.metrics import measure, with_fit_statistics
from models.statistics.scores import collect_scores
from models.statistics.thresholds import choose_thresholds
from models.training import Trained, Training


@dataclass(frozen=True)
class Assessment:
    thresholds: list[float]
    spread: Spread | None
    metrics: FitMetrics
    notices: list[Notice]


def assess(training: Training, trained: Trained, spread: Spread | None) -> Assessment:
    """`spread` is the exact one, if the fit has it."""
    learner, estimate, target, options = (
        trained.learner,
        trained.estimate,
        training.target,
        training.plan.options,
    )
    engine = learner.engine
    train = collect_scores(
        engine, target, dict.fromkeys(engine.fold_rows, learner.slots(estimate)), training.most_scores
    )
    held_out = training.score_folds(learner, trained.candidate) if trained.candidate.estimates else None
    constant = (held_out or train).with_constant(train, held_out=held_out is not None)

    notices = find_leaks(engine, learner.encoding, target)
    notices += diagnosis.diagnose_solution(learner, estimate, trained.separation)
    thresholds = training.thresholds
    if options.threshold_goal:
        thresholds, unmet = choose_thresholds(target, options.threshold_goal, held_out)
        notices += unmet
    rank = (
        len(estimate.factor.kept) if estimate.factor and not estimate.alpha else len(learner.with_baselines)
    )
    on_train = with_fit_statistics(
        measure(train, thresholds), train, engine.rows, rank, intercept=options.intercept
    )
    notices += diagnosis.diagnose_classes(target, on_train)

    on_held_out = None
    if held_out:
        tuned = len(trained.search) > 1 or options.threshold_goal is not None
        on_held_out = measure(held_out, thresholds).model_copy(update={"tuned": tuned})
        notices += diagnosis.diagnose_held_out(train, held_out, constant)
        notices += diagnosis.diagnose_calibration(target, on_held_out)
        if target.is_regression:
            spread = spread or HeldOutSpread.of(held_out)
            if coverage := measure_coverage(spread, held_out):
                on_held_out = on_held_out.model_copy(update={"coverage": coverage})
                notices += diagnosis.diagnose_coverage(train, coverage)
    metrics = FitMetrics(
        train=on_train, validation=on_held_out, baseline=measure(constant, thresholds, constant=True)
    )
    return Assessment(thresholds, spread, metrics, notices)
