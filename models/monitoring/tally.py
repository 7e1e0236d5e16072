"""Reading logged rows, a batch at a time, into what a summary needs of each version in each period."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property

import numpy as np

from models.arrays import Array, Mask
from models.compute.engine import add_each
from models.errors import InvalidOptionError, InvalidWeightsError, ValueRefusedError
from models.evaluation.degradation import Promise
from models.evaluation.overlap import hash_cells
from models.evaluation.repeats import Hashes, Repeats
from models.evaluation.scored import Scored
from models.fitted.evaluate import ScoredRange, check_comparable, score_range
from models.fitted.model import Model
from models.fitted.predictions import Predictions
from models.fitted.report import FitMetrics
from models.notices import ModelWarning
from models.table import Cells, as_array

Span = tuple[datetime, datetime]

BYTES_A_SCORE = 170
"""What holding a score with its row's hashes and working out its metrics take, at the peak."""
_SUMMED = ("predictions", "outcomes", "usable", "unknown_classes", "unweighed", "scored", "row_hashes")


@dataclass(frozen=True)
class Watched:
    """A version, with what its training found."""

    model: Model
    metrics: FitMetrics
    read_training_rows: Callable[[], Iterable[Hashes] | None] = lambda: None
    """Gives their hashes, or None if they are not on record."""

    @cached_property
    def promise(self) -> Promise | None:
        validation, loss = self.metrics.validation, self.model.family.loss_name
        return Promise.of(loss, validation, self.metrics.baseline) if validation else None


@dataclass(frozen=True)
class Answers:
    """One version's, to some rows."""

    version: int
    score: Array
    """`[scores, n]`"""
    inputs: Mapping[str, Cells]
    outcomes: Mapping[str, Cells]
    """The targets, and any weights or counts that came with them. A column may be absent."""


@dataclass(frozen=True)
class Batch:
    """Rows of one period."""

    period: Span
    ids: Hashes
    has_outcome: Mask
    served: Answers
    shadow: Answers | None = None
    outcome_keys: Hashes | None = None
    """The same for rows that share an outcome."""


@dataclass
class Tally:
    """Of one version in one period, or of the rows that a version shares with a shadow."""

    predictions: int = 0
    outcomes: int = 0
    usable: int = 0
    unknown_classes: int = 0
    unweighed: int = 0
    """Outcomes that came without the weights that training had."""
    drift: tuple[Array, ...] | None = None
    ids: Repeats = field(default_factory=Repeats)
    outcome_ids: Repeats = field(default_factory=Repeats)
    outcome_keys: Repeats = field(default_factory=Repeats)
    scored: list[Scored] = field(default_factory=list)
    shadow_scored: list[Scored] = field(default_factory=list)
    """The same rows as `scored`."""
    row_hashes: list[Hashes] = field(default_factory=list)
    """`[n, versions, 2]`: of the features and the targets of `scored`, as the version and any shadow read them."""

    @classmethod
    def sum(cls, parts: Sequence["Tally"]) -> "Tally":
        """They must be of one version."""
        total = cls()
        for part in parts:
            for name in _SUMMED:
                setattr(total, name, getattr(total, name) + getattr(part, name))
            total.add_drift(part.drift)
            total.ids.merge(part.ids)
            total.outcome_ids.merge(part.outcome_ids)
            total.outcome_keys.merge(part.outcome_keys)
        return total

    def add_drift(self, counts: tuple[Array, ...] | None) -> None:
        if counts:
            self.drift = add_each(self.drift, counts) if self.drift else counts


