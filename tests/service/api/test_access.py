import re
from functools import partial
from unittest.mock import Mock
from urllib.parse import unquote

import pytest
from fastapi.routing import iter_route_contexts

from service.routing import create_app
from service.settings import Settings
from tests.support.calls import API, MODELS, line, ok, refused
from tests.support.in_process import InProcessServer

# The least key for each route, with `x` for every path parameter. All the others need an admin key.
OPEN = {
    *(f"GET {path}" for path in ["/", "/docs", "/openapi.json", "/static/x", "/healthz", "/readyz"]),
    "GET /v2/health/live",
    "GET /v2/health/ready",
}
PREDICT = {
    f"POST {MODELS}/x/predict",
    f"GET {MODELS}/x/schema",
    f"GET {API}/whoami",
    "GET /v2",
    "GET /v2/",
    "GET /v1/models/x",
    "POST /v1/models/x:predict",
    *(
        route.format(model)
        for model in ["/v2/models/x", "/v2/models/x/versions/x"]
        for route in ["GET {}", "GET {}/ready", "GET {}/config", "POST {}/infer"]
    ),
}
READ = {
    "GET /v1/models",
    "GET /v2/models",
    *(f"GET {MODELS}{path}" for path in ["", "/x", "/x/versions", "/x/versions/x", "/x/aliases/x"]),
    f"GET {MODELS}/x/versions/x/export",
    f"GET {MODELS}/x/versions/x/evaluations",
    f"GET {MODELS}/x/monitor",
    f"GET {API}/events",
    f"GET {API}/jobs",
    f"GET {API}/jobs/x",
    "GET /metrics",
}


@pytest.fixture(scope="module")
def locked(tmp_path_factory):
    keys = {"admin_keys": "admin-1, admin-2", "read_keys": "reader", "predict_keys": "predictor"}
    with InProcessServer(
        tmp_path_factory.mktemp("locked"), train_workers=0, access_log=True, **keys
    ) as server:
        yield server


@pytest.fixture(scope="module")
def routes():
    """From the app itself, so that a route or mount which the OpenAPI document leaves out is here too."""
    app = create_app(Mock(settings=Settings()))
    found = set()
    for route in iter_route_contexts(app.routes):
        path = re.sub("{.*?}", "x", route.path)
        found |= {f"{method} {path}" for method in route.methods or ()} or {f"GET {path}/x"}
    assert {"GET /openapi.json", f"DELETE {MODELS}/x"} < found
    return {route for route in found if not route.startswith("HEAD")}


def allowed_with(server, routes, key):
    headers = {"Authorization": f"Bearer {key}"} if key else {}
    statuses = {route: server.client.request(*route.split(), headers=headers).status_code for route in routes}
    return {route for route, status in statuses.items() if status not in (401, 403)}


@pytest.mark.parametrize(
    ("key", "expected"),
    [(None, OPEN), ("wrong", OPEN), ("predictor", OPEN | PREDICT), ("reader", OPEN | PREDICT | READ)],
)
def test_a_key_opens_just_its_own_routes(locked, routes, key, expected):
    assert allowed_with(locked, routes, key) == expected


def test_an_admin_key_opens_every_route_and_stays_out_of_the_log(locked, routes, caplog):
    caplog.set_level("WARNING", "httpx")  # The client logs each path too.
    caplog.set_level("INFO")
    assert allowed_with(locked, routes, "admin-2") == routes
    assert "/api/v1/datasets" in caplog.text and "admin-2" not in caplog.text


def test_a_refusal_says_what_to_send(locked):
    response = locked.client.get(f"{API}/datasets")
    assert "Authorization: Bearer" in refused(response, 401, "unauthorized")["detail"]
    assert response.headers["WWW-Authenticate"] == "Bearer"
    refused(
        locked.client.get(f"{API}/datasets", headers={"Authorization": "Bearer reader"}), 403, "forbidden"
    )


@pytest.mark.parametrize(
    ("path", "key", "status"),
    [
        ("/v2/models/m/infer", "wrong", 401),
        ("/v1/models/m:predict", "wrong", 401),
        ("/v2/no", "admin-1", 404),
    ],
)
def test_the_inference_protocols_are_refused_in_their_own_form(locked, path, key, status):
    response = locked.client.post(path, headers={"Authorization": f"Bearer {key}"})
    assert (response.status_code, response.headers["content-type"]) == (status, "application/json")
    assert list(response.json()) == ["error"]


def test_the_key_is_checked_before_the_body_is_read(locked):
    with locked.connect() as connection:
        connection.sendall(
            b"POST /api/v1/datasets HTTP/1.1\r\nHost: localhost\r\nContent-Length: 1000\r\n\r\n"
        )
        assert connection.recv(4096).startswith(b"HTTP/1.1 401")


def test_an_open_server_refuses_foreign_pages(shared_server):
    get = partial(shared_server.client.get, MODELS)
    refused(get(headers={"Host": "rebound.example:8000"}), 403, "foreign_host")
    for origin in ("https://page.example", "http://localhost:1", "null"):
        refused(get(headers={"Origin": origin}), 403, "foreign_origin")
    own = get(headers={"Origin": shared_server.url})
    assert own.status_code == 200 and "access-control-allow-origin" not in own.headers


def test_cors_opens_to_the_origins_that_are_set(tmp_path):
    asking = {"Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": "authorization"}
    with InProcessServer(
        tmp_path, train_workers=0, admin_keys="k", cors_origins="https://app.example"
    ) as server:
        for origin, allowed in [
            ("https://app.example", "https://app.example"),
            ("https://other.example", None),
        ]:
            preflight = server.client.options(f"{MODELS}/m/predict", headers={"Origin": origin, **asking})
            assert preflight.headers.get("access-control-allow-origin") == allowed
        refusal = server.client.get(MODELS, headers={"Origin": "https://app.example"})
        assert (refusal.status_code, refusal.headers["access-control-allow-origin"]) == (
            401,
            "https://app.example",
        )


@pytest.mark.parametrize("name", ["..%2F..%2Fout", "%2E%2E", "a%00", "a%0A", "%2Ftmp%2Fout", "..%5Cout"])
def test_no_name_reaches_outside_the_home(shared_server, name):
    client = shared_server.client
    replies = [
        client.post(f"{MODELS}/{name}/train?wait=60", json=line(1)),
        client.get(f"{API}/datasets/{name}/content"),
        client.delete(f"{API}/datasets/{name}"),
        client.get(f"/static/{name}"),
        client.get("/static/%2E%2E/pages.py"),
    ]
    assert {reply.status_code for reply in replies} <= {404, 422}
    ok(client.post(f"{API}/datasets", files={"file": (f"../../../../../{unquote(name)}", "x\n1\n")}), 201)
    assert {path.name for path in shared_server.folder.iterdir()} == {"fitserve-data"}
