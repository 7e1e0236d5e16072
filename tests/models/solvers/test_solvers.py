from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from models.compute.progress import ProgressMeter
from models.compute.workers import Resources, start_workers
from models.errors import DivergedError
from models.families.losses.binary import BinaryCrossEntropy, BinarySquaredError
from models.families.losses.softmax import SoftmaxCrossEntropy, SoftmaxSquaredError
from models.families.losses.squared import SquaredError
from models.fitting.choice import choose_estimate
from models.fitting.data import TrainingData
from models.fitting.fit import fit
from models.limits import Limits
from models.solvers import curvature, least_squares
from models.solvers.compensated import multiply_exactly, sum_pairs
from models.solvers.gradient_descent import solve_gradient_descent
from models.solvers.rank import independent_columns, independent_terms
from models.spec.options import Options
from models.spec.resolve import resolve_spec
from models.terms.levels import Counts, Levels
from tests.models.support import (
    MemoryTable,
    codes,
    columns_of,
    estimates,
    predict,
    simulate,
    table_for,
    train,
)

LOSSES = [
    SquaredError(),
    BinaryCrossEntropy(),
    BinarySquaredError(),
    SoftmaxCrossEntropy(3),
    SoftmaxCrossEntropy(3, pinned=True),
    SoftmaxSquaredError(3),
    SoftmaxSquaredError(3, pinned=True),
]


@pytest.mark.parametrize("loss", LOSSES, ids=lambda loss: type(loss).__name__)
def test_the_slope_is_the_derivative_of_the_loss(loss):
    random = np.random.default_rng(0)
    y, score = random.integers(0, 2, (1, 50)).astype(float), random.normal(0, 3, (loss.outputs, 50))
    slope = loss.evaluate(y, score.copy())[1]
    for output, nudge in enumerate(1e-6 * np.eye(loss.outputs)[:, :, None]):
        change = loss.evaluate(y, score + nudge)[0] - loss.evaluate(y, score - nudge)[0]
        assert_allclose(slope[output], change[0] / 2e-6, atol=1e-8)


def test_cross_entropy_is_exact_at_scores_of_a_thousand():
    y, score = np.array([[1.0, 0, 1, 0]]), np.array([[1000.0, 1000, -1000, -1000]])
    for loss in (BinaryCrossEntropy(), SoftmaxCrossEntropy(2, pinned=True)):
        value, slope = loss.evaluate(y, score.copy())
        assert_allclose(value, [[0, 1000, 1000, 0]], atol=1e-300)
        assert_allclose(slope, [[0, 1, -1, 0]], atol=1e-300)
        assert np.isfinite(loss.curvature(y, score)).all()


def test_from_a_confidently_wrong_start_mse_descends_far_slower_than_cross_entropy():
    x = np.append(np.linspace(-3, -1, 50), np.linspace(1, 3, 50))
    table = MemoryTable.of({"x": x, "y": x > 0})
    spec = resolve_spec(Options(target="y", alpha=1e-9, folds=0), table.columns, table.rows, Limits())
    with start_workers(Resources(threads=1)) as workers:
        objective = choose_estimate(
            TrainingData(table, spec, workers, 2**30), ProgressMeter(None)
        ).estimate.objective
        progress = {}
        for loss in (BinaryCrossEntropy(), BinarySquaredError()):
            start = np.array([[[0.0, -12.0]]])
            curve = solve_gradient_descent(
                replace(objective, loss=loss), start, tol=None, max_iter=30, learning_rate=0.5
            ).loss_curve
            progress[type(loss)] = 1 - curve[-1] / curve[0]
    assert progress[BinaryCrossEntropy] > 0.9
    assert 0 < progress[BinarySquaredError] < 0.01


