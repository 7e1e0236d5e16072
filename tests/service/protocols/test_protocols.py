import gzip
import json
import struct
import zlib
from math import inf, nan

import jsonschema
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

from tests.support.calls import example, line, ok, predict, train
from tests.support.in_process import InProcessServer

JSON_LENGTH = "Inference-Header-Content-Length"
STRUCT_CODES = {
    "BOOL": "?",
    "UINT8": "B",
    "UINT16": "H",
    "UINT32": "I",
    "UINT64": "Q",
    "INT8": "b",
    "INT16": "h",
    "INT32": "i",
    "INT64": "q",
    "FP16": "e",
    "FP32": "f",
    "FP64": "d",
}


def tensor(name, data, datatype="FP64", shape=None):
    return {"name": name, "shape": shape or [len(data)], "datatype": datatype, "data": data}


def in_binary(given, content=None):
    """The tensor with its data as bytes, which `infer` moves to the end of the body."""
    data, datatype = given["data"], given["datatype"]
    if content is None and datatype == "BYTES":
        content = b"".join(struct.pack("<I", len(text.encode())) + text.encode() for text in data)
    elif content is None:
        content = struct.pack(f"<{len(data)}{STRUCT_CODES[datatype]}", *data)
    return given | {"data": content, "parameters": {"binary_data_size": len(content)}}


def infer(server, model, *inputs, tail=b"", **more):
    binary = b"".join(given["data"] for given in inputs if type(given["data"]) is bytes) + tail
    listed = [{key: value for key, value in given.items() if type(value) is not bytes} for given in inputs]
    head = json.dumps({"inputs": listed, **more}).encode()
    headers = {JSON_LENGTH: str(len(head))} if binary else {}
    return server.post(f"/v2/models/{model}/infer", content=head + binary, headers=headers)


def outputs(response):
    return {output["name"]: output["data"] for output in ok(response)["outputs"]}


def error_of(response, status=422):
    assert (response.status_code, response.headers["content-type"]) == (status, "application/json"), (
        response.text
    )
    [(key, message)] = response.json().items()
    assert key == "error"
    return message


A, B, C = tensor("a", [1, 2]), tensor("b", [0, 3]), tensor("c", ["x", "1"], "BYTES")
ON_THE_PLANE = {"prediction": approx([3, 6])}


@pytest.fixture(scope="module")
def mixed(server):
    """A model of y = x + 2 v[0] - v[1] + 5 flag + days since 2024, fitted to rows that lie on it exactly."""
    rows = [
        {"x": x, "v": [p, q], "flag": flag, "day": f"2024-01-0{1 + d}", "y": x + 2 * p - q + 5 * flag + d}
        for x in range(3)
        for p in range(3)
        for q in range(2)
        for flag in (False, True)
        for d in range(3)
    ]
    train(server, "mixed-tensors", rows=rows, target="y", features=["x", "v", "flag", "day"])
    return "mixed-tensors"


@pytest.fixture(scope="module")
def fruit(server):
    train(server, "fruit-tensors", example("fruit"), target="kind")
    return "fruit-tensors"


@pytest.mark.parametrize(
    "inputs",
    [
        [A, B, C],
        [C, tensor(" B", [[0], [3]], shape=[2, 1]), tensor("unused", [0] * 6, shape=[2, 3]), A],
        [in_binary(A), B, in_binary(C)],
        [tensor("any", ["1", "0", "x", "2", "3", "1"], "BYTES", [2, 3])],
        [tensor("any", [[1, 0, "x"], [2, 3, 1]], shape=[2, 3])],
    ],
)
def test_tensors_come_by_name_or_in_order_and_flat_nested_or_binary(server, plane, inputs):
    response = infer(server, plane, *inputs, id="r-7", surprise=1)
    assert outputs(response) == ON_THE_PLANE
    assert response.json() | {"outputs": 0} == {
        "model_name": plane,
        "model_version": "1",
        "id": "r-7",
        "outputs": 0,
    }


@pytest.mark.parametrize("datatype", list(STRUCT_CODES)[1:])
def test_each_binary_datatype_is_read_with_its_size_and_sign(server, plane, datatype):
    a = 2 ** (8 * struct.calcsize(STRUCT_CODES[datatype]) - 1) if datatype.startswith("U") else -2
    reply = infer(server, plane, in_binary(tensor("a", [a, 2], datatype)), B, C)
    assert outputs(reply) == {"prediction": approx([1 + 2 * a, 6])}


