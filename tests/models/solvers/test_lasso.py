"""The l1 penalty, against glmnet, glum and scikit-learn."""

import json
from pathlib import Path

import numpy as np
import pytest
from glum import GeneralizedLinearRegressor, NegativeBinomialDistribution, TweedieDistribution
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.special import logsumexp
from sklearn.linear_model import ElasticNet, LogisticRegression

from models.compute.workers import Resources
from models.errors import InvalidOptionError
from tests.models.support import (
    by_term,
    columns_of,
    estimates,
    predict,
    public_table,
    simulate,
    table_for,
    train,
)

GLMNET = json.loads((Path(__file__).parent / "r" / "glmnet.json").read_text())
FAMILIES = {
    "linear": ("normal", {}),
    "logistic": ("binomial", {}),
    "poisson": ("poisson", {}),
    "gamma": ("gamma", {}),
    "tweedie": (TweedieDistribution(1.5), {"power": 1.5}),
    "negative_binomial": (NegativeBinomialDistribution(0.5), {"theta": 2}),
}


def penalty(slopes, alpha, ratio):
    return alpha * (ratio * abs(slopes).sum() + (1 - ratio) / 2 * (slopes**2).sum())


def standardise(X, weights=None):
    mean = np.average(X, axis=0, weights=weights)
    deviation = np.average((X - mean) ** 2, axis=0, weights=weights) ** 0.5
    return (X - mean) / deviation, deviation


@pytest.mark.parametrize("solver", ["auto", "lbfgs"])
@pytest.mark.parametrize("ratio", [1, 0.4])
@pytest.mark.parametrize("kind", FAMILIES)
def test_objective_and_zeros_match_glum(kind, ratio, solver):
    X, y = simulate(kind, 400, 6)
    random, (family, options) = np.random.default_rng(1), FAMILIES[kind]
    X, weights = np.hstack([X, random.normal(size=(400, 8))]), random.uniform(0.5, 2, 400)
    data, offset, link = columns_of(X, y=y, w=weights), np.zeros(400), "auto"
    if kind not in ("linear", "logistic"):
        data["o"] = offset = random.normal(0, 0.3, 400)
        options, link = {**options, "offset": "o"}, "log"
    fitted = train(
        data, type=kind, alpha=0.04, l1_ratio=ratio, weights="w", folds=0, solver=solver, **options
    )
    Z, deviation = standardise(X, weights)
    peer = GeneralizedLinearRegressor(family=family, link=link, alpha=0.04, l1_ratio=ratio, gradient_tol=1e-8)
    peer.fit(Z, y, sample_weight=weights, offset=offset)

    def objective(score, slopes):
        mean = peer.link_instance.inverse(score + offset)
        loss = peer.family_instance.deviance(y.astype(float), mean, sample_weight=weights) / 2 / weights.sum()
        return loss + penalty(slopes, 0.04, ratio)

    (coef,) = estimates(fitted)
    least = objective(Z @ peer.coef_ + peer.intercept_, peer.coef_)
    assert objective(X @ coef[1:] + coef[0], coef[1:] * deviation) == pytest.approx(least, rel=1e-8)
    assert fitted.report.solver.objective == pytest.approx(least, rel=1e-8)
    assert fitted.report.solver.converged
    assert_array_equal(coef[1:] == 0, peer.coef_ == 0)
    assert 0 < np.count_nonzero(coef[1:]) < 14


@pytest.mark.parametrize("solver", ["auto", "lbfgs"])
@pytest.mark.parametrize("ratio", [1, 0.4])
@pytest.mark.parametrize("kind", ["softmax", "multilabel"])
def test_classes_match_scikit_learn(kind, ratio, solver):
    X, y = simulate(kind, 300, 8, outputs=4)
    data, target = table_for(kind, X, y)
    coef = estimates(train(data, target, type=kind, alpha=0.02, l1_ratio=ratio, folds=0, solver=solver))
    Z, deviation = standardise(X)
    settings = {"C": 1 / 6, "l1_ratio": ratio, "solver": "saga", "tol": 1e-11, "max_iter": 10**5}
    peers = [LogisticRegression(**settings, random_state=0).fit(Z, own) for own in np.atleast_2d(y.T)]

    def objective(score, slopes):
        if kind == "softmax":
            return (logsumexp(score, axis=1) - score[range(300), y]).mean() + penalty(slopes, 0.02, ratio)
        return (np.logaddexp(0, score) - y * score).sum() / 300 + penalty(slopes, 0.02, ratio)

    least = objective(
        np.column_stack([own.decision_function(Z) for own in peers]), np.vstack([own.coef_ for own in peers])
    )
    ours = objective(X @ coef[:, 1:].T + coef[:, 0], coef[:, 1:] * deviation)
    assert ours == pytest.approx(least, rel=1e-8)
    if kind == "multilabel" or ratio < 1:  # With an even number of classes, a softmax lasso has many minima.
        assert_array_equal(coef[:, 1:] == 0, np.vstack([own.coef_ for own in peers]) == 0)


