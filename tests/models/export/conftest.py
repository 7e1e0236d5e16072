import os

import psycopg
import pytest

from tests.models.export.engines import Duckdb, Onnx, Postgresql, Sqlite

DATABASES = ["sqlite", "postgresql", "duckdb"]


@pytest.fixture(scope="session")
def onnx():
    return Onnx()


@pytest.fixture(scope="session")
def sqlite():
    return Sqlite()


@pytest.fixture(scope="session")
def duckdb():
    return Duckdb()


@pytest.fixture(scope="session")
def postgresql():
    if not (url := os.environ.get("TEST_POSTGRES_URL")):
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("TEST_POSTGRES_URL is not set.")
    with psycopg.connect(url, autocommit=True, prepare_threshold=None) as connection:
        yield Postgresql(connection)


@pytest.fixture(params=DATABASES)
def database(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(params=["onnx", *DATABASES])
def engine(request):
    return request.getfixturevalue(request.param)
