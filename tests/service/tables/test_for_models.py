"""Reading by a model's column types."""

import json
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from models.table import Coded
from service.tables import ReadOptions, TableView, convert_cell
from service.tables.errors import InvalidCellError

NUMBERS = {"x": "number", "y": "number"}


def test_columns_are_read_by_the_given_types(read, cells):
    table = read(
        " Code ,x,sold,other\n01,007,1,5\n1,2,no,6\n", {"code": "text", "x": "number", "sold": "boolean"}
    )
    assert cells(table) == {"Code": ["01", "1"], "x": [7, 2], "sold": [True, False], "other": [5, 6]}
    assert list(table.read(["code"], 0, 2)["code"].levels) == ["01", "1"]


@pytest.mark.parametrize("cell", ["abc", "true", "inf", "1e999", "{}"])
@pytest.mark.parametrize("line", [2, 4])
def test_a_cell_that_does_not_fit_is_refused_with_line_and_column(read, cell, line):
    rows = ["1,2", "3,4"]
    rows.insert(line - 2, f"{cell},5")
    with pytest.raises(InvalidCellError) as caught:
        read("\n".join(["x,y", *rows]), NUMBERS)
    assert [(fault.line, fault.row, fault.column) for fault in caught.value.faults] == [(line, line - 2, "x")]


@pytest.mark.parametrize("row", ["abc,def", "abc,"])
def test_a_bad_first_or_last_row_is_not_taken_for_units_or_a_note(read, row):
    for content in (f"x,y\n{row}\n1,2\n3,4\n", f"x,y\n1,2\n3,4\n{row}\n"):
        with pytest.raises(InvalidCellError):
            read(content, NUMBERS)


@pytest.mark.parametrize(
    ("content", "values"),
    [
        ("x,y\nNA,NA\n1,2\nNA,NA\n", [None, 1, None]),
        ("x,y\n-,-\n1,2\n3,4\n", [None, 1, 3]),
        ("x,y\n,\n1,2\n\n,\n3,4\n", [None, 1, None, 3]),
        ("x,y\n1,2\n,\n", [1, None]),
        ("x,y\n,\n", [None]),
        ("A title\nx,y\n1,2\n", [1]),
        ("x\n\n1\n\n3\n", [None, 1, None, 3]),
        ("x\nNA\n", [None]),
        ("name,x,y\na,1,2\nb,3,4\nTotal,4,6\n", [1, 3, 4]),
        ("name,x,y\na,1,2\nb,3,4\nSource of the Nile,,\n", [1, 3, None]),
        ("x,y\n", []),
        ('[{"x": null, "y": null}, {}, {"x": 1}]', [None, None, 1]),
        ('{"columns": ["x", "y"], "rows": []}', []),
    ],
)
def test_no_data_row_is_dropped(read, content, values):
    table = read(content, NUMBERS)
    assert table.values("x", 0, table.rows) == values


def test_a_model_of_unnamed_columns_reads_a_lone_row_without_a_header(read, cells):
    table = read("red,big\n", {"column_1": "text", "column_2": "text"})
    assert cells(table) == {"column_1": ["red"], "column_2": ["big"]}


def test_a_stored_table_is_viewed_by_a_models_types(store):
    table = store("Grade,zip,flag,word\n1,007,1,a\n2.5,12,0,b\n")
    view = TableView(
        table, {"grade": "text", "zip": "number", "flag": "boolean", "word": "number", "gone": "text"}
    )
    assert [(column.name, column.type) for column in view.columns][:2] == [
        ("grade", "text"),
        ("zip", "number"),
    ]
    block = view.read(["grade", "zip", "flag"], 0, 2)
    assert [block["grade"].levels[code] for code in block["grade"].codes] == ["1", "2.5"]
    assert (block["zip"].tolist(), block["flag"].tolist()) == ([7, 12], [1, 0])
    with pytest.raises(InvalidCellError, match="'word' on line 3"):
        view.read(["word"], 1, 2)


