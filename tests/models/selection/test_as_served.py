"""Held-out rows are scored as the served model would score new ones."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn import metrics as peer
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.model_selection import TimeSeriesSplit
from sklearn.preprocessing import StandardScaler

from models.errors import FitserveError, SeparationError
from tests.models.support import (
    by_term,
    codes,
    columns_of,
    predict,
    simulate,
    table_for,
    train,
    train_with_dates,
    warning,
)


def walk(seed=0, rows=400):
    """Random walks that have nothing to do with each other, in shuffled rows."""
    random = np.random.default_rng(seed)
    walks, order = random.normal(size=(rows, 9)).cumsum(axis=0), random.permutation(rows)
    return columns_of(walks[order, 1:], y=walks[order, 0], day=19_723.0 + order)


@pytest.mark.parametrize("kind", ["linear", "logistic"])
@pytest.mark.parametrize("as_vector", [False, True])
def test_copies_of_a_row_share_a_fold(kind, as_vector):
    X, y = simulate(kind, 50, 20, strength=0)
    order = np.random.default_rng(0).permutation(250) % 50
    data = {"e": X[order], "y": y[order]} if as_vector else columns_of(X[order], y=y[order])
    fitted = train(data, alpha=1e-3)
    assert warning(fitted, "repeated_rows").count == 200
    assert fitted.report.metrics == train(data | {"g": order}, alpha=1e-3, group="g").report.metrics
    assert "no_better_than_constant" in codes(fitted)


@pytest.mark.parametrize("noisy", [False, True])
def test_a_few_levels_that_repeat_by_nature_are_no_copies(noisy):
    random = np.random.default_rng(0)
    a, b = random.integers(0, 6, (2, 600))
    y = a + b + noisy * random.integers(0, 2, 600)
    fitted = train({"a": [f"a{k}" for k in a], "b": b, "y": y})
    assert "repeated_rows" not in codes(fitted)
    assert fitted.report.metrics.validation.r2 > 0.9


@pytest.mark.parametrize("options", [{}, {"alpha": 0.01}, {"interactions": [["x", "c"]]}], ids=str)
def test_a_level_that_a_fold_never_saw_scores_as_a_served_model_scores_it(options):
    random = np.random.default_rng(0)
    x, c = random.normal(size=60), np.array(["m"] * 20 + ["n"] * 39 + ["?"], dtype=object)
    y = x + 30 * (c == "n") + random.normal(size=60)
    scores = []
    for lone in ("a", "z"):
        c[-1] = lone
        data = {"x": x, "c": c.tolist(), "y": y, "t": np.arange(60.0)}
        report = train(data, time="t", folds=2, **options).report
        shuffled = train(data, exclude="t", **options).report
        scores.append([report.metrics.validation.rmse, shuffled.metrics.validation.rmse])
    assert_allclose(*scores, rtol=1e-9)
    if not options:
        served = predict(
            train({name: data[name][:40] for name in "xcy"}), {name: data[name][40:] for name in "xc"}
        )
        assert codes(served) == ["unseen_level"]
        assert_allclose(
            report.periods[-1].metrics["rmse"], peer.root_mean_squared_error(y[40:], served.values)
        )


@pytest.mark.parametrize("folds", ["auto", 3])
def test_periods_are_those_of_scikit_learns_time_series_split(folds):
    data = walk(rows=203)
    report, order = train_with_dates(data, time="day", folds=folds).report, np.argsort(data["day"])
    X, y = np.column_stack([data[f"x{j}"] for j in range(8)])[order], data["y"][order]
    splits = list(TimeSeriesSplit(5 if folds == "auto" else folds).split(X))
    errors = [LinearRegression().fit(X[past], y[past]).predict(X[next_]) - y[next_] for past, next_ in splits]
    assert [(own.training_rows, own.rows) for own in report.periods] == [
        tuple(map(len, own)) for own in splits
    ]
    assert_allclose([own.metrics["mae"] for own in report.periods], [abs(own).mean() for own in errors])
    assert_allclose(
        [own.baseline["mae"] for own in report.periods],
        [abs(y[past].mean() - y[next_]).mean() for past, next_ in splits],
    )
    assert_allclose(report.metrics.validation.rmse**2, np.mean(np.concatenate(errors) ** 2))
    assert (report.periods[-1].end, report.rows_used) == ("2024-07-21", 203)


def test_alpha_thresholds_and_intervals_follow_the_order_of_time():
    splits = list(TimeSeriesSplit().split(np.empty(240)))
    X, y = simulate("ridge", 240, 6)
    Z, fitted = (
        StandardScaler().fit_transform(X),
        train(columns_of(X, y=y, t=np.arange(240)), time="t", alpha=[3, 0.1]),
    )
    errors = {
        alpha: np.concatenate([Ridge(alpha * len(a)).fit(Z[a], y[a]).predict(Z[b]) - y[b] for a, b in splits])
        for alpha in (3, 0.1)
    }
    assert_allclose([own.loss for own in fitted.report.search], [np.mean(own**2) for own in errors.values()])
    served = predict(fitted, columns_of(X[:1]), interval=0.9)
    assert_allclose(served.bounds.upper - served.values, np.sort(abs(errors[0.1]))[180])

    y = y > 3
    fitted = train(columns_of(X, y=y, t=np.arange(240)), time="t", alpha=0.1, threshold="f1")
    fits = [
        LogisticRegression(C=10 / len(a), tol=1e-12).fit(Z[a], y[a]).predict_proba(Z[b])[:, 1]
        for a, b in splits
    ]
    precision, recall, _ = peer.precision_recall_curve(y[40:], np.concatenate(fits))
    assert_allclose(
        fitted.report.metrics.validation.f1, (2 * precision * recall / (precision + recall)).max()
    )


def test_equal_times_stay_together_and_undated_rows_train_no_fold():
    X, y = simulate("linear", 110, 2)
    t = np.repeat([1, 2, 3, 4, np.nan], [10, 45, 5, 40, 10])
    fitted = train(columns_of(X, y=y, t=t), time="t")
    periods = [(own.start, own.end, own.training_rows, own.rows) for own in fitted.report.periods]
    assert periods == [(2, 2, 10, 45), (3, 3, 55, 5), (4, 4, 60, 40)]
    assert (fitted.report.rows_used, [own.name for own in fitted.report.features]) == (110, ["x0", "x1"])
    assert [own.count for own in fitted.report.warnings if own.code == "validation_reduced"] == [10, None]


@pytest.mark.parametrize(("kind", "scored"), [("softmax", 98), ("logistic", 60)])
def test_a_class_is_not_scored_before_any_fit_could_have_seen_it(kind, scored):
    y = np.where(np.arange(120) % 2 & (kind == "softmax"), "a", "b").astype(object)
    y[[45, 50, 70, 90, 110]] = "late"
    data = {"x": np.random.default_rng(0).normal(size=120), "y": y.tolist(), "t": np.arange(120)}
    fitted = train(data, type=kind, time="t")
    assert "'late'" in warning(fitted, "validation_reduced").message
    assert fitted.report.metrics.validation.rows == scored
    assert fitted.report.metrics.validation.log_loss < 1


def test_a_random_walk_warns_until_time_is_named():
    shuffled, forward = train_with_dates(walk()), train_with_dates(walk(), time="day")
    assert "Set `time` to 'day'" in warning(shuffled, "time_order").message
    assert shuffled.report.metrics.validation.r2 > 0.5 and "time_order" not in codes(forward)
    assert forward.report.metrics.validation.rmse > 2 * shuffled.report.metrics.validation.rmse
    in_order = {name: own[np.argsort(walk()["day"])] for name, own in walk().items() if name != "day"}
    assert "`time`" in warning(train(in_order), "time_order").message


@pytest.mark.parametrize("kind", ["linear", "logistic", "softmax"])
def test_independent_rows_have_no_streaks_even_if_sorted_by_the_target(kind):
    for seed in range(5):
        X, y = simulate(kind, 150, 3, seed, strength=0.5)
        order, days = np.argsort(y), np.random.default_rng(seed).integers(0, 60, 150)
        assert "time_order" not in codes(
            train_with_dates(columns_of(X[order], y=y[order], day=days), type=kind)
        )


@pytest.mark.parametrize(
    ("options", "words"), [({"time": "c"}, "dates or numbers"), ({"time": "x0", "group": "c"}, "each decide")]
)
def test_a_time_that_cannot_order_the_rows_is_refused(options, words):
    X, y = simulate("linear", 20, 2)
    with pytest.raises(FitserveError, match=words):
        train(columns_of(X, y=y, c=["p", "q"] * 10), **options)


def test_a_logged_targets_degree_is_chosen_on_the_loss_that_the_search_shows():
    for seed in range(12):
        random = np.random.default_rng(seed)
        x = random.uniform(-2, 2, 150)
        report = train(
            {"x": x, "y": np.exp(3 * x + 0.5 * x**2 + random.normal(size=150))}, log="y", degree="auto"
        ).report
        (chosen,) = [own for own in report.search if own.chosen]
        assert chosen.degree > 1
        assert all(chosen.loss < own.loss for own in report.search if own.degree < chosen.degree)


def test_a_separated_fit_is_trained_again_from_its_own_options():
    X, y = simulate("logistic", 200, 2)
    c = np.array(["mid", "top"] * 100)
    c[y.nonzero()[0][:6]] = "all"
    data = columns_of(X, y=y, c=c)
    first = train(data)
    again = train(data, **first.report.options)
    assert "separation" in codes(first)
    assert by_term(again) == by_term(first)
    with pytest.raises(SeparationError):
        train(data, alpha=[0])


def test_a_dozen_rows_of_noise_in_four_classes_are_no_better_than_a_constant():
    X = np.random.default_rng(0).normal(size=(12, 3))
    assert "no_better_than_constant" in codes(train(*table_for("softmax", X, list("abcd") * 3)))
