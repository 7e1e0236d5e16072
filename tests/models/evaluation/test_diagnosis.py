from collections import Counter

import numpy as np
import pytest
from scipy.optimize import linprog

from models.errors import SeparationError
from tests.models.support import codes, columns_of, estimates, predict, simulate, table_for, train, warning


def test_complete_separation_takes_a_penalty_unless_zero_was_asked_for():
    data = {"x": np.arange(1.0, 7), "y": [0, 0, 0, 1, 1, 1]}
    fitted = train(data)
    assert np.isfinite(estimates(fitted)).all()
    assert predict(fitted, data).chosen.tolist() == data["y"]
    assert fitted.report.options["alpha"] == 1 / 6
    assert (
        "'x' on its own tells the classes without error in every row" in warning(fitted, "separation").message
    )
    with pytest.raises(SeparationError, match="'x'"):
        train(data, alpha=0)


@pytest.mark.parametrize("level", ["aaa", "zzz"], ids=["baseline", "other"])
def test_separation_by_one_rare_level_names_it_and_keeps_the_terms(level):
    X, y = simulate("logistic", 300, 2)
    c = np.array(["mid", "top"] * 150)
    c[y.nonzero()[0][:6]] = level
    fitted = train(columns_of(X, y=y, c=c))
    assert f"no row with c={level} (6 rows) is 0" in warning(fitted, "separation").message
    assert estimates(fitted).shape == (1, 5)


@pytest.mark.parametrize("rows", [300, 120_000])
def test_quasi_separation_by_a_number_is_named_at_any_size(rows):
    X, y = simulate("logistic", rows, 30 if rows > 300 else 3)
    refunds = np.zeros(rows)
    refunds[y.nonzero()[0][:3]] = [1.5, 20, 7]
    found = warning(train(columns_of(X, y=y, refunds=refunds), folds=0), "separation")
    assert found.columns == ["refunds"]
    assert "in part of the table" in found.message


def is_separable(X, y):
    """By linear programming: some direction has no negative margin, and some positive ones."""
    design, classes = np.column_stack([np.ones(len(y)), X]), np.eye(y.max() + 1)
    margins = np.array(
        [np.kron(classes[own] - other, row) for row, own in zip(design, y, strict=True) for other in classes]
    )
    return (
        -linprog(-margins.sum(axis=0), A_ub=-margins, b_ub=np.zeros(len(margins)), bounds=(-1, 1)).fun > 1e-6
    )


@pytest.mark.parametrize("kind", ["logistic", "softmax"])
def test_separation_is_found_just_where_linear_programming_finds_it(kind):
    verdicts = Counter()
    for seed in range(250):
        random = np.random.default_rng(seed)
        rows = int(random.integers(8, 50))
        X, y = simulate(kind, rows, int(random.integers(1, 5)), seed, strength=random.uniform(1, 5))
        X = (X - X.mean(axis=0)) / X.std(axis=0)
        X = X.round() if seed % 2 else X  # Ties make for quasi-complete separation.
        if len(set(y)) != y.max() + 1 or not y.any():
            continue
        try:
            found = (
                not train(columns_of(X, y=y), type=kind, alpha=0, folds=0).report.solver.converged and None
            )
        except SeparationError:
            found = True
        verdicts[found, bool(is_separable(X, y))] += 1
    assert set(verdicts) == {(True, True), (False, False)}, verdicts


@pytest.mark.parametrize("alpha", [0, 0.001])
def test_more_terms_than_rows_overfits(alpha):
    X, y = simulate("linear", 30, 50)
    fitted = train(columns_of(X, y=y), alpha=alpha)
    assert {"more_terms_than_rows", "overfitting"} <= set(codes(fitted))
    assert fitted.report.metrics.train.r2 > 0.999


@pytest.mark.parametrize("kind", ["linear", "logistic", "softmax", "multilabel"])
@pytest.mark.parametrize("as_text", [False, True])
def test_a_copy_of_the_target_is_named(kind, as_text):
    X, y = simulate(kind, 400, 3)
    y = y.round() if kind == "linear" else y
    data, target = table_for(kind, X, y)
    copy = y.reshape(400, -1)[:, 0] * 1.8 + 32
    fitted = train(data | {"copy": [f"t{value}" for value in copy] if as_text else copy}, target, type=kind)
    assert warning(fitted, "target_leak").columns == ["copy"]


@pytest.mark.parametrize("kind", ["linear", "logistic", "softmax", "multilabel"])
def test_noise_is_no_better_than_a_constant(kind):
    fitted = train(*table_for(kind, *simulate(kind, 300, 5, strength=0)), type=kind)
    assert "no_better_than_constant" in codes(fitted)


def test_a_class_that_is_never_predicted_is_named():
    x = np.random.default_rng(0).normal(size=400)
    fitted = train({"x": x, "y": np.where(np.arange(400) % 20 == 0, "odd", np.where(x > 0, "up", "down"))})
    assert "'odd'" in warning(fitted, "never_predicted").message


def test_a_missing_curve_shows_as_poor_calibration():
    random = np.random.default_rng(0)
    x = random.normal(size=3000)
    data = {"x": x, "y": x + 1.5 * x**2 - 2 + random.logistic(size=3000) > 0}
    assert "poor_calibration" in codes(train(data))
    assert codes(train(data, degree=2)) == []


@pytest.mark.parametrize(
    "kind", ["linear", "polynomial", "ridge", "logistic", "softmax", "multilabel", "poisson", "gamma"]
)
def test_sound_fits_raise_no_alarm(kind):
    alarms = Counter()
    for seed in range(30):
        rows = (200, 600, 4000)[seed % 3]
        data, target = table_for(kind, *simulate(kind, rows, 3 + seed % 4, seed, strength=1.5))
        data["c"] = np.random.default_rng(seed).choice(["p", "q", "r"], rows)
        alarms.update(codes(train(data, target, type=kind)))
    assert not alarms
