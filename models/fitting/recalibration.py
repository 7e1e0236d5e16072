"""A model with the same terms, and a fresh level, slope, threshold and spread from new rows.

The line is folded into the weights, so the result predicts, explains and exports as any other model does.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from time import perf_counter

import numpy as np

from models.compute.basis import INTERCEPT
from models.compute.workers import Resources, start_workers
from models.errors import InvalidOptionError, TooFewRowsError
from models.evaluation.diagnosis import diagnose_held_out
from models.evaluation.scored import Scored
from models.families.calibration import MOST_ITERATIONS, Lines
from models.families.family import Family
from models.fitted.effects import Effect
from models.fitted.evaluate import score_table, unfold
from models.fitted.model import Model
from models.fitted.report import CalibrationLine, FitMetrics, Report, SolverReport
from models.fitting.fit import Fit
from models.fitting.holdout import deal_rows
from models.inference.coefficients import Coefficient, Inference
from models.inference.intervals import measure_coverage
from models.names import count_of, quote, quote_all
from models.notices import ModelWarning, Notice, warn
from models.shapes import Label
from models.spec.options import Options
from models.table import Table

FEWEST_ROWS = 30
FRESH_OPTIONS = frozenset({"threshold", "folds", "group", "time", "seed"})
"""Those that bear on a recalibration. The others shaped the terms."""

_NO_ERRORS = "These are an earlier version's coefficients, rescaled on other rows. See that version's errors."
_UNFIT = "these rows lack a class or a second value, or the scores rank them no better than chance"


def recalibrate(old: Fit, table: Table, options: Options, resources: Resources) -> Fit:
    """`table` must have been read by the model's types, and have no target in a row that it was trained on."""
    started, family = perf_counter(), with_threshold(old.model.family, options)
    whole = score_table(old.model, table, resources.memory_bytes)
    assert whole.positions is not None
    if whole.observations < FEWEST_ROWS:
        raise TooFewRowsError(
            f"The table has {count_of(whole.observations, 'usable row')} that the version was not trained on, "
            f"and recalibrating needs {FEWEST_ROWS}. Add new rows with the target."
        )
    keep = np.zeros(table.rows, dtype=bool)
    keep[whole.positions] = True
    with start_workers(replace(resources, spread=None)) as workers:
        deal, validation = deal_rows(table, old.model, options, keep, workers)
        rows = unfold(family, replace(whole, folds=deal.folds[whole.positions]))
        lines, unfit = _find_lines(family, rows)
        if len(unfit) == len(family.scored_classes):
            raise TooFewRowsError(
                f"The version can't be recalibrated: {_UNFIT}. Add rows, or train it again."
            )
        training = validation.training_folds(np.unique(rows.folds).tolist())
        parts = [
            _find_lines(family, rows.keep(np.isin(rows.folds, list(others))))[0].apply(
                rows.keep(rows.folds == fold)
            )
            for fold, others in training.items()
        ]
        held_out = Scored.join(parts) if parts else None
        lines = _pin(lines, old.model)
        train = lines.apply(rows)
        thresholds, notices = family.choose_thresholds(held_out)
        learn_spread = family.learn_smooth_spread if old.report.effects else family.learn_spread
        spread = learn_spread(held_out, old.model.design.slots) if held_out else None
        every_fold = frozenset(np.unique(rows.folds).tolist())
        constant = (held_out or train).with_constant(train, training or dict.fromkeys(every_fold, every_fold))
        validated = None
        if held_out:
            added: dict[str, object] = {"tuned": family.goal is not None}
            added |= {"coverage": measure_coverage(family, spread, held_out)} if spread else {}
            validated = family.measure(held_out, thresholds).model_copy(update=added)
            notices += diagnose_held_out(
                train, held_out, constant, family.loss_name.replace("_", " "), family.columns
            )
            notices += family.diagnose_held_out(validated, train)
        metrics = FitMetrics(
            train=family.measure(train, thresholds),
            validation=validated,
            baseline=family.measure(constant, thresholds, constant=True),
        )
    offset = 0.0 if old.model.design.offset is None else old.model.design.offset
    slots = lines.slopes[:, None] * (old.model.slots - offset) + offset
    slots[:, 0] += lines.intercepts
    losses = [own.mean(own.losses) for own in (rows, train)]
    fresh = options.model_dump(mode="json", include=set(FRESH_OPTIONS)) | {"folds": len(training)}
    changes = {
        "options": old.report.options | fresh | _resolved_threshold(family, thresholds),
        "rows_used": whole.rows,
        "rows_dropped": table.rows - whole.rows,
        "coefficients": _rescale_coefficients(old.report, family, lines),
        "effects": old.report.effects and [_rescale_effect(own, family, lines) for own in old.report.effects],
        "inference": Inference(distribution=None, degrees_of_freedom=None, reason=_NO_ERRORS),
        "calibration_lines": list(_list_lines(family, lines)),
        "metrics": metrics,
        "periods": None,
        "search": None,
        "path": None,
        "solver": SolverReport(
            name="recalibration",
            converged=lines.iterations < MOST_ITERATIONS,
            iterations=lines.iterations,
            objective=losses[1],
            loss_curve=losses,
            seconds=perf_counter() - started,
            engine="threads",
        ),
        "warnings": [*_warn(family, options, unfit), *notices, *deal.notices],
    }
    report = Report(**{name: getattr(old.report, name) for name in Report.model_fields} | changes)
    return Fit(replace(old.model, slots=slots, thresholds=thresholds, spread=spread), report)


