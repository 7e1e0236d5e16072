"""Between a column's cells as they were sent, and its values with the little else that gives them back."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache

from service.deferred import pl
from service.tables.types.batch import BATCH_CELLS, Batch, Spelling, to_raw
from service.tables.types.conversion import number_texts

LONGEST_SPELLED_VECTOR = 16
"""The text of an embedding would take more room than all the rest of its table."""


def find_spellings(raw: Batch, values: Sequence[pl.Series]) -> dict[int, Spelling]:
    """By column, for those that need one."""
    found = dict(raw.spellings)
    numbers, others = [], []
    for index, (sent, own) in enumerate(zip(raw.columns, values, strict=True)):
        if sent.dtype == pl.String and own.dtype == pl.Float64:
            numbers.append(index)
        elif sent.dtype == pl.String:
            if not (isinstance(own.dtype, pl.Array) and own.dtype.size > LONGEST_SPELLED_VECTOR):
                others.append(index)
        elif own.null_count() > sent.null_count():  # A number that is a missing marker.
            found[index] = _spell_markers(sent, own, found.get(index, Spelling()))
    step = max(1, BATCH_CELLS // max(raw.rows, 1))
    for group, find in ((numbers, _spell_numbers), (others, _spell_others)):
        # Many columns end to end, since each Polars call has a fixed cost.
        for some in (group[start : start + step] for start in range(0, len(group), step)):
            sent = pl.concat([_as_sent(raw, index, values[index]).alias("sent") for index in some])
            both = find(sent, [values[index] for index in some])
            for place, index in enumerate(some):
                found[index] = Spelling(*(_part(own, place * raw.rows, raw.rows) for own in both))
    for index, (sent, own) in enumerate(zip(raw.columns, values, strict=True)):
        if own.dtype == pl.String and (sent.dtype == pl.Float64 or index in raw.pointed):
            typed = raw.pointed[index] if index in raw.pointed else sent.is_not_null()
            widths = pl.zeros(raw.rows, pl.UInt8, eager=True).set(~typed, None)
            found[index] = found.get(index, Spelling())._replace(widths=widths)
    return found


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


def _as_sent(raw: Batch, index: int, values: pl.Series) -> pl.Series:
    """Without the typed fractions among numbers, which were sent with no spelling."""
    sent = raw.columns[index]
    if index in raw.pointed and values.dtype == pl.Float64:
        return sent.set(raw.pointed[index] & values.is_not_null(), None)
    return sent


@cache
def _plain_number() -> pl.Expr:
    value, width = pl.col("value"), pl.col("width")
    return (
        pl.when(value.is_not_null())
        .then(value.cast(pl.String).str.pad_end(width, "0").str.slice(0, width))
        .when(len("NA") == width)
        .then(pl.lit("NA"))
    )


def _spell_numbers(sent: pl.Series, values: list[pl.Series]) -> Spelling:
    cells = pl.DataFrame({"sent": sent, "value": pl.concat([own.alias("value") for own in values])})
    cells = cells.with_columns(width=pl.col("sent").str.len_bytes().clip(0, 255).cast(pl.UInt8))
    is_odd = pl.col("sent").ne_missing(_plain_number()) & (pl.col("sent") != "")
    return Spelling(cells["width"], cells.select(pl.when(is_odd).then(pl.col("sent"))).to_series())


def _spell_others(sent: pl.Series, values: list[pl.Series]) -> Spelling:
    plain = pl.concat([(own if own.dtype == pl.String else to_raw(own)).alias("value") for own in values])
    is_odd = pl.col("sent").ne_missing(pl.col("value")) & (pl.col("sent") != "")
    return Spelling(
        None, pl.DataFrame([sent, plain]).select(pl.when(is_odd).then(pl.col("sent"))).to_series()
    )


def _spell_markers(sent: pl.Series, values: pl.Series, known: Spelling) -> Spelling:
    texts = spell(sent.set(values.is_not_null(), None), Spelling(known.widths)).set(
        values.is_not_null(), None
    )
    return Spelling(known.widths, texts if known.texts is None else known.texts.fill_null(texts))


def _part(cells: pl.Series | None, start: int, rows: int) -> pl.Series | None:
    part = None if cells is None else cells.slice(start, rows)
    return part if part is not None and part.null_count() < rows else None
