import io
import pickle
import socket
import subprocess
import sys
from datetime import date, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest
from pytest import approx

from fitserve import ApiError, Client, UnreachableError, replies
from service.registry.documents import Version
from tests.support.calls import ROOT, endless, line
from tests.support.servers import clean_environment

RECORDS = [
    {
        "x": row / 3,
        "zip": ["007", "7", "x"][row % 3],
        "day": date(2024, 1, 1) + timedelta(row**2),
        "v": [row % 4 / 7, row % 5 / 7],
        "y": 1 + 2 * row / 3 + 5 * (row % 3 == 1) + row**2 / 2 + 3 * (row % 4 / 7),
    }
    for row in range(30)
]


@pytest.fixture(scope="module")
def client(shared_server):
    with Client(shared_server.url) as own:
        yield own


def as_file(folder):
    pl.DataFrame(RECORDS).write_parquet(path := folder / "table.parquet")
    return path


TABLES = {
    "records": lambda _: iter(RECORDS),
    "path": as_file,
    "text path": lambda folder: str(as_file(folder)),
    "open file": lambda folder: io.BytesIO(as_file(folder).read_bytes()),
    "polars": lambda _: pl.DataFrame(RECORDS),
    "pandas": lambda _: pd.DataFrame(RECORDS, index=range(70, 100)).assign(
        v=lambda frame: frame["v"].map(np.array), day=lambda frame: pd.to_datetime(frame["day"]), read=1
    ),
}


@pytest.mark.parametrize("kind", TABLES)
def test_every_kind_of_table_trains_and_predicts(client, name, tmp_path, kind):
    version = client.train(
        name, TABLES[kind](tmp_path), target="y", features=["x", "zip", "day", "v"], folds=0
    )
    estimates = {row["term"]: row["estimate"] for row in version["coefficients"][1:]}
    assert estimates == approx({"x": 2, "zip=7": 5, "zip=x": 0, "day": 0.5, "v[0]": 3, "v[1]": 0}, abs=1e-9)
    predictions = client.predict(name, TABLES[kind](tmp_path), keep=["zip"])["predictions"]
    assert predictions == [{"value": approx(row["y"]), "keep": {"zip": row["zip"]}} for row in RECORDS]


def test_each_way_that_pandas_marks_a_gap_is_missing(client):
    frame = pd.DataFrame(
        {
            "float": [1.5, np.nan],
            "whole": pd.array([1, None], "Int64"),
            "text": ["a", None],
            "time": pd.to_datetime(["2024-03-01 10:00", None]),
            "flag": pd.array([True, None], "boolean"),
        }
    )
    found = [(column["type"], column["missing"]) for column in client.upload(frame)["columns"]]
    assert found == [(kind, 1) for kind in ("number", "number", "text", "date", "boolean")]


def test_a_models_life_and_the_types_of_its_replies(client, name):
    dataset, stages = client.upload(line(2)["rows"]), []
    first = client.train(name, dataset, target="y", alias="production", on_progress=stages.append)
    assert stages[-1]["status"] == "succeeded"
    client.train(name, line(3)["rows"], target="y")
    evaluation = client.evaluate(name, line(3)["rows"], version=2, against="production")
    assert evaluation["against"]["better"]
    assert list(client.evaluations(name, 2)) == [evaluation]
    alias = client.promote(name, 2, expected_version=1)
    assert (client.version(name)["version"], client.rollback(name)["version"]) == (2, 1)
    client.download(client.score(name, dataset, version=2)["id"], scored := io.BytesIO())
    assert pl.read_csv(scored.getvalue())["prediction"].to_list() == approx(list(range(0, 36, 3)))
    assert client.import_model(name, client.export(name))["coefficients"] == first["coefficients"]
    client.delete_version(name, 2)
    assert [version["version"] for version in client.versions(name)] == [3, 1]
    predictions = client.predict(name, [{"x": 99}])
    shapes = {
        replies.Dataset: dataset,
        replies.Version: first,
        replies.Job: stages[-1],
        replies.Evaluation: evaluation,
        replies.Alias: alias,
        replies.Predictions: predictions,
        replies.Notice: predictions["warnings"][0],
    }
    for shape, reply in shapes.items():
        assert shape.__required_keys__ <= reply.keys(), shape
    assert replies.Version.__optional_keys__ <= Version.model_fields.keys()
    client.delete_model(name)
    assert name not in [model["name"] for model in client.models()]


def test_errors_carry_their_code_and_places(client, name, plane):
    with pytest.raises(ApiError, match="column 'a'") as refusal:
        client.predict(plane, [{"a": "many", "b": 1, "c": "x"}])
    error = pickle.loads(pickle.dumps(refusal.value))
    assert (error.code, error.status, error.errors[0]["row"]) == ("invalid_cell", 422, 0)
    with pytest.raises(ApiError) as failure:
        client.train(name, [{"x": x, "y": x > 2} for x in range(6)], target="y", alpha=0)
    assert failure.value.code == "separation"
    options = endless()
    job = client.start_training(name, options.pop("rows"), **options)
    client.cancel(job["id"])
    with pytest.raises(ApiError, match="cancelled"):
        client.wait(job["id"])
    with pytest.raises(TypeError, match="one row in a list"):
        client.predict(plane, {"id": 1, "a": 1})


@pytest.mark.parametrize("version", ["..", "../../other", "1?x"])
def test_a_name_cannot_lead_to_another_route(client, plane, version):
    with pytest.raises(ApiError):
        client.delete_version(plane, version)
    assert client.version(plane, 1)["model"] == plane


def test_a_server_that_is_not_there_is_named():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"127.0.0.1:{closed.getsockname()[1]}"
        with Client(url) as client, pytest.raises(UnreachableError, match=url):
            client.model("m")


@pytest.mark.parametrize(
    ("script", "low", "high"),
    [
        ("prices", 0.93, 0.97),
        ("churn", 0.88, 0.92),
        ("tagging", 0.95, 1),
        ("pricing", 0.98, 1.02),
        ("forecast", 0.85, 0.97),
        ("scorecard", 0, 2.5),
    ],
)
def test_an_example_reaches_the_figure_that_it_aims_for(shared_server, script, low, high):
    environment = clean_environment() | {"FITSERVE_URL": shared_server.url}
    output = subprocess.check_output(
        [sys.executable, ROOT / "examples" / f"{script}.py"], env=environment, text=True
    )
    assert low < float(output.split()[-1]) < high


def test_the_weekly_example_notices_the_shift_and_promotes_once(shared_server):
    environment = clean_environment() | {"FITSERVE_URL": shared_server.url}
    output = subprocess.check_output(
        [sys.executable, ROOT / "examples" / "weekly.py"], env=environment, text=True
    )
    weeks = output.split("Week ")[1:]
    assert ["worse_than_validation" in week for week in weeks] == [False] * 4 + [True] + [False] * 3
    assert ["version 2, log loss" in week for week in weeks] == [False] * 5 + [True] * 3
    assert "Alias 'production' moved. On 2,000 held-out rows" in weeks[4]
    assert float(output.split()[-1]) == approx(0.7, abs=0.05)
