"""Fitting one encoded table at any alpha, on all its rows or without one fold."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import logit

from models.arrays import Array, Integers
from models.design.encoding import Encoding
from models.design.target import Target
from models.design.terms import Terms, make_terms
from models.engine import Engine, add_each, hold_out
from models.errors import ConstantTargetError, TooManyTermsError, UnusableColumnError
from models.losses.binary import BinaryCrossEntropy, BinarySquaredError
from models.losses.protocol import Loss
from models.losses.softmax import SoftmaxCrossEntropy, SoftmaxSquaredError
from models.losses.squared import SquaredError
from models.names import quote_all
from models.objective import Objective, Outcome
from models.options import Options
from models.solvers.curvature import Cholesky, has_long_run
from models.solvers.dual import Dual, suits_dual
from models.solvers.iterative import solve
from models.solvers.least_squares import COLLINEAR, COLLINEAR_IN_GRAM, Factor, LeastSquares
from models.solvers.refinement import refine
from models.solvers.solution import Settings, Solution
from models.statistics.separation import Separation, find_pure_level, maximise_likelihood

FOLD_TOL = 1e-8
"""Held-out scores need fewer digits than the served coefficients."""


@dataclass(frozen=True)
class Space:
    """The blocks and terms that a solver works in."""

    engine: Engine
    terms: Terms
    least_squares: LeastSquares
    axes: Array | None = None
    """From these terms to the model's, if they differ."""


@dataclass(frozen=True)
class Estimate:
    alpha: float
    terms: Terms
    """The model's terms, duplicates included."""
    space: Space
    inner: Array
    """`[problems, outputs, terms of the space]`"""
    objective: Objective
    solution: Solution
    factor: Factor | None = None
    """Of X'WX, where duplicates were looked for or the fit was direct."""
    remainder: Array | None = None
    hessians: Sequence[Cholesky] = ()


