import re
import socket

import pytest

from tests.e2e.calls import API, ok, refused
from tests.e2e.servers import Server

OPEN = {"get_health", "get_readiness"}
PREDICT = {"predict_rows", "get_schema"}
READ = {
    "list_models",
    "get_model",
    "list_versions",
    "get_version",
    "get_alias",
    "list_jobs",
    "get_job",
    "get_metrics",
}


@pytest.fixture(scope="module")
def locked(tmp_path_factory):
    keys = {"admin_keys": "admin-1, admin-2", "read_keys": "reader", "predict_keys": "predictor"}
    with Server(tmp_path_factory.mktemp("locked"), train_workers=0, access_log=True, **keys) as server:
        yield server


def allowed_with(server, key):
    headers = {"Authorization": f"Bearer {key}"} if key else {}
    return {
        operation["operationId"]: server.client.request(
            method, re.sub("{.*?}", "x", path), headers=headers
        ).status_code
        not in (401, 403)
        for path, operations in ok(server.client.get("/openapi.json"))["paths"].items()
        for method, operation in operations.items()
    }


@pytest.mark.parametrize(
    ("key", "expected"),
    [(None, OPEN), ("wrong", OPEN), ("predictor", OPEN | PREDICT), ("reader", OPEN | PREDICT | READ)],
)
def test_a_key_opens_just_its_own_routes(locked, key, expected):
    assert {route for route, allowed in allowed_with(locked, key).items() if allowed} == expected


def test_an_admin_key_opens_every_route_and_stays_out_of_the_log(locked):
    assert all(allowed_with(locked, "admin-2").values())
    assert "/api/v1/datasets" in locked.log and "admin-2" not in locked.log


def test_a_refusal_says_what_to_send(locked):
    response = locked.client.get(f"{API}/datasets")
    assert "Authorization: Bearer" in refused(response, 401, "unauthorized")["detail"]
    assert response.headers["WWW-Authenticate"] == "Bearer"
    refused(
        locked.client.get(f"{API}/datasets", headers={"Authorization": "Bearer reader"}), 403, "forbidden"
    )


def test_the_key_is_checked_before_the_body_is_read(locked):
    address = locked.client.base_url
    with socket.create_connection((address.host, address.port), timeout=60) as connection:
        connection.sendall(
            b"POST /api/v1/datasets HTTP/1.1\r\nHost: localhost\r\nContent-Length: 1000\r\n\r\n"
        )
        assert connection.recv(4096).startswith(b"HTTP/1.1 401")


def test_a_server_on_every_address_makes_a_key_and_keeps_it(tmp_path):
    keys = set()
    for _ in range(2):
        with Server(tmp_path, "--host", "0.0.0.0", train_workers=0) as server:
            key = re.search(r"admin key +(\S+)", server.log)[1]
            refused(server.client.get(f"{API}/models"), 401, "unauthorized")
            ok(server.client.get(f"{API}/models", headers={"Authorization": f"Bearer {key}"}))
            keys.add(key)
    assert keys == {(server.home / "admin.key").read_text().strip()}
    assert (server.home / "admin.key").stat().st_mode & 0o077 == 0
