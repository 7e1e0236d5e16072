"""Quantile regression. `r/rq.R` writes the expected values."""

import json
from pathlib import Path

import numpy as np
import pytest
from scipy.optimize import minimize
from sklearn.linear_model import QuantileRegressor
from sklearn.metrics import mean_pinball_loss

from models.compute.workers import Resources
from models.errors import InvalidOptionError
from models.fitted.evaluate import evaluate
from tests.models.support import (
    MemoryTable,
    columns_of,
    estimates,
    predict,
    public_table,
    simulate,
    train,
)

EXPECTED = json.loads((Path(__file__).parent / "r" / "rq.json").read_text())
ENGEL = ("quantreg", "engel"), {"target": "foodexp"}
BOSTON = ("MASS", "Boston"), {"target": "medv", "features": ["lstat", "rm", "crim"]}
CASES = {
    "engel": (*ENGEL, {}),
    "logged": (*ENGEL, {"log": ["foodexp", "income"]}),
    "boston": (*BOSTON, {"features": ["lstat", "rm", "crim", "chas"], "categorical": "chas"}),
    "weighted": (*BOSTON, {"weights": "w"}),
    "frequency": (*BOSTON, {"frequency": "rad"}),
}


def fit(table, **options):
    return train(table, **{"type": "quantile", "folds": 0} | options)


@pytest.mark.parametrize("case", EXPECTED)
def test_a_fit_matches_rq(case):
    name, options, more = CASES[case]
    table = public_table(*name)
    fitted = fit(table | ({"w": 1 + table["rad"] / 10} if "rad" in table else {}), **options | more)
    assert estimates(fitted)[0] == pytest.approx(EXPECTED[case]["estimates"], rel=1e-6)
    assert estimates(fitted, "std_error")[0] == pytest.approx(EXPECTED[case]["errors"], rel=1e-6)
    assert estimates(fitted, "p_value")[0] == pytest.approx(EXPECTED[case]["p_values"], abs=1e-6)
    assert estimates(fitted, "quantile").reshape(3, -1)[:, 0].tolist() == [0.1, 0.5, 0.9]


def large_table(shape):
    X, y = simulate("quantile", 12_000, 3)
    groups = np.random.default_rng(0).geometric(0.4, len(y)).clip(max=16)
    y = {
        "plain": y + groups,
        "wild": np.where(np.arange(len(y)) % 500, y, 1e9),
        "zeros": (y - 3).clip(0),
        "whole": (y / 3).round(),
        "exact": X @ [1, 2, 3],
    }[shape]
    return X, groups, y


@pytest.mark.parametrize("shape", ["plain", "wild", "zeros", "whole", "exact"])
@pytest.mark.parametrize("penalty", [{}, {"alpha": 0.003}, {"alpha": 0.003, "l1_ratio": 1}], ids=str)
def test_a_large_table_reaches_the_minimum_of_a_whole_solve(shape, penalty, monkeypatch):
    X, groups, y = large_table(shape)
    table, options = columns_of(X, g=groups, y=y), {"categorical": "g", "quantiles": [0.3], **penalty}
    staged = fit(table, **options).report.solver
    monkeypatch.setattr("models.families.quantile_fit.FEWEST_NEAR_ROWS", len(y))
    whole = fit(table, **options).report.solver
    assert staged.converged and whole.converged
    assert staged.objective == pytest.approx(whole.objective, rel=1e-12, abs=1e-9 * np.median(abs(y)) + 1e-9)


def test_neither_threads_nor_memory_change_the_coefficients():
    X, y = simulate("quantile", 30_000, 4)
    found = [
        estimates(fit(columns_of(X, y=y), quantiles=[0.8], resources=own)).tolist()
        for own in (Resources(threads=1), Resources(threads=3, memory_bytes=1))
    ]
    assert found[0] == found[1]


def test_a_lasso_matches_scikit_learn():
    X, y = simulate("quantile", 200, 8)
    fitted = fit(columns_of(X, y=y), quantiles=[0.25], alpha=0.05, l1_ratio=1, standardize=False)
    peer = QuantileRegressor(quantile=0.25, alpha=0.05).fit(X, y)
    assert estimates(fitted)[0] == pytest.approx([peer.intercept_, *peer.coef_], rel=1e-6, abs=0)
    assert 0 < np.count_nonzero(peer.coef_) < 8