@pytest.mark.parametrize(("width", "alpha", "ratio"), [(200, 0.003, 1), (1500, 0.02, 1), (1500, 0.05, 0.3)])
def test_more_terms_than_rows(width, alpha, ratio):
    X, y = simulate("linear", 50, width)
    fitted = train(columns_of(X, y=y), alpha=alpha, l1_ratio=ratio, folds=0)
    Z, _ = standardise(X)
    peer = ElasticNet(alpha, l1_ratio=ratio, tol=1e-12, max_iter=10**6).fit(Z, y)
    least = ((peer.predict(Z) - y) ** 2).mean() / 2 + penalty(peer.coef_, alpha, ratio)
    assert fitted.report.solver.objective == pytest.approx(least, rel=1e-8)
    assert_array_equal(estimates(fitted)[0, 1:] == 0, peer.coef_ == 0)


@pytest.mark.parametrize(("alpha", "solver"), [(1e-3, "newton"), (3e-5, "lbfgs")])
def test_thousands_of_levels(alpha, solver):
    random = np.random.default_rng(0)
    X, y = simulate("linear", 12_000, 3)
    codes = np.append(np.arange(2000), random.integers(2000, size=10_000))
    y = y + random.normal(size=2000)[codes]
    fitted = train(columns_of(X, y=y, c=[f"c{k:04}" for k in codes]), type="lasso", alpha=alpha, folds=0)
    Z = sparse.hstack([standardise(X)[0], sparse.eye(2000, format="csr")[codes]], format="csc")
    peer = ElasticNet(alpha, l1_ratio=1, tol=1e-12, max_iter=10**5).fit(Z, y)
    least = ((peer.predict(Z) - y) ** 2).mean() / 2 + penalty(peer.coef_, alpha, 1)
    assert fitted.report.solver.objective == pytest.approx(least, rel=1e-8)
    assert (fitted.report.solver.name, fitted.report.solver.converged) == (solver, True)


@pytest.mark.parametrize(("name", "target", "ratio"), [("Boston", "medv", 1), ("Pima.tr", "type", 0.5)])
def test_path_matches_glmnet(name, target, ratio):
    data, expected = public_table("MASS", name), GLMNET[name]
    path = train(data, target, l1_ratio=ratio, alpha=expected["alphas"]).report.path
    names = [own for own in data if own != target]
    slopes = np.array(expected["coefficients"])[:, 1:] * [data[own].std() for own in names]
    ours = {own.term: own.estimates for own in path.terms}
    assert_allclose(np.array([ours.get(own, [0] * 12) for own in names]).T, slopes, atol=1e-6)
    assert path.nonzero[1:] == np.count_nonzero(slopes, axis=1).tolist()[1:]
    automatic = train(data, target, l1_ratio=ratio).report.path
    assert automatic.alphas[0] == pytest.approx(expected["alphas"][0], rel=1e-3)
    assert automatic.nonzero[0] == 0 < automatic.nonzero[1]


def test_of_two_copies_only_the_first_has_a_weight():
    X, y = simulate("linear", 200, 2)
    terms = by_term(train(columns_of(X, y=y, copy=X[:, 0]), type="lasso"))
    assert terms["copy"] == 0 != terms["x0"]


def test_frequency_acts_as_the_expanded_table():
    X, y = simulate("poisson", 100, 5)
    counts, options = np.arange(100) % 3 + 1, {"type": "poisson", "alpha": 0.1, "l1_ratio": 1}
    folded = train(columns_of(X, y=y, n=counts), frequency="n", **options)
    expanded = train(columns_of(X.repeat(counts, axis=0), y=y.repeat(counts)), **options)
    assert_allclose(estimates(folded), estimates(expanded), rtol=1e-8)


@pytest.mark.parametrize("kind", ["linear", "logistic"])
def test_streaming_gives_the_same_coefficients(kind):
    X, y = simulate(kind, 12_000, 10)
    data = columns_of(X, y=y, t=np.arange(12_000.0), c=[f"c{k % 17}" for k in range(12_000)])
    options = {"l1_ratio": 1, "alpha": [0.03, 0.003], "time": "t", "folds": 2}
    streamed = train(data, resources=Resources(threads=1, memory_bytes=1), **options)
    assert_array_equal(estimates(streamed), estimates(train(data, **options)))


def test_gradient_descent_is_refused():
    X, y = simulate("linear", 30, 2)
    with pytest.raises(InvalidOptionError, match="exact zeros"):
        train(columns_of(X, y=y), type="lasso", solver="gd")


@pytest.mark.parametrize("alpha", [0.15, 100])
def test_a_pruned_model_keeps_its_offset_and_intervals(alpha):
    X, y = simulate("poisson", 300, 1)
    random = np.random.default_rng(3)
    data = {
        "v": random.normal(size=(300, 2)),
        "z": random.normal(size=300),
        "x": X[:, 0],
        "e": np.full(300, 2.0),
    }
    fitted = train(data | {"y": y}, type="poisson", exposure="e", l1_ratio=1, alpha=alpha)
    assert [own.name for own in fitted.model.features] == (["x", "e"] if alpha < 1 else ["e"])
    found, terms = predict(fitted, {"x": data["x"], "e": data["e"]}, interval=0.9), by_term(fitted)
    assert_allclose(found.values, 2 * np.exp(terms["(intercept)"] + terms["x"] * data["x"]))
    assert found.bounds is not None


def test_the_path_goes_on_from_the_high_powers_to_the_plain_terms():
    X, y = simulate("linear", 500, 3)
    fitted = train(columns_of(X, y=y), type="lasso", degree=8, interactions=True)
    frees_plain = abs(standardise(X)[0].T @ y).max() / 500
    assert fitted.report.path.alphas[0] > 100 * frees_plain > 1000 * fitted.report.path.alphas[-1]
