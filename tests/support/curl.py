"""Runs the curl commands that we show to people."""

import re
import shutil
import subprocess

import pytest

from tests.support.calls import ROOT

needs_curl = pytest.mark.skipif(not shutil.which("curl"), reason="The manual's commands need curl.")


def run_curl_commands(text, url):
    """The output of each, which must succeed."""
    commands = re.findall(r"^ *(curl (?:.*\\\n)*.*)", text, re.MULTILINE)
    assert commands
    for command in commands:
        command = command.replace("localhost:8000", url).replace(
            "curl ", "curl -sS --fail-with-body --noproxy '*' "
        )
        run = subprocess.run(command, shell=True, cwd=ROOT, capture_output=True, text=True)
        assert run.returncode == 0, (command, run.stdout, run.stderr)
        yield run.stdout
