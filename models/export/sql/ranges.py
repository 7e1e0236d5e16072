"""The sizes of z between which a query's arithmetic can neither overflow nor underflow.

PostgreSQL fails a whole query for either, so a row must be judged before any product is taken.
"""

from collections.abc import Iterator
from math import log

import numpy as np

from models.arrays import Array
from models.export.formula import Formula

LARGEST = 4e307
"""Of a score, so that the difference of two is finite too."""
SMALLEST = 1e-320


def find_safe_sizes(formula: Formula) -> tuple[Array, Array]:
    """For each element, the least and the most that `abs(z)` may be, zero aside."""
    width = sum(len(measure.elements) for measure in formula.measures.values())
    least, most = np.full(width, -np.inf), np.full(width, np.inf)
    room = log(LARGEST / count_addends(formula))
    for elements, weights in _list_products(formula):
        sizes = abs(weights[abs(weights) > 0])
        # The bounds hold with and without the weight, so the order of the factors doesn't matter.
        floor = (log(SMALLEST) - log(sizes.min(initial=1))) / len(elements)
        ceiling = (room - log(sizes.max(initial=1))) / len(elements)
        for e in set(elements):
            least[e], most[e] = max(least[e], floor), min(most[e], ceiling)
    return np.exp(least), np.exp(most)


def count_addends(formula: Formula) -> int:
    """No score has more."""
    return 1 + len(formula.measures) + len(formula.products) + len(formula.lookups) + len(formula.grids)


def _list_products(formula: Formula) -> Iterator[tuple[tuple[int, ...], Array]]:
    yield from formula.products.items()
    yield from (((own.element,), own.weights) for own in formula.lookups if own.element is not None)
