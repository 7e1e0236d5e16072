"""Counts, costs, trials, frequencies and robust errors against R. `r/glm.R` writes the expected values."""

import json
from pathlib import Path

import numpy as np
import pytest

from tests.models.support import public_table, train

EXPECTED = json.loads((Path(__file__).parent / "r" / "glm.json").read_text())

CLAIMS = (
    "Insurance",
    {"target": "Claims", "type": "poisson", "exposure": "Holders", "categorical": "District"},
)
DAYS = "quine", {"target": "Days", "type": "negative_binomial"}
PRICE = "Cars93", {"target": "Price", "features": ["Horsepower", "Type"]}
TRIALS = "menarche", {"target": "Menarche", "type": "logistic", "trials": "Total"}
CONTACT = "housing", {"target": "Cont", "frequency": "Freq"}
ROBUST, CLUSTERED = {"standard_errors": "robust"}, {"standard_errors": "clustered"}
CASES = {
    "poisson": (*CLAIMS, {}),
    "poisson_robust": (*CLAIMS, ROBUST),
    "poisson_clustered": (
        "epil",
        {"target": "y", "type": "poisson", "features": ["trt", "base", "age"], "group": "subject"},
        CLUSTERED,
    ),
    "negative_binomial": (*DAYS, {}),
    "negative_binomial_robust": (*DAYS, ROBUST),
    "gamma": (*PRICE, {"type": "gamma"}),
    "gamma_robust": (*PRICE, {"type": "gamma", **ROBUST}),
    "gamma_weighted": (*PRICE, {"type": "gamma", "weights": "Passengers"}),
    "tweedie": (*DAYS, {"type": "tweedie", "power": 1.6}),
    "trials": (*TRIALS, {}),
    "trials_robust": (*TRIALS, ROBUST),
    "linear": (*PRICE, {"weights": "Passengers"}),
    "linear_robust": (*PRICE, {"weights": "Passengers", **ROBUST}),
    "linear_clustered": (*PRICE, {"group": "Manufacturer", **CLUSTERED}),
    "reference": (*PRICE, {"reference": {"type": "small"}}),
    "commonest": (*PRICE, {"reference": "commonest"}),
    "frequency": (*CONTACT, {}),
    "frequency_robust": (*CONTACT, ROBUST),
    "frequency_linear": (*PRICE, {"frequency": "Passengers"}),
    "frequency_linear_robust": (*PRICE, {"frequency": "Passengers", **ROBUST}),
}


def as_in_r(term):
    return "(Intercept)" if term == "(intercept)" else term.replace("=", "", 1)


@pytest.mark.parametrize("case", EXPECTED)
def test_a_fit_matches_r(case):
    table, options, more = CASES[case]
    report, expected = train(public_table("MASS", table), **options | more).report, EXPECTED[case]
    found = {
        "estimates": {as_in_r(own.term): own.estimate for own in report.coefficients},
        "errors": {as_in_r(own.term): own.std_error for own in report.coefficients},
        "wald": {own.feature: own.statistic for own in report.inference.tests},
        "deviance": report.inference.deviance,
        "aic": report.inference.aic,
        "theta": report.options["theta"],
        "dispersion": report.inference.dispersion,
    }
    if report.classes:
        assert found.pop("dispersion") is None
    if expected["aic"] is None:  # R's Tweedie family has no likelihood.
        assert found.pop("aic") > 0
    for name, value in found.items():
        assert value == (expected[name] and pytest.approx(expected[name], rel=1e-6)), name
    if report.type != "linear":
        assert [own.ratio_upper for own in report.coefficients] == pytest.approx(
            np.exp([own.upper for own in report.coefficients])
        )