class Tallies:
    """Counts and drift are of every row. Where scores outgrow the memory, a random `share` of them is kept."""

    def __init__(self, versions: Mapping[int, Watched], memory_bytes: int) -> None:
        """A version that `versions` lacks has been deleted, so its rows are only counted."""
        self.versions = versions
        self.served: dict[tuple[int, Span], Tally] = defaultdict(Tally)
        self.shadowed: dict[tuple[int, int], Tally] = defaultdict(Tally)
        """By the serving version and the shadow. The shadow of the last batch comes last."""
        self.share = 1.0
        self._room, self._held = max(memory_bytes // BYTES_A_SCORE, 1), 0
        self._random = np.random.default_rng(0)

    @np.errstate(all="ignore")
    def add(self, batch: Batch) -> None:
        tally = self.served[batch.served.version, batch.period]
        pair = None
        if batch.shadow:
            key = batch.served.version, batch.shadow.version
            pair = self.shadowed[key] = self.shadowed.pop(key, Tally())
        for own in filter(None, (tally, pair)):
            own.predictions += len(batch.ids)
            own.outcomes += int(np.count_nonzero(batch.has_outcome))
        if (watched := self.versions.get(batch.served.version)) is None:
            return
        part, unweighed = _score(watched.model, batch.served, batch.has_outcome)
        tally.add_drift(part.tallies)
        tally.ids.add(batch.ids)
        if part.scored is None or part.usable is None:
            return
        tally.unweighed += unweighed
        if batch.outcome_keys is not None:
            tally.outcome_keys.add(batch.outcome_keys[part.usable])
        tally.unknown_classes += sum(
            n.count or 0 for n in part.notices if n.code == ModelWarning.UNKNOWN_CLASS
        )
        kept = part.usable if self.share == 1 else part.usable & self._toss(len(batch.ids), self.share)
        self._keep(tally, batch, part.usable, kept, part.scored)
        own_hashes = _hash(watched.model, batch.served)
        tally.row_hashes.append(own_hashes[kept, None])
        if pair and batch.shadow and self.why_incomparable(*key) is None:
            shadow = self.versions[batch.shadow.version].model
            other, _ = _score(shadow, batch.shadow, batch.has_outcome)
            if other.scored and other.usable is not None:
                weighed = replace(other.scored, weights=part.scored.weights, counts=part.scored.counts)
                self._keep(pair, batch, part.usable & other.usable, kept & other.usable, part.scored, weighed)
                hashes = np.stack([own_hashes, _hash(shadow, batch.shadow)], axis=1)
                pair.row_hashes.append(hashes[kept & other.usable])
        while self._held > self._room:
            self._halve()

    def why_incomparable(self, version: int, shadow: int) -> str | None:
        if version not in self.versions or shadow not in self.versions:
            return "One of the two has been deleted."
        try:
            check_comparable(self.versions[shadow].model, self.versions[version].model)
        except InvalidOptionError as error:
            return error.detail
        return None

    def _keep(self, tally: Tally, batch: Batch, usable: Mask, kept: Mask, *sides: Scored) -> None:
        tally.usable += int(np.count_nonzero(usable))
        tally.outcome_ids.add(batch.ids[usable])
        for parts, scored in zip((tally.scored, tally.shadow_scored), sides, strict=False):
            parts.append(scored if kept.all() else scored.keep(kept))
            self._held += parts[-1].score.size

    def _halve(self) -> None:
        self.share /= 2
        self._held = 0
        for tally in self._all():
            kept = [self._toss(part.rows, 0.5) for part in tally.scored]
            tally.row_hashes = [own[rows] for own, rows in zip(tally.row_hashes, kept, strict=True)]
            for parts in (tally.scored, tally.shadow_scored):
                parts[:] = map(Scored.keep, parts, kept)
                self._held += sum(part.score.size for part in parts)

    def _all(self) -> Iterator[Tally]:
        yield from self.served.values()
        yield from self.shadowed.values()

    def _toss(self, rows: int, chance: float) -> Mask:
        return self._random.random(rows) < chance


def _hash(model: Model, answers: Answers) -> Hashes:
    features = {feature.name: answers.inputs[feature.name] for feature in model.features}
    targets = {name: answers.outcomes[name] for name in model.family.columns}
    return np.column_stack([hash_cells(cells, answers.score.shape[1]) for cells in (features, targets)])


def _score(model: Model, answers: Answers, has_outcome: Mask) -> tuple[ScoredRange, int]:
    """As an evaluation would, but an outcome that it would refuse is only left out. Also counts the unweighed."""
    rows, family, weighing = len(has_outcome), model.family, model.weighing
    cells = {feature.name: answers.inputs[feature.name] for feature in model.features}
    unweighed = np.zeros(rows, dtype=bool)
    if has_outcome.any() and family.columns.keys() <= answers.outcomes.keys():
        cells |= {name: answers.outcomes[name] for name in family.columns}
        for name in weighing.columns:
            values = np.full(rows, np.nan)
            for source in (answers.outcomes, answers.inputs):
                if isinstance(own := source.get(name), np.ndarray) and own.ndim == 1:
                    values = np.where(np.isnan(values), own, values)
            if name != weighing.trials:
                unweighed |= np.isnan(values) & has_outcome
                values = np.nan_to_num(values, nan=1)
            cells[name] = values
    while True:
        try:
            part = score_range(model, lambda _: Predictions(answers.score), dict(cells), range(rows), 1)
        except (ValueRefusedError, InvalidWeightsError) as error:
            column = error.faults[0].column
            assert column is not None
            refused = error.rows if isinstance(error, ValueRefusedError) else [f.row for f in error.faults]
            cells[column] = values = as_array(cells[column]).copy()
            values[np.asarray(refused)] = np.nan
        else:
            return part, int(np.count_nonzero(unweighed))
