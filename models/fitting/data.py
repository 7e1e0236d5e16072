"""A table made ready to fit: surveyed, with its classes and levels learnt, and dealt into folds."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from models.compute.block import split_rows
from models.compute.workers import Threads, Workers
from models.families.family import Family
from models.fitting.estimator import Estimator
from models.fitting.features import check_survey, check_vocabularies, describe_design, learn_design
from models.fitting.footprint import Footprint
from models.fitting.loading import Loader, count_rows, load_engine
from models.fitting.survey import list_features, survey_table
from models.selection.folds import assign_folds
from models.spec.spec import Spec
from models.table import Table
from models.terms.design import Design
from models.terms.encoding import Shape
from models.terms.vocabulary import TEXT_CELLS

BLOCKS_SHARE_OF_MEMORY = 0.125
"""Of a small budget, most of which goes to the interpreter, the ranges being read and the scores."""
OTHER_MEMORY_BYTES = 2**30
MOST_CELLS_ALWAYS_KEPT = 4_000_000
MOST_SLOTS_COPIED = 100
"""Wider blocks have so few rows that the call for each column costs more than its copy."""


class TrainingData:
    def __init__(self, table: Table, spec: Spec, workers: Workers, memory_bytes: int) -> None:
        self.spec, self.table, self._workers, self._memory_bytes = spec, table, workers, memory_bytes
        self.ranges = ranges = split_rows(
            table.rows,
            sum(own.size or 1 for own in spec.inputs)
            + len(spec.family.columns)
            + TEXT_CELLS * len(spec.texts),
        )
        self.survey = survey = survey_table(table, spec, ranges, workers)
        check_survey(spec, survey)
        self.family = spec.family.learn(survey.counts)
        self.features = list_features(spec, survey, len(self.family.scored_classes))
        check_vocabularies(self.features)
        self._levels = {own.name: len(own.levels) for own in self.features if own.levels is not None}
        self._levels |= {own.name: len(own.vocabulary) for own in self.features if own.vocabulary}
        spec.check_size(self._levels, len(self.family.scored_classes))
        keep = np.concatenate(survey.kept)
        terms = spec.count_terms(self.affordable_degrees()[-1], self._levels)
        self.deal = assign_folds(table, self.family, spec.validation, keep, ranges, workers, terms)
        self.notices = [
            *spec.notices,
            *describe_design(spec, survey, self.features, self.family),
            *self.deal.notices,
        ]

    def affordable_degrees(self) -> list[int]:
        """A search stops short of degrees with too many terms for the limit or the rows, or with no new ones."""
        first, *others = self.spec.degrees
        most = min(self.spec.limits.max_terms // len(self.family.scored_classes), self.survey.rows)
        least = self.spec.count_terms(first, self._levels)
        return [first, *(own for own in others if least < self.spec.count_terms(own, self._levels) < most)]

    def load(self, degree: int, family: Family, shapes: Sequence[Shape] = ()) -> Estimator:
        spec, memory = self.spec, self._memory_bytes
        design = replace(learn_design(spec, self.features, self.survey, degree), shapes=shapes)
        complete = not any(self.survey.missing[own.name] for own in self.features if own.levels is None)
        loader = Loader(self.table, spec.columns, design, family, spec.weighing, complete)
        fold_rows = count_rows(self.deal.folds)
        footprint = Footprint(design, family, spec, sum(fold_rows.values()), len(fold_rows), memory)
        room = int(
            max(memory * BLOCKS_SHARE_OF_MEMORY, memory - OTHER_MEMORY_BYTES - 2 * footprint.most_bytes)
        )
        if complete and _is_cheaper_to_copy(design, family, spec, footprint.rows):
            room = 0
        workers = self._workers
        if isinstance(workers, Threads):  # A cluster's threads have memory of their own.
            workers = replace(
                workers, threads=min(workers.threads, footprint.count_threads(loader.cells_a_row))
            )
        return Estimator(load_engine(loader, self.deal, workers, room), design, family, spec, footprint)


def _is_cheaper_to_copy(design: Design, family: Family, spec: Spec, rows: int) -> bool:
    """Whether to keep no blocks, since filling new memory costs about as much as filling the cache twice.

    Least squares reads its rows once to solve and once to score, and plain numbers are encoded by a copy.
    """
    layout = design.layout
    is_direct = family.least_squares and spec.solver.name == "auto" and not (spec.l1_ratio or spec.smoothing)
    is_plain = design.slots == 1 + len(layout.scalars) and not layout.logged
    is_long = design.slots <= MOST_SLOTS_COPIED and rows * design.slots > MOST_CELLS_ALWAYS_KEPT
    return is_direct and is_plain and is_long
