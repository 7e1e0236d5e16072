"""Scoring a model on a new table: its metrics, its features' drift, and how a second model compares."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np
from scipy.special import stdtrit

from models.arrays import Array, Mask
from models.columns import Columns
from models.design.loading import split_rows
from models.engine import add_each
from models.errors import (
    InvalidOptionError,
    InvalidWeightsError,
    NotPositiveError,
    TooFewRowsError,
    UnknownColumnError,
    UnusableColumnError,
    ValueRefusedError,
)
from models.model import Model
from models.names import quote, quote_all, suggest
from models.notices import ModelWarning, Notice, merge_notices, warn_of_rows
from models.report import Comparison, Evaluation
from models.statistics.metrics import measure
from models.statistics.scores import Scored
from models.table import Cells, ColumnType, Table, as_array, find_missing

MOST_SCORES = 20_000_000
"""Beyond this, metrics are of every so-manieth row; drift still counts them all."""


@dataclass(frozen=True)
class _Part:
    """What one range of rows gives."""

    tallies: tuple[Array, ...]
    notices: list[Notice]
    scored: Scored | None = None
    usable: Mask | None = None


@np.errstate(all="ignore")
def evaluate(model: Model, table: Table, *, against: Model | None = None) -> Evaluation:
    """The table's columns must have been read by the models' types."""
    if not table.rows:
        raise TooFewRowsError("The table has no rows to evaluate. Add some.")
    if against:
        _check_comparable(model, against)
    ranges = split_rows(table.rows, model.encoding.inputs.width + len(model.features) + len(model.slots))
    step = -(-table.rows * len(model.slots) // MOST_SCORES)
    parts = _read(model, table, ranges, step, needs_target=against is not None)
    tallies = reduce(add_each, (part.tallies for part in parts))
    drifts, shifts = zip(*model.distributions.compare(model.encoding, tallies, table.rows), strict=True)
    notices = merge_notices((span.start, part.notices) for span, part in zip(ranges, parts, strict=True))
    scored, usable = _join(parts)
    other, other_usable = (
        _join(_read(against, table, ranges, step, needs_target=True)) if against else (None, usable)
    )
    usable = usable & other_usable
    metrics, comparison = None, None
    if scored and usable.any():
        scored = scored.keep(usable)
        metrics = measure(scored, model.thresholds)
        if against and other:
            comparison = _compare(scored, replace(other.keep(usable), weights=scored.weights), against)
    elif against:
        raise TooFewRowsError(
            "No row has a target that both versions know, so they can't be compared. Add such rows."
        )
    warnings = [*filter(None, shifts), *notices]
    return Evaluation(
        rows=table.rows, metrics=metrics, drift=list(drifts), against=comparison, warnings=warnings
    )


def _check_comparable(model: Model, other: Model) -> None:
    def describe(own: Model) -> tuple[list[str], list[str] | None]:
        return sorted(own.target.columns), sorted(own.class_keys) if own.type == "multilabel" else None

    if describe(model) != describe(other) or model.target.is_regression != other.target.is_regression:
        raise InvalidOptionError(
            f"The two versions predict different things: a {model.type} model of {quote_all(model.target.columns)} "
            f"and a {other.type} model of {quote_all(other.target.columns)}. Compare versions of the same target "
            "and labels."
        )


def _read(
    model: Model, table: Table, ranges: Iterable[range], step: int, *, needs_target: bool
) -> list[_Part]:
    columns = Columns(table.columns)
    wanted: dict[str, ColumnType] = {feature.name: feature.type for feature in model.features}
    if needs_target or any(map(columns.get, model.target.columns)):
        wanted |= model.target.columns
    if model.weights_column and (weights := columns.get(model.weights_column)):
        wanted[model.weights_column] = "boolean" if weights.type == "boolean" else "number"
    names = {name: _locate(columns, name, kind) for name, kind in wanted.items()}
    parts = []
    for span in ranges:
        found = table.read(list(dict.fromkeys(names.values())), span.start, span.stop)
        try:
            parts.append(_read_range(model, {name: found[own] for name, own in names.items()}, span, step))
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


def _read_range(model: Model, cells: dict[str, Cells], span: range, step: int) -> _Part:
    rows, inputs, target = model.gather(cells), model.encoding.inputs, model.target
    x, codes = inputs.measures(rows), inputs.codes(rows)
    notices = model.screen.check(rows, x, codes)[0]
    tallies = model.distributions.tally(model.encoding, x, codes)
    if target.name not in cells:
        return _Part(tallies, notices)
    if target.log and (wrong := as_array(cells[target.name]) <= 0).any():
        remedy = "The model takes its logarithm, so correct or remove those rows."
        raise NotPositiveError.at(target.name, wrong.nonzero()[0], "is not positive", remedy)
    lacking = {name: find_missing(cells[name]) for name in target.columns}
    if model.weights_column and rows.weights is not None:
        if (rows.weights < 0).any():
            raise InvalidWeightsError(
                f"Column {quote(model.weights_column)} has negative weights. Correct them."
            )
        lacking[model.weights_column] = ~(rows.weights > 0)
    usable = ~np.any(list(lacking.values()), axis=0)
    for name, where in lacking.items():
        if where.any():
            message = f"Rows with no usable value in column {quote(name)} are left out of the metrics."
            notices.append(warn_of_rows(ModelWarning.ROWS_DROPPED, message, name, where))
    y, unseen = target.encode(cells)
    if (unseen := unseen & usable).any():
        of_lists = target.type == "multilabel" and not target.positives
        fate = (
            "such labels are ignored"
            if of_lists
            else "such rows are left out of the metrics, which flatters them"
        )
        message = (
            f"Target {quote(target.name)} has values that training never saw; {fate}. Train again with them."
        )
        notices.append(warn_of_rows(ModelWarning.UNKNOWN_CLASS, message, target.name, unseen))
        usable &= of_lists | ~unseen
    chosen = slice(-span.start % step, None, step)
    weights = None if rows.weights is None else rows.weights[chosen].copy()
    score = model.score(x, codes)[:, chosen].copy()
    scored = Scored(target, y[:, chosen].copy(), score, weights, np.zeros(score.shape[1], dtype=np.int8))
    return _Part(tallies, notices, scored, usable[chosen])


def _join(parts: list[_Part]) -> tuple[Scored | None, Mask]:
    scored = [part.scored for part in parts if part.scored]
    if not scored:
        return None, np.zeros(0, dtype=bool)
    return Scored.join(scored), np.concatenate([part.usable for part in parts if part.usable is not None])


def _compare(scored: Scored, other: Scored, against: Model) -> Comparison:
    """Paired by row, which cancels the noise that both models share."""
    difference, error = scored.mean_with_error(scored.losses - other.losses)
    margin = float(stdtrit(scored.rows - 1, 0.975)) * error if scored.rows > 1 else None
    return Comparison(
        metrics=measure(other, against.thresholds),
        loss="squared_error" if scored.target.is_regression else "log_loss",
        difference=difference,
        lower=None if margin is None else difference - margin,
        upper=None if margin is None else difference + margin,
        better=margin is not None and difference + margin < 0,
    )
