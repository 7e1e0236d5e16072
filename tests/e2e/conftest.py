import pytest

from tests.e2e.servers import Server


@pytest.fixture(scope="session")
def shared_server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("server")) as running:
        yield running


@pytest.fixture(scope="session")
def server(shared_server):
    """An httpx client of a real server that the whole session shares. Paths start with /api/v1."""
    return shared_server.client


@pytest.fixture
def name(request):
    """A model name that no other test uses."""
    return f"m{abs(hash(request.node.nodeid)):x}"
