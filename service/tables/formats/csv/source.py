"""CSV and its kin."""

import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice

import polars as pl

from service.tables.errors import QuoteError
from service.tables.formats.csv.dialect import declared_delimiter, find_dialect, unclosed_quote
from service.tables.formats.csv.fast_path import Regular, read_regular
from service.tables.formats.layout import Record, find_layout
from service.tables.formats.row_filter import TAIL_ROWS, Grid
from service.tables.formats.source import Batch, Findings, check_width
from service.tables.formats.text import TextFile
from service.tables.options import ReadLimits, ReadOptions
from service.tables.types.cells import Markers

SMALL_BYTES = 2**17
"""Below this, the `csv` module is as quick as Polars and the checks that it needs."""

_HEAD_ROWS = 200
_HEAD_BYTES = 2**18


class DelimitedSource:
    """The first and last lines are read row by row, to find titles and notes; the rest by the block."""

    def __init__(
        self, file: TextFile, options: ReadOptions, limits: ReadLimits, expected: Collection[str] | None
    ) -> None:
        self._file = file
        self._limits = limits
        self._keeps_rows = expected is not None
        self._markers = [marker for marker in ["NA"] if marker in Markers.of(options).texts]
        head = self._read_head(options.header or 0)
        declared = declared_delimiter(head)
        if max(map(len, head.split("\n"))) > _HEAD_BYTES:  # Splitting an endless line would spend the memory.
            bare = re.sub(r'"[^"]*"', "", head)
            marks = options.delimiter or ",;\t|"
            check_width(max(line.count(mark) for line in bare.split("\n") for mark in marks) // 2, limits)
        self._dialect = find_dialect(head, options.delimiter or declared, expected or ())
        records: list[Record] = []
        with suppress(QuoteError):  # Raised again, in its turn, when the rows are read.
            for record in islice(self._dialect.split(head, 1, []), (options.header or 0) + 10 * _HEAD_ROWS):
                check_width(len(record.cells) - 1, limits)
                records.append(record)
        if not records and head.strip():
            raise unclosed_quote(1)
        records = records[1:] if declared else records
        self._layout = find_layout(_first_rows(records, options.header or 0), options.header, expected or ())
        check_width(len(self._layout.names), limits)
        found = {"format": "csv", "delimiter": self._dialect.delimiter, "header": self._layout.header}
        self.findings = Findings(found, self._layout.names, bool(self._layout.header))

    def fraction_read(self) -> float:
        return self._file.fraction_read

    def batches(self, plain: Collection[int]) -> Iterator[Batch]:
        grid = Grid(self._layout, self._keeps_rows)
        line, carried = 1, b""
        for piece, is_middle in self._pieces():
            piece = carried + piece
            if (
                is_middle
                and line >= self._layout.first_line
                and (regular := self._read_quickly(piece, line, plain))
            ):
                yield from grid.flush()
                yield regular.batch
                line, carried = line + regular.line_count, piece[regular.size :]
                continue
            carried = b""
            for slab in _slabs(piece):
                slab, rest = carried + slab, list[str]()
                yield from grid.feed(self._dialect.split(slab.decode(), line, rest))
                line += slab.count(b"\n") + slab.count(b"\r") - slab.count(b"\r\n") - len(rest)
                carried = "".join(rest).encode()
        if carried:
            raise unclosed_quote(line)
        yield from grid.finish()
        self.findings.notices = grid.notices()

    def _read_quickly(self, piece: bytes, line: int, plain: Collection[int]) -> Regular | None:
        names, delimiter = self._layout.names, self._dialect.delimiter
        if delimiter == " " or len(piece) < SMALL_BYTES:
            return None
        regular = read_regular(piece, line, delimiter, self._layout.row_width, plain, self._markers)
        if regular is None:
            return None
        columns = regular.batch.columns
        repeats_header = all(
            column.dtype == pl.String and (not name or (column == name).any())
            for column, name in zip(columns, names, strict=False)
        )
        if (repeats_header and self._layout.header) or any(extra.count() for extra in columns[len(names) :]):
            return None
        return regular._replace(batch=replace(regular.batch, columns=columns[: len(names)]))

    def _pieces(self) -> Iterator[tuple[bytes, bool]]:
        """The text in whole lines, each piece with whether it is clear of the file's head and tail."""
        blocks = self._file.blocks()
        block = next(blocks, b"")
        cut = max(_after_lines(block, self._layout.first_line + 5), block.find(b"\n", SMALL_BYTES) + 1)
        yield block[:cut], False
        block = block[cut:]
        for following in blocks:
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
        for block in self._file.blocks(_HEAD_BYTES):
            head += block
            if head.count(b"\n") > header + 10 or len(head) > self._limits.row_bytes:
                break
        return head[: _after_lines(head, header + 10 * _HEAD_ROWS)].decode()


def _slabs(piece: bytes) -> Iterator[bytes]:
    """Whole lines, few enough at a time to hold as Python strings."""
    start = 0
    while start < len(piece):
        stop = piece.find(b"\n", start + _HEAD_BYTES) + 1 or len(piece)
        yield piece[start:stop]
        start = stop


def _first_rows(records: list[Record], header: int) -> list[Record]:
    """Enough records to see the data, however long the comments above it are."""
    comments = sum(not record.cells or record.cells[0].startswith("#") for record in records)
    return records[: header + comments + _HEAD_ROWS]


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
