"""Curves, surfaces, bins and cycles, against mgcv and against a known truth."""

import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import r2_score

from models.compute.workers import Resources
from models.errors import FitserveError
from models.fitted.stored import dump_model, load_model
from models.fitting.fit import Fit
from models.spec.presets import PRESETS
from tests.models.support import (
    by_term,
    codes,
    columns_of,
    predict,
    public_table,
    simulate,
    table_for,
    train,
    train_with_dates,
    warning,
)

MGCV = json.loads((Path(__file__).parent / "r" / "gam.json").read_text())


def effect_of(fitted, *features, cycle=None):
    (found,) = [
        own
        for own in fitted.report.effects
        if set(own.features) == set(features) and own.axes[0].cycle == cycle
    ]
    return found


def wavy(rows, seed=0, noise=0.5):
    """A wave, a line, a useless column, and a pair."""
    random = np.random.default_rng(seed)
    X = random.uniform(-2, 2, (rows, 4))
    truth = np.sin(2 * X[:, 0]) + X[:, 1] + 0.5 * X[:, 1] * X[:, 3]
    return columns_of(X, y=truth + random.normal(0, noise, rows)), truth


@pytest.mark.parametrize(
    ("table", "feature", "step", "target", "kind"),
    [
        ("mcycle", "times", 4, "accel", "linear"),
        ("GAGurine", "Age", 1, "GAG", "gamma"),
        ("synth.tr", "xs", 0.25, "yc", "logistic"),
    ],
)
def test_a_curve_its_band_and_its_freedom_are_mgcvs(table, feature, step, target, kind):
    """Strengths are settled only until the degrees of freedom stop moving, which is far within the band."""
    data, expected = public_table("MASS", table), MGCV[table]
    own = effect_of(
        train({"x": data[feature] // step, "y": data[target]}, type=kind, smooth="auto", folds=0), "x"
    )
    assert abs((np.array(own.values) - expected["curve"]) / expected["error"]).max() < 0.15
    assert_allclose((np.array(own.upper) - own.values) / 1.96, expected["error"], rtol=0.1)
    assert own.degrees_of_freedom == pytest.approx(expected["edf"], abs=0.3)


def test_bands_cover_the_true_curve_and_a_line_or_nothing_is_shrunk_to_that():
    covered, freedom = [], []
    for seed in range(25):
        data = wavy(500, seed)[0]
        data["y"] -= 0.5 * data["x1"] * data["x3"]
        fitted = train(data, smooth="auto", interactions=False, folds=0)
        own = effect_of(fitted, "x0")
        truth = np.sin(2 * np.array(own.axes[0].places)) - np.sin(2 * data["x0"]).mean()
        covered.append(np.mean((own.lower <= truth) & (truth <= own.upper)))
        freedom.append([effect_of(fitted, name).degrees_of_freedom for name in ("x0", "x1", "x2")])
    assert 0.92 <= np.mean(covered) <= 0.99
    wave, line, nothing = np.median(freedom, axis=0)
    assert (wave > 6, 0.9 < line < 1.6, nothing < 0.4) == (True, True, True), (wave, line, nothing)


def test_the_pair_is_found_and_the_reported_score_is_that_of_fresh_rows():
    fitted, (fresh, truth) = train(wavy(1500)[0], smooth="auto"), wavy(4000, 1)
    assert [set(own.features) for own in fitted.report.effects[:3]] == [{"x1"}, {"x0"}, {"x1", "x3"}]
    errors = predict(fitted, fresh).values - truth
    assert np.mean(errors**2) < 0.015
    assert fitted.report.metrics.validation.rmse == pytest.approx(
        np.sqrt(np.mean(errors**2) + 0.25), rel=0.04
    )
    assert by_term(train(wavy(1500)[0], **fitted.report.options)) == by_term(fitted)


@pytest.mark.parametrize("kind", ["linear", "logistic"])
def test_pure_noise_shows_no_gain(kind):
    ratios = []
    for seed in range(5):
        X, y = simulate(kind, 300, 8, seed, strength=0)
        metrics = train(columns_of(X, y=y), smooth="auto").report.metrics
        name = "rmse" if kind == "linear" else "log_loss"
        ratios.append(getattr(metrics.validation, name) / getattr(metrics.baseline, name))
    assert 0.998 < np.mean(ratios) < 1.03


@pytest.mark.parametrize("kind", sorted(PRESETS.keys() - {"polynomial", "ridge", "lasso"}))
def test_every_family_is_smoothed_explained_and_stored(kind):
    X, y = simulate(kind, 400, 2, strength=2)
    data, target = table_for(kind, np.cbrt(X - X.mean(axis=0)), y)
    data["c"], data["x0"][:20] = ["p", "q", "r", None] * 100, np.nan
    fitted = train(data, target, type=kind, smooth="auto", interactions=[["x0", "c"], ["x0", "x1"]], folds=2)
    assert fitted.report.solver.converged and "no_better_than_constant" not in codes(fitted)
    assert "c" not in fitted.report.effects[0].features
    served = predict(fitted, data, explain=True)
    total = served.explanation.base + served.explanation.contributions.sum(axis=2)
    scores = served.score[:1] if kind == "ordinal" else served.score
    assert_allclose(total.T, scores if fitted.report.classes else served.values[None], atol=1e-9)
    stored = Fit(load_model(dump_model(fitted.model)), fitted.report)
    assert_array_equal(predict(stored, data).score, served.score)
    assert_allclose(
        predict(stored, {name: own[18:22] for name, own in data.items()}).score, served.score[:, 18:22]
    )


def test_an_ordinal_model_has_one_true_curve_for_all_its_cut_points():
    data, truth = wavy(3000)
    cuts, data["x1"][:5] = np.array([-1.5, 0, 1]), np.nan
    data["y"] = np.digitize(truth + np.random.default_rng(1).logistic(size=3000), cuts)
    fitted = train(data, type="ordinal", smooth="auto", monotone={"x1": "increasing"}, folds=0)
    own = effect_of(fitted, "x0")
    curve = np.sin(2 * np.array(own.axes[0].places))
    assert np.mean((own.lower <= curve) & (curve <= own.upper)) >= 0.9
    assert np.median(np.subtract(own.upper, own.lower)) < 0.5 and own.class_ is None
    assert effect_of(fitted, "x1", "x3").importance > 0.4
    assert (np.diff(effect_of(fitted, "x1").values) >= 0).all()
    assert abs((predict(fitted, data).score - truth).mean(axis=1) + cuts).max() < 0.12
    assert fitted.report.inference.deviance == pytest.approx(6000 * fitted.report.metrics.train.log_loss)


def fanning(rows, seed):
    """Skewed errors that grow with the mean."""
    random = np.random.default_rng(seed)
    X = random.uniform(-2, 2, (rows, 2))
    mean = np.sin(2 * X[:, 0]) + X[:, 1]
    return columns_of(X, y=mean + np.exp(mean / 2) * (random.gamma(4, 0.2, rows) - 0.8)), mean


def test_each_quantile_has_curves_of_its_own_and_covers_fresh_rows():
    levels, (fresh, mean) = [0.05, 0.5, 0.9], fanning(20_000, 1)
    fitted = train(fanning(3000, 0)[0], type="quantile", quantiles=levels, smooth="auto", folds=0)
    below = fresh["y"][:, None] <= predict(fitted, fresh).quantiles
    assert_allclose(below.mean(axis=0), levels, atol=0.015)
    for half in (mean < 0, mean > 0):
        assert_allclose(below[half].mean(axis=0), levels, atol=0.03)
    sizes = {own.quantile: own.importance for own in fitted.report.effects if own.features == ["x1"]}
    assert sizes[0.05] < sizes[0.5] < sizes[0.9]


@pytest.mark.parametrize("link", [None, "log"])
def test_intervals_cover_fresh_rows_in_each_band_and_on_each_side(link):
    data, fresh = fanning(4000, 0)[0], fanning(20_000, 1)[0]
    if link:
        data, fresh = (own | {"y": np.exp(own["y"] / 2)} for own in (data, fresh))
    fitted = train(data, smooth="auto", interactions=False, folds=3)
    served = predict(Fit(load_model(dump_model(fitted.model)), None), fresh, interval=0.95)
    low, high = fresh["y"] < served.bounds.lower, fresh["y"] > served.bounds.upper
    assert fitted.report.link == link and "uneven_coverage" not in codes(fitted)
    assert_allclose([low.mean(), high.mean()], 0.025, atol=0.01)
    assert_allclose((low | high)[np.argsort(served.values)].reshape(5, -1).mean(axis=1), 0.05, atol=0.02)
    assert fitted.report.metrics.validation.coverage.overall == pytest.approx(
        1 - (low | high).mean(), abs=0.01
    )


@pytest.mark.parametrize("kind", ["linear", "logistic", "softmax", "poisson", "ordinal", "quantile"])
def test_a_plain_fit_is_called_curved_only_if_it_is(kind):
    X, y = simulate(kind, 1500, 2, strength=2)
    assert "curved" not in codes(train(columns_of(X, y=y), type=kind, folds=2))
    # With a sign at random, the column's effect is a V.
    z = (X[:, 1] - X[:, 1].mean()) / X[:, 1].std()
    X[:, 1] = np.abs(z - z.min()) * np.resize([-1, 1], len(z))
    assert warning(train(columns_of(X, y=y), type=kind, folds=2), "curved").column == "x1"


def test_neither_a_nearly_exact_fit_nor_a_strong_penalty_is_called_curved():
    data = wavy(1000)[0]
    assert set(warning(train(data), "curved").columns) == {"x0", "x1", "x3"}
    assert "curved" not in codes(train(data | {"y": 100 * data["x1"] + data["x0"] ** 2}))
    assert "curved" not in codes(train(data | {"y": data["x1"] + data["x2"]}, features="x1", alpha=10))


def test_a_curve_stays_level_beyond_its_range():
    data = wavy(300)[0]
    fitted = train(data, smooth=["x0"], features="x0", folds=0)
    values = predict(fitted, {"x0": [data["x0"].min(), -1e9, data["x0"].max(), 1e300]}).values
    assert_allclose(values[::2], values[1::2], rtol=1e-12)


def test_a_skewed_target_takes_a_log_link_and_its_value_is_a_mean():
    data = wavy(1500)[0]
    fitted = train(data | {"y": np.exp(data["y"])}, smooth="auto")
    assert (fitted.report.type, fitted.report.link) == ("linear", "log")
    assert predict(fitted, data).values.sum() == pytest.approx(np.exp(data["y"]).sum(), rel=0.02)
    assert_array_equal(
        predict(Fit(load_model(dump_model(fitted.model)), None), data).values, predict(fitted, data).values
    )
    assert train(data | {"y": data["y"] + 10}, smooth="auto").report.link is None


@pytest.mark.parametrize("direction", ["increasing", "decreasing"])
@pytest.mark.parametrize("options", [{"interactions": [["x0", "x1"]]}, {"bins": {"x0": "auto"}}], ids=str)
def test_a_monotone_effect_holds_exactly(direction, options):
    data, sign = wavy(600)[0], 1 if direction == "increasing" else -1
    data["y"] = sign * (data["y"] + data["x0"] * (0.5 + data["x1"])) > 0
    fitted = train(data, smooth="auto", monotone={"x0": direction}, folds=0, **options)
    grid = np.linspace(-3, 3, 200)
    for other in np.random.default_rng(0).uniform(-2.5, 2.5, (30, 3)):
        score = predict(fitted, columns_of(np.column_stack([grid, np.tile(other, (200, 1))]))).score[0]
        assert (sign * np.diff(score) >= -1e-14).all()
    assert fitted.report.metrics.train.roc_auc > 0.85


def test_bins_are_steps_that_begin_at_their_edges():
    x = np.arange(3000.0) % 30
    fitted = train(
        {"x": x, "y": 5.0 * (x >= 10) - 2 * (x >= 20) + np.sin(np.arange(3000)) / 99}, bins={"x": [20, 10]}
    )
    assert list(by_term(fitted))[1:] == ["x=(-inf, 10)", "x=[10, 20)", "x=[20, inf)"]
    assert_allclose(
        predict(fitted, {"x": [-5, 9.999, 10, 19.999, 20, 99]}).values, [0, 0, 5, 5, 3, 3], atol=1e-3
    )


def test_cycles_explain_chicagos_ridership_going_forward():
    table = public_table("modeldata", "Chicago")
    data = {"day": np.array(table["date"], "datetime64[D]").astype(float), "y": table["ridership"]}
    fitted = train_with_dates(data, calendar="day", time="day", folds=3)
    weekday = effect_of(fitted, "day", cycle="weekday")
    assert fitted.report.metrics.train.r2 > 0.88  # That of a line with a level for each weekday and month.
    assert all(own.metrics["rmse"] < 0.7 * own.baseline["rmse"] for own in fitted.report.periods)
    assert [weekday.axes[0].places[k] for k in np.argsort(weekday.values)[:2]] == ["Sun", "Sat"]


def test_a_date_keeps_its_trend_and_its_hours_differ_by_weekday():
    def demand(days):
        return days / 20 + np.sin(2 * np.pi * days) * np.where((days + 3) % 7 >= 5, 3, 1)

    days = 19_723 + np.arange(24 * 84) / 24
    y = demand(days) + np.random.default_rng(0).normal(0, 0.3, len(days))
    fitted = train_with_dates({"day": days, "y": y}, smooth="auto", time="day", folds=2)
    assert r2_score(demand(days + 84), predict(fitted, {"day": days + 84}).values) > 0.97


def test_thousands_of_rare_levels_are_shrunk():
    random = np.random.default_rng(0)
    effects, level = random.normal(0, 0.5, 4000), random.integers(0, 4000, 12_000)
    data = {"c": level, "x": random.normal(size=12_000), "y": effects[level] + random.normal(size=12_000)}
    fitted = train(data, smooth="auto", interactions=False, categorical="c", folds=0)
    rows = np.bincount(level)[level]
    means = (np.bincount(level, data["y"]) / np.bincount(level).clip(1))[level]
    best = means * rows / (rows + 4)  # The posterior mean under the true variances.
    assert np.mean((predict(fitted, data).values - best) ** 2) < 0.002


def test_threads_and_memory_change_no_bit_of_a_smooth_fit():
    data = wavy(70_000)[0]
    roomy, streamed = (
        train(data, smooth=["x0"], interactions=[["x1", "x3"]], folds=0, resources=own)
        for own in (Resources(threads=2), Resources(threads=1, memory_bytes=2**24))
    )
    assert roomy.report.coefficients == streamed.report.coefficients
    assert roomy.report.metrics.train.rmse < 0.505


@pytest.mark.parametrize(
    ("width", "options", "words"),
    [
        (800, {"smooth": "auto"}, "3,200 terms"),
        (2, {"smooth": "auto", "alpha": 1}, "`alpha`"),
        (2, {"calendar": "x0"}, "not a date"),
        (2, {"monotone": {"x0": "up"}}, "`increasing`"),
        (2, {"smooth": ["x0"], "categorical": "x0"}, "not a number"),
    ],
)
def test_what_cannot_be_smoothed_is_refused(width, options, words):
    X, y = simulate("linear", 10, width)
    with pytest.raises(FitserveError, match=words):
        train(columns_of(X, y=y), **options)


def test_automatic_bins_are_cut_at_round_values():
    x = np.arange(800) / 7 + 1 / 3
    [effect] = train({"x": x, "y": np.sin(x)}, bins={"x": "auto"}, folds=0).report.effects
    assert effect.axes[0].places[1:-1] == [
        "[14, 28)",
        "[28, 43)",
        "[43, 57)",
        "[57, 71)",
        "[71, 86)",
        "[86, 100)",
    ]
