"""Fields of a request that the version didn't read: the id, and what a shadow or the next training needs."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import msgspec

from models.names import NameIndex
from service.serving.columns import Records
from service.serving.json_rows import JsonRows
from service.serving.objects import object_type
from service.tables import MemoryTable

ABSENT = object()

SentFields = Callable[[str], Sequence[Any] | None]
"""A field's JSON value in each row, or `ABSENT`. It may give None for a field that no row has."""


def of_json(sent: JsonRows, name: str) -> Sequence[Any] | None:
    if sent.columns is not None:
        return of_records(Records(sent.columns, sent.rows), name)
    spellings: dict[tuple[str, ...], str | None] = {}

    def find(row: dict[str | None, Any]) -> Any:
        if (keys := tuple(map(str, row))) not in spellings:
            spellings[keys] = NameIndex(keys).find(name)
        return row.get(spellings[keys], ABSENT)

    return [row[name] if name in row else find(row) for row in sent.rows]


def of_body(body: bytes, name: str) -> Sequence[Any] | None:
    """Of a well-formed JSON body. Skipping the other fields is much quicker than decoding them."""
    if decode := _decoder_of(name):
        try:
            return [row.f0 for row in decode(body).rows]
        except msgspec.ValidationError:
            pass
    return of_json(JsonRows.parse(msgspec.json.decode(body)), name)


def of_records(records: Records, name: str) -> Sequence[Any] | None:
    found = NameIndex(records.names).find(name)
    return None if found is None else records.cells([found])[0]


def of_table(table: MemoryTable, name: str) -> Sequence[Any] | None:
    """As they were typed, so that a long id keeps its digits and `1.10` is not `1.1`."""
    place = table.names.position(name)
    return None if place is None else [cell for batch in table.raw for cell in batch[place].to_list()]


def of_arrow(plain: Any, rest: MemoryTable | None, name: str) -> Sequence[Any] | None:
    """`plain` is an Arrow table of numbers, and `rest` has the file's other columns."""
    if (place := NameIndex(plain.column_names).position(name)) is not None:
        return list(plain.column(place).to_pylist())
    return None if rest is None else of_table(rest, name)


@lru_cache(maxsize=1024)
def _decoder_of(name: str) -> Callable[[bytes], Any] | None:
    row: Any = object_type([name], [Any])
    return row and msgspec.json.Decoder(msgspec.defstruct("Body", [("rows", list[row])])).decode
