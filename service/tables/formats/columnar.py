"""Parquet and Arrow."""

from collections.abc import Collection, Iterator

import polars as pl

from models.names import quote
from service.tables.errors import UnsupportedFormatError
from service.tables.formats.limits import check_unpacked, check_width
from service.tables.formats.source import Findings, Source
from service.tables.formats.upload import Upload
from service.tables.types.batch import BATCH_CELLS, Batch, to_raw

_FIRST_ROWS = 256
_BATCH_BYTES = 2**24


def open_parquet(upload: Upload) -> Source:
    frame = pl.scan_parquet(upload.content, glob=False, hive_partitioning=False, low_memory=True)
    return FrameSource(upload, frame)


def open_arrow(upload: Upload) -> Source:
    with upload.open() as file:
        if file.read(6) == b"ARROW1":
            return FrameSource(upload, pl.scan_ipc(upload.content, glob=False, hive_partitioning=False))
        check_unpacked(file.seek(0, 2), upload.limits.whole_bytes, "An Arrow stream")
    return FrameSource(upload, pl.read_ipc_stream(upload.content).lazy())


class FrameSource:
    """Numbers stay numbers; every other type goes through the text that a CSV file would hold."""

    def __init__(self, upload: Upload, frame: pl.LazyFrame) -> None:
        self._upload = upload
        self._frame = frame
        schema = frame.collect_schema()
        check_width(len(schema), upload.limits)
        for name, dtype in schema.items():
            if dtype in (pl.Binary, pl.Object):
                raise UnsupportedFormatError(
                    f"Column {quote(name)} holds raw bytes. Leave it out, or save it as text."
                )
        self._rows = int(frame.select(pl.len()).collect().item())
        check_unpacked(8 * self._rows * len(schema), upload.limits.unpacked_bytes)
        names = ["" if name.startswith("__index_level_") else name for name in schema]
        self.findings = Findings(names=names)
        for index, dtype in enumerate(schema.values()):
            if dtype in (pl.Categorical, pl.Enum):
                self.findings.declared_types[index] = "text"

    def batches(self, plain: Collection[int]) -> Iterator[Batch]:
        done = size = 0
        if not self._rows:
            return
        row_bytes = self._frame.head(_FIRST_ROWS).collect().estimated_size() / min(self._rows, _FIRST_ROWS)
        rows = max(1, min(BATCH_CELLS, int(_BATCH_BYTES / max(row_bytes, 8 * len(self.findings.names)))))
        for frame in self._frame.collect_batches(chunk_size=rows):
            size += int(frame.estimated_size())
            check_unpacked(size, self._upload.limits.unpacked_bytes)
            done += frame.height
            self._upload.fraction_read = done / self._rows
            yield Batch([to_raw(column) for column in frame.get_columns()], frame.height)