def test_metadata_describes_a_request_that_works(server, mixed):
    metadata = ok(server.get(f"/v2/models/{mixed}"))
    assert [(i["name"], i["datatype"], i["shape"]) for i in metadata["inputs"] + metadata["outputs"]] == [
        ("x", "FP64", [-1, 1]),
        ("v", "FP64", [-1, 2]),
        ("flag", "BOOL", [-1, 1]),
        ("day", "BYTES", [-1, 1]),
        ("prediction", "FP64", [-1, 1]),
    ]
    data = {"x": [1, 1], "v": [2, 1, nan, nan], "flag": [True, False], "day": ["2024-01-03", "2024-01-01"]}
    inputs = [i | {"shape": [2, i["shape"][1]], "data": data[i["name"]]} for i in metadata["inputs"]]
    whole = tensor("all", [[1, 2, 1, 1, "2024-01-03"], [1, None, None, 0, "2024-01-01"]], shape=[2, 5])
    for request in (inputs, map(in_binary, inputs), [whole]):
        response = infer(server, mixed, *request)
        assert outputs(response) == {
            "prediction": approx([11, 1 + 2 * 1 - 0.5])
        }  # The mean vector is [1, 0.5].
        assert response.headers["Fitserve-Warnings"] == "missing_filled"


def test_warnings_are_those_of_the_native_route(server, plane):
    rows = [{"a": None, "b": 0, "c": "new"}, {"a": 1, "b": 99, "c": None}]
    native = predict(server, plane, rows)
    inputs = [tensor("a", [nan, 1]), tensor("b", [0, 99]), tensor("c", ["new", ""], "BYTES")]
    v2 = infer(server, plane, *map(in_binary, inputs))
    v1 = server.post(f"/v1/models/{plane}:predict", json={"instances": rows})
    assert outputs(v2)["prediction"] == ok(v1)["predictions"] == [p["value"] for p in native["predictions"]]
    assert (
        json.loads(v2.json()["parameters"]["warnings"])
        == v1.json()["parameters"]["warnings"]
        == native["warnings"]
    )
    for response in (v1, v2):
        assert response.headers["Fitserve-Warnings"] == "missing_filled, extrapolation, unseen_level"
    assert f'{{code="unseen_level",model="{plane}"}}' in server.get("/metrics").text


def test_parameters_are_the_native_options_and_an_unknown_one_is_named(server, name):
    train(server, name, example("houses"), target="price", features=["area", "age"])
    [native] = predict(server, name, [{"area": 90, "age": 12}], interval=0.9, explain=True)["predictions"]
    house = tensor("house", [90, 12], shape=[1, 2])
    response = infer(server, name, house, parameters={"interval": 0.9, "explain": True, "content_type": "np"})
    assert outputs(response) == {
        "prediction": [native["value"]],
        "prediction_lower": [native["lower"]],
        "prediction_upper": [native["upper"]],
        **{key: [native[key]] for key in ("mean_lower", "mean_upper", "base")},
        "contributions": list(native["contributions"].values()),
    }
    assert "parameters" not in response.json()
    [warning] = json.loads(
        ok(infer(server, name, house, parameters={"intervall": 0.9}))["parameters"]["warnings"]
    )
    assert warning["code"] == "parameter_ignored" and "Did you mean 'interval'?" in warning["message"]
    assert "'interval' can't be" in error_of(infer(server, name, house, parameters={"interval": 2}))
    assert f'fitserve_predicted_rows_total{{model="{name}",version="1"}} 3.0' in server.get("/metrics").text


