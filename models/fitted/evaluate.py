"""Scoring a model on a new table: its metrics, its features' drift, and how a second model compares."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce

import numpy as np
import scipy

from models.arrays import Array, Integers, Mask
from models.compute.block import Block, split_rows
from models.compute.engine import add_each
from models.errors import (
    InvalidOptionError,
    TooFewRowsError,
    UnknownColumnError,
    UnusableColumnError,
    ValueRefusedError,
)
from models.evaluation.degradation import MeanLoss, Promise
from models.evaluation.metrics import Metrics, single_numbers
from models.evaluation.scored import Scored
from models.families.family import Family, LossName
from models.fitted.model import Model
from models.fitted.predictions import Predictions
from models.fitted.report import Comparison, Evaluation, IntervalMetrics, Segment
from models.names import quote, quote_all, suggest
from models.notices import ModelWarning, Notice, merge_notices, warn, warn_of_rows
from models.shapes import Label
from models.spec.columns import Columns
from models.table import Cells, ColumnType, Table, as_array, find_missing
from models.terms.inputs import Rows
from models.terms.vocabulary import TEXT_CELLS

MOST_SCORES = 20_000_000
"""Beyond this, metrics are of every so-manieth row; drift still counts them all."""
BYTES_A_ROW, BYTES_A_SCORE = 400, 200
"""With the working copies that folds and metrics make."""
LEAST_MEMORY_BYTES = 100_000_000

Predict = Callable[[Rows], Predictions]


@dataclass(frozen=True)
class Segments:
    """Row i has the value `values[codes[i]]`."""

    values: Sequence[Label | None]
    codes: Integers


@dataclass(frozen=True)
class ScoredRange:
    """What one range of rows gives."""

    tallies: tuple[Array, ...]
    notices: list[Notice]
    scored: Scored | None = None
    usable: Mask | None = None
    bounds: Array | None = None
    """`[2, n]`"""


@dataclass(frozen=True)
class _Answers:
    """A model's, to the rows that are scored."""

    model: Model
    scored: Scored
    thresholds: list[float]
    bounds: Array | None

    def keep(self, where: Mask) -> Scored:
        return unfold(self.model.family, self.scored.keep(where))

    def measure(self, where: Mask) -> Metrics:
        return self.model.family.measure(self.keep(where), self.thresholds)

    def measure_interval(self, where: Mask, level: float | None) -> IntervalMetrics | None:
        """As in validation, a row counts by its frequency. Its weight has already set its width."""
        if level is None or self.bounds is None:
            return None
        own, (lower, upper) = self.scored.keep(where), self.bounds[:, where]
        covered = (lower <= own.actual[0]) & (own.actual[0] <= upper)
        coverage, width = np.average([covered, upper - lower], axis=1, weights=own.counts)
        return IntervalMetrics(level=level, coverage=coverage, mean_width=width)


