"""One pass over the table that finds which rows are usable and what their values are like."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial, reduce
from itertools import compress

import numpy as np

from models.arrays import Array, Integers, Mask
from models.compute.workers import Workers
from models.errors import (
    MissingValueError,
)
from models.families.family import Kept
from models.spec.spec import Spec
from models.table import Cells, Column, Table, as_array, as_flat, find_missing
from models.terms.inputs import LARGEST_VALUE, FeatureLayout, Input, refuse_values
from models.terms.levels import Counts, Levels
from models.terms.vocabulary import Vocabulary, WordCounts, list_words

LEAST_ROWS_FOR_MISSING_TERM = 10
MOST_WORDS = 20_000
MOST_WORD_COEFFICIENTS = 200_000
SAMPLE_ROWS = 10_000
SAMPLE_CELLS = 2_000_000
CACHED_CELLS = 400_000
FEWEST_ROWS_IN_PLACE = 16_384
"""In a shorter range, a call for each column costs more than a copy of several."""
LEAST_SHARE_LEFT = 0.01
"""Of a sum of squares, once the mean's part is taken off. Below it, the subtraction loses too many digits."""


@dataclass
class Moments:
    """Weighted, of the present values of each element."""

    weight: Array
    mean: Array
    squares: Array
    """The weighted sum of squared deviations from the mean."""
    low: Array
    high: Array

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
    words: dict[str, WordCounts] = field(default_factory=dict)
    moments: Moments | None = None
    samples: list[Array] = field(default_factory=list)
    """Some usable rows' measures, `[elements, n]`, in the table's units."""
    rows: int = 0
    observations: int = 0
    """The same, with each row counted by its frequency, as `missing` and `counts` are."""

    def __add__(self, other: "Survey") -> "Survey":
        self.kept += other.kept
        self.dropped += other.dropped
        self.missing += other.missing
        self.samples += other.samples
        self.rows += other.rows
        self.observations += other.observations
        for name, counts in other.counts.items():
            self.counts.setdefault(name, Counts()).add(counts)
        for name, words in other.words.items():
            self.words.setdefault(name, WordCounts()).add(words)
        self.moments = (
            self.moments + other.moments if self.moments and other.moments else self.moments or other.moments
        )
        return self


