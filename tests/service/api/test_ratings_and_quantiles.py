"""The types `ordinal` and `quantile`, through every way of asking."""

import csv
import io
import json

import jsonschema
import pytest
from pytest import approx
from typer.testing import CliRunner

from fitserve import Client
from fitserve.cli import app
from service.api.openapi.shapes import PredictReply
from tests.models.support import simulate
from tests.support.calls import API, MODELS, ok, predict, refused, train

ORDER = ["poor", "fair", "good", "great"]
ROWS = [{"x": -1.5}, {"x": 0.5}]


def as_csv(kind):
    X, y = simulate(kind, 200, 1)
    cells = [ORDER[own] for own in y] if kind == "ordinal" else y
    return "x,y\n" + "".join(
        f"{x},{own}\n" for x, own in zip((X[:, 0] - X.mean()) / X.std(), cells, strict=True)
    )


@pytest.mark.parametrize(
    ("kind", "options", "field", "column", "keys"),
    [
        ("ordinal", {"order": ORDER}, "probabilities", "probability", ORDER),
        ("quantile", {"quantiles": ["0.75", "0.25"]}, "quantiles", "quantile", ["0.25", "0.75"]),
        ("quantile", {"quantiles": "0.9"}, "quantiles", "quantile", ["0.9"]),
    ],
)
def test_every_route_gives_the_same_answers(server, name, kind, options, field, column, keys):
    train(server, name, {"file": ("a.csv", as_csv(kind))}, target="y", type=kind, **options)
    reply = predict(server, name, ROWS, explain=True)
    PredictReply.model_validate(reply)
    schema = ok(server.get(f"{MODELS}/{name}/schema"))["$defs"]["prediction"]
    jsonschema.validate(reply["predictions"][0], schema)
    assert field in schema["required"]
    assert list(reply["predictions"][0][field]) == keys
    expected = [value for own in reply["predictions"] for value in own[field].values()]

    first = ok(server.post(f"/v1/models/{name}:predict", json={"instances": ROWS}))
    assert first[field] == [own[field] for own in reply["predictions"]]
    tensor = {"name": "x", "datatype": "FP64", "shape": [2, 1], "data": [own["x"] for own in ROWS]}
    outputs = ok(server.post(f"/v2/models/{name}/infer", json={"inputs": [tensor]}))["outputs"]
    assert [(own["name"], own["shape"]) for own in outputs] == [
        ("prediction", [2, 1]),
        (field, [2, len(keys)]),
    ]
    assert outputs[1]["data"] == approx(expected)

    scored = ok(server.post(f"{MODELS}/{name}/score?wait=100", json=ROWS), 201)["result"]
    table = csv.DictReader(io.StringIO(server.get(f"{API}/datasets/{scored['id']}/content").text))
    assert [float(row[f"{column}_{key}"]) for row in table for key in keys] == approx(expected)
    refused(server.post(f"{MODELS}/{name}/predict?interval=0.9", json=ROWS), 422, "invalid_option")


def test_the_command_and_the_client_take_lists(server, name, tmp_path):
    def run(kind, *flags):
        (path := tmp_path / "a.csv").write_text(as_csv(kind))
        arguments = ["train", str(path), "--name", name, "--target", "y", "--type", kind, *flags]
        result = CliRunner().invoke(app, arguments, env={"FITSERVE_URL": str(server.base_url)})
        assert result.exit_code == 0, result.output
        return result.output

    assert "(cut fair|good)" in run("ordinal", "--set", f"order={json.dumps(ORDER)}")
    assert "coverage, held out" in run("quantile", "--set", "quantiles=[0.2, 0.5]")
    with Client(str(server.base_url)) as client:
        (found,) = client.predict(name, ROWS[:1])["predictions"]
    assert found["quantiles"]["0.2"] < found["quantiles"]["0.5"] == found["value"]
