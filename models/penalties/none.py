"""No penalty: plain least squares, or maximum likelihood."""

import numpy as np

from models.arrays import Array
from models.compute.basis import Basis


class NoPenalty:
    alpha = 0.0
    identifies = False
    selects = False
    bias = None

    def curvature(self, basis: Basis) -> Array:
        return np.zeros(len(basis))

    def slopes(self, basis: Basis) -> Array:
        return np.zeros(len(basis))
