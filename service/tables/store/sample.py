"""Rows drawn at random from a stored table."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from service.deferred import pl
from service.tables.store.table import StoredTable
from service.tables.types.batch import Spelling


class SampledTable(StoredTable):
    """Up to `size` rows, each as likely as any other, in the table's order. Read a part at a time."""

    def __init__(self, table: StoredTable, size: int, seed: int) -> None:
        super().__init__(table.folder)
        self._drawn = np.sort(
            np.random.default_rng(seed).choice(table.rows, min(size, table.rows), replace=False)
        )
        self._whole_starts = self._starts
        self._starts = np.searchsorted(self._drawn, self._whole_starts).tolist()

    @property
    def rows(self) -> int:
        return len(self._drawn)

    def ranges(self) -> Iterator[tuple[int, int]]:
        return ((start, stop) for start, stop in pairwise(self._starts) if start < stop)

    def scan(self) -> pl.LazyFrame:
        drawn = pl.col("place").is_in(pl.Series(self._drawn, dtype=pl.get_index_type()).implode())
        return super().scan().with_row_index("place").filter(drawn).drop("place")

    def _read_part(self, part: int, fields: list[str]) -> pl.DataFrame:
        return super()._read_part(part, fields)[self._places_in(part)]

    def _read_spellings(self, part: int, columns: Sequence[int]) -> dict[int, Spelling]:
        places = self._places_in(part)
        return {
            index: Spelling(*(None if own is None else own.gather(places) for own in spelling))
            for index, spelling in super()._read_spellings(part, columns).items()
        }

    def _places_in(self, part: int) -> pl.Series:
        return pl.Series(self._drawn[self._starts[part] : self._starts[part + 1]] - self._whole_starts[part])
