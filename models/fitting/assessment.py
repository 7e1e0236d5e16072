"""Judging the chosen estimate: its thresholds, its metrics on training and held-out rows, and its warnings."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from models.arrays import Array
from models.compute.block import Block
from models.compute.engine import run_together
from models.evaluation.curved import Residuals, find_curves
from models.evaluation.diagnosis import diagnose_held_out
from models.evaluation.leaks import find_leaks, plan_sample
from models.evaluation.metrics import single_numbers
from models.evaluation.scored import Scored
from models.evaluation.streaks import find_streaks
from models.fitted.report import FitMetrics, Period
from models.fitting.choice import Choice
from models.fitting.data import TrainingData
from models.fitting.estimator import Estimator
from models.fitting.smoother import differentiate
from models.inference.duplicates import describe_duplicates
from models.inference.intervals import Spread, measure_coverage
from models.names import count_of
from models.notices import ModelWarning, Notice, warn
from models.table import Column, read_numbers

MOST_DATES = 5
NEARLY_EXACT = 0.005
"""Of the constant prediction's loss. A fit that leaves less has nothing worth a curve."""


@dataclass(frozen=True)
class Assessment:
    thresholds: list[float]
    spread: Spread | None
    metrics: FitMetrics
    periods: list[Period] | None
    notices: list[Notice]


def assess(data: TrainingData, choice: Choice, spread: Spread | None) -> Assessment:
    """`spread` is the exact one, if the fit has it."""
    estimator, estimate = choice.estimator, choice.estimate
    engine, family = estimator.engine, estimator.family
    train, sample = run_together(
        engine, estimator.plan_training_scores(estimate), plan_sample(engine.rows, estimator.design)
    )
    held_out = choice.held_out
    training = estimator.training_folds or dict.fromkeys(engine.fold_rows, frozenset(engine.fold_rows))
    constant = (held_out or train).with_constant(train, training)

    thresholds, unmet = family.choose_thresholds(held_out)
    rank = len(estimate.factor.kept if estimate.factor and not estimate.alpha else estimator.with_baselines)
    on_train = family.add_fit_statistics(
        family.measure(train, thresholds),
        train,
        estimator.outcome.observations,
        rank,
        estimator.spec.intercept,
    )
    notices = find_leaks(sample, estimator.design, family.outcome)
    notices += [
        *_diagnose_solution(choice),
        *unmet,
        *family.diagnose_training(on_train),
        *family.diagnose_fit(train, rank),
    ]

    on_held_out, periods = None, None
    if held_out:
        added: dict[str, object] = {"tuned": len(choice.search) > 1 or family.goal is not None}
        learn_spread = family.learn_smooth_spread if data.spec.smoothing else family.learn_spread
        if spread := spread or learn_spread(held_out, estimator.design.slots):
            added["coverage"] = measure_coverage(family, spread, held_out)
        on_held_out = family.measure(held_out, thresholds).model_copy(update=added)
        notices += diagnose_held_out(
            train, held_out, constant, family.loss_name.replace("_", " "), family.columns
        )
        notices += family.diagnose_held_out(on_held_out, train)
        left = held_out.mean(held_out.losses)
        if not data.spec.smoothing and left > NEARLY_EXACT * constant.mean(constant.losses):
            notices += _find_curves(choice, sample, max(left / (train.mean(train.losses) or np.inf), 1))
        if time := data.spec.time:
            periods = list(_list_periods(data, estimator, time, held_out, constant, thresholds))
        else:
            dates = {own.name: _read_at(data, own, held_out) for own in data.spec.dates[:MOST_DATES]}
            notices += find_streaks(held_out, dates, by_row=data.deal.ignores_order)
    baseline = family.measure(constant, thresholds, constant=True)
    return Assessment(
        thresholds,
        spread,
        FitMetrics(train=on_train, validation=on_held_out, baseline=baseline),
        periods,
        notices,
    )


def _find_curves(choice: Choice, sample: Block, overfit: float) -> list[Notice]:
    """`overfit` is the held-out loss over that of training."""
    design, family = choice.estimator.design, choice.estimator.family
    numbers = [f for f in design.layout.scalars if not design.features[f].offset]
    if not numbers:
        return []
    slopes, curvatures, loss = differentiate(family, choice.estimate, sample)
    if not (loss > 0 and np.isfinite([slopes**2, curvatures]).all()):
        return []
    if family.outcome.exclusive and len(slopes) > 1:  # One class's gain is the others' too.
        loss /= 1 - 1 / len(slopes)
    x = sample.dense[[1 + design.layout.elements[f].start for f in numbers]]
    residuals = Residuals(slopes, curvatures, 1 if sample.counts is None else sample.counts, loss * overfit)
    return find_curves([design.features[f].name for f in numbers], x, residuals)


def _read_at(data: TrainingData, column: Column, rows: Scored) -> Array:
    return read_numbers(data.table, column.name, data.ranges)[rows.positions]


def _list_periods(
    data: TrainingData,
    estimator: Estimator,
    time: Column,
    held_out: Scored,
    constant: Scored,
    thresholds: Sequence[float],
) -> Iterator[Period]:
    def show(value: float) -> float | str:
        if time.type != "date":
            return value
        return str(np.datetime64(round(value * 86_400), "s")).removesuffix("T00:00:00")

    times, measure = _read_at(data, time, held_out), estimator.family.measure
    for fold, training in estimator.training_folds.items():
        own = held_out.folds == fold
        yield Period(
            start=show(float(times[own].min())),
            end=show(float(times[own].max())),
            rows=held_out.keep(own).observations,
            training_rows=sum(estimator.engine.fold_rows[other] for other in training),
            metrics=single_numbers(measure(held_out.keep(own), thresholds)),
            baseline=single_numbers(measure(constant.keep(own), thresholds, constant=True)),
        )


def _diagnose_solution(choice: Choice) -> Iterator[Notice]:
    estimate, separation = choice.estimate, choice.separation
    terms, rows = len(estimate.basis), choice.estimator.engine.rows
    if separation:
        message = (
            f"{separation} The fit used alpha 1/n instead, and has no standard errors. "
            "Check for a column that gives the answer away, pool rare levels with `min_level_count`, or set `alpha`."
            f"{choice.estimator.family.remedy_for_separation}"
        )
        yield warn(ModelWarning.SEPARATION, message, separation.columns)
    if choice.estimator.spec.smoothing:
        terms = 0  # Their degrees of freedom are fewer than the rows.
    if terms > rows or (terms == rows and estimate.alpha == 0):
        remedy = "Trust only the validation metrics" if estimate.alpha else "Set `alpha` to `auto`"
        message = (
            f"The model has {count_of(terms, 'term')} and only {count_of(rows, 'row')}, so the data alone can't "
            f"settle its coefficients. {remedy}, add rows, or use fewer features."
        )
        yield warn(ModelWarning.MORE_TERMS_THAN_ROWS, message, count=terms)
    yield from describe_duplicates(estimate)
    if not estimate.solution.converged:
        remedy = "leave `solver` out" if estimate.solution.name == "gd" else "raise `alpha`"
        message = (
            f"The solver stopped after {count_of(estimate.solution.iterations, 'iteration')} without reaching the "
            f"minimum, so the coefficients are not the best ones. Raise `max_iter`, or {remedy}."
        )
        yield warn(ModelWarning.NOT_CONVERGED, message)
