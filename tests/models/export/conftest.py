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
def postgresql(new_database):
    with psycopg.connect(new_database(), autocommit=True, prepare_threshold=None) as connection:
        yield Postgresql(connection)


@pytest.fixture(params=DATABASES)
def database(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(params=["onnx", *DATABASES])
def engine(request):
    return request.getfixturevalue(request.param)
