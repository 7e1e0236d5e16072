"""The rows of one sheet of a workbook."""

import re
import zipfile
from collections.abc import Collection, Iterator
from itertools import chain, islice, pairwise
from typing import Any

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from models.names import NameIndex, quote, quote_all, suggest
from models.notices import Notice, warn
from service.tables.errors import EmptyTableError, UnknownSheetError, UnsupportedFormatError
from service.tables.formats.layout import HEAD_ROWS, Record, find_layout
from service.tables.formats.limits import check_unpacked, check_width, refuse_on_trial
from service.tables.formats.row_filter import RowFilter
from service.tables.formats.source import Findings
from service.tables.formats.upload import Upload
from service.tables.formats.workbook.styles import Span, Styles, column_number, read_styles, scan
from service.tables.notices import TableWarning
from service.tables.types.batch import Batch

_FILLED_CELL = re.compile(rb'\br=["\']([A-Za-z]{1,7})(\d{1,10})["\'][^<>/]*>')
_SHARED_CELL = re.compile(rb't=["\']s["\'][^<>]*>\s*<(?:\w+:)?v>\s*(\d{1,10})')
_SHARED_END = re.compile(rb"</(?:\w+:)?si>|<(?:\w+:)?si\s*/>")
_CELL_BYTES = 32
_SHORT_TEXT_BYTES = 256
_MAIN_PART = re.compile(r"xl/|content\.xml|(?:.*/)?workbook\.xml", re.IGNORECASE)


class WorkbookSource:
    """One sheet, which calamine holds in memory. A line is a row of the sheet."""

    def __init__(self, upload: Upload) -> None:
        self._upload = upload
        is_archive = _check_archive(upload)
        try:
            with upload.open() as file:
                book = CalamineWorkbook.from_filelike(file)
            self._sheet, self._notices = _choose_sheet(book, upload.sheet)
        except CalamineError as error:
            if not is_archive:
                raise
            raise UnsupportedFormatError.beyond("calamine", "workbook", error) from error
        check_width(self._sheet.width, upload.limits)
        filled = (record for record in self._records() if not record.is_blank)
        head = list(islice(filled, (upload.header or 0) + HEAD_ROWS))
        self._layout = find_layout(head, upload.header, upload.expected or ())
        found = {"sheet": self._sheet.name, "header": self._layout.header}
        self.findings = Findings(found, self._layout.names, bool(self._layout.header), strings="quoted")
        styles = Styles()
        if is_archive:
            with upload.open() as file, zipfile.ZipFile(file) as archive:
                styles = read_styles(archive, self._sheet.name)
        # A row ends with the sheet's last column, wherever it starts.
        self._first_column = self._sheet.total_width + 1 - len(head[0].cells)
        self._merged = self._merged_down(self._sheet.merged_cell_ranges or styles.merged)
        if upload.expected is None:
            self._notices += map(_warn_of_padding, self._names_of(styles.padded))

    def batches(self, plain: Collection[int]) -> Iterator[Batch]:
        rows = RowFilter(self._layout, self._upload)
        yield from rows.feed(self._fill_merged(self._records()))
        yield from rows.finish()
        self.findings.notices = self._notices + rows.notices()

    def _names_of(self, columns: Collection[int]) -> list[str]:
        return [
            name for column, name in enumerate(self._layout.names, self._first_column) if column in columns
        ]

    def _merged_down(self, spans: list[Span]) -> dict[int, list[tuple[int, int]]]:
        """By first line, the place in the row and the last line. Cells merged across are titles or notes."""
        merged: dict[int, list[tuple[int, int]]] = {}
        for (top, left), (bottom, right) in spans:
            place = left - self._first_column
            if left == right and top + 1 >= self._layout.first_line and 0 <= place < len(self._layout.names):
                merged.setdefault(top + 1, []).append((place, bottom + 1))
        return merged

    def _fill_merged(self, records: Iterator[Record]) -> Iterator[Record]:
        """A merged cell is stored in its first row, and shown in all."""
        running: dict[int, tuple[int, Any]] = {}
        for record in records:
            for place, last in self._merged.get(record.line, ()):
                running[place] = last, record.cells[place]
            if running and not record.is_blank:
                running = {place: run for place, run in running.items() if run[0] >= record.line}
                cells = [running[i][1] if i in running else cell for i, cell in enumerate(record.cells)]
                record = Record(record.line, cells)
            yield record

    def _records(self) -> Iterator[Record]:
        if self._sheet.height:
            for line, cells in enumerate(self._sheet.iter_rows(), 1):
                self._upload.fraction_read = line / (self._sheet.total_height + 1)
                yield Record(line, [None if cell == "" else cell for cell in cells])


def read_sheet_names(upload: Upload) -> list[str]:
    """Hidden sheets too, which can be asked for by name, but no charts."""
    _check_archive(upload)
    with upload.open() as file:
        sheets = CalamineWorkbook.from_filelike(file).sheets_metadata
    return [sheet.name for sheet in sheets if sheet.typ == SheetTypeEnum.WorkSheet]


