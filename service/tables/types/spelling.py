"""Between a column's cells as they were sent, and its values with the little else that gives them back."""

from __future__ import annotations

from functools import cache

import numpy as np

from service.deferred import pl
from service.tables.types.batch import BATCH_CELLS, Batch, Spelling, Spellings, to_raw
from service.tables.types.columns import Columns, Places, count_true, in_groups
from service.tables.types.conversion import number_texts

LONGEST_SPELLED_VECTOR = 16
"""The text of an embedding would take more room than all the rest of its table."""


def find_spellings(raw: Batch, values: Columns) -> Spellings:
    known, rows = raw.spellings or Spellings.of({}, len(values), raw.rows), raw.rows
    widths, texts = (own.copy() for own in known)
    came_as_text, are_numbers = raw.columns.are(pl.String), values.are(pl.Float64)
    # A number that is a missing marker.
    for index in np.flatnonzero(
        ~came_as_text & (values.count_present() < raw.columns.count_present())
    ).tolist():
        own = Spelling(widths.get(index), texts.get(index))
        texts.put([index], _spell_markers(raw.columns[index], values[index], own))
    sent = raw.columns.copy()
    for index, pointed in raw.pointed.items():
        if are_numbers[index]:  # Typed fractions among numbers were sent with no spelling.
            sent.put([index], sent[index].set(pointed & values[index].is_not_null(), None))
    for some in in_groups(np.flatnonzero(came_as_text & are_numbers), rows, BATCH_CELLS):
        lengths, odd = _spell_numbers(sent.join(some), values.join(some))
        widths.put(some, lengths)
        _put_filled(texts, some, odd)
    plain, others = values.copy(), came_as_text & ~are_numbers
    for index in np.flatnonzero(others & ~values.are(pl.String)).tolist():
        if isinstance(dtype := values[index].dtype, pl.Array) and dtype.size > LONGEST_SPELLED_VECTOR:
            others[index] = False
        else:
            plain.put([index], to_raw(values[index]))
    for some in in_groups(np.flatnonzero(others), rows, BATCH_CELLS):
        _put_filled(texts, some, _spell_others(sent.join(some), plain.join(some)))
    for index in np.flatnonzero(values.are(pl.String)).tolist():
        if index in raw.pointed or not came_as_text[index]:
            typed = raw.pointed[index] if index in raw.pointed else sent[index].is_not_null()
            widths.put([index], pl.zeros(rows, pl.UInt8, eager=True).set(~typed, None))
    return Spellings(widths, texts)


def spell(values: pl.Series, spelling: Spelling) -> pl.Series:
    """The cells as text. One that came as a number is written in its shortest form."""
    if values.dtype != pl.Float64:
        plain = to_raw(values)
    elif spelling.widths is None:
        plain = number_texts(values)
    else:
        plain = pl.DataFrame({"value": values, "width": spelling.widths}).select(_plain_number()).to_series()
        if spelling.widths.has_nulls():
            plain = plain.fill_null(number_texts(values.set(spelling.widths.is_not_null(), None)))
    return (plain if spelling.texts is None else spelling.texts.fill_null(plain)).alias(values.name)


@cache
def _plain_number() -> pl.Expr:
    value, width = pl.col("value"), pl.col("width")
    return (
        pl.when(value.is_not_null())
        .then(value.cast(pl.String).str.pad_end(width, "0").str.slice(0, width))
        .when(len("NA") == width)
        .then(pl.lit("NA"))
    )


def _spell_numbers(sent: pl.Series, values: pl.Series) -> tuple[pl.Series, pl.Series]:
    cells = pl.DataFrame({"sent": sent.rechunk(), "value": values.rechunk()})
    cells = cells.with_columns(width=pl.col("sent").str.len_bytes().clip(0, 255).cast(pl.UInt8))
    is_odd = pl.col("sent").ne_missing(_plain_number()) & (pl.col("sent") != "")
    return cells["width"], cells.select(pl.when(is_odd).then(pl.col("sent"))).to_series()


def _spell_others(sent: pl.Series, plain: pl.Series) -> pl.Series:
    is_odd = pl.col("sent").ne_missing(pl.col("value")) & (pl.col("sent") != "")
    return (
        pl.DataFrame({"sent": sent, "value": plain}).select(pl.when(is_odd).then(pl.col("sent"))).to_series()
    )


def _spell_markers(sent: pl.Series, values: pl.Series, known: Spelling) -> pl.Series:
    texts = spell(sent.set(values.is_not_null(), None), Spelling(known.widths)).set(
        values.is_not_null(), None
    )
    return texts if known.texts is None else known.texts.fill_null(texts)


def _put_filled(columns: Columns, indices: Places, cells: pl.Series) -> None:
    """Leaves absent the columns that are all null."""
    if cells.null_count() < len(cells):
        found = Columns(len(indices), columns.rows)
        found.put(range(len(indices)), cells)
        filled = np.flatnonzero(count_true(cells.is_not_null(), columns.rows))
        columns.put(indices[filled], found.join(filled))
