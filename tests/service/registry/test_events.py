import shutil
from datetime import UTC, datetime, timedelta, timezone

import httpx
import pytest
from sqlalchemy import text
from sqlalchemy.exc import IntegrityError

from fitserve import Client
from service.registry.startup import open_catalog
from service.server.housekeeping import clear_older
from tests.support.calls import API, MODELS, line, ok, refused, train
from tests.support.in_process import InProcessServer, call_command

KEYS = {"named_keys": "alice:admin:a:1, bob:admin:b, carol:read:c", "admin_keys": "dave:admin:d"}


def holding(server, key):
    return httpx.Client(base_url=server.url, headers={"Authorization": f"Bearer {key}"}, trust_env=False)


def events(client, **query):
    return ok(client.get(f"{API}/events", params=query))["items"][::-1]


def told(found, *fields):
    return [tuple(event[field] for field in fields) for event in found]


def test_the_trail_names_every_change_and_outlives_the_model(tmp_path, database_url):
    with (
        InProcessServer(tmp_path, database_url=database_url, **KEYS) as server,
        Client(server.url, "a:1") as alice,
        Client(server.url, "b") as bob,
        holding(server, "c") as carol,
    ):
        table = alice.upload(line(2)["rows"])
        for _ in range(2):
            first = alice.train("m", table, target="y", alias="production", note="née", idempotency_key="k")
        second = bob.import_model("m", bob.export("m"), note="a copy")
        assert told([first, second], "actor", "note") == [("alice", "née"), ("bob", "a copy")]
        assert {own["table_fingerprint"] for own in (first, second, *bob.versions("m"))} == {
            table["fingerprint"]
        }
        for _ in range(2):
            bob.promote("m", 2, note="up")
        history = alice.rollback("m", note="down")["history"]
        assert told(history, "actor", "note") == [("alice", "down"), ("bob", "up"), ("alice", "née")]
        refused(carol.delete(f"{MODELS}/m"), 403, "forbidden")
        bob.delete_version("m", 2, note="a & b=c")
        bob.delete_alias("m", "production")
        alice.delete_model("m", note="done")
        bob.delete_dataset(table["id"], note="old")

        found = events(carol)
        assert told(found, "number", "kind", "actor", "version", "note") == [
            (1, "version_trained", "alice", 1, "née"),
            (2, "alias_moved", "alice", 1, "née"),
            (3, "version_imported", "bob", 2, "a copy"),
            (4, "alias_moved", "bob", 2, "up"),
            (5, "alias_rolled_back", "alice", 1, "down"),
            (6, "version_deleted", "bob", 2, "a & b=c"),
            (7, "alias_deleted", "bob", 1, None),
            (8, "model_deleted", "alice", None, "done"),
            (9, "dataset_deleted", "bob", None, "old"),
        ]
        fifth = datetime.fromisoformat(found[4]["created_at"]).astimezone(timezone(timedelta(hours=9)))
        for filters, numbers in [
            ({"model": "m", "version": 2}, [6, 4, 3]),
            ({"alias": "production", "actor": "alice"}, [5, 2]),
            ({"kind": "alias_moved", "limit": 1}, [4, 2]),
            ({"dataset": table["id"]}, [9, 1]),
            ({"since": fifth}, [9, 8, 7, 6, 5]),
            ({"until": fifth, "since": fifth.date() - timedelta(2)}, [4, 3, 2, 1]),
        ]:
            assert [event["number"] for event in bob.events(**filters)] == numbers, filters


def test_an_unnamed_key_has_a_label_that_lasts_and_is_this_homes_alone(tmp_path, caplog):
    def label(folder):
        caplog.clear()
        with InProcessServer(folder, access_log=True, train_workers=0, **KEYS) as server:
            with holding(server, "d") as part:  # In the older settings, a colon is part of the key.
                refused(part.get(f"{API}/events"), 401, "unauthorized")
            with holding(server, "dave:admin:d") as client:
                stored = ok(client.post(f"{API}/datasets", json={"rows": line(1)["rows"]}), 201)
                ok(client.delete(f"{API}/datasets/{stored['id']}"), 204)
                name = events(client)[-1]["actor"]
        logged = [getattr(own, "actor", None) for own in caplog.records if hasattr(own, "duration_ms")]
        assert logged == [None, name, name, name] and "dave" not in name
        return name

    caplog.set_level("INFO")
    assert label(tmp_path / "one") == label(tmp_path / "one") != label(tmp_path / "other")


def test_a_bad_note_or_filter_is_refused_and_changes_nothing(server, name):
    train(server, name, **line(1))
    model = f"{MODELS}/{name}"
    for query in [{"note": "x" * 1001}, {"note": "a\0b"}, {"version": 1}]:
        refused(server.delete(model, params=query), 422, "invalid_request")
    for query in [
        {"kind": "moved"},
        {"since": "yesterday"},
        {"until": "0001-01-01T00:00+09:00"},
        {"by": "x"},
    ]:
        refused(server.get(f"{API}/events", params=query), 422, "invalid_request")
    ok(server.request("DELETE", model, json={"note": "in the body"}), 204)
    assert told(events(server, model=name), "actor", "note") == [(None, None), (None, "in the body")]


def test_a_training_like_another_has_no_note_but_its_own(shared_server, name):
    server = shared_server.client
    first = train(server, name, **line(1), note="week 1")
    assert train(server, name, like=1, dataset=first["dataset"])["note"] is None
    flags = ["--name", name, "--like", 1, "--dataset", first["dataset"], "--url", shared_server.url]
    assert "note week 3" in call_command("train", *flags, "--note", "week 3").stdout
    assert told(events(server, model=name), "note") == [("week 1",), (None,), ("week 3",)]


def test_events_resist_change_and_check_finds_one_that_is_lost(tmp_path, database_url):
    with (
        InProcessServer(tmp_path, database_url=database_url) as server,
        open_catalog(server.settings) as catalog,
    ):
        train(server.client, "m", **line(1), alias="production")
        clear_older(catalog, datetime.now(UTC))
        assert events(server.client)[-1]["details"]["setting"] == "retention_days"
        for statement in ("DELETE FROM events", "UPDATE events SET note = 'x'"):
            with pytest.raises(IntegrityError, match="never changed"), catalog.engine.begin() as db:
                db.execute(text(statement))
        with catalog.engine.begin() as db:
            db.execute(text(f"DROP TRIGGER events_refuse_{'change ON events' if database_url else 'delete'}"))
            db.execute(text("DELETE FROM events WHERE number < 3"))
    checked = call_command("check", home=server.home, database_url=database_url)
    assert checked.exit_code == 1
    for fault in ("1 of its 3 events", "no event made version 1 of 'm'", "no event moved 'production'"):
        assert fault in checked.stdout


def test_the_trail_goes_along_in_a_backup_and_to_postgresql(tmp_path, database_url):
    with InProcessServer(tmp_path) as server:
        train(server.client, "m", **line(1), alias="production", note="kept")
        ok(server.client.delete(f"{MODELS}/m"), 204)
        before = events(server.client)
    copy = tmp_path / "copy"
    assert call_command("backup", copy, home=server.home).exit_code == 0
    if database_url:
        assert call_command("migrate", home=copy, database_url=database_url).exit_code == 0
    shutil.rmtree(server.home)
    with InProcessServer(tmp_path, home=copy, database_url=database_url) as server:
        train(server.client, "m", **line(1))
        *kept, new = events(server.client)
    assert (kept, new["number"]) == (before, 4)
