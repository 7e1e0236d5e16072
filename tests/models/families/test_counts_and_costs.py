import numpy as np
import pytest
from glum import GeneralizedLinearRegressor, NegativeBinomialDistribution, TweedieDistribution
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.metrics import mean_tweedie_deviance

from models.errors import FitserveError
from models.families.counts import count_quantile
from models.fitted.evaluate import evaluate
from tests.models.support import (
    MemoryTable,
    by_term,
    codes,
    columns_of,
    estimates,
    predict,
    public_table,
    simulate,
    train,
    warning,
)

# glum keeps a power in single precision, so those here are exact in it.
FAMILIES = {
    "poisson": ({}, TweedieDistribution(1)),
    "gamma": ({}, TweedieDistribution(2)),
    "tweedie": ({"power": 1.25}, TweedieDistribution(1.25)),
    "negative_binomial": ({"theta": 2}, NegativeBinomialDistribution(0.5)),
}


@pytest.mark.parametrize("kind", FAMILIES)
@pytest.mark.parametrize(
    ("rows", "width"), [(300, 5), (30_000, 12), (80, 300)], ids=["small", "sampled", "dual"]
)
def test_a_penalised_fit_with_an_exposure_reaches_glums_objective(kind, rows, width):
    (X, y), (options, family) = simulate(kind, rows, width), FAMILIES[kind]
    w, years = np.random.default_rng(1).uniform(0.2, 3, (2, rows))
    Z = (X - X.mean(axis=0)) / X.std(axis=0)
    data = {"e": Z, "y": y, "w": w, "years": years}
    fitted = train(data, type=kind, alpha=0.02, weights="w", exposure="years", folds=0, **options)
    peer = GeneralizedLinearRegressor(family=family, link="log", alpha=0.02, l1_ratio=0, gradient_tol=1e-9)
    peer.fit(Z, y, sample_weight=w, offset=np.log(years))

    def objective(intercept, coef):
        return family.deviance(y, years * np.exp(intercept + Z @ coef), w / w.sum()) / 2 + 0.01 * coef @ coef

    (ours,) = estimates(fitted)
    assert_allclose(objective(ours[0], ours[1:]), objective(peer.intercept_, peer.coef_), rtol=1e-8)
    assert_allclose(fitted.report.solver.objective, objective(peer.intercept_, peer.coef_), rtol=1e-8)
    assert_allclose(predict(fitted, data).values, years * np.exp(ours[0] + Z @ ours[1:]), rtol=1e-10)


def test_an_exposure_multiplies_the_mean_and_is_needed_to_predict():
    data = public_table("MASS", "Insurance")
    fitted = train(data, "Claims", type="poisson", exposure="Holders")
    logged = train(data | {"Holders": np.log(data["Holders"])}, "Claims", type="poisson", offset="Holders")
    assert by_term(logged) == pytest.approx(by_term(fitted), rel=1e-9)
    assert_allclose(predict(fitted, data).values.sum(), data["Claims"].sum())
    assert by_term(train(data, **fitted.report.options)) == by_term(fitted)
    row = {"District": [1.0] * 2, "Group": ["<1l"] * 2, "Age": [">35"] * 2}
    served = predict(fitted, row | {"Holders": [1, 1e6]}, explain=True)
    assert_allclose(served.values[1], 1e6 * served.values[0])
    assert_allclose(
        served.explanation.base + served.explanation.contributions.sum(axis=2)[:, 0], served.values
    )
    assert codes(served) == []
    for holders, code in ((None, "missing_value"), (0, "not_positive")):
        with pytest.raises(FitserveError) as caught:
            predict(fitted, row | {"Holders": [1, holders]})
        assert (caught.value.code, caught.value.faults[0].row) == (code, 1)
    rate = data["Claims"].sum() / data["Holders"].sum()
    baseline = train(data, "Claims", type="poisson", exposure="Holders", folds=0).report.metrics.baseline
    assert_allclose(baseline.deviance, mean_tweedie_deviance(data["Claims"], rate * data["Holders"], power=1))


