"""The manual's lists are complete, and its links lead somewhere."""

import re

import pytest
from typer.main import get_command

import service.routing  # noqa: F401  Defines every code.
from fitserve.cli import app
from models.notices import NOTES, Notice, WarningCode
from service.api.problems import error_classes, status_of
from service.jobs.options import TrainOptions
from tests.support.calls import ROOT
from tests.support.manual import PAGES


def read(page):
    return (ROOT / "docs" / page).read_text()


def first_cells(text):
    return sorted(re.findall(r"^\| `(\w+)` \|", text, re.MULTILINE))


def test_every_warning_is_listed_and_no_other():
    listed = first_cells(read("codes.md").partition("## Errors")[0])
    assert listed == sorted(code for group in WarningCode.__subclasses__() for code in group)


def test_every_warning_has_the_severity_that_is_listed():
    listed = dict(
        re.findall(r"^\| `(\w+)` \| (\w+) \|", read("codes.md").partition("## Errors")[0], re.MULTILINE)
    )
    codes = [code for group in WarningCode.__subclasses__() for code in group]
    assert listed == {code: Notice(code=code, message="").severity for code in codes}
    assert set(codes) >= NOTES


def test_every_error_is_listed_with_its_status_and_no_other():
    listed = re.findall(r"^\| `(\w+)` \| (\d+) \|", read("codes.md"), re.MULTILINE)
    assert sorted(listed) == sorted((error.code, str(status_of(error.code))) for error in error_classes())


def test_every_training_option_is_listed_and_no_other():
    assert first_cells(read("training.md")) == sorted(TrainOptions.model_fields)


def test_every_command_is_named_and_every_flag_in_a_sentence_exists():
    commands = get_command(app).commands
    listed = read("client.md") + read("operations.md")
    assert not [name for name in commands if not re.search(f"`(fitserve )?{name}[ `]", listed)]
    flags = {flag for command in commands.values() for option in command.params for flag in option.opts}
    for page in [ROOT / "docs" / "client.md", *ROOT.glob("docs/guides/*.md")]:
        assert set(re.findall(r"`(--[\w-]+)", page.read_text())) <= flags, page


def test_every_make_target_that_is_named_exists():
    named = {target for page in PAGES for target in re.findall(r"`make (\w+)", (ROOT / page).read_text())}
    assert "test" in named
    assert named <= set(re.findall(r"^(\w+):", (ROOT / "Makefile").read_text(), re.MULTILINE))


def test_the_readme_leads_to_every_page():
    assert set(re.findall(r"\]\((docs/[\w/]+\.md)", (ROOT / "README.md").read_text())) == set(PAGES[1:])


@pytest.mark.parametrize("page", PAGES)
def test_every_link_leads_to_a_file_and_a_heading(page):
    page = ROOT / page
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            anchors = [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
            assert anchor in anchors, (name, anchor)
