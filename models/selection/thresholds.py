"""Choosing a threshold on held-out rows."""

from typing import Annotated

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from models.evaluation.ranking import Ranking
from models.evaluation.scored import Scored

DEFAULT_THRESHOLD = 0.5

Goal = tuple[str, float]
"""The metric that a threshold is chosen for, and its wanted value. For `cost`, a false positive's share of both."""

_Cost = Annotated[float, Field(gt=0, le=1e100, strict=True)]


class ErrorCosts(BaseModel):
    """What one error of each kind costs, in any unit."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    false_negative: _Cost
    false_positive: _Cost


class LeastCost(BaseModel):
    """The threshold whose errors cost least on held-out rows."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    cost: ErrorCosts


def find_goal(option: object) -> Goal | None:
    """From the option `threshold`."""
    if option == "f1":
        return "f1", 1.0
    if isinstance(option, LeastCost):
        return "cost", option.cost.false_positive / (option.cost.false_positive + option.cost.false_negative)
    if isinstance(option, dict) and list(option) in (["precision"], ["recall"]):
        return next(iter(option.items()))
    return None


def choose_threshold(goal: Goal, held_out: Scored | None, problem: int) -> tuple[float, str | None]:
    """The threshold, and why it falls short of the goal if it does."""
    ranking = held_out and Ranking.of(held_out.predicted[problem], held_out.actual[problem], held_out.weights)
    if ranking and ranking.has_both_classes:
        if goal[0] == "cost":
            return _find_cheapest(ranking, goal[1]), None
        entry, shortfall = _choose(ranking, *goal)
        return ranking.threshold(entry), shortfall
    return DEFAULT_THRESHOLD, (
        f"the held-out rows don't have both outcomes, so the threshold stays at {DEFAULT_THRESHOLD}. Add rows"
    )


def _find_cheapest(ranking: Ranking, share: float) -> float:
    """Of equally cheap thresholds, the nearest to `share`, which is the best if the probabilities are true."""
    savings = (1 - share) * ranking.true_positives - share * ranking.false_positives
    savings[ranking.probabilities == 0] = -np.inf
    if savings.max() < 0:  # It is cheapest to call no row positive.
        return max(share, float(ranking.probabilities[0]))
    cheapest = (savings >= savings.max() * (1 - 1e-12)).nonzero()[0]
    return min(map(ranking.threshold, cheapest.tolist()), key=lambda own: abs(own - share))


def _choose(ranking: Ranking, metric: str, wanted: float) -> tuple[int, str | None]:
    """Of the thresholds that meet the wish, the best for the other metric."""
    if metric == "f1":
        return int(ranking.f1.argmax()), None
    own, other = (
        (ranking.precision, ranking.recall) if metric == "precision" else (ranking.recall, ranking.precision)
    )
    # No threshold takes in a probability of exactly 0.
    own = np.where(ranking.probabilities > 0, own, 0)
    met = own >= min(wanted, own.max()) - 1e-12
    entry = int(np.where(met, other, -1).argmax())
    if own.max() >= wanted - 1e-12:
        return entry, None
    return entry, (
        f"no threshold gives {wanted:g} on held-out rows. The one in force gives the most, {own[entry]:.3g}. "
        "Ask for less, or add better features"
    )
