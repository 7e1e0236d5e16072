"""The catalog that release 0.1.0 stored migrates, on either database, and its past becomes events."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

from alembic import command
from alembic.config import Config
from sqlalchemy import MetaData, NullPool, create_engine, func, select

from service.settings import Settings
from tests.support.calls import API, MODELS, ok
from tests.support.in_process import InProcessServer, call_command

STORED = Path(__file__).parent / "0.1.0" / "home"


def add_history(file):
    """The stored home has one move. Here are an import, and a move that is undone by a clock set back."""
    with closing(sqlite3.connect(file)) as db, db:
        db.executescript("""
            INSERT INTO versions SELECT model, 2, '2026-12-26 10:00:00.000000', checksum, table_fingerprint,
                json_set(summary, '$.version', 2, '$.dataset', NULL),
                json_set(document, '$.version', 2, '$.dataset', NULL) FROM versions WHERE model = 'linear';
            UPDATE models SET last_version = 2 WHERE name = 'linear';
            INSERT INTO alias_moves VALUES
                (2, 'linear', 'production', 2, 'set', '2026-12-26 12:00:00.000000'),
                (3, 'linear', 'production', 1, 'rollback', '2026-12-26 11:00:00.000000');
        """)
    shutil.copytree(file.parent / "registry/linear/1", file.parent / "registry/linear/2")


def move_to_postgresql(file, url):
    """As release 0.1.0 would have left it: at the first revision."""
    url = Settings(database_url=url).database_url.get_secret_value()
    source = create_engine(f"sqlite:///{file}", poolclass=NullPool)
    with source.connect() as old, create_engine(url, poolclass=NullPool).begin() as new:
        config = Config(attributes={"connection": new})
        config.set_main_option("script_location", "service.registry:migrations")
        command.upgrade(config, "0001")
        new.exec_driver_sql("SET LOCAL timezone = 'UTC'")
        tables = MetaData()
        tables.reflect(old)
        for table in tables.sorted_tables:
            new.execute(table.delete())
            if rows := old.execute(select(table)).mappings().all():
                new.execute(table.insert(), rows)
            if "number" in table.c:
                new.execute(select(func.setval(f"{table.name}_number_seq", func.max(table.c.number))))
    file.unlink()


def test_stored_versions_and_moves_become_events(tmp_path, database_url):
    home = shutil.copytree(STORED, tmp_path / "home")
    add_history(home / "catalog.db")
    if database_url:
        move_to_postgresql(home / "catalog.db", database_url)
    assert "Faults: 0" in call_command("check", home=home, database_url=database_url).stdout
    for _ in range(2):  # A second start adds nothing.
        with InProcessServer(tmp_path, home=home, database_url=database_url, train_workers=0) as server:
            events = ok(server.client.get(f"{API}/events"))["items"][::-1]
    assert [event["number"] for event in events] == list(range(1, 11))
    assert all(event["actor"] is None and event["details"]["migrated"] for event in events)
    linear = [event for event in events if event["model"] == "linear"]
    assert [(own["kind"], own["version"], own["details"].get("previous_version")) for own in linear] == [
        ("version_trained", 1, None),
        ("alias_moved", 1, None),
        ("version_imported", 2, None),
        ("alias_moved", 2, 1),
        ("alias_rolled_back", 1, 2),
    ]
    assert linear[1]["created_at"] == "2026-12-25T21:31:25.142007Z"

    with InProcessServer(tmp_path, home=home, database_url=database_url, train_workers=0) as server:
        client = server.client
        for event in (event for event in events if event["kind"] == "version_trained"):
            version = ok(client.get(f"{MODELS}/{event['model']}/versions/1"))
            summary = ok(client.get(f"{MODELS}/{event['model']}/versions"))["items"][-1]
            dataset = ok(client.get(f"{API}/datasets/{event['dataset']}"))
            assert (version["created_at"], version["actor"]) == (event["created_at"], None)
            assert {own["table_fingerprint"] for own in (version, summary, event["details"])} == {
                dataset["fingerprint"]
            }
            ok(client.post(f"{MODELS}/{event['model']}/predict", json=version["example"]))
        moved = ok(client.put(f"{MODELS}/linear/aliases/production", json={"version": 2, "note": "now"}))
        assert [move["note"] for move in moved["history"]] == ["now", None, None, None]
        assert ok(client.get(f"{API}/events"))["items"][0]["number"] == 11
    assert "Faults: 0" in call_command("check", home=home, database_url=database_url).stdout
