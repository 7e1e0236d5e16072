import os

import pytest

from tests.e2e.calls import train
from tests.e2e.servers import Server


@pytest.fixture(scope="session")
def shared_server(tmp_path_factory, request):
    """On SQLite, unless TEST_CATALOG is `postgresql`."""
    on_postgres = os.environ.get("TEST_CATALOG") == "postgresql"
    url = request.getfixturevalue("new_database")() if on_postgres else None
    with Server(tmp_path_factory.mktemp("server"), database_url=url) as running:
        yield running


@pytest.fixture(scope="session")
def server(shared_server):
    """An httpx client of a real server that the whole session shares. Paths start with /api/v1."""
    return shared_server.client


@pytest.fixture
def name(request):
    """A model name that no other test uses."""
    return f"m{abs(hash(request.node.nodeid)):x}"


@pytest.fixture(scope="session")
def plane(server):
    """A model of y = 1 + 2a - 3b + (10 where c is '1'), fitted to rows that lie on it exactly."""
    rows = [
        {"a": a, "b": b, "c": c, "y": 1 + 2 * a - 3 * b + 10 * (c == "1")}
        for a in range(6)
        for b in range(4)
        for c in ("01", "1", "x")
    ]
    train(server, "plane", rows=rows, target="y")
    return "plane"
