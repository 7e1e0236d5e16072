"""Telling the data rows of a sheet or a text file from the blank rows, notes and totals among them."""

import re
from collections import deque
from collections.abc import Iterable, Iterator

from models.notices import Notice
from service.tables.errors import RaggedRowError
from service.tables.formats.layout import Layout, Record
from service.tables.formats.limits import check_height, check_lines
from service.tables.formats.upload import Upload
from service.tables.notices import TableWarning
from service.tables.types.batch import BATCH_CELLS, Batch, batch_values
from service.tables.types.cells import is_gap, is_value

TAIL_ROWS = 30
"""Notes and totals are looked for among this many last rows."""

_MOST_QUOTED = 10
_TOTAL = re.compile(
    r"(?:(?:grand|sub|overall)[ -]?)?(?:totals?|sum|totale|totaal|summe|gesamt|average|mean|合計|合计|итого)"
    r"(?: ?\(.*\))? ?:?",
    re.IGNORECASE,
)
_NOTE = re.compile(
    r"[#*†©]+ ?[^\W\d]|// |```|\(?\d+ (?:rows?|records?)\b|(?:sources?|notes?|quelle|n\.?b\.?)\s?:"
    r"|(?:generated|exported|created|printed|downloaded|copyright|end of|last updated)\b",
    re.IGNORECASE,
)


