"""The manual's lists are complete, and its links lead somewhere."""

import re
from pathlib import Path

import pytest

import service.app  # noqa: F401  Defines every code.
from models.notices import NOTES, Notice, WarningCode
from service.api.problems import error_classes, status_of
from service.jobs.options import TrainOptions

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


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


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_to_a_file_and_a_heading(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [heading.lower().replace(" ", "-") for heading in headings], (name, anchor)
