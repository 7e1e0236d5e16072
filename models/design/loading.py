"""From a table to the blocks of an engine."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from models.arrays import Integers
from models.block import ALWAYS_TRAINED, Block
from models.design.encoding import Encoding
from models.design.target import Target
from models.engine import Engine, ThreadEngine, Workers, held
from models.table import Table

DROPPED = ALWAYS_TRAINED - 1
"""The fold of rows that are not used at all."""

BLOCK_CELLS = 200_000
"""About what stays in a core's cache between a block's two matrix products."""
RANGE_CELLS = 1_600_000
FEWEST_BLOCK_ROWS = 1024
MOST_BLOCK_ROWS = 32_768


def split_rows(rows: int, width: int) -> list[range]:
    """The ranges that are read at a time. They depend on the table alone, so any machine gets the same sums."""
    size = int(np.clip(min(RANGE_CELLS // width, rows // 4), FEWEST_BLOCK_ROWS, 4 * MOST_BLOCK_ROWS))
    count = 1 if rows * width <= BLOCK_CELLS // 2 else -(-rows // size)
    return [range(rows * part // count, rows * (part + 1) // count) for part in range(count)]


@dataclass(frozen=True)
class Loader:
    table: Table
    columns: Sequence[str]
    encoding: Encoding
    target: Target
    weights: str | None
    complete: bool
    """No usable row lacks a measure."""

    def load(self, span: range, folds: Integers) -> list[Block]:
        """The usable rows of a range, in blocks that each hold one fold's rows."""
        cells = self.table.read(self.columns, span.start, span.stop)
        inputs = self.encoding.inputs
        rows = inputs.gather(cells, self.weights)
        x, codes, y = inputs.measures(rows), inputs.codes(rows), self.target.encode(cells)[0]
        size = int(np.clip(BLOCK_CELLS // self.cells_a_row, FEWEST_BLOCK_ROWS, MOST_BLOCK_ROWS))
        blocks = []
        for fold in range(max(ALWAYS_TRAINED, folds.min()), folds.max() + 1):
            members = (folds == fold).nonzero()[0]
            for part in np.array_split(members, -(-len(members) // size)) if len(members) else ():
                chosen = slice(part[0], part[-1] + 1) if part[-1] - part[0] == len(part) - 1 else part
                own_codes = {f: own[chosen] for f, own in codes.items()}
                block = self.encoding.encode(x[:, chosen], own_codes, complete=self.complete)
                block.y, block.fold = y[:, chosen].copy(), fold
                block.weights = None if rows.weights is None else rows.weights[chosen].copy()
                blocks.append(block)
        return blocks

    @property
    def cells_a_row(self) -> int:
        return self.encoding.dense_slots + len(self.encoding.runs) + len(self.target.scored_classes) + 1


def load_engine(loader: Loader, folds: Integers, workers: Workers, memory_bytes: int) -> Engine:
    """Blocks are kept for as many rows as fit in `memory_bytes`; the rest are encoded again on each pass."""
    chunks = [
        partial(loader.load, span, folds[span.start : span.stop])
        for span in split_rows(len(folds), loader.cells_a_row)
    ]
    kept = min(len(chunks), len(chunks) * memory_bytes // (8 * loader.cells_a_row * len(folds)))
    loaded = [held(blocks) for blocks in workers.map(lambda chunk: chunk(), chunks[:kept])]
    counts = {fold: int(np.count_nonzero(folds == fold)) for fold in range(ALWAYS_TRAINED, folds.max() + 1)}
    return ThreadEngine(workers, [*loaded, *chunks[kept:]], {fold: n for fold, n in counts.items() if n})
