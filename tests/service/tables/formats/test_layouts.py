import gzip
import json

import pytest

from models.errors import InvalidOptionError
from service.tables.errors import EmptyTableError, EncodingError, QuoteError, RaggedRowError

HEADER, BODY = "name,x,y\n", "ann,1.5,10\nbob,2.5,20\ncy,4,35\n"
CLEAN = HEADER + BODY
CELLS = {"name": ["ann", "bob", "cy"], "x": [1.5, 2.5, 4], "y": [10, 20, 35]}


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", "|"),
        CLEAN.replace(",", ", "),
        CLEAN.replace(",", " "),
        "sep=;\n" + CLEAN.replace(",", ";"),
        "name     x   y\n ann   1.5  10\n bob   2.5  20\n  cy     4  35\n",
        "name     x   y\n ann   1,5  10\n bob   2,5  20\n  cy     4  35\n",
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\r\r\n"),
        "\ufeff" + CLEAN,
        CLEAN.rstrip(),
        CLEAN + "\x1a",
        "\n" + CLEAN.replace("\n", "\n\n"),
        ",,\n" + CLEAN.replace("\n", "\n,,\n"),
        CLEAN.replace("\n", ",\n"),
        "name,x,y,\n" + BODY,
        '"name","x","y"\n"ann", "1.5","10"\n"bob","2.5","20"\n"cy","4","35"\n',
        gzip.compress(CLEAN.encode(), mtime=0),
    ],
)
def test_another_form_reads_as_the_clean_file(read, cells, warned, content):
    table = read(content)
    assert cells(table) == CELLS
    assert not warned(table)


def test_a_delimiter_after_each_row_is_in_doubt_only_if_the_rows_could_start_with_names(read, cells, warned):
    body = BODY.replace("\n", ",\n")
    table = read(HEADER + body)
    assert (cells(table), list(warned(table))) == (CELLS, ["row_names"])
    assert not warned(read(HEADER + body * 2))


@pytest.mark.parametrize(
    ("content", "quoted"),
    [
        ("Sales report\n" + CLEAN, "line 1: 'Sales report'"),
        ("Sales report,,\n,,\n" + CLEAN, "line 1: 'Sales report'"),
        ("Sales, March 2024\n" + CLEAN, "line 1: 'Sales, March 2024'"),
        ("Exported:,2024-03-01,\n\n" + CLEAN, "line 1: 'Exported:, 2024-03-01'"),
        ("# made by a, b, c\n# on Monday\n" + CLEAN, "line 2: '# on Monday'"),
        (HEADER + ",kg,cm\n" + BODY, "line 2: 'kg, cm'"),
        (HEADER + "-,-,-\n" + BODY, "line 2: '-, -, -'"),
        (CLEAN + "Total,8,65\n", "line 5: 'Total, 8, 65'"),
        (CLEAN + "\nSource: Smith, 2020\n", "line 6: 'Source: Smith, 2020'"),
        (CLEAN + "Total,8,65\n,,\nAll figures are rounded,,\n", "line 7: 'All figures are rounded'"),
        (CLEAN + "(3 rows)\n", "line 5: '(3 rows)'"),
        (HEADER + "ann,1.5,10\n" + HEADER + "bob,2.5,20\n# checked\ncy,4,35\n", "line 3: 'name, x, y'"),
    ],
)
def test_lines_around_the_data_are_left_out_and_quoted(read, cells, warned, content, quoted):
    table = read(content)
    assert cells(table) == CELLS
    assert quoted in warned(table)["lines_left_out"]


@pytest.mark.parametrize(
    "content",
    [
        "firm,land,x\nShell,NL,1\nBP,UK,2\nEni,IT,4\nTotal,FR,3\n",
        "kind,x\nTotal,1\npart,2\npart,3\nTotal,4\n",
        "name,x,y\nann,1,2\nbob,2,3\ncy,4,5\nDee Dee,,\n",
        "name,x,y\nann,,\nbob,2,3\ncy,4,5\ndee,5,6\n",
        "colour,x\n#f00,1\n#0f0,2\n#00f,3\n#fff,4\n",
        "x,y\nNA,NA\n1,2\n3,4\nNA,NA\n",
        "a,b\nred,big\nblue,small\ngreen,tall\npink,wide\n",
        "# of rooms,price\n1,10\n2,20\n3,30\n4,45\n",
        "x,y\nunknown,unknown\n1,2\n3,4\n5,6\n",
    ],
)
def test_a_row_that_only_resembles_a_note_is_kept(read, content):
    table = read(content)
    assert (table.rows, table.profile.read.header) == (4, 1)


@pytest.mark.parametrize(
    ("content", "line"),
    [
        (CLEAN + "dee,5\n", 5),
        (CLEAN + "dee\n", 5),
        (CLEAN + "\ndee,5\n", 6),
        (CLEAN + "dee,5,6,7\n", 5),
        (HEADER + "Smith, J,5,\n" + BODY, 2),
        (HEADER + "dee,5\n" + BODY, 2),
        (HEADER + '"two\nlines",1,2\n\ndee,5\n' + BODY, 5),
        ("x,y\n1,2,3\n4,5,6\n7,8,9\n", 2),
        ("x,y,z\n1,2\n4,5\n7,8\n", 2),
        ("x,y\n1\n2\n3\n", 2),
    ],
)
def test_a_row_of_the_wrong_length_is_refused_with_its_line(read, content, line):
    with pytest.raises(RaggedRowError, match=f"Line {line} has") as caught:
        read(content)
    assert caught.value.faults[0].line == line


