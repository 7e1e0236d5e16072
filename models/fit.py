"""One call from a table to a model and its report."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from math import isfinite
from typing import Any

import numpy as np

from models.design.levels import as_label
from models.design.screening import show_measure
from models.engine import folds_of
from models.errors import OutOfRangeError
from models.model import Model
from models.options import Limits, Options
from models.plan import make_plan
from models.report import Report, SolverReport
from models.statistics.assessment import assess
from models.statistics.drift import BINS, Distributions
from models.statistics.inference import infer
from models.table import Table
from models.training import Progress, Trained, Training
from models.workers import Resources, start_workers

MOST_CURVE_POINTS = 10_001

_TOO_WIDE = (
    "The table's values span too wide a range for floats to fit. "
    "Look for wild values, or use `log`, a lower `degree` or an `alpha` above 0."
)


@dataclass(frozen=True)
class Fitted:
    model: Model
    report: Report


def fit(
    table: Table,
    options: Options,
    *,
    limits: Limits | None = None,
    resources: Resources | None = None,
    progress: Callable[[str, float], None] | None = None,
) -> Fitted:
    """`progress(stage, fraction)` is called often, from this thread, and may raise to stop the fit."""
    plan = make_plan(options, table.columns, table.rows, limits or Limits())
    resources, meter = resources or Resources(), Progress(progress)
    with start_workers(resources, meter.tick) as workers, _within_floats():
        training = Training(table, plan, workers, resources.memory_bytes, meter)
        trained = training.run()
        meter.enter("measuring", 0.9)
        learner, estimate = trained.learner, trained.estimate
        inferred = infer(learner, estimate, separated=trained.separation is not None)
        assessment = assess(training, trained, inferred.spread)
        model = Model(
            encoding=learner.encoding,
            target=training.target,
            slots=learner.slots(estimate),
            thresholds=assessment.thresholds,
            weights_column=plan.options.weights,
            spread=assessment.spread,
            distributions=Distributions.learn(learner.encoding, training.survey),
        )
    report = Report(
        type=plan.type,
        target=list(training.target.columns) if len(plan.targets) > 1 else training.target.name,
        classes=model.classes,
        options=_resolve_options(training, trained, model),
        features=model.features,
        rows_used=training.survey.rows,
        rows_dropped=table.rows - training.survey.rows,
        coefficients=inferred.coefficients,
        inference=inferred.inference,
        metrics=assessment.metrics,
        search=trained.search or None,
        solver=_describe_solver(trained, workers.name),
        example={"rows": [_example_row(model)]},
        warnings=[*assessment.notices, *training.notices],
    )
    if not _is_finite(report.model_dump(include={"metrics", "search", "solver"})):
        raise OutOfRangeError(_TOO_WIDE)
    return Fitted(model, report)


@contextmanager
def _within_floats() -> Iterator[None]:
    try:
        yield
    except np.linalg.LinAlgError:
        raise OutOfRangeError(_TOO_WIDE) from None


def _is_finite(value: object) -> bool:
    if isinstance(value, dict | list):
        return all(map(_is_finite, value.values() if isinstance(value, dict) else value))
    return not isinstance(value, float) or isfinite(value)


def _resolve_options(training: Training, trained: Trained, model: Model) -> dict[str, Any]:
    options, target = training.plan.options, training.target
    resolved = options.model_dump(mode="json", include=set(Options.model_fields)) | {
        "type": target.type,
        "features": [feature.name for feature in model.features],
        "degree": model.encoding.degree,
        "alpha": float(trained.estimate.alpha),
        "loss": options.loss or ("mse" if target.is_regression else "cross_entropy"),
    }
    folds = len(folds_of(trained.learner.engine))
    resolved["folds"] = options.folds if folds == 1 else folds
    if target.type == "logistic":
        resolved |= {"positive": target.scored_classes[0], "threshold": model.thresholds[0]}
    elif target.type == "multilabel":
        each = dict(zip(model.class_keys, model.thresholds, strict=True))
        resolved["threshold"] = (
            model.thresholds[0] if len(set(model.thresholds)) == 1 and not options.threshold_goal else each
        )
    return resolved


def _describe_solver(trained: Trained, engine: str) -> SolverReport:
    solution = trained.estimate.solution
    curve = np.array(solution.loss_curve)
    shown = np.linspace(0, len(curve) - 1, min(len(curve), MOST_CURVE_POINTS)).round().astype(int)
    return SolverReport(
        name=solution.name,
        converged=solution.converged,
        iterations=solution.iterations,
        objective=curve[-1],
        loss_curve=curve[shown].tolist(),
        seconds=trained.seconds,
        engine=engine,
    )


def _example_row(model: Model) -> dict[str, Any]:
    """The median of each number and the commonest level of each category."""
    row: dict[str, Any] = {}
    scaling = model.encoding.scaling
    medians = model.distributions.edges[:, BINS // 2 - 1].clip(scaling.low, scaling.high)
    for f, feature in enumerate(model.encoding.features):
        if levels := feature.levels:
            named = levels.rows[: len(levels) - levels.pooled]
            row[feature.name] = (
                levels.labels[named.index(max(named))]
                if named
                else as_label(levels.spellings[0], feature.type)
            )
            continue
        values = medians[model.encoding.inputs.elements[f]].tolist()
        if feature.type == "vector":
            row[feature.name] = values
        else:
            row[feature.name] = (
                show_measure(feature, values[0]) if feature.type == "date" else as_label(values[0], "number")
            )
    return row
