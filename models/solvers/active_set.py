"""The exact minimum of a quadratic plus weighted absolute values, by an active-set method.

A face is a choice of the coefficients that are not zero, with their signs. On it the objective is a plain
quadratic. Each round reaches a face's minimum, and then admits the zeros that are pulled harder than they are held.
"""

import numpy as np
import scipy

from models.arrays import Array, Integers
from models.solvers.curvature import Cholesky

DAMPING = 1e-12
"""On a singular face it gives a long step along the flat direction, which ends where a coefficient is zero."""
DEPENDENT = 1e-8
"""A term repeats earlier ones if they leave less than this share of its squared length."""
NOISE = 1e-11
FEWEST_ENTRANTS = 20
PROJECTED_LENGTHS = (1.0, 0.5, 0.25, 0.125)


class ActiveSet:
    """For one Hessian. It keeps its last factor, since the faces along a path mostly extend each other."""

    def __init__(self, hessian: Array) -> None:
        diagonal = hessian.diagonal()
        self._scale = np.sqrt(np.where(diagonal > 1e-300, diagonal, 1))
        self._hessian = hessian / self._scale / self._scale[:, None]
        self._face: Integers = np.empty(0, np.intp)
        self._upper = np.empty((0, 0))

    def minimise(self, start: Array, gradient: Array, slopes: Array) -> tuple[Array, bool]:
        """Of the quadratic that has `gradient` at `start`, plus `slopes @ abs(x)`; and whether it was reached."""
        x, gradient, slopes = start * self._scale, gradient / self._scale, slopes / self._scale
        held = slopes > 0
        wanted = (x != 0) | ~held
        known = self._face[wanted[self._face]]
        wanted[known] = False
        face, signs = np.append(known, wanted.nonzero()[0]), np.sign(x) * held
        for _ in range(100 + 10 * len(x)):
            face = self._settle(face, signs, x, gradient, slopes)
            excess = abs(gradient) - slopes - NOISE * (slopes + abs(x[held]).max(initial=0))
            excess[face] = 0
            entrants = (excess > 0).nonzero()[0]
            if not len(entrants):
                return x / self._scale, True
            # In single precision, so that of two copies of a term the first is taken.
            order = np.argsort(-(excess[entrants] / excess.max()).astype(np.float32), kind="stable")
            entrants = entrants[order[: max(FEWEST_ENTRANTS, len(face))]]
            signs[entrants] = -np.sign(gradient[entrants])
            # A term that repeats others waits: once they have moved, it is seldom still pulled.
            is_new = self._factor(np.append(face, entrants)).diagonal()[len(face) :] ** 2 > DEPENDENT
            is_new[0] = True
            face = np.append(face, entrants[is_new])
        return x / self._scale, False

    def _settle(self, face: Integers, signs: Array, x: Array, gradient: Array, slopes: Array) -> Integers:
        """Moves `x`, and `gradient` with it, to the minimum of what is left of `face` once no sign would change."""
        while len(face):
            step = np.zeros_like(x)
            pull = gradient[face] + slopes[face] * signs[face]
            step[face] = -scipy.linalg.lapack.dpotrs(self._factor(face), pull)[0]
            crossing = face[(x[face] + step[face]) * signs[face] < 0]
            if len(crossing) and not x[crossing].all():
                face = face[~np.isin(face, crossing[x[crossing] == 0])]
                continue
            if len(crossing):
                step = self._stop_at_zero(step, crossing, x, gradient, slopes)
            x += step
            gradient += self._hessian @ step
            face = face[(x[face] != 0) | (signs[face] == 0)]
            if not len(crossing):
                break
        return face

    def _stop_at_zero(
        self, step: Array, crossing: Integers, x: Array, gradient: Array, slopes: Array
    ) -> Array:
        """The step as far as the first zero, which is sure to descend, or a better one that stops several there."""
        reach = -x[crossing] / step[crossing]

        def shorten(length: float) -> Array:
            short, stopped = length * step, crossing[reach <= length]
            short[stopped] = -x[stopped]
            return short

        def change(move: Array) -> float:
            return float(move @ (gradient + self._hessian @ move / 2) + slopes @ (abs(x + move) - abs(x)))

        first = float(reach.min())
        return min(map(shorten, [first, *(own for own in PROJECTED_LENGTHS if own > first)]), key=change)

    def _factor(self, face: Integers) -> Array:
        """The face's upper Cholesky factor. The part that it shares with the last face is not worked out again."""
        common = min(len(face), len(self._face))
        same = int(np.append(face[:common] != self._face[:common], True).argmax())
        if same == len(face) == len(self._face):
            return self._upper
        upper = np.zeros((len(face), len(face)), order="F")
        upper[:same, :same] = self._upper[:same, :same]
        if same < len(face):
            rows = self._hessian[face[same:]].take(face, axis=1)
            corner = rows[:, same:] + DAMPING * np.eye(len(rows))
            if same:
                cross = scipy.linalg.solve_triangular(
                    upper[:same, :same], rows[:, :same].T, trans="T", check_finite=False
                )
                upper[:same, same:] = cross
                corner -= cross.T @ cross
            np.fill_diagonal(corner, corner.diagonal().clip(DAMPING))
            root = Cholesky.of(corner)
            upper[same:, same:] = root.upper / root.scale
        self._face, self._upper = face, upper
        return upper