@pytest.mark.parametrize("rest", ["bob,2\ncy,3\n", 'bob,2\n"cy,3\ndee,4\n'])
def test_a_stray_quote_does_not_swallow_rows(read, rest):
    with pytest.raises(QuoteError, match="line 3"):
        read('name,x\nal,0\n"ann,1\n' + rest)


def test_a_quote_inside_a_cell_is_kept(read, cells):
    assert cells(read('size,x\n5" disk,1\n3" nail,2\n'))["size"] == ['5" disk', '3" nail']


@pytest.mark.parametrize("content", [BODY, "1,2,3\n4,5,6\n7,8,9\n", "a,u,p\na,v,q\nb,u,p\n"])
def test_a_file_without_a_header_loses_no_row(read, cells, warned, content):
    table = read(content)
    assert (table.rows, list(cells(table))) == (3, ["column_1", "column_2", "column_3"])
    assert "header=1" in warned(table)["no_header"]


@pytest.mark.parametrize("header", ["0,1,2", "land,2019,2020"])
def test_a_header_of_column_numbers_or_years_is_taken_with_a_warning(read, cells, warned, header):
    table = read(header + "\n" + (BODY if "land" in header else "5,1.5,7\n2,2.5,9\n"))
    assert list(cells(table)) == header.split(",")
    assert "header=false" in warned(table)["header_assumed"]


def test_the_header_option_overrides_the_guess(read, cells):
    assert list(cells(read("5,7\n1,2\n", header=1))) == ["5", "7"]
    assert cells(read("a,b\nc,d\ne,f\n", header="2")) == {"c": ["e"], "d": ["f"]}
    assert cells(read("a,b\nc,d\n", header="false"))["column_1"] == ["a", "c"]
    with pytest.raises(InvalidOptionError, match="line 9"):
        read(CLEAN, header=9)


def test_awkward_names_are_usable_and_renaming_is_reported(read, cells, warned):
    table = read(",x,x, pad ,x_2,größe,*,^x$\n1,2,3,4,5,6,7,8\n")
    assert list(cells(table)) == ["column_1", "x", "x_3", "pad", "x_2", "größe", "*", "^x$"]
    assert [values[0] for values in cells(table).values()] == [1, 2, 3, 4, 5, 6, 7, 8]
    assert [column.unnamed for column in table.columns] == [True] + [False] * 7
    assert "'x' is now 'x_3'" in warned(table)["column_renamed"]


def test_row_names_of_r_get_a_column_of_their_own(read, cells):
    assert cells(read('"x" "y"\n"1" 5 7\n"2" 6 9\n')) == {"column_1": [1, 2], "x": [5, 6], "y": [7, 9]}


def test_aligned_columns_may_hold_single_spaces(read, cells):
    content = "home town    x\nNew York     1\nOslo         2\nLos Angeles  3\n"
    assert cells(read(content)) == {"home town": ["New York", "Oslo", "Los Angeles"], "x": [1, 2, 3]}


@pytest.mark.parametrize(
    ("content", "values"),
    [
        ("x\n1,5\n2,25\n", [1.5, 2.25]),
        ("x\n1 Mar 2024\n2 Mar 2024\n", ["2024-03-01", "2024-03-02"]),
        ("x\nNew York\nLos Angeles\n", ["New York", "Los Angeles"]),
        ('x\n1\n\n3\n""\n\n', [1, None, 3, None]),
    ],
)
def test_a_file_of_one_column(read, cells, content, values):
    assert cells(read(content)) == {"x": values}


@pytest.mark.parametrize(("content", "says"), [("", "is empty"), ("\n \n", "no cells"), (HEADER, "no rows")])
def test_a_file_without_rows_says_so(read, content, says):
    with pytest.raises(EmptyTableError, match=says):
        read(content)


def test_bytes_that_do_not_decode_name_the_line_and_the_option(read, cells):
    content = "town,x\nOslo,1\nZürich,2\n"
    with pytest.raises(EncodingError, match=r"Line 3 .*encoding=cp1252"):
        read(content.encode("cp1252"))
    for encoding in ("utf-16", "utf-16-le"):
        with pytest.raises(EncodingError, match="encoding=utf-16"):
            read(content.encode(encoding))
    for encoding in ("cp1252", "utf-16", "utf-16-le"):
        assert cells(read(content.encode(encoding), encoding=encoding))["town"] == ["Oslo", "Zürich"]


def test_the_csv_spectrum_pairs(reference, read):
    paths = sorted((reference / "csv").glob("*.csv"))
    assert len(paths) > 10
    for path in paths:
        rows = json.loads(path.with_suffix(".json").read_bytes())
        table = read(path.read_bytes(), types=dict.fromkeys(rows[0], "text"))
        for name in rows[0]:
            assert table.values(name, 0, table.rows) == [row[name].strip() or None for row in rows], path.name


@pytest.mark.parametrize(
    ("name", "rows", "column", "kind", "missing"),
    [
        ("penguins", 344, "sex", "text", 11),
        ("penguins_raw", 344, "Date Egg", "date", 0),
        ("Auto", 397, "horsepower", "number", 5),
        ("Heart", 303, "Ca", "number", 4),
        ("winequality-red", 1599, "density", "number", 0),
        ("abalone", 4177, "column_1", "text", 0),
    ],
)
def test_the_reference_tables(reference, store, name, rows, column, kind, missing):
    table = store((reference / "tables" / f"{name}.csv").read_bytes())
    found = table.columns[table.names.position(column)]
    assert (table.rows, found.type, found.missing) == (rows, kind, missing)