@np.errstate(all="ignore")
def evaluate(
    model: Model,
    table: Table,
    *,
    against: Model | None = None,
    against_table: Table | None = None,
    predictors: Sequence[Predict] = (),
    threshold: float | None = None,
    interval: float | None = None,
    segments: Segments | None = None,
    trained_on: Sequence[Mask | None] = (),
    promise: Promise | None = None,
    training_loss: float | None = None,
) -> Evaluation:
    """The table's columns must have been read by the models' types.

    `against_table` has the same rows as `against` reads them, where that differs.
    `predictors` stand in for the models' own `predict`, in their order, and the first must give the `interval`.
    `trained_on` marks each model's training rows, which count in a verdict only if no others are left.
    Where the first's are unknown, its `training_loss` limits what they can be worth.
    """
    predictors = predictors or [
        partial(own.predict, threshold=threshold, interval=level)
        for own, level in ((model, interval), (against, None))
        if own
    ]
    if not table.rows:
        raise TooFewRowsError("The table has no rows to evaluate. Add some.")
    if against:
        check_comparable(model, against)
    ranges, step = _plan(model, table)
    parts = _read(model, predictors[0], table, ranges, step, needs_target=against is not None)
    tallies = reduce(add_each, (part.tallies for part in parts))
    drifts, shifts = zip(*model.distributions.compare(model.design, tallies, table.rows), strict=True)
    notices = merge_notices((span.start, part.notices) for span, part in zip(ranges, parts, strict=True))
    warnings = [*filter(None, shifts), *notices]
    own, usable = _join(model, parts, threshold)
    other = None
    if own and against:
        parts = _read(against, predictors[1], against_table or table, ranges, step, needs_target=True)
        other, other_usable = _join(against, parts, threshold)
        assert other is not None
        weighed = replace(other.scored, weights=own.scored.weights, counts=own.scored.counts)
        other, usable = replace(other, scored=weighed), usable & other_usable
        if not usable.any():
            raise TooFewRowsError(
                "No row has a target that both versions know, so they can't be compared. Add such rows."
            )
    by_segment = segments and list(_measure_segments(segments, step, own, other, usable, interval))
    if not (own and usable.any()):
        return Evaluation(
            rows=table.rows,
            metrics=None,
            drift=list(drifts),
            against=None,
            segments=by_segment,
            warnings=warnings,
        )
    unseen = [usable if marks is None else usable & ~marks[::step] for marks in trained_on] or [usable]
    if absent := [name for name in model.weighing.columns if not Columns(table.columns).get(name)]:
        warnings.append(_warn_of_weights(absent))
    elif promise and unseen[0].any() and (worse := promise.check(MeanLoss.of(own.keep(unseen[0])))):
        warnings.insert(0, worse)
    doubt = training_loss if trained_on and trained_on[0] is None else None
    return Evaluation(
        rows=table.rows,
        metrics=own.measure(usable),
        drift=list(drifts),
        against=other and _compare(own, other, usable, unseen, promise, doubt),
        interval=own.measure_interval(usable, interval),
        segments=by_segment,
        warnings=warnings,
    )


def _measure_segments(
    segments: Segments,
    step: int,
    own: _Answers | None,
    other: _Answers | None,
    usable: Mask,
    interval: float | None,
) -> Iterator[Segment]:
    sizes = np.bincount(segments.codes).tolist()
    for code, (value, rows) in enumerate(zip(segments.values, sizes, strict=True)):
        if own and (where := usable & (segments.codes[::step] == code)).any():
            yield Segment(
                value=value,
                rows=rows,
                metrics=single_numbers(own.measure(where)),
                against=other and single_numbers(other.measure(where)),
                interval=own.measure_interval(where, interval),
            )
        else:
            yield Segment(value=value, rows=rows, metrics=None)


def _warn_of_weights(absent: list[str]) -> Notice:
    message = (
        f"Training weighed its rows by {quote_all(absent)}, which this table lacks. Every row here counts as 1, "
        "so these metrics can't be compared with validation's. Add the column."
    )
    return warn(ModelWarning.WEIGHTS_ABSENT, message, absent)