@pytest.mark.parametrize("kind", ["linear", "logistic", "softmax"])
@pytest.mark.parametrize("solver", ["gd", "lbfgs"])
def test_a_fit_that_stops_early_says_so(kind, solver):
    X, y = simulate(kind, 200, 5)
    fitted = train(columns_of(X, y=y), type=kind, solver=solver, max_iter=1, tol=1e-30, alpha=0)
    assert not fitted.report.solver.converged
    assert len(fitted.report.solver.loss_curve) == 2
    assert "not_converged" in codes(fitted)
    assert np.isnan(estimates(fitted, "std_error")).all()


def test_gradient_descent_takes_plain_steps_on_standardised_features():
    x, y = np.array([1.0, 2, 3, 6]), np.array([2.0, 1, 5, 8])
    z = (x - x.mean()) / x.std()
    fitted = train({"x": x, "y": y}, solver="gd", learning_rate=0.1, max_iter=1, folds=0)
    assert_allclose(predict(fitted, {"x": x}).values, 0.1 * y.mean() + 0.1 * (z @ y / 4) * z)


def test_a_learning_rate_that_is_too_large_is_an_error():
    X, y = simulate("linear", 100, 3)
    with pytest.raises(DivergedError, match="learning_rate"):
        train(columns_of(X, y=y), solver="gd", learning_rate=50)


@pytest.mark.parametrize("kind", ["linear", "ridge", "logistic", "softmax"])
def test_the_units_of_a_feature_change_only_its_coefficient(kind):
    X, y = simulate(kind, 200, 2)
    units = np.array([1e-9, 1e9])
    plain, scaled = (train(columns_of(own, y=y), type=kind) for own in (X, X * units))
    assert_allclose(estimates(scaled) * [1, *units], estimates(plain), rtol=1e-8)


@pytest.mark.parametrize(
    "kind",
    [
        "linear",
        "ridge",
        "logistic",
        "softmax",
        "multilabel",
        "poisson",
        "negative_binomial",
        "gamma",
        "tweedie",
    ],
)
def test_threads_and_memory_change_no_bit_of_the_coefficients(kind):
    data, target = table_for(kind, *simulate(kind, 30_000, 8))
    data["c"] = np.random.default_rng(0).choice(list("abcdefghijklmnopq"), 30_000)
    roomy = train(data, target, type=kind, resources=Resources(threads=3), folds=2)
    streamed = train(data, target, type=kind, resources=Resources(threads=1, memory_bytes=2**22), folds=2)
    assert roomy.report.coefficients == streamed.report.coefficients


@pytest.mark.parametrize(
    "options",
    [{"weights": "w"}, {"frequency": "n"}, {"trials": "n"}, {"text": ["t"]}],
    ids=str,
)
def test_rows_that_are_encoded_on_demand_give_the_same_report(options):
    random, (X, y) = np.random.default_rng(0), simulate("logistic", 20_000, 8)
    X[::50, 1], y = np.nan, np.where(np.arange(len(y)) % 90, y, np.nan)
    others = {"w": random.random(len(y)), "n": random.integers(1, 4, len(y))}
    data = columns_of(X, y=y, t=random.choice(["red hat", "red car", "old car"], len(y)), **others)
    kept, streamed = (
        train(data, type="logistic", resources=own, folds=2, **options).report
        for own in (Resources(), Resources(memory_bytes=1))
    )
    assert (kept.coefficients, kept.metrics) == (streamed.coefficients, streamed.metrics)


def test_a_logistic_fit_beyond_memory_reads_its_features_few_times():
    class Counting(MemoryTable):
        rows_read = 0

        def read(self, names, start, stop):
            Counting.rows_read += (stop - start) * ("x0" in names)
            return super().read(names, start, stop)

    X, y = simulate("logistic", 110_000, 30)
    fit(Counting.of(columns_of(X, y=y)), Options(target="y"), resources=Resources(1, memory_bytes=1))
    assert Counting.rows_read <= 15 * len(y)


