"""Fitting one design at any alpha, on all the rows or on some folds."""

import operator
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
import scipy

from models.arrays import Array
from models.compute.basis import Basis
from models.compute.block import Block
from models.compute.engine import Engine, Pass, add_by_key, add_each, run_together
from models.compute.objective import Objective
from models.compute.penalty import Penalty
from models.errors import TooManyTermsError, UnusableColumnError
from models.evaluation.scored import Scored, plan_scores
from models.families.family import Family
from models.fitting.footprint import Footprint
from models.inference.estimate import Estimate
from models.inference.separation import Maximum, Separation
from models.names import quote
from models.penalties import choose_penalty
from models.selection.loss import HeldOutLoss
from models.selection.search import FoldEstimates
from models.solvers.curvature import has_long_run
from models.solvers.dual import is_wide, narrow, restate
from models.solvers.gram_lasso import MOST_GRAM_TERMS, GramLasso
from models.solvers.least_squares import COLLINEAR, COLLINEAR_IN_GRAM, Factor, Folds, LeastSquares, can_factor
from models.solvers.refinement import refine
from models.solvers.solution import Solution, SolverSettings
from models.spec.spec import Spec
from models.terms.design import Design
from models.terms.levels import find_label

FOLD_TOL = 1e-8
"""Held-out scores need fewer digits than the served coefficients."""
BYTES_A_SCORE = 600
"""Metrics take several working copies of the scores, and get only a part of the budget."""
LOWEST_DIRECT_ALPHA = 1e-12
LOWEST_ALPHA_TIMES_ROWS = 1e-3


@dataclass(frozen=True)
class Space:
    """The blocks and parameters that a solver works in."""

    engine: Engine
    basis: Basis
    axes: Array | None
    """From these parameters to the model's, if they differ."""
    least_squares: LeastSquares
    is_direct: bool


