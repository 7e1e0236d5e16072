"""From coefficients of centred, scaled terms to coefficients in the table's units."""

from collections import Counter
from collections.abc import Iterator
from fractions import Fraction
from itertools import product
from math import comb, prod
from typing import TypeVar

import numpy as np
import scipy

from models.arrays import Array
from models.compute.basis import Basis
from models.compute.gram import Sparse
from models.terms.encoding import Scaling

Number = TypeVar("Number", float, Fraction)


def conversion_matrix(basis: Basis, scaling: Scaling) -> Sparse:
    """M, upper triangular, such that `M @ coef` are the coefficients of the raw terms."""
    entries = list(_expand(basis, list(-scaling.centre / scaling.scale), list(1 / scaling.scale)))
    raw, scaled, amounts = zip(*entries, strict=True)
    return scipy.sparse.csr_array(
        (np.array(amounts, dtype=float), (raw, scaled)), shape=(len(basis), len(basis))
    )


def convert_exactly(basis: Basis, scaling: Scaling, coef: Array, remainder: Array) -> Array:
    """`M @ (coef + remainder)`, rounded once. Raw powers cancel heavily, so floats would lose digits here."""
    slopes = [1 / Fraction(scale) for scale in scaling.scale.tolist()]
    shifts = [
        -Fraction(centre) * slope for centre, slope in zip(scaling.centre.tolist(), slopes, strict=True)
    ]
    exact = [
        Fraction(high) + Fraction(low) for high, low in zip(coef.tolist(), remainder.tolist(), strict=True)
    ]
    totals = [Fraction(0)] * len(basis)
    for raw, scaled, amount in _expand(basis, shifts, slopes):
        totals[raw] += amount * exact[scaled]
    return np.array([float(total) if abs(total) < 1e308 else np.inf for total in totals])


def _expand(
    basis: Basis, shifts: list[Number], slopes: list[Number]
) -> Iterator[tuple[int, int, Number | int]]:
    """Multiply out each term's factors `slope * x + shift`: (raw term, scaled term, amount)."""
    index = {
        (own.elements, own.levels): position
        for position, own in enumerate(basis.parameters)
        if not own.places
    }
    for position, own in enumerate(basis.parameters):
        if not own.elements:
            yield position, position, 1
            continue
        choices = [
            [
                ((e,) * kept, comb(power, kept) * slopes[e] ** kept * shifts[e] ** (power - kept))
                for kept in range(0 if shifts[e] else power, power + 1)
            ]
            for e, power in Counter(own.elements).items()
        ]
        for factors in product(*choices):
            raw = tuple(e for elements, _ in factors for e in elements)
            yield index[raw, own.levels], position, prod(amount for _, amount in factors)
