"""The manual's code blocks, and running them as a reader would."""

import os
import re
import signal
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from tests.support.calls import ROOT
from tests.support.servers import Server, as_variables, clean_environment

PAGES = ["README.md", *sorted(path.relative_to(ROOT).as_posix() for path in ROOT.glob("docs/**/*.md"))]
PROGRAMS = Path(sys.executable).parent
SCRIPTS = ("sh", "python")
REPLIES = ("json", "text")

_PART = re.compile(
    r"^#+ (?P<heading>[^\n]*)|^ *(?P<fence>`{3,}|~{3,})(?P<language>[^\n]*)\n(?P<text>.*?)^ *(?P=fence)$",
    re.MULTILINE | re.DOTALL,
)
# A refusal fails the script, and each reply ends its line.
_PRELUDE = """set -euo pipefail
curl() { command curl -sS --fail-with-body --noproxy '*' "$@" && echo; }
"""


@dataclass
class Block:
    heading: str
    language: str
    text: str
    shown: "Block | None" = None
    """The reply that stands straight after a script."""


def parse_blocks(markdown):
    blocks, heading, end = [], "", 0
    for part in _PART.finditer(markdown):
        if part["heading"]:
            heading = part["heading"]
            continue
        block = Block(heading, part["language"], part["text"])
        follows_script = blocks and blocks[-1].language in SCRIPTS and markdown[end : part.start()].isspace()
        if follows_script and block.language in REPLIES and not blocks[-1].shown:
            blocks[-1].shown = block
        else:
            blocks.append(block)
        end = part.end()
    return blocks


def read_blocks(page):
    return parse_blocks((ROOT / page).read_text())


def blocks_of(page, heading):
    """For a test that has what a section needs. test_manual.py finds the call, and leaves that section to it."""
    return [block for block in read_blocks(page) if block.heading == heading]


def commands_of(page, heading):
    """The same, a command at a time. Unpack them all, so that a new one fails the test until it is run."""
    return "".join(block.text for block in blocks_of(page, heading)).replace("\\\n", "").splitlines()


def run_script(text, folder, language="sh", programs=PROGRAMS, **settings):
    """All that it prints. It must succeed."""
    command = ["bash", "-c", _PRELUDE + text] if language == "sh" else [sys.executable, "-c", text]
    with subprocess.Popen(
        command,
        cwd=folder,
        env=clean_environment() | as_variables(settings) | _path_with(programs),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        start_new_session=True,
    ) as process:
        try:
            output, _ = process.communicate(timeout=900)
        except BaseException:
            os.killpg(process.pid, signal.SIGKILL)
            raise
    assert process.returncode == 0, f"{text}\n{output}"
    return output


def started_by(server, command, after="", programs=PROGRAMS):
    """`server`, to be started on any free port by one of the manual's commands in place of its own."""
    server.command = ["bash", "-c", f"{after}\nexec env {command}"]
    server.settings |= as_variables({"port": 0}) | _path_with(programs)
    return server


def serving(command, folder, programs=PROGRAMS, **settings):
    return started_by(Server(folder, train_workers=1, **settings), command, programs=programs)


def _path_with(programs):
    return {"PATH": f"{programs}{os.pathsep}{os.environ['PATH']}"}
