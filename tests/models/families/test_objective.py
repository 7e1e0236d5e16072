"""Penalised fits against scikit-learn, and the identities that tie the six types together."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from scipy.special import expit, logsumexp, softmax
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.preprocessing import OneHotEncoder, PolynomialFeatures, StandardScaler

from tests.models.support import codes, columns_of, estimates, predict, simulate, table_for, train


def objective(kind, Z, y, weights, intercept, coef, alpha):
    score = Z @ coef.T + intercept
    if kind == "softmax":
        loss = logsumexp(score, axis=1) - score[np.arange(len(y)), y]
    elif kind == "logistic":
        loss = np.logaddexp(0, score[:, 0]) - y * score[:, 0]
    else:
        loss = (y - score[:, 0]) ** 2 / 2
    return np.average(loss, weights=weights) + alpha / 2 * (coef**2).sum()


def peer_objective(kind, Z, y, weights, alpha, intercept=True):
    total = len(y) if weights is None else weights.sum()
    if kind in ("logistic", "softmax"):
        solver = "newton-cholesky" if Z.shape[1] < 100 else "newton-cg"
        peer = LogisticRegression(
            C=1 / (total * alpha), solver=solver, tol=1e-12, max_iter=1000, fit_intercept=intercept
        )
    else:
        peer = Ridge(alpha=total * alpha, solver="svd", fit_intercept=intercept)
    peer.fit(Z, y, sample_weight=weights)
    return objective(kind, Z, y, weights, peer.intercept_, np.atleast_2d(peer.coef_), alpha)


def assert_reaches_peer(kind, fitted, X, y, alpha, weights=None, scale=None, rows=slice(None)):
    """From the reported coefficients, which are in the table's units."""
    scaler = StandardScaler().fit(X, sample_weight=weights)
    scale = scaler.scale_ if scale is None else scale
    coef, Z = estimates(fitted)[rows], (X - scaler.mean_) / scale
    ours = objective(kind, Z, y, weights, coef[:, 0] + coef[:, 1:] @ scaler.mean_, coef[:, 1:] * scale, alpha)
    assert fitted.report.solver.converged
    assert_allclose(ours, peer_objective(kind, Z, y, weights, alpha), rtol=1e-8)
    return ours


@pytest.mark.parametrize("kind", ["linear", "ridge", "logistic", "softmax"])
@pytest.mark.parametrize("solver", ["auto", "newton", "lbfgs", "gd"])
@pytest.mark.parametrize("weighted", [False, True])
def test_every_solver_reaches_scikit_learns_objective(kind, solver, weighted):
    X, y = simulate(kind, 400, 6)
    weights = np.random.default_rng(1).uniform(0.1, 4, len(y)) if weighted else None
    data, extra = columns_of(X, y=y), {}
    if weighted:
        data, extra = data | {"w": weights}, {"weights": "w"}
    fitted = train(data, type=kind, alpha=0.02, solver=solver, folds=0, **extra)
    ours = assert_reaches_peer(kind, fitted, X, y, 0.02, weights)
    assert_allclose(fitted.report.solver.objective, ours, rtol=1e-8)


@pytest.mark.parametrize("kind", ["ridge", "logistic", "softmax"])
@pytest.mark.parametrize(("rows", "width"), [(60_000, 12), (120, 700)], ids=["sampled", "dual"])
def test_long_and_wide_tables_reach_it_too(kind, rows, width):
    X, y = simulate(kind, rows, width, strength=2)
    assert_reaches_peer(kind, train(columns_of(X, y=y), type=kind, alpha=1e-3, folds=0), X, y, 1e-3)


@pytest.mark.parametrize("rows", [300, 40_000])
def test_multilabel_is_one_logistic_fit_a_label(rows):
    X, y = simulate("multilabel", rows, 8)
    fitted = train(*table_for("multilabel", X, y), folds=0)
    assert fitted.report.options["alpha"] == 1 / rows
    for k in range(3):
        assert_reaches_peer("logistic", fitted, X, y[:, k], 1 / rows, rows=slice(k, k + 1))


@pytest.mark.parametrize("kind", ["ridge", "logistic", "softmax"])
def test_vectors_and_raw_terms_are_penalised_unscaled(kind):
    X, y = simulate(kind, 300, 5)
    vector = train({"e": X, "y": y}, type=kind, alpha=0.05)
    assert [row.term for row in vector.report.coefficients][:3] == ["(intercept)", "e[0]", "e[1]"]
    assert_reaches_peer(kind, vector, X, y, 0.05, scale=1)
    assert_reaches_peer(
        kind, train(columns_of(X, y=y), type=kind, alpha=0.05, standardize=False), X, y, 0.05, scale=1
    )


