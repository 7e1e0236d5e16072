"""Coefficients together with the strengths of their priors, by restricted maximum likelihood.

Each round minimises the penalised loss, and then moves each strength by the Fellner-Schall update (Wood and
Fasiolo, 2017): to the dispersion times the degrees of freedom that it governs, over the roughness that it sees.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace

import numpy as np
import scipy

from models.arrays import Array, Integers, Mask
from models.compute.block import Block
from models.compute.engine import Engine
from models.compute.gram import Sparse
from models.compute.objective import Objective
from models.compute.prior import Prior
from models.solvers.descent import descend
from models.solvers.lbfgs import Memory
from models.solvers.overlap import count_overlapping
from models.solvers.posterior import Information, Posterior, measure_dispersion
from models.solvers.solution import Solution

MOST_CORE = 3000
LONGEST_CORE_RIDGE = 300
SAMPLE_ROWS = 30_000
ROUNDS, ROUNDS_FROM_A_START = 12, 6
SETTLED_FREEDOM = 0.15
"""The search ends once no prior's degrees of freedom move by this."""
STRENGTHS = (1e-6, 1e4)
"""The least and the greatest, in units of a coefficient's own curvature."""
STIFFNESS = 1e5
"""In the same units: that of a pin, and of a difference that would otherwise be negative."""
MOST_CONSTRAINT_ROUNDS = 15
ROUND_TOL, TOL = 1e-6, 1e-10


@dataclass(frozen=True)
class Belief:
    """Where a search ended for one prior, and so where another may start."""

    strengths: Array
    coef: Array
    """`[outputs, its parameters]`"""


@dataclass(frozen=True)
class Smoothed:
    """One problem's fit."""

    solution: Solution
    beliefs: dict[str, Belief]
    freedom: dict[str, float]
    posterior: Posterior
    dispersion: float
    penalty: float
    """Its part of the solution's objective."""


@dataclass(frozen=True, kw_only=True)
class _WithPrecision(Objective):
    plain: Objective
    """It remembers the sums of the rows, which each round would otherwise take again."""
    precision: Sparse
    """Of the mean loss."""

    def evaluate(self, coef: Array, positions: Integers | None = None) -> tuple[Array, Array]:
        values, gradient = self.plain.evaluate(coef, positions)
        pull = (self.precision @ coef[0].T).T
        return values + np.vdot(pull, coef) / 2, gradient + pull


class _Tuner:
    """One prior's strengths, and which of its constraints are in force."""

    def __init__(self, prior: Prior, ridge: Array, curvature: Array, start: Belief | None) -> None:
        self.prior, self._ridge = prior, ridge
        self._unit = max(float(curvature.mean()), 1e-300)
        sizes = [own.diagonal().mean() for own in prior.roughness] or [ridge.mean()]
        self._units = self._unit / np.array(sizes)
        fresh = self._units * (0.3 if prior.roughness else 0.1)
        # A term that fewer rows shrank to nothing must be able to come back.
        self.strengths = fresh if start is None else np.minimum(start.strengths, 100 * self._units)
        self._last_move = np.zeros(len(sizes))
        self._active: Mask | None = None if prior.rises is None else np.zeros(len(prior.rises), dtype=bool)
        self.freedom = np.inf

    @property
    def precision(self) -> Array:
        """Its diagonal alone, for a ridge."""
        prior = self.prior
        if not prior.roughness:
            return np.asarray(self.strengths[0] * self._ridge)
        total = np.tensordot(self.strengths, prior.roughness, 1)
        for held in (prior.pins, None if prior.rises is None else prior.rises[self._active]):
            if held is not None:
                total += STIFFNESS * self._unit * held.T @ held
        return total

    def constrain(self, coef: Array) -> bool:
        """Whether the constraints in force have changed. One that is held is just below 0 while it is needed."""
        if self.prior.rises is None:
            return False
        last, self._active = self._active, (self.prior.rises @ coef.T).min(axis=1) < 0
        return bool((last != self._active).any())

    def count(self, posterior: Posterior, share: float, rows: int) -> Array:
        """The degrees of freedom that each strength governs. `share` of the outputs are free."""
        prior, precision = self.prior, self.precision
        if not prior.roughness:
            taken = posterior.variances(prior.parameters) * precision
            is_rough = prior.overlaps and posterior.is_apart(prior.parameters)
            governed = np.array([count_overlapping(1 - taken, rows) if is_rough else (1 - taken).sum()])
            self.freedom = share * float(governed[0])
        else:
            covariance = posterior.covariance(prior.parameters)
            gap = (np.linalg.inv(precision) - covariance).sum(axis=0)
            governed = self.strengths * np.tensordot(prior.roughness, gap, 2)
            self.freedom = share * float(np.vdot(gap, precision))
        return np.asarray(share * governed.clip(1e-12))

    def update(self, governed: Array, coef: Array, dispersion: float) -> None:
        rough = [np.vdot(coef @ own, coef) for own in self.prior.roughness] or [(coef**2 @ self._ridge).sum()]
        move = np.log(dispersion * governed / np.maximum(self.strengths * rough, 1e-300))
        # The update creeps where a strength is bound for infinity, so a steady one is lengthened.
        move = (move + 0.5 * self._last_move * (move * self._last_move > 0)).clip(-4, 4)
        self._last_move = move
        self.strengths = np.clip(self.strengths * np.exp(move), *(own * self._units for own in STRENGTHS))


