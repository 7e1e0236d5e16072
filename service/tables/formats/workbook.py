"""Excel and OpenDocument workbooks."""

import re
import zipfile
from collections.abc import Collection, Iterator
from itertools import islice

from python_calamine import CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from models.names import NameIndex, quote, quote_all, suggest
from models.notices import Notice
from service.tables.errors import EmptyTableError, UnknownSheetError, UnsupportedFormatError
from service.tables.formats.layout import HEAD_ROWS, Record, find_layout
from service.tables.formats.limits import check_unpacked, check_width
from service.tables.formats.row_filter import RowFilter
from service.tables.formats.source import Findings
from service.tables.formats.upload import Upload
from service.tables.notices import TableWarning
from service.tables.types.batch import Batch

_FILLED_CELL = re.compile(rb'\br=["\']([A-Za-z]{1,7})(\d{1,10})["\'][^<>/]*>')
_CELL_BYTES = 32


class WorkbookSource:
    """One sheet, which calamine holds in memory. A line is a row of the sheet."""

    def __init__(self, upload: Upload) -> None:
        self._upload = upload
        _check_archive(upload)
        with upload.open() as file:
            book = CalamineWorkbook.from_filelike(file)
        self._sheet, self._notices = _choose_sheet(book, upload.sheet)
        check_width(self._sheet.width, upload.limits)
        filled = (record for record in self._records() if not record.is_blank)
        head = list(islice(filled, (upload.header or 0) + HEAD_ROWS))
        self._layout = find_layout(head, upload.header, upload.expected or ())
        found = {"sheet": self._sheet.name, "header": self._layout.header}
        self.findings = Findings(found, self._layout.names, bool(self._layout.header))

    def batches(self, plain: Collection[int]) -> Iterator[Batch]:
        rows = RowFilter(self._layout, keeps_rows=self._upload.expected is not None)
        yield from rows.feed(self._records())
        yield from rows.finish()
        self.findings.notices = self._notices + rows.notices()

    def _records(self) -> Iterator[Record]:
        if self._sheet.height:
            for line, cells in enumerate(self._sheet.iter_rows(), 1):
                self._upload.fraction_read = line / (self._sheet.total_height + 1)
                yield Record(line, [None if cell == "" else cell for cell in cells])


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


def _check_archive(upload: Upload) -> None:
    limit = min(upload.limits.whole_bytes, upload.limits.unpacked_bytes)
    with upload.open() as file:
        if file.read(2) != b"PK":
            return
        with zipfile.ZipFile(file) as archive:
            members = archive.infolist()
            if not any(member.filename.startswith(("xl/", "content.xml")) for member in members):
                raise UnsupportedFormatError(
                    "The file is a ZIP archive or a document, not a workbook. Send the table that is in it."
                )
            check_unpacked(sum(member.file_size for member in members), limit, "The workbook")
            for member in members:
                if member.filename.startswith("xl/worksheets/"):
                    _check_sheet(archive, member, limit)


def _check_sheet(archive: zipfile.ZipFile, member: zipfile.ZipInfo, limit: int) -> None:
    """calamine allocates the whole rectangle around the cells, so one far-off cell can take all memory."""
    height, width, edge = 0, 0, b""
    with archive.open(member) as sheet:
        while chunk := sheet.read(2**20):
            if cells := _FILLED_CELL.findall(edge + chunk):
                letters, numbers = zip(*cells, strict=True)
                height = max(height, *map(int, set(numbers)))
                width = max(width, *map(_column_number, set(letters)))
            edge = chunk[-200:]
    what = f"A sheet whose cells reach row {height:,} and column {width:,}"
    check_unpacked(height * width * _CELL_BYTES, limit, what)


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters.upper())))
