"""A Parquet or Arrow file as a schema and record batches."""

from collections.abc import Iterator
from itertools import accumulate, islice
from typing import Protocol

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from service.tables.errors import UnsupportedFormatError
from service.tables.formats.columnar.cells import PARQUET_INTERVAL, with_extension
from service.tables.formats.columnar.growth import cell_bytes, longest_level
from service.tables.formats.columnar.packing import measure_batches
from service.tables.formats.limits import (
    check_height,
    check_repeated,
    check_unpacked,
    check_width,
    refuse_on_trial,
)
from service.tables.formats.upload import Upload
from service.tables.types.batch import BATCH_CELLS

_FIRST_ROWS = 256
BATCH_BYTES = 2**24
_MOST_BATCH_BYTES = 4 * BATCH_BYTES
_BUFFER_BYTES = 2**16


class ColumnarFile(Protocol):
    schema: pa.Schema

    def batches(self) -> Iterator[tuple[pa.RecordBatch, float]]:
        """Batches of a bounded size, each with the fraction of the file that is read by its end."""
        ...


class ParquetFile:
    def __init__(self, upload: Upload) -> None:
        self._upload = upload
        try:
            self._file = pq.ParquetFile(
                _open(upload),
                buffer_size=_BUFFER_BYTES,
                pre_buffer=False,
                # In nanoseconds, the default, only the years 1677 to 2262 fit.
                coerce_int96_timestamp_unit="us",
                arrow_extensions_enabled=True,
            )
        except (pa.ArrowException, OSError) as error:
            with upload.open() as file:
                file.seek(-4, 2)
                if file.read() != b"PAR1":
                    raise
            raise UnsupportedFormatError.beyond("pyarrow", "Parquet file", error) from error
        schema, metadata = self._file.schema_arrow, self._file.metadata
        check_width(len(schema), upload.limits)
        # Some writers leave the file's own count at 0.
        self._rows = sum(metadata.row_group(group).num_rows for group in range(metadata.num_row_groups))
        check_unpacked(8 * self._rows * len(schema), upload.limits.unpacked_bytes)
        check_height(self._rows, upload.limits)
        longest = self._measure_longest_row()
        self._most_rows = max(1, int(_MOST_BATCH_BYTES / longest))
        if longest * self._rows > upload.limits.repeated_bytes:
            refuse_on_trial(upload.limits)
            self._check_written_out()
        intervals = {leaf.path for leaf in self._file.schema if leaf.converted_type == "INTERVAL"}
        fields = [with_extension(f, PARQUET_INTERVAL) if f.name in intervals else f for f in schema]
        self.schema = pa.schema(fields, schema.metadata)

    def batches(self) -> Iterator[tuple[pa.RecordBatch, float]]:
        first = next(self._file.iter_batches(min(_FIRST_ROWS, self._most_rows), use_threads=False), None)
        if first is None:
            return
        done = 0
        for batch in self._file.iter_batches(min(_rows_per_batch(first), self._most_rows)):
            done += batch.num_rows
            yield batch, done / max(self._rows, done, 1)

    def _check_written_out(self) -> None:
        """Decoding alone is far quicker than reading the cells, and keeps none of them."""
        size = 0.0
        for batch, _ in self.batches():
            size += sum(np.broadcast_to(cell_bytes(own), len(own)).sum() for own in batch.columns)
            check_repeated(size, self._upload.limits)

    def _measure_longest_row(self) -> float:
        """pyarrow writes out a dictionary's text in every row of a batch, and the first rows may be short."""
        metadata, limits = self._file.metadata, self._upload.limits
        longest, unpacked = 1.0, 0
        for index in range(metadata.num_row_groups):
            group = metadata.row_group(index)
            chunks = [group.column(place) for place in range(group.num_columns)]
            unpacked += sum(max(chunk.total_uncompressed_size, chunk.num_values) for chunk in chunks)
            check_unpacked(unpacked, limits.repeated_bytes)
            texts = [chunk for chunk in chunks if chunk.physical_type.endswith("BYTE_ARRAY")]
            if limits.is_trial and any(_may_hide_growth(chunk, limits.repeated_bytes) for chunk in texts):
                refuse_on_trial(limits)
            paths = [chunk.path_in_schema for chunk in texts if _has_dictionary(chunk)]
            if paths and group.num_rows:
                file = pq.ParquetFile(_open(self._upload), metadata=metadata, read_dictionary=paths)
                cells_a_row = max(chunk.num_values for chunk in texts) / group.num_rows
                for first in islice(file.iter_batches(1, [index], paths, use_threads=False), 1):
                    longest = max(longest, cells_a_row * sum(map(longest_level, first.columns)))
        return longest


class ArrowFile:
    """Arrow's file format, or its stream."""

    def __init__(self, upload: Upload) -> None:
        self._upload = upload
        with upload.open() as file:
            self._is_stream = file.read(6) != b"ARROW1"
            if self._is_stream:
                check_unpacked(file.seek(0, 2), upload.limits.whole_bytes, "An Arrow stream")
        self.schema = (pa.ipc.open_stream if self._is_stream else pa.ipc.open_file)(_open(upload)).schema
        check_width(len(self.schema), upload.limits)
        content = upload.content
        whole = (
            pa.py_buffer(content) if isinstance(content, bytes) else pa.memory_map(str(content)).read_buffer()
        )
        for size in accumulate(measure_batches(whole, self._is_stream)):
            check_unpacked(size, upload.limits.repeated_bytes)

    def batches(self) -> Iterator[tuple[pa.RecordBatch, float]]:
        rows = 0
        for whole, fraction in self._as_written():
            rows += whole.num_rows
            check_unpacked(8 * rows * whole.num_columns, self._upload.limits.unpacked_bytes)
            check_height(rows, self._upload.limits)
            whole.validate(full=True)  # Reading takes the file's offsets on trust.
            step = _rows_per_batch(whole)
            for start in range(0, whole.num_rows, step):
                yield whole.slice(start, step), fraction

    def _as_written(self) -> Iterator[tuple[pa.RecordBatch, float]]:
        with _open(self._upload) as file:
            if self._is_stream:
                for batch in pa.ipc.open_stream(file):
                    yield batch, file.tell() / file.size()
                return
            reader = pa.ipc.open_file(file)
            for index in range(reader.num_record_batches):
                yield reader.get_batch(index), (index + 1) / reader.num_record_batches


def _has_dictionary(chunk: pq.ColumnChunkMetaData) -> bool:
    """Whether pyarrow can read the chunk as one."""
    encodings = " ".join(chunk.encodings)
    return chunk.physical_type == "BYTE_ARRAY" and "DICTIONARY" in encodings and "DELTA" not in encodings


def _may_hide_growth(chunk: pq.ColumnChunkMetaData, limit: int) -> bool:
    """Text in lists, or that shares its start with the row before, is measured only as it is read."""
    is_measured = "." not in chunk.path_in_schema and "DELTA_BYTE_ARRAY" not in chunk.encodings
    return not is_measured and chunk.num_values * chunk.total_uncompressed_size > limit


def _open(upload: Upload) -> pa.NativeFile:
    content = upload.content
    return pa.BufferReader(content) if isinstance(content, bytes) else pa.OSFile(str(content))


def _rows_per_batch(sample: pa.RecordBatch) -> int:
    row_bytes = max(sample.get_total_buffer_size() / max(sample.num_rows, 1), 8 * sample.num_columns, 1)
    return max(1, min(BATCH_CELLS, int(BATCH_BYTES / row_bytes)))
