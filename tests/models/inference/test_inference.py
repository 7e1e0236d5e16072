"""Standard errors against statsmodels, and intervals against simulated truth."""

import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose

from tests.models.support import codes, columns_of, estimates, predict, simulate, table_for, train, warning


def assert_same_inference(fitted, peer, row=0):
    bounds = peer.conf_int()
    expected = [peer.params, peer.bse, peer.pvalues, bounds[:, 0], bounds[:, 1]]
    for field, values in zip(["estimate", "std_error", "p_value", "lower", "upper"], expected, strict=True):
        if field == "p_value":  # A tiny p-value magnifies its statistic's last digits.
            assert_allclose(
                np.log(estimates(fitted, field)[row] + 1e-300), np.log(values + 1e-300), rtol=1e-6
            )
        else:
            assert_allclose(estimates(fitted, field)[row], values, rtol=1e-6)


@pytest.mark.parametrize("rows", [200, 60_000])
@pytest.mark.parametrize("kind", ["linear", "logistic"])
def test_weighted_inference_matches_statsmodels(kind, rows):
    X, y = simulate(kind, rows, 30 if rows > 200 else 3)
    random = np.random.default_rng(1)
    w, c = random.uniform(0.2, 3, rows), random.integers(0, 14, rows)
    fitted = train(columns_of(X, y=y, w=w, c=c), weights="w", categorical="c", folds=0)
    design = np.column_stack([np.ones(rows), X, c[:, None] == np.arange(1, 14)])
    if kind == "linear":
        peer = sm.WLS(y, design, w).fit()
        served = predict(fitted, columns_of(X[:5], w=w[:5], c=c[:5]), interval=0.9).bounds
        frame = peer.get_prediction(design[:5], weights=w[:5]).summary_frame(alpha=0.1)
        assert_allclose(
            [served.mean_lower, served.mean_upper, served.lower, served.upper], frame.T[2:], rtol=1e-8
        )
        metrics = fitted.report.metrics.train
        assert_allclose(
            [metrics.r2, metrics.adj_r2, metrics.residual_sd],
            [peer.rsquared, peer.rsquared_adj, peer.scale**0.5],
        )
    else:
        peer = sm.GLM(y, design, sm.families.Binomial(), var_weights=w).fit(tol=1e-13)
    assert_same_inference(fitted, peer)


@pytest.mark.parametrize("rows", [300, 30_000])
def test_softmax_and_multilabel_inference_matches_statsmodels(rows):
    X, y = simulate("softmax", rows, 12)
    fitted, peer = (
        train(columns_of(X, y=y), type="softmax", alpha=0),
        sm.MNLogit(y, sm.add_constant(X)).fit(disp=0),
    )
    assert_allclose(estimates(fitted)[1:], peer.params.T, rtol=1e-6)
    assert_allclose(estimates(fitted, "std_error")[1:], peer.bse.T, rtol=1e-6)
    assert np.isnan(estimates(fitted, "std_error")[0]).all()
    X, y = simulate("multilabel", rows, 12)
    fitted = train(*table_for("multilabel", X, y), alpha=0)
    for k in range(3):
        assert_same_inference(fitted, sm.Logit(y[:, k], sm.add_constant(X)).fit(disp=0), k)


@pytest.mark.parametrize(
    ("data", "options", "reason"),
    [
        ({"x": [1.0, 2, 3, 4], "y": [1.0, 3, 2, 5]}, {"alpha": 0.1}, "penalty"),
        ({"x": [1.0, 2, 3, 4], "y": [0, 0, 1, 1]}, {}, "separable"),
        ({"x": [1.0, 1, 2, 2, 2], "y": [0, 1, 0, 1, 1]}, {"loss": "mse"}, "not a likelihood"),
        ({"x": [1.0, 2, 3], "y": [1.0, 3, 2]}, {"degree": 2}, "no more rows than terms"),
    ],
)
def test_standard_errors_are_null_with_a_reason_where_they_would_mislead(data, options, reason):
    fitted = train(data, **options)
    assert reason in fitted.report.inference.reason
    assert all(
        np.isnan(estimates(fitted, field)).all() for field in ("std_error", "p_value", "lower", "upper")
    )


@pytest.mark.parametrize(
    ("rows", "options"),
    [(25, {"folds": 0}), (200, {"alpha": 0.05}), (200, {"type": "ridge"}), (60, {"log": "y", "folds": 0})],
    ids=["exact", "penalised", "tuned", "log"],
)
def test_95_percent_intervals_cover_94_to_96_percent(rows, options):
    covered = []
    for seed in range(300 if rows < 100 else 80):
        X, y = simulate("linear", rows + 300, 4, seed)
        y = np.exp(y) if "log" in options else y
        bounds = predict(
            train(columns_of(X[:rows], y=y[:rows]), **options), columns_of(X[rows:]), interval=0.95
        ).bounds
        covered.append((bounds.lower <= y[rows:]) & (y[rows:] <= bounds.upper))
    assert 0.94 <= np.mean(covered) <= 0.96


def test_uneven_coverage_on_prices_points_to_log_and_log_mends_it():
    random = np.random.default_rng(0)
    area = np.exp(random.normal(4, 0.6, 2000))
    data = {"area": area, "y": 3000 * area * np.exp(random.normal(0, 0.25, 2000))}
    plain, logged = train(data), train(data, log=["area", "y"])
    assert "Add 'y' to `log`" in warning(plain, "uneven_coverage").message
    assert plain.report.metrics.validation.coverage.by_prediction[-1].coverage < 0.85
    assert codes(logged) == []
    assert min(band.coverage for band in logged.report.metrics.validation.coverage.by_prediction) > 0.92
    residuals = predict(logged, data).values - data["y"]
    assert_allclose(logged.report.metrics.train.rmse, np.sqrt(np.mean(residuals**2)))
