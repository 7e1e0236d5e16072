"""Which rows of a table a model was trained on, told by a hash of each row.

The hashes are stored, so `hash_rows` must never change. It is a sum of each cell's word times a key from its
column's name, modulo 2**64, which no library's version, machine or order of columns affects.
"""

import hashlib
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

import numpy as np
import scipy
from numpy.typing import NDArray

from models.arrays import Array, Integers, Mask
from models.table import Cells, Coded, CodedLists, Column, Table

Hashes = NDArray[np.uint64]

SAMPLED_HASHES = 1_000_000
FALSE_ALARM_RATE = 1e-3
DRIFT_ALLOWANCE = 1.5
"""How much more often than in training new rows may agree by chance, since their mix may have moved."""
MOST_CHANCE_SHARE = 0.05
"""If more of the new rows than this agree, and chance may explain it, an overlap could hide among them."""
CONTINUOUS_SHARE = 0.9
MOST_OTHER_TARGETS = 20
_WHOLE = re.compile(r"^(-?[0-9]+)\.0+$")


def hash_rows(table: Table, names: Sequence[str], ranges: Iterable[tuple[int, int]]) -> Iterator[Hashes]:
    """Of the named columns, a range at a time."""
    for start, stop in ranges:
        yield hash_cells(table.read(names, start, stop), stop - start)


def hash_cells(columns: Mapping[str, Cells], rows: int) -> Hashes:
    total = np.zeros(rows, dtype=np.uint64)
    for name, cells in columns.items():
        if isinstance(cells, np.ndarray) and cells.ndim == 2:
            total += _number_words(cells) @ _keys(name, cells.shape[1])
        else:
            total += _words(cells) * _keys(name, 1)
    return total


def _words(cells: Cells) -> Hashes:
    if isinstance(cells, Coded):
        texts = (_WHOLE.sub(r"\1", level.strip().lower()) for level in cells.levels)
        return np.frombuffer(b"".join([*(_digest(text, 1) for text in texts), bytes(8)]), "<u8")[cells.codes]
    if isinstance(cells, CodedLists):
        sums = np.cumulative_sum(_words(cells.items), include_initial=True)
        return np.diff(sums[np.cumulative_sum(cells.lengths, include_initial=True)])
    return _number_words(cells)


def _number_words(numbers: Array) -> Hashes:
    """In single precision, since formats differ in a number's last digits."""
    with np.errstate(all="ignore"):
        single = numbers.astype(np.float32)
    np.fmax(single, -np.inf, out=single)  # NaN has many forms.
    single += 0  # Zero has two.
    return np.asarray(single.view(np.uint32), dtype=np.uint64)


def _keys(name: str, count: int) -> Hashes:
    return np.asarray(np.frombuffer(_digest(f"column {name}", count), "<u8") | np.uint64(1))


def _digest(text: str, words: int) -> bytes:
    return hashlib.shake_128(text.encode(errors="surrogatepass")).digest(8 * words)


def find_seen(
    features: Hashes,
    targets: Hashes,
    read_training: Callable[[], Iterable[Hashes] | None],
    *,
    continuous: bool = False,
) -> Mask | None:
    """The rows to set aside, given the hashes of their features and of their targets. None if that is unknown.

    Where some are training rows, so is any that has since got another of the common targets. Or else, of the
    customers whose features stood still, just those who left would count as new, and the rate would seem to soar.
    """
    if (training := read_training()) is None:
        return None
    marks = find_overlap(features + targets, training, continuous=continuous)
    if marks is None or marks.all() or not marks.any():
        return marks
    values, counts = np.unique_counts(targets)
    common = values[counts > 1][np.argsort(-counts[counts > 1], kind="stable")[:MOST_OTHER_TARGETS]]
    distinct, places = np.unique(features[~marks], return_inverse=True)
    is_known = np.zeros(len(distinct), dtype=bool)
    for hashes in read_training() or ():
        for target in common:
            is_known[_locate(distinct, hashes - target)] = True
    marks[~marks] = is_known[places]
    return marks


