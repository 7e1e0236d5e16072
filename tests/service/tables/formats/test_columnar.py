import io
import uuid
from datetime import datetime, time
from decimal import Decimal

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from service.tables import errors


def parquet(table, **options):
    pq.write_table(table, file := io.BytesIO(), **options)
    return file.getvalue()


def arrow(table):
    with pa.ipc.new_file(file := io.BytesIO(), table.schema) as writer:
        writer.write_table(table)
    return file.getvalue()


def beside_x(column):
    return pa.table({"odd": column, "x": range(len(column))})


KEY = uuid.UUID(int=2**100)
COLUMNS = {
    "postcodes": (["10115", "80331"], ["10115", "80331"]),
    "postcodes and a marker": (["10115", "N/A"], ["10115", None]),
    "numbers left as strings by a marker": (["88", "130", "?"], [88, 130, None]),
    "dates as strings": (["1 Mar 2024"], ["2024-03-01"]),
    "text as bytes": ([b"caf\xc3\xa9", None], ["café", None]),
    "uuid": (pa.array([KEY.bytes, None], pa.uuid()), [str(KEY), None]),
    "json": (pa.array(['{"a": 1}'], pa.json_()), ['{"a": 1}']),
    "tensor": (pa.FixedShapeTensorArray.from_numpy_ndarray(np.arange(4.0).reshape(1, 2, 2)), [[0, 1, 2, 3]]),
    "decimal256": (pa.array([Decimal("1.234"), None], pa.decimal256(50, 3)), [1.234, None]),
    "zone +05:30": (pa.array([3600], pa.timestamp("s", "+05:30")), ["1970-01-01T01:00:00"]),
    "zone Z": (pa.array([3600], pa.timestamp("s", "Z")), ["1970-01-01T01:00:00"]),
    "time of day": ([time(1, 2, 3)], [3723]),
    "bins": (pa.array(pd.arrays.IntervalArray.from_breaks([0, 2, 6])), ["(0, 2]", "(2, 6]"]),
}


@pytest.mark.parametrize("save", [parquet, arrow])
@pytest.mark.parametrize("name", COLUMNS)
def test_a_column_of_any_type_is_read(read, cells, save, name):
    column, values = COLUMNS[name]
    assert cells(read(save(beside_x(column))))["odd"] == values


@pytest.mark.parametrize("frequency", ["M", "Q", "Q-MAR", "Y", "Y-JUN", "W", "W-WED", "D", "h", "min"])
def test_a_period_is_its_start(read, cells, frequency):
    periods = pd.PeriodIndex(["1969-02-11 07:05", "2024-11-30 23:59"], freq=frequency)
    found = cells(read(pd.DataFrame({"when": periods}).to_parquet()))["when"]
    assert list(map(pd.Timestamp, found)) == list(periods.start_time)


def test_categories_of_numbers_are_text(read, cells):
    frame = pd.DataFrame({"shop": [10, 20], "dose": np.float32([0.1, 0.2])}).astype("category")
    for content in (frame.to_parquet(), arrow(pa.table(frame))):
        assert cells(read(content)) == {"shop": ["10", "20"], "dose": ["0.1", "0.2"]}
    pl.DataFrame({"zip": ["10115"]}).write_parquet(file := io.BytesIO())
    assert cells(read(file.getvalue())) == {"zip": ["10115"]}
    assert cells(read(file.getvalue(), types="zip:number")) == {"zip": [10115]}


def test_the_types_of_duckdb(read, cells, warned, tmp_path):
    query = f"""
        select '10'::enum('10', '20') shop, interval '1 day 90 seconds' took, '{KEY}'::uuid "key", '[1]'::json j,
        unnest(['infinity', '2024-03-01'])::date "day", unnest(['2024-03-01', '-infinity'])::timestamp "at"
    """
    duckdb.sql(query).write_parquet(str(tmp_path / "a"))
    for content in ((tmp_path / "a").read_bytes(), arrow(pa.table(duckdb.sql(query)))):
        table = read(content)
        assert cells(table) == {
            "shop": ["10"] * 2,
            "took": [86_490] * 2,
            "key": [str(KEY)] * 2,
            "j": [[1]] * 2,
            "day": [None, "2024-03-01"],
            "at": ["2024-03-01", None],
        }
        assert list(warned(table)) == ["dates_out_of_range"]


def test_int96_reaches_the_ends_of_the_calendar(read, cells):
    table = pa.table({"at": [datetime(1, 1, 1), datetime(9999, 12, 31)]})
    content = parquet(table, use_deprecated_int96_timestamps=True, store_schema=False)
    assert cells(read(content)) == {"at": ["0001-01-01", "9999-12-31"]}


@pytest.mark.parametrize("save", [parquet, arrow])
def test_bytes_that_are_not_text_in_any_row_are_left_out_in_all(read, cells, warned, monkeypatch, save):
    monkeypatch.setattr("service.tables.formats.columnar.files.BATCH_CELLS", 1)
    content = save(beside_x([b"a", b"\xff"]))
    table = read(content)
    assert cells(table) == {"odd": [None, None], "x": [0, 1]}
    assert "'odd' holds bytes" in warned(table)["unreadable_column"]
    with pytest.raises(errors.UnsupportedFormatError, match="'odd' holds bytes"):
        read(content, expected={"odd": "text"})


def test_rows_are_read_although_the_footer_counts_none(read, cells):
    content = parquet(pa.table({"x": [1.5] * 3}), store_schema=False)
    # In Thrift: the file's count of rows, 3, and then the start of its list of row groups.
    wrong = content.replace(b"\x16\x06\x19\x1c\x19", b"\x16\x00\x19\x1c\x19")
    assert pq.read_metadata(io.BytesIO(wrong)).num_rows == 0
    assert cells(read(wrong)) == {"x": [1.5] * 3}


def test_a_whole_file_that_the_library_cannot_open_is_not_called_damaged(read):
    with pytest.raises(errors.UnsupportedFormatError, match=r"pyarrow.*can't open it"):
        read(b"PAR1\x15" + b"\xff" * 20 + b"\x08\0\0\0PAR1")
