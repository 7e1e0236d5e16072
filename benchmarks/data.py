"""Seeded data whose features are correlated, unevenly scaled and off centre."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
import polars as pl

from models.arrays import Array
from models.table import Cells, Coded, Column

CORRELATION = 0.7
BLOCK_ROWS = 100_000


class Population:
    """Neighbouring features correlate at 0.7, and scales span a factor of 10,000."""

    def __init__(self, width: int, outputs: int = 1, seed: int = 0) -> None:
        self.random = random = np.random.default_rng(seed)
        steps = np.arange(width)
        self._mixing = np.linalg.cholesky(CORRELATION ** abs(steps - steps[:, None])).T
        self._scales = 10 ** random.uniform(-2, 2, width)
        self._centres = random.normal(size=width) * self._scales
        self._slopes = random.normal(size=(width, outputs)) * 1.5 / width**0.5

    def draw(self, rows: int) -> tuple[Array, Array]:
        """Features `[rows, width]`, and true scores `[rows, outputs]`."""
        standard = self.random.normal(size=(rows, len(self._scales))) @ self._mixing
        return standard * self._scales + self._centres, standard @ self._slopes

    def values(self, scores: Array) -> Array:
        return scores[:, 0] + self.random.normal(size=len(scores))

    def labels(self, scores: Array) -> Array:
        return (scores + self.random.logistic(size=scores.shape) > 0).astype(float)

    def classes(self, scores: Array) -> Array:
        return (scores + self.random.gumbel(size=scores.shape)).argmax(axis=1).astype(float)


def frames(rows: int, width: int) -> Iterator[pl.DataFrame]:
    """The features x0, x1..., a number `value` and a 0 or 1 `label`."""
    population = Population(width)
    for start in range(0, rows, BLOCK_ROWS):
        X, scores = population.draw(min(BLOCK_ROWS, rows - start))
        columns = {f"x{j}": X[:, j] for j in range(width)}
        labels = population.labels(scores)[:, 0].astype(int)
        yield pl.DataFrame({**columns, "value": population.values(scores), "label": labels})


def write_csv(path: Path, rows: int, width: int, decimals: int = 6) -> Path:
    with path.open("wb") as file:
        for index, frame in enumerate(frames(rows, width)):
            frame.write_csv(file, include_header=not index, float_precision=decimals)
    return path


class ArrayTable:
    """Columns in memory, as `models.table.Table`."""

    def __init__(self, cells: Mapping[str, Array | Coded]) -> None:
        self._cells = cells
        self.columns = [_profile(name, own) for name, own in cells.items()]
        first = next(iter(cells.values()))
        self.rows = len(first.codes if isinstance(first, Coded) else first)

    def read(self, names: Sequence[str], start: int, stop: int) -> Mapping[str, Cells]:
        found = {name: self._cells[name] for name in names}
        return {
            name: Coded(own.codes[start:stop], own.levels) if isinstance(own, Coded) else own[start:stop]
            for name, own in found.items()
        }


def _profile(name: str, cells: Array | Coded) -> Column:
    if isinstance(cells, Coded):
        return Column(name, "text", int((cells.codes < 0).sum()), len(cells.levels), values=cells.levels[:20])
    if cells.ndim == 2:
        return Column(name, "vector", 0, len(cells), size=cells.shape[1])
    return Column(name, "number", int(np.isnan(cells).sum()), len(np.unique(cells)))
