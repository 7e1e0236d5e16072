import csv
import gzip
import io
import json
import math

import jsonschema
import pytest
from pytest import approx

from tests.support.calls import AS_CURL_D, MODELS, codes, example, ok, predict, refused, train

ROW = {"a": 2, "b": 1, "c": "1"}  # 1 + 4 - 3 + 10
CSV = {"Accept": "text/csv"}


def values(reply):
    return [prediction["value"] for prediction in reply["predictions"]]


def table_of(response):
    assert response.headers["content-type"].startswith("text/csv"), response.text
    return list(csv.DictReader(io.StringIO(response.text)))


@pytest.fixture
def url(plane):
    return f"{MODELS}/{plane}/predict"


@pytest.fixture(scope="module")
def leaving(server):
    return train(server, "leaving", example("customers"), target="left")


@pytest.mark.parametrize(
    "body",
    [
        {"json": {"rows": [ROW]}},
        {"json": [ROW]},
        {"json": {"rows": [{"c": "1", "extra": {"x": []}, "b": 1, "a": 2}]}},
        {"json": {"rows": [{" A ": 2, "B": 1, "c": "1"}]}},
        {"json": {"rows": [{"a": "2", "b": 1.0, "c": 1}]}},
        {"json": {"rows": [{**ROW, "c": 1.0, "A": 99}]}},
        {"json": {"columns": ["c", "id", "B", "a"], "rows": [["1", 7, 1, 2]]}},
        {"content": json.dumps({"rows": [ROW]})},
        {
            "content": json.dumps({"rows": [ROW]}),
            "headers": AS_CURL_D,
        },
        {"content": json.dumps(ROW), "headers": {"Content-Type": "application/x-ndjson"}},
        {"content": "c,b,a\n1,1,2\n"},
        {"content": gzip.compress(b"a,b,c\n2,1,1\n")},
        {"content": "2;1;1\n".join(["a;b;c\n", ""]).encode("utf-16"), "params": {"encoding": "utf-16"}},
        {"files": {"file": ("t.csv", "a|b|c\n2|1|1\n")}, "data": {"delimiter": "|", "version": "1"}},
    ],
)
def test_every_form_of_a_row_gives_the_same_prediction(server, url, body):
    response = server.post(url, **body)
    assert values(ok(response)) == approx([12])
    assert response.headers["Fitserve-Version"] == "1"


def test_json_lines_need_no_content_type(server, url):
    assert values(ok(server.post(url, content=f"{json.dumps(ROW)}\n" * 2))) == approx([12, 12])


def test_a_model_of_whole_numbers_takes_any_number_and_fills_null(server, url):
    rows = ", ".join(f'{{"a": {a}, "b": 0, "c": "x"}}' for a in ["2.5", "3", '"3"', "null", "NaN"])
    reply = ok(server.post(url, content=f'{{"rows": [{rows}]}}'))
    assert values(reply) == approx([6, 7, 7, 6, 6])  # The mean of a is 2.5.
    assert [(w["code"], w["column"], w["count"], w["rows"]) for w in reply["warnings"]] == [
        ("missing_filled", "a", 2, [3, 4])
    ]


@pytest.mark.parametrize(("cells", "expected"), [(["01", "1"], [1, 11]), (["01"], [1]), (["1"], [11])])
def test_a_file_is_read_by_the_models_types(server, plane, url, cells, expected):
    as_file = server.post(url, content="a,b,c\n" + "".join(f"0,0,{cell}\n" for cell in cells))
    as_json = predict(server, plane, [{"a": 0, "b": 0, "c": cell} for cell in cells])
    assert values(ok(as_file)) == values(as_json) == approx(expected)


def test_a_new_level_scores_as_the_average_with_a_warning(server, plane):
    reply = predict(server, plane, [{"a": 0, "b": 0, "c": "new"}])
    assert values(reply) == approx([1 + 10 / 3])
    assert codes(reply) == ["unseen_level"]


def test_a_value_far_outside_training_is_warned_of(server, plane):
    assert codes(predict(server, plane, [{**ROW, "a": 1000}])) == ["extrapolation"]


