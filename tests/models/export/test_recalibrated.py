import pytest

from models.compute.workers import Resources
from models.fitting.recalibration import recalibrate
from models.spec.options import Options
from tests.models.export.cases import CASES, check, fitted_case, make_columns, make_table, new_rows


@pytest.mark.parametrize("case", [name for name in CASES if not name.startswith("refusing")])
def test_a_recalibrated_model_of_any_kind_exports_as_it_predicts(onnx, sqlite, case):
    old = fitted_case(case)
    table = make_table(make_columns(250, 1, gaps=0.3))
    new = recalibrate(old, table, Options(target="y", folds=2), Resources())
    assert (new.model.slots != old.model.slots).any()
    for engine in (onnx, sqlite):
        check(engine, new.model, new_rows())
