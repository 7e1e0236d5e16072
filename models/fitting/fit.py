"""One call from a table to a model and its report."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from math import isfinite
from typing import Any

import numpy as np

from models.compute.progress import ProgressMeter
from models.compute.workers import Resources, start_workers
from models.errors import OutOfRangeError
from models.evaluation.drift import BINS, Distributions
from models.fitted.model import Model
from models.fitted.report import Report, SolverReport
from models.fitting.assessment import assess
from models.fitting.choice import Choice, choose_estimate
from models.fitting.data import TrainingData
from models.fitting.effects import list_effects
from models.fitting.pruning import prune
from models.fitting.smooth_choice import choose_smooth
from models.fitting.summary import summarise
from models.limits import Limits
from models.shapes import Label
from models.spec.options import Options
from models.spec.resolve import resolve_spec
from models.table import Table
from models.terms.levels import as_label
from models.terms.screening import show_measure

MOST_CURVE_POINTS = 10_001
EXAMPLE_WORDS = 3

_TOO_WIDE = (
    "The table's values span too wide a range for floats to fit. "
    "Look for wild values, or use `log`, a lower `degree` or an `alpha` above 0."
)


@dataclass(frozen=True)
class Fit:
    model: Model
    report: Report


def fit(
    table: Table,
    options: Options,
    *,
    limits: Limits | None = None,
    resources: Resources | None = None,
    progress: Callable[[str, float], None] | None = None,
) -> Fit:
    """`progress(stage, fraction)` is called often, from this thread, and may raise to stop the fit."""
    spec = resolve_spec(options, table.columns, table.rows, limits or Limits())
    resources, meter = resources or Resources(), ProgressMeter(progress)
    with start_workers(resources, meter.tick) as workers, _within_floats():
        data = TrainingData(table, spec, workers, resources.memory_bytes)
        choice, smooth = (
            choose_smooth(data, spec.smoothing, meter)
            if spec.smoothing
            else (choose_estimate(data, meter), None)
        )
        meter.enter("measuring", 0.9)
        family, design, estimate, survey = (
            choice.estimator.family,
            choice.estimator.design,
            choice.estimate,
            data.survey,
        )
        used = set(spec.columns)
        readings = {own.name: own.reading for own in table.columns if own.reading and own.name in used}
        coefficients, inference, spread = summarise(data, choice)
        assessment = assess(data, choice, spread)
        effects = smooth and list_effects(choice.estimator, smooth)
        missing_rates = [survey.missing[feature.name] / survey.observations for feature in design.features]
        model = Model(
            design=design,
            family=family,
            slots=estimate.slots,
            thresholds=assessment.thresholds,
            weights_column=spec.weighing.weights,
            frequency_column=spec.weighing.frequency,
            spread=assessment.spread,
            distributions=Distributions.learn(np.hstack(survey.samples), missing_rates),
            readings=readings,
        )
    if estimate.objective.penalty.selects:
        model = prune(model, estimate)
    baselines = _name_baselines(choice)
    report = Report(
        type=family.type,
        target=list(family.columns) if len(family.columns) > 1 else family.name,
        classes=model.classes,
        baselines=baselines or None,
        options=_resolve_options(choice, model, baselines),
        features=model.features,
        unused_features=list(model.unused) or None,
        readings=dict(model.readings),
        rows_used=survey.rows,
        rows_dropped=table.rows - survey.rows,
        coefficients=coefficients,
        effects=effects,
        link="log" if type(family) is not type(spec.family) else None,
        inference=inference,
        metrics=assessment.metrics,
        periods=assessment.periods,
        search=choice.search or None,
        path=choice.path,
        solver=_describe_solver(choice, workers.name),
        example={"rows": [_example_row(model)]},
        warnings=[*assessment.notices, *data.notices],
    )
    if not _is_finite(
        report.model_dump(include={"effects", "metrics", "periods", "search", "path", "solver"})
    ):
        raise OutOfRangeError(_TOO_WIDE)
    return Fit(model, report)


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


def _name_baselines(choice: Choice) -> dict[str, Label]:
    """Of the categories that have one in the estimate."""
    design = choice.estimator.design
    estimated = {own.levels for own in choice.estimate.basis.parameters if not own.elements}
    return {
        design.features[f].name: design.layout.categories[f].labels[level]
        for f, level in choice.estimator.baselines.items()
        if ((f, level),) not in estimated
    }


def _resolve_options(choice: Choice, model: Model, baselines: dict[str, Label]) -> dict[str, Any]:
    spec, folds = choice.estimator.spec, len(choice.estimator.training_folds)
    # Under a penalty only `reference` gives baselines, so a separated fit names them to be trained again.
    return {
        **spec.options,
        "type": model.family.type,
        "features": [column.name for column in spec.features],
        "degree": model.design.degree,
        "alpha": None if spec.smoothing else float(choice.estimate.alpha),
        **({"interactions": "auto"} if spec.smoothing and spec.smoothing.finds_pairs else {}),
        "folds": spec.validation.folds if folds == 1 else folds,
        **({"reference": baselines} if choice.separation and baselines else {}),
        **model.family.resolved_options(model.thresholds),
    }


def _describe_solver(choice: Choice, engine: str) -> SolverReport:
    solution = choice.estimate.solution
    curve = np.array(solution.loss_curve)
    shown = np.linspace(0, len(curve) - 1, min(len(curve), MOST_CURVE_POINTS)).round().astype(int)
    return SolverReport(
        name=solution.name,
        converged=solution.converged,
        iterations=solution.iterations,
        objective=curve[-1],
        loss_curve=curve[shown].tolist(),
        seconds=choice.seconds,
        engine=engine,
    )


def _example_row(model: Model) -> dict[str, Any]:
    """The median of each number, the commonest level of each category, and the commonest words of each text."""
    row: dict[str, Any] = {}
    scaling = model.design.scaling
    medians = model.distributions.edges[:, BINS // 2 - 1].clip(scaling.low, scaling.high)
    for f, feature in enumerate(model.design.features):
        if levels := feature.levels:
            is_named = len(levels) > levels.pooled
            row[feature.name] = (
                levels.labels[levels.commonest] if is_named else as_label(levels.spellings[0], feature.type)
            )
            continue
        if feature.vocabulary:
            words = list(feature.vocabulary.words[:EXAMPLE_WORDS])
            row[feature.name] = words if feature.type == "list" else " ".join(words)
            continue
        values = medians[model.design.layout.elements[f]].tolist()
        if feature.type == "vector":
            row[feature.name] = values
        else:
            row[feature.name] = (
                show_measure(feature, values[0]) if feature.type == "date" else as_label(values[0], "number")
            )
    return row
