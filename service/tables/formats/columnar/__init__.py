"""Parquet and Arrow. pyarrow is imported on first use, since it costs every process time and memory."""

from service.tables.formats.source import Source
from service.tables.formats.upload import Upload


def open_parquet(upload: Upload) -> Source:
    from service.tables.formats.columnar import files, source

    return source.ColumnarSource(upload, files.ParquetFile(upload))


def open_arrow(upload: Upload) -> Source:
    from service.tables.formats.columnar import files, source

    return source.ColumnarSource(upload, files.ArrowFile(upload))
