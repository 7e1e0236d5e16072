"""A JSON export as a model and its report. Nothing in the file is trusted, and nothing in it is run."""

import codecs
from dataclasses import dataclass
from typing import Any

from pydantic import ValidationError
from pydantic_core import from_json

from models.errors import MOST_FAULTS
from models.export.errors import ExportTooNewError, InvalidExportError
from models.export.json.checksum import find_checksum
from models.export.json.consistency import (
    check_family,
    check_features,
    check_limits,
    check_whole,
    check_widths,
    require,
)
from models.export.json.document import FORMAT, FORMAT_VERSION, ExportSource, ModelExport
from models.fitted.model import Model
from models.fitted.report import Report
from models.fitted.stored import load_design, load_family, load_model
from models.limits import Limits
from models.names import LONGEST_QUOTE


@dataclass(frozen=True)
class Imported:
    model: Model
    report: Report
    source: ExportSource


def read_json(content: bytes, limits: Limits) -> Imported:
    content = content.removeprefix(codecs.BOM_UTF8)
    _check_envelope(content)
    try:
        document = ModelExport.model_validate_json(content, strict=True, extra="forbid")
    except ValidationError as error:
        items = error.errors(include_url=False, include_input=False)[:MOST_FAULTS]
        raise InvalidExportError.of([f"`{_place(item['loc'])}`: {item['msg']}." for item in items]) from None
    stored = document.model.model_dump()
    check_features(document.model)
    family = load_family(stored)
    check_family(document.model, family)
    # A short file can ask for billions of products, so they are counted before any is listed.
    check_limits(document, family, limits)
    check_widths(document.model, load_design(stored).slots)
    model = load_model(stored)
    check_whole(model, document.report)
    return Imported(model, document.report, document.source)


def _check_envelope(content: bytes) -> None:
    try:
        document = from_json(content, allow_inf_nan=False)
    except ValueError as error:
        raise InvalidExportError.of([f"It is not valid JSON: {error}."]) from None
    is_ours = isinstance(document, dict) and document.get("format") == FORMAT
    require(is_ours, "format", f"must be {FORMAT!r}")
    try:
        checksum = find_checksum(document)
    except ValueError as error:
        raise InvalidExportError.of([f"It holds {error}."]) from None
    version: Any = document.get("format_version")
    require(type(version) is int and version >= 1, "format_version", "must be a whole number from 1")
    if version > FORMAT_VERSION:
        raise ExportTooNewError(
            f"The export has `format_version` {version:g}, and this release reads up to {FORMAT_VERSION}. "
            "Upgrade fitserve on this server."
        )
    require(document.get("checksum") in (None, checksum), "checksum", "shows that a value has changed")


def _place(location: tuple[int | str, ...]) -> str:
    return "".join(f"[{p}]" if isinstance(p, int) else f".{p[:LONGEST_QUOTE]}" for p in location).lstrip(".")
