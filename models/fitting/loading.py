"""From a table to the blocks of an engine."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from models.arrays import Array, Integers
from models.compute.block import (
    BLOCK_CELLS,
    FEWEST_BLOCK_ROWS,
    MOST_BLOCK_ROWS,
    Block,
    split_rows,
)
from models.compute.deferred import DeferredBlock, with_features
from models.compute.engine import ChunkEngine, Engine
from models.compute.workers import Chunk, Workers
from models.evaluation.weighing import Weighing
from models.families.family import Family
from models.selection.splits.split import DROPPED, Deal, Pieces
from models.table import Cells, Table, as_flat
from models.terms.design import Design
from models.terms.vocabulary import Bags


@dataclass(frozen=True)
class Loader:
    table: Table
    columns: Sequence[str]
    design: Design
    family: Family
    weighing: Weighing
    complete: bool
    """No usable row lacks a measure."""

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


@dataclass(frozen=True)
class RangeChunk:
    """The usable rows of a range, or their `pieces`, in blocks that each hold one fold's. Implements `Chunk`."""

    loader: Loader
    span: range
    folds: Integers
    pieces: Pieces | None

    def load(self) -> list[Block]:
        reader, width = _RangeReader(self), self.loader.design.dense_slots
        # One large allocation gets huge pages from the system, which halves the cost of filling it.
        room, blocks = np.empty(width * np.count_nonzero(self.folds != DROPPED)), []
        for outline, rows in self._outline(reader):
            dense, room = np.split(room, [width * len(rows)])
            block = with_features(outline, reader.encode(rows, out=dense.reshape(width, -1)))
            blocks.append(self.loader.family.unfold(block))
        return blocks

    def __iter__(self) -> Iterator[Block]:
        reader = _RangeReader(self)
        for outline, rows in self._outline(reader):
            yield self.loader.family.unfold(DeferredBlock.of(outline, partial(reader.encode, rows)))

    def _outline(self, reader: "_RangeReader") -> Iterator[tuple[Block, Integers]]:
        """Each block without its features, and its rows in the range."""
        loader, pieces, start = self.loader, self.pieces, self.span.start
        cells = reader.read(list(dict.fromkeys([*loader.family.columns, *loader.weighing.columns])))
        y = loader.family.encode(cells)[0]
        for fold, part in self._split():
            rows = pieces.rows[part] - start if pieces else part
            weights, counts = loader.weighing.read(cells, rows, pieces.counts[part] if pieces else None)
            yield (
                Block(
                    np.empty((0, len(rows))), [], y.take(rows, axis=1), weights, fold, start + rows, counts
                ),
                rows,
            )

    def _split(self) -> list[tuple[int, Integers]]:
        """Each block's fold and its places in `folds`. Folds take turns, to find each other's rows in the cache."""
        size = min(max(BLOCK_CELLS // self.loader.cells_a_row, FEWEST_BLOCK_ROWS), MOST_BLOCK_ROWS)
        parts = []
        for fold in count_rows(self.folds):
            members = (self.folds == fold).nonzero()[0]
            # An odd count keeps a block's rows from being a power of two, whose strides collide in the cache.
            count = -(-len(members) // size) | 1
            for step in range(count):
                own = members[len(members) * step // count : len(members) * (step + 1) // count]
                parts.append(((step + 1) / count, fold, own))
        return [(fold, own) for _, fold, own in sorted(parts, key=itemgetter(0))]


class _Features(NamedTuple):
    cells: Mapping[str, Cells]
    codes: dict[int, Integers]
    bags: dict[int, Bags]


class _RangeReader:
    """Reads a chunk's features when a block first needs them."""

    def __init__(self, chunk: RangeChunk) -> None:
        self._loader, self._span = chunk.loader, chunk.span
        self._features: _Features | None = None

    def encode(self, rows: Integers, some: Integers | slice = slice(None), out: Array | None = None) -> Block:
        """The features of `some` of the `rows`. `out` takes their dense slots."""
        self._features = features = self._features or self._read_features()
        design, rows = self._loader.design, rows[some]
        in_a_row = len(rows) and rows[-1] - rows[0] == len(rows) - 1 and (rows[1:] > rows[:-1]).all()
        chosen = slice(rows[0], rows[-1] + 1) if in_a_row else rows
        dense = np.empty((design.dense_slots, len(rows))) if out is None else out
        x = dense[1 : 1 + design.layout.width]
        design.layout.fill(features.cells, list(design.layout.elements), chosen, x)
        codes = {f: own[chosen] for f, own in features.codes.items()}
        bags = {f: own.take(chosen) for f, own in features.bags.items()}
        with np.errstate():  # It puts the size back.
            np.setbufsize(FEWEST_BLOCK_ROWS // 4)  # NumPy copies rows that are shorter than its buffer.
            return design.encode(x, codes, bags, complete=self._loader.complete, out=dense)

    def _read_features(self) -> _Features:
        layout = self._loader.design.layout
        cells = self.read([own.name for own in layout.all])
        return _Features(
            cells,
            {f: own.encode(as_flat(cells[layout.all[f].name])) for f, own in layout.categories.items()},
            {f: own.encode(cells[layout.all[f].name]) for f, own in layout.vocabularies.items()},
        )

    def read(self, names: Sequence[str]) -> Mapping[str, Cells]:
        return self._loader.table.read(names, self._span.start, self._span.stop)


def load_engine(loader: Loader, deal: Deal, workers: Workers, memory_bytes: int) -> Engine:
    """`memory_bytes` is the room for blocks in this process."""
    folds, pieces, chunks = deal.folds, deal.pieces, list[Chunk]()
    for span in split_rows(len(folds), loader.cells_a_row):
        own = slice(span.start, span.stop)
        if pieces:
            rows = range(pieces.rows[span[0]], pieces.rows[span[-1]] + 1)
            chunks.append(RangeChunk(loader, rows, folds[own], Pieces(pieces.rows[own], pieces.counts[own])))
        else:
            chunks.append(RangeChunk(loader, span, folds[own], None))
    row_bytes = 8 * (loader.cells_a_row + 2) * (2 if loader.weighing.trials else 1)
    kept = min(len(chunks), len(chunks) * memory_bytes // (row_bytes * len(folds)))
    return ChunkEngine(workers.local, workers.hold(chunks, kept), count_rows(folds))


def count_rows(folds: Integers) -> dict[int, int]:
    """Of each fold that has any."""
    span = range(max(int(folds.min()), DROPPED + 1), int(folds.max()) + 1)
    return {fold: count for fold in span if (count := int(np.count_nonzero(folds == fold)))}
