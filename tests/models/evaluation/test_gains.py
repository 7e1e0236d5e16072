"""Gini, KS, lift, deciles and the cheapest threshold."""

import numpy as np
import pytest
from pytest import approx
from scipy.stats import ks_2samp
from sklearn.metrics import auc, roc_auc_score, roc_curve

from models.errors import InvalidOptionError
from models.evaluation.scored import Scored
from models.selection.thresholds import choose_threshold
from tests.models.support import columns_of, predict, simulate, train


def tenths(order, values):
    return values[order].reshape(10, -1).mean(axis=1)


def test_two_classes_match_scikit_learn_and_scipy():
    X, y = simulate("logistic", 500, 3)
    fitted = train(data := columns_of(X, y=y))
    own, p = fitted.report.metrics.train, predict(fitted, data).probabilities[:, 1]
    assert own.gini == approx(2 * roc_auc_score(y, p) - 1)
    assert own.ks == approx(ks_2samp(p[y == 1], p[y == 0]).statistic)
    assert [d.expected for d in own.deciles] == approx(tenths(p.argsort(), p))
    assert [d.actual for d in own.deciles] == approx(tenths(p.argsort(), y))
    assert own.lift == approx(y[p.argsort()[-50:]].mean() / y.mean())
    constant = fitted.report.metrics.baseline
    assert (constant.gini, constant.ks, constant.lift, constant.deciles) == (0, 0, 1, None)


def test_a_quantity_has_the_gini_of_its_lorenz_curve_unless_it_is_negative():
    X, y = simulate("gamma", 500, 3)
    fitted = train(data := columns_of(X, y=y), type="gamma")
    own, order = fitted.report.metrics.train, predict(fitted, data).values.argsort()
    assert own.gini == approx(1 - 2 * auc(np.linspace(0, 1, 501), np.append(0, y[order].cumsum()) / y.sum()))
    assert [d.lift for d in own.deciles] == approx(tenths(order, y) / y.mean())
    signed = train(columns_of(X, y=y - 2)).report.metrics.train
    assert (signed.gini, signed.lift) == (None, None)
    assert np.mean([d.actual for d in signed.deciles]) == approx(y.mean() - 2)


def test_many_rows_are_ranked_closely_without_a_sort():
    random = np.random.default_rng(0)
    x = random.lognormal(0, 2, 150_000)
    y = random.gamma(2, 1e6 + 1e5 * x)
    own, order = train({"x": x, "y": y}, folds=0).report.metrics.train, x.argsort()
    lorenz = np.append(0, y[order].cumsum()) / y.sum()
    assert own.gini == approx(1 - 2 * auc(np.linspace(0, 1, len(lorenz)), lorenz), abs=1e-4)
    assert [d.actual for d in own.deciles] == approx(tenths(order, y), rel=2e-3)


def test_an_exposure_ranks_by_rate_and_shares_out_ties():
    """Level a has 3 claims in 7.5 years, and b has 5 in 2.5."""
    data = {"x": list("aaabb"), "years": [6.1, 1.1, 0.3, 0.2, 2.3], "y": [1, 0, 2, 4, 1]}
    own = train(data, type="poisson", exposure="years", folds=0).report.metrics.train
    rates = [0.4] * 7 + [1.2, 2, 2]
    assert [d.actual for d in own.deciles] == approx(rates)
    assert [d.expected for d in own.deciles] == approx(rates)
    assert (own.gini, own.lift) == approx((5 / 8 - 1 / 4, 2 / 0.8))


@pytest.mark.parametrize("kind", ["logistic", "poisson"])
def test_a_frequency_gives_the_gains_of_the_expanded_table(kind):
    X, y = simulate(kind, 83, 2)
    counts = np.arange(83) % 4 + 1
    counted = train(columns_of(X, y=y, n=counts), type=kind, frequency="n", folds=0)
    expanded = train(columns_of(X.repeat(counts, axis=0), y=y.repeat(counts)), type=kind, folds=0)
    found, expected = (
        [own.gini, own.lift, *(d.actual for d in own.deciles)]
        for own in (counted.report.metrics.train, expanded.report.metrics.train)
    )
    assert found == approx(expected)


@pytest.mark.parametrize(("missed", "false"), [(5, 1), (1, 3), (1, 1000)])
def test_no_point_of_the_roc_curve_is_cheaper_than_the_chosen_threshold(missed, false):
    X, y = simulate("logistic", 2000, 1)
    cost = {"false_negative": missed, "false_positive": false}
    fitted = train(data := columns_of(X, y=y), threshold={"cost": cost})
    share = false / (missed + false)
    assert fitted.report.options["threshold"] == approx(share, abs=0.1)
    answer, weights = predict(fitted, data), np.arange(2000) % 3 + 1.0
    y[answer.score.argmax()] = 0
    scored = Scored(fitted.model.family, y[None] * 1.0, answer.score, weights, np.zeros(2000))
    called = scored.predicted[0] > choose_threshold(("cost", share), scored, 0)[0]
    fpr, tpr, _ = roc_curve(y, scored.predicted[0], sample_weight=weights)
    least = (missed * (1 - tpr) * (weights @ y) + false * fpr * (weights @ (1 - y))).min()
    assert weights @ np.where(called, false * (1 - y), missed * y) == approx(least)


@pytest.mark.parametrize("cost", [1, 5, {"false_negative": 5}, {"false_negative": 0, "false_positive": 1}])
def test_a_wrong_cost_is_shown_the_right_form(cost):
    with pytest.raises(InvalidOptionError, match='"false_positive": 1'):
        train({"x": [1, 2, 3, 4], "y": [0, 1, 0, 1]}, threshold={"cost": cost})
