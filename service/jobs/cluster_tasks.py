"""What runs on a Dask worker. Tasks travel as bytes, which the scheduler passes on unopened."""

import pickle
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from models.compute.block import Block
from models.errors import FitserveError


@dataclass(frozen=True)
class Shard:
    """The blocks of some neighbouring chunks."""

    chunks: list[Sequence[Block]]

    def __sizeof__(self) -> int:
        """Tells Dask what there is to spill, and that a task should come to the shard."""
        blocks = [block for chunk in self.chunks for block in chunk]
        arrays: list[Any] = [array for block in blocks for array in (block.dense, block.y, block.weights)]
        arrays += [array for block in blocks for run in block.runs for array in (run.codes, run.values)]
        return sum(array.nbytes for array in arrays if array is not None)


def load_shard(chunks: bytes) -> Shard:
    with np.errstate(all="ignore"):
        return Shard([chunk.load() for chunk in pickle.loads(chunks)])


def run_on_shard(function: bytes, shard: Shard) -> bytes:
    return _run(pickle.loads(function), shard.chunks)


def run_on_items(work: bytes) -> bytes:
    return _run(*pickle.loads(work))


def _run(function: Any, items: Sequence[Any]) -> bytes:
    """A refusal is returned rather than raised: it may quote a cell, and Dask logs what a task raises."""
    try:
        with np.errstate(all="ignore"):
            return pickle.dumps([function(item) for item in items], pickle.HIGHEST_PROTOCOL)
    except FitserveError as error:
        return pickle.dumps(error)
