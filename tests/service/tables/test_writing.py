import csv
import io
import json
from itertools import starmap

import numpy as np
import pytest

from service.tables import StoredTable, append_columns, stream_table, write_csv_with

ROWS = [
    {
        "id": n,
        "x": n / 7,
        "zip": f"0{n}",
        "ok": n % 2 == 0,
        "day": "2024-03-01",
        "v": [n, 0.5],
        "^t$": ["a,b"],
    }
    for n in range(300)
] + [{"id": 300}]


def parse(content):
    return list(csv.reader(io.StringIO(content.decode(), newline="")))


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize("format", ["csv", "json", "parquet"])
def test_what_is_written_reads_back_the_same(store, read, cells, format):
    table = store(json.dumps(ROWS))
    assert cells(read(b"".join(stream_table(table, format)))) == cells(table)
    first = {name: values[:130] for name, values in cells(table).items()}
    assert cells(read(b"".join(stream_table(table, format, 130)))) == first
    assert read(b"".join(stream_table(table, format, 0)), {"id": "number"}).rows == 0


def test_formulas_stay_text_and_negative_numbers_stay_numbers(store, read):
    content = "=head,x\n=1+1,-1.5\n@SUM(A1),-2\n-2+3,3\n+cmd,4\n-5,5\nplain,-1e-9\n"
    texts = ["'=head", "'=1+1", "'@SUM(A1)", "'-2+3", "'+cmd", "-5", "plain"]
    for written in (b"".join(stream_table(store(content), "csv")), write_csv_with(read(content), {})):
        assert [row[0] for row in parse(written)] == texts
        assert [float(row[1]) for row in parse(written)[1:]] == [-1.5, -2, 3, 4, 5, -1e-9]


def test_predictions_follow_the_cells_as_they_were_typed(read):
    table = read("x;day;Prediction\n1.200,50 €;13/03/2024;NA\n007;;b\n", {"x": "number"})
    added = {"prediction": np.array([-0.5, 2.0]), "label": ["=a", "b"], "labels": [["p", "q"], []]}
    assert parse(write_csv_with(table, added)) == [
        ["x", "day", "Prediction", "prediction_2", "label", "labels"],
        ["1.200,50 €", "13/03/2024", "NA", "-0.5", "'=a", '["p","q"]'],
        ["007", "", "b", "2", "b", "[]"],
    ]


def test_no_rows_give_a_header_alone(read):
    assert write_csv_with(read("x\n", {"x": "number"}), {"prediction": np.empty(0)}) == b"x,prediction\n"


@pytest.mark.usefixtures("small_blocks")
def test_an_extended_table_keeps_every_column_and_the_order(store, cells, warned, tmp_path):
    table = store(json.dumps(ROWS))

    def compute(start, stop):
        ids = table.read(["id"], start, stop)["id"]
        return {
            "x": 2 * ids,
            "label": np.where(ids < 5, "low", "high"),
            "labels": [["a"] * (n == 200) for n in ids.tolist()],
        }

    fractions = []
    profile = append_columns(table, tmp_path / "scored", starmap(compute, table.ranges()), fractions.append)
    scored = StoredTable(tmp_path / "scored")
    assert cells(scored) == {
        **cells(table),
        "x_2": [2 * n for n in range(301)],
        "label": ["low"] * 5 + ["high"] * 296,
        "labels": [["a"] * (n == 200) for n in range(301)],
    }
    assert scored.profile == profile
    assert "'x' is now 'x_2'" in warned(scored)["column_renamed"]
    assert fractions == [128 / 301, 256 / 301, 1]
