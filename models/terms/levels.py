"""The levels of a category or the classes of a target, and the spellings that mean each."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from models.arrays import Array, Integers, Mask
from models.errors import InvalidOptionError
from models.names import caseless, number_text, quote, quote_all, suggest, tidy
from models.shapes import Label
from models.table import Coded, ColumnType

MISSING = -1
UNSEEN = -2
OTHER = "(other)"

Value = str | float

_YES = {"1": True, "true": True, "yes": True, "0": False, "false": False, "no": False}
_WHOLE_WITH_POINT = re.compile(r"(-?\d+)\.0+")
_LONG_FRACTION = re.compile(r"-?[0-9]{1,7}\.[0-9]{7,25}")


def label_text(label: Label) -> str:
    """A label as a JSON key: `true`, `1`, `Gentoo`."""
    if isinstance(label, bool):
        return str(label).lower()
    return label if isinstance(label, str) else number_text(label)


def as_label(value: Value, column_type: ColumnType) -> Label:
    """A cell's value in the JSON type of its column."""
    if isinstance(value, str):
        return value
    if column_type == "boolean":
        return bool(value)
    return int(value) if value == int(value) and abs(value) < 1e16 else value


def says_yes(label: Label) -> bool | None:
    return _YES.get(caseless(label_text(label)))


def match_labels(given: Label, labels: Sequence[Label]) -> list[int]:
    """Those that are spelt as `given`, or failing that mean the same."""
    keys, text = [label_text(label) for label in labels], label_text(given)
    return [i for i, key in enumerate(keys) if key == text] or [
        i for i, key in enumerate(keys) if _meaning(key) == _meaning(text)
    ]


def find_label(given: Label, labels: Sequence[Label], option: str, what: str, plural: str) -> int:
    """The index of the class or level that an option names. A form sends every value as text."""
    matches = match_labels(given, labels)
    if len(matches) != 1:
        advice = (
            suggest(label_text(given), map(label_text, labels)) or f" The {plural} are {quote_all(labels)}."
        )
        raise InvalidOptionError(f"`{option}` names {quote(given)}, which is not {what}.{advice}")
    return matches[0]


def _meaning(text: str) -> Value:
    try:
        return float(_YES.get(caseless(text), text))
    except ValueError:
        return caseless(text)


def factorise(cells: Array | Coded) -> tuple[list[Value], Integers]:
    """Distinct values, and each row's index into them; -1 where the cell is missing."""
    if isinstance(cells, Coded):
        return list(cells.levels), cells.codes
    low, high = (cells.min(), cells.max()) if len(cells) else (np.nan, np.nan)
    if abs(low) < 2**31 and high - low <= min(len(cells), 4096):
        # Small whole numbers, such as class codes, need no sort. A NaN fails the test above.
        whole = cells.astype(np.int64)
        if (whole == cells).all():
            return np.arange(low, high + 1).tolist(), whole - int(low)
    values, codes = np.unique(cells, return_inverse=True)
    if len(values) and np.isnan(values[-1]):
        return values[:-1].tolist(), np.where(codes == len(values) - 1, MISSING, codes)
    return values.tolist(), codes


@dataclass
class Counts:
    """How many rows have each value, as spelt, and their total weight."""

    seen: dict[Value, tuple[int, float]] = field(default_factory=dict)

    @classmethod
    def of(
        cls, cells: Array | Coded, keep: Mask | None, weights: Array | None, counts: Array | None = None
    ) -> "Counts":
        """`weights` and `counts` are those of the kept rows."""
        values, codes = factorise(cells)
        codes = (codes if keep is None else codes[keep]) + 1
        rows = np.bincount(codes, counts, len(values) + 1)[1:].astype(np.int64)
        weight = rows if weights is None else np.bincount(codes, weights, len(values) + 1)[1:]
        used = rows.nonzero()[0]
        totals = zip(rows[used].tolist(), weight[used].tolist(), strict=True)
        return cls(dict(zip(map(values.__getitem__, used.tolist()), totals, strict=True)))

    def add(self, other: "Counts") -> None:
        seen = self.seen
        for value, (rows, weight) in other.seen.items():
            earlier_rows, earlier_weight = seen.get(value, (0, 0))
            seen[value] = (earlier_rows + rows, earlier_weight + weight)


