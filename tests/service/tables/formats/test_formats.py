import datetime
import decimal
import gzip
import io
import json
import random
import zipfile

import openpyxl
import pandas
import polars as pl
import pytest

from models.errors import FitserveError
from service.tables import ReadLimits, errors
from service.tables.formats.json import stream

CELLS = {"town": ["Oslo", "Rome", None], "x": [1.5, None, 3], "sold": [True, False, True]}
ROWS = [dict(zip(CELLS, row, strict=True)) for row in zip(*CELLS.values(), strict=True)]
ARRAYS = [list(row.values()) for row in ROWS]


def saved(write):
    file = io.BytesIO()
    write(file)
    return file.getvalue()


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return saved(book.save)


FILES = {
    "array": json.dumps(ROWS),
    "indented": json.dumps(ROWS, indent=2),
    "rows": json.dumps({"target": "x", "rows": ROWS, "tags": {"a": [1]}}),
    "columns first": json.dumps({"columns": list(CELLS), "rows": ARRAYS}),
    "columns last": json.dumps({"rows": ARRAYS, "columns": list(CELLS)}),
    "header row": json.dumps([list(CELLS), *ARRAYS]),
    "wrapped": json.dumps({"count": 3, "results": ROWS}),
    "by column": json.dumps(CELLS),
    "sparse": json.dumps([{key: value for key, value in row.items() if value is not None} for row in ROWS]),
    "nan": json.dumps(ROWS).replace("null", "NaN"),
    "fenced": f"```json\n// a comment\n{json.dumps(ROWS)}\n```",
    "lines": "\n".join(map(json.dumps, ROWS)),
    "gzipped lines": gzip.compress("\r\n".join(map(json.dumps, ROWS)).encode()),
    **{
        orient: pandas.DataFrame(CELLS).to_json(
            orient=orient, **({"index": False} if orient == "table" else {})
        )
        for orient in ("columns", "index", "split", "records", "table")
    },
    "parquet": saved(pl.DataFrame(ROWS).write_parquet),
    "arrow": saved(pl.DataFrame(ROWS).write_ipc),
    "arrow stream": saved(pl.DataFrame(ROWS).write_ipc_stream),
    "excel": workbook(data=[list(CELLS), *ARRAYS]),
    "csv": pandas.DataFrame(CELLS).to_csv(index=False),
}


@pytest.mark.parametrize("name", FILES)
def test_every_format_gives_the_same_table(read, store, cells, name):
    table = store(FILES[name])
    assert cells(table) == cells(read(FILES[name])) == CELLS
    assert table.profile.fingerprint == read(FILES["csv"]).profile.fingerprint


def test_the_fingerprint_changes_with_any_cell(read):
    contents = ["x,t\n1,a\n2,b\n", "x,t\n1,a\n3,b\n", "x,t\n1,a\n2,c\n"]
    assert len({read(content).profile.fingerprint for content in contents}) == 3


@pytest.mark.parametrize("size", [1, 2, 3, 7])
def test_json_may_be_cut_anywhere_between_chunks(read, cells, monkeypatch, size):
    monkeypatch.setattr(stream, "_CHUNK_BYTES", size)
    for name in ("indented", "rows", "lines", "fenced", "nan"):
        assert cells(read(FILES[name])) == CELLS


def test_json_keys_may_come_late_and_in_another_case(read, cells, monkeypatch):
    monkeypatch.setattr("service.tables.formats.json.source.BATCH_CELLS", 1)
    table = read('[{"a": 1}, {"A": 2}, {"b": "x", "a": 12345678901234567890}]')
    assert cells(table) == {"a": ["1", "2", "12345678901234567890"], "b": [None, None, "x"]}


@pytest.mark.parametrize(
    ("content", "error", "says"),
    [
        ('[{"a": 1},\n{"a": }]', errors.DamagedFileError, "line 2"),
        ('[{"a": 1}', errors.DamagedFileError, "ends too soon"),
        ('[{"a": 1}] [{"a": 2}]', errors.DamagedFileError, "more after"),
        ('[{"a": 1}, 5]', errors.TableShapeError, "Row 1"),
        ("[1, 2]", errors.TableShapeError, "Row 0"),
        ('{"rows": 5}', errors.TableShapeError, "one table"),
        ('{"columns": ["a", "b"], "rows": [[1, 2], [3]]}', errors.RaggedRowError, "Row 1 has 1"),
        ('{"a": [1, 2], "b": [3]}', errors.RaggedRowError, "differ in length"),
        ('{"rows": []}', errors.EmptyTableError, "no rows"),
        ("[{}]", errors.EmptyTableError, "no cells"),
        ('[{"a": "\\ud800"}]', errors.DamagedFileError, "surrogate"),
        ('[{"\\ud800": 1}]', errors.DamagedFileError, "surrogate"),
        (b"%PDF-1.7\n1 0 obj", errors.UnsupportedFormatError, "a PDF"),
        (b"\x89PNG\r\n\x1a\n\0\0", errors.UnsupportedFormatError, "an image"),
        ("<!DOCTYPE html><html>", errors.UnsupportedFormatError, "HTML"),
        (gzip.compress(FILES["parquet"], mtime=0), errors.UnsupportedFormatError, "without gzip"),
        (gzip.compress(b"x,y\n1,2\n" * 99, mtime=0)[:-9], errors.DamagedFileError, "cut short"),
        (FILES["parquet"][:-20], errors.DamagedFileError, "damaged"),
        (FILES["excel"][:-200], errors.DamagedFileError, "damaged"),
    ],
)
def test_what_is_no_table_is_named(store, content, error, says):
    with pytest.raises(error, match=says):
        store(content)


