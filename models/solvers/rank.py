"""Finding the terms that duplicate earlier terms. Unlike pivoting, it never prefers a later term."""

import numpy as np
import scipy

from models.arrays import Array, Integers


def independent_columns(matrix: Array, least: float) -> tuple[Integers, Array]:
    """The columns, each of length 1 or 0, that stand over `least` from earlier ones; and a basis for them."""
    rows, count = matrix.shape
    if not (np.linalg.norm(matrix, axis=0) > least).any():
        return np.arange(0), matrix[:, :0]
    if count <= rows:
        basis, upper = np.linalg.qr(matrix)
        if (abs(upper.diagonal()) > least).all():
            return np.arange(count), basis
    half = count // 2
    first, basis = independent_columns(matrix[:, :half], least)
    rest = matrix[:, half:]
    for _ in range(2):  # The second projection removes the rounding of the first.
        rest = rest - basis @ (basis.T @ rest)
    second, more = independent_columns(rest, least)
    return np.concatenate([first, half + second]), np.hstack([basis, more])


def independent_terms(gram: Array, least: float) -> tuple[Integers, Array]:
    """The same from a Gram matrix with a unit diagonal; and the Cholesky factor of the terms that stay."""
    count = len(gram)
    if not (gram.diagonal() > least**2).any():
        return np.arange(0), np.empty((0, 0))
    upper, failure = scipy.linalg.lapack.dpotrf(gram)
    if not failure and (upper.diagonal() > least).all():
        return np.arange(count), upper
    half = count // 2
    first, left = independent_terms(gram[:half, :half], least)
    cross = scipy.linalg.solve_triangular(left, gram[first, half:], trans="T", check_finite=False)
    second, right = independent_terms(gram[half:, half:] - cross.T @ cross, least)
    upper = np.block([[left, cross[:, second]], [np.zeros((len(second), len(first))), right]])
    return np.concatenate([first, half + second]), upper