def test_progress_rises_and_can_stop_the_fit():
    table, seen = MemoryTable.of(table_for("ridge", *simulate("ridge", 500, 3))[0]), []
    fit(
        table,
        Options(target="y", type="ridge"),
        progress=lambda stage, fraction: seen.append((fraction, stage)),
    )
    assert [fraction for fraction, _ in seen] == sorted(fraction for fraction, _ in seen)
    assert {"reading", "searching", "fitting", "measuring"} <= {stage for _, stage in seen}

    def stop(stage, fraction):
        if stage == "fitting":
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fit(table, Options(target="y"), progress=stop)


@pytest.mark.parametrize("kind", ["linear", "logistic"])
def test_models_too_large_for_a_dense_matrix_get_the_same_coefficients(kind, monkeypatch):
    X, y = simulate(kind, 20_000, 3)
    level = np.random.default_rng(1).integers(0, 210, len(y)).astype(float)
    level[:200] = np.nan
    data = columns_of(X, y=y, c=level)
    dense = train(data, categorical="c", folds=0)
    for limit in (100, 2):  # With a Schur complement, and then with a diagonal alone.
        monkeypatch.setattr(curvature, "MOST_DENSE_TERMS", limit)
        monkeypatch.setattr(least_squares, "MOST_DENSE_TERMS", limit)
        lean = train(data, categorical="c", folds=0)
        assert lean.report.solver.name == "lbfgs"
        assert "Standard errors" in lean.report.inference.reason
        assert_allclose(lean.report.solver.objective, dense.report.solver.objective, rtol=1e-8)


@given(st.integers(0, 2**32), st.integers(3, 30), st.integers(1, 25))
def test_rank_keeps_the_first_columns_that_add_something(seed, rows, count):
    random = np.random.default_rng(seed)
    X = random.integers(-1, 2, (rows, count)).astype(float)
    for column in random.integers(0, count, count // 3):
        X[:, column] = X[:, :column] @ random.integers(-1, 2, column)
    ranks = [0, *(np.linalg.matrix_rank(X[:, : j + 1]) for j in range(count))]
    X /= np.linalg.norm(X, axis=0).clip(1)
    assert_array_equal(independent_columns(X, 1e-7)[0], np.diff(ranks).nonzero()[0])
    if rows >= 2 * count:
        assert_array_equal(independent_terms(X.T @ X, 3e-6)[0], np.diff(ranks).nonzero()[0])


@given(st.integers(0, 2**32), st.integers(1, 40))
def test_pairs_of_floats_keep_thirty_digits(seed, count):
    a, b = np.random.default_rng(seed).normal(size=(2, count, 1))
    high, low = sum_pairs(*multiply_exactly(a, b))
    exact = sum(Fraction(x) * Fraction(y) for x, y in zip(a[:, 0], b[:, 0], strict=True))
    assert abs(Fraction(high[0]) + Fraction(low[0]) - exact) < 1e-29


def test_whole_numbers_with_gaps_make_no_empty_levels():
    assert Levels.learn(
        Counts.of(np.array([1.0, 4, 4, 1, 1]), None, None), "number", keep_case=False
    ).labels == [1, 4]


def test_long_columns_get_the_moments_that_numpy_gives():
    noise = np.random.default_rng(0).normal(size=(6, 140_000))
    data = {
        "plain": noise[0],
        "far": 1e9 + noise[1],
        "logged": np.exp(noise[2]),
        "gaps": noise[3],
        "last": noise[4],
    }
    data["gaps"][::50_000] = np.nan
    scaling = train(
        data | {"y": noise[5]}, log=["logged"], type="ridge", alpha=1, folds=0
    ).model.design.scaling
    modelled = list((data | {"logged": noise[2]}).values())
    assert_allclose(scaling.mean, np.nanmean(modelled, axis=1), rtol=1e-12)
    assert_allclose(scaling.unit, np.nanstd(modelled, axis=1), rtol=1e-7)
    assert_array_equal(scaling.high, np.nanmax(list(data.values()), axis=1))
