"""Reading delimited text, by the row or by the block."""

import re
from collections.abc import Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from itertools import islice

from service.deferred import pl
from service.tables.errors import QuoteError
from service.tables.formats.csv.dialect import declared_delimiter, find_dialect, unclosed_quote
from service.tables.formats.csv.fast_path import ParsedBlock, parse_block
from service.tables.formats.layout import HEAD_ROWS, Record, find_layout
from service.tables.formats.limits import check_width
from service.tables.formats.row_filter import TAIL_ROWS, RowFilter
from service.tables.formats.source import Findings
from service.tables.formats.upload import Upload
from service.tables.types.batch import Batch

SMALL_BYTES = 2**17
"""Below this, the `csv` module is as quick as Polars and the checks that it needs."""

_HEAD_BYTES = 2**18


class CsvSource:
    """The first and last lines are read row by row, to find titles and notes; the rest by the block."""

    def __init__(self, upload: Upload) -> None:
        self._upload = upload
        expected, header = upload.expected or (), upload.header or 0
        limits = replace(upload.limits, is_trial=False)  # A column costs next to nothing until it is kept.
        head = self._read_head(header)
        declared = declared_delimiter(head)
        if max(map(len, head.split("\n"))) > _HEAD_BYTES:  # Splitting an endless line would spend the memory.
            bare = re.sub(r'"[^"]*"', "", head)
            marks = upload.delimiter or ",;\t|"
            check_width(max(line.count(mark) for line in bare.split("\n") for mark in marks) // 2, limits)
        self._dialect = find_dialect(head, upload.delimiter or declared, expected)
        records: list[Record] = []
        with suppress(QuoteError):  # Raised again, in its turn, when the rows are read.
            for record in islice(self._dialect.split(head, 1, []), header + 10 * HEAD_ROWS):
                check_width(len(record.cells) - 1, limits)
                records.append(record)
        if not records and head.strip():
            raise unclosed_quote(1)
        records = records[1:] if declared else records
        self._layout = find_layout(_first_rows(records, header), upload.header, expected)
        check_width(len(self._layout.names), limits)
        found = {"delimiter": self._dialect.delimiter, "header": self._layout.header}
        self.findings = Findings(found, self._layout.names, bool(self._layout.header))

    def batches(self, plain: Collection[int]) -> Iterator[Batch]:
        rows = RowFilter(self._layout, self._upload)
        line, carried = 1, b""
        for piece, is_middle in self._pieces():
            piece = carried + piece
            below_header = line >= self._layout.first_line
            if is_middle and below_header and len(piece) >= SMALL_BYTES and _has_many_rows(piece):
                yield from rows.flush()  # The rows held back are no notes, and show which columns are `plain`.
            if is_middle and below_header and (parsed := self._read_quickly(piece, line, plain)):
                yield from rows.flush()
                yield parsed.batch
                line, carried = line + parsed.line_count, piece[parsed.size :]
                continue
            carried, start = b"", 0
            while start < len(piece):
                # Whole lines, few enough to hold as Python strings. What an open quote carries is split
                # again with them, so they double, or one stray quote would take quadratic time.
                stop = piece.find(b"\n", start + max(_HEAD_BYTES, len(carried))) + 1 or len(piece)
                slab, rest, start = carried + piece[start:stop], list[str](), stop
                yield from rows.feed(self._dialect.split(slab.decode(), line, rest))
                line += slab.count(b"\n") + slab.count(b"\r") - slab.count(b"\r\n") - len(rest)
                carried = "".join(rest).encode()
        if carried:
            raise unclosed_quote(line)
        yield from rows.finish()
        self.findings.notices = rows.notices()

    def _read_quickly(self, piece: bytes, line: int, plain: Collection[int]) -> ParsedBlock | None:
        names, delimiter = self._layout.names, self._dialect.delimiter
        if delimiter == " " or len(piece) < SMALL_BYTES:
            return None
        parsed = parse_block(
            piece, line, delimiter, self._layout.row_width, plain, self._upload.na_is_missing
        )
        if parsed is None:
            return None
        columns = parsed.batch.columns
        repeats_header = all(
            column.dtype == pl.String and (not name or (column == name).any())
            for column, name in zip(columns, names, strict=False)
        )
        if (repeats_header and self._layout.header) or columns.count_present()[len(names) :].any():
            return None
        return parsed._replace(batch=parsed.batch.select(range(len(names))))

    def _pieces(self) -> Iterator[tuple[bytes, bool]]:
        """The text in whole lines, each piece with whether it is clear of the file's head and tail."""
        blocks = self._upload.blocks()
        block = next(blocks, b"")
        cut = max(_after_lines(block, self._layout.first_line + 5), block.find(b"\n", SMALL_BYTES) + 1)
        yield block[:cut], False
        block = block[cut:]
        for following in _read_ahead(blocks):
            if len(following) < SMALL_BYTES:
                block += following
            else:
                yield block, True
                block = following
        cut = _before_last_lines(block, TAIL_ROWS)
        yield block[:cut], True
        yield block[cut:], False

    def _read_head(self, header: int) -> str:
        """The header's line and at least ten more; and more still while they are short."""
        head = b""
        for block in self._upload.blocks(_HEAD_BYTES):
            head += block
            if head.count(b"\n") > header + 10 or len(head) > self._upload.limits.row_bytes:
                break
        return head[: _after_lines(head, header + 10 * HEAD_ROWS)].decode()


def _read_ahead(blocks: Iterator[bytes]) -> Iterator[bytes]:
    """Each block is read, and perhaps unpacked, while the one before it is parsed."""
    block = next(blocks, None)
    with ThreadPoolExecutor(1) as thread:
        while block is not None:
            following = thread.submit(lambda: next(blocks, None))
            yield block
            block = following.result()


def _has_many_rows(piece: bytes) -> bool:
    return any(_before_last_lines(piece[:size], TAIL_ROWS) for size in (_HEAD_BYTES, 16 * _HEAD_BYTES))


def _first_rows(records: list[Record], header: int) -> list[Record]:
    """Enough records to see the data, however long the comments above it are."""
    comments = sum(not record.cells or record.cells[0].startswith("#") for record in records)
    return records[: header + comments + HEAD_ROWS]


def _after_lines(block: bytes, count: int) -> int:
    position = 0
    for _ in range(count):
        position = block.find(b"\n", position) + 1
        if not position:
            return len(block)
    return position


def _before_last_lines(block: bytes, count: int) -> int:
    """Empty rows at the end don't count, since a spreadsheet may write thousands below its notes."""
    position = len(block.rstrip(b"\r\n,;\t| "))
    for _ in range(count):
        position = block.rfind(b"\n", 0, position)
        if position < 0:
            return 0
    return position + 1