@pytest.mark.parametrize("kind", FAMILIES)
@pytest.mark.parametrize("alpha", [0, 0.01])
def test_intervals_keep_their_coverage(kind, alpha):
    """A whole-number bound holds at least its share, and without the bound itself at most."""
    covered, inside = [], []
    for seed in range(12):
        X, y = simulate(kind, 1800, 3, seed)
        options = {"type": kind, "alpha": alpha, "folds": 2, "power": 1.5 if kind == "tweedie" else None}
        bounds = predict(
            train(columns_of(X[:300], y=y[:300]), **options), columns_of(X[300:]), interval=0.9
        ).bounds
        covered.append((bounds.lower <= y[300:]) & (y[300:] <= bounds.upper))
        inside.append((bounds.lower < y[300:]) & (y[300:] < bounds.upper))
        assert (bounds.mean_lower is None) == (alpha > 0)
        assert (np.stack([bounds.lower, bounds.upper]) % 1 == 0).all() == (y.dtype.kind == "i")
    assert np.mean(inside) - 0.01 <= 0.9 <= np.mean(covered) + 0.01
    assert np.mean(covered) < 0.97


def test_quantiles_of_counts_are_scipys():
    mean = 10.0 ** np.linspace(-4, 7, 40)
    for level in (0.005, 0.4, 0.975):
        assert_allclose(count_quantile(level, mean, 0), stats.poisson.ppf(level, mean))
        assert_allclose(count_quantile(level, mean, 2), stats.nbinom.ppf(level, 0.5, 0.5 / (0.5 + mean)))


@pytest.mark.parametrize("power", [1.2, 1.5, 1.8])
def test_the_power_of_simulated_costs_is_found(power):
    random = np.random.default_rng(0)
    x = random.normal(size=4000)
    mean, dispersion = 500 * np.exp(0.6 * x), 2 * 500 ** (2 - power)
    claims = random.poisson(mean ** (2 - power) / (dispersion * (2 - power)))
    y = random.gamma(claims * (2 - power) / (power - 1), dispersion * (power - 1) * mean ** (power - 1))
    report = train({"x": x, "y": y}, type="tweedie", folds=0).report
    assert report.options["power"] == pytest.approx(power, abs=0.03)


def test_tweedies_likelihood_is_glums():
    X, y = simulate("tweedie", 200, 2)
    fitted = train(columns_of(X, y=y), type="tweedie", power=1.375)
    inference, mean = fitted.report.inference, predict(fitted, columns_of(X)).values
    likelihood = TweedieDistribution(1.375).log_likelihood(y, mean, dispersion=inference.deviance / 200)
    assert_allclose(inference.aic, 2 * 4 - 2 * likelihood, rtol=1e-7)


def test_huge_counts_converge():
    X = simulate("gamma", 200, 2)[0]
    mean = 1e9 * np.exp(X[:, 0] / X[:, 0].std())
    fitted = train(columns_of(X, y=np.random.default_rng(0).poisson(mean)), type="poisson")
    assert fitted.report.solver.converged
    assert_allclose(by_term(fitted)["x0"], 1 / X[:, 0].std(), rtol=1e-5)


def test_overdispersion_points_to_the_negative_binomial_whose_theta_is_found():
    X, y = simulate("negative_binomial", 4000, 3)
    assert (
        "`negative_binomial`" in warning(train(columns_of(X, y=y), type="poisson"), "overdispersed").message
    )
    for alpha in (0, "auto"):
        fitted = train(columns_of(X, y=y), type="negative_binomial", alpha=alpha)
        assert (fitted.report.options["theta"], codes(fitted)) == (pytest.approx(2, rel=0.12), [])
    even = train({"x": X[:, 0], "y": np.arange(4000) % 3 + 5}, type="negative_binomial")
    assert even.report.options["theta"] == 1e6


