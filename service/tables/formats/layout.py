"""Finding the header among the first rows of a sheet or a text file."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property, partial
from itertools import pairwise
from operator import add
from typing import Any, Literal

from models.errors import InvalidOptionError
from models.names import NameIndex, quote
from models.notices import Notice
from service.tables.errors import EmptyTableError
from service.tables.notices import TableWarning
from service.tables.types.cells import SPACES, is_gap, is_value
from service.tables.types.lists import value_text

HEAD_ROWS = 200
"""The header is looked for among this many first rows."""

_BODY_ROWS = 30
_RULE = re.compile(r"[-=:+ \u2013\u2014]*")
_UNIT = re.compile(
    r"[(\[].*[)\]]|in .+|[%$€£°#]\w?|[kcmµμn]?(?:m|g|l|s|w|wh|pa|v|hz)[23²³]?(?:/\w+[²³]?)?"
    r"|years?|yrs?|days?|hours?|min|units?|lbs?|ft|mph|usd|eur|gbp|count|percent",
    re.IGNORECASE,
)


@dataclass
class Record:
    """A row, with the line on which it starts."""

    line: int
    cells: Sequence[Any]

    @cached_property
    def texts(self) -> list[str]:
        return [(cell if type(cell) is str else value_text(cell)).strip(SPACES) for cell in self.cells]

    @cached_property
    def votes(self) -> list[int]:
        """How strongly each cell suggests that its column holds values rather than words."""
        return [0 if is_gap(text) else 3 if is_value(text) else -2 for text in self.texts]

    @property
    def is_blank(self) -> bool:
        return all(cell is None or (isinstance(cell, str) and not cell.strip(SPACES)) for cell in self.cells)

    @property
    def quoted(self) -> str:
        return quote(", ".join(filter(None, self.texts)))

    @property
    def filled(self) -> int:
        return sum(map(bool, self.texts))

    @property
    def is_comment(self) -> bool:
        first = value_text(self.cells[0]).strip(SPACES)
        return first.startswith(("#", "//")) and not is_gap(first)


@dataclass
class Layout:
    """Where the table stands in its file."""

    names: list[str]
    header: int | Literal[False]
    first_line: int
    """The data starts on or after this line."""
    row_width: int
    """The cells in a row: more than the names if every row ends with a delimiter."""
    find_valued: Callable[[], list[bool]]
    """For each column, whether it seems to hold numbers, dates or booleans rather than words. Seldom needed."""
    left_out: list[Record] = field(default_factory=list)
    notices: list[Notice] = field(default_factory=list)


def find_layout(head: Sequence[Record], header: int | None, expected: Collection[str]) -> Layout:
    """`head` has the file's first rows. `header` is the option; `expected` has a model's column names."""
    rows = [record for record in head if not record.is_blank]
    if not rows:
        raise EmptyTableError("The file holds no cells. Send a table with a header and some rows.")
    start = _given_start(rows, header) if header else _named_start(rows, expected, header)
    known = start is not None
    if start is None:
        start = _guess_start(rows)
    first, body = rows[start], rows[start + 1 : start + 1 + _BODY_ROWS]
    width = _usual_width(body or [first], len(first.cells))
    valued = cache(partial(_valued_columns, body or [first], max(width, len(first.texts))))
    above = rows[:start]
    if header is False or not (known or _is_header(first, body, valued(), expected)):
        layout = Layout([""] * len(first.texts), False, first.line, len(first.texts), valued, above)
        if header is None:
            message = (
                f"Line {first.line} ({first.quoted}) looks like data, so it is read as a row and the "
                f"columns are named column_1 and so on. If it is the header, set header={first.line}."
            )
            layout.notices.append(Notice(code=TableWarning.NO_HEADER, message=message))
        return layout
    names, row_width = _align_names(first, body, width)
    layout = Layout(names, first.line, first.line + 1, row_width, valued, above)
    wider = [row for row in body if len(row.cells) == row_width == len(first.cells) + 1]
    if wider and len({row.texts[0] for row in wider}) == len(wider):  # Row names never repeat.
        layout.notices.append(_warn_of_row_names(first, wider[0], shifted=len(names) == row_width))
    if not known and any(is_value(text) for text in first.texts):
        message = (
            f"Line {first.line} ({first.quoted}) is read as the header, although it holds values. "
            "If it is a row of data, set header=false."
        )
        layout.notices.append(Notice(code=TableWarning.HEADER_ASSUMED, message=message))
    if len(body) > 1 and _is_units(body[0], body[1:], sure=bool(expected)):
        layout.left_out.append(body[0])
        layout.first_line = body[0].line + 1
    return layout


def _given_start(rows: list[Record], header: int) -> int:
    for index, row in enumerate(rows):
        if row.line == header:
            return index
    raise InvalidOptionError(
        f"The read option 'header' names line {header}, but no row with cells starts there. "
        "Give the header's line number, counted from 1, or false."
    )


def _named_start(rows: list[Record], expected: Collection[str], header: int | None) -> int | None:
    """The first row that names the most of a model's columns."""
    if header is False or not expected:
        return None
    wanted = NameIndex(expected)
    counts = []
    for row in rows[:_BODY_ROWS]:
        # Matching in any letter case is slow, and can add nothing to a row that has every name as it is.
        texts = expected if set(row.texts).issuperset(expected) else row.texts
        counts.append(len(set(map(wanted.position, texts)) - {None}))
        if counts[-1] == len(expected):
            break
    best = counts.index(max(counts))
    # A model's column may be named "1", and so may any cell.
    words = any(not is_value(name) for name in expected)
    return best if counts[best] == len(expected) or (words and counts[best] > len(expected) / 2) else None


