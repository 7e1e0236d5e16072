"""The commands that we show to people do work."""

import json
import re
import shlex
import subprocess
import sys

import pytest
from pytest import approx

from tests.support.calls import ROOT
from tests.support.curl import needs_curl, run_curl_commands
from tests.support.servers import clean_environment


@needs_curl
def test_the_readme_leads_to_the_prediction_that_it_shows(shared_server):
    readme = (ROOT / "README.md").read_text()
    _, reply, *_ = map(json.loads, run_curl_commands(readme, shared_server.url))
    shown = json.loads(re.search(r"```json\n(.*?)```", readme, re.DOTALL)[1])
    assert reply == shown | {"predictions": [approx(shown["predictions"][0], abs=1)]}


@needs_curl
@pytest.mark.parametrize(
    "page",
    [
        "api.md",
        "audit.md",
        "evaluation.md",
        "exports.md",
        "monitoring.md",
        "protocols.md",
        "retraining.md",
        "smooth.md",
    ],
)
def test_the_curl_commands_of_a_guide_work(shared_server, page):
    assert all(run_curl_commands((ROOT / "docs" / page).read_text(), shared_server.url))


@pytest.mark.parametrize("page", ["README.md", "docs/client.md"])
def test_the_client_examples_of_a_page_work(shared_server, page):
    text = (ROOT / page).read_text()
    commands = [
        ["-m", *shlex.split(line)] for line in re.findall(r"^fitserve (?!serve).*", text, re.MULTILINE)
    ]
    scripts = [["-c", script] for script in re.findall(r"```python\n(.*?)```", text, re.DOTALL)]
    assert commands and scripts
    for arguments in commands + scripts:
        variables = clean_environment() | {"FITSERVE_URL": shared_server.url}
        assert subprocess.check_output([sys.executable, *arguments], cwd=ROOT, env=variables)


def test_the_example_tables_are_what_their_script_writes(tmp_path):
    subprocess.run([sys.executable, ROOT / "examples" / "generate.py", tmp_path], check=True)
    written = {path.name: path.read_text() for path in tmp_path.iterdir()}
    assert written == {path.name: path.read_text() for path in ROOT.glob("examples/*.csv")}
