"""Telling a file's format from its content."""

import re
from collections.abc import Collection
from pathlib import Path

from models.errors import Fault
from service.tables.errors import EmptyTableError, EncodingError, UnsupportedFormatError
from service.tables.formats.columnar import ColumnarSource
from service.tables.formats.csv.source import DelimitedSource
from service.tables.formats.json.source import JsonSource
from service.tables.formats.source import Source
from service.tables.formats.text import GZIP, TextFile, open_bytes
from service.tables.formats.workbook import WorkbookSource
from service.tables.options import Format, ReadLimits, ReadOptions

_HEAD_BYTES = 4096
_TABLES: dict[bytes, Format] = {
    b"PK\x03\x04": "excel",
    b"\xd0\xcf\x11\xe0": "excel",
    b"PAR1\x15": "parquet",
    b"PAR1\x19": "parquet",
    b"ARROW1\0": "arrow",
    b"\xff\xff\xff\xff": "arrow",
}
_OTHERS = {
    rb"%PDF-": "a PDF document",
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|II\*\0|MM\0\*|RIFF....WEBP|BM....\0\0\0\0": "an image",
    rb"BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd|7z\xbc\xaf|Rar!\x1a|.{257}ustar[\0 ]": "an archive other than gzip",
    rb"\x1f\x8b": "gzipped twice",
    rb"SQLite format 3\0": "an SQLite database",
    rb"\x80[\x02-\x05]": "a Python pickle",
    rb"\x93NUMPY": "a NumPy array",
    rb"RD[XA]\d\n|X\n\0\0": "an R data file",
    rb"\{\\rtf": "a rich text document",
    rb"(?i:(?:\xef\xbb\xbf)?\s*<(?:!doctype|html|\?xml|table|svg)\b)": "an HTML or XML page",
}
_JSON = re.compile(r'(?:\s*(?://|```).*\n)*\s*(?:\{\s*(?:["}]|$)|\[\s*(?:[\[{\]]|$)|\[[^\]]*\]\s*$)')
_REMEDY = "Send CSV, Excel, Parquet, Arrow, JSON or JSON Lines."


def open_source(
    source: bytes | Path, options: ReadOptions, limits: ReadLimits, expected: Collection[str] | None
) -> Source:
    file = TextFile(source, options.encoding, limits)
    head = next(file.unpack(_HEAD_BYTES), b"")
    if not head:
        raise EmptyTableError("The file is empty. Send a table with a header and some rows.")
    format = options.format or next((name for magic, name in _TABLES.items() if head.startswith(magic)), None)
    if format in ("excel", "parquet", "arrow"):
        with open_bytes(source) as raw:
            if raw.read(2) == GZIP:
                raise UnsupportedFormatError(f"The file is gzipped {format}. Send it without gzip.")
        if format == "excel":
            return WorkbookSource(source, options, limits, expected)
        return ColumnarSource(source, format, limits)
    text = _check_text(file, head)
    if format in ("json", "jsonl") or (format is None and _JSON.match(text)):
        return JsonSource(file, options, limits, expected)
    return DelimitedSource(file, options, limits, expected)


def _check_text(file: TextFile, head: bytes) -> str:
    """The start of the file, if it is text."""
    for magic, what in _OTHERS.items():
        if re.match(magic, head, re.DOTALL):
            raise UnsupportedFormatError(f"The file is {what}, not a table. {_REMEDY}")
    text = next(file.chunks(_HEAD_BYTES), b"").decode()
    # A stray zero byte is padding; UTF-16 has one in nearly every character, and binary data many.
    if text.count("\0") > max(1, len(text) // 100):
        message = "Line 1 or one near it holds zero bytes, so the file is binary data or UTF-16."
        raise EncodingError(
            f"{message} {_REMEDY} For UTF-16, set the read option encoding=utf-16-le.",
            [Fault(message, line=1)],
        )
    return text
