"""Arithmetic on pairs of floats, `high + low`, which carry about 32 digits.

After Dekker (1971). `longdouble` would not do: on some platforms it is a plain double.
"""

import numpy as np

from models.arrays import Array

Pair = tuple[Array, Array]

_SPLITTER = 2.0**27 + 1


def add_exactly(a: Array, b: Array) -> Pair:
    total = a + b
    from_b = total - a
    return total, (a - (total - from_b)) + (b - from_b)


def multiply_exactly(a: Array, b: Array) -> Pair:
    product = a * b
    (a_high, a_low), (b_high, b_low) = _split(a), _split(b)
    return product, ((a_high * b_high - product) + a_high * b_low + a_low * b_high) + a_low * b_low


def add_pairs(a: Pair, b: Pair) -> Pair:
    high, low = add_exactly(a[0], b[0])
    return add_exactly(high, low + a[1] + b[1])


def sum_pairs(high: Array, low: Array) -> Pair:
    """Along the first axis."""
    error = low.sum(axis=0)
    while len(high) > 1:
        half = len(high) // 2
        total, lost = add_exactly(high[:half], high[half : 2 * half])
        error += lost.sum(axis=0)
        high = np.concatenate([total, high[2 * half :]])
    return add_exactly(high[0], error)


def _split(a: Array) -> Pair:
    scaled = _SPLITTER * a
    high = scaled - (scaled - a)
    return high, a - high
