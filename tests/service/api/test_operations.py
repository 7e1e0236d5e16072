import json
import re

import jsonschema
import pytest

from service.api.openapi.refusals import _CONFLICTS
from tests.support.calls import API, MODELS, ok, predict, refused


@pytest.fixture(scope="module")
def document(server):
    return ok(server.get("/openapi.json"))


def test_the_health_routes_answer(server):
    assert ok(server.get("/healthz")) == {"status": "ok"}
    assert ok(server.get("/readyz")) == {"status": "ok", "catalog": True, "home": True}


def test_head_gives_the_headers_of_get(server, plane):
    dataset = ok(server.post(f"{API}/datasets", content="x\n1\n"), 201)
    content = f"{API}/datasets/{dataset['id']}/content"
    for path in [
        "/healthz",
        "/readyz",
        "/v2/health/ready",
        "/docs",
        f"{MODELS}/{plane}",
        f"{MODELS}/none",
        content,
    ]:
        head, get = server.head(path), server.get(path)
        assert (head.status_code, head.content) == (get.status_code, b"")
        for header in ("Content-Type", "Content-Length", "Content-Disposition"):
            assert head.headers.get(header) == get.headers.get(header)
    assert server.head(f"{MODELS}/{plane}/predict").status_code == 405
    assert 'requests_total{method="HEAD",route="/healthz",status="200"}' in server.get("/metrics").text


@pytest.mark.parametrize(
    ("given", "prefix"),
    [("/a/b/", "/a/b"), ("/api", "/api"), ("/", ""), ("//localhost", ""), ("/\\localhost", "")],
)
def test_a_forwarded_prefix_is_only_ever_a_path(server, given, prefix):
    headers = {"X-Forwarded-Prefix": given}
    made = server.post(f"{API}/datasets", content="x\n1\n", headers=headers)
    assert made.headers["Location"] == f"{prefix}{API}/datasets/{made.json()['id']}"
    assert ok(server.get("/openapi.json", headers=headers)).get("servers") == (
        [{"url": prefix}] if prefix else None
    )


def test_a_wrong_route_or_method_is_a_problem_too(server):
    refused(server.get("/models"), 404, "route_not_found")
    response = server.put(f"{API}/datasets")
    refused(response, 405, "method_not_allowed")
    assert set(response.headers["Allow"].split(", ")) == {"GET", "POST"}


def test_metrics_are_labelled_by_route_and_never_by_a_requests_text(server, plane):
    predict(server, plane, [{"a": 1, "b": 1, "c": "new"}])
    server.post(f"{MODELS}/made-up/predict", json=[])
    server.get(f"{MODELS}/made-up")
    server.get("/made-up")
    text = server.get("/metrics").text
    assert 'fitserve_requests_total{method="POST",route="/api/v1/models/{name}/predict",status="200"}' in text
    assert 'fitserve_requests_total{method="GET",route="/api/v1/models/{name}",status="404"}' in text
    assert 'fitserve_prediction_warnings_total{code="unseen_level",model="plane"}' in text
    assert 'fitserve_jobs{status="queued"}' in text
    assert "made-up" not in text


def test_every_route_has_schemas_and_examples_that_fit_them(document):
    for operations in document["paths"].values():
        for operation in operations.values():
            parts = [operation.get("requestBody", {}), *operation["responses"].values()]
            examples = 0
            for media_type, content in (item for part in parts for item in part.get("content", {}).items()):
                assert content["schema"], operation["operationId"]
                if media_type.endswith("json"):
                    jsonschema.validate(
                        content["example"], content["schema"] | {"components": document["components"]}
                    )
                examples += "example" in content
            assert examples, operation["operationId"]


def test_every_reference_in_the_document_leads_somewhere(document):
    named = set(re.findall(r'"#/components/schemas/([^"]+)"', json.dumps(document)))
    assert "LeastCost" in named and named <= document["components"]["schemas"].keys()


def test_each_operation_lists_the_statuses_that_it_can_refuse_with(document):
    operations = {own["operationId"]: own for path in document["paths"].values() for own in path.values()}

    def having(status):
        return {name for name, own in operations.items() if status in own["responses"]}

    assert having("401") == {name for name, own in operations.items() if "security" in own}
    assert having("403") == operations.keys()
    assert having("409") == _CONFLICTS.keys()
    assert {"train_model", "predict_rows", "infer", "predict_instances"} <= having("429")
    assert not {"get_health", "get_model", "set_alias"} & having("429")
    assert {"create_dataset", "list_events"} <= having("422") - having("404")


def test_no_route_ignores_an_unknown_parameter(server, document):
    for path, operations in document["paths"].items():
        for method in operations if path.startswith(API) else ():
            response = server.request(method, re.sub("{.*?}", "x", path), params={"surprise": 1})
            assert response.status_code == 422 and "surprise" in response.text, (method, path)


def test_the_examples_of_requests_work(server, name, document):
    for route, status in [("train", 201), ("predict", 200), ("evaluate", 200), ("score", 201)]:
        body = document["paths"][f"{MODELS}/{{name}}/{route}"]["post"]["requestBody"]["content"][
            "application/json"
        ]
        query = {"wait": 60} if status == 201 else {}
        ok(server.post(f"{MODELS}/{name}/{route}", params=query, json=body["example"]), status)
