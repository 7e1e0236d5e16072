"""The table of formats, and telling a file's format from its content."""

import re
from collections.abc import Callable
from typing import NamedTuple

from service.tables.errors import EmptyTableError, EncodingError, UnsupportedFormatError
from service.tables.formats.columnar import open_arrow, open_parquet
from service.tables.formats.csv.source import CsvSource
from service.tables.formats.json.source import JSON_START, JsonLinesSource, JsonSource
from service.tables.formats.source import Source
from service.tables.formats.upload import Upload
from service.tables.formats.workbook.source import WorkbookSource, read_sheet_names


class Format(NamedTuple):
    title: str
    open: Callable[[Upload], Source]
    aliases: tuple[str, ...] = ()
    magic: tuple[bytes, ...] = ()
    """The first bytes of a binary format. A format without them is text, and may be gzipped."""
    start: re.Pattern[str] | None = None
    """How a text format begins."""
    name_sheets: Callable[[Upload], list[str]] = lambda _: []


FORMATS = {
    "csv": Format("CSV", CsvSource, ("tsv", "txt")),
    "excel": Format(
        "Excel",
        WorkbookSource,
        ("xlsx", "xlsm", "xlsb", "xls", "ods"),
        (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"),
        name_sheets=read_sheet_names,
    ),
    "parquet": Format("Parquet", open_parquet, magic=(b"PAR1\x15", b"PAR1\x19")),
    "arrow": Format("Arrow", open_arrow, ("feather", "ipc"), (b"ARROW1\0", b"\xff\xff\xff\xff")),
    "json": Format("JSON", JsonSource, start=JSON_START),
    "jsonl": Format("JSON Lines", JsonLinesSource, ("ndjson",)),
}
_ANY_OTHER_TEXT = "csv"

_HEAD_BYTES = 4096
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
_TITLES = [format.title for format in FORMATS.values()]
_REMEDY = f"Send {', '.join(_TITLES[:-1])} or {_TITLES[-1]}."


def open_source(upload: Upload, name: str | None) -> Source:
    """The file in the format of that name, or else in the one that its content shows."""
    head = next(upload.unpack(_HEAD_BYTES), b"")
    if not head:
        raise EmptyTableError("The file is empty. Send a table with a header and some rows.")
    name = name or _binary_format(head)
    if name is None or not FORMATS[name].magic:
        text = _check_text(upload, head)
        matches = (key for key, format in FORMATS.items() if format.start and format.start.match(text))
        name = name or next(matches, _ANY_OTHER_TEXT)
    elif upload.is_gzipped():
        raise UnsupportedFormatError(f"The file is gzipped {name}. Send it without gzip.")
    source = FORMATS[name].open(upload)
    source.findings.options["format"] = name
    return source


def find_sheets(upload: Upload) -> list[str]:
    name = None if upload.is_gzipped() else _binary_format(next(upload.unpack(_HEAD_BYTES), b""))
    return FORMATS[name].name_sheets(upload) if name else []


def _binary_format(head: bytes) -> str | None:
    return next((key for key, format in FORMATS.items() if head.startswith(format.magic)), None)


def _check_text(upload: Upload, head: bytes) -> str:
    """The start of the file, if it is text."""
    for magic, what in _OTHERS.items():
        if re.match(magic, head, re.DOTALL):
            raise UnsupportedFormatError(f"The file is {what}, not a table. {_REMEDY}")
    text = next(upload.chunks(_HEAD_BYTES), b"").decode()
    # A stray zero byte is padding; UTF-16 has one in nearly every character, and binary data many.
    if text.count("\0") > max(1, len(text) // 100):
        message = "Line 1 or one near it holds zero bytes, so the file is binary data or UTF-16."
        raise EncodingError.at(1, message, f"{_REMEDY} For UTF-16, set the read option encoding=utf-16-le.")
    return text
