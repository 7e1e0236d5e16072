"""The plain numbers of an uncompressed Arrow file, which need no reading: they are used where they lie.

It words no error. Every other column, and any file that might grow, goes to `read_table` with its limits.
A property test holds the two together.
"""

import struct
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from itertools import islice

import numpy as np
import pyarrow as pa
from pyarrow import types

from models.arrays import Array
from models.names import NameIndex, caseless
from models.table import Cells
from service.serving.feature_table import TableRange
from service.serving.reader import RowReader
from service.tables import ReadLimits

_FILE_MAGIC = b"ARROW1\0\0"
_TEXTS = (pa.string(), pa.large_string(), pa.string_view())
_MOST_SCHEMA_BYTES = 2**18
_MOST_MESSAGES = 1000
_MOST_ARRAYS = 2**16
_SPARE_BYTES = 2**20
"""For the padding that another writer may have left out."""


@dataclass(slots=True)
class SplitArrow:
    """An Arrow file in two. Implements `SentColumns`, once `read_rest` has the inputs that are in `rest`."""

    plain: pa.Table
    inputs: dict[str, Array]
    """Those of `plain` that the model takes, by its names."""
    rest: bytes | None
    """The other columns, as an Arrow stream."""
    read_rest: TableRange | None = None

    @property
    def names(self) -> list[str]:
        return [*self.inputs, *(self.read_rest.names if self.read_rest else ())]

    def cells(self, names: list[str]) -> Iterable[Cells]:
        cells: dict[str, Cells] = dict(self.inputs)
        if self.read_rest:
            others = self.read_rest.names
            cells.update(zip(others, self.read_rest.cells(others), strict=True))
        return map(cells.__getitem__, names)

    def numbers(self, names: list[str]) -> None:
        """Its columns are arrays already."""


def open_uncompressed(content: bytes, limits: ReadLimits) -> pa.Table | None:
    """None unless the table is within `limits`, flat, and no larger in memory than it is in `content`."""
    is_file = content.startswith(_FILE_MAGIC)
    stream = pa.py_buffer(content)[len(_FILE_MAGIC) * is_file :]
    try:
        messages = list(islice(pa.ipc.MessageReader.open_stream(stream), _MOST_MESSAGES + 1))
        if not 1 < len(messages) <= _MOST_MESSAGES or len(messages[0].metadata) > _MOST_SCHEMA_BYTES:
            return None
        schema = pa.ipc.read_schema(messages[0])
        dictionaries = sum(own.type == "dictionary" for own in messages)
        if (
            # Listing the names raises if one is not UTF-8.
            len(schema.names) > min(limits.columns, _MOST_ARRAYS // len(messages))
            or not all(_is_flat(field.type) for field in schema)
            or dictionaries != sum(types.is_dictionary(field.type) for field in schema)
            or any(map(_may_be_compressed, messages[1:]))
            # A file that was cut short has no footer.
            or (is_file and pa.ipc.open_file(content).num_record_batches != len(messages) - 1 - dictionaries)
        ):
            return None
        table = pa.ipc.open_stream(stream).read_all()
        table.validate()
    except (pa.ArrowException, OSError, ValueError):
        return None
    is_allowed = table.num_rows <= (limits.rows or table.num_rows)
    return table if is_allowed and 0 < 8 * table.num_rows * len(schema) <= limits.unpacked_bytes else None


def split_numbers(
    table: pa.Table, reader: RowReader, kept: Collection[str], size: int, *, is_logged: bool
) -> SplitArrow | None:
    """The columns in `kept` are to be echoed, so they stay in the rest. `size` is that of the file."""
    names = table.column_names
    are_tidy = all(name and name == " ".join(name.split()) and name.isprintable() for name in names)
    if not are_tidy or len(set(map(caseless, names))) < len(names):
        return None
    found = {sent: name for name, sent in reader.match(names).items()}
    needs_reading = {sent for sent, name in found.items() if not reader.takes_plain_numbers(name)}
    needs_reading.update(filter(None, map(NameIndex(names).find, kept)))
    plain, inputs = [], {}
    for field, column in zip(table.schema, table.columns, strict=True):
        is_number = types.is_integer(field.type) or field.type in (pa.float32(), pa.float64())
        if not is_number or _has_notes(field) or field.name in needs_reading:
            continue
        if field.name in found:
            numbers = column.to_numpy().astype(np.float64, copy=False)
            if np.isinf(numbers).any():
                continue
            inputs[found[field.name]] = numbers
        plain.append(field.name)
    # Any text may be the log's id, or show how the file writes the numbers and dates that it has as text.
    if not is_logged and all(reader.types[name] == "text" for name in found.values() if name not in inputs):
        spare = set(names) - found.keys() - needs_reading
        table = table.drop_columns(
            [
                own.name
                for own in table.schema
                if own.name in spare and own.type in _TEXTS and not _has_notes(own)
            ]
        )
    if len(plain) == table.num_columns:
        return SplitArrow(table, inputs, None)
    rest = _write_within(table.drop_columns(plain), size + _SPARE_BYTES) if plain else None
    return None if rest is None else SplitArrow(table.select(plain), inputs, rest)


def _has_notes(field: pa.Field) -> bool:
    """Whether it is more than its type says: an index of pandas, or an extension such as a period."""
    return field.name.startswith("__index_level_") or b"ARROW:extension:name" in (field.metadata or ())


def _is_flat(kind: pa.DataType) -> bool:
    kind = kind.value_type if types.is_dictionary(kind) else kind
    return bool(types.is_primitive(kind) or kind in _TEXTS)


def _write_within(table: pa.Table, most_bytes: int) -> bytes | None:
    """Columns that share their bytes would be written out once each."""
    sink = pa.FixedSizeBufferWriter(buffer := pa.allocate_buffer(most_bytes))
    try:
        with pa.ipc.new_stream(sink, table.schema) as writer:
            writer.write_table(table)
    except (pa.ArrowException, OSError):
        return None
    return bytes(buffer[: sink.tell()])


def _may_be_compressed(message: pa.ipc.Message) -> bool:
    """pyarrow tells only by unpacking. The places of the fields are those of Arrow's Message.fbs."""
    if message.metadata_version != pa.ipc.MetadataVersion.V5 or message.type not in (
        "record batch",
        "dictionary",
    ):
        return True
    metadata = message.metadata.to_pybytes()
    batch = _follow(metadata, struct.unpack_from("<I", metadata)[0], 2)
    if batch and message.type == "dictionary":
        batch = _follow(metadata, batch, 1)
    return batch is None or _follow(metadata, batch, 3) is not None


def _follow(flatbuffer: bytes, table: int, field: int) -> int | None:
    """Where the table is that a field of another names. pyarrow has checked every offset."""
    vtable, slot = table - struct.unpack_from("<i", flatbuffer, table)[0], 4 + 2 * field
    is_listed = slot < struct.unpack_from("<H", flatbuffer, vtable)[0]
    if not (offset := is_listed and struct.unpack_from("<H", flatbuffer, vtable + slot)[0]):
        return None
    return int(table + offset + struct.unpack_from("<I", flatbuffer, table + offset)[0])
