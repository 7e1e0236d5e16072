"""From a table to an estimate: survey it, encode it, search among the candidates, and fit on every row."""

from collections.abc import Callable
from dataclasses import dataclass, field
from time import perf_counter

import numpy as np

from models.design.learning import check_survey, describe_design, learn_encoding, learn_features
from models.design.loading import Loader, load_engine, split_rows
from models.design.survey import needed_columns, survey_table
from models.design.target import learn_target
from models.engine import folds_of
from models.errors import SeparationError
from models.learner import Estimate, Learner
from models.plan import Plan
from models.report import SearchPoint
from models.statistics.diagnosis import describe_separation
from models.statistics.folds import assign_folds
from models.statistics.scores import Scored, collect_scores
from models.statistics.separation import Separation
from models.statistics.thresholds import given_thresholds
from models.statistics.validation import Candidate, fit_folds, is_clearly_better, measure, search_alpha
from models.table import Table
from models.workers import Workers

BLOCKS_SHARE_OF_MEMORY = 0.125
"""Of a small budget, most of which goes to the interpreter, the ranges being read and the scores."""
OTHER_MEMORY_BYTES = 2**30
BYTES_A_SCORE = 600
"""Metrics take several working copies of the scores, and get only a part of the budget."""


@dataclass
class Progress:
    """Tells the caller how far the fit has come. The fraction never falls."""

    report: Callable[[str, float], None] | None
    stage: str = "reading"
    fraction: float = 0.0

    def enter(self, stage: str, fraction: float) -> None:
        self.stage, self.fraction = stage, max(self.fraction, fraction)
        self.tick()

    def tick(self) -> None:
        if self.report:
            self.report(self.stage, self.fraction)


@dataclass(frozen=True)
class Trained:
    learner: Learner
    estimate: Estimate
    separation: Separation | None
    candidate: Candidate
    """The same model, fitted without each fold."""
    seconds: float
    search: list[SearchPoint] = field(default_factory=list)


class Training:
    def __init__(
        self, table: Table, plan: Plan, workers: Workers, memory_bytes: int, progress: Progress
    ) -> None:
        self.table, self.plan, self._workers, self._progress = table, plan, workers, progress
        self._block_bytes = int(max(memory_bytes * BLOCKS_SHARE_OF_MEMORY, memory_bytes - OTHER_MEMORY_BYTES))
        self.most_scores = max(100_000, memory_bytes // BYTES_A_SCORE)
        width = sum(column.size or 1 for column in (*plan.features, *plan.targets))
        ranges = split_rows(table.rows, width)
        self.survey = survey_table(table, plan, ranges, workers)
        check_survey(plan, self.survey)
        self.target = learn_target(plan, self.survey.counts)
        self.thresholds = given_thresholds(self.target, plan.options)
        self.features = learn_features(plan, self.survey)
        self._levels = {own.name: len(own.levels) for own in self.features if own.levels is not None}
        plan.check_size(self._levels, len(self.target.scored_classes))
        keep = np.concatenate(self.survey.kept)
        self._folds, fold_notices = assign_folds(table, self.target, plan.options, keep, ranges, workers)
        self.notices = [
            *plan.notices,
            *describe_design(plan, self.survey, self.features, self.target),
            *fold_notices,
        ]

    def run(self) -> Trained:
        degrees = self._affordable_degrees()
        if not self.plan.searches or self._folds.max() < 0:
            learner = self._load(degrees[0])
            return self._finish(learner, self._fixed_alpha(learner), None, [])
        points: list[SearchPoint] = []
        best: tuple[int, float, Scored] | None = None
        for step, degree in enumerate(degrees):
            learner = self._load(degree)
            candidate, tried = self._search(learner, 0.15 + 0.65 * step / len(degrees), 0.65 / len(degrees))
            points += tried
            if len(degrees) == 1:
                return self._finish(learner, candidate.alpha, candidate, points)
            scored = self.score_folds(learner, candidate)
            if best is None or is_clearly_better(scored, best[2]):
                best = degree, candidate.alpha, scored
            del learner, candidate  # Frees this degree's blocks before the next are made.
        assert best is not None
        return self._finish(self._load(best[0]), best[1], None, points)

    def score_folds(self, learner: Learner, candidate: Candidate) -> Scored:
        slots = {fold: learner.slots(estimate) for fold, estimate in candidate.estimates.items()}
        return collect_scores(learner.engine, self.target, slots, self.most_scores)

    def _affordable_degrees(self) -> list[int]:
        """A search stops short of degrees with too many terms for the limit or the rows, or with no new ones."""
        first, *others = self.plan.degrees
        most = min(self.plan.limits.max_terms // len(self.target.scored_classes), self.survey.rows)
        least = self.plan.count_terms(first, self._levels)
        return [
            first,
            *(degree for degree in others if least < self.plan.count_terms(degree, self._levels) < most),
        ]

    def _load(self, degree: int) -> Learner:
        self._progress.enter("encoding", 0.05)
        encoding = learn_encoding(self.plan, self.features, self.survey, degree)
        complete = not any(self.survey.missing[own.name] for own in self.features if own.levels is None)
        options = self.plan.options
        loader = Loader(
            self.table, needed_columns(self.plan), encoding, self.target, options.weights, complete
        )
        engine = load_engine(loader, self._folds, self._workers, self._block_bytes)
        return Learner(engine, encoding, self.target, options)

    def _fixed_alpha(self, learner: Learner) -> float:
        """Where there are no folds to choose by, the strongest alpha of a list, or 1/n, stands in."""
        alpha = self.plan.alpha
        return (
            learner.one_over_n if isinstance(alpha, str) else alpha[0] if isinstance(alpha, list) else alpha
        )

    def _search(self, learner: Learner, start: float, share: float) -> tuple[Candidate, list[SearchPoint]]:
        def advance(done: float) -> None:
            self._progress.enter("searching", start + share * done)

        if self.plan.alpha == "auto" or isinstance(self.plan.alpha, list):
            return search_alpha(
                learner, self.plan.alpha if isinstance(self.plan.alpha, list) else None, advance
            )
        advance(0)
        candidate = fit_folds(learner, self._fixed_alpha(learner))
        return candidate, [measure(learner, candidate)]

    def _finish(
        self, learner: Learner, alpha: float, candidate: Candidate | None, points: list[SearchPoint]
    ) -> Trained:
        self._progress.enter("fitting", 0.8 if points else 0.2)
        started = perf_counter()
        found = learner.fit(alpha)
        separation = found if isinstance(found, Separation) else None
        if separation and self.plan.options.alpha == 0:
            raise SeparationError(f"{describe_separation(separation)} Set `alpha` above 0, or leave it out.")
        estimate = learner.fit_separated() if isinstance(found, Separation) else found
        seconds = perf_counter() - started
        if folds_of(learner.engine):
            self._progress.enter("validating", 0.5)
        if candidate is None or separation:
            candidate = fit_folds(learner, alpha, separated=separation is not None)
        chosen = (learner.encoding.degree, alpha)
        search = [
            point.model_copy(update={"chosen": (point.degree, point.alpha) == chosen}) for point in points
        ]
        return Trained(learner, estimate, separation, candidate, seconds, search)
