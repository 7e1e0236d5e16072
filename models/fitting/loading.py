"""From a table to the blocks of an engine."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from models.arrays import Integers
from models.compute.block import (
    BLOCK_CELLS,
    FEWEST_BLOCK_ROWS,
    MOST_BLOCK_ROWS,
    Block,
    split_rows,
)
from models.compute.engine import ChunkEngine, Engine
from models.compute.workers import Workers
from models.families.family import Family
from models.selection.splits.split import DROPPED
from models.table import Table, as_array, as_flat
from models.terms.design import Design


@dataclass(frozen=True)
class Loader:
    table: Table
    columns: Sequence[str]
    design: Design
    family: Family
    weights: str | None
    complete: bool
    """No usable row lacks a measure."""

    def load(self, span: range, folds: Integers) -> list[Block]:
        """The usable rows of a range, in blocks that each hold one fold's rows."""
        cells = self.table.read(self.columns, span.start, span.stop)
        layout = self.design.layout
        codes = {
            f: levels.encode(as_flat(cells[layout.all[f].name])) for f, levels in layout.categories.items()
        }
        y = self.family.encode(cells)[0]
        # One large allocation gets huge pages from the system, which halves the cost of filling it.
        room = np.empty(self.design.dense_slots * np.count_nonzero(folds != DROPPED))
        size = int(np.clip(BLOCK_CELLS // self.cells_a_row, FEWEST_BLOCK_ROWS, MOST_BLOCK_ROWS))
        blocks = []
        for fold in _count_rows(folds):
            members = (folds == fold).nonzero()[0]
            # An odd count keeps a block's rows from being a power of two, whose strides collide in the cache.
            for part in np.array_split(members, -(-len(members) // size) | 1):
                chosen = slice(part[0], part[-1] + 1) if part[-1] - part[0] == len(part) - 1 else part
                dense, room = np.split(room, [self.design.dense_slots * len(part)])
                dense = dense.reshape(-1, len(part))
                x = dense[1 : 1 + layout.width]
                layout.fill(cells, list(layout.elements), chosen, x)
                own_codes = {f: own[chosen] for f, own in codes.items()}
                block = self.design.encode(x, own_codes, complete=self.complete, out=dense)
                block.y, block.fold, block.positions = y.take(part, axis=1), fold, span.start + part
                block.weights = None if self.weights is None else as_array(cells[self.weights])[part]
                blocks.append(block)
        return blocks

    @property
    def cells_a_row(self) -> int:
        return self.design.dense_slots + len(self.design.runs) + len(self.family.scored_classes) + 1


def load_engine(loader: Loader, folds: Integers, workers: Workers, memory_bytes: int) -> Engine:
    """`memory_bytes` is the room for blocks in this process."""
    chunks = [
        partial(loader.load, span, folds[span.start : span.stop])
        for span in split_rows(len(folds), loader.cells_a_row)
    ]
    kept = min(len(chunks), len(chunks) * memory_bytes // (8 * (loader.cells_a_row + 1) * len(folds)))
    return ChunkEngine(workers.local, workers.hold(chunks, kept), _count_rows(folds))


def _count_rows(folds: Integers) -> dict[int, int]:
    """Of each fold that has any."""
    counts = {fold: int(np.count_nonzero(folds == fold)) for fold in np.unique(folds).tolist()}
    return {fold: count for fold, count in counts.items() if fold != DROPPED}
