"""Every block of the manual is run, here or by a test that takes its section, and prints what is shown."""

import re
import subprocess
import sys

import pytest

from service.settings import load_settings
from tests.support.calls import ROOT, line, slope_of, train
from tests.support.curl import needs_curl
from tests.support.in_process import InProcessServer
from tests.support.manual import (
    PAGES,
    SCRIPTS,
    Block,
    blocks_of,
    commands_of,
    parse_blocks,
    read_blocks,
    run_script,
    serving,
)
from tests.support.shown import shows

# These need a container engine or a cluster, as their page says. test_deploy.py checks the files that they name.
NEVER_RUN = {
    ("docs/containers.md", "Compose"): ["export", "docker"],
    ("docs/containers.md", "Kubernetes"): ["kubectl", "kubectl"],
}
TAKEN = {
    section
    for test in ROOT.glob("tests/**/test_*.py")
    for section in re.findall(r'(?:blocks|commands)_of\(\s*"(.+?)",\s*"(.+?)"', test.read_text())
}


def blocks_left(page):
    """A `plain` one is a formula or a diagram."""
    aside = TAKEN | NEVER_RUN.keys()
    return [own for own in read_blocks(page) if (page, own.heading) not in aside and own.language != "plain"]


@needs_curl
@pytest.mark.parametrize("page", list(filter(blocks_left, PAGES)))
def test_a_page_runs_and_prints_what_it_shows(page, tmp_path):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    with InProcessServer(tmp_path) as server:
        for block in blocks_left(page):
            assert block.language in SCRIPTS, f"No test takes this block:\n{block.text}"
            script = block.text.replace("localhost:8000", server.url)
            output = run_script(script, tmp_path, block.language, url=server.url, port=0)
            assert not block.shown or shows(block.shown, output), f"{block.text}\n{output}"


def test_each_section_that_is_set_aside_has_the_blocks_expected():
    assert all(blocks_of(*section) for section in TAKEN)
    assert {section: [own.split()[0] for own in commands_of(*section)] for section in NEVER_RUN} == NEVER_RUN


@pytest.mark.parametrize("page", PAGES)
def test_no_code_is_marked_by_indenting_alone(page):
    prose = re.sub(r"```.*?```", "", (ROOT / page).read_text(), flags=re.DOTALL)
    assert not re.findall(r"\n\n(?: {4}|\t).*", prose)


def test_a_backup_is_served(tmp_path):
    back_up, serve = commands_of("docs/operations.md", "Backup and restore")
    with InProcessServer(tmp_path) as server:
        train(server.client, "line", **line(2))
        run_script(back_up, tmp_path)
        train(server.client, "line", **line(3))
    with serving(serve, tmp_path) as restored:
        assert slope_of(restored.client, "line") == 2


def test_the_file_of_named_keys_is_read(tmp_path):
    [block] = blocks_of("docs/audit.md", "Names")
    (file := tmp_path / "keys").write_text(block.text)
    keys = load_settings({"named_keys_file": file}).named_keys
    assert [key.get_secret_value() for key in keys] == block.text.split()


def test_blocks_are_found_wherever_they_stand():
    page = "# A\n```sh\n# no heading\n```\n\n```json\n1\n```\n## B\n- item\n  ~~~\n  x\n  ~~~\nso\n```json\n2\n```"
    assert parse_blocks(page) == [
        Block("A", "sh", "# no heading\n", Block("A", "json", "1\n")),
        Block("B", "", "  x\n"),
        Block("B", "json", "2\n"),
    ]


@pytest.mark.parametrize(
    ("language", "output", "true", "untrue"),
    [
        (
            "json",
            '{"a": 1.26, "b": 2}',
            '{"a": 1.3}',
            ['{"a": 1.2}', '{"a": 1.30}', '{"c": 2}', '{"a": true}'],
        ),
        ("json", '{"a": ["x", "y"]}', '{"a": ["x", "y"]}', ['{"a": []}', '{"a": ["y", "x"]}']),
        ("text", "a b\n───\nc -1.26 d", "a ... c\n-1.3 d", ["a b", "b ...", "... c 1.3 d", "... -1.2 d"]),
    ],
)
def test_a_reply_may_be_shortened_but_not_changed(language, output, true, untrue):
    assert shows(Block("", language, true), output)
    assert not [text for text in untrue if shows(Block("", language, text), output)]


def test_the_example_tables_are_what_their_script_writes(tmp_path):
    subprocess.run([sys.executable, ROOT / "examples" / "generate.py", tmp_path], check=True)
    written = {path.name: path.read_text() for path in tmp_path.iterdir()}
    assert written == {path.name: path.read_text() for path in ROOT.glob("examples/*.csv")}
