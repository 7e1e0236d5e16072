"""Summarising a typed column, a part at a time, in bounded memory."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from zlib_ng.zlib_ng import crc32

from models.table import EXACT_DISTINCT
from service.deferred import pl
from service.tables.store.profile import ColumnProfile, ValueCount
from service.tables.types.columns import count_true
from service.tables.types.conversion import type_of
from service.tables.types.dates import date_text
from service.tables.types.lists import value_text

_COMMONEST = 5
_LONGEST_SHOWN = 200
_SAMPLE = 1_024
_SMALL_PART = 2_000
_FIRST_FEW = EXACT_DISTINCT + 500
_NO_HASHES = np.empty(0, dtype=np.uint64)
_MIXER = np.uint64(0x9E3779B97F4A7C15)


class Distinct:
    """Keeps the least hashes: all of them while they are few, and then a sample that gives an estimate."""

    def __init__(self) -> None:
        self._least: NDArray[np.uint64] = _NO_HASHES
        self._is_sample = False
        self.saw_repeat = False

    def add(self, hashes: NDArray[np.uint64]) -> None:
        # The first few often show that a sample will do, which saves sorting the rest.
        for some in (hashes,) if self._is_sample else (hashes[:_FIRST_FEW], hashes[_FIRST_FEW:]):
            some = some[some <= self._least[-1]] if self._is_sample else some
            if not len(some):
                continue
            merged = np.concatenate([self._least, some])
            merged.sort()
            repeats = (merged[1:] == merged[:-1]).nonzero()[0]
            self._least = np.delete(merged, repeats) if len(repeats) else merged
            self.saw_repeat |= len(self._least) < len(merged)
            self._is_sample |= len(self._least) > EXACT_DISTINCT
            if self._is_sample:
                self._least = self._least[:_SAMPLE].copy()

    def count(self, most: int) -> int:
        if not self._is_sample:
            return len(self._least)
        return min(most, max(EXACT_DISTINCT + 1, round(_SAMPLE * 2.0**64 / int(self._least[-1]))))


class Summary:
    def __init__(self, dtype: pl.DataType) -> None:
        self._kind = type_of(dtype)
        self._size = dtype.size if isinstance(dtype, pl.Array) else None
        self._missing = self._present = 0
        self._distinct = Distinct()
        self._counts: Counter[str] = Counter()
        self._low, self._high, self._mean = np.inf, -np.inf, 0.0
        self._may_be_key = self._kind == "number"
        self._sample: str | None = None
        self.checksum = 0
        """Of the values in order, however they were cut into parts."""

    def _add_words(self, column: pl.Series) -> None:
        self._missing += column.null_count()
        present = column.drop_nulls() if column.has_nulls() else column
        if self._kind == "list":
            present = present.explode().drop_nulls()
        if not len(present):
            return
        self._present += len(present)
        if self._sample is None:
            self._sample = value_text(present[0])[:_LONGEST_SHOWN]
        self._add_texts(present.cast(pl.String).alias("text"))

    def _add_numbers(self, values: NDArray[Any], low: float, high: float, hashes: NDArray[np.uint64]) -> None:
        self._present += len(values)
        if self._sample is None:
            first = values[0].tolist()
            self._sample = (date_text(first) if self._kind == "date" else value_text(first))[:_LONGEST_SHOWN]
        self.checksum = crc32(values, self.checksum)
        self._low, self._high = min(self._low, low), max(self._high, high)
        if self._kind == "number":
            # Dividing first keeps the sum of huge numbers finite.
            share = float(np.add.reduce(values / self._present))
            self._mean = self._mean * (1 - len(values) / self._present) + share
        if self._may_be_key:
            whole = values[0].is_integer() and (values == np.floor(values)).all()
            self._may_be_key = bool(whole and np.diff(np.sort(values)).all())
        self._distinct.add(hashes)

    def _add_texts(self, texts: pl.Series) -> None:
        if len(texts) <= _SMALL_PART:  # Each Polars call has a fixed cost, which thousands of columns add up.
            values = texts.to_list()
            joined = "\0".join(values)
            self._counts.update(values)
        else:
            joined = texts.str.join("\0").item()
            counts = texts.value_counts(sort=True)
            self._counts.update(dict(counts.head(EXACT_DISTINCT // 10).rows()))
            self._counts = Counter(dict(self._counts.most_common(EXACT_DISTINCT // 10)))
        self.checksum = crc32(f"{joined}\0".encode(), self.checksum)
        self._distinct.add(texts.hash().to_numpy())

    def profile(self, name: str) -> ColumnProfile:
        low: float | str | None = None
        high: float | str | None = None
        if self._low <= self._high:
            show = (lambda value: date_text(int(value))) if self._kind == "date" else float
            low, high = show(self._low), show(self._high)
        ranked = sorted(self._counts.items(), key=lambda pair: (-pair[1], pair[0]))[:_COMMONEST]
        key_like = self._may_be_key and self._present > 0 and not self._distinct.saw_repeat
        has_mean = self._kind == "number" and self._present
        return ColumnProfile(
            name=name,
            type=self._kind,
            missing=self._missing,
            distinct=self._present if key_like else self._distinct.count(self._present),
            min=low,
            max=high,
            mean=min(max(self._mean, self._low), self._high) if has_mean else None,
            commonest=[ValueCount(value=text[:_LONGEST_SHOWN], count=count) for text, count in ranked]
            or None,
            size=self._size,
            sample=self._sample,
            key_like=key_like,
        )


def summarise(summaries: Sequence[Summary], cells: pl.Series) -> None:
    """Adds a part of some columns of one type, which lie end to end in `cells`."""
    rows = len(cells) // len(summaries)
    if type_of(cells.dtype) not in ("number", "date", "vector"):
        for slot, summary in enumerate(summaries):
            summary._add_words(cells.slice(slot * rows, rows))
        return
    counts = np.full(len(summaries), rows)
    if cells.has_nulls():
        counts, cells = count_true(cells.is_not_null(), rows), cells.drop_nulls()
    for summary, count in zip(summaries, counts.tolist(), strict=True):
        summary._missing += rows - count
    if not len(cells):
        return
    values = np.ascontiguousarray(cells.to_numpy())
    values = values.view(np.int64) if cells.dtype == pl.Datetime else values
    hashes = _mix((values + 0).view(np.uint64))  # Adding zero makes -0.0 into 0.0.
    filled = np.flatnonzero(counts)
    stops = np.cumsum(counts)[filled]
    starts = stops - counts[filled]
    lows, highs = np.minimum.reduceat(values, starts), np.maximum.reduceat(values, starts)
    if values.ndim == 2:
        hashes = _mix((hashes * np.arange(1, 2 * hashes.shape[1], 2, dtype=np.uint64)).sum(axis=1))
        lows, highs = lows.min(axis=1), highs.max(axis=1)
    found = (own.tolist() for own in (filled, starts, stops, lows, highs))
    for slot, start, stop, low, high in zip(*found, strict=True):
        summaries[slot]._add_numbers(values[start:stop], low, high, hashes[start:stop])


def _mix(bits: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """Spreads values evenly over 64 bits. Each step can be undone, so no two values collide."""
    mixed = bits ^ (bits >> np.uint64(32))
    mixed *= _MIXER
    mixed ^= mixed >> np.uint64(29)
    mixed *= _MIXER
    return mixed
