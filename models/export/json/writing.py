"""A model and its report as a JSON export."""

from typing import Any

import numpy as np
from pydantic_core import to_json

from models.export.errors import CannotExportError
from models.export.json.checksum import find_checksum
from models.export.json.document import FORMAT, FORMAT_VERSION, ExportSource
from models.fitted.model import Model
from models.fitted.report import Report
from models.fitted.stored import dump_model


def write_json(model: Model, report: Report, source: ExportSource) -> bytes:
    document = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "checksum": None,
        "source": source.model_dump(mode="json"),
        "model": _with_lists(dump_model(model)),
        "report": report.model_dump(mode="json", by_alias=True, include=set(Report.model_fields)),
    }
    try:
        return to_json(document | {"checksum": find_checksum(document)}) + b"\n"
    except ValueError as error:
        raise CannotExportError(
            f"This version holds {error}, which JSON can't express. Train again in smaller units."
        ) from None


def _with_lists(stored: Any) -> Any:
    if isinstance(stored, dict):
        return {key: _with_lists(value) for key, value in stored.items()}
    return stored.tolist() if isinstance(stored, np.ndarray | np.generic) else stored
