"""Saying which terms duplicate others."""

from collections.abc import Iterator

import numpy as np

from models.inference.estimate import Estimate
from models.names import count_of, quote, quote_all
from models.notices import ModelWarning, Notice, warn

MOST_WARNINGS = 10


def describe_duplicates(estimate: Estimate) -> Iterator[Notice]:
    factor, parameters = estimate.factor, estimate.basis.parameters
    if factor is None or estimate.objective.penalty.identifies:
        return
    dropped = [parameters[position] for position in factor.dropped]
    # With no more rows than terms, the duplicates say nothing of any one column.
    shown = MOST_WARNINGS if len(factor.kept) < estimate.objective.engine.rows else 0
    combinations = factor.duplicates(np.arange(min(shown, len(dropped))))
    for own, combination in zip(dropped[:shown], combinations.T, strict=True):
        sizes = abs(combination) * factor.lengths
        used = [parameters[position] for position in (sizes > 1e-6 * sizes.max()).nonzero()[0]]
        names = [other.name for other in used if other.columns and other is not own]
        cause = f"is a combination of {quote_all(names)}" if names else "is the same in every row"
        message = (
            f"Term {quote(own.name)} {cause}, so it got the estimate 0. Predictions are "
            "sound for rows that keep this relation. Leave one of the columns out, or set `alpha` above 0."
        )
        yield warn(
            ModelWarning.COLLINEAR, message, (name for each in (own, *used) for name in each.columns), 1
        )
    if rest := dropped[shown:]:
        message = (
            f"{count_of(len(rest), 'further term' if shown else 'term')} ({quote_all((own.name for own in rest), 5)}) "
            "duplicate earlier ones, and got the estimate 0. Use fewer features, or set `alpha` above 0."
        )
        yield warn(
            ModelWarning.COLLINEAR, message, (name for own in rest[:100] for name in own.columns), len(rest)
        )
