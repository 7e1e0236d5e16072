import io
import zipfile
from datetime import time, timedelta

import openpyxl
import pytest

from service.tables import ReadLimits, errors

MAIN = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
LINKS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"


def zipped(parts):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name, text in parts.items():
            archive.writestr(name, text)
    return file.getvalue()


def minimal_package(folder, target, cell="<x:c>"):
    """As reporting tools write: prefixed tags, no styles, and parts in places of their own."""

    def link(kind, to):
        return f'<Relationships><Relationship Id="R" Type="{LINKS}/{kind}" Target="{to}"/></Relationships>'

    sheets = f'<x:sheets><x:sheet name="a" sheetId="1" r:id="R" xmlns:r="{LINKS}"/></x:sheets>'
    rows = f'<x:row><x:c t="inlineStr"><x:is><x:t>a</x:t></x:is></x:c></x:row><x:row>{cell}<x:v>1</x:v></x:c></x:row>'
    return {
        "_rels/.rels": link("officeDocument", f"/{folder}workbook.xml"),
        f"{folder}_rels/workbook.xml.rels": link("worksheet", target),
        f"{folder}workbook.xml": f'<x:workbook xmlns:x="{MAIN}">{sheets}</x:workbook>',
        target.lstrip("/"): f'<x:worksheet xmlns:x="{MAIN}"><x:sheetData>{rows}</x:sheetData></x:worksheet>',
    }


@pytest.mark.parametrize(("folder", "target"), [("", "sheet1.xml"), ("xl/", "/xl/worksheets/sheet.xml")])
def test_a_minimal_package_is_read_within_the_limits(read, cells, folder, target):
    assert cells(read(zipped(minimal_package(folder, target)))) == {"a": [1]}
    with pytest.raises(errors.UnpackedTooLargeError):
        read(zipped(minimal_package(folder, target, '<x:c r="Z9999">')), limits=ReadLimits(whole_bytes=10**5))


def test_a_whole_workbook_that_the_library_cannot_open_is_not_called_damaged(read):
    with pytest.raises(errors.UnsupportedFormatError, match=r"calamine.*can't open it"):
        read(zipped({"xl/workbook.xml": "<workbook/>"}))


def test_merged_cells_times_and_padded_numbers(read, cells, warned):
    book = openpyxl.Workbook()
    sheet = book.active
    sheet.append([None, "Sales"])
    sheet.append([None, "region", "zip", "took", "at"])
    for row, region in enumerate(["N", None, None, "S", None]):
        sheet.append([None, region, 1234 + row, timedelta(hours=22 + row), time(8, row)])
        sheet.cell(3 + row, 3).number_format = "00000"
    for span in ("B1:E1", "B3:B4", "B6:B7"):
        sheet.merge_cells(span)
    book.save(file := io.BytesIO())
    table = read(file.getvalue())
    assert cells(table) == {
        "region": ["N", "N", None, "S", "S"],
        "zip": [1234, 1235, 1236, 1237, 1238],
        "took": [79_200, 82_800, 86_400, 90_000, 93_600],
        "at": [28_800, 28_860, 28_920, 28_980, 29_040],
    }
    assert [own.column for own in table.profile.warnings if own.code == "zero_padded"] == ["zip"]
    # A model that has them as text gets the spellings that it was trained on.
    as_text = cells(read(file.getvalue(), expected={"took": "text", "at": "text"}))
    assert (as_text["took"][1:3], as_text["at"][0]) == (["23:00:00", "1 day, 0:00:00"], "08:00:00")


def test_the_same_in_opendocument(read, cells, warned):
    def cell(kind, value, more=""):
        key = {"string": "string-value", "time": "time-value", "float": "value"}[kind]
        return (
            f'<table:table-cell office:value-type="{kind}" office:{key}="{value}" {more}></table:table-cell>'
        )

    rest = cell("float", 1234, 'table:style-name="c"') + cell("time", "PT24H30M00S")
    rows = [
        "".join(cell("string", name) for name in ("region", "zip", "took")),
        cell("string", "N", 'table:number-rows-spanned="2"') + rest,
        "<table:covered-table-cell/>" + rest,
    ]
    spaces = " ".join(f'xmlns:{name}="{name}"' for name in ("office", "table", "style", "number"))
    content = (
        f'<office:document-content {spaces}><number:number-style style:name="n">'
        '<number:number number:min-integer-digits="5"/></number:number-style>'
        '<style:style style:name="c" style:data-style-name="n"/><table:table table:name="a">'
        + "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
        + "</table:table></office:document-content>"
    )
    kind = "application/vnd.oasis.opendocument.spreadsheet"
    table = read(zipped({"mimetype": kind, "META-INF/manifest.xml": "<a/>", "content.xml": content}))
    assert cells(table) == {"region": ["N", "N"], "zip": [1234, 1234], "took": [88_200, 88_200]}
    assert "'zip'" in warned(table)["zero_padded"]
