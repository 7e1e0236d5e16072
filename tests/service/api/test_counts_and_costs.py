"""Counts, costs, trials and frequencies on public tables, through every route that takes a model."""

import csv
import io

import jsonschema
import numpy as np
import pytest
from pytest import approx

from tests.models.families.test_against_r import CASES, EXPECTED, as_in_r
from tests.models.support import public_table
from tests.support.calls import API, MODELS, example, ok, predict, refused, train


def scored(server, name, rows, **query):
    job = ok(server.post(f"{MODELS}/{name}/score", params={"wait": 100, **query}, json={"rows": rows}), 201)
    return list(csv.DictReader(io.StringIO(server.get(f"{API}/datasets/{job['result']['id']}/content").text)))


def infer(server, name, rows, **parameters):
    inputs = [
        own | {"shape": [len(rows), 1], "data": [row[own["name"]] for row in rows]}
        for own in ok(server.get(f"/v2/models/{name}"))["inputs"]
    ]
    reply = ok(server.post(f"/v2/models/{name}/infer", json={"inputs": inputs, "parameters": parameters}))
    return {own["name"]: own["data"] for own in reply["outputs"]}


@pytest.mark.parametrize("case", ["poisson", "negative_binomial", "gamma", "tweedie", "trials", "frequency"])
def test_every_route_agrees(server, name, case):
    table, options, more = CASES[case]
    columns = public_table("MASS", table)
    rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    rows = [{key: None if cell != cell else cell for key, cell in row.items()} for row in rows]
    version, path = train(server, name, rows=rows, **options | more), f"{MODELS}/{name}"
    found = {as_in_r(own["term"]): own["estimate"] for own in version["coefficients"]}
    assert found == approx(EXPECTED[case]["estimates"], rel=1e-6)

    query = {"explain": True} | ({} if version["classes"] else {"interval": 0.9})
    answers, shapes = predict(server, name, rows, **query)["predictions"], ok(server.get(f"{path}/schema"))
    jsonschema.validate(version["example"], shapes)
    jsonschema.validate(answers[0], shapes["$defs"]["prediction"])
    values = [own.get("value", own.get("label")) for own in answers]
    if not version["classes"]:
        assert [own["base"] + sum(own["contributions"].values()) for own in answers] == approx(values)
        assert all(0 <= own["lower"] <= own["value"] <= own["upper"] for own in answers)
        held = [
            own["lower"] <= row[version["target"]] <= own["upper"]
            for own, row in zip(answers, rows, strict=True)
        ]
        assert np.mean(held) > 0.85
    assert infer(server, name, rows, **query)["prediction"] == approx(values)
    assert ok(server.post(f"/v1/models/{name}:predict", json={"instances": rows}))["predictions"] == approx(
        values
    )
    cells = [own["prediction"] for own in scored(server, name, rows, **query)]
    assert list(map(type(values[0]), cells)) == approx(values)

    ok(
        server.post(
            f"{path}-copy/import", content=server.get(f"{path}/versions/1/export?format=json").content
        ),
        201,
    )
    assert predict(server, f"{name}-copy", rows, **query)["predictions"] == answers

    train(server, name, rows=rows, **options | more, alpha=100, folds=0)
    judged = ok(server.post(f"{path}/evaluate?version=1&against=2", json={"rows": rows}))
    assert judged["against"]["difference"] < 0
    for key in ("rows", "gini", "lift", judged["against"]["loss"]):
        assert judged["metrics"][key] == approx(version["metrics"]["train"][key]), key


