"""No input gives a 500."""

import json
import os

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.calls import API, MODELS, example, ok, train
from tests.support.in_process import InProcessServer

IS_CI = os.environ.get("CI") == "true"
thoroughly = settings(max_examples=int(os.environ.get("FUZZ_EXAMPLES", 300 if IS_CI else 60)))

NAMES = st.sampled_from(["area", "age", "district", "price", "Area", "", "x"])
SCALARS = (
    st.none() | st.booleans() | st.integers() | st.floats() | st.integers(0, 3) | st.text(max_size=4) | NAMES
)
VALUES = st.recursive(
    SCALARS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(NAMES, inner, max_size=3),
    max_leaves=6,
)


@pytest.fixture(scope="module")
def fuzzed(tmp_path_factory):
    with InProcessServer(tmp_path_factory.mktemp("fuzzed")) as server:
        train(server.client, "price", example("houses"), target="price", alias="production")
        yield server


def send(server, path, document, **request):
    content = document if isinstance(document, bytes) else json.dumps(document)
    reply = server.client.post(path, content=content, **request)
    assert reply.status_code < 500, reply.text
    json.loads(reply.content, parse_constant=pytest.fail)
    return reply


def mutations(document):
    """The document with one of its values, at any depth, replaced."""
    if not isinstance(document, dict | list) or not document:
        return VALUES
    keys = list(document) if isinstance(document, dict) else range(len(document))

    def replacing(key):
        def put(value):
            changed = document.copy()
            changed[key] = value
            return changed

        return st.one_of(VALUES, *[mutations(document[key])] * 3).map(put)

    return st.sampled_from(keys).flatmap(replacing)


def splices(content):
    """The bytes with a stretch cut out or replaced."""
    pieces = st.binary(max_size=4) | st.sampled_from([b"\r\n", b"--b", b'"', b"=", b"&", b"%", b"[", b"{"])
    cuts = st.tuples(st.integers(0, len(content)), st.integers(0, 12), pieces)
    return cuts.map(lambda cut: content[: cut[0]] + cut[2] + content[cut[0] + cut[1] :])


TENSORS = {
    "id": "1",
    "inputs": [
        {"name": "area", "shape": [1, 1], "datatype": "FP64", "data": [90]},
        {"name": "age", "shape": [1], "datatype": "INT32", "data": [[9]]},
        {"name": "district", "shape": [1], "datatype": "BYTES", "data": ["a"], "parameters": {}},
    ],
    "outputs": [{"name": "prediction", "parameters": {"binary_data": False}}],
    "parameters": {"interval": 0.9, "explain": True},
}
BODIES = [
    (f"{MODELS}/price/predict?keep=area", {"rows": [{"area": 90, "age": 9, "district": "a"}]}),
    (
        f"{MODELS}/price/predict?interval=0.9",
        {"columns": ["area", "age", "district"], "rows": [[90, 9, "a"]]},
    ),
    (f"{MODELS}/price/evaluate", {"rows": [{"area": 90, "age": 9, "district": "a", "price": 1}] * 2}),
    ("/v2/models/price/infer", TENSORS),
    ("/v1/models/price:predict", {"instances": [[90, 9, "a"]], "parameters": {"interval": 0.9}}),
    (f"{API}/datasets", {"name": "t", "columns": ["a", "b"], "rows": [[1, "x"]], "types": {"a": "number"}}),
]


@pytest.mark.parametrize(("path", "document"), BODIES, ids=[path for path, _ in BODIES])
def test_a_body_with_any_value_changed_is_answered(fuzzed, path, document):
    assert send(fuzzed, path, document).is_success

    @thoroughly
    @given(mutations(document) | splices(json.dumps(document).encode()))
    def check(changed):
        send(fuzzed, path, changed)

    check()


