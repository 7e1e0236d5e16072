"""The steps from scores to an answer. A family states them once, and NumPy, ONNX and SQL each carry them out."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Generic, Protocol, TypeVar

import numpy as np

from models.arrays import Array
from models.families.losses.softmax import softmax

T = TypeVar("T")
"""Some columns of numbers, with one entry a row."""


@dataclass(slots=True)
class Answer(Generic[T]):
    """The parts that it has are the shape of a prediction."""

    values: T | None = None
    quantiles: T | None = None
    """A column a level."""
    probabilities: T | None = None
    """A column a class or label."""
    chosen: T | None = None
    """The index of each row's class."""
    labels: T | None = None
    """A column a label: whether each row has it."""


class Arithmetic(Protocol[T]):
    def exp(self, x: T) -> T: ...

    def logistic(self, x: T) -> T: ...

    def softmax(self, x: T) -> T: ...

    def both_signs(self, x: T, positive: int) -> T:
        """From one column to two: itself at `positive`, and its negative at the other place."""

    def drops(self, x: T) -> T:
        """One column more: the steps down from 1, through each column, to 0."""

    def sort(self, x: T) -> T:
        """Each row's numbers, rising."""

    def column(self, x: T, place: int) -> T: ...

    def argmax(self, x: T) -> T:
        """Of tied columns, the first."""

    def either(self, x: T, positive: int, threshold: float) -> T:
        """Of two columns: `positive` where that one is above the threshold, and else the other."""

    def above(self, x: T, thresholds: Sequence[float]) -> T: ...


class NumPy:
    """On `[columns, n]` arrays."""

    exp, softmax = staticmethod(np.exp), staticmethod(softmax)
    _SIGNS = np.array([[1.0], [-1.0]]), np.array([[-1.0], [1.0]])

    @np.errstate(over="ignore")
    def logistic(self, x: Array) -> Array:
        """The formula of SciPy's `expit`, which a process that only predicts would have to import."""
        return np.asarray(1 / (1 + np.exp(-x)))

    def both_signs(self, x: Array, positive: int) -> Array:
        signs: Array = self._SIGNS[positive]
        return x * signs

    def drops(self, x: Array) -> Array:
        return np.concatenate([1 - x[:1], x[:-1] - x[1:], x[-1:]])

    def sort(self, x: Array) -> Array:
        return np.sort(x, axis=0)

    def column(self, x: Array, place: int) -> Array:
        return x[place : place + 1]

    def argmax(self, x: Array) -> Any:
        return x.argmax(axis=0)

    def either(self, x: Array, positive: int, threshold: float) -> Any:
        called = x[positive] > threshold
        return (called if positive else ~called).view(np.int8)

    def above(self, x: Array, thresholds: Sequence[float]) -> Any:
        """Where several versions answered, each threshold is an array with one for each row."""
        return x > np.array(thresholds).reshape(len(x), -1)


NUMPY: Arithmetic[Any] = NumPy()