def with_threshold(family: Family, options: Options) -> Family:
    """A stored family has no wish for a threshold."""
    if options.threshold is None:
        return family
    if "threshold" not in family.options:
        raise InvalidOptionError(f"This {family.type} model can't use `threshold`. Leave it out.")
    wishing = replace(family, **{"threshold": options.threshold})  # type: ignore[arg-type]  # noqa: PIE804
    if wishing.goal and options.folds == 0:
        raise InvalidOptionError(
            "Choosing `threshold` needs held-out rows, but `folds` is 0. Leave `folds` out."
        )
    return wishing


def _resolved_threshold(family: Family, thresholds: Sequence[float]) -> dict[str, object]:
    return {name: own for name, own in family.resolved_options(thresholds).items() if name == "threshold"}


def _find_lines(family: Family, rows: Scored) -> tuple[Lines, list[Label | None]]:
    """Also gives the classes of the scores that stay as they were. A falling line would turn every term round."""
    found = [own if own and own.slopes[0] > 0 else None for own in family.calibrate(rows)]
    size = len(rows.score) // len(found)
    lines = [own or Lines(np.zeros(size), np.ones(size)) for own in found]
    joined = Lines(
        np.concatenate([own.intercepts for own in lines]),
        np.concatenate([own.slopes for own in lines]),
        max(own.iterations for own in lines),
    )
    return joined, [label for k, label in enumerate(family.scored_classes) if found[k // size] is None]


def _pin(lines: Lines, model: Model) -> Lines:
    """Where only differences of scores matter, a class whose weights were pinned at 0 stays so."""
    family, pinned = model.family, ~model.slots.any(axis=1)
    if family.outcome.exclusive and not family.shares_slopes and pinned.any():
        return replace(lines, intercepts=lines.intercepts - lines.intercepts[pinned.argmax()])
    return lines


def _score_of(family: Family, row: Coefficient | Effect) -> int:
    label = row.class_ if row.quantile is None else row.quantile
    return 0 if label is None else list(family.scored_classes).index(label)


def _list_lines(family: Family, lines: Lines) -> Iterator[CalibrationLine]:
    labels = [None] if family.shares_slopes else family.scored_classes
    for label, intercept, slope in zip(labels, lines.intercepts, lines.slopes, strict=False):
        named = {"class_": None, "quantile": label} if family.quantile_levels else {"class_": label}
        yield CalibrationLine.model_validate({**named, "intercept": intercept, "slope": slope})


def _rescale_coefficients(report: Report, family: Family, lines: Lines) -> list[Coefficient]:
    rows = list(report.coefficients)
    if not report.options.get("intercept", True) and not any(own.term == INTERCEPT.name for own in rows):
        firsts = {_score_of(family, own): own for own in reversed(rows)}
        zero = {"term": INTERCEPT.name, "estimate": 0.0}
        rows = sorted(
            [*(own.model_copy(update=zero) for own in firsts.values()), *rows],
            key=lambda own: _score_of(family, own),
        )
    cuts = len(rows) - len(lines.slopes) if family.shares_slopes else len(rows)
    rescaled = []
    for place, own in enumerate(rows):
        k = _score_of(family, own)
        # A cut point is an intercept negated, and they come last.
        sign = -1 if place >= cuts else own.term == INTERCEPT.name
        estimate = float(lines.slopes[k] * own.estimate + sign * lines.intercepts[k])
        ratio = (
            float(np.exp(estimate))
            if own.ratio is not None and estimate < np.log(np.finfo(float).max)
            else None
        )
        rescaled.append(
            Coefficient(
                term=own.term, class_=own.class_, quantile=own.quantile, estimate=estimate, ratio=ratio
            )
        )
    return rescaled


def _rescale_effect(effect: Effect, family: Family, lines: Lines) -> Effect:
    slope = float(lines.slopes[_score_of(family, effect)])

    def scale(values: Sequence[float]) -> list[float]:
        return [slope * value for value in values]

    curves = {name: scale(getattr(effect, name)) for name in ("values", "lower", "upper")}
    sizes = {"importance": slope * effect.importance, "missing": effect.missing and slope * effect.missing}
    return effect.model_copy(update=curves | sizes)


def _warn(family: Family, options: Options, unfit: Sequence[Label | None]) -> Iterator[Notice]:
    if unfit:
        message = f"The scores of {quote_all(unfit)} stay as they were: {_UNFIT}. Add rows, or train again."
        yield warn(ModelWarning.RECALIBRATION_LIMITED, message, family.columns, len(unfit))
    if options.class_weight is not None and not family.goal:
        message = (
            f"Recalibrating undoes `class_weight`, so the rarer classes of {quote(family.name)} are predicted "
            "less often. Set a wish in `threshold`, such as a recall, or train again."
        )
        yield warn(ModelWarning.RECALIBRATION_LIMITED, message, family.columns)
