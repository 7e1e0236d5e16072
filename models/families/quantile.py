"""Several quantiles of a quantity, each with a score of its own; with `log`, of its logarithm.

Separate fits can cross, so each row's scores are sorted (Chernozhukov, Fernández-Val and Galichon, 2010).
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, ClassVar, Self

import numpy as np

from models.arrays import Array
from models.compute.loss import Loss
from models.compute.objective import Objective, Outcome
from models.errors import InvalidOptionError, TooManyTermsError
from models.evaluation.metrics import QuantileMetrics, RegressionMetrics
from models.evaluation.scored import Scored
from models.families.arithmetic import NUMPY, Answer, Arithmetic, T
from models.families.calibration import Lines, fit_quantile_line
from models.families.family import Kept
from models.families.links import Link, Log
from models.families.losses.pinball import Pinball, pinball
from models.families.quantile_errors import of_quantiles
from models.families.quantile_fit import LEAST_WIDTH, QuantileFit
from models.families.quantile_smooth import round_pinball, smooth_quantile
from models.families.smoothing import SmoothPart, SmoothResult, SmoothTask
from models.families.values import ValueFamily
from models.inference.coefficients import Coefficient
from models.inference.covariance import Covariance
from models.inference.estimate import Estimate
from models.notices import Notice
from models.shapes import Label
from models.solvers.curvature import MOST_DENSE_TERMS
from models.solvers.solution import Solution, SolverSettings, add_curves
from models.table import Cells, Column, as_array
from models.terms.levels import Counts, label_text

DEFAULT_LEVELS = (0.1, 0.5, 0.9)
LEAST_LEVEL = 1e-6
SURVEYED_VALUES = 65
USUAL_FREEDOM = 10
TIE = 1e-7
"""Of the size of y: a value that is this near a quantile is on it."""


@dataclass(frozen=True)
class SortedLink(Link):
    """Gives the quantile in one place."""

    link: Link
    place: int

    def mean(self, on: Arithmetic[T], score: T) -> T:
        return self.link.mean(on, on.column(on.sort(score), self.place))

    def explain(self, base: Array, shares: Array) -> tuple[Array, Array]:
        """What sorting adds to a row goes to the features on which the levels disagree, for they caused it."""
        line = np.argsort(base, kind="stable")[self.place]
        scores, blame = base + shares.sum(axis=2), shares.std(axis=1) + 1e-300
        moved = np.sort(scores, axis=1)[:, self.place] - scores[:, line]
        own = shares[:, line] + blame / blame.sum(axis=1, keepdims=True) * moved[:, None]
        return self.link.explain(base[[line]], own[:, None])


@dataclass(frozen=True, kw_only=True)
class Quantile(ValueFamily):
    quantiles: Sequence[float] | None = None
    size: float = 1.0
    """About the spread of y, which tolerances and alphas are measured by."""

    options = ("quantiles",)
    stored = ("quantiles", "size")
    refuses: ClassVar[Mapping[str, str]] = {
        "solver": "it has a solver of its own",
        "tol": "its solver finds the exact minimum",
    }
    loss_name = "pinball_loss"
    takes_log = True
    no_interval = (
        "gives quantiles, not an `interval`. For a 95% one, train with the `quantiles` 0.025 and 0.975"
    )

    @cached_property
    def quantile_levels(self) -> tuple[float, ...]:
        return tuple(sorted(set(self.quantiles or DEFAULT_LEVELS)))

    @property
    def scored_classes(self) -> Sequence[Label]:
        return self.quantile_levels

    @property
    def outcome(self) -> Outcome:
        return Outcome(np.arange(1), np.zeros(len(self.quantile_levels)))

    @cached_property
    def link(self) -> SortedLink:
        """Of two levels that are as near the median, the lower."""
        distances = abs(np.array(self.quantile_levels) - 0.5).round(12)
        return SortedLink(Log() if self.log else Link(), int(distances.argmin()))

    def check_column(self, column: Column, values: int) -> None:
        super().check_column(column, values)
        if not all(LEAST_LEVEL <= level <= 1 - LEAST_LEVEL for level in self.quantile_levels):
            raise InvalidOptionError(f"`quantiles` must lie from {LEAST_LEVEL:f} to {1 - LEAST_LEVEL:f}.")

    def count_scores(self, values: int) -> int:
        return len(self.quantile_levels)

    def survey(self, cells: Mapping[str, Cells], name: str, kept: Kept) -> Counts:
        """Some values from the least to the greatest, at even steps in rank."""
        super().survey(cells, name, kept)
        y = np.sort(as_array(cells[name])[kept.rows])
        return Counts.of(y[np.linspace(0, len(y) - 1, SURVEYED_VALUES).round().astype(int)], None, None)

    def learn(self, counts: Mapping[str, Counts]) -> Self:
        seen = counts[self.name].seen
        y = np.repeat(list(seen), [rows for rows, _ in seen.values()])
        y = np.log(y) if self.log else y
        distances = abs(y - np.median(y))
        size = max(float(np.median(distances[distances > 0])), 1e-100) if distances.any() else 1.0
        return replace(super().learn(counts), quantiles=list(self.quantile_levels), size=size)

    def is_sound(self) -> bool:
        return (
            super().is_sound()
            and isinstance(self.quantiles, list)
            and len(self.quantiles) > 0
            and all(low < high for low, high in pairwise([0, *self.quantiles, 1]))
            and isinstance(self.size, float)
            and self.size > 0
        )

    def make_loss(self, *, pinned: bool) -> Loss:
        return Pinball(self.quantile_levels, LEAST_WIDTH * self.size)

    def curvature(self, means: Array) -> float:
        return 1 / self.size

    def minimise(
        self, objective: Objective, settings: SolverSettings, start: Array | None = None
    ) -> Solution:
        if len(objective.basis) > MOST_DENSE_TERMS:
            raise TooManyTermsError(
                f"A quantile model takes up to {MOST_DENSE_TERMS:,} terms, and this one has {len(objective.basis):,}. "
                "Pool rare levels with `min_level_count`, or use fewer features."
            )
        found = [
            QuantileFit(objective, level, self.size, settings.max_iter).solve(
                None if start is None else start[0, k]
            )
            for k, level in enumerate(self.quantile_levels)
        ]
        coef = np.concatenate([own.coef for own in found], axis=1)
        return Solution(found[0].name, coef, all(own.converged for own in found), add_curves(found))

    def smooth(self, task: SmoothTask) -> SmoothResult:
        parts = [
            SmoothPart(smooth_quantile(task, k, level, self.size), quantile=level)
            for k, level in enumerate(self.quantile_levels)
        ]
        return np.concatenate([own.fit.solution.coef for own in parts], axis=1), parts

    def differentiate(self, loss: Loss, y: Array, score: Array) -> tuple[Array, Array]:
        """The curvature is the density of all the rows, since one row's says little."""
        slopes, densities, rows = [], [], y.shape[1]
        for level, own in zip(self.quantile_levels, score, strict=True):
            rounded = round_pinball(level, y[0] - own, np.ones(rows), self.size, USUAL_FREEDOM / rows)
            slopes.append(rounded.evaluate(y, own)[1])
            densities.append(np.full(rows, rounded.density))
        return np.vstack(slopes), np.vstack(densities)

    def covariance(self, estimate: Estimate) -> Covariance | str:
        return of_quantiles(estimate, self.quantile_levels, self.size)

    def present(self, coefficients: list[Coefficient]) -> list[Coefficient]:
        return [own.model_copy(update={"class_": None, "quantile": own.class_}) for own in coefficients]

    def describe_fit(self, estimate: Estimate) -> dict[str, float | None]:
        """It has no likelihood."""
        return {}

    def fit_constant(self, rows: Scored, weights: Array) -> Array:
        found = np.quantile(rows.y[0], self.quantile_levels, weights=weights, method="inverted_cdf")
        return np.asarray(found)[:, None]

    def calibrate(self, rows: Scored) -> list[Lines | None]:
        pairs = zip(self.quantile_levels, rows.score, strict=True)
        return [fit_quantile_line(level, rows.y[0], score, rows.weights) for level, score in pairs]

    def reported_losses(self, scored: Scored) -> Array:
        return np.asarray(self._losses(scored).mean(axis=0)[None])

    def measure(
        self, scored: Scored, thresholds: Sequence[float], *, constant: bool = False
    ) -> RegressionMetrics:
        covered = scored.y <= NUMPY.sort(scored.score) + TIE * self.size
        each = {
            label_text(level): QuantileMetrics(pinball_loss=scored.mean(losses), coverage=scored.mean(below))
            for level, losses, below in zip(self.quantile_levels, self._losses(scored), covered, strict=True)
        }
        added = {"pinball_loss": scored.mean(scored.losses), "per_quantile": each}
        return super().measure(scored, thresholds).model_copy(update=added)

    def diagnose_held_out(self, metrics: RegressionMetrics, train: Scored) -> Iterable[Notice]:
        return ()

    def resolved_options(self, thresholds: Sequence[float]) -> dict[str, Any]:
        return {"quantiles": list(self.quantile_levels)}

    def answer(self, on: Arithmetic[T], score: T, thresholds: Sequence[float]) -> Answer[T]:
        quantiles = on.sort(self.link.link.mean(on, score))
        return Answer(values=on.column(quantiles, self.link.place), quantiles=quantiles)

    def _losses(self, scored: Scored) -> Array:
        """`[levels, n]`, in the table's units."""
        predicted = self.link.link.mean(NUMPY, NUMPY.sort(scored.score)).clip(-1e150, 1e150)
        return pinball(np.array(self.quantile_levels)[:, None], scored.actual - predicted)
