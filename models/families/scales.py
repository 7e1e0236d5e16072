"""Telling that the classes of a softmax fit are steps of a scale. Their names and the fit must both say so."""

from collections.abc import Sequence

import numpy as np

from models.evaluation.scored import Scored
from models.names import caseless
from models.shapes import Label

SCALES = [
    "none, very low, low, medium, moderate, high, very high, critical",
    "none, mild, moderate, severe, critical",
    "terrible, very poor, very bad, poor, bad, fair, average, ok, good, very good, great, excellent",
    "strongly disagree, disagree, somewhat disagree, neutral, somewhat agree, agree, strongly agree",
    "very dissatisfied, dissatisfied, neutral, satisfied, very satisfied",
    "very negative, negative, neutral, positive, very positive",
    "very unlikely, unlikely, somewhat likely, likely, very likely",
    "never, rarely, sometimes, often, usually, always",
    "small, medium, large",
]
FEWEST_NAMED = 3
FEWEST_NUMBERED = 4
"""Fewer numbers are often codes, which a fit puts in order by chance."""
FEWEST_ROWS_A_CLASS = 10
LEAST_SHARE = 0.9
"""Of the variation in the log-odds that must lie along one direction."""


def find_order(classes: Sequence[Label], train: Scored, terms: int) -> list[Label] | None:
    """The classes from low to high, if the features move rows along them in that order and in no other way."""
    places = _place_by_name(classes, terms)
    if places is None or train.observations < FEWEST_ROWS_A_CLASS * len(classes):
        return None
    score = train.score[places] - train.score.mean(axis=0)
    score -= score.mean(axis=1, keepdims=True)
    sizes, axes = np.linalg.eigh(np.nan_to_num(score @ score.T))
    steps = np.diff(axes[:, -1])
    if sizes[-1] > LEAST_SHARE * sizes.sum() and ((steps > 0).all() or (steps < 0).all()):
        return [classes[place] for place in places]
    return None


def _place_by_name(classes: Sequence[Label], terms: int) -> list[int] | None:
    if not isinstance(classes[0], str):
        # One feature moves the scores along one direction whatever the classes are, so it takes more of them.
        fewest = FEWEST_NUMBERED + 2 * (terms < FEWEST_NUMBERED)
        return list(range(len(classes))) if len(classes) >= fewest else None
    names = [caseless(str(label).replace("_", " ")) for label in classes]
    for scale in (own.split(", ") for own in SCALES):
        if len(names) >= FEWEST_NAMED and set(names) <= set(scale):
            return sorted(range(len(names)), key=lambda place: scale.index(names[place]))
    return None
