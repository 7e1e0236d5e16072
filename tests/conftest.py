import atexit
import os
import secrets
import shutil
import tempfile
from pathlib import Path

import psycopg
import pytest
from hypothesis import settings
from sqlalchemy import make_url

from tests.support.calls import train

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# An in-process server must never open the home or the database that a developer's shell names.
for variable in [name for name in os.environ if name.startswith("FITSERVE_")]:
    del os.environ[variable]
# What the supervisor sets for its children. The libraries read these as they are imported, so no hook is in time.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ["PROMETHEUS_MULTIPROC_DIR"] = tempfile.mkdtemp(prefix="fitserve-metrics-")
atexit.register(shutil.rmtree, os.environ["PROMETHEUS_MULTIPROC_DIR"])


def lacking(reason):
    """What a plain `make test` may do without, CI must have."""
    (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)


@pytest.fixture(scope="session")
def reference():
    """The folder of public data with certified answers, which is kept beside the checkout."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "reference"
    if not folder.is_dir():
        lacking(f"No reference data in {folder}")
    return folder


@pytest.fixture(scope="session")
def new_database():
    """Makes an empty database on the server that TEST_POSTGRES_URL names, and gives its URL."""
    server = os.environ.get("TEST_POSTGRES_URL") or lacking("TEST_POSTGRES_URL is not set.")
    names = []

    def make(encoding=None):
        names.append(f"fitserve_test_{secrets.token_hex(6)}")
        options = f"TEMPLATE template0 ENCODING '{encoding}' LOCALE 'C'" if encoding else ""
        connection.execute(f"CREATE DATABASE {names[-1]} {options}")
        return make_url(server).set(database=names[-1]).render_as_string(hide_password=False)

    with psycopg.connect(server, autocommit=True) as connection:
        yield make
        for name in names:
            connection.execute(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request):
    return request.getfixturevalue("new_database")() if request.param == "postgresql" else None


@pytest.fixture(scope="session")
def scheduler():
    """The address of a Dask scheduler with two workers on this machine, which the tests may kill."""
    return os.environ.get("TEST_DASK_SCHEDULER") or lacking("TEST_DASK_SCHEDULER is not set.")


@pytest.fixture(scope="session")
def shared_server(tmp_path_factory, request):
    """On SQLite, unless TEST_CATALOG is `postgresql`."""
    from tests.support.in_process import InProcessServer  # Tests of the models need none of the service.

    on_postgres = os.environ.get("TEST_CATALOG") == "postgresql"
    url = request.getfixturevalue("new_database")() if on_postgres else None
    with InProcessServer(tmp_path_factory.mktemp("server"), database_url=url) as running:
        yield running


@pytest.fixture(scope="session")
def server(shared_server):
    """An httpx client of the in-process server that the whole session shares. Paths start with /api/v1."""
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
