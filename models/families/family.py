"""What a family provides: all that depends on the kind of target."""

import builtins
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal, NamedTuple, Self

import numpy as np

from models.arrays import Array, Integers, Mask
from models.compute.basis import Basis
from models.compute.block import Block
from models.compute.engine import Engine
from models.compute.loss import Loss
from models.compute.objective import Objective, Outcome
from models.evaluation.metrics import Metrics
from models.evaluation.scored import Scored
from models.evaluation.weighing import Reasons
from models.families.arithmetic import NUMPY, Answer, Arithmetic, T
from models.families.calibration import PRIOR_PRECISION, Lines, fit_lines
from models.families.links import Link
from models.families.smoothing import SmoothPart, SmoothResult, SmoothTask
from models.inference.coefficients import Coefficient
from models.inference.covariance import Covariance
from models.inference.estimate import Estimate
from models.inference.intervals import Spread
from models.inference.separation import Maximum, Separation
from models.notices import Notice
from models.selection.thresholds import Goal
from models.shapes import Label
from models.solvers.iterative import solve
from models.solvers.posterior import own_curvature
from models.solvers.solution import Solution, SolverSettings
from models.table import Cells, Column, ColumnType
from models.terms.levels import Counts, Levels

LossName = Literal["squared_error", "log_loss", "deviance", "pinball_loss"]


class Kept(NamedTuple):
    """The usable rows of a range that begins at `start`, with their weights and counts."""

    rows: Mask
    weights: Array | None
    counts: Array | None
    start: int


