"""One of several ordered classes, by proportional odds: `logit P(y <= k) = cut[k] - slopes @ x`.

Score k is the log-odds of a class above k, so the scores differ only in their intercepts.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import Any, ClassVar, Self

import numpy as np

from models.arrays import Array, Integers
from models.compute.basis import Basis
from models.compute.block import Block
from models.compute.loss import Loss
from models.compute.objective import Objective, Outcome
from models.errors import InvalidOptionError, UnseenLevelError
from models.families.arithmetic import Answer, Arithmetic, T
from models.families.cut_points import CutPoints
from models.families.family import Kept
from models.families.links import Link
from models.families.losses.cumulative import CumulativeLogit, CumulativeParts, cumulative_logits
from models.families.one_of import OneOfFamily
from models.families.smoothing import SmoothPart, SmoothResult, SmoothTask
from models.inference.coefficients import Coefficient
from models.inference.covariance import Covariance, of_likelihood
from models.inference.estimate import Estimate
from models.inference.separation import Maximum, Separation, maximise_likelihood
from models.names import quote, quote_all
from models.notices import ModelWarning, Notice, warn
from models.shapes import Label
from models.solvers.iterative import solve
from models.solvers.solution import Solution, SolverSettings
from models.table import Cells, Column, as_flat, refuse_rows
from models.terms.levels import Counts, as_label, factorise, label_text, match_labels


class CumulativeLink(Link):
    has_ratios = True

    def score(self, mean: Array) -> Array:
        return cumulative_logits(mean)

    def mean(self, on: Arithmetic[T], score: T) -> T:
        return on.drops(on.logistic(score))

    def explain(self, base: Array, shares: Array) -> tuple[Array, Array]:
        """The log-odds of a class above the lowest. A feature adds the same at every other cut point."""
        return base[:1], shares[:, :1]


@dataclass(frozen=True, kw_only=True)
class Ordinal(OneOfFamily):
    order: Sequence[Label] | None = None

    options = ("order",)
    refuses: ClassVar[Mapping[str, str]] = {"intercept": "its cut points are its intercepts"}
    shares_slopes = True
    link = CumulativeLink()
    remedy_for_unused = "merge it with a neighbour"

    @property
    def scored_classes(self) -> Sequence[Label]:
        return self.classes[1:]

    @property
    def outcome(self) -> Outcome:
        return Outcome(np.arange(1), np.zeros(len(self.classes) - 1), len(self.classes), exclusive=True)

    def check_column(self, column: Column, values: int) -> None:
        if self.order is None and column.type == "text":
            raise InvalidOptionError(
                f"Target {quote(column.name)} holds text such as {quote(column.sample)}, which has no order of "
                "its own. List its classes from low to high in `order`, or use the type `softmax`."
            )
        for label in self.order or ():
            if len(self._match(label)) > 1:
                raise InvalidOptionError(f"`order` names {quote(label)} twice. List each class once.")

    def survey(self, cells: Mapping[str, Cells], name: str, kept: Kept) -> Counts:
        counts = super().survey(cells, name, kept)
        for value in counts.seen if self.order else ():
            if not self._match(label := as_label(value, self.columns[name])):
                values, codes = factorise(as_flat(cells[name]))
                where = kept.rows & (codes == values.index(value))
                remedy = "Add it to `order` in its place from low to high, or correct the row."
                problem = f"is {quote(label)}, which `order` lacks,"
                refuse_rows(UnseenLevelError, name, where, kept.start, problem, remedy)
        return counts

    def learn(self, counts: Mapping[str, Counts]) -> Self:
        family = super().learn(counts)
        if self.order is None:
            return family
        places = [self._match(label)[0] for label in family.classes]
        if alike := [own for own, at in zip(family.classes, places, strict=True) if places.count(at) > 1]:
            raise InvalidOptionError(
                f"`order` has one place for the classes {quote_all(alike)}. List each, or spell them alike."
            )
        return replace(family, levels=[family.levels[0].arrange(np.argsort(places).tolist())])

    def diagnose_design(self) -> Iterable[Notice]:
        used = {self._match(label)[0] for label in self.classes} if self.order else set()
        if unused := [label for place, label in enumerate(self.order or ()) if place not in used]:
            message = (
                f"No usable row has the class {quote_all(unused)} of `order`, so the model can't predict it. "
                "Add rows that have it, or take it out of `order`."
            )
            yield warn(ModelWarning.RARE_CLASS, message, [self.name], len(unused))

    def likelihood(self, *, pinned: bool) -> Loss:
        return CumulativeLogit(len(self.classes) - 1)

    def make_loss(self, *, pinned: bool) -> Loss:
        return self.likelihood(pinned=pinned)

    def minimise(
        self, objective: Objective, settings: SolverSettings, start: Array | None = None
    ) -> Solution:
        cuts = CutPoints(objective)
        if len(cuts.present) < 2:
            return Solution("newton", objective.constant(), True, [0.0])
        solution = solve(cuts.objective, settings, None if start is None else cuts.pack(start))
        return replace(solution, coef=cuts.unpack(solution.coef))

    def smooth(self, task: SmoothTask) -> SmoothResult:
        cuts = CutPoints(task.objective)
        if len(cuts.present) < 2:
            return task.objective.constant(), []
        # Strengths are weighed against the total loss, so that must stay the same, and not the mean.
        objective = replace(cuts.objective, engine=cuts.sampling_engine, loss=CumulativeParts(1))
        found = task.solve(objective, task.start_of(0))
        factor = float(objective.weight[0] / task.objective.weight[0])
        part = SmoothPart(found, added=len(cuts.present) - 2, loss_factor=factor)
        return cuts.unpack(found.solution.coef), [part]

    def differentiate(self, loss: Loss, y: Array, score: Array) -> tuple[Array, Array]:
        return CumulativeLogit(len(score)).shift(y, score)

    def maximise(self, objective: Objective, near: Maximum | None = None) -> Maximum | Separation:
        cuts = CutPoints(objective)
        if len(cuts.present) < 2:
            return Separation("the rows have one class", [], self.separable)
        if isinstance(found := maximise_likelihood(cuts.objective, self), Separation):
            return found
        return replace(found, solution=replace(found.solution, coef=cuts.unpack(found.solution.coef)))

    def find_pure_level(self, objective: Objective, levels: Basis) -> Separation | None:
        """Only a level that is wholly in the lowest or the highest class has no finite slope."""
        indicators = [own for own in levels.parameters if own.levels and not own.elements]
        if not indicators:
            return None
        ends = CutPoints(objective).present[[0, -1]]
        counts = objective.engine.reduce(partial(_count_others, ends))
        pure = [own for own in indicators if np.count_nonzero(counts[:, own.entries[0][0]]) == 1]
        if not pure:
            return None
        end = ends[counts[:, pure[0].entries[0][0]].argmin()]
        cause = f"every row with {pure[0].name} is {quote(self.classes[end])}"
        if len(pure) > 1:
            cause += f", and {len(pure) - 1:,} more levels have only the lowest or the highest class"
        return Separation(cause, [name for own in pure for name in own.columns], self.separable)

    def covariance(self, estimate: Estimate) -> Covariance | str:
        return of_likelihood(estimate, spread=CutPoints(estimate.objective).spread)

    def describe_fit(self, estimate: Estimate) -> dict[str, float | None]:
        objective, (cuts, terms) = estimate.objective, estimate.solution.coef.shape[1:]
        penalty = float(objective.penalise(estimate.solution.coef[:, :1])[0])
        deviance = 2 * max(estimate.solution.loss_curve[-1] - penalty, 0) * float(objective.weight[0])
        aic = None if objective.penalty.identifies else deviance + 2 * (cuts + terms - 1)
        return {"deviance": deviance, "aic": aic}

    def present(self, coefficients: list[Coefficient]) -> list[Coefficient]:
        """As MASS's `polr`: the slopes once, and then the cut points, which are the intercepts negated."""
        terms = len(coefficients) // len(self.scored_classes)
        cuts = [
            Coefficient(
                term=f"(cut {label_text(below)}|{label_text(above)})",
                class_=None,
                estimate=-own.estimate,
                std_error=own.std_error,
                p_value=own.p_value,
                lower=own.upper and -own.upper,
                upper=own.lower and -own.lower,
            )
            for own, (below, above) in zip(coefficients[::terms], pairwise(self.classes), strict=True)
        ]
        return [*(own.model_copy(update={"class_": None}) for own in coefficients[1:terms]), *cuts]

    def resolved_options(self, thresholds: Sequence[float]) -> dict[str, Any]:
        return {"order": self.classes}

    def suits(self, slots: Array) -> bool:
        return bool((slots[:, 1:] == slots[0, 1:]).all() and (np.diff(slots[:, 0]) <= 0).all())

    def answer(self, on: Arithmetic[T], score: T, thresholds: Sequence[float]) -> Answer[T]:
        probabilities = self.link.mean(on, score)
        return Answer(chosen=on.argmax(probabilities), probabilities=probabilities)

    def _match(self, label: Label) -> list[int]:
        return match_labels(label, self.order or ())


def _count_others(ends: Integers, block: Block) -> Array:
    """`[2, slots]`: the rows that are not of each of two classes."""
    return block.project(np.asarray(block.y != ends[:, None], dtype=float))
