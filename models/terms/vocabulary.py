"""The words of a column of free text, or the tags of a column of lists, and their amounts in each row."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice, repeat
from statistics import median_low
from typing import NamedTuple, Self

import numpy as np

from models.arrays import Array, Integers, Mask
from models.names import caseless, tidy
from models.table import Cells, Coded, CodedLists, find_missing
from models.terms.tokens import split_words

FEWEST_ROWS = 2
"""A word of one row could only learn that row by heart."""
LONGEST_WORD = 200
MOST_COUNTED = 200_000
"""Past so many different words, those up to the median count are forgotten."""
TEXT_CELLS = 1000
"""The numbers that take as much memory as a long text does while it is split."""


class Bags(NamedTuple):
    """Row i has `amounts[j]` of word `words[j]`, for j from `firsts[i]` to `firsts[i + 1]`.

    A row's last entry is for a word past the vocabulary's end: 1 if the cell is missing, and otherwise 0.
    """

    firsts: Integers
    words: Integers
    amounts: Array

    @property
    def missing(self) -> Mask:
        return self.amounts[self.firsts[1:] - 1] > 0

    def take(self, rows: slice | Integers) -> "Bags":
        starts, stops = self.firsts[:-1][rows], self.firsts[1:][rows]
        firsts = np.append(0, np.cumsum(stops - starts)).astype(np.int32)
        entries = np.arange(firsts[-1]) + np.repeat(starts - firsts[:-1], stops - starts)
        return Bags(firsts, self.words[entries], self.amounts[entries])


def list_words(cells: Cells, *, keep_case: bool) -> Iterator[Sequence[str]]:
    """Of each row. A list's tags are whole, and count once."""
    if isinstance(cells, CodedLists):
        items, spell = cells.items, tidy if keep_case else caseless
        tags = (spell(items.levels[code]) if code >= 0 else "" for code in items.codes.tolist())
        return (list(set(islice(tags, length)) - {""}) for length in cells.lengths.tolist())
    assert isinstance(cells, Coded)
    texts = (cells.levels[code] if code >= 0 else "" for code in cells.codes.tolist())
    return (split_words(text, keep_case=keep_case) for text in texts)


@dataclass
class WordCounts:
    """How many rows have each word."""

    rows: Counter[str] = field(default_factory=Counter)
    total: int = 0
    """The sum of those, with the words that were forgotten."""

    @classmethod
    def of(cls, rows: Iterable[Sequence[str]], frequencies: Array | None) -> Self:
        counts = cls()
        for words, times in zip(rows, repeat(1) if frequencies is None else frequencies, strict=False):
            distinct = set(words)
            counts.rows.update(distinct if times == 1 else dict.fromkeys(distinct, int(times)))
            counts.total += int(times) * len(distinct)
            counts._forget()
        return counts

    def add(self, other: "WordCounts") -> None:
        self.rows.update(other.rows)
        self.total += other.total
        self._forget()

    def commonest(self, most: int) -> list[str]:
        rows = self.rows
        words = (word for word, count in rows.items() if count >= FEWEST_ROWS and len(word) <= LONGEST_WORD)
        return sorted(words, key=lambda word: (-rows[word], word))[:most]

    def _forget(self) -> None:
        if len(self.rows) > MOST_COUNTED:
            middle = median_low(self.rows.values())
            self.rows = Counter({word: count for word, count in self.rows.items() if count > middle})


@dataclass(frozen=True)
class Vocabulary:
    words: Sequence[str]
    """From the commonest."""
    rows: Sequence[int]
    """The training rows that have each."""
    all_rows: int
    unknown_rate: float
    """The share of a new row's different words that can be expected to be none of these."""
    keep_case: bool

    @classmethod
    def learn(cls, counts: WordCounts, all_rows: int, most: int, *, keep_case: bool) -> Self:
        words = counts.commonest(most)
        rows = [counts.rows[word] for word in words]
        # Good and Turing's estimate: without its own row, a word at the least count would be unknown.
        known = sum(count for count in rows if count > FEWEST_ROWS)
        return cls(words, rows, all_rows, 1 - known / (counts.total or 1), keep_case)

    def __len__(self) -> int:
        return len(self.words)

    @cached_property
    def words_a_row(self) -> float:
        return sum(self.rows) / self.all_rows

    def encode(self, cells: Cells) -> Bags:
        """A tag is 1. A text is its counts times their inverse document frequencies, at unit length."""
        end, find, found, lengths = len(self), self._positions.get, list[int](), list[int]()
        for own in list_words(cells, keep_case=self.keep_case):
            found += map(find, own, repeat(end))
            found.append(end)
            lengths.append(len(own) + 1)
        starts = np.arange(len(lengths) + 1, dtype=np.int64) * (end + 1)
        keys = starts[:-1].repeat(lengths) + np.array(found, dtype=np.int64)
        keys, counts = np.unique(keys, return_counts=True)
        (rows, words), firsts = np.divmod(keys, end + 1), np.searchsorted(keys, starts)
        amounts = counts.astype(float)
        if isinstance(cells, Coded):
            amounts *= self._rarities[words]
            amounts /= np.sqrt(np.maximum(np.bincount(rows, amounts**2), 1))[rows]
        amounts[firsts[1:] - 1] = find_missing(cells)
        return Bags(firsts.astype(np.int32), words.astype(np.int32), amounts)

    def tally(self, cells: Cells) -> Array:
        """The rows that have each word, then the same summed over all unknown words, then the missing cells."""
        end, rows = len(self), list_words(cells, keep_case=self.keep_case)
        found = np.fromiter((self._positions.get(word, end) for own in rows for word in set(own)), np.intp)
        return np.append(np.bincount(found, minlength=end + 1), find_missing(cells).sum()).astype(float)

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {word: position for position, word in enumerate(self.words)}

    @cached_property
    def _rarities(self) -> Array:
        """As scikit-learn smooths them, and then 0 for an unknown word."""
        return np.append(1 + np.log((1 + self.all_rows) / (1 + np.array(self.rows, dtype=float))), 0)
