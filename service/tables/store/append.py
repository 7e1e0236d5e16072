"""A table with predictions after its own columns."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from service.deferred import pl
from service.tables.store import files
from service.tables.store.naming import free_names, warn_of_renaming
from service.tables.store.profile import Profile
from service.tables.store.table import StoredTable
from service.tables.store.writer import TableWriter
from service.tables.types.batch import Spelling, Spellings
from service.tables.types.columns import Columns

_COMPUTED_NUMBER = r"^-?(?:(?:0|[1-9][0-9]*)\.[0-9]+|[0-9](?:\.[0-9]+)?[eE][+-][0-9]+)$"
"""As programs write floats. A code such as `1E2` has no sign in its exponent."""
_ISO_TIME = r"^\d{4}-\d\d-\d\d[T ][0-9:.]+$"

NewColumns = Mapping[str, NDArray[Any] | Sequence[Any]]
"""Columns of numbers, booleans, text or lists of text, each as an array or a list."""


def append_columns(
    table: StoredTable,
    folder: Path,
    new_columns: Iterable[NewColumns],
    progress: Callable[[float], None] | None = None,
    typed: Collection[str] = (),
) -> Profile:
    """Stores `table`'s columns and then `new_columns`, which come for each of its `ranges` in turn.

    A new column whose name is taken gets a suffix, with a warning. The columns that `typed` names, which
    are a model's, keep their type in every format.
    """
    old = table.profile.columns
    fields = [*map(files.field_name, range(len(old))), files.LINE]
    rewritten: set[int] = set()
    with ThreadPoolExecutor(1) as helper:
        writer, given = None, list[str]()
        for (start, stop), computed in zip(table.ranges(), new_columns, strict=True):
            given = given or list(computed)
            *columns, lines = table.frame(fields, start, stop).get_columns()
            spellings = table.spellings(range(len(old)), start, stop)
            rewritten |= {index for index, own in spellings.items() if _is_rewritten(columns[index], own)}
            columns += [to_series(computed[name]) for name in given]
            writer = writer or TableWriter([column.dtype for column in columns], folder, helper)
            rows = len(lines)
            writer.add(Columns.of(columns, rows), lines, Spellings.of(spellings, len(columns), rows))
            if progress:
                progress(stop / max(table.rows, 1))
    assert writer is not None  # Every table has a part.
    old_names = [column.name for column in old]
    new_names = free_names(given, old_names)
    summaries, fingerprint = writer.finish(old_names + new_names)
    warnings = table.profile.warnings + warn_of_renaming(zip(given, new_names, strict=True))
    changes = {"columns": old + summaries[len(old) :], "warnings": warnings, "fingerprint": fingerprint}
    profile = table.profile.model_copy(update=changes)
    sent = table.sent and files.Sent(
        options=table.sent.options,
        parts=writer.spelled_parts,
        echoed=len(old),
        as_text=sorted(rewritten - set(map(table.names.position, typed))),
    )
    files.write_manifest(folder, writer.part_rows, profile, sent)
    return profile


def _is_rewritten(values: pl.Series, spelling: Spelling) -> bool:
    """Whether a typed format would change some cell. `1.10` is the number 1.1, and `NA` among numbers a null."""
    if spelling.texts is None:
        return False
    odd = spelling.texts if values.dtype == pl.String else spelling.texts.filter(values.is_not_null())
    if values.dtype == pl.Float64:
        return not odd.str.contains(_COMPUTED_NUMBER).all()
    if values.dtype == pl.Datetime:
        return not odd.str.contains(_ISO_TIME).all()
    return not values.dtype.is_nested() and odd.count() > 0


def to_series(values: NDArray[Any] | Sequence[Any]) -> pl.Series:
    """A new column in the type that it is stored as."""
    if isinstance(values, np.ndarray) and values.dtype.kind not in "biuf":
        values = values.tolist()
    first = values[0] if len(values) else None
    if isinstance(first, list | tuple):
        return pl.Series([list(map(str, labels)) for labels in values], dtype=pl.List(pl.String))
    column = pl.Series(values=values, strict=False)
    if column.dtype in (pl.String, pl.Boolean):
        return column
    numbers = column.cast(pl.Float64)
    return numbers if numbers.is_finite().all() else numbers.set(~numbers.is_finite().fill_null(True), None)
