"""Firth's logistic regression. `r/firth.R` writes the expected values, with brglm2."""

import json
from pathlib import Path

import numpy as np
import pytest
from pytest import approx

from models.errors import InvalidOptionError, SeparationError
from tests.models.families.test_against_r import TRIALS, as_in_r
from tests.models.support import codes, columns_of, estimates, public_table, train, warning

EXPECTED = json.loads((Path(__file__).parent / "r" / "firth.json").read_text())
MANUAL = {"target": "Man.trans.avail", "features": ["Horsepower", "Type"]}
CASES = {
    "level": ("MASS", "Cars93", MANUAL),
    "complete": ("datasets", "mtcars", {"target": "am", "features": ["wt", "qsec", "gear"]}),
    "weights": ("MASS", "Cars93", MANUAL | {"weights": "Passengers"}),
    "frequency": ("MASS", "Cars93", MANUAL | {"frequency": "Passengers"}),
    "trials": ("MASS", *TRIALS),
}


@pytest.mark.parametrize("case", EXPECTED)
def test_a_fit_matches_brglm2(case):
    *table, options = CASES[case]
    report = train(public_table(*table), firth=True, **options).report
    assert {
        "estimates": {as_in_r(own.term): own.estimate for own in report.coefficients},
        "errors": {as_in_r(own.term): own.std_error for own in report.coefficients},
        "deviance": report.inference.deviance,
        "aic": report.inference.aic,
    } == {name: approx(value, rel=1e-6) for name, value in EXPECTED[case].items()}
    assert report.metrics.validation.roc_auc > 0.8
    assert not {"separation", "not_converged"} & set(codes(report))


def test_a_fold_is_scored_by_the_log_odds_with_a_half_added_to_each_count():
    data = {"x": ["a", "b"] * 20, "y": [0, 1] * 20}
    fitted = train(data, firth=True, folds=4)
    assert estimates(fitted)[0] == approx([-np.log(41), 2 * np.log(41)])
    assert fitted.report.metrics.validation.log_loss == approx(-np.log(15.5 / 16))


@pytest.mark.parametrize(("rows", "width"), [(6, 5), (30, 1), (40, 20), (5000, 3)])
def test_a_perfect_split_converges(rows, width):
    X = np.random.default_rng(rows).normal(size=(rows, width))
    report = train(columns_of(X, y=X[:, 0] > np.median(X[:, 0])), firth=True, folds=0).report
    assert report.solver.converged and all(own.upper is not None for own in report.coefficients)


@pytest.mark.parametrize(
    "options", [{"alpha": 0.1}, {"alpha": "auto"}, {"class_weight": "balanced"}, {"solver": "gd"}]
)
def test_what_it_would_ignore_is_refused(options):
    with pytest.raises(InvalidOptionError, match=f"`firth`.*`{next(iter(options))}`"):
        train(public_table("MASS", "Cars93"), firth=True, **MANUAL, **options)


def test_separation_offers_it_where_it_applies():
    cars = public_table("MASS", "Cars93")
    assert "`firth`" in warning(train(cars, **MANUAL), "separation").message
    for kind in ("logistic", "softmax"):
        with pytest.raises(SeparationError) as caught:
            train(cars, **MANUAL, type=kind, alpha=0)
        assert ("`firth`" in str(caught.value)) == (kind == "logistic")
