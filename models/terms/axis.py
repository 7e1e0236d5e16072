"""An axis of a curve or a surface: the places along a feature that have a coefficient."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from models.arrays import Array

CYCLES = {"hour": (1.0, 0.0, 24.0), "weekday": (7.0, 4.0, 1.0), "day of year": (365.2425, 0.0, 1.0)}
"""Each has its length in days, a day since 1970 on which it begins, and its own units in a day."""


@dataclass(frozen=True)
class Axis:
    """A value lies between two `knots` and is shared between them. Beyond the ends it stays at the end."""

    feature: int
    knots: Sequence[float]
    """Rising, in the feature's units after any logarithm, or in those of the cycle. A category has none."""
    mass: Sequence[float] = ()
    """Each place's share of the training rows."""
    steps: bool = False
    """A value goes wholly to the last knot that it has reached."""
    cycle: str | None = None
    """Of a date. Without `steps`, the last knot is the first again."""
    places: Sequence[int] = field(default=())
    """For a category, the place of each level."""
    direction: int = 0
    """1 if effects may only rise along it, and -1 if only fall."""
    trend: bool = False
    """Its feature has a straight line too, which goes on beyond the ends."""

    @cached_property
    def size(self) -> int:
        return len(self.knots) or max(self.places) + 1

    @property
    def is_closed(self) -> bool:
        return self.cycle is not None and not self.steps

    @property
    def free(self) -> int:
        """How many places have a coefficient of their own."""
        return self.size - self.is_closed

    def with_mass(self, sample: Array) -> "Axis":
        """`sample` is of present values, in the units of the knots."""
        places = np.arange(self.size)
        if self.steps:
            at = (np.searchsorted(self.knots, sample, side="right") - 1).clip(0).astype(float)
        else:
            at = np.interp(sample, self.knots, places)
        mass = (1 - abs(at[:, None] - places)).clip(0).sum(axis=0) + 1e-3
        if self.is_closed:
            mass = np.append(mass[0] + mass[-1], mass[1:-1])
        return replace(self, mass=(mass / mass.sum()).tolist())

    def roughness(self) -> list[Array]:
        """The squares of steps; and of bends, both from knot to knot and against the feature's own scale."""
        identity = np.eye(self.free)
        if not self.knots or (self.cycle and self.steps):
            return [identity]
        if self.is_closed:
            steps = np.roll(identity, 1, axis=1) - identity
            return [own.T @ own for own in (steps, steps @ steps)]
        forms = [np.diff(identity, axis=0)]
        # Beyond its last date a curve stays level, and so must the part that a fit on earlier rows never saw.
        if self.size > 2 and not self.steps and not self.trend:
            gaps = np.diff(self.knots)
            share = (gaps[:-1] / (gaps[:-1] + gaps[1:]))[:, None]
            forms.append(np.diff(identity, 2, axis=0))
            if abs(share - 0.5).max() > 0.05:
                forms.append(2 * ((1 - share) * identity[:-2] - identity[1:-1] + share * identity[2:]))
        return [own.T @ own for own in forms]


def in_cycle(days: Array, cycle: str) -> Array:
    length, start, units = CYCLES[cycle]
    return np.asarray((days - start) % length * units)
