"""The real Triton and KServe clients get the native route's numbers. Only CI installs them."""

import json
import os
import subprocess
from math import nan
from pathlib import Path

import pytest

from tests.support.calls import example, line, predict, train
from tests.support.environments import install_apart
from tests.support.in_process import InProcessServer

pytestmark = pytest.mark.skipif(os.environ.get("CI") != "true", reason="Slow; set CI=true to run it.")

FOLDER = Path(__file__).with_name("protocol_clients")
CLIENTS = ["triton binary", "triton json", "triton gzip", "triton deflate", "kserve binary", "kserve json"]


def by_name(model, **columns):
    inputs = [
        {"name": name, "datatype": datatype, "data": [[value] for value in values]}
        for name, (datatype, values) in columns.items()
    ]
    rows = zip(*(values for _, values in columns.values()), strict=True)
    return {
        "model": model,
        "version": "1",
        "inputs": inputs,
        "rows": [dict(zip(columns, row, strict=True)) for row in rows],
    }


def in_order(model, names, datatype, rows):
    return {
        "model": model,
        "version": "1",
        "inputs": [{"name": "input-0", "datatype": datatype, "data": rows}],
        "rows": [dict(zip(names, row, strict=True)) for row in rows],
    }


CASES = [
    by_name(
        "houses",
        district=("BYTES", ["harbour", "Zürich", ""]),
        area=("FP64", [90.1, nan, 60]),
        age=("INT32", [12, 40, 3]),
    ),
    by_name(
        "churn",
        months=("INT64", [5, 50]),
        complaints=("UINT8", [4, 0]),
        plan=("BYTES", ["monthly", "yearly"]),
    ),
    in_order("fruit", ["grams", "sugar"], "FP32", [[170, 11.5], [110, 4.25], [80, 12]]),
    in_order("moods", ["tempo", "energy"], "FP64", [[160, 0.9], [70, 0.1]]),
    in_order("line", ["x"], "FP64", [[1.5]]),
]


@pytest.fixture(scope="module")
def clients_python(tmp_path_factory):
    return install_apart(tmp_path_factory.mktemp("clients"), FOLDER / "requirements.txt")


@pytest.fixture(scope="module")
def asked(clients_python, tmp_path_factory):
    """What the clients received with a predict key, and the native replies to the same rows."""
    with InProcessServer(
        tmp_path_factory.mktemp("server"), admin_keys="admin", predict_keys="caller"
    ) as server:
        client = server.client
        client.headers["Authorization"] = "Bearer admin"
        train(client, "houses", example("houses"), target="price")
        train(client, "churn", example("customers"), target="left")
        train(client, "fruit", example("fruit"), target="kind")
        train(client, "moods", example("songs"), target="moods", separator="|")
        train(client, "line", **line(2))
        rows = [json.loads(json.dumps(case["rows"]), parse_constant=lambda _: None) for case in CASES]
        native = [predict(client, case["model"], own) for case, own in zip(CASES, rows, strict=True)]
        command = [clients_python, "-I", FOLDER / "ask.py", server.url, "caller"]
        return json.loads(subprocess.check_output(command, input=json.dumps(CASES), text=True)), native


def as_outputs(predictions):
    if "value" in predictions[0]:
        return {"prediction": [[p["value"]] for p in predictions]}
    return {
        "prediction": [
            [p["label"]] if "label" in p else [key in p["labels"] for key in p["probabilities"]]
            for p in predictions
        ],
        "probabilities": [list(p["probabilities"].values()) for p in predictions],
    }


@pytest.mark.parametrize("client", CLIENTS)
def test_a_v2_client_gets_the_native_numbers_and_warnings(asked, client):
    received, native = asked
    assert len(native[0]["warnings"]) == 3
    for answers, reply in zip(received["answers"], native, strict=True):
        assert answers[client]["outputs"] == as_outputs(reply["predictions"])
        assert json.loads((answers[client]["parameters"] or {}).get("warnings", "[]")) == reply["warnings"]


def test_the_v1_client_gets_the_native_numbers(asked):
    received, native = asked
    for answer, reply in zip(received["v1"], native, strict=True):
        assert answer["predictions"] == [next(iter(p.values())) for p in reply["predictions"]]
        assert answer.get("probabilities", []) == [
            p["probabilities"] for p in reply["predictions"] if "value" not in p
        ]


def test_triton_reads_a_models_configuration(asked):
    default, first = asked[0]["configs"]
    assert default == first and (first["name"], first["max_batch_size"]) == ("houses", 0)
    types = {tensor["name"]: tensor["data_type"] for tensor in first["input"]}
    assert types == {"district": "TYPE_STRING", "area": "TYPE_FP64", "age": "TYPE_FP64"}
    assert first["output"] == [{"name": "prediction", "data_type": "TYPE_FP64", "dims": [-1, 1]}]


def test_the_clients_read_health_and_errors(asked):
    received, _ = asked
    assert (received["server"], received["up"], received["absent"]) == ("fitserve", [True] * 8, [False] * 3)
    for client in ("triton", "kserve"):
        assert received["errors"][client].startswith("There is no model 'absent'.")