@np.errstate(all="ignore")
def score_table(model: Model, table: Table, memory_bytes: int) -> Scored:
    """The rows that have a target which the model knows, with their positions. They are not yet unfolded.

    They are an even sample, where working with them all would take more than `memory_bytes`.
    """
    ranges, step = _plan(model, table)
    needed = table.rows * (BYTES_A_ROW + BYTES_A_SCORE * len(model.slots))
    step = max(step, -(-needed // max(memory_bytes, LEAST_MEMORY_BYTES)))
    answers, usable = _join(model, _read(model, model.predict, table, ranges, step, needs_target=True), None)
    assert answers is not None
    return replace(answers.scored, positions=np.arange(0, table.rows, step)).keep(usable)


def _plan(model: Model, table: Table) -> tuple[Sequence[range], int]:
    """The ranges to read, and the step between the rows that are scored."""
    layout = model.design.layout
    ranges = split_rows(
        table.rows,
        layout.width + TEXT_CELLS * len(layout.vocabularies) + len(model.features) + len(model.slots),
    )
    step = -(-table.rows * len(model.slots) // MOST_SCORES)
    return ranges, step


def check_comparable(model: Model, other: Model) -> None:
    def describe(own: Model) -> object:
        family = own.family
        return (
            sorted(family.columns),
            bool(own.classes),
            family.trials,
            family.several_targets and sorted(own.class_keys),
        )

    if model.quantile_keys and other.quantile_keys and model.quantile_keys != other.quantile_keys:
        raise InvalidOptionError(
            "The two versions predict different quantiles, whose losses can't be compared. "
            "Train both with the same `quantiles`."
        )
    if describe(model) != describe(other):
        first, second = (f"a {o.family.type} model of {quote_all(o.family.columns)}" for o in (model, other))
        raise InvalidOptionError(
            f"The two versions predict different things: {first} and {second}. "
            "Compare versions of the same target and labels."
        )


def _read(
    model: Model, predict: Predict, table: Table, ranges: Iterable[range], step: int, *, needs_target: bool
) -> list[ScoredRange]:
    columns = Columns(table.columns)
    wanted: dict[str, ColumnType] = {feature.name: feature.type for feature in model.features}
    if needs_target or any(map(columns.get, model.family.columns)):
        wanted |= model.family.columns
    for name in model.weighing.columns:
        if column := columns.get(name):
            wanted[name] = "boolean" if column.type == "boolean" else "number"
    if model.family.trials and model.family.name in wanted:
        wanted[model.family.trials] = "number"
    names = {name: _locate(columns, name, kind) for name, kind in wanted.items()}
    parts = []
    for span in ranges:
        found = table.read(list(dict.fromkeys(names.values())), span.start, span.stop)
        try:
            cells = {name: found[own] for name, own in names.items()}
            parts.append(score_range(model, predict, cells, span, step))
        except ValueRefusedError as error:
            raise error.from_row(span.start) from None
    return parts


def _locate(columns: Columns, name: str, kind: ColumnType) -> str:
    column = columns.get(name)
    if column is None:
        advice = suggest(name, (own.name for own in columns.all)) or " Add it to the table."
        raise UnknownColumnError(f"The table has no column {quote(name)}, which the model needs.{advice}")
    if column.type != kind:
        raise UnusableColumnError(
            f"Column {quote(name)} is of type {column.type}, but the model needs {kind}. Set the read option `types`."
        )
    return column.name


def score_range(
    model: Model, predict: Predict, cells: dict[str, Cells], span: range, step: int
) -> ScoredRange:
    layout, family, lacking = model.design.layout, model.family, dict[str, Mask]()
    if has_target := family.name in cells:
        family.check_new_rows(cells)
        lacking = {name: find_missing(cells[name]) for name in family.columns}
        for (_, name), where in (model.weighing.screen(cells, 0) | family.screen(cells, 0)).items():
            lacking[name] = lacking.get(name, False) | where
        # A row with no exposure has no prediction either, but is only left out.
        cells |= {name: np.where(lacking[name], 1, as_array(cells[name])) for name in family.offsets}
    rows = model.gather(cells)
    if (
        rows.weights is not None and model.weights_column in lacking
    ):  # Nor has one without weight an interval.
        rows.weights = np.where(lacking[model.weights_column], 1, rows.weights)
    predictions = predict(rows)
    notices, x = predictions.warnings, layout.measures(rows)
    tallies = model.distributions.tally(model.design, x, rows)
    if not has_target:
        return ScoredRange(tallies, notices)
    usable = ~np.any(list(lacking.values()), axis=0)
    for name, where in lacking.items():
        if where.any():
            message = f"Rows with no usable value in column {quote(name)} are left out of the metrics."
            notices.append(warn_of_rows(ModelWarning.ROWS_DROPPED, message, name, where))
    y, unseen = family.encode(cells)
    if (unseen := unseen & usable).any():
        fate = (
            "such labels are ignored"
            if family.holds_lists
            else "such rows are left out of the metrics, which flatters them"
        )
        message = (
            f"Target {quote(family.name)} has values that training never saw; {fate}. Train again with them."
        )
        notices.append(warn_of_rows(ModelWarning.UNKNOWN_CLASS, message, family.name, unseen))
        usable &= family.holds_lists | ~unseen
    chosen = np.arange(-span.start % step, len(span), step)
    weights, counts = model.weighing.read(cells, chosen)
    offset = layout.with_logs(x)[layout.offsets].sum(axis=0)[chosen] if layout.offsets else None
    folds = np.zeros(len(chosen), dtype=np.int8)
    scored = Scored(family, y[:, chosen], predictions.score[:, chosen], weights, folds, None, counts, offset)
    bounds = predictions.bounds
    ends = None if bounds is None else np.stack([bounds.lower, bounds.upper])[:, chosen]
    return ScoredRange(tallies, notices, scored, usable[chosen], ends)


def unfold(family: Family, scored: Scored) -> Scored:
    rows = np.arange(scored.rows)
    block = Block(scored.score, [], scored.y, scored.weights, 0, rows, scored.counts)
    if (own := family.unfold(block)) is block:
        return scored
    assert own.positions is not None
    return replace(scored.keep(own.positions), y=own.y, weights=own.weights, counts=own.counts)


def _join(model: Model, parts: list[ScoredRange], threshold: float | None) -> tuple[_Answers | None, Mask]:
    scored = [part.scored for part in parts if part.scored]
    if not scored:
        return None, np.zeros(0, dtype=bool)
    thresholds = model.thresholds if threshold is None else [threshold] * len(model.thresholds)
    bounds = [part.bounds for part in parts if part.bounds is not None]
    answers = _Answers(model, Scored.join(scored), thresholds, np.hstack(bounds) if bounds else None)
    return answers, np.concatenate([part.usable for part in parts if part.usable is not None])


def _compare(
    own: _Answers,
    rival: _Answers,
    usable: Mask,
    unseen: Sequence[Mask],
    promise: Promise | None,
    training_loss: float | None,
) -> Comparison:
    """Paired by row, which cancels the noise that both models share. Both are held to one loss.

    `training_loss` is given if any of the rows may be the first model's training rows.
    """
    fresh = np.asarray(np.all(unseen, axis=0))
    where = fresh if fresh.any() else usable
    scored, other, family = own.keep(where), rival.keep(where), own.model.family
    loss, losses, rival_losses = compare_losses(scored, other, family, rival.model.family)
    difference, lower, upper = judge_gaps(scored, losses - rival_losses)
    # Beating a rival on the rival's own training rows is a win all the same.
    handicap = 0 if unseen[0][where].all() else _find_handicap(scored, loss, promise)
    if training_loss is not None and promise and promise.name == loss:
        # On new rows it would do about as in validation, and this is near 0.
        handicap = max(promise.loss - max(scored.mean(losses), training_loss), 0)
    return Comparison(
        metrics=rival.measure(usable),
        loss=loss,
        difference=difference,
        lower=lower,
        upper=upper,
        better=upper is not None and upper + handicap < 0,
        rows=scored.observations if fresh.any() else 0,
    )


def compare_losses(
    scored: Scored, other: Scored, family: Family, rival: Family
) -> tuple[LossName, Array, Array]:
    """The one loss that two models are held to, and each row's under either."""
    loss = family.loss_name
    if loss != rival.loss_name:
        return (
            "squared_error",
            (scored.predicted - scored.actual)[0] ** 2,
            (other.predicted - other.actual)[0] ** 2,
        )
    return loss, scored.losses, (replace(other, response=family) if loss == "deviance" else other).losses


def judge_gaps(scored: Scored, gaps: Array) -> tuple[float, float | None, float | None]:
    """The paired test: the mean of the rows' `gaps`, and its 95% bounds."""
    difference, error = scored.mean_with_error(gaps)
    if scored.observations < 2:
        return difference, None, None
    margin = float(scipy.special.stdtrit(scored.observations - 1, 0.975)) * error
    return difference, difference - margin, difference + margin


def _find_handicap(scored: Scored, loss: str, promise: Promise | None) -> float:
    """For a model that is judged on its own training rows: twice what validation shows that to be worth.

    Once takes away the bias, and once more allows for the noise of validation, whose rows are not kept.
    """
    if promise is None or promise.name != loss or scored.observations < promise.rows:
        return np.inf
    return 2 * max(promise.loss - scored.mean(scored.losses), 0)
