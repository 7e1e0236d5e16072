"""The keys that a server makes or reads as it starts."""

import re

from tests.support.calls import API, MODELS, ok, refused
from tests.support.in_process import InProcessServer
from tests.support.servers import Server, run_command


def test_a_server_on_every_address_makes_a_key_and_keeps_it(tmp_path):
    keys = set()
    for _ in range(2):
        with Server(tmp_path, "--host", "0.0.0.0", train_workers=0) as server:
            key = re.search(r"admin key +(\S+)", server.log)[1]
            refused(server.client.get(f"{API}/models"), 401, "unauthorized")
            ok(server.client.get(f"{API}/models", headers={"Authorization": f"Bearer {key}"}))
            keys.add(key)
    assert keys == {(server.home / "admin.key").read_text().strip()}
    assert (server.home / "admin.key").stat().st_mode & 0o077 == 0


def test_keys_come_from_files_and_an_empty_file_stops_the_server(tmp_path):
    (keys := tmp_path / "keys").write_text("first\r\nsecond\n")
    with InProcessServer(tmp_path, train_workers=0, read_keys_file=keys) as server:
        refused(server.client.get(MODELS), 401, "unauthorized")
        ok(server.client.get(MODELS, headers={"Authorization": "Bearer second"}))
    keys.write_text("\n")
    run = run_command("serve", home=server.home, port=0, admin_keys_file=keys)
    assert run.returncode == 1 and "holds no key" in run.stderr
