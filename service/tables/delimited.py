"""CSV and its kin."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import islice

from service.tables.cells import Markers
from service.tables.dialect import declared_delimiter, find_dialect, unclosed_quote
from service.tables.errors import QuoteError
from service.tables.grid import TAIL_ROWS, Grid
from service.tables.layout import Record, find_layout
from service.tables.options import ReadLimits, ReadOptions
from service.tables.regular import read_regular
from service.tables.source import Batch, Findings, check_width
from service.tables.text import TextFile

SMALL_BYTES = 2**17
"""Below this, the `csv` module is as quick as Polars and the checks that it needs."""

_HEAD_ROWS = 200
_HEAD_BYTES = 2**21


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
        most = max(head.count(mark, 0, head.find("\n")) for mark in options.delimiter or ",;\t|")
        check_width(most // 1000, limits)  # Splitting an endless line would spend the memory.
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
            if is_middle and line >= self._layout.first_line and self._may_be_regular(piece):
                yield from grid.flush()
                width = self._layout.row_width
                regular = read_regular(piece, line, self._dialect.delimiter, width, plain, self._markers)
                names = len(self._layout.names)
                if regular and all(extra.is_null().all() for extra in regular.batch.columns[names:]):
                    yield Batch(regular.batch.columns[:names], regular.batch.rows, regular.batch.lines)
                    line, carried = line + regular.line_count, piece[regular.size :]
                    continue
            rest: list[str] = []
            yield from grid.feed(self._dialect.split(piece.decode(), line, rest))
            line += piece.count(b"\n") + piece.count(b"\r") - piece.count(b"\r\n") - len(rest)
            carried = "".join(rest).encode()
        if carried:
            raise unclosed_quote(line)
        yield from grid.finish()
        self.findings.notices = grid.notices()

    def _may_be_regular(self, piece: bytes) -> bool:
        return self._dialect.delimiter != " " and len(self._layout.names) > 1 and len(piece) >= SMALL_BYTES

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
        head = b""
        for block in self._file.blocks():
            head += block
            if _after_lines(head, header + 3) < len(head) or len(head) > self._limits.row_bytes:
                break
        enough = max(_after_lines(head, header + 10), head.find(b"\n", _HEAD_BYTES) + 1 or len(head))
        return head[: min(enough, _after_lines(head, header + 10 * _HEAD_ROWS))].decode()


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