def test_top_k_keeps_the_likeliest_classes_on_every_route(server, name, plane):
    train(server, name, example("fruit"), target="kind")
    rows = [{"grams": 170, "sugar": 11}, {"grams": 90, "sugar": 4}]
    whole = predict(server, name, rows)["predictions"]
    best = [sorted(own["probabilities"].items(), key=lambda pair: -pair[1])[:2] for own in whole]
    assert [
        list(own["probabilities"].items()) for own in predict(server, name, rows, top_k=2)["predictions"]
    ] == best
    assert predict(server, name, rows, top_k=9)["predictions"] == whole
    tensors = infer(server, name, rows, top_k=2)
    assert list(zip(tensors["top_classes"], tensors["top_probabilities"], strict=True)) == best[0] + best[1]
    reply = ok(
        server.post(f"/v1/models/{name}:predict", json={"instances": rows, "parameters": {"top_k": 2}})
    )
    assert reply["probabilities"] == list(map(dict, best))
    lines = scored(server, name, rows, top_k=2)
    assert [(own["top_2"], float(own["top_2_probability"])) for own in lines] == [own[1] for own in best]
    assert "probability_apple" not in lines[0]
    refused(
        server.post(f"{MODELS}/{plane}/predict?top_k=1", json=[{"a": 1, "b": 1, "c": "x"}]),
        422,
        "invalid_option",
    )
    assert server.post(f"{MODELS}/{name}/predict?top_k=0", json=rows).status_code == 422


def test_reasons_are_the_largest_contributions_on_every_route(server, name):
    corners = [(a, b, c) for a in (-1, 1) for b in (-1, 1) for c in (-1, 1)] * 3
    train(
        server,
        name,
        rows=[{"a": a, "b": b, "c": c, "y": a - 3 * b + 2 * c} for a, b, c in corners],
        target="y",
    )
    rows = [{"a": 1, "b": 1, "c": 1}, {"a": -1, "b": 0.1, "c": 0.25}]
    best = [[("b", approx(-3)), ("c", approx(2))], [("a", approx(-1)), ("c", approx(0.5))]]
    listed = [[{"feature": feature, "contribution": push} for feature, push in own] for own in best]
    answers = predict(server, name, rows, reasons=2)["predictions"]
    assert answers == [
        {"value": approx(value), "reasons": own} for value, own in zip((0, -0.8), listed, strict=True)
    ]
    jsonschema.validate(answers[0], ok(server.get(f"{MODELS}/{name}/schema"))["$defs"]["prediction"])
    tensors = infer(server, name, rows, reasons=2)
    assert (
        list(zip(tensors["reason_features"], tensors["reason_contributions"], strict=True))
        == best[0] + best[1]
    )
    reply = server.post(f"/v1/models/{name}:predict", json={"instances": rows, "parameters": {"reasons": 2}})
    assert ok(reply)["reasons"] == listed
    text = server.post(f"{MODELS}/{name}/predict?reasons=2", json=rows, headers={"Accept": "text/csv"}).text
    for lines in (csv.DictReader(io.StringIO(text)), scored(server, name, rows, reasons=2)):
        assert [(own["reason_2"], float(own["reason_2_contribution"])) for own in lines] == [
            own[1] for own in best
        ]
    assert server.post(f"{MODELS}/{name}/predict?reasons=0", json=rows).status_code == 422


def test_reasons_are_keyed_by_class_where_there_are_several_scores(server, name):
    train(server, name, example("fruit"), target="kind")
    rows = [{"grams": 170, "sugar": 11}]
    (answer,) = predict(server, name, rows, reasons=9, explain=True)["predictions"]
    ranked = {
        key: sorted(own.items(), key=lambda pair: -abs(pair[1]))
        for key, own in answer["contributions"].items()
    }
    assert {
        key: [tuple(reason.values()) for reason in own] for key, own in answer["reasons"].items()
    } == ranked
    assert infer(server, name, rows, reasons=1)["reason_features"] == [own[0][0] for own in ranked.values()]
    text = server.post(f"{MODELS}/{name}/predict?reasons=1", json=rows, headers={"Accept": "text/csv"}).text
    assert next(csv.DictReader(io.StringIO(text)))["reason[apple]_1"] == ranked["apple"][0][0]
