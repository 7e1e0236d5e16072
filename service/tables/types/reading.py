"""What a column's cell means, in files and JSON requests alike."""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple, Protocol

from models.table import ColumnReading, ColumnType
from service.tables.types.cells import MARKERS, SPACES
from service.tables.types.dates import parse_date, parse_period
from service.tables.types.lists import parse_list, parse_vector
from service.tables.types.units import CLOCK, parse_amount

Cell = float | str | list[float] | list[str] | None

_TRUTHS = {
    **dict.fromkeys(["true", "t", "yes", "y", "1", "1.0"], True),
    **dict.fromkeys(["false", "f", "no", "n", "0", "0.0"], False),
}
WANTED: dict[ColumnType, str] = {
    "number": "a finite number",
    "boolean": "true or false",
    "text": "text",
    "date": "a date, such as 2024-03-01",
    "vector": "a list of finite numbers",
    "list": 'a list, such as ["a", "b"]',
}


@dataclass(frozen=True)
class Reading:
    """All that decides the value of a column's cell. It is plain data, and refers to no file."""

    type: ColumnType
    missing_values: tuple[str, ...] = MARKERS
    decimal: str = "."
    day_first: bool = False
    size: int | None = None
    """A vector's length."""
    lenient: bool = False
    """A cell that only the other decimal mark, or the other order of day and month, explains is read so."""
    unit: str | None = None
    """The one unit that a number may have."""

    @property
    def wanted(self) -> str:
        """What a cell has to be, for messages."""
        if self.unit:
            return "seconds, or a time such as 1:30:00" if self.unit == CLOCK else f"a number in {self.unit}"
        return f"a list of {self.size} numbers" if self.size else WANTED[self.type]

    def parse(self, text: str) -> Cell:
        """The value of trimmed text that isn't missing, or None if it doesn't fit. Dates are microseconds."""
        match self.type:
            case "number":
                numeral = parse_amount(text, self.unit)
                return numeral and self._choose(numeral.point, numeral.comma, self.decimal == ".")
            case "date":
                if (moment := parse_date(text)) is None:
                    return parse_period(text)
                return self._choose(moment.day_first, moment.month_first, self.day_first)
            case "boolean":
                return _TRUTHS.get(text.lower())
            case "vector":
                vector = parse_vector(text)
                return vector if vector and self.size in (None, len(vector)) else None
            case "list":
                return parse_list(text) if text.startswith("[") else [text]
            case "text":
                return text

    def _choose(self, first: float | None, second: float | None, prefers_first: bool) -> float | None:
        own, other = (first, second) if prefers_first else (second, first)
        return other if own is None and self.lenient else own


class CellOptions(Protocol):
    """The read options that bear on a reading. What they leave open is guessed."""

    @property
    def missing_values(self) -> list[str] | None: ...
    @property
    def decimal(self) -> str | None: ...
    @property
    def day_first(self) -> bool | None: ...


def missing_values_of(options: CellOptions, remembered: ColumnReading | None = None) -> tuple[str, ...]:
    if options.missing_values is not None:
        return tuple(options.missing_values)
    return MARKERS if remembered is None else remembered.missing_values


class Markers(NamedTuple):
    """Missing values, ready for matching. A number among them matches however it is spelt."""

    texts: frozenset[str]
    numbers: frozenset[float]


@lru_cache(maxsize=64)
def parse_markers(missing_values: tuple[str, ...], decimal: str = ".") -> Markers:
    texts = frozenset(text.strip(SPACES) for text in missing_values) - {""}
    values = map(Reading("number", decimal=decimal, lenient=True).parse, texts)
    return Markers(texts, frozenset(value for value in values if isinstance(value, float)))
