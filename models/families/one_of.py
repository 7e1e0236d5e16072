"""What the families share whose rows have exactly one of several classes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np

from models.arrays import Array, Mask
from models.evaluation.classification import calibrate, measure_one
from models.evaluation.metrics import ClassMetrics
from models.evaluation.scored import Scored
from models.families.arithmetic import NUMPY
from models.families.classes import ClassFamily
from models.table import Cells, as_flat
from models.terms.levels import UNSEEN, label_text


@dataclass(frozen=True, kw_only=True)
class OneOfFamily(ClassFamily):
    def count_scores(self, values: int) -> int:
        return values

    def is_sound(self) -> bool:
        return len(self.levels) == 1 and len(self.classes) > 1 and not self.positives

    def encode(self, cells: Mapping[str, Cells]) -> tuple[Array, Mask]:
        codes = self.levels[0].encode(as_flat(cells[self.name]))
        return codes[None].astype(float), codes == UNSEEN

    def actual(self, y: Array) -> Array:
        return np.asarray(y == np.arange(len(self.classes))[:, None], dtype=float)

    def measure(self, scored: Scored, thresholds: Sequence[float], *, constant: bool = False) -> ClassMetrics:
        count, actual = len(self.classes), scored.y[0].astype(np.intp)
        chosen = self.answer(NUMPY, scored.score, ()).chosen
        assert chosen is not None
        each = [
            measure_one(scored, k, chosen == k, constant, alone=False, curves=False) for k in range(count)
        ]
        confusion = np.bincount(actual * count + chosen, scored.weights, count**2).reshape(count, -1)
        # As in scikit-learn, a class that is neither present nor predicted has no say in the means.
        seen = list(compress(each, confusion.sum(axis=0) + confusion.sum(axis=1)))
        areas = [own.roc_auc for own in each if own.roc_auc is not None]
        brier = scored.mean(((scored.predicted - scored.actual) ** 2).sum(axis=0))
        likeliest = scored.predicted.max(axis=0)
        return ClassMetrics(
            rows=scored.observations,
            log_loss=scored.mean(scored.losses),
            accuracy=float(confusion.trace()) / scored.weight,
            precision=float(np.mean([own.precision for own in seen])),
            recall=float(np.mean([own.recall for own in seen])),
            f1=float(np.mean([own.f1 for own in seen])),
            roc_auc=float(np.mean(areas)) if areas else None,
            brier=brier / 2 if count == 2 else brier,
            confusion=confusion.tolist(),
            calibration=[] if constant else calibrate(likeliest, chosen == actual, scored),
            per_class=dict(zip(map(label_text, self.classes), each, strict=True)),
        )
