"""`alpha * (l1_ratio * |coefficients|₁ + (1 - l1_ratio) / 2 * |coefficients|²)`: the lasso at a ratio of 1."""

from dataclasses import dataclass

import numpy as np

from models.arrays import Array
from models.compute.basis import Basis
from models.penalties.ridge import Ridge


@dataclass(frozen=True)
class ElasticNet:
    alpha: float
    l1_ratio: float
    identifies = True
    selects = True
    bias = Ridge.bias

    def curvature(self, basis: Basis) -> Array:
        return self.alpha * (1 - self.l1_ratio) * basis.penalty

    def slopes(self, basis: Basis) -> Array:
        return self.alpha * self.l1_ratio * np.sqrt(basis.penalty)