@pytest.mark.parametrize("kind", ["poisson", "negative_binomial", "tweedie"])
@pytest.mark.parametrize("as_level", [True, False])
def test_a_level_or_a_number_with_no_events_is_named(kind, as_level):
    X, y = simulate(kind, 300, 2)
    quiet = np.isin(np.arange(300), (y == 0).nonzero()[0][:7])
    data = columns_of(X, y=y, c=np.where(quiet, "quiet", "usual") if as_level else quiet * np.arange(300))
    fitted = train(data, type=kind)
    assert warning(fitted, "separation").columns == ["c"]
    assert "no events" in fitted.report.inference.reason
    with pytest.raises(FitserveError, match="no events"):
        train(data, type=kind, alpha=0)


@pytest.mark.parametrize(
    ("cells", "options", "code", "words"),
    [
        ({"y": -1}, {"type": "poisson"}, "negative_value", "'y' is negative in row 7"),
        ({"y": 0}, {"type": "gamma"}, "not_positive", "`tweedie`"),
        ({"n": 0}, {"type": "poisson", "exposure": "n"}, "not_positive", "above 0, in row 7"),
        ({"n": -1}, {"type": "poisson", "exposure": "n"}, "negative_value", "'n' is negative in row 7"),
        ({"n": 1e4}, {"type": "gamma", "offset": "n"}, "out_of_range", "`exposure`"),
        ({"y": 9}, {"type": "logistic", "trials": "n"}, "invalid_count", "from 0 to 'n' in row 7"),
        ({"n": 1.5}, {"frequency": "n"}, "invalid_count", "`weights`"),
        ({}, {"exposure": "n"}, "invalid_option", "poisson, negative_binomial, gamma or tweedie"),
        ({}, {"type": "gamma", "log": "y"}, "invalid_option", "`log`"),
        ({}, {"type": "poisson", "exposure": "n", "features": ["x", "n"]}, "invalid_option", "no other part"),
        ({}, {"type": "tweedie", "power": 2}, "invalid_option", "between 1 and 2"),
        ({}, {"standard_errors": "clustered"}, "invalid_option", "`group`"),
        ({}, {"reference": {"x": 1}}, "invalid_option", "`categorical`"),
        ({}, {"reference": {"x": 9}, "categorical": "x"}, "invalid_option", "not a level of 'x'"),
    ],
)
def test_refusals_name_the_row_and_the_remedy(cells, options, code, words):
    data = {"x": np.arange(12.0) % 4, "y": np.arange(12.0) % 3 + 1, "n": np.arange(12.0) % 2 + 4}
    for name, value in cells.items():
        data[name][7] = value
    with pytest.raises(FitserveError) as caught:
        train(data, **options)
    assert (caught.value.code, words in caught.value.detail) == (code, True), caught.value.detail


def test_rows_with_no_exposure_and_no_claims_are_left_out():
    X, y = simulate("poisson", 100, 2)
    data = columns_of(X, y=y, n=np.where(np.arange(100) == (y == 0).argmax(), 0, 1.0 + np.arange(100) % 2))
    fitted = train(data, type="poisson", exposure="n")
    result = evaluate(fitted.model, MemoryTable.of(data))
    assert (fitted.report.rows_dropped, warning(result, "rows_dropped").count, result.metrics.rows) == (
        1,
        1,
        99,
    )
    assert_allclose(result.metrics.deviance, fitted.report.metrics.train.deviance)


@pytest.mark.parametrize(
    ("rival", "loss", "power"), [("tweedie", "deviance", 2), ("linear", "squared_error", 0)]
)
def test_two_versions_are_compared_on_one_loss(rival, loss, power):
    X, y = simulate("gamma", 300, 2)
    data = columns_of(X, y=y)
    first, second = train(data, type="gamma"), train(data, type=rival, features="x0")
    compared = evaluate(first.model, MemoryTable.of(data), against=second.model).against
    losses = [mean_tweedie_deviance(y, predict(own, data).values, power=power) for own in (first, second)]
    assert (compared.loss, compared.difference) == (loss, pytest.approx(losses[0] - losses[1]))
