"""Every fit in the reference's expected.json, over HTTP, against what R gave."""

import json
import re

import numpy as np
import pytest
from pytest import approx

from tests.support.calls import codes, predict, train

EMOTIONS = [
    f"emotions_{label}"
    for label in (
        "amazed-suprised",
        "happy-pleased",
        "relaxing-calm",
        "quiet-still",
        "sad-lonely",
        "angry-aggresive",
    )
]
# The options that stand for each fit's formula, beyond its target and features.
FITS = {
    "penguins_lm": {},
    "penguins_raw_lm": {},
    "auto_lm": {},
    "auto_lm_origin_categorical": {"categorical": "origin"},
    "wine_lm": {},
    "abalone_lm": {},
    "auto_weighted_lm": {"weights": "cylinders"},
    "auto_poly2": {"type": "polynomial"},
    "auto_poly5": {"type": "polynomial", "degree": 5},
    "auto_poly2_two_features": {"type": "polynomial", "interactions": "true"},
    "heart_logistic": {},
    "penguins_sex_logistic": {},
    **{fit: {} for fit in EMOTIONS},
    "iris_multinom": {},
    "abalone_multinom": {},
    "heart_multinom": {},
}
ESTIMATES = {"lm": 1e-8, "glm_binomial": 1e-6, "multinom": 1e-5}
ERRORS = {"lm": 1e-6, "glm_binomial": 1e-6, "multinom": 1e-4}


@pytest.fixture(scope="module")
def expected(reference):
    return json.loads((reference / "expected.json").read_text())


def our_name(fit, column):
    """A file with no header has its columns numbered."""
    return f"column_{fit['column_names'].index(column) + 1}" if "column_names" in fit else column


def r_name(fit, term):
    term = re.sub(r"column_(\d+)", lambda found: fit["column_names"][int(found[1]) - 1], term)
    if term == "(intercept)":
        return "(Intercept)"
    return f"I({term.replace('*', ' * ')})" if re.search(r"[*^]", term) else term.replace("=", "")


def train_as_r(server, name, reference, fit, **options):
    asked = {
        "target": our_name(fit, fit["target"]),
        "features": [our_name(fit, column) for column in fit["features"]],
        "missing": "drop",
        "alpha": 0,
    }
    return train(server, name, {"file": (reference / fit["file"]).read_bytes()}, **asked | options)


def check_table(fit, rows, wanted):
    """`wanted(field)` gives R's values by term."""
    for ours, theirs, tolerances in [
        ("estimate", "coefficients", ESTIMATES),
        ("std_error", "std_errors", ERRORS),
        ("p_value", "p_values", ERRORS),
    ]:
        if theirs in fit:
            found = {r_name(fit, row["term"]): row[ours] for row in rows}
            assert found == approx(wanted(theirs), rel=tolerances[fit["model"]], abs=0), ours


def inputs(fit):
    return [
        {our_name(fit, column): value for column, value in case["input"].items()}
        | ({fit["weights"]: case["weight"]} if "weights" in fit else {})
        for case in fit["predictions"]
    ]


def test_no_fit_is_left_out(expected):
    assert set(FITS) == set(expected)


@pytest.mark.parametrize("key", FITS)
def test_a_fit_matches_r(server, name, reference, expected, key):
    fit = expected[key]
    version = train_as_r(server, name, reference, fit, **FITS[key])
    assert (version["rows_used"], version["rows_dropped"]) == (fit["rows_used"], len(fit["dropped_rows"]))
    assert version["solver"]["converged"]
    {"lm": check_lm, "glm_binomial": check_glm, "multinom": check_multinom}[fit["model"]](
        server, name, fit, version
    )


