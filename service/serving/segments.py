"""A table's rows, divided by the values of one column."""

from typing import cast

import numpy as np

from models.errors import InvalidOptionError, UnknownColumnError
from models.fitted.evaluate import Segments
from models.names import caseless, quote, suggest
from models.shapes import Label
from models.table import Coded, as_flat
from service.tables import TypedTable

MOST_SEGMENTS = 100
"""Missing values are one more."""


def read_segments(table: TypedTable, name: str, *, keep_case: bool) -> Segments:
    """As in a category, spellings that differ only in case are one value. It is named as it first comes."""
    if (index := table.names.position(name)) is None:
        advice = suggest(name, (own.name for own in table.columns)) or " Add it, or name another."
        raise UnknownColumnError(f"The table has no column {quote(name)} for `by`.{advice}")
    if (kind := table.columns[index].type) in ("vector", "list"):
        raise InvalidOptionError(
            f"`by` needs one value in each row, but {quote(name)} is a {kind}. Name another."
        )
    first_rows: dict[str | float, int] = {}
    firsts = []
    for start, stop in table.ranges():
        cells = as_flat(table.read([name], start, stop)[name])
        distinct, places, codes = np.unique(
            cells.codes if isinstance(cells, Coded) else cells, return_index=True, return_inverse=True
        )
        own = np.full(len(distinct), -1)
        for code in np.argsort(places):
            if (key := _key(cells, distinct[code], keep_case)) is not None:
                own[code] = first_rows.setdefault(key, start + int(places[code]))
            if len(first_rows) > MOST_SEGMENTS:
                raise InvalidOptionError(
                    f"`by` takes a column of up to {MOST_SEGMENTS} values, and {quote(name)} has more. "
                    "Add a column that groups them, such as a band or a month, and name that."
                )
        firsts.append(own[codes])
    # A segment is known by its first row until here, and the missing values by -1.
    rows = [first_rows[key] for key in sorted(first_rows)]
    values = [cast(Label | None, table.values(name, row, row + 1)[0]) for row in rows]
    by_row = np.concatenate(firsts)
    numbers = np.full(table.rows + 1, len(rows), dtype=np.int8)
    numbers[rows] = range(len(rows))
    return Segments(values + [None] * bool((by_row < 0).any()), numbers[by_row])


def _key(cells: object, value: float, keep_case: bool) -> str | float | None:
    if not isinstance(cells, Coded):
        return None if np.isnan(value) else float(value)
    if value < 0:
        return None
    return cells.levels[int(value)] if keep_case else caseless(cells.levels[int(value)])
