"""Proportional odds. `r/polr.R` writes the expected values."""

import json
from pathlib import Path

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import expit

from models.errors import InvalidOptionError, SeparationError, UnseenLevelError
from tests.models.support import codes, columns_of, estimates, predict, public_table, simulate, train, warning

EXPECTED = json.loads((Path(__file__).parent / "r" / "polr.json").read_text())
ORDER = ["Low", "Medium", "High"]
HOUSING = {"target": "Sat", "order": ORDER, "frequency": "Freq", "features": ["Infl", "Type", "Cont"]}
CASES = {
    "housing": HOUSING,
    "robust": HOUSING | {"standard_errors": "robust"},
    "clustered": HOUSING | {"standard_errors": "clustered", "group": "Block"},
    "cars": {
        "target": "AirBags",
        "order": ["None", "Driver only", "Driver & Passenger"],
        "features": ["Price", "EngineSize"],
        "log": "Price",
    },
}


def housing():
    table = public_table("MASS", "housing")
    return table | {"Block": table["Freq"] % 11}


def cars():
    table = public_table("MASS", "Cars93")
    return table | {"AirBags": [own or "None" for own in table["AirBags"]]}


@pytest.mark.parametrize("case", EXPECTED)
def test_a_fit_matches_polr(case):
    table, expected = cars() if case == "cars" else housing(), EXPECTED[case]
    fitted = train(table, type="ordinal", **CASES[case])
    report = fitted.report
    rows = {(o.term[5:-1] if o.term[0] == "(" else o.term.replace("=", "")): o for o in report.coefficients}
    assert {name: own.estimate for name, own in rows.items()} == pytest.approx(
        expected["estimates"], rel=1e-6
    )
    assert {name: own.std_error for name, own in rows.items()} == pytest.approx(expected["errors"], rel=1e-6)
    assert all(own.lower < own.estimate < own.upper for own in rows.values())
    assert report.inference.deviance == pytest.approx(expected["deviance"], rel=1e-9)
    assert report.inference.aic == pytest.approx(expected["aic"], rel=1e-9)
    assert report.classes == list(expected["first"])
    assert predict(fitted, table).probabilities[0] == pytest.approx(
        list(expected["first"].values()), rel=1e-6
    )
    last = report.inference.tests[-1]
    assert last.p_value == pytest.approx(report.coefficients[-3].p_value)


@pytest.mark.parametrize(("solver", "l1_ratio"), [("newton", 0), ("lbfgs", 0), ("auto", 0.2)])
def test_a_penalty_counts_each_slope_once_and_spares_the_cut_points(solver, l1_ratio):
    X, y = simulate("ordinal", 300, 3)
    X, weights = X / X.std(axis=0), np.arange(300) % 3 + 0.5

    def objective(coef):
        below = expit(np.array([-np.inf, *coef[3:], np.inf])[[y, y + 1]] - X @ coef[:3])
        penalty = l1_ratio * abs(coef[:3]).sum() + (1 - l1_ratio) / 2 * coef[:3] @ coef[:3]
        return np.average(-np.log(below[1] - below[0]), weights=weights) + 0.1 * penalty

    options = {"alpha": 0.1, "standardize": False, "weights": "w", "solver": solver, "l1_ratio": l1_ratio}
    fitted = train(columns_of(X, y=y, w=weights), type="ordinal", **options)
    best = minimize(objective, estimates(fitted)[0] + 0.05, tol=1e-10).fun
    assert objective(estimates(fitted)[0]) == pytest.approx(best, rel=1e-9)
    assert fitted.report.solver.objective == pytest.approx(best, rel=1e-9)


def test_a_lasso_drops_noise():
    X, y = simulate("ordinal", 400, 2)
    table = columns_of(X, y=y, noise=np.random.default_rng(1).normal(size=400))
    slopes = estimates(train(table, type="ordinal", l1_ratio=1, alpha=0.05))[0, :3]
    assert (slopes != 0).tolist() == [True, True, False]
    metrics = train(table, type="ordinal", l1_ratio=1, alpha="auto").report.metrics
    assert metrics.validation.log_loss < 0.95 * metrics.baseline.log_loss