def _locate(distinct: Hashes, hashes: Hashes) -> Integers:
    """The places in `distinct`, which is sorted, of those of `hashes` that it has."""
    hashes = np.sort(hashes)  # A search in order stays in cache.
    at = distinct.searchsorted(hashes).clip(max=len(distinct) - 1)
    return np.asarray(at[distinct[at] == hashes])


def find_overlap(new: Hashes, training: Iterable[Hashes], *, continuous: bool = False) -> Mask | None:
    """Marks the `new` rows that are among the `training` rows. None if rows are too alike to tell.

    Rows of a few categories agree without being the same rows, so nothing is marked unless more agree than
    chance explains. With a `continuous` column and no repeats, one is enough. Memory follows `new` alone.
    """
    distinct, places = np.unique(new, return_inverse=True)
    counts, sample = np.zeros(len(distinct), dtype=np.int64), _Sample()
    for hashes in training:
        sample.add(hashes)
        np.add.at(counts, _locate(distinct, hashes), 1)
    once, twice, thrice = sample.count_repeats()
    # Among independent rows, twice**2 <= 1.5 * once * thrice on average, by Cauchy-Schwarz. Far more
    # pairs than that are copies, as from stacking tables that overlap.
    if twice > 10 + 2 * np.sqrt(1.5 * (once + 3) * (thrice + 3)):
        once, twice, counts = once + 2 * twice, thrice, np.where(counts == 2, 1, counts)
    if not len(sample.kept):
        return None
    # Either table's own repeats show how often rows agree by chance, and copies in one leave the other's word.
    repeats, ratio = len(new) - len(distinct), len(new) / sample.rows
    if (
        (once == len(sample.kept) and not repeats and (continuous or _only_across(counts > 0, ratio)))
        or _beyond_chance(counts == 1, twice / sample.share, ratio)
        or _beyond_chance(counts > 0, repeats, 1 / ratio)
    ):
        return counts[places] > 0
    return np.zeros(len(new), dtype=bool) if (counts[places] > 0).mean() <= MOST_CHANCE_SHARE else None


def has_continuous(columns: Iterable[Column], rows: int) -> bool:
    """Whether some column hardly ever has a value twice."""
    return any(own.type == "vector" or own.distinct >= CONTINUOUS_SHARE * rows for own in columns)


def _only_across(shared: Mask, size_ratio: float) -> bool:
    """Whether it is unlikely that all the pairs of like rows have one in each table.

    Chance must first have made so many pairs, so false alarms are several times rarer than this level.
    """
    return bool((2 * size_ratio / (1 + size_ratio) ** 2) ** np.count_nonzero(shared) < 5 * FALSE_ALARM_RATE)


def _beyond_chance(shared: Mask, pairs: float, size_ratio: float) -> bool:
    """Good and Turing: a fresh row meets one that a table had once with chance `2 * pairs / its rows`.

    `size_ratio` is the fresh rows over the table's. Both counts are noisy, so the test is of how their sum is divided.
    """
    met, odds = int(np.count_nonzero(shared)), 2 * size_ratio * DRIFT_ALLOWANCE
    return met > 0 and bool(
        scipy.special.bdtrc(met - 1, met + round(pairs), odds / (1 + odds)) < FALSE_ALARM_RATE / 2
    )


class _Sample:
    """Chosen by the hash itself, so that a row's repeats are kept with it."""

    def __init__(self) -> None:
        self.rows, self.share = 0, 1.0
        self.kept: Hashes = np.empty(0, dtype=np.uint64)

    def add(self, hashes: Hashes) -> None:
        self.rows += len(hashes)
        self.kept = np.concatenate([self.kept, self._choose(hashes)])
        while len(self.kept) > SAMPLED_HASHES:
            self.share /= 2
            self.kept = self._choose(self.kept)

    def _choose(self, hashes: Hashes) -> Hashes:
        return hashes[(hashes + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15) <= self.share * 2.0**64]

    def count_repeats(self) -> list[int]:
        """How many distinct rows came once, twice and three times."""
        times = np.unique_counts(self.kept).counts
        return [int(np.count_nonzero(times == n)) for n in (1, 2, 3)]