class Estimator:
    def __init__(
        self, engine: Engine, design: Design, family: Family, spec: Spec, footprint: Footprint
    ) -> None:
        self.engine, self.design, self.family, self.spec = engine, design, family, spec
        self.training_folds = spec.validation.training_folds(engine.fold_rows)
        (weight, sums), fold_weights, observations = run_together(
            engine,
            Pass(family.outcome.sum, add_each, tuple),
            Pass(_weigh_fold, add_by_key, dict),
            Pass(_count_observations, operator.add, int),
        )
        self.mean_weight = float(weight[0] / observations)
        """Of an observation."""
        self._weight, self.footprint = float(weight[0]), footprint
        self._most_scores = max(100_000, footprint.budget_bytes // BYTES_A_SCORE)
        self._means = sums / self._weight
        observations = observations if spec.weighing.frequency else engine.rows
        self.outcome = replace(family.weigh(engine, self._means, design.offset), observations=observations)
        self._shift = float(sums[0, 0] / self._weight) if family.least_squares and spec.intercept else 0.0
        self._least_squares = LeastSquares(engine, fold_weights, self._shift, design.dense_slots)
        self._spaces: dict[tuple[int, bool, bool], Space] = {}
        self._lassos: dict[Folds, GramLasso] = {}
        self.row_losses = HeldOutLoss(
            family.make_loss(pinned=False), self.outcome, 2 if family.least_squares else 1
        )

    @property
    def one_over_n(self) -> float:
        """The alpha of scikit-learn's `C=1`."""
        return 1 / (self._weight * self.outcome.mean_class_weight)

    @cached_property
    def baselines(self) -> dict[int, int]:
        """By category."""
        given, found = self.spec.reference or {}, {}
        for f, levels in self.design.layout.categories.items():
            name, found[f] = self.design.features[f].name, 0
            if given == "commonest":
                found[f] = levels.commonest
            elif name in given:
                found[f] = find_label(
                    given[name], levels.labels, "reference", f"a level of {quote(name)}", "levels"
                )
        return found

    @cached_property
    def all_levels(self) -> Basis:
        return self.design.make_basis(intercept=self.spec.intercept, baselines={})

    @cached_property
    def with_baselines(self) -> Basis:
        if not self.design.runs:
            return self.all_levels
        return self.design.make_basis(intercept=self.spec.intercept, baselines=self.baselines)

    def fit(
        self,
        alpha: float,
        folds: Folds = None,
        start: Estimate | None = None,
        *,
        whole: Estimate | None = None,
    ) -> Estimate | Separation:
        """`start` must have been fitted under a penalty too. `whole` is of all the rows, at this alpha."""
        penalty = choose_penalty(alpha, self.spec.l1_ratio)
        if not penalty.identifies:
            return self._fit_unpenalised(penalty, folds, whole)
        basis = self.with_baselines if self.spec.reference else self.all_levels
        return self._fit_penalised(basis, penalty, folds, start.solution.coef if start else None)

    def for_family(self, family: Family) -> "Estimator":
        """On the same blocks."""
        return Estimator(self.engine, self.design, family, self.spec, self.footprint)

    def settle(self, family: Family, alpha: float) -> "Estimator":
        """For `family`, with its own parameters estimated along with the coefficients at `alpha`."""

        def fit(trial: Family) -> Estimate:
            estimator = self.for_family(trial)
            found = estimator.fit(alpha)
            return estimator.fit_separated() if isinstance(found, Separation) else found

        return self.for_family(family.settle(fit, self.engine))

    def fit_separated(self, folds: Folds = None) -> Estimate:
        """The fit that stands in where alpha 0 has none: 1/n, with the same terms.

        A fold's has every level, because a penalty with baselines would make its score depend on their spelling.
        """
        basis = self.with_baselines if folds is None or self.spec.reference else self.all_levels
        return self._fit_penalised(basis, choose_penalty(self.one_over_n), folds, None)

    def fit_folds(
        self, alpha: float, earlier: FoldEstimates | None = None, *, whole: Estimate | None = None
    ) -> FoldEstimates:
        """A fold that is separable takes the stand-in penalty."""
        estimates = {}
        for fold, folds in self.training_folds.items():
            found = self.fit(alpha, folds, earlier[fold] if earlier else None, whole=whole)
            estimates[fold] = self.fit_separated(folds) if isinstance(found, Separation) else found
        return estimates

    def plan_training_scores(self, estimate: Estimate) -> Pass[Scored]:
        slots = dict.fromkeys(self.engine.fold_rows, estimate.slots)
        return plan_scores(self.engine.rows, self.family, slots, self.design.offset, self._most_scores)

    def score_held_out(self, estimates: FoldEstimates) -> Scored:
        slots = {fold: self._as_served(own, fold) for fold, own in estimates.items()}
        scoring = plan_scores(self.engine.rows, self.family, slots, self.design.offset, self._most_scores)
        return scoring.run(self.engine.select(slots))

    def held_out_loss(self, estimate: Estimate, fold: int) -> tuple[float, float]:
        """The mean of `row_losses` over a fold, and the fold's weight."""
        space, slots = (
            self._space(estimate.basis, estimate.objective.penalty),
            self._as_served(estimate, fold),
        )
        if space.is_direct and space.axes is None:  # The fold's sums give it, with no pass over the rows.
            weight = space.least_squares.fold_weights[fold]
            return space.least_squares.squared_error(fold, slots[0]) / weight, weight
        total, weight = self.engine.select([fold]).reduce(partial(self.row_losses.sum, slots), add_each)
        return float(np.mean(total / weight)), float(weight.mean())

    def _as_served(self, estimate: Estimate, fold: int) -> Array:
        """The slots that score `fold`."""
        return self.design.average_unseen(estimate.slots, self._unseen[fold])

    @cached_property
    def _unseen(self) -> dict[int, dict[int, Array]]:
        if not self.design.runs:
            return {fold: {} for fold in self.training_folds}
        weights = self.engine.reduce(_weigh_slots, add_by_key)
        return {
            fold: self.design.find_unseen(np.sum([weights[other] for other in sorted(folds)], axis=0))
            for fold, folds in self.training_folds.items()
        }

    def alpha_range(self, least_spread: float, most_spread: float) -> tuple[float, float, int]:
        if self.family.least_squares:  # Each further alpha costs almost nothing.
            return 1e3 * most_spread, LOWEST_DIRECT_ALPHA * least_spread, 4
        scale = self.family.curvature(self._means)
        return (
            10 * most_spread * scale,
            LOWEST_ALPHA_TIMES_ROWS * least_spread * scale / self.outcome.observations,
            2,
        )

    def _space(self, basis: Basis, penalty: Penalty) -> Space:
        if (key := (id(basis), penalty.identifies, penalty.selects)) not in self._spaces:
            engine, axes, least_squares, solver = (
                self.engine,
                None,
                self._least_squares,
                self.spec.solver.name,
            )
            # A rotation keeps a sum of squares, but not one of absolute values.
            if (
                penalty.identifies
                and not penalty.selects
                and solver != "gd"
                and is_wide(engine.rows, len(basis))
            ):
                engine, basis, axes = restate(engine, basis)
                least_squares = LeastSquares(engine, least_squares.fold_weights, self._shift, basis.slots)
            is_direct = self.family.least_squares and solver == "auto" and can_factor(engine.rows, len(basis))
            # With a penalty and a long category, the iterative solver's Schur complement is much cheaper.
            is_direct &= not (penalty.identifies and has_long_run(basis))
            is_direct &= not penalty.selects or len(basis) <= MOST_GRAM_TERMS
            self._spaces[key] = Space(engine, basis, axes, least_squares, is_direct)
        return self._spaces[key]

    def _fit_penalised(self, basis: Basis, penalty: Penalty, folds: Folds, start: Array | None) -> Estimate:
        self.footprint.check(len(basis), penalised=True)
        space = self._space(basis, penalty)
        objective = self._objective(space, penalty, folds)
        if space.is_direct and penalty.selects:
            return self._fit_from_gram(space, objective, folds, start)
        if space.is_direct:
            return self._fit_directly(space, basis, objective, folds)
        solution = self.family.minimise(objective, self._settings(folds), start)
        if basis.has_intercept:
            solution.coef[:, :, 0] = self.family.normalise(solution.coef[:, :, 0])
        return Estimate(basis, objective, solution, space.axes)

    def _fit_from_gram(
        self, space: Space, objective: Objective, folds: Folds, start: Array | None
    ) -> Estimate:
        if folds not in self._lassos:
            self._lassos[folds] = GramLasso(space.least_squares, space.basis, folds, self._shift)
        coef, converged = self._lassos[folds].solve(objective.penalty, start)
        curve = objective.evaluate(coef[None, None])[0].tolist() if folds is None else []
        return Estimate(space.basis, objective, Solution("active_set", coef[None, None], converged, curve))

    def _fit_directly(self, space: Space, basis: Basis, objective: Objective, folds: Folds) -> Estimate:
        factor = self._factor(space, objective.penalty.alpha, folds)
        coef, remainder, curve = factor.coef, None, []
        if folds is None:
            refined = refine(space.engine, space.basis, factor, objective.ridge * self._weight)
            coef, remainder = refined.coef, refined.remainder if space.axes is None else None
            curve = [(refined.squared_error / self._weight + float(objective.ridge @ coef**2)) / 2]
        solution = Solution("qr" if factor.by_qr else "cholesky", coef[None, None], True, curve)
        return Estimate(basis, objective, solution, space.axes, factor if folds is None else None, remainder)

    def _fit_unpenalised(
        self, penalty: Penalty, folds: Folds, whole: Estimate | None
    ) -> Estimate | Separation:
        basis = self.with_baselines
        space = self._space(basis, penalty)
        objective = self._objective(space, penalty, folds)
        if not self.family.least_squares and (
            pure := self.family.find_pure_level(objective, self.all_levels)
        ):
            return pure
        is_factored = can_factor(self.engine.rows, len(basis))
        if not is_factored and len(basis) > self.engine.rows:
            raise TooManyTermsError(
                f"With {len(basis):,} terms and only {self.engine.rows:,} rows, a fit needs a penalty. "
                "Set `alpha` to `auto`, or use fewer features."
            )
        self.footprint.check(len(basis), penalised=False)
        if space.is_direct:
            return self._fit_directly(space, basis, objective, folds)
        factor, axes = self._factor(space, 0, folds) if is_factored else None, None
        if factor and len(factor.kept) < len(basis):
            objective = replace(objective, basis=basis.keep(factor.kept))
            axes = scipy.sparse.eye_array(len(basis), format="csr")[factor.kept]
        solved = narrow(objective)
        is_alike = whole and whole.hessians and whole.objective.basis.parameters == objective.basis.parameters
        found = self.family.maximise(
            solved, Maximum(whole.solution, list(whole.hessians)) if whole and is_alike else None
        )
        if isinstance(found, Separation):
            return found
        is_default = self.spec.solver == SolverSettings() and self.family.loss != "mse"
        solution = (
            found.solution if found and is_default else self.family.minimise(solved, self._settings(folds))
        )
        if folds is not None:  # Only inference needs the matrices, and every fold's estimate is held at once.
            return Estimate(basis, objective, solution, axes)
        return Estimate(basis, objective, solution, axes, factor, hessians=found.hessians if found else ())

    def _factor(self, space: Space, alpha: float, folds: Folds) -> Factor:
        least = COLLINEAR if space.is_direct else COLLINEAR_IN_GRAM
        factor = space.least_squares.factor(space.basis, alpha, folds, least=least)
        if not len(factor.kept) and folds is None:
            raise UnusableColumnError(
                "Every feature is 0 in every row, and there is no intercept. Add a feature."
            )
        return factor

    def _objective(self, space: Space, penalty: Penalty, folds: Folds) -> Objective:
        engine = space.engine if folds is None else space.engine.select(sorted(folds))
        return Objective(
            engine, space.basis, self.family.make_loss(pinned=not penalty.identifies), self.outcome, penalty
        )

    def _settings(self, folds: Folds) -> SolverSettings:
        settings = self.spec.solver
        return settings if folds is None else replace(settings, tol=settings.tol or FOLD_TOL)


def _weigh_fold(block: Block) -> dict[int, float]:
    return {block.fold: float(block.rows if block.weights is None else block.weights.sum())}


def _count_observations(block: Block) -> int:
    return block.observations


def _weigh_slots(block: Block) -> dict[int, Array]:
    return {block.fold: block.project(block.weigh(np.ones((1, block.rows))))[0]}
