"""L-BFGS steps for an l1 penalty, which keep to one choice of signs, after Andrew and Gao's OWL-QN."""

from collections import deque

import numpy as np

from models.arrays import Array, Integers
from models.compute.objective import Objective
from models.solvers.curvature import rough_diagonal

MEMORY = 20


class OrthantSteps:
    """For the only problem of an objective. Coefficients are `[outputs, terms]`."""

    def __init__(self, objective: Objective, coef: Array) -> None:
        self._slopes, self._diagonal = objective.slopes, rough_diagonal(objective, coef)[0]
        self._history: deque[tuple[Array, Array]] = deque(maxlen=MEMORY)
        self._last: tuple[Array, Array] | None = None

    def step(self, coef: Array, gradient: Array) -> tuple[Array, Array]:
        """The step, and the signs that the coefficients must keep along it: 0 where either will do."""
        if self._last:
            self._history.append(((coef - self._last[0]).ravel(), (gradient - self._last[1]).ravel()))
        self._last = coef, gradient
        signs = np.where(coef != 0, np.sign(coef), -np.sign(gradient)) * (self._slopes > 0)
        face = np.flatnonzero((coef != 0) | (abs(gradient) >= self._slopes))
        step = np.zeros(coef.shape)
        step.flat[face] = -self._divide((gradient + signs * self._slopes).take(face), face)
        step[(coef == 0) & (step * signs < 0)] = 0
        return step, signs

    def _divide(self, pull: Array, face: Integers) -> Array:
        """By the Hessian of the face alone: that of every term would count on moves that the zeros can't make."""
        diagonal = self._diagonal.take(face)
        pairs = [(move.take(face), turn.take(face)) for move, turn in self._history]
        curved = [(s, y, sy) for s, y in pairs if (sy := s @ y) > 1e-10 * (s * diagonal) @ s]
        shares = []
        for s, y, sy in reversed(curved):
            shares.append(s @ pull / sy)
            pull = pull - shares[-1] * y
        step: Array = pull / diagonal
        if curved:
            _, y, sy = curved[-1]
            step *= sy / (y / diagonal @ y)
        for (s, y, sy), share in zip(curved, reversed(shares), strict=True):
            step += (share - y @ step / sy) * s
        return step
