"""Any loss under an l1 penalty: proximal Newton on a working set, and L-BFGS once that set is too large."""

from dataclasses import replace

import numpy as np

from models.arrays import Array, Mask
from models.compute.objective import Objective
from models.solvers.active_set import ActiveSet
from models.solvers.curvature import has_exact_hessian
from models.solvers.descent import MOST_BACKTRACKS, NEGLIGIBLE_SHARE, ROUNDING, SUFFICIENT_DECREASE
from models.solvers.orthant import OrthantSteps
from models.solvers.solution import Solution, SolverSettings, add_curves
from models.solvers.working_set import partial_hessian

TOL = 1e-13
MAX_ITER = 5000
MOST_WORKING_TERMS = 800
MOST_COUPLED_WORK = 2e9
"""Multiplications in a Hessian of several outputs, beyond which many cheap passes are the better buy."""
FEWEST_CANDIDATES = 100
NEARLY = 0.8
"""A zero joins the working set when it is pulled with this share of the force that holds it."""
QUIET_STEPS = 3
"""L-BFGS only guesses the distance to the minimum, so it must guess low several times running."""


def solve_proximal(objective: Objective, settings: SolverSettings, start: Array | None) -> Solution:
    """The problems go one by one, since each has its own working set."""
    start = objective.constant() if start is None else start
    alone = [objective]
    if len(start) != 1:
        alone = [replace(objective, outcome=objective.outcome.only([p])) for p in range(len(start))]
    found = [_descend(own, settings, coef) for own, coef in zip(alone, start, strict=True)]
    longest = max(found, key=lambda own: own.iterations)
    coef = np.concatenate([own.coef for own in found])
    return Solution(longest.name, coef, all(own.converged for own in found), add_curves(found))


def _descend(objective: Objective, settings: SolverSettings, coef: Array) -> Solution:
    def evaluate(at: Array) -> tuple[float, Array]:
        values, gradients = objective.evaluate(at[None])
        return float(values[0]), gradients[0]

    def expect(target: Array) -> float:
        """The change in the objective, were the loss linear."""
        return float((gradient * (target - coef) + objective.slopes * (abs(target) - abs(coef))).sum())

    value, gradient = evaluate(coef)
    curve, orthant, quiet, converged = [value], None, 0, False
    while True:
        chosen = None if orthant else _choose_working_set(objective, settings.name, coef, gradient)
        if chosen is None:
            orthant = orthant or OrthantSteps(objective, coef)
            step, signs = orthant.step(coef, gradient)
            gain, is_exact = -float(np.vdot(gradient + signs * objective.slopes, step)), True
        else:
            step, signs = np.zeros(coef.shape), np.zeros(coef.shape)
            target, is_exact = ActiveSet(partial_hessian(objective, coef, chosen)).minimise(
                coef[chosen], gradient[chosen], objective.slopes[chosen.nonzero()[1]]
            )
            step[chosen] = target - coef[chosen]
            gain = -expect(coef + step)
        is_near = gain / 2 <= (settings.tol or TOL) * max(value, NEGLIGIBLE_SHARE * curve[0])
        quiet = quiet + 1 if is_near and is_exact else 0
        if quiet >= (QUIET_STEPS if orthant else 1):
            # Newton's last step costs no pass, and makes exact the zeros that a shortened one left near.
            coef, converged = coef if orthant else coef + step, True
            break
        if len(curve) > (settings.max_iter or MAX_ITER):
            break
        for length in 0.5 ** np.arange(MOST_BACKTRACKS):
            trial = coef + length * step
            trial[trial * signs < 0] = 0
            reached, slope = evaluate(trial)
            if reached <= value + SUFFICIENT_DECREASE * min(expect(trial), 0) + ROUNDING * value:
                break
        else:
            converged = quiet > 0
            break
        coef, value, gradient = trial, reached, slope
        curve.append(value)
    return Solution("lbfgs" if orthant else "newton", coef[None], converged, curve)


def _choose_working_set(objective: Objective, solver: str, coef: Array, gradient: Array) -> Mask | None:
    """The coefficients that are not zero or are free, and the zeros likeliest to move. None if too many."""
    chosen: Mask = (coef != 0) | (objective.slopes == 0)
    pulls = np.where(chosen, 0, abs(gradient) / np.where(chosen, 1, objective.slopes)).ravel()
    near = (pulls > NEARLY).nonzero()[0]
    room = max(FEWEST_CANDIDATES, np.count_nonzero(chosen) // 2)
    chosen.flat[near[np.argsort(-pulls[near], kind="stable")[:room]]] = True
    outputs, terms = len(coef), int(np.count_nonzero(chosen.any(axis=0)))
    if solver == "lbfgs" or not has_exact_hessian(terms, outputs):
        return None
    if solver == "newton":
        return chosen
    is_cheap = outputs == 1 or objective.engine.rows * (outputs * terms) ** 2 <= MOST_COUPLED_WORK
    return chosen if is_cheap and np.count_nonzero(chosen) <= MOST_WORKING_TERMS else None
