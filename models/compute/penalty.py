"""What a penalty provides."""

from typing import Protocol

from models.arrays import Array
from models.compute.basis import Basis


class Penalty(Protocol):
    @property
    def alpha(self) -> float: ...

    @property
    def identifies(self) -> bool:
        """Whether it settles every coefficient, so that a fit needs no baselines and can't be separable."""

    @property
    def selects(self) -> bool:
        """Whether it has `slopes`, and so sets coefficients to exactly zero."""

    @property
    def bias(self) -> str | None:
        """Why a fit under it has no standard errors, if it has none."""

    def curvature(self, basis: Basis) -> Array:
        """`[parameters]`: its smooth part is `sum(curvature * coef**2) / 2`."""

    def slopes(self, basis: Basis) -> Array:
        """`[parameters]`: the rest of it is `sum(slopes * abs(coef))`."""