def check_lm(server, name, fit, version):
    check_table(fit, version["coefficients"], fit.get)
    assert version["inference"]["degrees_of_freedom"] == fit["df_residual"]
    for metric in ("r2", "adj_r2", "residual_sd"):
        assert version["metrics"]["train"][metric] == approx(fit[metric], rel=1e-8)
    answers = predict(server, name, inputs(fit), interval=0.95)["predictions"]
    for case, answer in zip(fit["predictions"], answers, strict=True):
        wanted = [case["fit"], *case["prediction_interval_95"], *case["confidence_interval_95"]]
        found = [answer[field] for field in ("value", "lower", "upper", "mean_lower", "mean_upper")]
        assert found == approx(wanted, rel=1e-8)


def check_glm(server, name, fit, version):
    check_table(fit, version["coefficients"], fit.get)
    assert str(version["options"]["positive"]) == str(fit["positive_class"])
    assert 2 * fit["rows_used"] * version["metrics"]["train"]["log_loss"] == approx(fit["deviance"], rel=1e-8)
    answers = predict(server, name, inputs(fit))["predictions"]
    found = [answer["probabilities"][str(fit["positive_class"])] for answer in answers]
    assert found == approx([case["probability"] for case in fit["predictions"]], rel=1e-6, abs=0)


def check_multinom(server, name, fit, version):
    assert version["classes"] == fit["classes"]
    for label in fit["classes"]:
        rows = [row for row in version["coefficients"] if row["class"] == label]
        if label == fit["baseline_class"]:
            assert {(row["estimate"], row["std_error"]) for row in rows} == {(0, None)}
            continue
        check_table(fit, rows, lambda field, label=label: fit[field][label])
        tighter = {r_name(fit, row["term"]): row["estimate"] for row in rows}
        assert tighter == approx(fit["cross_check"]["coefficients"][label], rel=1e-7, abs=0)
    answers = predict(server, name, inputs(fit))["predictions"]
    for case, answer in zip(fit["predictions"], answers, strict=True):
        assert answer["probabilities"] == approx(case["probabilities"], rel=1e-5, abs=0)


def test_one_multilabel_fit_matches_r_on_each_label(server, name, reference, expected):
    fits = [expected[key] for key in EMOTIONS]
    version = train_as_r(server, name, reference, fits[0], target=[fit["target"] for fit in fits])
    assert version["type"] == "multilabel"
    for fit in fits:
        check_table(fit, [row for row in version["coefficients"] if row["class"] == fit["target"]], fit.get)
        answers = predict(server, name, inputs(fit))["predictions"]
        found = [answer["probabilities"][fit["target"]] for answer in answers]
        assert found == approx([case["probability"] for case in fit["predictions"]], rel=1e-6, abs=0)


def test_iris_is_separable_and_still_gives_useful_predictions(server, name, reference):
    file = {"file": (reference / "tables" / "iris.csv").read_bytes()}
    version = train(server, name, file, target="species")
    assert np.isfinite([row["estimate"] for row in version["coefficients"]]).all()
    assert version["metrics"]["validation"]["accuracy"] > 0.93
    row = {"sepal_length": 5.1, "sepal_width": 3.5, "petal_length": 1.4, "petal_width": 0.2}
    assert predict(server, name, [row])["predictions"][0]["label"] == "setosa"


def test_heart_has_separable_folds_but_is_not_said_to_be_separable(server, name, reference):
    version = train(server, name, {"file": (reference / "tables" / "Heart.csv").read_bytes()}, target="AHD")
    assert "separation" not in codes(version)
    assert version["options"]["alpha"] == 0
    assert version["metrics"]["validation"]["roc_auc"] > 0.85


def test_remarks_that_repeat_other_columns_gaps_give_no_wild_weights(server, name, reference):
    file = {"file": (reference / "tables" / "penguins_raw.csv").read_bytes()}
    version = train(server, name, file, target="Body Mass (g)")
    assert "collinear" in codes(version) and "no_better_than_constant" not in codes(version)
    # No penguin in the table weighs over 6,300 g.
    assert all(abs(row["estimate"]) < 6300 for row in version["coefficients"] if "=" in row["term"])
