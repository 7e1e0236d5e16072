from datetime import UTC, datetime

import pytest

from models.export.json.document import ExportSource
from models.export.json.reading import read_json
from models.export.json.writing import write_json
from models.limits import Limits
from tests.models.export.cases import CASES, fitted_case, new_rows, served

SOURCE = ExportSource(
    model="m",
    version=1,
    created_at=datetime(2026, 1, 1, tzinfo=UTC),
    description=None,
    tags=[],
    table_fingerprint=None,
)


@pytest.mark.parametrize("case", CASES)
def test_an_import_is_the_same_model_to_the_bit(case):
    fitted = fitted_case(case)
    content = write_json(fitted.model, fitted.report, SOURCE)
    imported = read_json(content, Limits())
    assert imported.report == fitted.report
    assert served(imported.model, new_rows()) == served(fitted.model, new_rows())
    assert write_json(imported.model, imported.report, SOURCE) == content