def test_outputs_can_be_chosen_and_sent_in_binary(server, fruit):
    [native] = predict(server, fruit, [{"grams": 110, "sugar": 4}], explain=True)["predictions"]
    lemon = tensor("fruit", [110, 4], shape=[1, 2])
    wanted = [
        {"name": "predict_proba"},
        {"name": "contributions", "parameters": {"binary_data": False}},
        {"name": "prediction"},
    ]
    response = infer(
        server, fruit, lemon, outputs=wanted, parameters={"binary_data_output": True, "explain": True}
    )
    length = int(response.headers[JSON_LENGTH])
    probabilities, contributions, _ = json.loads(response.content[:length])["outputs"]
    assert json.loads(probabilities["parameters"]["classes"]) == ["apple", "lemon", "plum"]
    assert struct.unpack("<3dI5s", response.content[length:]) == (
        *native["probabilities"].values(),
        5,
        b"lemon",
    )
    assert contributions["shape"] == [1, 3, 2]
    assert contributions["data"] == [
        share for own in native["contributions"].values() for share in own.values()
    ]
    assert "'probabilities'" in error_of(infer(server, fruit, lemon, outputs=[{"name": "scores"}]))
    top = [{"name": "probabilities", "parameters": {"classification": 2}}]
    assert "`classification`" in error_of(infer(server, fruit, lemon, outputs=top))


@pytest.mark.parametrize(
    ("labels", "datatype"),
    [([False, True], "BOOL"), ([3, 7], "INT64"), ([0.5, 2], "FP64"), (["a", "b"], "BYTES")],
)
def test_a_label_keeps_its_type(server, name, labels, datatype):
    train(server, name, rows=[{"x": x, "y": labels[x > 9]} for x in range(20)], target="y")
    prediction, _ = ok(infer(server, name, tensor("x", [0, 19])))["outputs"]
    assert (prediction["datatype"], json.dumps(prediction["data"])) == (datatype, json.dumps(labels))
    assert ok(server.get(f"/v2/models/{name}"))["outputs"][0]["datatype"] == datatype


def test_versions_and_aliases_choose_the_model(server, name):
    train(server, name, **line(2), alias="production")
    train(server, name, **line(3))
    for path, slope in [("", 2), ("/versions/2", 3), ("/versions/latest", 3), ("/versions/production", 2)]:
        reply = infer(server, name + path, tensor("x", [1]))
        assert (reply.json()["model_version"], outputs(reply)) == (
            str(slope - 1),
            {"prediction": approx([slope])},
        )
        assert ok(server.get(f"/v2/models/{name}{path}/ready")) == {"name": name, "ready": True}
    assert ok(server.get(f"/v2/models/{name}"))["versions"] == ["1", "2"]
    assert ok(server.get(f"/v2/models/{name}/versions/latest"))["versions"] == ["2"]
    assert ok(server.post(f"/v1/models/{name}:predict?version=2", json={"instances": [1]}))[
        "predictions"
    ] == approx([3])
    assert "no version 3" in error_of(server.get(f"/v2/models/{name}/versions/3/ready"), 404)
    assert "'version'" in error_of(server.post(f"/v2/models/{name}/infer?version=2", json={}))


def test_instances_are_objects_or_lists_with_vectors_nested_or_spread(server, mixed):
    def send(*instances):
        return server.post(f"/v1/models/{mixed}:predict", content=json.dumps({"instances": instances}))

    row = {"x": 1, "v": [2, 1], "flag": True, "day": "2024-01-03"}
    for instance in (row, list(row.values()), [1, 2, 1, True, "2024-01-03"]):
        assert ok(send(instance))["predictions"] == approx([11])
    assert ok(send())["predictions"] == []
    assert "'x', 'v[2]', 'flag' and 'day', in that order" in error_of(send([1, 2]))
    assert "Instance 1" in error_of(send(list(row.values()), row))
    assert "'instances' is required" in error_of(
        server.post(f"/v1/models/{mixed}:predict", json={"rows": []})
    )


