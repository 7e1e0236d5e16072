"""Each way of installing gives a working server. These download packages, so only CI runs them."""

import os
import shlex
import subprocess
import sys

import pytest

from tests.support.calls import ROOT, line, slope_of, train
from tests.support.manual import commands_of, run_script, serving

pytestmark = pytest.mark.skipif(os.environ.get("CI") != "true", reason="Slow; set CI=true to run it.")


def run(*command):
    subprocess.run(command, check=True)


def check_serves(server):
    server.start_seconds = 900  # `make run` first downloads and installs every dependency.
    with server:
        train(server.client, "line", **line(2))
        assert slope_of(server.client, "line") == 2


@pytest.fixture(scope="module")
def elsewhere(tmp_path_factory):
    folder = tmp_path_factory.mktemp("environment")
    run(sys.executable, "-m", "venv", folder)
    return folder / "bin"


@pytest.mark.parametrize("source", ["folder", "wheel", "git"])
def test_an_installed_server_runs_beside_the_users_own_packages(tmp_path, elsewhere, source):
    install, serve = commands_of("docs/operations.md", "Install")
    package = f"git+{ROOT.as_uri()}" if source == "git" else "."
    if source == "wheel":
        run(elsewhere / "pip", "wheel", "--quiet", "--no-deps", "--wheel-dir", tmp_path, ROOT)
        [package] = tmp_path.glob("*.whl")
    run(elsewhere / "pip", "uninstall", "--quiet", "--yes", "fitserve")
    run_script(f"{install.removesuffix(' .')} {shlex.quote(str(package))}", ROOT, programs=elsewhere)
    assert (elsewhere / "fitserve").exists()
    for own in ("models", "service"):
        (tmp_path / own).mkdir()
        (tmp_path / own / "__init__.py").write_text("raise SystemExit('This is not fitserve.')")
    check_serves(serving(serve, tmp_path, programs=elsewhere))


def test_make_run_serves_from_a_fresh_clone(tmp_path):
    run("git", "clone", "--quiet", ROOT, tmp_path)
    [command] = commands_of("README.md", "Start")
    check_serves(
        serving(f"-u MAKEFLAGS -u VENV {command}", tmp_path)
    )  # make passes SIGTERM on to the server.