def _guess_start(rows: list[Record]) -> int:
    """The first row that is no title or comment."""
    plain = [row for row in rows if not row.is_comment] or rows
    width = _usual_width(plain, len(plain[0].texts))
    body = [row for row in plain if len(row.texts) == width][-_BODY_ROWS:]
    filled = sorted(row.filled for row in body)[len(body) // 2]
    valued = _valued_columns(body, width)
    start = 0
    while start < len(rows) - 1 and _is_title(rows[start], rows[start + 1], width, filled, valued):
        start += 1
    return start


def _is_title(row: Record, below: Record, width: int, filled: int, valued: list[bool]) -> bool:
    header_below = _heads(below, valued) and len(below.texts) >= width - 1
    if row.is_comment:
        return len(row.texts) != width or below.is_comment or header_below or row.filled < filled / 2
    if row.filled == 1 and width > 1:
        if len(row.texts) == width == 2 and not row.texts[0]:
            return header_below  # pandas writes a series under ",name".
        return not any(map(is_value, row.texts)) or header_below if filled > 1 else header_below
    spaced = below.line > row.line + 1
    if header_below and _is_unit_like(below, valued):
        return False
    if len(row.texts) not in (width, width - 1) or row.filled <= filled / 2:
        words_below = not any(map(is_value, below.texts))
        return header_below or (words_below and (row.filled < width or spaced or len(below.texts) != width))
    return header_below and (spaced or row.filled < below.filled)


def _usual_width(rows: Sequence[Record], preferred: int) -> int:
    counts = Counter(len(row.cells) for row in rows)
    if len(counts) > 1 and preferred > 1:
        del counts[1]  # Notes can outnumber the rows of a small table.
    return max(counts, key=lambda width: (counts[width], width == preferred > 1, width))


def _valued_columns(rows: Sequence[Record], width: int) -> list[bool]:
    # Telling values from words is slow, and a few rows of a very wide table say enough.
    rows = rows[-max(5, 20_000 // width) :]
    votes = [0] * width
    for row in rows:
        size = min(width, len(row.cells))
        votes[:size] = map(add, votes[:size], row.votes)
    return [vote > 0 for vote in votes]


def _in_valued(row: Record, valued: list[bool]) -> list[str]:
    return [text for text, wanted in zip(row.texts, valued, strict=False) if wanted and not is_gap(text)]


def _heads(row: Record, valued: list[bool]) -> bool:
    """Whether the row has words, and only words, where the rows below have values."""
    texts = _in_valued(row, valued)
    return bool(texts) and not any(map(is_value, texts))


def _is_header(first: Record, body: list[Record], valued: list[bool], expected: Collection[str]) -> bool:
    texts = _in_valued(first, valued)
    if not all(map(is_value, texts)):
        return True
    if texts:
        return bool(body) and _counts_up(texts) and not _counts_up(_in_valued(body[0], valued))
    if expected and all(re.fullmatch(r"column_\d+", name) for name in expected):
        return False
    # A name seldom comes again in its own column, as a category does.
    again = [
        any(row.texts[i : i + 1] == [text] for row in body) for i, text in enumerate(first.texts) if text
    ]
    return not all(again) or (any(row.texts == first.texts for row in body) and any(valued))


def _counts_up(texts: list[str]) -> bool:
    """Whether these are column numbers from 0, as pandas writes them, or years."""
    if not all(text.isascii() and text.isdecimal() and len(text) <= 4 for text in texts):
        return False
    numbers = list(map(int, texts))
    in_step = all(b == a + 1 for a, b in pairwise(numbers))
    return in_step and len(numbers) > 1 and (numbers[0] >= 1900 or (numbers[0] == 0 and len(numbers) > 2))


def _is_unit_like(row: Record, valued: list[bool]) -> bool:
    texts = _in_valued(row, valued)
    return 2 * sum(bool(_UNIT.fullmatch(text)) for text in texts) >= len(texts) > 0


def _is_units(row: Record, below: list[Record], sure: bool) -> bool:
    valued = _valued_columns(below, len(row.texts))
    if not sure and all(_RULE.fullmatch(text) for text in row.texts):
        return True
    if not _heads(row, valued):
        return False
    if _is_unit_like(row, valued):
        return True
    # A data row whose values are all "unknown" has words that come again below.
    again = any(
        a == b and not is_gap(a) for other in below for a, b in zip(row.texts, other.texts, strict=False)
    )
    return not sure and not again and len(set(_in_valued(row, valued))) > 1


def _align_names(header: Record, body: list[Record], width: int) -> tuple[list[str], int]:
    """The names over their columns, and the cells in a row."""
    names = [cell if type(cell) is str else value_text(cell) for cell in header.cells]
    usual = (row.texts for row in body if len(row.cells) == width)
    if width < len(names) and not any(header.texts[width:]):
        return names[:width], width
    if width > len(names) and not any(any(texts[len(names) :]) for texts in usual):
        return names, width
    if width == len(names) + 1 and _has_row_names(body, width):
        return ["", *names], width
    return names, len(names)


def _has_row_names(body: list[Record], width: int) -> bool:
    """R's `write.table` starts each row with its number or name, and gives that column no header cell."""
    texts = [row.texts[0] for row in body if len(row.texts) == width]
    distinct = len(set(texts)) == len(texts)
    return distinct and (texts[:2] == ["1", "2"] or (len(texts) > 4 and not any(map(is_value, texts))))


def _warn_of_row_names(header: Record, row: Record, shifted: bool) -> Notice:
    outcome = (
        "The first cell of each row is taken for a row name, as R writes them, so "
        f"{quote(header.texts[0])} is the column that starts with {quote(row.texts[1])}. If it is the last "
        "column that lacks a name, add one at the end of the header."
        if shifted
        else f"Their last cell is empty and is left out, so {quote(header.texts[0])} is the column that starts "
        f"with {quote(row.texts[0])}. If that is a row name, as R writes them, add a name at the header's start."
    )
    message = f"The rows have one cell more than the header on line {header.line} has names. {outcome}"
    return Notice(code=TableWarning.ROW_NAMES, message=message)
