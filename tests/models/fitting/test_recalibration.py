import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy.special import expit
from sklearn.linear_model import QuantileRegressor
from sklearn.metrics import log_loss, mean_pinball_loss, recall_score

from models.compute.workers import Resources
from models.errors import TooFewRowsError
from models.fitting.recalibration import recalibrate
from models.spec.options import Options
from tests.models.support import MemoryTable, codes, estimates, predict, simulate, table_for, train

FAMILIES = sm.families
LOG = FAMILIES.links.Log()


def refresh(old, data, **options):
    return recalibrate(old, MemoryTable.of(data), Options.parse({"target": "y", **options}), Resources())


def shifted(kind, **options):
    """A fit, and rows in which every effect is weaker. One seed gives both the same features and signs."""
    (X, y), (_, later) = (simulate(kind, 1600, 3, strength=strength) for strength in (1, 0.6))
    data, target = table_for(kind, X[:600], y[:600])
    return train(data, target, type=kind, **options), table_for(kind, X[600:], later[600:])[0]


def line_of(fitted, k=0):
    own = fitted.report.calibration_lines[k]
    return [own.intercept, own.slope]


@pytest.mark.parametrize(
    ("kind", "options", "family"),
    [
        ("linear", {}, FAMILIES.Gaussian()),
        ("logistic", {}, FAMILIES.Binomial()),
        ("poisson", {}, FAMILIES.Poisson()),
        ("gamma", {}, FAMILIES.Gamma(LOG)),
        ("tweedie", {"power": 1.5}, FAMILIES.Tweedie(LOG, 1.5)),
        ("negative_binomial", {"theta": 2.0}, FAMILIES.NegativeBinomial(alpha=0.5)),
    ],
)
def test_the_line_is_the_glm_of_statsmodels_on_the_old_scores(kind, options, family):
    old, data = shifted(kind, **options)
    new = refresh(old, data)
    expected = sm.GLM(data["y"], sm.add_constant(predict(old, data).score[0]), family).fit(tol=1e-13)
    # For classes, a weak prior keeps the line finite.
    assert_allclose(line_of(new), expected.params, atol=1e-4 if kind == "logistic" else 1e-6)
    assert_allclose(predict(new, data).score[0], expected.model.exog @ line_of(new), atol=1e-12)
    assert {row.std_error for row in new.report.coefficients} == {None}


@pytest.mark.parametrize(
    ("kind", "options"),
    [("linear", {"intercept": False}), ("softmax", {"alpha": 0}), ("multilabel", {}), ("quantile", {})],
)
def test_the_reported_coefficients_give_the_scores(kind, options):
    old, data = shifted(kind, **options)
    new = refresh(old, data)
    X = np.stack([np.ones(1000), data["x0"], data["x1"], data["x2"]])
    assert_allclose(estimates(new).reshape(-1, 4) @ X, predict(new, data).score, atol=1e-9)
    assert new.report.solver.loss_curve[1] < new.report.solver.loss_curve[0]


def test_softmax_gets_the_temperature_and_levels_of_a_conditional_logit():
    old, data = shifted("softmax")
    score = predict(old, data).score.T[:1000]
    exog = np.column_stack([np.tile(np.eye(3)[:, 1:], (1000, 1)), score.ravel()])
    chosen, rows = np.eye(3)[data["y"]].ravel(), np.repeat(np.arange(1000), 3)
    expected = sm.ConditionalLogit(chosen, exog, groups=rows).fit(disp=False).params
    lines = np.array([line_of(refresh(old, data), k) for k in range(3)])
    assert_allclose([*(lines[1:, 0] - lines[0, 0]), lines[0, 1]], expected, atol=1e-3)


def test_the_cut_points_of_a_rating_follow_its_line():
    old, data = shifted("ordinal")
    new = refresh(old, data)
    slopes, cuts = np.split(estimates(new)[0], [3])
    score = slopes @ [data["x0"], data["x1"], data["x2"]]
    assert_allclose(predict(new, data).probabilities.cumsum(axis=1)[:, :-1], expit(cuts - score[:, None]))
    assert log_loss(data["y"], predict(new, data).probabilities) < log_loss(
        data["y"], predict(old, data).probabilities
    )


def test_each_quantile_has_the_least_pinball_loss():
    old, data = shifted("quantile")
    score, y = predict(old, data).score[2][:, None], data["y"]
    expected = QuantileRegressor(quantile=0.9, alpha=0).fit(score, y).predict(score)
    found = predict(refresh(old, data), data).score[2]
    assert_allclose(*(mean_pinball_loss(y, own, alpha=0.9) for own in (found, expected)), rtol=1e-8)


def test_an_exposure_is_not_rescaled_and_weights_count():
    random = np.random.default_rng(0)
    x, years, w = random.normal(size=900), random.uniform(0.1, 3, 900), random.integers(1, 4, 900)
    before, after = (
        {"x": x, "years": years, "w": w, "y": random.poisson(years * np.exp(b * x))} for b in (1, 0.5)
    )
    old = train(before, type="poisson", exposure="years", weights="w")
    rate = sm.add_constant(predict(old, after).score[0] - np.log(years))
    expected = sm.GLM(after["y"], rate, FAMILIES.Poisson(), exposure=years, var_weights=w).fit()
    assert_allclose(predict(refresh(old, after), after).values, expected.fittedvalues, rtol=1e-6)


def test_the_threshold_meets_the_wish_and_validation_is_of_held_out_rows():
    old, data = shifted("logistic")
    new = refresh(old, data, threshold={"recall": 0.7})
    assert recall_score(data["y"], predict(new, data).chosen) == pytest.approx(0.7, abs=0.02)
    metrics = new.report.metrics
    assert metrics.validation.tuned
    assert metrics.validation.log_loss > metrics.train.log_loss
    assert metrics.train.log_loss == pytest.approx(log_loss(data["y"], predict(new, data).probabilities))


@pytest.mark.parametrize("options", [{}, {"smooth": "auto"}], ids=str)
def test_intervals_cover_noisier_rows(options):
    old, data = shifted("linear", **options)
    data["y"] = data["y"] + 3 * np.random.default_rng(1).normal(size=1000)
    new = refresh(old, {name: own[:500] for name, own in data.items()})
    later = {name: own[500:] for name, own in data.items()}
    bounds = predict(new, later, interval=0.9).bounds
    assert np.mean((bounds.lower <= later["y"]) & (later["y"] <= bounds.upper)) == pytest.approx(
        0.9, abs=0.05
    )


def test_scores_that_point_the_wrong_way_are_not_turned_round():
    old, data = shifted("logistic")
    with pytest.raises(TooFewRowsError, match="no better than chance"):
        refresh(old, data | {"y": 1 - data["y"]})
    old, data = shifted("multilabel")
    new = refresh(old, data | {"y1": 0 * data["y1"]})
    assert (line_of(new, 1), "recalibration_limited" in codes(new)) == ([0, 1], True)
