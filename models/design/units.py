"""From coefficients of centred, scaled terms to coefficients in the table's units."""

from collections import Counter
from collections.abc import Iterator
from fractions import Fraction
from itertools import product
from math import comb, prod
from typing import TypeVar

import numpy as np
from scipy import sparse

from models.arrays import Array
from models.design.encoding import Scaling
from models.design.terms import Term, Terms
from models.gram import Sparse

Number = TypeVar("Number", float, Fraction)


def conversion_matrix(terms: Terms, scaling: Scaling) -> Sparse:
    """M, upper triangular, such that `M @ coef` are the coefficients of the raw terms."""
    entries = list(_expand(terms, list(-scaling.centre / scaling.scale), list(1 / scaling.scale)))
    raw, scaled, amounts = zip(*entries, strict=True)
    return sparse.csr_array((np.array(amounts, dtype=float), (raw, scaled)), shape=(len(terms), len(terms)))


def convert_exactly(terms: Terms, scaling: Scaling, coef: Array, remainder: Array) -> Array:
    """`M @ (coef + remainder)`, rounded once. Raw powers cancel heavily, so floats would lose digits here."""
    slopes = [1 / Fraction(scale) for scale in scaling.scale.tolist()]
    shifts = [
        -Fraction(centre) * slope for centre, slope in zip(scaling.centre.tolist(), slopes, strict=True)
    ]
    exact = [
        Fraction(high) + Fraction(low) for high, low in zip(coef.tolist(), remainder.tolist(), strict=True)
    ]
    totals = [Fraction(0)] * len(terms)
    for raw, scaled, amount in _expand(terms, shifts, slopes):
        totals[raw] += amount * exact[scaled]
    return np.array([float(total) if abs(total) < 1e308 else np.inf for total in totals])


def _expand(
    terms: Terms, shifts: list[Number], slopes: list[Number]
) -> Iterator[tuple[int, int, Number | int]]:
    """Multiply out each term's factors `slope * x + shift`: (raw term, scaled term, amount)."""
    index = {key: position for position, key in enumerate(terms.keys)}
    for position, key in enumerate(terms.keys):
        if not key.elements:
            yield position, position, 1
            continue
        choices = [
            [
                ((e,) * kept, comb(power, kept) * slopes[e] ** kept * shifts[e] ** (power - kept))
                for kept in range(0 if shifts[e] else power, power + 1)
            ]
            for e, power in Counter(key.elements).items()
        ]
        for factors in product(*choices):
            raw = Term(tuple(e for elements, _ in factors for e in elements), key.levels)
            yield index[raw], position, prod(amount for _, amount in factors)
