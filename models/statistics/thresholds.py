"""The threshold of each score: as given, or chosen on held-out rows."""

import numpy as np

from models.design.target import Target
from models.names import quote
from models.notices import ModelWarning, Notice, warn
from models.options import Options
from models.statistics.ranking import Ranking
from models.statistics.scores import Scored

DEFAULT = 0.5


def given_thresholds(target: Target, options: Options) -> list[float]:
    """Empty for the types that have none."""
    if target.type not in ("logistic", "multilabel"):
        return []
    given = options.threshold
    thresholds = [given if isinstance(given, float) else DEFAULT] * target.problems
    if isinstance(given, dict) and not options.threshold_goal:
        for label, threshold in given.items():
            thresholds[target.find_class(label, "threshold")] = threshold
    return thresholds


def choose_thresholds(
    target: Target, goal: tuple[str, float], held_out: Scored | None
) -> tuple[list[float], list[Notice]]:
    thresholds, notices = [], []
    for problem, label in enumerate(target.scored_classes):
        ranking = held_out and Ranking.of(
            held_out.predicted[problem], held_out.actual[problem], held_out.weights
        )
        if ranking and ranking.has_both_classes:
            entry, shortfall = _choose(ranking, *goal)
            thresholds.append(ranking.threshold(entry))
        else:
            thresholds.append(DEFAULT)
            shortfall = (
                f"the held-out rows don't have both outcomes, so the threshold stays at {DEFAULT}. Add rows"
            )
        if shortfall:
            column = str(label) if len(target.columns) > 1 else target.name
            message = f"The wish for {goal[0]} can't be met for {quote(label)}: {shortfall}."
            notices.append(warn(ModelWarning.THRESHOLD_NOT_MET, message, [column]))
    return thresholds, notices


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