def list_features(spec: Spec, survey: Survey, scores: int) -> list[Input]:
    """With the levels and the words that the survey found."""
    counts, missing, limits = defaultdict(Counts, survey.counts), survey.missing, spec.limits
    room = min(limits.max_terms // 2, min(limits.max_coefficients // 2, MOST_WORD_COEFFICIENTS) // scores)

    def learn_vocabulary(column: Column) -> Vocabulary:
        words, most = survey.words.get(column.name, WordCounts()), min(MOST_WORDS, room // len(spec.texts))
        return Vocabulary.learn(words, survey.observations, max(most, 1), keep_case=spec.keep_case)

    def learn_levels(column: Column) -> Levels:
        return Levels.learn(
            counts[column.name], column.type, keep_case=spec.keep_case, least_rows=spec.min_level_count
        )

    return [
        Input(
            name=column.name,
            type=column.type,
            size=column.size or 1,
            log=column.name in spec.logs,
            levels=learn_levels(column) if column.name in spec.categories else None,
            vocabulary=learn_vocabulary(column) if column.name in spec.texts else None,
            offset=column.name in spec.family.offsets,
            marks_missing=missing[column.name] >= LEAST_ROWS_FOR_MISSING_TERM,
        )
        for column in spec.inputs
    ]


def survey_table(table: Table, spec: Spec, ranges: Sequence[range], workers: Workers) -> Survey:
    layout = FeatureLayout(list_features(spec, Survey([], Counter()), 1))
    share = min(SAMPLE_ROWS, SAMPLE_CELLS / max(1, layout.width)) / table.rows
    return reduce(Survey.__add__, workers.map(partial(_survey_range, table, spec, layout, share), ranges))


def _survey_range(table: Table, spec: Spec, layout: FeatureLayout, share: float, span: range) -> Survey:
    cells = table.read(spec.columns, span.start, span.stop)
    absent = {column.name: find_missing(cells[column.name]) for column in spec.inputs if column.missing}
    keep, dropped = _choose_rows(spec, cells, absent, span)
    survey = Survey([keep], dropped, rows=int(np.count_nonzero(keep)))
    if not survey.rows:
        return survey
    some = None if survey.rows == len(span) else keep
    weights, counts = spec.weighing.read(cells, keep)

    def count(where: Mask) -> int:
        return int(np.count_nonzero(where & keep)) if counts is None else round(counts[where[keep]].sum())

    survey.observations = count(keep)
    survey.missing = +Counter({name: count(where) for name, where in absent.items()})
    names = [layout.all[f].name for f in layout.categories]
    survey.counts = {name: Counts.of(as_flat(cells[name]), some, weights, counts) for name in names}
    survey.words = {
        name: WordCounts.of(compress(list_words(cells[name], keep_case=spec.keep_case), keep), counts)
        for name in spec.texts
    }
    _survey_measures(survey, layout, cells, weights, counts, share, span)
    survey.counts |= {
        name: spec.family.survey(cells, name, Kept(keep, weights, counts, span.start))
        for name in spec.family.columns
    }
    return survey


def _survey_measures(
    survey: Survey,
    layout: FeatureLayout,
    cells: Mapping[str, Cells],
    weights: Array | None,
    counts: Array | None,
    share: float,
    span: range,
) -> None:
    """A few at a time, so that each is fetched from memory only once."""
    keep, rows = survey.kept[0], survey.rows
    chosen = slice(None) if rows == len(span) else keep.nonzero()[0]
    count = min(rows, int(np.ceil(rows * share)))
    random = np.random.default_rng(span.start)
    if counts is None:
        sampled = np.sort(random.choice(rows, count, replace=False))
    else:
        count = min(round(counts.sum()), int(np.ceil(rows * share)))
        sampled = np.searchsorted(
            np.cumsum(counts), (np.arange(count) + random.random()) * counts.sum() / count
        )
    sample, found = np.empty((layout.width, count)), np.empty((5, layout.width))
    step, scalars = max(1, CACHED_CELLS // rows), layout.scalars
    if scalars and weights is None and rows == len(span) >= FEWEST_ROWS_IN_PLACE:
        columns = [as_array(cells[layout.all[f].name]) for f in scalars]
        found[:, : len(scalars)], sample[: len(scalars)], sound = _measure_in_place(columns, sampled)
        scalars = [f for f, is_sound in zip(scalars, sound, strict=True) if layout.all[f].log or not is_sound]
    groups = [scalars[start : start + step] for start in range(0, len(scalars), step)]
    groups += [[f] for f in layout.vectors]
    widths = [sum(layout.all[f].size for f in group) for group in groups]
    room, ones = np.empty((max(widths, default=0), rows)), np.ones(rows)
    for group, width in zip(groups, widths, strict=True):
        elements, x = np.r_[*(layout.elements[f] for f in group)], room[:width]
        layout.fill(cells, group, chosen, x)
        sample[elements] = x[:, sampled]
        low, high = x.min(axis=1), x.max(axis=1)
        if not (complete := not np.isnan(low).any()):
            low, high = np.fmin.reduce(x, axis=1), np.fmax.reduce(x, axis=1)
        logged = [e for e, f in enumerate(group) if layout.all[f].log]
        for e in [*(np.fmax(-low, high) > LARGEST_VALUE).nonzero()[0], *(e for e in logged if low[e] <= 0)]:
            name = layout.all[layout.owners[elements[e]]].name
            raise refuse_values(name, x[e], span.start + keep.nonzero()[0], log=e in logged)
        for e in logged:
            np.log(x[e], out=x[e])
        found[:, elements] = *_weigh(x, weights, ones, complete=complete), low, high
    survey.moments, survey.samples = Moments(*found), [sample]


def _measure_in_place(columns: Sequence[Array], sampled: Integers) -> tuple[Array, Array, Mask]:
    """The fields of `Moments` with no copy made, a sample, and which columns need no closer look."""
    rows, add, least, greatest = len(columns[0]), np.add.reduce, np.minimum.reduce, np.maximum.reduce
    each = [((x.dot(x), add(x), least(x), greatest(x)), x.take(sampled)) for x in columns]
    sums, samples = zip(*each, strict=True)
    about_zero, total, low, high = np.array(sums).T
    squares = about_zero - total**2 / rows
    sound = (np.maximum(-low, high) <= LARGEST_VALUE) & (squares >= LEAST_SHARE_LEFT * about_zero)
    moments = [np.full(len(columns), rows), total / rows, squares, low, high]
    return np.array(moments), np.array(samples), sound


def _weigh(x: Array, weights: Array | None, ones: Array, *, complete: bool) -> tuple[Array, Array, Array]:
    """The weight, mean and squares of `Moments`."""
    row_weights = ones if weights is None else weights
    if complete:
        weight = np.full(len(x), len(ones) if weights is None else weights.sum(), dtype=float)
    else:
        present = ~np.isnan(x)
        weight, x = present @ row_weights, np.where(present, x, 0)
    mean = x.dot(row_weights) / np.where(weight > 0, weight, 1)
    about_zero = np.vecdot(x if weights is None else x * weights, x)
    squares = about_zero - weight * mean**2
    if not (squares >= LEAST_SHARE_LEFT * about_zero).all():
        deviations = x - mean[:, None] if complete else (x - mean[:, None]) * present
        squares = np.vecdot(deviations if weights is None else deviations * weights, deviations)
    return weight, mean, squares


def _choose_rows(
    spec: Spec, cells: Mapping[str, Cells], absent: Mapping[str, Mask], span: range
) -> tuple[Mask, Counter[tuple[str, str]]]:
    reasons = {("no target", name): find_missing(cells[name]) for name in spec.family.columns}
    reasons |= spec.weighing.screen(cells, span.start) | spec.family.screen(cells, span.start)
    if spec.missing == "drop":
        reasons |= {("no value", name): where for name, where in absent.items()}
    keep, dropped = np.ones(len(span), dtype=bool), Counter[tuple[str, str]]()
    for reason, where in reasons.items():
        dropped[reason] = int(np.count_nonzero(where & keep))
        keep &= ~where
    for name, where in absent.items() if spec.missing == "error" else ():
        if (where & keep).any():
            remedy = "Fill it in, or set `missing` to `impute` or `drop`."
            raise MissingValueError.at(name, span.start + (where & keep).nonzero()[0], "is missing", remedy)
    return keep, +dropped