def test_the_baseline_is_the_shares_of_the_classes():
    X, y = simulate("ordinal", 400, 3)
    shares = np.bincount(y) / len(y)
    metrics = train(columns_of(X, y=y), type="ordinal", folds=0).report.metrics
    assert metrics.baseline.log_loss == pytest.approx(-shares @ np.log(shares))


def test_an_explanation_sums_to_the_log_odds_of_passing_the_lowest_class():
    found = predict(train(housing(), type="ordinal", **HOUSING), housing(), explain=True)
    total = found.explanation.base + found.explanation.contributions.sum(axis=2)
    assert expit(-total[:, 0]) == pytest.approx(found.probabilities[:, 0])


@pytest.mark.parametrize("rare", [-1, 1.5, 9])
def test_a_fold_may_lack_a_class(rare):
    X, y = simulate("ordinal", 200, 2)
    table = columns_of(X, y=np.append(y[:-1], rare), day=np.arange(200.0))
    metrics = train(table, type="ordinal", time="day", features=["x0", "x1"]).report.metrics
    assert metrics.validation.log_loss < 1.3 < metrics.baseline.log_loss


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"order": None}, InvalidOptionError, "from low to high in `order`"),
        ({"order": ["low", "medium"]}, UnseenLevelError, "'High', which `order` lacks, in row 2 .* Add it"),
        ({"order": [*ORDER, "Low"]}, InvalidOptionError, "'Low' twice"),
        ({"intercept": False}, InvalidOptionError, "cut points are its intercepts"),
        ({"type": "softmax"}, InvalidOptionError, "use the type ordinal"),
    ],
)
def test_a_wrong_order_is_refused(options, error, words):
    with pytest.raises(error, match=words):
        train(housing(), **{"type": "ordinal"} | HOUSING | options)


def test_a_listed_class_with_no_rows_is_left_out_with_a_warning():
    fitted = train(housing(), type="ordinal", **HOUSING | {"order": ["Awful", *ORDER]})
    assert fitted.report.classes == ORDER
    assert "'Awful'" in warning(fitted, "rare_class").message


def test_separation_is_caught_and_a_level_in_a_middle_class_is_none():
    X, y = simulate("ordinal", 200, 2)
    sorted_by_x = columns_of(X, y=np.digitize(X[:, 0], np.quantile(X[:, 0], [0.3, 0.6])))
    assert "x0" in warning(train(sorted_by_x, type="ordinal"), "separation").columns
    with pytest.raises(SeparationError):
        train(sorted_by_x, type="ordinal", alpha=0)

    def marking(value):
        return (y == value) & (np.arange(200) < 60)

    top = train(columns_of(X, y=y, g=np.where(marking(3), "a", "b")), type="ordinal")
    assert "every row with g=a is 3" in warning(top, "separation").message
    assert warning(train(columns_of(X, y=y, g=marking(0) * 2.5), type="ordinal"), "separation").columns == [
        "g"
    ]
    assert "separation" not in codes(train(columns_of(X, y=y, g=marking(1)), type="ordinal"))


def test_softmax_on_a_scale_leads_to_ordinal():
    named = train(housing(), type="softmax", **HOUSING | {"order": None})
    assert "'Low', 'Medium'" in warning(named, "ordered_classes").message
    X, y = simulate("ordinal", 600, 4)
    assert "ordered_classes" in codes(train(columns_of(X, y=y), type="softmax", folds=0))


@pytest.mark.parametrize("width", [1, 2, 3, 6])
def test_softmax_on_numbered_kinds_does_not(width):
    for seed in range(15):
        X, y = simulate("softmax", 300, width, seed, strength=seed % 3, outputs=3 + seed % 4)
        assert "ordered_classes" not in codes(train(columns_of(X, y=y), type="softmax", folds=0))
