"""The manual's steps take the home of release 0.1.0 to this release, and back."""

import json
import shutil

from sqlalchemy import NullPool, create_engine

from service.settings import Settings
from tests.releases.test_catalog_migration import STORED, move_to_postgresql
from tests.releases.test_releases import assert_holds
from tests.support.calls import line, ok, train
from tests.support.manual import blocks_of, commands_of, run_script, serving
from tests.support.shown import shows


def read_catalog(home, database_url):
    url = Settings(database_url=database_url).database_url.get_secret_value() if database_url else None
    with create_engine(url or f"sqlite:///{home / 'catalog.db'}", poolclass=NullPool).connect() as db:
        revision = db.exec_driver_sql("SELECT version_num FROM alembic_version").scalar_one()
        return revision, db.exec_driver_sql("SELECT model, checksum FROM versions ORDER BY model").all()


def read_files(home):
    return {
        path.relative_to(home): path.read_bytes() for path in home.glob("*/**/*.*") if path.suffix != ".lock"
    }


def test_the_steps_upgrade_a_home_and_take_it_back(tmp_path, database_url, request):
    home = shutil.copytree(STORED, tmp_path / "fitserve-data")
    back_up = commands_of("docs/upgrading.md", "Back up")
    go_back, empty = commands_of("docs/upgrading.md", "Going back"), None
    if database_url:
        move_to_postgresql(home / "catalog.db", database_url)
        back_up = commands_of("docs/upgrading.md", "Back up on PostgreSQL")
        go_back += commands_of("docs/upgrading.md", "Going back on PostgreSQL")
        empty = request.getfixturevalue("new_database")()
    before = read_catalog(home, database_url)
    assert before[0] == "0001"

    run_script("\n".join(back_up), tmp_path, database_url=database_url)
    serve, check = blocks_of("docs/upgrading.md", "Start")
    with serving(serve.text, tmp_path, database_url=database_url) as server:
        for call in (STORED.parent / "answers.jsonl").read_text().splitlines():
            method, path, body, answer = json.loads(call)
            assert_holds(ok(server.client.request(method, path, json=body)), answer, path)
        assert read_files(STORED).items() <= read_files(home).items()
        train(server.client, "line", **line(2))
        assert shows(check.shown, run_script(check.text, tmp_path, database_url=database_url))
    assert read_catalog(home, database_url)[0] == "0002"

    run_script("\n".join(go_back), tmp_path, database_url=empty)
    assert read_catalog(home, empty) == before
    assert read_files(home) == read_files(STORED)
    assert shows(check.shown, run_script(check.text, tmp_path, database_url=empty))
