"""Random tables, written in random forms, read back as the same values."""

import csv
import datetime
import gzip
import io
import json
from decimal import Decimal

import openpyxl
import polars as pl
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from models.errors import FitserveError

WORDS = st.text("abcé東 ,;|\t\"'\n", max_size=6).map(lambda middle: f"w{middle}z")
VALUES = {
    "number": st.integers(-(10**9), 10**9).map(lambda cents: cents / 100),
    "float": st.floats(allow_nan=False, allow_infinity=False).filter(lambda x: float(f"{x:.15g}") == x),
    "text": WORDS,
    "code": st.integers(0, 9999).map("{:05}".format),
    "boolean": st.booleans(),
    "date": st.dates(datetime.date(1970, 1, 1), datetime.date(2060, 1, 1)),
    "vector": st.lists(st.integers(-99, 99).map(lambda n: n / 4), min_size=2, max_size=2),
}


@st.composite
def tables(draw):
    """The first column is whole numbers and never missing, so that no row is blank."""
    rows = draw(st.integers(2, 12))
    table = {"key": ("number", [float(3 * row + 5) for row in range(rows)])}
    for index, kind in enumerate(draw(st.lists(st.sampled_from(list(VALUES)), min_size=1, max_size=4))):
        rest = draw(st.lists(st.none() | VALUES[kind], min_size=rows - 1, max_size=rows - 1))
        table[f"{draw(st.sampled_from(['size', 'größe', 'a b', '長さ']))}{index}"] = (
            kind,
            draw(st.permutations([draw(VALUES[kind]), *rest])),
        )
    return table


@st.composite
def as_text(draw, table):
    marks = str.maketrans(draw(st.sampled_from([{}, {",": ".", ".": ","}, {",": " ", ".": ","}])))
    number = draw(st.sampled_from(["{:.2f}", "{:,.2f}", "${:,.2f}", "{:+.2f}", " {:.2f} "]))
    date = draw(st.sampled_from(["%Y-%m-%d", "%d %b %Y", "%B %d, %Y", "%Y/%m/%d 00:00"]))
    case = draw(st.sampled_from([str.upper, str.lower, str]))
    spell = {
        "number": lambda value: number.format(value).translate(marks),
        "float": lambda value: f"{Decimal(repr(value)):.17e}".translate(marks),
        "boolean": lambda value: case(str(value)),
        "date": lambda value: value.strftime(date),
    }
    marker = draw(st.sampled_from(["", "NA", "N/A", "null", "?"]))
    columns = [
        [marker if x is None else spell.get(kind, str)(x) for x in values] for kind, values in table.values()
    ]
    file, end = io.StringIO(), draw(st.sampled_from(["\n", "\r\n"]))
    quoting = draw(st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]))
    writer = csv.writer(file, delimiter=draw(st.sampled_from(",;\t|")), lineterminator=end, quoting=quoting)
    file.write(draw(st.sampled_from(["", "\ufeff"])) + draw(st.sampled_from(["", "Yearly report" + end * 2])))
    writer.writerow(table)
    trailing, between = draw(st.sampled_from([[], [""]])), draw(st.sampled_from(["", end]))
    for row in zip(*columns, strict=True):
        writer.writerow([*row, *trailing])
        file.write(between)
    file.write(draw(st.sampled_from(["", "Source: our own books"])))
    return draw(st.sampled_from([bytes, gzip.compress]))(file.getvalue().encode())


def as_typed(table, form):
    columns = {name: values for name, (_, values) in table.items()}
    rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    file = io.BytesIO()
    if form == "json":
        file.write(json.dumps(rows, default=str).encode())
    elif form == "jsonl":
        file.write("\n".join(json.dumps(row, default=str) for row in rows).encode())
    elif form == "excel":
        book = openpyxl.Workbook()
        for row in [columns, *(row.values() for row in rows)]:
            book.active.append([str(cell) if isinstance(cell, list) else cell for cell in row])
        book.save(file)
    else:
        getattr(pl.DataFrame(columns), f"write_{form}")(file)
    return file.getvalue()


def assert_same(found, table):
    assert [column.name for column in found.columns] == list(table)
    for name, (kind, values) in table.items():
        wanted = [str(value) if kind == "date" and value else value for value in values]
        assert found.values(name, 0, found.rows) == wanted


@settings(max_examples=150)
@given(st.data(), tables())
def test_text_files_read_back_the_same(read, data, table):
    assert_same(read(data.draw(as_text(table))), table)


@settings(max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.data(), tables())
def test_long_text_files_read_back_the_same(store, small_blocks, data, table):
    table = {name: (kind, list(values) * 20) for name, (kind, values) in table.items()}
    assert_same(store(data.draw(as_text(table))), table)


@settings(max_examples=80)
@given(tables(), st.sampled_from(["json", "jsonl", "excel", "parquet", "ipc"]))
def test_typed_files_read_back_the_same(read, table, form):
    assert_same(read(as_typed(table, form)), table)


@settings(max_examples=300)
@given(
    st.lists(
        st.sampled_from([*',;\t "\n\r#[]{}:-.\0é', "1", "07", "a", "NA", "Total", '"a":', "\n"]), max_size=25
    )
)
def test_any_text_is_read_or_refused_for_a_reason(read, pieces):
    try:
        table = read("".join(pieces))
    except FitserveError as error:
        # That would be a parser's own exception, caught at the last moment.
        assert "protected by a password" not in error.detail
    else:
        assert all(len(table.values(column.name, 0, table.rows)) == table.rows for column in table.columns)