def solve_reml(
    objective: Objective,
    priors: Sequence[Prior],
    start: Mapping[str, Belief],
    *,
    dispersion: float | None,
    quadratic: bool,
) -> Smoothed:
    """For one problem. The `dispersion` is estimated if it is None. Many rows start from a sample of them.

    A `quadratic` loss has the same curvature at any coefficients, so it is measured once.
    """
    core = _choose_core(objective, priors)
    sample = objective.engine.sample(max(SAMPLE_ROWS, 20 * len(core)))
    rounds = ROUNDS_FROM_A_START if start else ROUNDS
    if sample.rows < objective.engine.rows:
        start = _search(
            replace(objective, engine=sample), sample, priors, core, start, dispersion, rounds, quadratic
        ).beliefs
        rounds = ROUNDS_FROM_A_START // 2
    return _search(objective, sample, priors, core, start, dispersion, rounds, quadratic)


def _search(
    objective: Objective,
    sample: Engine,
    priors: Sequence[Prior],
    core: Integers,
    start: Mapping[str, Belief],
    fixed_dispersion: float | None,
    rounds: int,
    quadratic: bool,
) -> Smoothed:
    coef, weight, outputs = objective.constant(), float(objective.weight[0]), objective.loss.outputs
    free = Prior(
        "",
        np.setdiff1d(
            np.arange(len(objective.basis)), np.concatenate([[], *(own.parameters for own in priors)])
        ),
    )
    for prior in (free, *priors):
        if prior.name in start:
            coef[0][:, prior.parameters] = start[prior.name].coef
    information = Information.of(objective, sample, coef, core)
    ridge, share = objective.basis.penalty, 1 - objective.outcome.exclusive / outputs
    tuners = [
        _Tuner(p, ridge[p.parameters], information.diagonal[:, p.parameters], start.get(p.name))
        for p in priors
    ]
    parts = {own.name: getattr(objective, own.name) for own in fields(Objective)}
    rows = objective.engine.reduce(_count_observations) if fixed_dispersion is None else 0
    curve, dispersion, is_last, constrained = list[float](), fixed_dispersion or 1.0, False, 0
    for turn in range(rounds + MOST_CONSTRAINT_ROUNDS):
        is_last |= turn >= rounds - 1
        if turn and not quadratic and (turn in (1, 2, 4) or is_last) and not constrained:
            information = Information.of(objective, sample, coef, core)
        precision = _assemble(tuners, len(objective.basis))
        posterior = Posterior(information, precision)
        penalised = _WithPrecision(**parts, plain=objective, precision=precision / weight)
        direction = Memory(lambda gradient, own=posterior: weight * own.solve(gradient), None, 1)  # type: ignore[misc]
        tol, steps = (TOL, 200) if is_last else (ROUND_TOL, 8)
        solution = descend("reml", penalised, coef, [direction], tol=tol, max_iter=steps)
        coef = solution.coef
        curve.append(solution.loss_curve[-1])
        before = np.array([own.freedom for own in tuners])
        governed = [own.count(posterior, share, objective.engine.rows) for own in tuners]
        freedom = np.array([own.freedom for own in tuners])
        if fixed_dispersion is None:
            left = max(1 - (freedom.sum() / outputs + len(free.parameters)) / rows, 0.05)
            dispersion = max(measure_dispersion(objective, sample, coef) / left, 1e-300)
        changed = [own.constrain(coef[0][:, own.prior.parameters]) for own in tuners]
        if is_last:
            if not any(changed):
                break
            constrained += 1
            continue
        is_last = bool(abs(freedom - before).max(initial=0) < SETTLED_FREEDOM)
        for own, each in zip(tuners, governed, strict=True):
            own.update(each, coef[0][:, own.prior.parameters], dispersion)
    for prior in priors:
        _enforce(prior, coef[0])
    beliefs = {own.prior.name: Belief(own.strengths, coef[0][:, own.prior.parameters]) for own in tuners}
    return Smoothed(
        Solution("reml", coef, solution.converged, curve),
        beliefs | {free.name: Belief(np.empty(0), coef[0][:, free.parameters])},
        {own.prior.name: own.freedom for own in tuners},
        posterior,
        dispersion,
        float(np.vdot((precision @ coef[0].T).T, coef)) / 2 / weight,
    )


def _count_observations(block: Block) -> int:
    return block.observations


def _choose_core(objective: Objective, priors: Sequence[Prior]) -> Integers:
    """All but the long ridges, and as many more of the longest as it takes to fit."""
    in_core = np.ones(len(objective.basis), dtype=bool)
    for prior in sorted((own for own in priors if not own.roughness), key=lambda own: -len(own.parameters)):
        is_vector = bool(objective.basis.parameters[prior.parameters[0]].elements)
        if in_core.sum() > MOST_CORE or (len(prior.parameters) > LONGEST_CORE_RIDGE and not is_vector):
            in_core[prior.parameters] = False
    return in_core.nonzero()[0]


def _assemble(tuners: Sequence[_Tuner], size: int) -> Sparse:
    rows, columns, values = [np.empty(0, np.intp)], [np.empty(0, np.intp)], [np.empty(0)]
    for tuner in tuners:
        own, precision = tuner.prior.parameters, tuner.precision
        rows.append(own.repeat(len(own)) if precision.ndim == 2 else own)
        columns.append(np.tile(own, len(own)) if precision.ndim == 2 else own)
        values.append(precision.ravel())
    return scipy.sparse.csr_array(
        (np.concatenate(values), (np.concatenate(rows), np.concatenate(columns))), (size, size)
    )


def _enforce(prior: Prior, coef: Array) -> None:
    """Stiffness leaves a difference a hair below 0. Raising its upper end to its lower makes it exact."""
    if prior.rises is not None:
        lower, upper = (
            prior.parameters[prior.rises.argmin(axis=1)],
            prior.parameters[prior.rises.argmax(axis=1)],
        )
        for own in coef:
            while (own[upper] < own[lower]).any():
                np.maximum.at(own, upper, own[lower])
