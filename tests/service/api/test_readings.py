"""A cell means the same in training and in prediction, by every route."""

import csv
import io
import json
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from pytest import approx

from tests.support.calls import API, MODELS, codes, ok, predict, refused, train


def as_csv(rows):
    text = io.StringIO()
    writer = csv.DictWriter(text, list(rows[0]), lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def learn(server, name, rows, **options):
    return train(server, name, {"file": as_csv(rows)}, **{"target": "y", "folds": 0, **options})


def upload(server, content, **read):
    return ok(server.post(f"{API}/datasets", files={"file": content}, data=read), 201)["id"]


def score(server, name, **request):
    return ok(server.post(f"{MODELS}/{name}/score?wait=60", **request), 201)["result"]


def content_of(server, dataset, format="csv"):
    return server.get(f"{API}/datasets/{dataset['id']}/content?format={format}")


def by_every_route(server, name, rows, **read):
    """For each route, its predictions and the codes of its warnings."""
    file, url = {"file": as_csv(rows)}, f"{MODELS}/{name}/predict"
    found = {}
    for route, request in {
        "query": {"json": {"rows": rows}, "params": read},
        "body": {"json": {"rows": rows, **read}},
        "file": {"files": file, "data": read},
    }.items():
        reply = ok(server.post(url, **request))
        found[route] = [own["value"] for own in reply["predictions"]], codes(reply)
    for route, request in {
        "scored rows": {"json": {"rows": rows, **read}},
        "scored file": {"files": file, "data": read},
        "dataset": {"json": {"dataset": upload(server, as_csv(rows), **read)}},
        "dataset of rows": {
            "json": {"dataset": ok(server.post(f"{API}/datasets", json={"rows": rows, **read}), 201)["id"]}
        },
    }.items():
        scored = score(server, name, **request)
        answers = content_of(server, scored, "json").json()["rows"]
        found[route] = [row["prediction"] for row in answers], codes(scored)
    reply = ok(server.post(f"/v1/models/{name}:predict", json={"instances": rows, "parameters": read}))
    found["v1"] = reply["predictions"], codes(reply.get("parameters", {"warnings": []}))
    inputs = [
        {"name": key, "datatype": "BYTES", "shape": [len(rows)], "data": [str(row[key]) for row in rows]}
        for key in rows[0]
    ]
    reply = ok(server.post(f"/v2/models/{name}/infer", json={"inputs": inputs, "parameters": read}))
    warnings = json.loads(reply.get("parameters", {}).get("warnings", "[]"))
    found["v2"] = reply["outputs"][0]["data"], codes({"warnings": warnings})
    return found


def check(server, name, cells, expected, warning=None, **read):
    for route, (values, warned) in by_every_route(server, name, [{"x": x} for x in cells], **read).items():
        assert values == approx(expected, abs=1e-6), route
        assert warning is None or warning in warned, route


def test_a_marker_of_training_is_missing_unless_the_request_has_its_own(server, name):
    rows = [{"x": x, "y": 2 * x} for x in (10, 20, 30)] + [{"x": -1, "y": 40}]
    version = learn(server, name, rows, missing_values="-1")
    reading = {"missing_values": ["-1"], "decimal": None, "day_first": None, "unit": None}
    assert version["readings"] == {"x": reading, "y": reading}
    check(server, name, [-1, 5], [40, 10], "missing_filled")
    check(server, name, ["-1.0", "NA"], [40, 40], "missing_filled")
    check(server, name, [-1, 5], [-2, 40], missing_values="5")
    export = server.get(f"{MODELS}/{name}/versions/1/export").content
    assert ok(server.post(f"{MODELS}/{name}/import", content=export), 201)["readings"] == version["readings"]
    assert predict(server, name, [{"x": -1}], version=2)["predictions"][0]["value"] == approx(40)


def test_na_that_was_a_country_stays_one(server, name):
    rows = [{"x": x, "y": y} for x, y in {"NA": 9, "ZA": 1, "NO": 2}.items()] * 2
    learn(server, name, rows, missing_values="[]")
    for route, answer in by_every_route(server, name, [{"x": "NA"}, {"x": "ZA"}]).items():
        assert answer == (approx([9, 1]), []), route


def test_the_decimal_mark_of_training_settles_only_what_a_cell_leaves_open(server, name):
    learn(
        server,
        name,
        [{"x": "1.250,5", "y": "1250,5"}, {"x": "1", "y": "1"}, {"x": "9", "y": "9"}],
        decimal=",",
    )
    check(server, name, ["2.500"], [2500], "ambiguous_numbers")
    check(server, name, ["2.5", "2.500", "2,5", "2,500"], [2.5, 2500, 2.5, 2.5], "ambiguous_numbers")
    check(server, name, ["2.500"], [2.5], decimal=".")
    for cells, expected in ([2.125, "2.125", "2,5"], [2.125, 2125, 2.5]), ([2.125], [2.125]):
        found = by_every_route(server, name, [{"x": x} for x in cells])
        for route in ("body", "scored rows", "dataset of rows", "v1"):  # Those where a number is no text.
            assert found[route][0] == approx(expected), route


def days(count):
    return [date(2024, 1, 1) + timedelta(days=9 * step) for step in range(count)]


def test_the_order_of_day_and_month_is_that_of_training(server, name):
    rows = [{"x": f"{day:%d/%m/%Y}", "y": day.timetuple().tm_yday} for day in days(9)]
    learn(server, name, rows, features="x")
    check(server, name, ["03/04/2024"], [94])
    check(server, name, ["03/04/2024", "25/04/2024"], [94, 116])
    check(server, name, ["03/04/2024", "04/25/2024"], [94, 116])
    check(server, name, ["03/04/2024"], [64], day_first=False)


def test_an_order_that_training_never_showed_is_not_guessed_in_silence(server, name):
    learn(server, name, [{"x": day, "y": day.timetuple().tm_yday} for day in days(9)], features="x")
    url = f"{MODELS}/{name}/predict"
    reply = ok(server.post(url, content="x\n03/04/2024\n25/04/2024\n"))
    assert (reply["predictions"][0]["value"], codes(reply)[0]) == (approx(94), "ambiguous_dates")
    refused(server.post(url, json={"rows": [{"x": "03/04/2024"}]}), 422, "invalid_cell")


def test_a_text_feature_gets_the_spelling_of_a_column_of_numbers(server, name):
    learn(server, name, [{"x": x, "y": y} for x, y in {"1.1": 1, "1.10": 5, "beta": 9}.items()] * 2)
    check(server, name, ["1.1", "1.10"], [1, 5])


@pytest.mark.parametrize(
    ("cells", "levels"),
    [
        (["1.1", "1.10", "1E2", "100"], ["1.1", "1.10", "100", "1E2"]),
        (["1.1", "1.10", "1", "1.0"], ["1", "1.1", "1.10"]),
        (["1", "2.50", "3", "3.0"], [1, 2.5, 3]),
    ],
)
def test_a_category_of_numbers_has_a_level_for_each_spelling(server, name, cells, levels):
    y = [1, 2, 4, 8 if len(levels) == 4 else 4]
    rows = [{"x": x, "y": own} for x, own in zip(cells, y, strict=True)] * 2
    assert learn(server, name, rows, categorical="x")["features"][0]["levels"] == levels
    check(server, name, cells, y)


def test_score_gives_back_what_it_did_not_compute(server, plane):
    others = {"phone": "+4712345678", "country": "NA", "release": "1.10", "fee": "$1,200", "paid": "TRUE"}
    row = {"a": "1.50", "b": "2", "c": "x ", **others, "day": "1 Mar 2024"}
    sent = as_csv([row, row | {"country": "ZA"}])
    echoed = server.post(f"{MODELS}/{plane}/predict", content=sent, headers={"Accept": "text/csv"}).text
    for request in ({"content": sent}, {"json": {"dataset": upload(server, sent)}}):
        scored = score(server, plane, **request)
        for text in (echoed, content_of(server, scored).text):
            assert [line.rpartition(",")[0] for line in text.splitlines()] == sent.splitlines()
        typed = row | {"a": 1.5, "b": 2, "c": "x", "release": 1.1, "prediction": approx(-2)}
        assert content_of(server, scored, "json").json()["rows"][0] == typed
        assert pl.read_parquet(content_of(server, scored, "parquet").content).to_dicts()[0] == typed


@pytest.mark.parametrize("others", [0, 9])
def test_a_target_that_differs_only_in_case_is_told_of_keep_case(server, name, others):
    rows = [{"x": x, "y": y, "w": 1} for x, y in enumerate(["AA", "Aa", "aa"] * 3)]
    rows += [{"x": 1, "y": f"other {number}", "w": 0} for number in range(others)]
    reply = server.post(f"{MODELS}/{name}/train?wait=60", json={"rows": rows, "target": "y", "weights": "w"})
    assert "`keep_case`" in refused(reply, 422, "constant_target")["detail"]


def test_two_versions_are_each_judged_by_their_own_readings(server, name):
    rows = [{"x": x, "y": 2 * x} for x in (10, 20, 30)]
    learn(server, name, rows, missing_values="-1")
    learn(server, name, rows)
    url = f"{MODELS}/{name}/evaluate?version=1&against=2"
    reply = ok(server.post(url, content="x,y\n-1,40\n-1,40\n"))
    assert (reply["metrics"]["rmse"], reply["against"]["metrics"]["rmse"]) == approx((0, 42), abs=1e-9)


@pytest.mark.parametrize("seed", range(6))
def test_any_reading_gives_the_fitted_values_by_any_route_and_beside_any_rows(server, name, seed):
    random, count = np.random.default_rng(seed), 40
    decimal, day_first = ".,"[seed % 2], seed % 4 < 2
    marker = str(random.choice(["-1", "-999", "unknown", f"-9{decimal}5", "NA"]))
    marks = str.maketrans(".,", ",." if decimal == "," else ".,")
    amounts = np.where(
        random.random(count) < 0.5, random.integers(1000, 9999, count), random.integers(8, 99, count) / 8
    )
    when = [days(40)[step] for step in random.permutation(count)]
    lands = random.choice([land for land in ("NA", "ZA", "null") if land != marker], count).astype(object)
    lands[5:8] = marker  # Too few for a term of their own.
    weights, y = random.integers(1, 4, count).astype(float), random.integers(0, 5000, count).astype(float)
    amounts[:3], y[3], weights[4] = np.nan, np.nan, np.nan

    def spell(number):
        return marker if np.isnan(number) else f"{number:,g}".translate(marks)

    rows = [
        {"amount": spell(a), "day": f"{d:%d/%m/%Y}" if day_first else f"{d:%m/%d/%Y}", "land": str(land)}
        | {"w": spell(w), "y": spell(own)}
        for a, d, land, w, own in zip(amounts, when, lands, weights, y, strict=True)
    ]
    read = {"missing_values": marker} | ({"decimal": decimal, "day_first": day_first} if seed % 3 else {})
    learn(server, name, rows, features=["amount", "day", "land"], weights="w", **read)

    # Weighted least squares, in which a missing cell stands at its column's weighted mean.
    used = np.isfinite(y * weights)
    X = np.c_[amounts, [(day - when[0]).days for day in when], lands[:, None] == sorted({*lands} - {marker})]
    X[lands == marker, 2:] = np.nan
    for column in X.T:
        known = used & np.isfinite(column)
        column[np.isnan(column)] = np.average(column[known], weights=weights[known])
    root = weights[used] ** 0.5
    fitted = X @ np.linalg.lstsq(X[used] * root[:, None], y[used] * root)[0]

    for chosen in (np.arange(count), random.choice(count, 3, replace=False)):
        for route, (values, _) in by_every_route(server, name, [rows[row] for row in chosen]).items():
            assert values == approx(fitted[chosen], rel=1e-8), route
    for row, value in zip(rows[:12], fitted, strict=False):
        alone = ok(server.post(f"{MODELS}/{name}/predict", content=as_csv([row])))
        assert alone["predictions"][0]["value"] == approx(value, rel=1e-8)
    rmse = np.average((fitted - y)[used] ** 2, weights=weights[used]) ** 0.5
    for request in ({"content": as_csv(rows)}, {"json": {"dataset": upload(server, as_csv(rows))}}):
        assert ok(server.post(f"{MODELS}/{name}/evaluate", **request))["metrics"]["rmse"] == approx(rmse)
