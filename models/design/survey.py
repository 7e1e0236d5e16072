"""One pass over the table that finds which rows are usable and what their values are like."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial, reduce

import numpy as np

from models.arrays import Array, Mask
from models.design.encoding import Input, Inputs
from models.design.levels import Counts, Levels
from models.design.target import as_lists, holds_lists
from models.engine import Workers
from models.errors import (
    Fault,
    InvalidWeightsError,
    MissingValueError,
    NotPositiveError,
    OutOfRangeError,
)
from models.names import quote
from models.plan import Plan
from models.table import Cells, Table, as_array, as_flat, find_missing

LARGEST_VALUE = 1e100
"""Squares of values, summed over many rows, must stay finite."""
SAMPLE_ROWS = 10_000
SAMPLE_CELLS = 2_000_000


@dataclass
class Moments:
    """Weighted, of the present values of each element."""

    weight: Array
    mean: Array
    squares: Array
    """The weighted sum of squared deviations from the mean."""
    low: Array
    high: Array

    @classmethod
    def of(cls, x: Array, weights: Array | None, low: Array, high: Array, *, complete: bool) -> "Moments":
        row_weights = np.ones(x.shape[1]) if weights is None else weights
        if complete:
            weight = np.full(len(x), row_weights.sum())
        else:
            present = ~np.isnan(x)
            weight, x = present @ row_weights, np.where(present, x, 0)
        mean = (x @ row_weights) / np.where(weight > 0, weight, 1)
        deviations = x - mean[:, None] if complete else (x - mean[:, None]) * present
        squares = np.einsum("en,en->e", deviations if weights is None else deviations * weights, deviations)
        return cls(weight, mean, squares, low, high)

    def __add__(self, other: "Moments") -> "Moments":
        weight, gap = self.weight + other.weight, other.mean - self.mean
        share = other.weight / np.where(weight > 0, weight, 1)
        squares = self.squares + other.squares + gap**2 * self.weight * share
        low, high = np.fmin(self.low, other.low), np.fmax(self.high, other.high)
        return Moments(weight, self.mean + gap * share, squares, low, high)


@dataclass
class Survey:
    kept: list[Mask]
    """Which rows are usable, a range at a time."""
    dropped: Counter[tuple[str, str]]
    """Rows by reason and column; each is counted once."""
    missing: Counter[str] = field(default_factory=Counter)
    """Usable rows that lack each feature."""
    counts: dict[str, Counts] = field(default_factory=dict)
    moments: Moments | None = None
    target_moments: Moments | None = None
    samples: list[Array] = field(default_factory=list)
    """Some usable rows' measures, `[elements, n]`, in the table's units."""
    rows: int = 0
    weight: float = 0

    def __add__(self, other: "Survey") -> "Survey":
        self.kept += other.kept
        self.dropped += other.dropped
        self.missing += other.missing
        self.samples += other.samples
        self.rows += other.rows
        self.weight += other.weight
        for name, counts in other.counts.items():
            self.counts.setdefault(name, Counts()).add(counts)
        self.moments = _add(self.moments, other.moments)
        self.target_moments = _add(self.target_moments, other.target_moments)
        return self


def _add(first: Moments | None, second: Moments | None) -> Moments | None:
    return first + second if first and second else first or second


def needed_columns(plan: Plan) -> list[str]:
    names = [column.name for column in (*plan.targets, *plan.features)]
    return list(dict.fromkeys(names if plan.options.weights is None else [*names, plan.options.weights]))


def survey_table(table: Table, plan: Plan, ranges: Sequence[range], workers: Workers) -> Survey:
    unlearnt = Levels.learn(Counts(), "text", keep_case=False)
    inputs = Inputs(
        [
            Input(
                c.name,
                c.type,
                c.size or 1,
                c.name in plan.options.log,
                unlearnt if plan.is_category(c) else None,
            )
            for c in plan.features
        ]
    )
    share = min(SAMPLE_ROWS, SAMPLE_CELLS / max(1, inputs.width)) / table.rows
    return reduce(Survey.__add__, workers.map(partial(_survey_range, table, plan, inputs, share), ranges))


def _survey_range(table: Table, plan: Plan, inputs: Inputs, share: float, span: range) -> Survey:
    cells = table.read(needed_columns(plan), span.start, span.stop)
    rows = inputs.gather(cells, plan.options.weights)
    x = inputs.measures(rows)
    low, high = x.min(axis=1), x.max(axis=1)
    # A NaN carries through `min`, so only those measures need a closer look.
    doubtful = {inputs.owners[e] for e in np.isnan(low).nonzero()[0]} | set(inputs.categories)
    absent = {inputs.all[f].name: find_missing(cells[inputs.all[f].name]) for f in sorted(doubtful)}
    keep, dropped = _choose_rows(plan, cells, absent, span)
    survey = Survey([keep], dropped, rows=int(np.count_nonzero(keep)))
    if not survey.rows:
        return survey
    some = None if survey.rows == len(span) else keep
    weights, complete = rows.weights, not np.isnan(low).any()
    if some is not None:
        x, weights = x.compress(keep, axis=1), None if weights is None else weights[keep]
    if some is not None or not complete:
        low, high = np.fmin.reduce(x, axis=1), np.fmax.reduce(x, axis=1)
    suspects = (np.fmax(-low, high) > LARGEST_VALUE).nonzero()[0].tolist() + [
        e for e in inputs.logged if low[e] <= 0
    ]
    for e in suspects:
        feature = inputs.all[inputs.owners[e]]
        _check_values(feature.name, x[e], feature.log, keep, span)
    survey.weight = float(survey.rows if weights is None else weights.sum())
    survey.missing = +Counter({name: int(np.count_nonzero(where & keep)) for name, where in absent.items()})
    survey.moments = Moments.of(inputs.with_logs(x), weights, low, high, complete=complete)
    survey.counts = {
        inputs.all[f].name: Counts.of(inputs.category_cells(rows, f), some, weights)
        for f in inputs.categories
    }
    count = min(survey.rows, int(np.ceil(survey.rows * share)))
    survey.samples = [
        x[:, np.sort(np.random.default_rng(span.start).choice(survey.rows, count, replace=False))]
    ]
    _survey_target(survey, plan, cells, weights, span)
    return survey


def _choose_rows(
    plan: Plan, cells: Mapping[str, Cells], absent: Mapping[str, Mask], span: range
) -> tuple[Mask, Counter[tuple[str, str]]]:
    options = plan.options
    reasons = {("no target", column.name): find_missing(cells[column.name]) for column in plan.targets}
    if options.weights is not None:
        weights = as_array(cells[options.weights])
        _check_weights(options.weights, weights, span)
        reasons["no weight", options.weights] = np.isnan(weights)
        reasons["zero weight", options.weights] = weights == 0
    if options.missing == "drop":
        reasons |= {("no value", name): where for name, where in absent.items()}
    keep, dropped = np.ones(len(span), dtype=bool), Counter[tuple[str, str]]()
    for reason, where in reasons.items():
        dropped[reason] = int(np.count_nonzero(where & keep))
        keep &= ~where
    for name, where in absent.items() if options.missing == "error" else ():
        if (where & keep).any():
            remedy = "Fill it in, or set `missing` to `impute` or `drop`."
            raise MissingValueError.at(name, span.start + (where & keep).nonzero()[0], "is missing", remedy)
    return keep, +dropped


def _survey_target(
    survey: Survey, plan: Plan, cells: Mapping[str, Cells], weights: Array | None, span: range
) -> None:
    keep = survey.kept[0]
    for name in (column.name for column in plan.targets):
        if plan.is_regression:
            y, log = as_array(cells[name])[keep][None], name in plan.options.log
            low, high = y.min(axis=1), y.max(axis=1)
            if max(-low[0], high[0]) > LARGEST_VALUE or (log and low[0] <= 0):
                _check_values(name, y[0], log, keep, span)
            survey.target_moments = Moments.of(np.log(y) if log else y, weights, low, high, complete=True)
        elif holds_lists(plan):
            lists = as_lists(cells[name], plan.options.separator)
            survey.counts[name] = Counts.of(lists.items, np.repeat(keep, lists.lengths), None)
        else:
            survey.counts[name] = Counts.of(as_flat(cells[name]), None if keep.all() else keep, weights)


def _check_values(name: str, values: Array, log: bool, keep: Mask, span: range) -> None:
    rows = span.start + keep.nonzero()[0]
    if log and (values <= 0).any():
        remedy = (
            "Only positive numbers have a logarithm: take the column out of `log`, or correct those rows."
        )
        raise NotPositiveError.at(name, rows[values <= 0], "is not positive", remedy)
    problem = f"is beyond ±{LARGEST_VALUE:g}"
    raise OutOfRangeError.at(
        name, rows[abs(values) > LARGEST_VALUE], problem, "Correct it, or use larger units."
    )


def _check_weights(name: str, weights: Array, span: range) -> None:
    wrong = ((weights < 0) | (weights > LARGEST_VALUE)).nonzero()[0]
    if len(wrong):
        raise InvalidWeightsError(
            f"Weights must be from 0 to {LARGEST_VALUE:g}, but {quote(name)} is {weights[wrong[0]]:g} in row "
            f"{span.start + wrong[0]} (counting from 0). Correct it, or choose another column.",
            (Fault("The weight is out of range.", name, span.start + int(row)) for row in wrong),
        )