@st.composite
def training_requests(draw):
    numbers = st.sampled_from([0, 1, 2, 3, -1.5, 1e-9, 1e9, 1e100, 1e-300, None])
    kinds = st.sampled_from([numbers, numbers, st.sampled_from(["a", "b", "A", "a|c", None]), st.booleans()])
    rows = st.fixed_dictionaries({name: draw(kinds) for name in "xzy"})
    choices = {
        "type": ["linear", "polynomial", "ridge", "logistic", "softmax", "multilabel"],
        "degree": [3, "auto"],
        "alpha": [0, 1e-300, 1e100, "auto", [0, 1]],
        "interactions": [True, [["x", "z"]]],
        "intercept": [False],
        "standardize": [False],
        "missing": ["drop"],
        "weights": ["z"],
        "group": ["z"],
        "log": ["x", "y"],
        "categorical": ["x"],
        "min_level_count": [2, 99],
        "solver": ["newton", "lbfgs"],
        "loss": ["mse"],
        "threshold": ["f1"],
        "class_weight": ["balanced"],
    }
    names = draw(st.lists(st.sampled_from(list(choices)), max_size=4, unique=True))
    options = {name: draw(st.sampled_from(choices[name])) for name in names}
    return {"target": "y", "rows": draw(st.lists(rows, min_size=4, max_size=12)), **options}


def test_any_small_table_with_any_options_trains_or_is_refused(fuzzed):
    fitted, imported = [], []

    @thoroughly
    @given(training_requests())
    def check(request):
        reply = send(fuzzed, f"{MODELS}/any/train?wait=60", request)
        fitted.append(reply.is_success)
        if reply.is_success:
            send(fuzzed, f"{MODELS}/any/predict?explain=true", reply.json()["result"]["example"])
            exported = fuzzed.client.get(f"{MODELS}/any/versions/latest/export")
            if exported.status_code != 422:
                imported.append(ok(send(fuzzed, f"{MODELS}/copy/import", exported.content), 201))

    check()
    # About half are fitted. Refusals alone would pass all of the above.
    assert sum(fitted) > len(fitted) / 10 and len(imported) > sum(fitted) / 2


def test_an_export_with_any_value_changed_is_refused_or_serves(fuzzed):
    document = ok(fuzzed.client.get(f"{MODELS}/price/versions/1/export")) | {"checksum": None}
    ok(send(fuzzed, f"{MODELS}/copy/import", document), 201)

    @thoroughly
    @given(mutations(document["model"]).map(lambda model: document | {"model": model}) | mutations(document))
    def check(changed):
        if send(fuzzed, f"{MODELS}/copy/import", changed).is_success:
            send(fuzzed, f"{MODELS}/copy/predict?interval=0.9&explain=true", document["report"]["example"])

    check()


FORM = (
    b'--b\r\nContent-Disposition: form-data; name="types"\r\n\r\n{"a": "text"}\r\n'
    b'--b\r\nContent-Disposition: form-data; name="file"; filename="t.csv"\r\n\r\na,b\r\n1,"2"\r\n--b--\r\n'
)


def test_a_damaged_form_is_answered(fuzzed):
    headers = {"Content-Type": "multipart/form-data; boundary=b"}
    ok(send(fuzzed, f"{API}/datasets", FORM, headers=headers), 201)

    @thoroughly
    @given(splices(FORM))
    def check(form):
        send(fuzzed, f"{API}/datasets", form, headers=headers)

    check()


@thoroughly
@given(st.binary(max_size=12), st.sampled_from(["BYTES", "BOOL", "FP16", "UINT64"]), st.integers(0, 3))
def test_any_binary_tensor_is_answered(fuzzed, content, datatype, rows):
    tensor = {"name": "x", "shape": [rows, 3], "datatype": datatype}
    head = json.dumps({"inputs": [tensor | {"parameters": {"binary_data_size": len(content)}}]}).encode()
    headers = {"Inference-Header-Content-Length": str(len(head))}
    send(fuzzed, "/v2/models/price/infer", head + content, headers=headers)
