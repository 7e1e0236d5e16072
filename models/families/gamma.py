"""A positive amount, such as a cost, whose errors grow with its mean."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import scipy

from models.arrays import Array
from models.compute.loss import Loss
from models.errors import (
    NotPositiveError,
)
from models.evaluation.weighing import Reasons
from models.families.log_link import LogLinkFamily
from models.families.losses.tweedie import TweedieDeviance
from models.table import Cells, as_array, refuse_rows


@dataclass(frozen=True, kw_only=True)
class Gamma(LogLinkFamily):
    nuisance_parameters = 1

    def screen(self, cells: Mapping[str, Cells], start: int) -> Reasons:
        remedy = "A gamma model takes only amounts above 0. Leave such rows out, or use the type `tweedie` for zeros."
        refuse_rows(
            NotPositiveError, self.name, as_array(cells[self.name]) <= 0, start, "is not positive", remedy
        )
        return super().screen(cells, start)

    def make_loss(self, *, pinned: bool) -> Loss:
        return TweedieDeviance(2)

    def variance(self, mean: Array) -> Array:
        return mean**2

    def log_density(self, y: Array, mean: Array, dispersion: float) -> Array:
        shape = np.divide(1, dispersion)
        return np.asarray(
            shape * (np.log(shape * y / mean) - y / mean) - np.log(y) - scipy.special.gammaln(shape)
        )

    def quantile(self, level: float, mean: Array, dispersion: Array | float, doubt: Array | float) -> Array:
        shape = 1 / np.maximum(dispersion + doubt * (1 + dispersion), 1e-15)
        return np.asarray(scipy.special.gammaincinv(shape, level) / shape * mean)
