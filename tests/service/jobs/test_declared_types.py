"""What a file declares or spells is read the same in training and prediction."""

import io

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from pytest import approx

from fitserve import ApiError, Client
from tests.support.calls import codes

EFFECTS = [0, 5, 1] * 10


@pytest.fixture(scope="module")
def client(shared_server):
    with Client(shared_server.url) as own:
        yield own


def values(client, name, table):
    return [row["value"] for row in client.predict(name, table)["predictions"]]


def as_csv(folder, cells):
    pd.DataFrame({"a": cells, "b": 1}).to_csv(folder / "new.csv", index=False)
    return folder / "new.csv"


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_strings_of_digits_in_a_frame_are_categories(client, name, frame):
    client.train(
        name, frame({"a": ["10115", "20095", "80331"] * 10, "y": EFFECTS}), target="y", type="linear"
    )
    assert values(client, name, [{"a": "20095"}, {"a": 80331}]) == approx([5, 1])


@pytest.mark.parametrize("declared", [True, False])
def test_a_float32_category_is_found_in_either_width(client, name, declared):
    plain = pd.DataFrame({"a": np.float32([0.1, 0.2, 0.3] * 10), "y": EFFECTS})
    frame, options = (plain.astype({"a": "category"}), {}) if declared else (plain, {"categorical": ["a"]})
    version = client.train(name, frame, target="y", type="linear", **options)
    assert [row["term"] for row in version["coefficients"][1:]] == ["a=0.2", "a=0.3"]
    assert values(client, name, [{"a": 0.2}, {"a": float(np.float32(0.3))}]) == approx([5, 1])
    assert values(client, name, plain) == values(client, name, frame) == approx(EFFECTS)


@pytest.mark.parametrize(
    ("column", "cells", "warns"),
    [("area", ["11", "12", "13"], True), ("customer_id", [11, 12, 13], True), ("paid", [11, 12, 13], False)],
)
def test_a_slope_on_what_may_be_codes_is_warned_of(client, name, column, cells, warns):
    rows = [{column: cell, "y": y} for cell, y in zip(cells * 10, EFFECTS, strict=True)]
    version = client.train(name, rows, target="y", type="linear")
    messages = [own["message"] for own in version["warnings"] if own["code"] == "codes_as_numbers"]
    assert [
        all(f"`{word}`" in text for word in ("categorical", "group", "exclude")) for text in messages
    ] == [True] * warns
    assert "codes_as_numbers" not in codes(
        client.train(name, rows, target="y", type="linear", categorical=[column])
    )


def test_an_index_that_repeats_and_an_unreadable_column_are_left_out(client, name, tmp_path):
    frame = pd.DataFrame({"x": range(30), "photo": b"\xff", "y": np.arange(30) * 2.0}, index=[0, 1, 2] * 10)
    frame.to_parquet(tmp_path / "a")
    for options in ({}, {"exclude": ["photo"]}):
        version = client.train(name, tmp_path / "a", target="y", **options)
        assert [feature["name"] for feature in version["features"]] == ["x"]


@pytest.mark.parametrize(
    ("cells", "y", "new", "expected"),
    [
        (["1 mm", "2.5 mm", "4 mm"], [2, 5, 8], ["3 mm", "3.5"], [6, 7]),
        (["1,5 kg", "2,5 kg", "4 kg"], [3, 5, 8], ["2,500 kg", "1.000 kg"], [5, 2000]),
        (["0:01:00", "0:02:00", "0:04:00"], [1, 2, 4], ["1:00:00", "30"], [60, 0.5]),
        (["2024-01", "2024-02", "2024-03"], [0, 31, 60], ["2024 Q2", "Feb 2024"], [91, 31]),
    ],
)
def test_units_times_and_periods_are_read_alike_by_every_route(
    client, name, tmp_path, cells, y, new, expected
):
    pd.DataFrame({"a": cells * 4, "y": y * 4}).to_csv(tmp_path / "a.csv", index=False)
    client.train(name, tmp_path / "a.csv", target="y", type="linear", features=["a"])
    assert values(client, name, [{"a": cell} for cell in new]) == approx(expected)
    assert values(client, name, as_csv(tmp_path, new)) == approx(expected)
    client.download(client.score(name, client.upload(as_csv(tmp_path, new)))["id"], scored := io.BytesIO())
    assert pl.read_csv(scored.getvalue())["prediction"].to_list() == approx(expected)


@pytest.mark.parametrize("unit", [" mm", ""])
def test_another_unit_than_that_of_training_is_refused(client, name, tmp_path, unit):
    client.train(name, [{"a": f"{x}{unit}", "y": x / 2} for x in range(30)], target="y")
    file = as_csv(tmp_path, ["3 cm", "4 cm"])
    for table in ([{"a": "3 cm"}], file):
        with pytest.raises(ApiError, match="'3 cm' is not"):
            client.predict(name, table)
    with pytest.raises(ApiError, match="'3 cm' is not"):
        client.score(name, client.upload(file))


def test_periods_can_still_be_categories(client, name):
    frame = pd.DataFrame({"a": ["2024 Q1", "2024 Q2", "2024 Q3"] * 10, "y": EFFECTS})
    client.train(name, frame, target="y", type="linear", categorical=["a"])
    assert values(client, name, [{"a": "2024 Q2"}]) == approx([5])