@dataclass(frozen=True, kw_only=True)
class Family(ABC):
    """It is made from the options, and learns its classes from the rows. The defaults suit a quantity."""

    type: str
    """The preset's name, for messages and documents."""
    columns: dict[str, ColumnType]
    log: bool = False
    separator: str | None = None
    """What splits a cell into labels."""
    trials: str | None = None
    """The column of attempts, if the target counts successes."""
    keep_case: bool = False
    loss: str | None = None
    levels: Sequence[Levels] = ()
    """Of each column, if it holds classes."""
    positives: Sequence[int] = ()
    """For each two-valued column, the level that counts as 1; UNSEEN if training had none that does."""

    options: ClassVar[tuple[str, ...]] = ()
    """The options that only some families take. Each is a field."""
    refuses: ClassVar[Mapping[str, str]] = {}
    """The common options that must keep their defaults, and why."""
    stored: ClassVar[tuple[str, ...]] = ()
    """Its own fields that a fitted model needs."""
    metrics: ClassVar[builtins.type[Metrics]]
    loss_name: ClassVar[LossName]
    least_squares: ClassVar[bool] = False
    """The loss is half the squared error of the score, so it can be minimised directly."""
    has_direction: ClassVar[bool] = True
    """A higher score means more of one thing."""
    takes_log: ClassVar[bool] = False
    nuisance_parameters: ClassVar[int] = 0
    """How many it estimates beside the coefficients."""
    several_targets: ClassVar[bool] = False
    scores_by_class: ClassVar[bool] = False
    remedy_for_separation: ClassVar[str] = ""
    """A sentence to add, if it has a remedy of its own."""
    no_interval: ClassVar[str | None] = None
    """What it gives instead, and the remedy, if it has no intervals."""
    interval_methods: ClassVar[tuple[str, ...]] = ()
    """Those of the spreads that it can have."""
    shares_slopes: ClassVar[bool] = False
    """Its scores differ only in their intercepts."""

    # The target.

    @property
    def name(self) -> str:
        return next(iter(self.columns))

    @property
    def classes(self) -> list[Label]:
        return []

    @property
    def quantile_levels(self) -> tuple[float, ...]:
        """Those that a prediction has, rising."""
        return ()

    @property
    def scored_classes(self) -> Sequence[Label | None]:
        """The class of each score."""
        return self.classes or [None]

    @property
    def outcome(self) -> Outcome:
        return Outcome(np.arange(1), np.zeros(1))

    @property
    def holds_lists(self) -> bool:
        """A cell holds any number of labels."""
        return False

    @property
    def offsets(self) -> dict[str, bool]:
        """The columns that are added to the score, and whether as logarithms."""
        return {}

    @property
    def has_strata(self) -> bool:
        return self.outcome.values > 0

    @abstractmethod
    def check_column(self, column: Column, values: int) -> None:
        """Refuses a target column with so many distinct values, or options, that don't suit."""

    def count_scores(self, values: int) -> int:
        """From the first column's distinct values, before the classes are learnt."""
        return len(self.columns)

    @abstractmethod
    def survey(self, cells: Mapping[str, Cells], name: str, kept: Kept) -> Counts:
        """What `learn` needs of one of its columns."""

    @abstractmethod
    def learn(self, counts: Mapping[str, Counts]) -> Self: ...

    @abstractmethod
    def is_sound(self) -> bool:
        """Whether `learn` could have given these columns, levels and positives."""

    def suits(self, slots: Array) -> bool:
        """Whether a fit could have given these `[scores, slots]` weights."""
        return True

    def screen(self, cells: Mapping[str, Cells], start: int) -> Reasons:
        """Refuses targets that can't be, in a range of rows from `start`, and gives the rows that say nothing."""
        return {}

    def check_new_rows(self, cells: Mapping[str, Cells]) -> None:
        """Refuses targets that can't be evaluated."""
        return

    @abstractmethod
    def encode(self, cells: Mapping[str, Cells]) -> tuple[Array, Mask]:
        """`y` as `[problems, n]`, and the rows whose class training never saw. Missing rows hold anything."""

    def unfold(self, block: Block) -> Block:
        """So that the observations of a row all have its `y`."""
        return block

    def class_of(self, problem: int, value: int) -> Label:
        """The class, or the label, that a value in a row of `y` speaks of."""
        return self.classes[value]

    def strata(self, y: Integers) -> Integers:
        """What each fold gets an even share of, numbered from the rarest."""
        return np.zeros(y.shape[1], dtype=np.int8)

    # The fit.

    @abstractmethod
    def make_loss(self, *, pinned: bool) -> Loss:
        """If `pinned`, no penalty will settle scores that only matter by their differences."""

    def weigh(self, engine: Engine, means: Array, offset: Array | None) -> Outcome:
        """`outcome`, for rows with these `[problems, 1 or classes]` means, and the design's `offset`."""
        return self.outcome

    def curvature(self, means: Array) -> float:
        """About that of the loss at the constant model, or more. It sets the scale of alpha."""
        return 1.0

    @property
    def is_settled(self) -> bool:
        """Whether its own parameters, such as a dispersion that shapes the loss, are known."""
        return True

    def settle(self, fit: Callable[[Self], Estimate], engine: Engine) -> Self:
        """With those parameters estimated. `fit` gives the coefficients under any values of them."""
        return self

    def minimise(
        self, objective: Objective, settings: SolverSettings, start: Array | None = None
    ) -> Solution:
        """A family may first restate the objective as one that the solvers can take."""
        return solve(objective, settings, start)

    def smooth(self, task: SmoothTask) -> SmoothResult:
        """As `minimise`, for smooth terms. Each problem has strengths of its own."""
        objective, parts = task.objective, []
        for position, problem in enumerate(objective.outcome.problems):
            own = replace(objective, outcome=objective.outcome.only([position]))
            classes = self.scored_classes[problem : problem + objective.loss.outputs]
            parts.append(SmoothPart(task.solve(own, task.start_of(position)), classes))
        return np.concatenate([own.fit.solution.coef for own in parts]), parts

    def differentiate(self, loss: Loss, y: Array, score: Array) -> tuple[Array, Array]:
        """The slope and the curvature of one problem's loss, `[any, n]`, in each way that a new term could move it."""
        return loss.evaluate(y, score.copy())[1], own_curvature(loss, y, score)

    def normalise(self, intercepts: Array) -> Array:
        """Of a penalised fit, whose penalty leaves them free."""
        return intercepts

    def find_pure_level(self, objective: Objective, levels: Basis) -> Separation | None:
        """A level that has no finite coefficient. `levels` has a parameter for every level."""
        return None

    def maximise(self, objective: Objective, near: Maximum | None = None) -> Maximum | Separation | None:
        """The likelihood's maximum, or why it has none; None if any solver will do.

        If the rows are a fold's, `near` may be the maximum for all the rows.
        """
        return None

    @abstractmethod
    def covariance(self, estimate: Estimate) -> Covariance | str:
        """Of an unpenalised estimate; or the reason that it has none."""

    def present(self, coefficients: list[Coefficient]) -> list[Coefficient]:
        """From a row for each score and term to the table that is reported."""
        return coefficients

    def describe_fit(self, estimate: Estimate) -> dict[str, float | None]:
        """The deviance of the training rows, and without a penalty the AIC."""
        objective = estimate.objective
        loss = estimate.solution.loss_curve[-1] - float(objective.penalise(estimate.solution.coef).sum())
        deviance = 2 * max(loss, 0) * float(objective.weight[0])
        if objective.penalty.identifies:
            return {"deviance": deviance}
        parameters = estimate.rank + self.nuisance_parameters
        return {"deviance": deviance, "aic": 2 * (parameters - self.log_likelihood(estimate, deviance))}

    def log_likelihood(self, estimate: Estimate, deviance: float) -> float:
        return -deviance / 2

    def diagnose_fit(self, train: Scored, rank: int) -> Iterable[Notice]:
        """Signs in the training rows that another family would suit them."""
        return ()

    def with_log_link(self, rows: Scored, counts: Mapping[str, Counts]) -> "Family | None":
        """A family that may suit these rows better, and that answers as this one does."""
        return None

    # Held-out rows.

    @property
    def goal(self) -> Goal | None:
        """What the thresholds are to be chosen for."""
        return None

    def choose_thresholds(self, held_out: Scored | None) -> tuple[list[float], list[Notice]]:
        return [], []

    def learn_spread(self, held_out: Scored, slots: int) -> Spread | None:
        """What intervals are made from where they are not exact."""
        return None

    def learn_smooth_spread(self, held_out: Scored, slots: int) -> Spread | None:
        """The same, for a model of smooth terms."""
        return self.learn_spread(held_out, slots)

    def calibrate(self, rows: Scored) -> list[Lines | None]:
        """For each problem, the lines that suit new rows best; None where its target never varies."""
        outputs, found = len(rows.score) // len(rows.y), list[Lines | None]()
        for problem, y in enumerate(rows.y):
            own = replace(rows, y=y[None], score=rows.score[problem * outputs : (problem + 1) * outputs])
            # A class with no rows would be given a probability of 0.
            if len(np.unique(y)) < max(self.outcome.values, 2):
                found.append(None)
                continue
            unit = (own.mean((y - own.score[0]) ** 2) ** 0.5 or 1.0) if self.least_squares else 1.0
            prior = PRIOR_PRECISION if self.classes else 0.0
            loss = self.make_loss(pinned=False)
            found.append(fit_lines(loss, own, unit=unit, prior=prior, one_intercept=self.shares_slopes))
        return found

    def as_score(self, y: Array) -> Array:
        """For a `ScaledSpread`."""
        return y

    def actual(self, y: Array) -> Array:
        return y

    @abstractmethod
    def reported_losses(self, scored: Scored) -> Array: ...

    @abstractmethod
    def measure(self, scored: Scored, thresholds: Sequence[float], *, constant: bool = False) -> Metrics: ...

    def add_fit_statistics(
        self, metrics: Any, scored: Scored, rows: int, rank: int, intercept: bool
    ) -> Metrics:
        """To the metrics of the training rows."""
        return metrics  # type: ignore[no-any-return]

    def diagnose_design(self) -> Iterable[Notice]:
        return ()

    def diagnose_training(self, metrics: Any) -> Iterable[Notice]:
        return ()

    @abstractmethod
    def diagnose_held_out(self, metrics: Any, train: Scored) -> Iterable[Notice]: ...

    @abstractmethod
    def resolved_options(self, thresholds: Sequence[float]) -> dict[str, Any]:
        """Those that it has settled."""

    # Predictions.

    @property
    @abstractmethod
    def link(self) -> Link: ...

    @abstractmethod
    def answer(self, on: Arithmetic[T], score: T, thresholds: Sequence[float]) -> Answer[T]: ...

    def mean(self, score: Array) -> Array:
        return np.asarray(self.link.mean(NUMPY, score))

    def quantile(self, level: float, mean: Array, dispersion: Array | float, doubt: Array | float) -> Array:
        """For a `FamilySpread`."""
        raise NotImplementedError

    def fit_constant(self, rows: Scored, weights: Array) -> Array:
        """With offsets it is the rate that is constant."""
        total = weights.sum() if rows.offset is None else weights @ np.exp(rows.offset)
        return self.link.score((rows.actual @ weights / total)[:, None])