@pytest.mark.parametrize(
    ("inputs", "words"),
    [
        ([A, B], "lacks the feature 'c'"),
        ([A], "lacks the features 'b' and 'c'"),
        ([A, B, C, A], "Two inputs are named 'a'"),
        ([tensor("all", [1, 2, 3])], "must be [rows, 3]"),
        ([A, tensor("b", [1]), C], "same first dimension"),
        ([A, tensor("b", [1, 2, 3, 4], shape=[2, 2]), C], "must be [rows, 1]"),
        ([A, tensor("b", [1, 2, 3], shape=[2]), C], "needs 2 elements but has 3"),
        ([tensor("all", [[1, 2], [3, 4], [5, 6]], shape=[2, 3])], "nested in another shape"),
        ([A | {"shape": [-1]}], "'inputs.0.shape.0' is not valid"),
        ([A | {"shape": [2, 1, 1]}], "at most 2 items"),
        ([A | {"datatype": "FLOAT"}], "'FP64'"),
        ([A | {"data": None}], "either a list of `data`"),
        ([in_binary(A, bytes(8)), B, C], "needs 16 bytes of FP64 but has 8"),
        ([in_binary(A) | {"parameters": {"binary_data_size": 2**60}}], "declares more bytes"),
        ([in_binary(A) | {"parameters": {"binary_data_size": 8}}], "the inputs declare 8"),
        ([A, B, in_binary(C, b"\xff\xff\xff\xffx")], "4-byte little-endian length"),
        ([A, B, in_binary(C, bytes(12))], "4-byte little-endian length"),
        ([A, B, in_binary(C, b"\1\0\0\0\xff\0\0\0\0")], "not UTF-8"),
        ([in_binary(tensor("a", [1, inf])), B, C], "Row 1, column 'a': Infinity"),
        ([in_binary(tensor("a", [True, False], "BOOL")), B, C], "'true' is not a finite number"),
    ],
)
def test_a_faulty_tensor_is_refused_with_its_cause(server, plane, inputs, words):
    assert words in error_of(infer(server, plane, *inputs))


def test_a_faulty_body_is_refused_with_its_cause(server, plane):
    url, body = f"/v2/models/{plane}/infer", json.dumps({"inputs": [A, B, C]}).encode()
    assert JSON_LENGTH in error_of(server.post(url, content=body + bytes(8)), 400)
    for length in ("x", "-1", "0", "9" * 5000, str(len(body) + 1)):
        assert JSON_LENGTH in error_of(server.post(url, content=body, headers={JSON_LENGTH: length}))
    for encoding, content in [("gzip", gzip.compress(body)), ("deflate", zlib.compress(body))]:
        headers = {"Content-Encoding": encoding}
        assert outputs(server.post(url, content=content, headers=headers)) == ON_THE_PLANE
        for damaged in (content[:-1], content + content, body):
            assert "compressed" in error_of(server.post(url, content=damaged, headers=headers), 400)


def test_declared_sizes_are_held_to_the_limits(shared_server, plane, tmp_path):
    limits = {"max_predict_rows": 4, "max_predict_values": 10, "max_predict_size": 1000}
    with InProcessServer(tmp_path, home=shared_server.home, train_workers=0, **limits) as replica:
        client = replica.client
        ok(infer(client, plane, tensor("all", [1] * 9, shape=[3, 3])))
        for rows, setting in [(2**62, "MAX_PREDICT_ROWS"), (4, "MAX_PREDICT_VALUES")]:
            assert setting in error_of(infer(client, plane, tensor("all", [], shape=[rows, 3])), 413)
        five = client.post(f"/v1/models/{plane}:predict", json={"instances": [[1, 1, 1]] * 5})
        assert "MAX_PREDICT_ROWS" in error_of(five, 413)
        packed = {"content": gzip.compress(b" " * 1001), "headers": {"Content-Encoding": "gzip"}}
        assert "MAX_PREDICT_SIZE" in error_of(client.post(f"/v2/models/{plane}/infer", **packed), 413)


def test_a_request_of_no_rows_or_of_many_is_answered(server, plane):
    assert outputs(infer(server, plane, tensor("all", [], shape=[0, 3]))) == {"prediction": []}
    many = in_binary(tensor("all", [n for a in range(20_000) for n in (a, 0, 1)], shape=[20_000, 3]))
    assert outputs(infer(server, plane, many)) == {"prediction": approx([11 + 2 * a for a in range(20_000)])}


def test_the_list_of_models_is_whole_however_many_pages_it_takes(server, plane, name, monkeypatch):
    train(server, name, example("houses"), target="price")
    monkeypatch.setattr("service.api.routes.protocols.MODELS_A_PAGE", 1)
    names = [model["name"] for model in ok(server.get("/api/v1/models?limit=1000"))["items"]]
    assert {plane, name} <= set(names)
    assert ok(server.get("/v1/models")) == ok(server.get("/v2/models")) == {"models": names}