@dataclass(frozen=True)
class Levels:
    labels: list[Label]
    """In sorted order unless arranged, then `(other)` if `pooled`."""
    rows: list[int]
    shares: list[float]
    """Of the training weight of the rows that have a level."""
    spellings: list[Value]
    spelling_levels: list[int]
    keep_case: bool
    pooled: bool

    @classmethod
    def learn(
        cls, counts: Counts, column_type: ColumnType, *, keep_case: bool, least_rows: int = 1
    ) -> "Levels":
        """One level for spellings that differ only in case or spacing, named by the commonest."""
        seen = counts.seen
        alike: dict[Value, list[Value]] = defaultdict(list)
        for value in sorted(seen, key=lambda value: (-seen[value][0], value)):
            alike[_key(value, keep_case)].append(value)
        named = sorted((_key(group[0], keep_case=True), group) for group in alike.values())
        common = [(name, group) for name, group in named if sum(seen[v][0] for v in group) >= least_rows]
        rare = [v for _, group in named if sum(seen[v][0] for v in group) < least_rows for v in group]
        if rare:
            common.append((OTHER, rare))
        weights = [sum(seen[value][1] for value in group) for _, group in common]
        total = sum(weights)
        return cls(
            labels=[as_label(name, column_type) for name, _ in common],
            rows=[sum(seen[value][0] for value in group) for _, group in common],
            shares=[weight / total for weight in weights],
            spellings=[value for _, group in common for value in group],
            spelling_levels=[level for level, (_, group) in enumerate(common) for _ in group],
            keep_case=keep_case,
            pooled=bool(rare),
        )

    def __len__(self) -> int:
        return len(self.labels)

    def arrange(self, order: Sequence[int]) -> "Levels":
        """With level `order[k]` in place k."""
        places = np.argsort(order).tolist()
        return replace(
            self,
            labels=[self.labels[level] for level in order],
            rows=[self.rows[level] for level in order],
            shares=[self.shares[level] for level in order],
            spelling_levels=[places[level] for level in self.spelling_levels],
        )

    def encode(self, cells: Array | Coded) -> Integers:
        """Each row's level, or MISSING, or UNSEEN."""
        values, codes = factorise(cells)
        return np.array([*map(self.find, values), MISSING], dtype=np.int32)[codes]

    def find(self, value: Value) -> int:
        level = self._exact.get(value)
        return self.loose.get(_loose_key(value, self.keep_case), UNSEEN) if level is None else level

    @property
    def commonest(self) -> int:
        """The pool counts only if it is the one level."""
        named = self.rows[: len(self) - self.pooled] or self.rows
        return named.index(max(named))

    def merged_spellings(self) -> list[list[str]]:
        """The groups of spellings that differ in letter case and were made one level."""
        groups: dict[Value, dict[str, None]] = defaultdict(dict)
        if not self.keep_case and len(self.spellings) > len(self):
            for value in self.spellings:
                if isinstance(value, str):
                    groups[caseless(value)][tidy(value)] = None
        return [list(group) for group in groups.values() if len(group) > 1]

    @cached_property
    def _exact(self) -> dict[Value, int]:
        return dict(zip(self.spellings, self.spelling_levels, strict=True))

    @cached_property
    def loose(self) -> dict[Value, int]:
        """The levels by the form that any other spelling is brought to."""
        return {_loose_key(value, self.keep_case): level for value, level in reversed(self._exact.items())}


def _key(value: Value, keep_case: bool) -> Value:
    if isinstance(value, str):
        return tidy(value) if keep_case else caseless(value)
    return _as_typed(value)


def _as_typed(number: float) -> float:
    """0.1 for 0.10000000149011612, which is what 0.1 becomes by way of 32 bits."""
    if number % 1 == 0 or float(f"{number:.12g}") == number or float(np.float32(number)) != number:
        return number
    return float(str(np.float32(number)))


def _loose_key(value: Value, keep_case: bool) -> Value:
    """As `_key`, and the text `1.0` finds the level `1`, as a fraction in 32 bits finds its own."""
    key = _key(value, keep_case)
    if (
        isinstance(key, str)
        and _LONG_FRACTION.fullmatch(key)
        and (short := _as_typed(float(key))) != float(key)
    ):
        return number_text(short)
    whole = _WHOLE_WITH_POINT.fullmatch(key) if isinstance(key, str) else None
    return whole[1] if whole else key