def test_a_misspelt_key_is_refused_with_the_spelling_that_was_sent(server, url):
    response = server.post(url, json={"rows": [ROW, {"aa": 2, "b": 1, "c": "1"}]})
    problem = refused(response, 422, "missing_feature")
    assert "'aa'" in problem["detail"]
    assert [(place["row"], place["column"]) for place in problem["errors"]] == [(1, "a")]
    refused(server.post(url, content="aa,b,c\n2,1,1\n"), 422, "missing_feature")


def test_one_key_never_stands_for_two_features(server, name):
    train(server, name, target="y", rows=[{"x": i % 3, "X": i % 5, "y": i % 3 - i % 5} for i in range(30)])
    assert values(predict(server, name, [{"X": 1, "x": 2}])) == approx([1])
    for body in ({"json": {"rows": [{"x": 2}]}}, {"content": "x\n2\n"}):
        refused(server.post(f"{MODELS}/{name}/predict", **body), 422, "missing_feature")


@pytest.mark.parametrize("cell", ["1e999", "-Infinity", "true", "{}", '"abc"', '"inf"', "[1]", "9" * 400])
def test_what_is_not_a_number_is_refused_with_its_place(server, url, cell):
    response = server.post(url, content=f'{{"rows": [{json.dumps(ROW)}, {{"a": 1, "b": {cell}, "c": "x"}}]}}')
    problem = refused(response, 422, "invalid_cell")
    assert [(place["row"], place["column"]) for place in problem["errors"]] == [(1, "b")]


def test_a_bad_cell_in_a_file_is_refused_with_its_line(server, url):
    problem = refused(server.post(url, content="a,b,c\n2,1,1\n2,abc,1\n"), 422, "invalid_cell")
    assert [(place["line"], place["column"]) for place in problem["errors"]] == [(3, "b")]


def test_overflow_is_refused(server, name):
    train(server, name, target="y", degree=3, rows=[{"x": x, "y": x**3} for x in range(12)])
    refused(server.post(f"{MODELS}/{name}/predict", json={"rows": [{"x": 1e300}]}), 422, "out_of_range")


def test_a_file_that_lost_its_line_ends_is_not_taken_for_an_empty_one(server, url):
    refused(server.post(url, content="a,b,c,y2,1,1,12", headers=AS_CURL_D), 422, "invalid_request")


def test_no_rows_give_no_predictions(server, plane, url):
    assert predict(server, plane, [], keep="id", interval=0.9, explain=True)["predictions"] == []
    assert ok(server.post(url, content="a,b,c\n"))["predictions"] == []


