"""`alpha / 2 * |coefficients|²`"""

from dataclasses import dataclass

import numpy as np

from models.arrays import Array
from models.compute.basis import Basis


@dataclass(frozen=True)
class Ridge:
    alpha: float
    identifies = True
    selects = False
    bias = "A penalty biases the estimates. Set `alpha` to 0 for standard errors."

    def curvature(self, basis: Basis) -> Array:
        return self.alpha * basis.penalty

    def slopes(self, basis: Basis) -> Array:
        return np.zeros(len(basis))
