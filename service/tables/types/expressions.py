"""The quick way through text cells: Polars expressions, over many columns laid end to end.

Each expression is built once, since building them takes as long as reading a small table.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache, lru_cache

from service.deferred import pl
from service.tables.types.batch import BATCH_CELLS
from service.tables.types.cells import GAPS, SPACES
from service.tables.types.columns import Chosen, Columns, Places, in_groups
from service.tables.types.reading import parse_markers


@cache
def cell_text() -> pl.Expr:
    return pl.col("text")


@cache
def is_gap() -> pl.Expr:
    return cell_text().str.to_lowercase().is_in(sorted(GAPS))


def stack(columns: Columns, indices: Chosen) -> Iterator[tuple[Places, pl.DataFrame]]:
    """Some of the columns at a time, and their trimmed cells as `text`, which is null if empty."""
    for some in in_groups(indices, columns.rows, BATCH_CELLS):
        cells = columns.join(some).rechunk().str.strip_chars(SPACES).to_frame("text")
        yield some, cells.select(pl.when(cell_text() != "").then(cell_text()))


@lru_cache(maxsize=64)
def is_marker(missing_values: tuple[str, ...]) -> pl.Expr:
    return cell_text().is_in(
        pl.Series(sorted(parse_markers(missing_values).texts), dtype=pl.String).implode()
    )


@cache
def bare_number(decimal: str) -> pl.Expr:
    """The value of a cell that has just digits, a sign, `decimal` and an exponent; else null."""
    text = cell_text()
    if decimal == ",":
        text = pl.when(~cell_text().str.contains(".", literal=True)).then(
            cell_text().str.replace(",", ".", literal=True)
        )
    return text.cast(pl.Float64, strict=False)


@cache
def iso_date() -> pl.Expr:
    """The value of `2024-03-01` or `2024-03-01 12:30:00`; else null."""
    strict = r"^[1-9]\d{3}-\d\d-\d\d(?:[T ]\d\d:\d\d:[0-5]\d(?:\.\d{1,6})?Z?)?$"
    text = pl.when(cell_text().str.contains(strict)).then(
        cell_text().str.strip_suffix("Z").str.replace(" ", "T")
    )
    whole = pl.when(text.str.len_bytes() == 10).then(text + "T00:00:00").otherwise(text)
    return whole.str.to_datetime("%Y-%m-%dT%H:%M:%S%.f", time_unit="us", strict=False)
