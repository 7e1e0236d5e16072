"""Any number of labels, each with a score: from two-valued columns, or from one column of lists."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any, Self

import numpy as np
import scipy

from models.arrays import Array, Integers, Mask
from models.compute.engine import Engine
from models.compute.objective import Outcome
from models.errors import ConstantTargetError
from models.evaluation.classification import measure_one, ratio
from models.evaluation.diagnosis import diagnose_calibration
from models.evaluation.metrics import LabelMetrics
from models.evaluation.scored import Scored
from models.families.arithmetic import NUMPY, Answer, Arithmetic, T
from models.families.binary import BinaryFamily
from models.families.family import Kept
from models.names import quote, quote_all
from models.notices import Notice
from models.shapes import Label
from models.table import Cells, Coded, CodedLists
from models.terms.levels import UNSEEN, Counts, label_text

MOST_LABELS_WITH_CURVES = 50


@dataclass(frozen=True, kw_only=True)
class Multilabel(BinaryFamily):
    options = ("loss", "threshold", "class_weight", "separator")
    metrics = LabelMetrics
    several_targets = scores_by_class = True
    noun = "label"
    remedy_for_many = "`separator` for several labels in a cell"

    @property
    def holds_lists(self) -> bool:
        return len(self.columns) == 1 and (self.columns[self.name] == "list" or self.separator is not None)

    @property
    def classes(self) -> list[Label]:
        return self.levels[0].labels if self.holds_lists else list(self.columns)

    @property
    def class_rows(self) -> Sequence[int]:
        if self.holds_lists:
            return self.levels[0].rows
        return [own.rows[p] if p >= 0 else 0 for own, p in zip(self.levels, self.positives, strict=True)]

    def count_scores(self, values: int) -> int:
        return values if self.columns[self.name] == "list" else len(self.columns)

    def survey(self, cells: Mapping[str, Cells], name: str, kept: Kept) -> Counts:
        if not self.holds_lists:
            return super().survey(cells, name, kept)
        lists = as_lists(cells[name], self.separator)
        counts = None if kept.counts is None else np.repeat(kept.counts, lists.lengths[kept.rows])
        return Counts.of(lists.items, np.repeat(kept.rows, lists.lengths), None, counts)

    def learn(self, counts: Mapping[str, Counts]) -> Self:
        learnt = super().learn(counts)
        if not learnt.classes:
            raise ConstantTargetError(
                f"Target {quote(self.name)} has no label in any usable row. Add labels."
            )
        learnt = learnt if self.holds_lists else learnt.with_positives()
        learnt.choose_thresholds(None)  # Refuses a threshold for an unknown label before the fit.
        return learnt

    def is_sound(self) -> bool:
        if self.holds_lists:
            return len(self.levels) == 1 and not self.positives
        allowed = {(1, 0), (1, UNSEEN), (2, 0), (2, 1)}
        return len(self.levels) == len(self.columns) and allowed.issuperset(
            zip_longest(map(len, self.levels), self.positives)
        )

    def encode(self, cells: Mapping[str, Cells]) -> tuple[Array, Mask]:
        """In a list, a label that training never saw is ignored, and its row still counts."""
        if not self.holds_lists:
            return super().encode(cells)
        lists = as_lists(cells[self.name], self.separator)
        rows = len(lists.lengths)
        codes, owners = self.levels[0].encode(lists.items), np.repeat(np.arange(rows), lists.lengths)
        y, unseen = np.zeros((len(self.classes), rows)), np.zeros(rows, dtype=bool)
        y[codes[codes >= 0], owners[codes >= 0]] = 1
        unseen[owners[codes == UNSEEN]] = True
        return y, unseen

    def class_of(self, problem: int, value: int) -> Label:
        return self.classes[problem]

    def place_of(self, index: int) -> tuple[int, int]:
        return index, 1

    def strata(self, y: Integers) -> Integers:
        """Each row's rarest label."""
        order = np.argsort(y.sum(axis=1), kind="stable")
        return np.where(y.any(axis=0), y[order].argmax(axis=0), len(y))

    def weigh(self, engine: Engine, means: Array, offset: Array | None) -> Outcome:
        """A label that never varies is not fitted, but scored as if half a row had gone the other way."""
        ones = engine.reduce(lambda block: block.y.sum(axis=1))
        varies = (ones > 0) & (ones < engine.rows)
        if not varies.any():
            raise ConstantTargetError(
                f"Every usable row has the same labels in {quote_all(self.columns)}, so there is nothing "
                "to learn. Add rows with other labels."
            )
        half = 0.5 / (engine.rows + 1)
        fixed = np.where(varies, 0, scipy.special.logit(means[:, 0].clip(half, 1 - half)))
        return Outcome(
            varies.nonzero()[0], fixed, 2, class_weights=super().weigh(engine, means, offset).class_weights
        )

    def describe_absence(self, problem: int, value: int, where: str) -> str:
        return f"{'no' if value else 'every'} row with {where} has {self.describe_problem(problem)}"

    def describe_problem(self, problem: int) -> str:
        return f"the label {quote(self.classes[problem])}"

    def measure(self, scored: Scored, thresholds: Sequence[float], *, constant: bool = False) -> LabelMetrics:
        labels, actual, called = self.classes, scored.actual > 0, NUMPY.above(scored.predicted, thresholds)
        curves = not constant and len(labels) <= MOST_LABELS_WITH_CURVES
        each = [
            measure_one(scored, k, own, constant, alone=True, curves=curves) for k, own in enumerate(called)
        ]
        hits, wrong = scored.total((called & actual).sum(axis=0)), (called != actual).sum(axis=0)
        return LabelMetrics(
            rows=scored.observations,
            log_loss=scored.mean(scored.losses),
            hamming_loss=scored.mean(wrong) / len(labels),
            subset_accuracy=scored.mean(wrong == 0),
            f1_micro=ratio(2 * hits, 2 * hits + scored.total(wrong)),
            f1_macro=float(np.mean([own.f1 for own in each])),
            per_label=dict(zip(map(label_text, labels), each, strict=True)),
        )

    def diagnose_design(self) -> Iterable[Notice]:
        return ()

    def list_unused(self, metrics: LabelMetrics) -> list[str]:
        return [label for label, own in metrics.per_label.items() if own.precision == own.recall == 0]

    def diagnose_held_out(self, metrics: LabelMetrics, train: Scored) -> Iterable[Notice]:
        tables = {label: own.calibration or [] for label, own in metrics.per_label.items()}
        return diagnose_calibration(tables, self.columns_of)

    def resolved_options(self, thresholds: Sequence[float]) -> dict[str, Any]:
        each = dict(zip(map(label_text, self.classes), thresholds, strict=True))
        is_one = len(set(thresholds)) == 1 and not self.goal
        return super().resolved_options(thresholds) | {"threshold": thresholds[0] if is_one else each}

    def answer(self, on: Arithmetic[T], score: T, thresholds: Sequence[float]) -> Answer[T]:
        probabilities = self.link.mean(on, score)
        return Answer(labels=on.above(probabilities, thresholds), probabilities=probabilities)


def as_lists(cells: Cells, separator: str | None) -> CodedLists:
    """Lists as they are, or text split at `separator`."""
    if isinstance(cells, CodedLists):
        return cells
    assert isinstance(cells, Coded)
    split = [[item for item in text.split(separator) if item.strip()] for text in cells.levels]
    items = Coded.from_texts([item for group in split for item in group])
    sizes = np.array([*map(len, split), 0])
    lengths = sizes[cells.codes]
    firsts = (np.cumsum(sizes) - sizes)[cells.codes] - (np.cumsum(lengths) - lengths)
    positions = np.repeat(firsts, lengths) + np.arange(lengths.sum())
    return CodedLists(Coded(items.codes[positions], items.levels), lengths, cells.codes < 0)
