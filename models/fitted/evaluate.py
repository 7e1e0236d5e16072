"""Scoring a model on a new table: its metrics, its features' drift, and how a second model compares."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np
from scipy.special import stdtrit

from models.arrays import Array, Mask
from models.compute.block import Block, split_rows
from models.compute.engine import add_each
from models.errors import (
    InvalidOptionError,
    TooFewRowsError,
    UnknownColumnError,
    UnusableColumnError,
    ValueRefusedError,
)
from models.evaluation.scored import Scored
from models.families.family import Family
from models.fitted.model import Model
from models.fitted.predictions import Predictions
from models.fitted.report import Comparison, Evaluation
from models.names import quote, quote_all, suggest
from models.notices import ModelWarning, Notice, merge_notices, warn_of_rows
from models.spec.columns import Columns
from models.table import Cells, ColumnType, Table, as_array, find_missing
from models.terms.inputs import Rows
from models.terms.vocabulary import TEXT_CELLS

MOST_SCORES = 20_000_000
"""Beyond this, metrics are of every so-manieth row; drift still counts them all."""

Predict = Callable[[Rows], Predictions]


@dataclass(frozen=True)
class _Part:
    """What one range of rows gives."""

    tallies: tuple[Array, ...]
    notices: list[Notice]
    scored: Scored | None = None
    usable: Mask | None = None


@np.errstate(all="ignore")
def evaluate(
    model: Model,
    table: Table,
    *,
    against: Model | None = None,
    against_table: Table | None = None,
    predictors: Sequence[Predict] = (),
) -> Evaluation:
    """The table's columns must have been read by the models' types.

    `against_table` has the same rows as `against` reads them, where that differs.
    `predictors` stand in for the models' own `predict`, in their order.
    """
    predictors = predictors or [own.predict for own in (model, against) if own]
    if not table.rows:
        raise TooFewRowsError("The table has no rows to evaluate. Add some.")
    if against:
        _check_comparable(model, against)
    layout = model.design.layout
    ranges = split_rows(
        table.rows,
        layout.width + TEXT_CELLS * len(layout.vocabularies) + len(model.features) + len(model.slots),
    )
    step = -(-table.rows * len(model.slots) // MOST_SCORES)
    parts = _read(model, predictors[0], table, ranges, step, needs_target=against is not None)
    tallies = reduce(add_each, (part.tallies for part in parts))
    drifts, shifts = zip(*model.distributions.compare(model.design, tallies, table.rows), strict=True)
    notices = merge_notices((span.start, part.notices) for span, part in zip(ranges, parts, strict=True))
    scored, usable = _join(parts)
    other, other_usable = (
        _join(_read(against, predictors[1], against_table or table, ranges, step, needs_target=True))
        if against
        else (None, usable)
    )
    usable = usable & other_usable
    metrics, comparison = None, None
    if scored and usable.any():
        own = _unfold(model.family, scored.keep(usable))
        metrics = model.family.measure(own, model.thresholds)
        if against and other:
            other = replace(other, weights=scored.weights, counts=scored.counts)
            comparison = _compare(own, _unfold(against.family, other.keep(usable)), model, against)
    elif against:
        raise TooFewRowsError(
            "No row has a target that both versions know, so they can't be compared. Add such rows."
        )
    warnings = [*filter(None, shifts), *notices]
    return Evaluation(
        rows=table.rows, metrics=metrics, drift=list(drifts), against=comparison, warnings=warnings
    )


def _check_comparable(model: Model, other: Model) -> None:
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
) -> list[_Part]:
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
            parts.append(_read_range(model, predict, cells, span, step))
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


def _read_range(model: Model, predict: Predict, cells: dict[str, Cells], span: range, step: int) -> _Part:
    layout, family, lacking = model.design.layout, model.family, dict[str, Mask]()
    if has_target := family.name in cells:
        family.check_new_rows(cells)
        lacking = {name: find_missing(cells[name]) for name in family.columns}
        for (_, name), where in (model.weighing.screen(cells, 0) | family.screen(cells, 0)).items():
            lacking[name] = lacking.get(name, False) | where
        # A row with no exposure has no prediction either, but is only left out.
        cells |= {name: np.where(lacking[name], 1, as_array(cells[name])) for name in family.offsets}
    rows = model.gather(cells)
    predictions = predict(rows)
    notices, x = predictions.warnings, layout.measures(rows)
    tallies = model.distributions.tally(model.design, x, rows)
    if not has_target:
        return _Part(tallies, notices)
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
    return _Part(tallies, notices, scored, usable[chosen])


def _unfold(family: Family, scored: Scored) -> Scored:
    rows = np.arange(scored.rows)
    own = family.unfold(Block(scored.score, [], scored.y, scored.weights, 0, rows, scored.counts))
    assert own.positions is not None
    return replace(scored.keep(own.positions), y=own.y, weights=own.weights, counts=own.counts)


def _join(parts: list[_Part]) -> tuple[Scored | None, Mask]:
    scored = [part.scored for part in parts if part.scored]
    if not scored:
        return None, np.zeros(0, dtype=bool)
    return Scored.join(scored), np.concatenate([part.usable for part in parts if part.usable is not None])


def _compare(scored: Scored, other: Scored, model: Model, against: Model) -> Comparison:
    """Paired by row, which cancels the noise that both models share. Both are held to one loss."""
    loss = model.family.loss_name
    if loss != against.family.loss_name:
        loss, gaps = (
            "squared_error",
            (scored.predicted - scored.actual)[0] ** 2 - (other.predicted - other.actual)[0] ** 2,
        )
    elif loss == "deviance":
        gaps = scored.losses - replace(other, response=model.family).losses
    else:
        gaps = scored.losses - other.losses
    difference, error = scored.mean_with_error(gaps)
    margin = float(stdtrit(scored.observations - 1, 0.975)) * error if scored.observations > 1 else None
    return Comparison(
        metrics=against.family.measure(other, against.thresholds),
        loss=loss,
        difference=difference,
        lower=None if margin is None else difference - margin,
        upper=None if margin is None else difference + margin,
        better=margin is not None and difference + margin < 0,
    )
