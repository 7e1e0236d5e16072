"""A fresh level and slope for a model's scores: Platt's scaling, under any family's loss."""

from dataclasses import dataclass, replace

import numpy as np
import scipy

from models.arrays import Array
from models.compute.loss import Loss
from models.evaluation.scored import Scored

MOST_ITERATIONS = 500
PRIOR_PRECISION = 1e-2
"""Against the total log loss. It keeps the line finite where the scores separate the classes."""


@dataclass(frozen=True)
class Lines:
    """For each score, `intercept + slope * score`. An offset is no part of the score here."""

    intercepts: Array
    slopes: Array
    iterations: int = 0

    def apply(self, scored: Scored) -> Scored:
        offset = 0.0 if scored.offset is None else scored.offset
        score = self.intercepts[:, None] + self.slopes[:, None] * (scored.score - offset) + offset
        return replace(scored, score=score)


def fit_lines(loss: Loss, rows: Scored, *, unit: float, prior: float, one_intercept: bool) -> Lines:
    """Of one problem, whose scores share a slope. `unit` is about the size of an error in a score."""
    shares = (np.ones(rows.rows) if rows.weights is None else rows.weights) / rows.weight
    own = rows.score - (0.0 if rows.offset is None else rows.offset)
    centres = np.full(len(own), (own @ shares).mean()) if one_intercept else own @ shares
    deviations = own - centres[:, None]
    spread = float(np.sqrt((deviations**2 @ shares).mean()))
    # Scores that vary only by rounding have no slope to find.
    spread = spread if spread > 1e-12 * abs(centres).max() else np.inf
    standard, ridge = deviations / spread, prior / rows.observations
    size = float(loss.evaluate(rows.y, rows.score.copy())[0][0] @ shares) or 1.0

    def objective(changes: Array) -> tuple[float, Array]:
        losses, slopes = loss.evaluate(
            rows.y, rows.score + unit * (changes[1:, None] + changes[0] * standard)
        )
        by_score = unit * (slopes @ shares)
        gradient = np.append(
            unit * (slopes * standard).sum(axis=0) @ shares, by_score.sum() if one_intercept else by_score
        )
        return (losses[0] @ shares + ridge * changes @ changes / 2) / size, (
            gradient + ridge * changes
        ) / size

    start = np.zeros(2 if one_intercept else 1 + len(own))
    run = scipy.optimize.minimize(
        objective,
        start,
        jac=True,
        method="L-BFGS-B",
        options={"gtol": 1e-10, "ftol": 0, "maxiter": MOST_ITERATIONS},
    )
    steeper = unit * run.x[0] / spread
    return Lines(unit * run.x[1:] - steeper * centres, np.full(len(own), 1 + steeper), run.nit)


def fit_quantile_line(level: float, y: Array, score: Array, weights: Array | None) -> Lines:
    """The pinball loss has no gradient, but at any slope the best intercept is a quantile of what is left."""

    def intercept(slope: float) -> float:
        return float(np.quantile(y - slope * score, level, weights=weights, method="inverted_cdf"))

    def loss(slope: float) -> float:
        left = y - slope * score - intercept(slope)
        return float(np.average(left * (level - (left < 0)), weights=weights))

    if np.ptp(score) <= 1e-12 * abs(score).max():
        return Lines(np.array([intercept(1.0)]), np.ones(1))
    run = scipy.optimize.minimize_scalar(loss, bracket=(0.5, 1.0), tol=1e-12)
    return Lines(np.array([intercept(run.x)]), np.array([run.x]), run.nit)
