"""A row that stands for several observations acts as they would."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from models.evaluation.metrics import single_numbers
from models.fitted.evaluate import evaluate
from tests.models.support import MemoryTable, codes, estimates, predict, public_table, train


def expand(data, name):
    counts = data[name].astype(int)
    return {key: np.repeat(own, counts) for key, own in data.items() if key != name}


@pytest.mark.parametrize(
    "options",
    [
        {"target": "Sat"},
        {"target": "Cont", "alpha": "auto", "threshold": {"recall": 0.8}, "positive": "High"},
        {"target": "y", "weights": "w", "min_level_count": 300},
        {"target": "y", "type": "ridge"},
        {"target": "y", "type": "negative_binomial", "group": "Type", "standard_errors": "clustered"},
    ],
    ids=str,
)
def test_a_frequency_acts_as_the_expanded_table_does(options):
    data = public_table("MASS", "housing") | {"y": np.arange(72.0) * 5 % 7, "w": 1.0 + np.arange(72) % 2}
    options = options | {"exclude": [name for name in "yw" if name not in options.values()]}
    counted, expanded = train(data, frequency="Freq", **options), train(expand(data, "Freq"), **options)
    for field in ("estimate", "std_error", "p_value"):
        assert_allclose(estimates(counted, field), estimates(expanded, field), rtol=1e-6, atol=1e-12)
    for part in ("train", "validation", "baseline"):
        ours, theirs = (getattr(own.report.metrics, part) for own in (counted, expanded))
        assert (ours.rows, single_numbers(ours)) == (1681, pytest.approx(single_numbers(theirs), rel=1e-6))
    judged = evaluate(counted.model, MemoryTable.of(data)).metrics
    assert judged.rows == 1681
    if not counted.report.classes:
        assert_allclose(judged.rmse, expanded.report.metrics.train.rmse)
        assert_allclose(
            *(predict(own, data, interval=0.9).bounds.upper for own in (counted, expanded)), rtol=1e-6
        )


def test_huge_frequencies_take_no_more_work_than_small_ones():
    data = public_table("MASS", "housing")
    small, huge = (
        train(data | {"Freq": data["Freq"] * times}, "Cont", frequency="Freq") for times in (1, 1e8)
    )
    assert_allclose(estimates(huge, "std_error") * 1e4, estimates(small, "std_error"))
    assert huge.report.metrics.validation.rows == pytest.approx(1681e8 / 5, rel=0.02)
    assert_allclose(huge.report.metrics.validation.roc_auc, small.report.metrics.train.roc_auc, atol=0.01)


def test_trials_act_as_one_row_an_attempt():
    data = public_table("MASS", "menarche")
    fitted = train(data, "Menarche", type="logistic", trials="Total")
    counts = np.concatenate([data["Menarche"], data["Total"] - data["Menarche"]])
    single = train(expand({"Age": np.tile(data["Age"], 2), "y": np.repeat([1, 0], 25), "n": counts}, "n"))
    expected = pytest.approx(single_numbers(single.report.metrics.train))
    assert single_numbers(fitted.report.metrics.train) == expected
    assert single_numbers(evaluate(fitted.model, MemoryTable.of(data)).metrics) == expected
    assert (fitted.report.classes, fitted.report.metrics.validation.rows, codes(fitted)) == ([0, 1], 3918, [])
    assert_allclose(*(predict(own, {"Age": [13.0]}).probabilities for own in (fitted, single)))