class Learner:
    def __init__(self, engine: Engine, encoding: Encoding, target: Target, options: Options) -> None:
        self.engine, self.encoding, self.target, self.options = engine, encoding, target, options
        self.settings = Settings(options.solver, options.max_iter, options.tol, options.learning_rate)
        everything = Outcome(
            np.arange(target.problems), len(target.classes) if target.type == "softmax" else 0
        )
        weight, sums = engine.reduce(everything.sum, add_each)
        self.weight = float(weight[0])
        self.means: Array = sums / self.weight
        """`[problems, 1 or classes]`: of y, or of each class's indicator."""
        self.outcome = replace(everything, problems=self._varying(), class_weights=self._weigh_classes())
        shift = float(self.means[0, 0]) if target.is_regression and options.intercept else 0.0
        self._least_squares = LeastSquares(engine, shift)
        self._shift = shift

    @property
    def one_over_n(self) -> float:
        """The alpha of scikit-learn's `C=1`."""
        class_weights = self.outcome.class_weights
        if class_weights is None or self.target.type == "multilabel":
            return 1 / self.weight
        return 1 / float(self.weight * (self._shares()[0] @ class_weights[0]))

    def fit(
        self, alpha: float, held_out: int | None = None, start: Estimate | None = None
    ) -> Estimate | Separation:
        """`start` must not have seen the held-out rows."""
        if alpha == 0:
            return self._fit_unpenalised(held_out)
        warm = start.inner if start and start.space is self._penalised else None
        return self._fit(self._penalised, self.all_levels, alpha, held_out, warm)

    def fit_separated(self, held_out: int | None = None) -> Estimate:
        """The fit that stands in where alpha 0 has none: 1/n, with the same terms."""
        return self._fit(
            self._space(self.with_baselines), self.with_baselines, self.one_over_n, held_out, None
        )

    def held_out_loss(self, estimate: Estimate, fold: int) -> tuple[float, float]:
        """A fold's mean squared error, or its mean loss over labels; and the fold's weight."""
        space = estimate.space
        if self._is_direct(space):
            weight = space.least_squares.fold_weights[fold]
            return space.least_squares.squared_error(
                fold, space.terms.to_slots(estimate.inner[0])[0]
            ) / weight, weight
        objective = replace(
            estimate.objective, engine=space.engine.select([fold]), terms=space.terms, alpha=0
        )
        loss = float(objective.evaluate(estimate.inner)[0].mean())
        return loss * (2 if self.target.is_regression else 1), float(objective.weight.mean())

    def coefficients(self, estimate: Estimate) -> Array:
        """`[scores, terms]`, with a row for a pinned class and for a label that never varies."""
        inner, axes = estimate.inner, estimate.space.axes
        fitted = inner.reshape(-1, inner.shape[2])
        fitted = fitted if axes is None else fitted @ axes
        coef = np.zeros((len(self.target.scored_classes), len(estimate.terms)))
        if estimate.terms.has_intercept:
            coef[:, 0] = self._constant_scores()
        coef[self.fitted_scores(estimate)] = fitted
        return coef

    def slots(self, estimate: Estimate) -> Array:
        """`[scores, slots]`: what a block is scored with."""
        slots = estimate.terms.to_slots(self.coefficients(estimate))
        if not estimate.terms.has_intercept:
            slots[:, 0] = self._constant_scores()
        return slots

    def fitted_scores(self, estimate: Estimate) -> Integers:
        if self.target.type == "softmax":
            return np.arange(len(self.target.classes))[-estimate.inner.shape[1] :]
        return self.outcome.problems

    @cached_property
    def all_levels(self) -> Terms:
        return make_terms(self.encoding, intercept=self.options.intercept, baselines=False)

    @cached_property
    def with_baselines(self) -> Terms:
        if not self.encoding.runs:
            return self.all_levels
        return make_terms(self.encoding, intercept=self.options.intercept, baselines=True)

    @cached_property
    def _penalised(self) -> Space:
        return self._space(self.all_levels)

    def _space(self, terms: Terms) -> Space:
        if self.settings.name == "gd" or not suits_dual(self.engine, terms):
            return Space(self.engine, terms, self._least_squares)
        dual = Dual.of(self.engine, terms)
        return Space(dual.engine, dual.terms, LeastSquares(dual.engine, self._shift), dual.axes)

    def _is_direct(self, space: Space) -> bool:
        # With a penalty and a long category, the iterative solver's Schur complement is much cheaper.
        return (
            self.target.is_regression
            and self.settings.name == "auto"
            and space.least_squares.can_factor(space.terms)
            and (space.terms is not self.__dict__.get("all_levels") or not has_long_run(space.terms))
        )

    def _fit(
        self, space: Space, terms: Terms, alpha: float, held_out: int | None, start: Array | None
    ) -> Estimate:
        objective = self._objective(hold_out(space.engine, held_out), space.terms, alpha)
        if self._is_direct(space):
            return self._fit_directly(space, terms, objective, held_out)
        solution = solve(objective, self._settings(held_out), start)
        coef = solution.coef
        if self.target.type == "softmax" and terms.has_intercept:
            coef[:, :, 0] -= coef[:, :, 0].mean()
        return Estimate(alpha, terms, space, coef, objective, solution)

    def _fit_directly(
        self, space: Space, terms: Terms, objective: Objective, held_out: int | None
    ) -> Estimate:
        factor = self._factor(space, objective.alpha, held_out)
        coef, remainder, curve = factor.coef, None, []
        if held_out is None:
            refined = refine(space.engine, space.terms, factor, objective.ridge * self.weight)
            coef, remainder = refined.coef, refined.remainder if space.axes is None else None
            curve = [(refined.squared_error / self.weight + float(objective.ridge @ coef**2)) / 2]
        solution = Solution("qr" if factor.by_qr else "cholesky", coef[None, None], True, curve)
        return Estimate(objective.alpha, terms, space, solution.coef, objective, solution, factor, remainder)

    def _fit_unpenalised(self, held_out: int | None) -> Estimate | Separation:
        terms = self.with_baselines
        space = Space(self.engine, terms, self._least_squares)
        objective = self._objective(hold_out(self.engine, held_out), terms, 0)
        if not self.target.is_regression and (
            pure := find_pure_level(objective, self.encoding, self.target, self.all_levels)
        ):
            return pure
        if not space.least_squares.can_factor(terms) and len(terms) > self.engine.rows:
            raise TooManyTermsError(
                f"With {len(terms):,} terms and only {self.engine.rows:,} rows, a fit needs a penalty. "
                "Set `alpha` to `auto`, or use fewer features."
            )
        if self._is_direct(space):
            return self._fit_directly(space, terms, objective, held_out)
        factor = self._factor(space, 0, held_out) if space.least_squares.can_factor(terms) else None
        kept = np.arange(len(terms)) if factor is None else factor.kept
        objective = replace(objective, terms=terms.keep(kept))
        found = None
        if not self.target.is_regression:
            likelihood = replace(objective, loss=self._loss(0, squared=False))
            outcome = maximise_likelihood(likelihood, self.encoding, self.target)
            if isinstance(outcome, Separation):
                return outcome
            found = outcome
        is_default = self.settings == Settings() and self.options.loss != "mse"
        solution = found.solution if found and is_default else solve(objective, self._settings(held_out))
        inner = np.zeros((*solution.coef.shape[:2], len(terms)))
        inner[:, :, kept] = solution.coef
        return Estimate(
            0, terms, space, inner, objective, solution, factor, hessians=found.hessians if found else ()
        )

    def _factor(self, space: Space, alpha: float, held_out: int | None) -> Factor:
        least = COLLINEAR if self._is_direct(space) else COLLINEAR_IN_GRAM
        factor = space.least_squares.factor(space.terms, alpha, held_out, least=least)
        if not len(factor.kept) and held_out is None:
            raise UnusableColumnError(
                "Every feature is 0 in every row, and there is no intercept. Add a feature."
            )
        return factor

    def _objective(self, engine: Engine, terms: Terms, alpha: float) -> Objective:
        return Objective(
            engine, terms, self._loss(alpha, squared=self.options.loss == "mse"), self.outcome, alpha
        )

    def _loss(self, alpha: float, *, squared: bool) -> Loss:
        if self.target.is_regression:
            return SquaredError()
        if self.target.type == "softmax":
            return (SoftmaxSquaredError if squared else SoftmaxCrossEntropy)(
                len(self.target.classes), alpha == 0
            )
        return BinarySquaredError() if squared else BinaryCrossEntropy()

    def _settings(self, held_out: int | None) -> Settings:
        return (
            self.settings if held_out is None else replace(self.settings, tol=self.settings.tol or FOLD_TOL)
        )

    def _varying(self) -> Integers:
        """The problems that are fitted: all but the labels that every row has, or none has."""
        if self.target.type != "multilabel":
            return np.arange(1)
        ones = self.engine.reduce(lambda block: block.y.sum(axis=1))
        varying: Integers = ((ones > 0) & (ones < self.engine.rows)).nonzero()[0]
        if not len(varying):
            raise ConstantTargetError(
                f"Every usable row has the same labels in {quote_all(self.target.columns)}, so there is nothing "
                "to learn. Add rows with other labels."
            )
        return varying

    def _constant_scores(self) -> Array:
        """A label that never varies is scored as if half a row had gone the other way."""
        scores = np.zeros(len(self.target.scored_classes))
        if self.target.type == "multilabel":
            half = 0.5 / (self.engine.rows + 1)
            scores = logit(self.means[:, 0].clip(half, 1 - half))
            scores[self.outcome.problems] = 0
        return scores

    def _shares(self) -> Array:
        """`[problems, values of y]`"""
        return self.means if self.target.type == "softmax" else np.hstack([1 - self.means, self.means])

    def _weigh_classes(self) -> Array | None:
        given, target = self.options.class_weight, self.target
        if given is None:
            return None
        shares = self._shares()
        if given == "balanced":
            return np.asarray(1 / (shares.shape[1] * shares.clip(1e-300)))
        weights = np.ones_like(shares)
        for name, weight in given.items():
            index = target.find_class(name, "class_weight")
            if target.type == "multilabel":
                weights[index, 1] = weight
            else:
                weights[0, int(index == target.positives[0]) if target.positives else index] = weight
        return weights
