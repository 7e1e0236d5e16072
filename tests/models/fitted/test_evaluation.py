import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import ttest_rel

from models.errors import FitserveError
from models.fitted.evaluate import evaluate
from tests.models.support import MemoryTable, codes, columns_of, predict, simulate, table_for, train, warning


@pytest.mark.parametrize("kind", ["ridge", "logistic", "softmax", "multilabel"])
def test_the_training_table_gives_the_training_metrics_and_no_drift(kind):
    data, target = table_for(kind, *simulate(kind, 300, 3))
    data |= {"c": ["p", "q", None] * 100, "w": np.arange(300) % 4 + 1.0}
    fitted = train(data, target, type=kind, weights="w")
    result = evaluate(fitted.model, MemoryTable.of({name.upper(): values for name, values in data.items()}))
    expected = {name: value for name, value in fitted.report.metrics.train if isinstance(value, float)}
    shared = {name: value for name, value in result.metrics if isinstance(value, float)}
    assert shared == pytest.approx({name: expected[name] for name in shared})
    assert len(shared) >= 3
    assert_allclose(
        [[own.psi, own.missing_rate - own.training_missing_rate] for own in result.drift], 0, atol=1e-12
    )
    assert codes(result) == ["missing_filled"]


def test_drift_is_the_stability_index_over_the_training_deciles():
    random = np.random.default_rng(0)
    old = {"x": random.normal(size=4000), "still": random.normal(size=4000), "c": ["p", "q"] * 2000}
    new = {
        "x": random.normal(0.8, 1, 60_000),
        "still": random.normal(size=60_000),
        "c": ["p", "p", "new", None] * 15_000,
    }
    result = evaluate(train(old | {"y": old["x"] + random.normal(size=4000)}).model, MemoryTable.of(new))
    shares = (
        np.histogram(new["x"], [-np.inf, *np.quantile(old["x"], np.arange(1, 10) / 10), np.inf])[0] / 60_000
    )
    assert_allclose(result.drift[0].psi, ((shares - 0.1) * np.log(shares / 0.1)).sum(), rtol=0.01)
    assert (result.drift[2].missing_rate, result.drift[2].unseen_rate, result.metrics) == (0.25, 0.25, None)
    assert [own.column for own in result.warnings if own.code == "drift"] == ["x", "c"]
    assert warning(result, "unseen_level").count == 15_000


@pytest.mark.parametrize("rows", [5, 30, 300])
def test_a_small_sample_of_the_same_source_raises_no_drift(rows):
    X, y = simulate("linear", 1000 + rows, 40)
    result = evaluate(train(columns_of(X[:1000], y=y[:1000])).model, MemoryTable.of(columns_of(X[1000:])))
    assert "drift" not in codes(result)


def test_two_models_are_compared_by_a_paired_t_interval():
    X, y = simulate("linear", 600, 3)
    old, new = columns_of(X[:300], y=y[:300]), columns_of(X[300:], y=y[300:])
    full, lean = train(old), train(old, features="x0")
    compared = evaluate(full.model, MemoryTable.of(new), against=lean.model).against
    errors = [(predict(own, new).values - new["y"]) ** 2 for own in (full, lean)]
    assert_allclose([compared.lower, compared.upper], ttest_rel(*errors).confidence_interval())
    assert_allclose(compared.metrics.rmse**2, errors[1].mean())
    assert compared.better
    assert not evaluate(lean.model, MemoryTable.of(new), against=full.model).against.better


def test_rows_with_no_target_or_an_unknown_class_are_counted_out():
    fitted = train({"x": np.arange(12.0), "y": ["a", "b", "b"] * 4})
    result = evaluate(fitted.model, MemoryTable.of({"x": [1.0, 2, 3, 4], "y": ["a", None, "zebra", "B"]}))
    assert result.metrics.rows == 2
    assert (warning(result, "rows_dropped").rows, warning(result, "unknown_class").rows) == ([1], [2])


def test_what_cannot_be_evaluated_is_refused():
    data = {"width": np.arange(1.0, 13), "y": np.arange(12.0) % 5, "z": ["a", "b", "b"] * 4}
    model = train(data, features="width", log="width").model
    late = {"width": np.append(np.ones(99_999), -1)}
    for table, against, words in [
        ({"widht": [1.0]}, None, "Did you mean 'widht'"),
        ({"width": [1.0]}, model, "no column 'y'"),
        (data, train(data, "z").model, "different things"),
        (late, None, "in row 99999"),
    ]:
        with pytest.raises(FitserveError, match=words):
            evaluate(model, MemoryTable.of(table), against=against)
