"""A matrix for each term, whose strength the rows have chosen."""

from dataclasses import dataclass

import numpy as np

from models.arrays import Array
from models.compute.basis import Basis


@dataclass(frozen=True)
class Smoothness:
    """The matrices are the objective's, since they are not diagonal."""

    alpha = 0.0
    identifies = True
    selects = False
    bias = "Smooth terms are shrunk, which biases each coefficient. The bands of `effects` allow for that."

    def curvature(self, basis: Basis) -> Array:
        return np.zeros(len(basis))

    def slopes(self, basis: Basis) -> Array:
        return np.zeros(len(basis))
