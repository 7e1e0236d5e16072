import os
import secrets
from pathlib import Path

import psycopg
import pytest
from hypothesis import settings
from sqlalchemy import make_url

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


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

    def make():
        names.append(f"fitserve_test_{secrets.token_hex(6)}")
        connection.execute(f"CREATE DATABASE {names[-1]}")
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