def _choose_sheet(book: CalamineWorkbook, wanted: str | int | None) -> tuple[CalamineSheet, list[Notice]]:
    if wanted is not None:
        return book.get_sheet_by_name(_name_sheet(book.sheet_names, wanted)), []
    names = [
        sheet.name
        for sheet in book.sheets_metadata
        if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible
    ]
    sizes = {
        name: (sheet.height, sheet.width) for name in names if (sheet := book.get_sheet_by_name(name)).height
    }
    if not sizes:
        raise EmptyTableError("Every visible sheet of the workbook is empty. Send one that holds a table.")
    # A cover sheet has a column of prose, or a few lines.
    tables = (name for name, (height, width) in sizes.items() if width > 1 and height > 5)
    name = next(tables, max(sizes, key=lambda name: sizes[name][0] * sizes[name][1]))
    others = [other for other in sizes if other != name]
    message = f"Read the sheet {quote(name)}, not {quote_all(others)}. Choose with the read option 'sheet'."
    notices = [Notice(code=TableWarning.OTHER_SHEETS, message=message)] if others else []
    return sheet if sheet.name == name else book.get_sheet_by_name(name), notices


def _name_sheet(names: list[str], wanted: str | int) -> str:
    if isinstance(wanted, str) and (name := NameIndex(names).find(wanted)):
        return name
    numbered = {str(number): name for number, name in enumerate(names, 1)}
    if str(wanted) in numbered:
        return numbered[str(wanted)]
    raise UnknownSheetError(
        f"The workbook has no sheet {quote(wanted)}.{suggest(str(wanted), names)} "
        f"Set the read option 'sheet' to one of {quote_all(names)}, or to a number from 1."
    )


def _warn_of_padding(name: str) -> Notice:
    message = (
        f"Column {quote(name)} is shown with leading zeros, as codes are, but its cells hold numbers, which "
        "are read without them. If they are codes, name the column in `categorical` or `exclude`."
    )
    return warn(TableWarning.ZERO_PADDED, message, [name])


def _check_archive(upload: Upload) -> bool:
    """Whether the workbook is a ZIP archive, as all are but `.xls`."""
    limit = min(upload.limits.whole_bytes, upload.limits.unpacked_bytes)
    with upload.open() as file:
        if file.read(2) != b"PK":
            refuse_on_trial(upload.limits)
            return False
        with zipfile.ZipFile(file) as archive:
            names = archive.namelist()
            if not any(map(_MAIN_PART.match, names)):
                raise UnsupportedFormatError(
                    "The file is a ZIP archive or a document, not a workbook. Send the table that is in it."
                )
            check_unpacked(sum(member.file_size for member in archive.infolist()), limit, "The workbook")
            if not any(name.lower().endswith("workbook.xml") for name in names):
                refuse_on_trial(upload.limits)  # Only the sheets of `.xlsx` are measured below.
            lengths = _measure_shared_texts(archive)
            for name in names:
                if name.lower().endswith(".xml") or name.startswith("xl/worksheets/"):
                    _check_sheet(archive, name, limit)
                    _check_shared(
                        archive, name, lengths, min(upload.limits.whole_bytes, upload.limits.repeated_bytes)
                    )
    return True


def _measure_shared_texts(archive: zipfile.ZipFile) -> dict[int, int]:
    """The bytes of each long one, by its number."""
    name = next((name for name in archive.namelist() if name.lower().endswith("sharedstrings.xml")), None)
    content = archive.read(name) if name else b""
    ends = (found.end() for found in _SHARED_END.finditer(content))
    first = re.search(rb"<(?:\w+:)?si\b", content)
    lengths = (stop - start for start, stop in pairwise(chain([first.start() if first else 0], ends)))
    return {number: length for number, length in enumerate(lengths) if length > _SHORT_TEXT_BYTES}


def _check_shared(archive: zipfile.ZipFile, name: str, lengths: dict[int, int], limit: int) -> None:
    """A workbook holds a text once, and calamine copies it into every cell that shows it."""
    size = 0
    for chunk in scan(archive, name) if lengths else ():
        size += sum(lengths.get(int(number), 0) for number in _SHARED_CELL.findall(chunk))
        check_unpacked(size, limit, "With every cell's text written out, the workbook")


def _check_sheet(archive: zipfile.ZipFile, name: str, limit: int) -> None:
    """calamine allocates the whole rectangle around the cells, so one far-off cell can take all memory."""
    height, width, is_sheet = 0, 0, False
    for chunk in scan(archive, name):
        is_sheet = is_sheet or b"sheetData" in chunk
        if is_sheet and (cells := _FILLED_CELL.findall(chunk)):
            letters, numbers = zip(*cells, strict=True)
            height = max(height, *map(int, set(numbers)))
            width = max(width, *map(column_number, set(letters)))
    what = f"A sheet whose cells reach row {height:,} and column {width:,}"
    check_unpacked(height * width * _CELL_BYTES, limit, what)
