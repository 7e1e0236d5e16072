"""A block whose features are encoded when they are first read.

A pass over rows that are not in memory then pays nothing for the folds that it skips, the rows that it doesn't
sample, or the features at all if it reads only the target and the weights.
"""

from collections.abc import Callable
from dataclasses import fields, replace
from typing import Any, Self

from models.arrays import Integers
from models.compute.block import Block

Encode = Callable[[Integers | slice], Block]
"""Gives the features of some of the rows."""

_FIELDS = [own.name for own in fields(Block)]
_FEATURES = ("dense", "runs", "scatters")


class DeferredBlock(Block):
    _source: tuple[Block, Encode] | None = None

    @classmethod
    def of(cls, outline: Block, encode: Encode) -> Self:
        """`outline` has all but the features."""
        block = cls(*(getattr(outline, name) for name in _FIELDS))
        for name in _FEATURES:
            delattr(block, name)
        block._source = outline, encode
        return block

    def __getattr__(self, name: str) -> Any:
        """Python calls it only for what is not set."""
        if name not in _FEATURES or self._source is None:
            raise AttributeError(name)
        whole, self._source = self._source[1](slice(None)), None
        self.dense, self.runs, self.scatters = whole.dense, whole.runs, whole.scatters
        return getattr(self, name)

    @property
    def rows(self) -> int:
        return int(self.y.shape[1])

    def take(self, rows: Integers) -> Block:
        if self._source is None:
            return super().take(rows)
        outline, encode = self._source
        return with_features(outline.take(rows), encode(rows))


def with_features(outline: Block, features: Block) -> Block:
    return replace(outline, dense=features.dense, runs=features.runs, scatters=features.scatters)
