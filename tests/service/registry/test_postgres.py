"""The catalog on PostgreSQL as other people have set it up."""

import os
import shutil
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, datetime

import psycopg
import pytest
from sqlalchemy import make_url

from service.errors import StartupError
from service.registry.startup import open_catalog
from service.settings import Settings
from tests.conftest import lacking
from tests.support.calls import API, MODELS, line, ok, refused, slope_of, train
from tests.support.in_process import InProcessServer
from tests.support.servers import until

NOTE = "Zürich 日本語 🙂"
ODD_DEFAULTS = {
    "repeatable read": {"default_transaction_isolation": "repeatable read"},
    "serializable": {"default_transaction_isolation": "serializable"},
    "dates": {"datestyle": "SQL, DMY", "timezone": "Asia/Kathmandu"},
    "client encoding": {"client_encoding": "LATIN1"},
}


def with_defaults(url, defaults):
    with psycopg.connect(url, autocommit=True) as db:
        for name, value in defaults.items():
            db.execute(f"ALTER DATABASE {db.info.dbname} SET {name} = '{value}'")
    return url


@pytest.fixture
def closed_port():
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


@pytest.fixture
def pool(tmp_path):
    """Puts PgBouncer before a database, in transaction mode, with fewer connections than its clients have."""
    program = shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin") or lacking("No pgbouncer.")
    started = []

    def start(direct, name=None):
        url = make_url(direct)
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        password = f"password={url.password}" if url.password else ""
        (tmp_path / "pgbouncer.ini").write_text(
            f"[databases]\n{name or url.database} = host={url.host} port={url.port or 5432} "
            f"dbname={url.database} user={url.username} {password}\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\nauth_type = any\n"
            "pool_mode = transaction\ndefault_pool_size = 3\nserver_round_robin = 1\n"
        )
        user = ["--user", "nobody"] if os.getuid() == 0 else []
        started.append(subprocess.Popen([program, "--quiet", *user, tmp_path / "pgbouncer.ini"]))

        def is_up():
            with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                return True

        until(is_up)
        return url.set(host="127.0.0.1", port=port).render_as_string(hide_password=False)

    yield start
    for process in started:
        process.terminate()
        process.wait()


def check_serves(folder, url):
    """Writers that meet at the lock, text beyond ASCII, and times."""
    with InProcessServer(folder, database_url=url) as server, ThreadPoolExecutor(6) as threads:
        client, before = server.client, datetime.now(UTC)
        version = train(client, "m", description=NOTE, **line(2))

        def move(number):
            ok(client.put(f"{MODELS}/m/aliases/a{number}", json={"version": 1, "note": NOTE}))

        list(threads.map(move, range(18)))
        events = ok(client.get(f"{API}/events"))["items"]
        assert [event["note"] for event in events] == [NOTE] * 18 + [None]
        assert ok(client.get(f"{MODELS}/m/versions/1"))["description"] == NOTE
        for own in (version, *events):
            assert before <= datetime.fromisoformat(own["created_at"]) <= datetime.now(UTC)
        assert slope_of(client, "m") == 2


@pytest.mark.parametrize("case", ODD_DEFAULTS)
def test_a_databases_own_defaults_change_nothing(tmp_path, new_database, case):
    check_serves(tmp_path, with_defaults(new_database(), ODD_DEFAULTS[case]))


@pytest.mark.parametrize("cases", [[], ["serializable", "dates", "client encoding"]], ids=["plain", "odd"])
def test_behind_pgbouncer(tmp_path, new_database, pool, cases):
    defaults = {name: value for case in cases for name, value in ODD_DEFAULTS[case].items()}
    check_serves(tmp_path, pool(with_defaults(new_database(), defaults)))


def test_a_database_without_an_encoding_keeps_any_text(tmp_path, new_database):
    check_serves(tmp_path, new_database("SQL_ASCII"))


def test_text_that_the_databases_encoding_lacks_is_refused_with_the_cause(tmp_path, new_database):
    with InProcessServer(tmp_path, database_url=new_database("LATIN1")) as server:
        assert train(server.client, "m", note="Zürich", **line(1))["note"] == "Zürich"
        reply = server.client.put(f"{MODELS}/m/aliases/live", json={"version": 1, "note": NOTE})
        assert "UTF8" in refused(reply, 422, "invalid_request")["detail"]


@pytest.mark.parametrize(
    "form",
    [
        "{user}@127.0.0.1:{down},{host}:{port}/{name}?target_session_attrs=read-write",
        "{user}@/{name}?host=127.0.0.1,{host}&port={down},{port}",
        "{user}@/{name}?host=127.0.0.1:{down}&host={host}:{port}",
    ],
    ids=["libpq", "lists", "sqlalchemy"],
)
def test_the_first_host_that_answers_is_used(tmp_path, new_database, closed_port, form):
    url = make_url(new_database())
    user = f"{url.username}:{url.password}" if url.password else url.username
    rest = form.format(user=user, down=closed_port, host=url.host, port=url.port or 5432, name=url.database)
    with InProcessServer(tmp_path, database_url=f"postgresql://{rest}", train_workers=0) as server:
        assert ok(server.client.get(MODELS))["items"] == []


def test_a_host_that_takes_no_writes_is_passed_over(tmp_path, new_database, pool):
    url = make_url(new_database())
    standby = with_defaults(new_database(), {"default_transaction_read_only": "on"})
    hosts = {
        "host": (
            "127.0.0.1:" + str(make_url(pool(standby, url.database)).port),
            f"{url.host}:{url.port or 5432}",
        )
    }
    both = url._replace(host=None, port=None).set(query=hosts).render_as_string(hide_password=False)
    with InProcessServer(tmp_path, database_url=both, train_workers=0) as server:
        assert ok(server.client.get(MODELS))["items"] == []


def test_a_url_that_cannot_be_read_is_refused_without_its_password():
    with pytest.raises(StartupError, match="percent-encoded") as refusal:
        open_catalog(Settings(database_url="postgresql://ada:sesame%zz@127.0.0.1:1,127.0.0.1:2/db"))
    assert "sesame" not in str(refusal.value)
