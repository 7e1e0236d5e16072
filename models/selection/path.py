"""The coefficients along a falling alpha, cut down to a size that a version can keep."""

from collections.abc import Iterable, Sequence

import numpy as np
from pydantic import Field

from models.inference.estimate import Estimate
from models.shapes import Label, Shape

MOST_PATH_TERMS = 30


class PathTerm(Shape):
    term: str
    class_: Label | None = Field(alias="class")
    estimates: list[float] = Field(description="At each alpha, in the units that the penalty sees.")


class CoefficientPath(Shape):
    """Fits to all the rows, at each alpha that validation tried."""

    alphas: list[float]
    nonzero: list[int] = Field(description="How many penalised coefficients are not zero at each alpha.")
    terms: list[PathTerm] = Field(description=f"The first {MOST_PATH_TERMS} to leave zero.")


def trace_path(estimates: Iterable[Estimate], classes: Sequence[Label | None]) -> CoefficientPath:
    """`classes` has that of each score to trace, from the first. Only one estimate is held at a time."""
    alphas: list[float] = []
    nonzero = []
    terms: dict[int, PathTerm] = {}
    for estimate in estimates:
        coef = (estimate.coef[: len(classes)] * np.sqrt(estimate.basis.penalty)).ravel()
        moved = coef.nonzero()[0]
        for place in moved[np.argsort(-abs(coef[moved]), kind="stable")[:MOST_PATH_TERMS]].tolist():
            if place not in terms and len(terms) < MOST_PATH_TERMS:
                score, parameter = divmod(place, len(estimate.basis))
                name = estimate.basis.parameters[parameter].name
                terms[place] = PathTerm(term=name, class_=classes[score], estimates=[0.0] * len(alphas))
        for place, own in terms.items():
            own.estimates.append(float(coef[place]))
        alphas.append(estimate.alpha)
        nonzero.append(len(moved))
    return CoefficientPath(alphas=alphas, nonzero=nonzero, terms=list(terms.values()))
