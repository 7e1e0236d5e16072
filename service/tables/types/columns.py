"""Many columns in few series, since each Polars call has a fixed cost that thousands of columns add up."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from service.deferred import pl

Places = NDArray[np.intp]
Chosen = Sequence[int] | Places
"""Some columns, by their place."""

_ABSENT = -1


class Columns:
    """Columns of one height. Any number of one type may lie end to end in a series, which is called a run.

    A column is absent until it is `put`, and then stands for one of nulls.
    """

    def __init__(self, width: int, rows: int) -> None:
        self.rows = rows
        self._runs: list[pl.Series] = []
        self._run = np.full(width, _ABSENT, dtype=np.intp)
        self._slot = np.zeros(width, dtype=np.intp)
        """Each column's place in its run."""

    @classmethod
    def of(cls, series: Sequence[pl.Series | None], rows: int) -> Columns:
        columns = cls(len(series), rows)
        columns._runs = [own for own in series if own is not None]
        columns._run[[own is not None for own in series]] = np.arange(len(columns._runs))
        return columns

    def __len__(self) -> int:
        return len(self._run)

    def __getitem__(self, index: int) -> pl.Series:
        return self._cut(int(self._run[index]), int(self._slot[index]), 1)

    def __iter__(self) -> Iterator[pl.Series]:
        return map(self.__getitem__, range(len(self)))

    def get(self, index: int) -> pl.Series | None:
        return None if self._run[index] == _ABSENT else self[index]

    def put(self, indices: Chosen, cells: pl.Series) -> None:
        """`cells` has those columns end to end."""
        self._run[indices] = len(self._runs)
        self._slot[indices] = np.arange(len(indices))
        self._runs.append(cells)

    def select(self, indices: Chosen) -> Columns:
        """Shares the cells, and is not changed by a later `put`."""
        chosen = Columns(0, self.rows)
        chosen._run, chosen._slot = self._run[indices], self._slot[indices]
        used, chosen._run[chosen.present] = np.unique(chosen._run[chosen.present], return_inverse=True)
        chosen._runs = [self._runs[run] for run in used.tolist()]
        return chosen

    def copy(self) -> Columns:
        return self.select(np.arange(len(self)))

    def join(self, indices: Chosen, dtype: pl.DataType | None = None) -> pl.Series:
        """One or more columns of one type, end to end. `dtype` is for those that are absent."""
        if len(indices) == 1 and (only := self.get(indices[0])) is not None:
            return only
        return pl.concat(self._stretches(indices, dtype), rechunk=False)

    @property
    def present(self) -> NDArray[np.bool_]:
        return np.asarray(self._run != _ABSENT)

    def are(self, dtype: type[pl.DataType]) -> NDArray[np.bool_]:
        return np.array([*(run.dtype == dtype for run in self._runs), False])[self._run]

    def count_present(self) -> Places:
        """By column, the cells that are not null."""
        counts = np.where(self.present, self.rows, 0)
        for number, run in enumerate(self._runs):
            if nulls := run.null_count():
                own = self._run == number
                if len(run) == self.rows:
                    counts[own] -= nulls
                else:
                    counts[own] = count_true(run.is_not_null(), self.rows)[self._slot[own]]
        return counts

    def estimated_size(self) -> float:
        return sum(cells.estimated_size() for cells in self._stretches(np.flatnonzero(self.present), None))

    def _stretches(self, indices: Chosen, dtype: pl.DataType | None) -> list[pl.Series]:
        """Neighbours in a run are cut from it in one piece."""
        if not len(indices):
            return []
        runs, slots = self._run[indices], self._slot[indices]
        apart = (runs[1:] != runs[:-1]) | ((slots[1:] != slots[:-1] + 1) & (runs[1:] != _ABSENT))
        return [
            nulls_of(dtype, (stop - start) * self.rows)
            if runs[start] == _ABSENT
            else self._cut(int(runs[start]), int(slots[start]), stop - start)
            for start, stop in pairwise([0, *(apart.nonzero()[0] + 1).tolist(), len(runs)])
        ]

    def _cut(self, run: int, slot: int, count: int) -> pl.Series:
        assert run != _ABSENT
        return self._runs[run].slice(slot * self.rows, count * self.rows)


def in_groups(indices: Chosen, rows: int, cells: int) -> Iterable[Places]:
    """Columns of so many rows, as many at a time as have about so many cells."""
    places, step = np.asarray(indices, dtype=np.intp), max(1, cells // max(rows, 1))
    return (places[start : start + step] for start in range(0, len(places), step))


def nulls_of(dtype: pl.DataType | None, count: int) -> pl.Series:
    """Unlike `Series.clear`, this runs no query, which would wait its turn behind the parsing of a block."""
    return pl.Series(values=[None], dtype=dtype).new_from_index(0, count)


def ranges(starts: Places, stops: Places) -> Places:
    """The whole numbers from each start up to its stop."""
    sizes = stops - starts
    return np.repeat(stops - np.cumsum(sizes), sizes) + np.arange(sizes.sum())


def count_true(marks: pl.Series, rows: int) -> Places:
    """For each of the Boolean columns that lie end to end in `marks`."""
    return np.asarray(np.count_nonzero(marks.to_numpy().reshape(-1, rows), axis=1))
