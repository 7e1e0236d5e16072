"""The warnings that lead from a linear fit to the right type."""

import numpy as np
import pytest

from tests.models.support import codes, columns_of, public_table, simulate, train, warning

CODES = {"count_target", "skewed_target", "total_too_low"}


@pytest.mark.parametrize(
    ("kind", "code"), [("poisson", "count_target"), ("gamma", "skewed_target"), ("tweedie", "skewed_target")]
)
def test_a_linear_fit_names_the_type_that_made_the_target(kind, code):
    X, y = simulate(kind, 1000, 3)
    assert f"type `{kind}`" in warning(train(columns_of(X, y=y), folds=0), code).message
    assert not CODES & set(codes(train(columns_of(X, y=y), type=kind, folds=0)))


def test_rare_claims_and_their_costs_are_noticed_though_the_features_are_weak():
    random = np.random.default_rng(0)
    x = random.uniform(size=5000)
    mean = np.exp(x / 2)
    assert "count_target" in codes(train({"x": x, "y": random.poisson(mean / 10)}, folds=0))
    assert "skewed_target" in codes(train({"x": x, "y": random.lognormal(6, 1.2, 5000) * mean}, folds=0))


@pytest.mark.parametrize("deviation", [0.3, 1.2])
def test_a_logged_target_falls_short_by_the_lognormal_factor(deviation):
    random = np.random.default_rng(0)
    x = random.uniform(size=50_000)
    fitted = train({"x": x, "y": random.lognormal(x, deviation)}, log="y", folds=0)
    if deviation < 1:
        assert not CODES & set(codes(fitted))
    else:
        assert f"{np.exp(-(deviation**2) / 2):.0%}" in warning(fitted, "total_too_low").message


def test_a_sound_fit_is_left_alone_whatever_the_shape_of_its_target():
    random = np.random.default_rng(0)
    x, levels = random.lognormal(0, 1, 1000), random.geometric(0.4, 1000) - 1
    tables = [
        {"x": x, "y": 5 + 3 * x + random.normal(size=1000)},
        {"x": levels, "y": 2 * levels},
        {"x": x, "y": random.poisson(200 + x)},
        {"x": x, "y": random.integers(1, 6, 1000)},
        {"x": x, "y": (x > 3) * 1},
        {"x": x, "y": np.append(10 + random.normal(size=999), 500)},
        public_table("datasets", "cars") | {"y": public_table("datasets", "cars")["dist"]},
    ]
    del tables[-1]["dist"]
    for table in tables:
        assert not CODES & set(codes(train(table, type="linear", folds=0)))