def test_the_documented_examples_work_and_replies_fit_their_schemas(server, name):
    train(server, name, example("houses"), target="price", features=["area"])
    document = ok(server.get("/openapi.json"))
    paths = {path: own for path, own in document["paths"].items() if path.startswith(("/v1/", "/v2"))}
    assert len(paths) == 15
    for path, operations in paths.items():
        for method, operation in operations.items():
            body = (
                operation.get("requestBody", {}).get("content", {}).get("application/json", {}).get("example")
            )
            reply = ok(server.request(method, path.format(name=name, ref=1), json=body))
            described = operation["responses"]["200"]["content"]["application/json"]
            jsonschema.validate(reply, described["schema"] | {"components": document["components"]})
            assert reply.keys() == described["example"].keys()
    assert ok(server.get("/v2/")) == ok(server.get("/v2"))


scalars = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=4)
anything = st.recursive(
    scalars, lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner), max_leaves=8
)
sizes = st.integers(-1, 5) | st.sampled_from([2**31, 2**63 - 1, 2**64])
SOUND = [
    tensor("x", [1, 2]),
    tensor("v", [0, 1, 2, 0], shape=[2, 2]),
    tensor("flag", [True, False], "BOOL"),
    tensor("day", ["2024-01-01", "2024-01-02"], "BYTES"),
]
changes = st.one_of(
    st.tuples(st.just("shape"), st.lists(sizes, max_size=3)),
    st.tuples(st.just("name"), st.sampled_from(["x", "v", "V", "flag", "other"])),
    st.tuples(st.just("datatype"), st.sampled_from([*STRUCT_CODES, "BYTES"])),
    st.tuples(st.just("data"), st.lists(anything, min_size=2, max_size=4) | st.binary(max_size=32)),
    st.tuples(st.just("parameters"), st.fixed_dictionaries({"binary_data_size": sizes | anything})),
    st.tuples(st.sampled_from(["name", "shape", "datatype", "data", "parameters"]), anything),
)
options = st.dictionaries(
    st.sampled_from(["interval", "threshold", "explain", "binary_data_output", "x"]), anything
)


@st.composite
def damaged_inputs(draw):
    """A sound request with a few changes, so that the faults lie deep as well as at the surface."""
    whole = [tensor("all", [1, 0, 1, 1, nan], shape=[1, 5])]
    inputs = [
        in_binary(own) if draw(st.booleans()) else dict(own) for own in draw(st.sampled_from([SOUND, whole]))
    ]
    for key, value in draw(st.lists(changes, max_size=2)):
        target = draw(st.sampled_from(inputs))
        target[key] = value
        if type(value) is bytes:
            target["parameters"] = {"binary_data_size": len(value)}
    return inputs


@settings(max_examples=400)
@given(damaged_inputs(), st.just({}) | options)
def test_no_tensor_gives_a_server_error(server, mixed, inputs, parameters):
    response = infer(server, mixed, *inputs, parameters=parameters)
    assert response.status_code in (200, 400, 413, 422), response.text


@settings(max_examples=100)
@given(st.lists(st.lists(anything, min_size=4, max_size=5) | anything, max_size=2) | anything)
def test_no_instance_gives_a_server_error(server, mixed, instances):
    response = server.post(f"/v1/models/{mixed}:predict", content=json.dumps({"instances": instances}))
    assert response.status_code in (200, 422), response.text


@settings(max_examples=60)
@given(
    st.lists(
        st.tuples(st.floats(), st.integers(-99, 99), st.sampled_from(["1", " X", "NA", "", "é"])), max_size=3
    )
)
def test_a_value_means_what_it_does_on_the_native_route(server, plane, rows):
    native = server.post(
        f"/api/v1/models/{plane}/predict", content=json.dumps({"columns": ["a", "b", "c"], "rows": rows})
    )
    types = {"a": "FP64", "b": "INT8", "c": "BYTES"}
    inputs = [tensor(name, [row[i] for row in rows], types[name]) for i, name in enumerate(types)]
    for response in (infer(server, plane, *inputs), infer(server, plane, *map(in_binary, inputs))):
        if native.is_success:
            assert outputs(response) == {"prediction": [p["value"] for p in native.json()["predictions"]]}
        else:
            assert error_of(response) == native.json()["detail"]