@pytest.mark.parametrize("kind", ["polynomial", "logistic"])
@pytest.mark.parametrize("standardize", [True, False])
@pytest.mark.parametrize("intercept", [True, False])
def test_powers_are_taken_after_scaling(kind, standardize, intercept):
    _, y = simulate(kind, 300, 3)
    X = np.random.default_rng(2).normal(1, 2, (300, 3)) + y[:, None]
    options = {"standardize": standardize, "intercept": intercept, "degree": 3, "interactions": True}
    fitted = train(columns_of(X, y=y), type=kind, alpha=0.1, **options)
    powers = PolynomialFeatures(3, include_bias=False)
    Z = powers.fit_transform(StandardScaler(with_mean=intercept).fit_transform(X) if standardize else X)
    assert_allclose(
        fitted.report.solver.objective, peer_objective(kind, Z, y, None, 0.1, intercept), rtol=1e-8
    )
    score = PolynomialFeatures(3, include_bias=intercept).fit_transform(X) @ estimates(fitted)[0]
    served = predict(fitted, columns_of(X))
    if kind == "logistic":
        assert_allclose(served.probabilities[:, 1], expit(score), atol=1e-10)
    else:
        assert_allclose(served.values, score, atol=1e-10)


@pytest.mark.parametrize("kind", ["ridge", "logistic", "softmax"])
@pytest.mark.parametrize("levels", [4, 30, 260])
def test_with_a_penalty_every_level_has_a_weight(kind, levels):
    X, y = simulate(kind, 2500, 3)
    random = np.random.default_rng(3)
    first = (random.integers(0, levels, len(y)) + (y > 0.5) * random.integers(0, 2, len(y))) % levels
    second = random.integers(0, 15, len(y))
    data = columns_of(X, y=y, a=first, b=second)
    fitted = train(data, type=kind, alpha=1e-3, categorical=["a", "b"], folds=0)
    indicators = OneHotEncoder(sparse_output=False).fit_transform(np.column_stack([first, second]))
    scale = np.append(X.std(axis=0), np.ones(indicators.shape[1]))
    assert_reaches_peer(kind, fitted, np.hstack([X, indicators]), y, 1e-3, scale=scale)


@pytest.mark.parametrize("kind", ["logistic", "softmax"])
@pytest.mark.parametrize("class_weight", ["balanced", {0: 3.0, 1: 0.5}])
def test_class_weights_match_scikit_learns(kind, class_weight):
    X, y = simulate(kind, 300, 4)
    given = (
        class_weight
        if class_weight == "balanced"
        else {str(key): value for key, value in class_weight.items()}
    )
    fitted = train(columns_of(X, y=y), type=kind, class_weight=given, alpha=None if kind == "softmax" else 0)
    Z = StandardScaler().fit_transform(X)
    peer = LogisticRegression(
        C=1 if kind == "softmax" else np.inf, class_weight=class_weight, solver="newton-cholesky", tol=1e-12
    )
    assert_allclose(predict(fitted, columns_of(X)).probabilities, peer.fit(Z, y).predict_proba(Z), atol=1e-8)
    assert "class_weight" in codes(fitted)
    assert np.isnan(estimates(fitted, "std_error")).all()


@pytest.mark.parametrize("alpha", [0, 0.1])
def test_two_class_softmax_is_logistic_at_half_the_alpha(alpha):
    X, y = simulate("logistic", 200, 4)
    both = train(columns_of(X, y=y), type="softmax", alpha=alpha)
    one = train(columns_of(X, y=y), type="logistic", alpha=alpha / 2)
    assert_allclose(np.diff(estimates(both), axis=0), estimates(one), rtol=1e-9)
    assert_allclose(
        predict(both, columns_of(X)).probabilities, predict(one, columns_of(X)).probabilities, atol=1e-12
    )


def test_softmax_pins_the_first_class_or_centres_the_intercepts():
    X, y = simulate("softmax", 300, 3)
    assert not estimates(train(columns_of(X, y=y), type="softmax", alpha=0))[0].any()
    decayed = estimates(train(columns_of(X, y=y), type="softmax"))
    assert decayed.all()
    assert_allclose(decayed.sum(axis=0), 0, atol=1e-9)


@pytest.mark.parametrize("kind", ["logistic", "softmax"])
@pytest.mark.parametrize("solver", ["auto", "lbfgs"])
def test_mse_on_a_classifier_minimises_the_squared_error_of_its_probabilities(kind, solver):
    X, y = simulate(kind, 300, 3)
    Z = np.column_stack([np.ones(300), StandardScaler().fit_transform(X)])

    def squared_error(flat):
        coef = flat.reshape(-1, 4)
        error = softmax(Z @ coef.T, axis=1) - np.eye(3)[y] if kind == "softmax" else expit(Z @ coef[0]) - y
        return (error**2).sum() / 600 + 0.01 / 2 * (coef[:, 1:] ** 2).sum()

    peer = minimize(squared_error, np.zeros(12 if kind == "softmax" else 4), jac="3-point", tol=1e-10)
    fitted = train(columns_of(X, y=y), type=kind, loss="mse", alpha=0.01, solver=solver)
    assert_allclose(fitted.report.solver.objective, peer.fun, rtol=1e-8)
    assert (np.diff(fitted.report.solver.loss_curve) <= 1e-15).all()