def test_cells_come_in_the_shapes_that_models_take(store):
    rows = [{"day": "1970-01-03 12:00", "v": [1, 2], "tags": ["a", "b"]}, {}, {"tags": []}, {"tags": ["b"]}]
    block = store(json.dumps(rows)).read(["day", "v", "tags"], 0, 4)
    np.testing.assert_array_equal(block["day"], [2.5, np.nan, np.nan, np.nan])
    np.testing.assert_array_equal(block["v"], [[1, 2]] + [[np.nan, np.nan]] * 3)
    tags = block["tags"]
    assert [tags.items.levels[code] for code in tags.items.codes] == ["a", "b", "b"]
    assert (tags.lengths.tolist(), tags.missing.tolist()) == ([2, 0, 0, 1], [False, True, False, False])


@pytest.mark.parametrize(
    ("value", "kind", "cell"),
    [
        ("3", "number", 3),
        (2.5, "number", 2.5),
        (math.nan, "number", None),
        ("NA", "number", None),
        (1.0, "text", "1"),
        (" 01 ", "text", "01"),
        (True, "text", "true"),
        ("None", "text", "None"),
        ("TRUE", "boolean", 1),
        (0, "boolean", 0),
        ("1970-01-11", "date", 10),
        ("[1, 2]", "vector", [1, 2]),
        ([1, "a"], "list", ["1", "a"]),
    ],
)
def test_a_json_value_as_a_cell(value, kind, cell):
    assert convert_cell(value, kind) == cell


@pytest.mark.parametrize(
    ("value", "kind"),
    [
        *((value, "number") for value in [True, math.inf, 10**400, 10**5000, {}, [1], "abc", "1,234"]),
        *((value, "vector") for value in [[1, None], [True], [], [math.inf], 1]),
        ("\ud800", "text"),
        (2, "boolean"),
        (19_000, "date"),
        ("01/02/2024", "date"),
    ],
    ids=lambda value: type(value).__name__,
)
def test_a_json_value_that_does_not_fit_or_is_in_doubt_is_refused(value, kind):
    with pytest.raises(InvalidCellError):
        convert_cell(value, kind)


def test_options_settle_a_json_value():
    assert convert_cell("02/01/1970", "date", ReadOptions(day_first=True)) == 1
    assert convert_cell("NA", "text", ReadOptions(missing_values=[])) == "NA"
    assert convert_cell(1.234, "number", ReadOptions(decimal=",")) == 1.234


@settings(max_examples=250)
@given(
    st.one_of(
        st.tuples(st.text("0123456789.,-+e $%()", max_size=7), st.just("number")),
        st.tuples(st.datetimes().map(str) | st.dates().map(lambda day: f"{day:%d %b %Y}"), st.just("date")),
        st.tuples(st.text(st.characters(codec="utf-8"), max_size=4), st.sampled_from(["text", "number"])),
        st.tuples(
            st.sampled_from(["NA", "None", "-", "Yes", "0", "2", "true"]),
            st.sampled_from(["text", "boolean"]),
        ),
    )
)
def test_a_cell_means_the_same_in_json_and_in_a_file(read, case):
    text, kind = case
    content = 'key,x\n1,"' + text.replace('"', '""') + '"\n'
    try:
        table = read(content, {"key": "number", "x": kind})
    except InvalidCellError:
        with pytest.raises(InvalidCellError):
            convert_cell(text, kind)
        return
    block = table.read(["x"], 0, 1)["x"]
    if isinstance(block, Coded):
        assert convert_cell(text, kind) == (block.levels[0] if block.codes[0] >= 0 else None)
    elif any(warning.code == "ambiguous_numbers" for warning in table.profile.warnings):
        with pytest.raises(InvalidCellError, match="two ways"):
            convert_cell(text, kind)
    else:
        assert convert_cell(text, kind) == (
            None if np.isnan(block[0]) else pytest.approx(block[0], rel=1e-15)
        )
