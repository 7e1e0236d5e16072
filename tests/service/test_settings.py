import os
import re
from pathlib import Path

import pytest

from service.errors import StartupError
from service.settings import Settings, load_settings


@pytest.fixture(autouse=True)
def no_settings(monkeypatch):
    for name in [name for name in os.environ if name.startswith("FITSERVE_")]:
        monkeypatch.delenv(name)


def test_the_manual_lists_every_setting_and_no_other():
    manual = (Path(__file__).parents[2] / "docs" / "operations.md").read_text()
    listed = re.findall(r"^\| `FITSERVE_(\w+)`", manual, re.MULTILINE)
    assert sorted(listed) == sorted(name.upper() for name in Settings.model_fields)


def test_a_flag_beats_its_variable(monkeypatch):
    monkeypatch.setenv("FITSERVE_PORT", "9000")
    assert (load_settings({}).port, load_settings({"port": 0}).port) == (9000, 0)


def test_the_variables_of_a_kubernetes_service_are_ignored(monkeypatch):
    monkeypatch.setenv("FITSERVE_PORT", "tcp://127.0.0.1:80")
    monkeypatch.setenv("FITSERVE_SERVICE_HOST", "127.0.0.1")
    assert load_settings({}).port == 8000


@pytest.mark.parametrize(
    ("name", "value"), [("WORKERS", "0"), ("MAX_UPLOAD_SIZE", "big"), ("ADMIN_KEYS", " , ")]
)
def test_a_bad_value_is_named(monkeypatch, name, value):
    monkeypatch.setenv(f"FITSERVE_{name}", value)
    with pytest.raises(StartupError, match=f"FITSERVE_{name}"):
        load_settings({})


def test_keys_and_no_auth_contradict_each_other():
    with pytest.raises(StartupError, match="no-auth"):
        load_settings({"no_auth": True, "read_keys": "k"})


@pytest.mark.parametrize(
    ("host", "expected"), [("localhost", True), ("::1", True), ("0.0.0.0", False), ("::", False), ("", False)]
)
def test_only_loopback_counts_as_private(host, expected):
    assert load_settings({"host": host}).is_loopback == expected


def test_named_keys_come_from_the_variable_and_the_file(tmp_path):
    (tmp_path / "keys").write_text("zoë@example.com:read:s3:x\r\nci:admin:s4\r\n", "utf-8-sig")
    settings = load_settings(
        {"named_keys": "ci:admin:s1,shop:predict:s2", "named_keys_file": tmp_path / "keys"}
    )
    assert settings.has_keys
    assert [(key.name, key.role, key.secret) for key in settings.list_keys("salt")] == [
        ("ci", "admin", "s1"),
        ("shop", "predict", "s2"),
        ("zoë@example.com", "read", "s3:x"),
        ("ci", "admin", "s4"),
    ]


@pytest.mark.parametrize(
    "entries",
    [
        "s3cret",
        "ann:s3cret",
        "ann:root:s3cret",
        "s3cret/:admin:x",
        "ann:read:s3cret bo:admin:s3cret",
        "ann:read:plain",
    ],
)
def test_a_bad_named_key_stops_the_server_and_is_not_repeated(entries):
    with pytest.raises(StartupError, match="FITSERVE_NAMED_KEYS") as caught:
        load_settings({"named_keys": entries, "admin_keys": "plain"})
    assert "s3cret" not in str(caught.value)
