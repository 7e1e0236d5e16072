from pathlib import Path

import pytest

from models.errors import InvalidOptionError, UnknownOptionError
from service.tables import ReadOptions
from service.tables.formats.detection import FORMATS


@pytest.mark.parametrize(
    ("name", "given", "value"),
    [
        ("header", "false", False),
        ("header", "3", 3),
        ("header", True, 1),
        ("header", "", None),
        ("delimiter", "tab", "\t"),
        ("delimiter", "\\t", "\t"),
        ("delimiter", [";"], ";"),
        ("format", "XLSX", "excel"),
        ("encoding", "Windows-1252", "cp1252"),
        ("missing_values", '["a", -9]', ["a", "-9"]),
        ("missing_values", ["a", "b"], ["a", "b"]),
        ("missing_values", "[missing]", ["[missing]"]),
        ("day_first", "true", True),
        ("types", '{"a": "text"}', {"a": "text"}),
        ("types", ["a:text", "b:c:date"], {"a": "text", "b:c": "date"}),
    ],
)
def test_options_come_as_json_or_as_form_text(name, given, value):
    assert getattr(ReadOptions.parse({name: given}), name) == value


@pytest.mark.parametrize(
    ("name", "given"),
    [
        ("header", "0"),
        ("header", "top"),
        ("delimiter", "ab"),
        ("delimiter", '"'),
        ("decimal", ";"),
        ("encoding", "zlib"),
        ("encoding", "a\0"),
        ("format", "pdf"),
        ("types", "text"),
        ("types", '{"a": "float"}'),
        ("types", '{"a":' * 10_000),
        ("missing_values", {"a": 1}),
    ],
    ids=lambda given: str(given)[:20].strip("\0"),
)
def test_a_bad_option_says_what_it_must_be(name, given):
    with pytest.raises(InvalidOptionError, match=f"'{name}' must be"):
        ReadOptions.parse({name: given})


def test_an_unknown_option_suggests_the_nearest():
    with pytest.raises(UnknownOptionError, match="Did you mean 'delimiter'"):
        ReadOptions.parse({"delimeter": ";"})


def test_the_manual_names_every_option_and_format():
    manual = (Path(__file__).parents[3] / "docs" / "tables.md").read_text(encoding="utf-8")
    assert not [name for name in ReadOptions.model_fields if f"| `{name}` |" not in manual]
    assert not [name for name in FORMATS if f"`{name}`" not in manual]
