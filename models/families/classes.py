"""What the families of classes and labels share."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal, Self

import numpy as np

from models.arrays import Array, Integers
from models.compute.basis import Basis
from models.compute.engine import Engine
from models.compute.loss import Loss
from models.compute.objective import Objective, Outcome
from models.errors import ConstantTargetError
from models.evaluation.diagnosis import diagnose_calibration
from models.evaluation.metrics import ClassMetrics, Metrics
from models.evaluation.scored import Scored
from models.families.family import Family, Kept
from models.inference.covariance import Covariance, of_likelihood
from models.inference.estimate import Estimate
from models.inference.separation import Maximum, Separation, find_pure_level, maximise_likelihood
from models.names import quote, quote_all
from models.notices import ModelWarning, Notice, warn
from models.shapes import Label
from models.table import Cells, as_flat
from models.terms.levels import Counts, Levels, find_label, label_text

RARE_CLASS_ROWS = 5


@dataclass(frozen=True, kw_only=True)
class ClassFamily(Family):
    class_weight: Literal["balanced"] | dict[str, float] | None = None

    metrics: ClassVar[type[Metrics]] = ClassMetrics
    loss_name = "log_loss"
    no_interval = "gives probabilities, not an `interval`. Leave it out"
    separable = "The classes are separable"
    noun: ClassVar[str] = "class"
    remedy_for_unused: ClassVar[str]

    @property
    def classes(self) -> list[Label]:
        return self.levels[0].labels

    def survey(self, cells: Mapping[str, Cells], name: str, kept: Kept) -> Counts:
        return Counts.of(
            as_flat(cells[name]), None if kept.rows.all() else kept.rows, kept.weights, kept.counts
        )

    def learn(self, counts: Mapping[str, Counts]) -> Self:
        levels = [
            Levels.learn(counts[name], kind, keep_case=self.keep_case) for name, kind in self.columns.items()
        ]
        if not self.holds_lists and all(len(own) == 1 for own in levels):
            raise ConstantTargetError(
                f"Target {quote(self.name)} is {quote(levels[0].labels[0])} in every usable row, so there is nothing "
                "to classify. "
                + (
                    "Its spellings differ only in letter case; set `keep_case` to make each a class."
                    if levels[0].merged_spellings()
                    else "Add rows of another class or choose another target."
                )
            )
        return replace(self, levels=levels)

    def strata(self, y: Integers) -> Integers:
        ranks = np.argsort(np.argsort(np.bincount(y[0]), kind="stable"))
        return np.asarray(ranks.astype(y.dtype)[y[0]])

    @abstractmethod
    def likelihood(self, *, pinned: bool) -> Loss: ...

    def weigh(self, engine: Engine, means: Array, offset: Array | None) -> Outcome:
        if self.class_weight is None:
            return self.outcome
        shares = means if self.outcome.exclusive else np.hstack([1 - means, means])
        if self.class_weight == "balanced":
            weights = 1 / (shares.shape[1] * shares.clip(1e-300))
        else:
            weights = np.ones_like(shares)
            for name, weight in self.class_weight.items():
                weights[self.place_of(self.find_class(name, "class_weight"))] = weight
        return replace(self.outcome, class_weights=weights, mean_class_weight=float(shares[0] @ weights[0]))

    def place_of(self, index: int) -> tuple[int, int]:
        """The row of `y` that speaks of a class, and its value there: the inverse of `class_of`."""
        return 0, index

    def find_pure_level(self, objective: Objective, levels: Basis) -> Separation | None:
        return find_pure_level(objective, self, levels)

    def maximise(self, objective: Objective, near: Maximum | None = None) -> Maximum | Separation:
        return maximise_likelihood(replace(objective, loss=self.likelihood(pinned=True)), self, near)

    def describe_absence(self, problem: int, value: int, where: str) -> str:
        return f"no row with {where} is {quote(self.class_of(problem, value))}"

    def describe_problem(self, problem: int) -> str:
        return "the classes"

    def covariance(self, estimate: Estimate) -> Covariance | str:
        if self.loss == "mse":
            return "The loss `mse` is not a likelihood. Leave `loss` out for standard errors."
        if self.class_weight is not None:
            return (
                "Class weights would count rows that were never observed. "
                "Leave `class_weight` out for standard errors."
            )
        return of_likelihood(estimate)

    def describe_fit(self, estimate: Estimate) -> dict[str, float | None]:
        return {} if self.loss == "mse" or self.class_weight is not None else super().describe_fit(estimate)

    def reported_losses(self, scored: Scored) -> Array:
        return self.likelihood(pinned=False).evaluate(scored.y, scored.score.copy())[0]

    def diagnose_design(self) -> Iterable[Notice]:
        """Classes such as `red,blue` may be several labels, if some part also stands in another class."""
        texts = [label for label in self.classes if isinstance(label, str)]
        for separator in ",;|":
            parts = [part.strip() for text in texts for part in text.split(separator)]
            joined = [text for text in texts if separator in text]
            if joined and len(set(parts)) < len(parts):
                message = (
                    f"Target {quote(self.name)} has values such as {quote(joined[0])}, each taken as one class. "
                    f"If they are several labels, set `separator` to {separator!r}."
                )
                return [warn(ModelWarning.LABEL_HOLDS_SEPARATOR, message, [self.name], len(joined))]
        return []

    def diagnose_training(self, metrics: Any) -> Iterator[Notice]:
        if self.class_weight is not None:
            message = (
                "Class weights shift the probabilities towards the heavier classes, so they no longer match how often "
                "each occurs. If you only want to catch more of a class, set `threshold` instead."
            )
            yield warn(ModelWarning.CLASS_WEIGHT, message, self.columns)
        counted = zip(self.classes, self.class_rows, strict=True)
        if rare := [label_text(label) for label, rows in counted if 0 < rows < RARE_CLASS_ROWS]:
            message = (
                f"Fewer than {RARE_CLASS_ROWS} rows have the {self.noun} {quote_all(rare)}, too few to learn or to "
                f"validate it. Add rows, or merge it with another {self.noun}."
            )
            yield warn(ModelWarning.RARE_CLASS, message, self.columns_of(rare), len(rare))
        if unused := self.list_unused(metrics):
            message = (
                f"The {self.noun} {quote_all(unused)} is never predicted rightly, even on the training rows. "
                f"Use the probabilities, add rows that have it, or {self.remedy_for_unused}."
            )
            yield warn(ModelWarning.NEVER_PREDICTED, message, self.columns_of(unused), len(unused))

    @property
    def class_rows(self) -> Sequence[int]:
        return self.levels[0].rows

    def list_unused(self, metrics: Any) -> list[str]:
        calls = np.sum(metrics.confusion, axis=0)
        return [label_text(label) for label, count in zip(self.classes, calls, strict=True) if not count]

    def diagnose_held_out(self, metrics: Any, train: Scored) -> Iterable[Notice]:
        return diagnose_calibration({self.name: metrics.calibration}, self.columns_of)

    def resolved_options(self, thresholds: Sequence[float]) -> dict[str, Any]:
        return {"loss": self.loss or "cross_entropy"}

    def columns_of(self, labels: list[str]) -> list[str]:
        return labels if len(self.columns) > 1 else [self.name]

    def find_class(self, given: Label, option: str) -> int:
        """The index of the class that an option names."""
        return find_label(given, self.classes, option, "a class of the target", "classes")