def test_a_zip_archive_is_not_taken_for_a_workbook(read):
    def write(file):
        with zipfile.ZipFile(file, "w") as archive:
            archive.writestr("a.csv", "x\n1\n")

    with pytest.raises(errors.UnsupportedFormatError, match="ZIP archive"):
        read(saved(write))


def test_a_sheet_with_a_title_dates_and_errors(read, cells, warned):
    day = datetime.datetime(2024, 3, 1)
    table = [
        ["day", "x", "zip"],
        [day, 1.234, "01234"],
        [day.replace(hour=6), "#DIV/0!", 90210],
        [day, "2", 7],
    ]
    book = workbook(
        about=[["Made in March"]], data=[[], [None, "Sales"], [], *([None, *row] for row in table)]
    )
    found = read(book)
    assert cells(found) == {
        "day": ["2024-03-01", "2024-03-01T06:00:00", "2024-03-01"],
        "x": [1.234, None, 2],
        "zip": ["01234", "90210", "7"],
    }
    assert (found.profile.read.sheet, found.profile.read.header, found.line_of(0)) == ("data", 4, 5)
    assert "'about'" in warned(found)["other_sheets"]


def test_a_sheet_is_chosen_by_name_or_number(read, cells):
    book = workbook(first=[["a"], [1]], second=[["b"], [2]])
    assert cells(read(book, sheet="Second")) == cells(read(book, sheet="2")) == {"b": [2]}
    with pytest.raises(errors.UnknownSheetError, match="'first' and 'second'"):
        read(book, sheet="third")


def test_a_typed_fraction_is_never_reread_as_thousands(read):
    assert read(json.dumps([{"x": 1.234}, {"x": "2,5"}])).columns[0].type == "text"
    assert read(json.dumps([{"x": 1.234}, {"x": "2"}]), decimal=",").values("x", 0, 2) == [1.234, 2]


def test_the_types_of_parquet(read, cells):
    frame = pl.DataFrame(
        {
            "id": [2**62 + 1, 2],
            "price": [decimal.Decimal("1.50"), None],
            "day": [datetime.date(2024, 3, 1), None],
            "at": pl.Series([datetime.datetime(2024, 3, 1, 1), None]).dt.replace_time_zone("Europe/Rome"),
            "grade": pl.Series(["1", "2"], dtype=pl.Categorical),
            "vector": [[0.5, 1.0], None],
            "tags": [["a"], []],
            "*": [float("nan"), 1.0],
        }
    )
    assert cells(read(saved(frame.write_parquet))) == {
        "id": [str(2**62 + 1), "2"],
        "price": [1.5, None],
        "day": ["2024-03-01", None],
        "at": ["2024-03-01", None],
        "grade": ["1", "2"],
        "vector": [[0.5, 1], None],
        "tags": [["a"], []],
        "*": [None, 1],
    }


@pytest.mark.parametrize("name", ["csv", "array", "columns first", "parquet", "excel"])
def test_limits_hold_in_every_format(read, name):
    with pytest.raises(errors.TooManyColumnsError):
        read(FILES[name], limits=ReadLimits(columns=2))
    with pytest.raises(errors.TooManyRowsError):
        read(FILES[name], limits=ReadLimits(rows=2))
    with pytest.raises(errors.UnpackedTooLargeError):
        read(FILES[name], limits=ReadLimits(unpacked_bytes=20))
    assert read(FILES[name], limits=ReadLimits(columns=3, rows=3)).rows == 3


def test_small_files_that_would_take_much_memory_are_refused(read):
    with pytest.raises(errors.UnpackedTooLargeError):
        read(gzip.compress(b"1,2\n" * 10**6), limits=ReadLimits(unpacked_bytes=10**5))
    with pytest.raises(errors.UnpackedTooLargeError, match="One line"):
        read(gzip.compress(b"a" * 10**6), limits=ReadLimits(row_bytes=10**5))
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = 1
    with pytest.raises(errors.UnpackedTooLargeError, match="row 1,048,576 and column 16,384"):
        read(saved(book.save))
    for depth in (40, 100_000):
        with pytest.raises(errors.NestedTooDeepError):
            read('[{"a": ' + "[" * depth + "]" * depth + "}]")


@pytest.mark.parametrize("name", ["csv", "rows", "split", "lines", "gzipped lines", "excel", "parquet"])
def test_a_damaged_file_raises_only_our_errors(read, name):
    content = FILES[name] if isinstance(FILES[name], bytes) else FILES[name].encode()
    chance, refused = random.Random(0), 0
    for _ in range(40):
        damaged = bytearray(content)
        damaged[chance.randrange(len(damaged))] = chance.choice(b'\0\xff",\n[{7')
        try:
            read(bytes(damaged)).profile.model_dump_json()
        except FitserveError:
            refused += 1
    assert refused


@pytest.mark.parametrize(
    ("head", "line"), [("x\n1\n", "\n"), ("x,y\n1,2\n", "\n"), ("x,y\n1,2\n", "# a note\n")], ids=repr
)
def test_lines_that_are_no_rows_have_a_limit_too(read, monkeypatch, head, line):
    monkeypatch.setattr("service.tables.formats.limits.SPARE_LINES", 100)
    limits = ReadLimits(rows=10)
    assert read(head + line * 108, limits=limits).rows == 1
    with pytest.raises(errors.TooManyRowsError, match="more than 110 lines"):
        read(head + line * 109, limits=limits)
    with pytest.raises(errors.TooManyRowsError, match="more than 10 lines"):
        read(head + line * 9, limits=limits.for_trial())