class RowFilter:
    """Turns records into batches, for one pass over a file. For a model, a row in doubt is data."""

    def __init__(self, layout: Layout, upload: Upload) -> None:
        self._layout = layout
        self._limits = upload.limits
        self._width = len(layout.names)
        self._keeps_rows = upload.expected is not None
        self._fed = 0
        self._tail: deque[tuple[Record, list[int]]] = deque()
        self._blanks: list[int] = []
        """The lines of the empty rows since the last that had cells."""
        self._rows: list[Record] = []
        self._left_out = layout.left_out[:_MOST_QUOTED]
        self._left_out_count = len(layout.left_out)
        self._notices = list(layout.notices)
        self._has_rows = self._kept_blanks = False

    def feed(self, records: Iterable[Record]) -> Iterator[Batch]:
        for record in records:
            self._fed += 1
            check_lines(self._fed, self._limits)
            if record.line < self._layout.first_line:
                continue
            if record.is_blank and not (self._width == 1 and record.cells == [""]):
                if self._is_missing_row(record):
                    self._blanks.append(record.line)
                continue
            self._tail.append((record, self._blanks))
            self._blanks = []
            if len(self._tail) > TAIL_ROWS:
                self._accept(*self._tail.popleft())
            if len(self._rows) * self._width >= BATCH_CELLS:
                yield from self._batch()

    def flush(self) -> Iterator[Batch]:
        """All the rows fed so far, given that more data follows them."""
        while self._tail:
            self._accept(*self._tail.popleft())
        self._accept_blanks(self._blanks)
        self._blanks = []
        self._has_rows = True
        yield from self._batch()

    def finish(self) -> Iterator[Batch]:
        """The remaining rows, without what stands below the data."""
        footer: list[Record] = []
        while len(self._tail) > (0 if self._has_rows else 1) and self._is_footer():
            footer.insert(0, self._tail.pop()[0])
        for record in footer:
            self._leave_out(record)
        if footer or self._width == 1:
            self._blanks = []
        yield from self.flush()

    def notices(self) -> list[Notice]:
        if not self._left_out:
            return self._notices
        in_order = sorted(self._left_out, key=lambda record: record.line)
        quoted = "; ".join(f"line {record.line}: {record.quoted}" for record in in_order)
        more = self._left_out_count - len(self._left_out)
        message = (
            f"Left out as titles, notes, units or totals: {quoted}{f'; and {more:,} more' if more else ''}. "
            "If the header is among them, give its line with the read option 'header'."
        )
        left_out = Notice(code=TableWarning.LINES_LEFT_OUT, message=message, count=self._left_out_count)
        return [*self._notices, left_out]

    def _is_missing_row(self, blank: Record) -> bool:
        """In a table of one column, an empty line is the only way to write a missing cell."""
        return self._width == 1 or (self._keeps_rows and len(blank.cells) >= self._width)

    def _accept_blanks(self, blanks: list[int]) -> None:
        check_height(len(blanks), self._limits)
        if blanks and self._width > 1 and not self._kept_blanks:
            self._kept_blanks = True
            message = (
                f"Line {blanks[0]} has only empty cells. It is kept as a row of missing values, as is "
                "any other like it, so that every row gets its prediction."
            )
            self._notices.append(Notice(code=TableWarning.EMPTY_ROWS_KEPT, message=message))
        self._rows += [Record(line, [None] * self._width) for line in blanks]

    def _accept(self, record: Record, blanks_above: list[int]) -> None:
        self._accept_blanks(blanks_above)
        cells, names = record.cells, self._layout.names
        if len(cells) != self._width and not self._fits(record):
            if not record.texts[0].startswith("#") or is_gap(record.texts[0]) or not _NOTE.match(cells[0]):
                raise self._ragged(record)
            self._leave_out(record)
        elif cells[0] == names[0] and list(cells) == names and any(self._layout.find_valued()):
            self._leave_out(record)  # Files that were joined repeat their header.
        else:
            self._rows.append(record)
            self._has_rows = True

    def _fits(self, record: Record) -> bool:
        size = len(record.cells)
        return size == self._width or (
            size == self._layout.row_width and Record(0, record.cells[self._width :]).is_blank
        )

    def _is_footer(self) -> bool:
        record = self._tail[-1][0]
        texts = record.texts
        index, label = next(((index, text) for index, text in enumerate(texts) if text), (0, ""))
        if is_value(label) or is_gap(label):
            return False
        filled = list(filter(None, texts))
        above = [other.texts for other, _ in list(self._tail)[:-1]]
        if any(other[index : index + 1] == [label] for other in above):
            return False
        misplaced = index < self._width and self._layout.find_valued()[index]
        if _TOTAL.fullmatch(label) and len(above) + self._has_rows > 1:
            return self._is_total(record, misplaced, filled[1:])
        apart = len(self._tail) > 1 and record.line > self._tail[-2][0].line + 1
        prose = " " in label and len(filled) == 1
        if not self._fits(record):
            words = len(filled) <= 2 and not any(map(is_value, texts))
            return bool(_NOTE.match(label)) or (prose and len(texts) == 1) or (apart and words)
        if _NOTE.match(label):
            return misplaced or len(filled) <= self._width / 2
        if self._keeps_rows or self._width == 1:
            return prose and misplaced and self._width > 1
        return len(filled) == 1 and (misplaced or (prose and (apart or label.count(" ") > 2)))

    def _is_total(self, record: Record, misplaced: bool, others: list[str]) -> bool:
        if not all(is_gap(text) or is_value(text) or _TOTAL.fullmatch(text) for text in others):
            return False
        if self._keeps_rows and self._fits(record) and not misplaced:
            message = (
                f"Line {record.line} ({record.quoted}) looks like a total, but is kept as a row. "
                "Remove it if it is one."
            )
            self._notices.append(Notice(code=TableWarning.POSSIBLE_TOTAL, message=message))
            return False
        return True

    def _leave_out(self, record: Record) -> None:
        self._left_out_count += 1
        if len(self._left_out) < 2 * _MOST_QUOTED:
            self._left_out.append(record)

    def _ragged(self, record: Record) -> RaggedRowError:
        size = len(record.cells)
        message = (
            f"Line {record.line} has {size} {'cell' if size == 1 else 'cells'}, "
            f"but the table has {self._width} columns: {record.quoted}."
        )
        remedy = (
            "Put quotes around any cell that holds the delimiter"
            if size > self._width
            else "Add the cells that it lacks, empty if need be"
        )
        if size == self._width + 1 and not self._has_rows:
            remedy += "; if rows start with a row name, as R writes them, add a name at the header's start"
        otherwise = "or, if the columns are wrong, set the read option 'delimiter' or 'header'."
        return RaggedRowError.at(record.line, message, f"{remedy}; {otherwise}")

    def _batch(self) -> Iterator[Batch]:
        rows, self._rows = self._rows, []
        if rows:
            columns = list(zip(*(record.cells for record in rows), strict=False))[: self._width]
            yield batch_values(columns, len(rows), [record.line for record in rows])