@pytest.mark.parametrize(
    ("body", "status", "code"),
    [
        ("", 422, "invalid_request"),
        ('{"rows": [', 400, "malformed_body"),
        ('{"rows": [{"a": "\\ud800"}]}', 400, "malformed_body"),
        ("[" * 5000, 422, "nested_too_deep"),
        (json.dumps(ROW), 422, "invalid_request"),
        ('{"rows": [[2, 1, "1"]]}', 422, "invalid_request"),
        ('{"rows": [null]}', 422, "invalid_request"),
        ('{"rows": [], "version": 2}', 422, "invalid_request"),
        ('{"columns": ["a", "b", "c"], "rows": [[2, 1]]}', 422, "invalid_request"),
        ('{"columns": ["a", "b", "c", "a"], "rows": [[2, 1, "1", 3]]}', 422, "invalid_request"),
        ('{"columns": [["a"]], "rows": [[2]]}', 422, "invalid_request"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_body_of_the_wrong_shape_is_refused(server, url, body, status, code):
    refused(server.post(url, content=body), status, code)


@pytest.mark.parametrize(
    ("query", "status", "code"),
    [
        ("verison=1", 422, "unknown_option"),
        ("version=", 422, "invalid_request"),
        ("version=1&version=2", 422, "invalid_option"),
        ("version=9", 404, "version_not_found"),
        ("version=staging", 404, "alias_not_found"),
        ("interval=95", 422, "invalid_request"),
        ("interval=nan", 422, "invalid_request"),
        ("threshold=0.3", 422, "invalid_option"),
        ("keep=id", 422, "unknown_column"),
        ("delimiter=tab", 422, "invalid_request"),
    ],
)
def test_a_query_that_cannot_be_honoured_is_refused(server, url, query, status, code):
    refused(server.post(f"{url}?{query}", json={"rows": [ROW]}), status, code)


def test_the_label_agrees_with_the_threshold_in_force(server, leaving):
    rows = [{"months": months, "complaints": 3, "plan": "monthly"} for months in range(1, 60, 4)]
    for query, threshold in [({}, 0.5), ({"threshold": 0.8}, 0.8)]:
        predictions = predict(server, "leaving", rows, **query)["predictions"]
        assert {prediction["label"] for prediction in predictions} == {"yes", "no"}
        for prediction in predictions:
            assert sum(prediction["probabilities"].values()) == approx(1)
            assert (prediction["label"] == "yes") == (prediction["probabilities"]["yes"] > threshold)


@pytest.mark.parametrize(("low", "high", "keys"), [(False, True, ["false", "true"]), (0, 1, ["0", "1"])])
def test_a_label_keeps_its_json_type(server, name, low, high, keys):
    train(
        server, name, target="y", rows=[{"x": x, "y": high if x + x % 3 * 4 > 14 else low} for x in range(20)]
    )
    [prediction] = predict(server, name, [{"x": 19}])["predictions"]
    assert (type(prediction["label"]), prediction["label"]) == (type(high), high)
    assert list(prediction["probabilities"]) == keys


def test_contributions_add_up_to_the_log_odds(server, leaving):
    [prediction] = predict(server, "leaving", leaving["example"]["rows"][:1], explain=True)["predictions"]
    chance = prediction["probabilities"]["yes"]
    assert list(prediction["contributions"]) == ["months", "complaints", "plan"]
    assert prediction["base"] + sum(prediction["contributions"].values()) == approx(
        math.log(chance / (1 - chance))
    )


def test_an_interval_uses_the_rows_weight_if_it_is_sent(server, name):
    train(
        server,
        name,
        target="y",
        weights="w",
        rows=[{"x": x, "y": x + x % 3, "w": 1 + x % 2} for x in range(30)],
    )
    rows = [{"x": 5}, {"x": 5, "w": 1}, {"x": 5, "W": 4}]
    plain, one, heavy = predict(server, name, rows, interval=0.9)["predictions"]

    def noise_variance(p):
        return (p["upper"] - p["value"]) ** 2 - (p["mean_upper"] - p["value"]) ** 2

    assert plain == approx(one)
    assert noise_variance(heavy) == approx(noise_variance(one) / 4)
    as_file = server.post(f"{MODELS}/{name}/predict?interval=0.9", content="w,x\n4,5\n")
    assert ok(as_file)["predictions"] == [approx(heavy)]


def test_vectors_booleans_and_dates_come_as_json_or_in_a_file(server, name):
    rows = [
        {
            "v": [i % 3, i % 4],
            "on": i % 5 == 0,
            "day": f"2024-01-{i + 1:02}",
            "y": i % 3 - i % 4 + 7 * (i % 5 == 0) + i,
        }
        for i in range(30)
    ]
    train(server, name, target="y", type="linear", features=["v", "on", "day"], rows=rows)
    url = f"{MODELS}/{name}/predict"
    row = {"v": [2, 0.5], "on": True, "day": "2024-01-11"}
    assert values(predict(server, name, [row])) == approx([18.5])
    assert values(ok(server.post(url, content='v,on,day\n"[2, 0.5]",TRUE,11 Jan 2024\n'))) == approx([18.5])
    unknown = values(predict(server, name, [{**row, "v": None}]))
    assert values(ok(server.post(url, content="v,on,day\n,true,2024-01-11\n"))) == approx(unknown)
    for vector in ([1], [1, 2, 3], [1, True], 5):
        refused(server.post(url, json={"rows": [{**row, "v": vector}]}), 422, "invalid_cell")
    refused(server.post(url, content='v,on,day\n"[1, 2, 3]",true,2024-01-11\n'), 422, "invalid_cell")


def test_keep_echoes_input_fields(server, plane, url):
    reply = predict(server, plane, [{**ROW, "id": 2**70}, ROW], keep=["id", "a"])
    assert [p["keep"] for p in reply["predictions"]] == [{"id": 2**70, "a": 2}, {"id": None, "a": 2}]
    reply = ok(server.post(url, params={"keep": "id"}, content="id,a,b,c\n007,2,1,1\n"))
    assert reply["predictions"][0]["keep"] == {"id": "007"}


@pytest.mark.parametrize(
    "body",
    [
        {"content": "note,a,b,c\n=1+1,-2,1,new\n"},
        {"json": {"rows": [{"note": "=1+1", "a": -2, "b": 1, "c": "new"}]}},
    ],
)
def test_csv_gives_the_input_and_then_the_predictions(server, url, body):
    response = server.post(url, params={"interval": 0.9}, headers=CSV, **body)
    [row] = table_of(response)
    assert list(row) == ["note", "a", "b", "c", "prediction", "prediction_lower", "prediction_upper"]
    assert (row["note"], row["a"], float(row["prediction"])) == ("'=1+1", "-2", approx(-6 + 10 / 3))
    assert "unseen_level" in response.headers["Fitserve-Warnings"]


@pytest.mark.parametrize(
    ("accept", "kind"),
    [
        ("*/*, text/csv", "text/csv"),
        ("text/csv;q=0.5, application/json", "application/json"),
        ("text/csv;q=0", "application/json"),
        ("text/csv, application/json", "text/csv"),
        ("text/*, image/png, nonsense, ;", "application/json"),
        ("application/json;q=0.2, Application/Vnd.Apache.Parquet; q=0.3", "application/vnd.apache.parquet"),
    ],
)
def test_accept_is_weighed(server, url, accept, kind):
    assert server.post(url, json=[ROW], headers={"Accept": accept}).headers["content-type"].startswith(kind)


@pytest.mark.parametrize(
    ("table", "options", "kind"),
    [
        ("houses", {"target": "price"}, "linear"),
        ("houses", {"target": "price", "type": "polynomial"}, "polynomial"),
        ("houses", {"target": "price", "type": "ridge"}, "ridge"),
        ("customers", {"target": "left"}, "logistic"),
        ("fruit", {"target": "kind"}, "softmax"),
        ("songs", {"target": "moods", "separator": "|"}, "multilabel"),
    ],
)
def test_every_type_answers_as_its_schemas_say(server, name, table, options, kind):
    version = train(server, name, example(table), **options)
    url = f"{MODELS}/{name}/predict"
    query = {"explain": True} | ({} if version["classes"] else {"interval": 0.95})
    reply = ok(server.post(url, params=query, files=example(table)))
    assert (reply["type"], len(reply["predictions"])) == (kind, 300)

    schema = ok(server.get(f"{MODELS}/{name}/schema"))
    jsonschema.validate(version["example"], schema)
    jsonschema.validate(reply["predictions"][0], schema["$defs"]["prediction"])
    components = ok(server.get("/openapi.json"))["components"]
    jsonschema.validate(reply, {"$ref": "#/components/schemas/PredictReply", "components": components})

    rows = table_of(server.post(url, params=query, files=example(table), headers=CSV))
    alone = predict(server, name, rows[7:8])["predictions"][0]
    for key, expected in alone.get("probabilities", {}).items():
        assert float(rows[7][f"probability_{key}"]) == approx(expected, rel=1e-12)
    if "value" in alone:
        assert float(rows[7]["prediction"]) == approx(alone["value"], rel=1e-12)
    scored = ok(server.post(f"{MODELS}/{name}/score?wait=60", files=example(table)), 201)["result"]
    assert [column["name"] for column in scored["columns"]] == list(
        table_of(server.post(url, files=example(table), headers=CSV))[0]
    )
