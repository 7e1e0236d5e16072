"""A fit stays within its memory budget, or is refused before it grows."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose

from models.compute.workers import Resources
from models.errors import TooManyTermsError
from models.families.losses.softmax import SoftmaxCrossEntropy, SoftmaxSquaredError
from models.fitting.recalibration import recalibrate
from models.solvers.posterior import own_curvature
from models.spec.options import Options
from tests.models.support import MemoryTable, by_term, codes, columns_of, estimates, predict, train

SMALL = Resources(threads=2, memory_bytes=250_000_000)


def peak_of(work):
    tracemalloc.start()
    try:
        return work(), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("kind", ["linear", "logistic", "gamma"])
def test_a_wide_fit_holds_no_square_of_its_terms(kind):
    random = np.random.default_rng(0)
    X, y = random.normal(size=(10, 1000)), np.arange(10) % 2 + 1.0
    data = columns_of(X, y=y)
    fitted, peak = peak_of(lambda: train(data, type=kind, folds=0, resources=SMALL))
    assert peak < 8 * 1000**2
    assert "more_terms_than_rows" in codes(fitted.report)
    if kind != "logistic":  # With a term for each row, the fit passes through them all.
        assert_allclose(predict(fitted, columns_of(X)).values, y, rtol=1e-5)


def test_a_wide_fit_gives_its_coefficients_to_the_first_terms():
    random = np.random.default_rng(1)
    X, y = random.normal(3, 1, size=(12, 300)), random.normal(size=12)
    expected = np.linalg.solve(np.column_stack([np.ones(12), X[:, :11]]), y)
    assert_allclose(
        estimates(train(columns_of(X, y=y), type="linear"))[0], np.pad(expected, (0, 289)), rtol=1e-7
    )


def many_levels(count, rows=9000):
    random = np.random.default_rng(2)
    return {"shop": [f"s{row % count}" for row in range(rows)], "y": random.gamma(2, size=rows)}


@pytest.mark.parametrize("kind", ["linear", "gamma"])
def test_a_fit_past_the_budget_is_refused_and_a_penalty_mends_it(kind):
    data = many_levels(3000)

    with pytest.raises(TooManyTermsError, match=r"3,000 terms.*budget is 250 MB\. Add a penalty"):
        train(data, type=kind, features=["shop"], resources=SMALL)
    assert "shop=s2999" in by_term(
        train(data, type=kind, features=["shop"], alpha=0.1, folds=0, resources=SMALL)
    )


def test_a_fit_that_takes_the_stand_in_penalty_is_judged_by_that_fit():
    data = many_levels(3000)
    data["y"] = data["y"] > 2
    fitted = train(data, type="logistic", features=["shop"], folds=0, resources=SMALL)
    assert "separation" in codes(fitted.report)


@pytest.mark.parametrize("options", [{"alpha": 0}, {"smooth": ["x0"]}])
def test_each_label_counts_towards_the_budget(options):
    random = np.random.default_rng(3)
    labels = [[f"l{own}" for own in random.choice(300, 30)] for _ in range(600)]
    data = columns_of(random.normal(size=(600, 250)), y=labels)
    with pytest.raises(TooManyTermsError, match="raise FITSERVE_TRAIN_MEMORY"):
        train(data, type="multilabel", resources=SMALL, **options)


def test_a_recalibration_samples_the_rows_that_would_pass_the_budget():
    random = np.random.default_rng(4)
    x = random.normal(size=400_000)
    y = 1 + 2 * x + random.normal(size=len(x))
    old = train({"x": x[:100], "y": x[:100] + random.normal(size=100)}, type="linear")
    table, options = MemoryTable.of({"x": x, "y": y}), Options(target="y", folds=2)
    new = recalibrate(old, table, options, Resources(memory_bytes=120_000_000))
    assert new.report.rows_used == 200_000
    assert_allclose(estimates(new)[0], np.polyfit(x[::2], y[::2], 1)[::-1], rtol=1e-6)


def test_a_refusal_names_the_lasso_where_ridge_would_not_fit_either():
    random = np.random.default_rng(5)
    data = columns_of(random.normal(size=(600, 100)), y=random.normal(size=600))
    with pytest.raises(TooManyTermsError, match="Add a lasso penalty"):
        train(data, type="polynomial", interactions=True, resources=SMALL)


@pytest.mark.parametrize("kind", [SoftmaxCrossEntropy, SoftmaxSquaredError])
@pytest.mark.parametrize("pinned", [False, True])
def test_the_curvature_of_each_class_is_found_without_every_pair(kind, pinned):
    loss, y = kind(200, pinned), np.zeros((1, 200))
    score = np.random.default_rng(6).normal(0, 10, size=(loss.outputs, 200))
    found, peak = peak_of(lambda: own_curvature(loss, y, score))
    assert peak < 10 * score.nbytes
    assert_allclose(found[:, :3], loss.curvature(y[:, :3], score[:, :3]).diagonal().T, rtol=1e-12)
