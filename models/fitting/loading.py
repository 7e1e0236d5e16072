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
from models.compute.workers import Chunk, Workers
from models.evaluation.weighing import Weighing
from models.families.family import Family
from models.selection.splits.split import DROPPED, Deal, Pieces
from models.table import Table, as_flat
from models.terms.design import Design


@dataclass(frozen=True)
class Loader:
    table: Table
    columns: Sequence[str]
    design: Design
    family: Family
    weighing: Weighing
    complete: bool
    """No usable row lacks a measure."""

    def load(self, span: range, folds: Integers, pieces: Pieces | None) -> list[Block]:
        """The usable rows of a range, or their `pieces`, in blocks that each hold one fold's."""
        cells = self.table.read(self.columns, span.start, span.stop)
        layout = self.design.layout
        codes = {
            f: levels.encode(as_flat(cells[layout.all[f].name])) for f, levels in layout.categories.items()
        }
        bags = {f: own.encode(cells[layout.all[f].name]) for f, own in layout.vocabularies.items()}
        y = self.family.encode(cells)[0]
        # One large allocation gets huge pages from the system, which halves the cost of filling it.
        room = np.empty(self.design.dense_slots * np.count_nonzero(folds != DROPPED))
        size = int(np.clip(BLOCK_CELLS // self.cells_a_row, FEWEST_BLOCK_ROWS, MOST_BLOCK_ROWS))
        blocks = []
        for fold in count_rows(folds):
            members = (folds == fold).nonzero()[0]
            # An odd count keeps a block's rows from being a power of two, whose strides collide in the cache.
            for part in np.array_split(members, -(-len(members) // size) | 1):
                rows = pieces.rows[part] - span.start if pieces else part
                in_a_row = not pieces and rows[-1] - rows[0] == len(rows) - 1
                chosen = slice(rows[0], rows[-1] + 1) if in_a_row else rows
                dense, room = np.split(room, [self.design.dense_slots * len(rows)])
                dense = dense.reshape(-1, len(rows))
                x = dense[1 : 1 + layout.width]
                layout.fill(cells, list(layout.elements), chosen, x)
                own_codes = {f: own[chosen] for f, own in codes.items()}
                own_bags = {f: own.take(chosen) for f, own in bags.items()}
                block = self.design.encode(x, own_codes, own_bags, complete=self.complete, out=dense)
                block.y, block.fold, block.positions = y.take(rows, axis=1), fold, span.start + rows
                block.weights, block.counts = self.weighing.read(
                    cells, rows, pieces.counts[part] if pieces else None
                )
                blocks.append(self.family.unfold(block))
        return blocks

    @property
    def cells_a_row(self) -> int:
        corners = self.design.corners
        words = sum(round(own.words_a_row) + 2 for own in self.design.layout.vocabularies.values())
        return (
            self.design.dense_slots
            + len(self.design.runs)
            + 3 * (corners + words) // 2
            + len(self.family.scored_classes)
            + 1
        )


def load_engine(loader: Loader, deal: Deal, workers: Workers, memory_bytes: int) -> Engine:
    """`memory_bytes` is the room for blocks in this process."""
    folds, pieces, chunks = deal.folds, deal.pieces, list[Chunk]()
    for span in split_rows(len(folds), loader.cells_a_row):
        own = slice(span.start, span.stop)
        if pieces:
            rows = range(pieces.rows[span[0]], pieces.rows[span[-1]] + 1)
            chunks.append(
                partial(loader.load, rows, folds[own], Pieces(pieces.rows[own], pieces.counts[own]))
            )
        else:
            chunks.append(partial(loader.load, span, folds[own], None))
    row_bytes = 8 * (loader.cells_a_row + 2) * (2 if loader.weighing.trials else 1)
    kept = min(len(chunks), len(chunks) * memory_bytes // (row_bytes * len(folds)))
    return ChunkEngine(workers.local, workers.hold(chunks, kept), count_rows(folds))


def count_rows(folds: Integers) -> dict[int, int]:
    """Of each fold that has any."""
    counts = {fold: int(np.count_nonzero(folds == fold)) for fold in np.unique(folds).tolist()}
    return {fold: count for fold, count in counts.items() if fold != DROPPED}