def test_a_ridge_matches_its_dual():
    X, y = simulate("quantile", 40, 2)
    Z = (X - X.mean(axis=0)) / X.std(axis=0)
    dual = minimize(
        lambda a: ((Z.T @ a / 40) ** 2).sum() / (2 * 0.2) - a @ y / 40,
        np.zeros(40),
        bounds=[(-0.3, 0.7)] * 40,
        constraints={"type": "eq", "fun": np.sum},
        options={"ftol": 1e-14, "maxiter": 1000},
    )
    fitted = fit(columns_of(Z, y=y), quantiles=[0.7], alpha=0.2, standardize=False)
    assert fitted.report.solver.objective == pytest.approx(-dual.fun, rel=1e-8)


@pytest.mark.parametrize("log", [[], ["y"]])
def test_quantiles_never_cross_and_an_explanation_sums_to_the_value(log):
    X, y = simulate("quantile", 300, 2)
    fitted = fit(columns_of(X, y=np.exp(y / 4)), quantiles=[0.8, 0.1, 0.45], log=log)
    found = predict(fitted, columns_of(X.mean(axis=0) + (X - X.mean(axis=0)) * 12), explain=True)
    assert (np.diff(found.score, axis=0) < 0).any()
    assert (np.diff(found.quantiles) >= 0).all()
    assert found.values.tolist() == found.quantiles[:, 1].tolist()
    total = found.explanation.base + found.explanation.contributions.sum(axis=2)
    assert total[:, 0] == pytest.approx(found.values)


def test_held_out_quantiles_keep_their_coverage():
    X, y = simulate("quantile", 4000, 3)
    fitted = fit(columns_of(X, y=y), folds="auto")
    metrics = fitted.report.metrics
    for level, column in zip([0.1, 0.5, 0.9], predict(fitted, columns_of(X)).quantiles.T, strict=True):
        own, constant = str(level), np.full(len(y), np.quantile(y, level))
        assert metrics.validation.per_quantile[own].coverage == pytest.approx(level, abs=0.01)
        assert metrics.train.per_quantile[own].pinball_loss == pytest.approx(
            mean_pinball_loss(y, column, alpha=level)
        )
        naive = mean_pinball_loss(y, constant, alpha=level)
        assert metrics.baseline.per_quantile[own].pinball_loss == pytest.approx(naive, rel=0.005)


@pytest.mark.parametrize("errors", ["classical", "robust", "clustered"])
def test_bounds_of_a_slope_keep_their_coverage(errors):
    random, held = np.random.default_rng(0), []
    groups = np.arange(400) // (5 if errors == "clustered" else 1)
    for _ in range(60):
        x, shared = random.uniform(0, 2, 400)[groups], random.normal(size=400)[groups]
        y = x + (0.5 + x) * (shared + 0.3 * random.normal(size=400))
        options = {"quantiles": [0.5], "standard_errors": errors, "group": "g", "features": ["x"]}
        slope = fit({"x": x, "g": groups, "y": y}, **options).report.coefficients[1]
        held.append((slope.estimate - 1) / slope.std_error)
    assert 0.8 < np.std(held) < 1.25


def test_ties_leave_no_standard_errors_and_say_why():
    X, y = simulate("quantile", 400, 2)
    fitted = fit(columns_of(X, y=np.where(np.arange(400) % 2, abs(y), 0)), quantiles=[0.2])
    assert "too many ties" in fitted.report.inference.reason
    assert fitted.report.metrics.train.per_quantile["0.2"].coverage == 0.5


def test_versions_are_compared_by_pinball_loss_at_the_same_levels():
    X, y = simulate("quantile", 400, 2)
    table = columns_of(X, y=y)
    model, rows = fit(table).model, MemoryTable.of(table)
    found = evaluate(model, rows, against=fit(table, alpha=10).model)
    assert (found.against.loss, found.against.better) == ("pinball_loss", True)
    assert found.against.difference == pytest.approx(
        found.metrics.pinball_loss - found.against.metrics.pinball_loss
    )
    assert evaluate(model, rows, against=train(table).model).against.loss == "squared_error"
    with pytest.raises(InvalidOptionError, match="same `quantiles`"):
        evaluate(model, rows, against=fit(table, quantiles=[0.5]).model)


def test_what_means_nothing_is_refused():
    table = columns_of(simulate("quantile", 50, 1)[0], y=np.arange(50.0))
    with pytest.raises(InvalidOptionError, match=r"`quantiles` 0\.025 and 0\.975"):
        predict(fit(table), table, interval=0.95)
    with pytest.raises(InvalidOptionError, match="solver of its own"):
        fit(table, solver="gd")
    with pytest.raises(InvalidOptionError, match="use the type quantile"):
        train(table, quantiles=[0.5])
