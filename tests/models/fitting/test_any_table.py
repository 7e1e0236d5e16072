"""Properties of every fit, over random tables and options."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from models.errors import FitserveError
from models.spec.presets import FAMILY_OPTIONS, PRESETS
from tests.models.support import predict, simulate, table_for, train

CELLS = {
    "number": st.sampled_from([None, 0.0, 1.0, 2.0, -3.5, 1e-9, 1e9]) | st.floats(0.1, 10),
    "text": st.sampled_from([None, "a", "A", "b", "c", "a,b"]),
    "flag": st.sampled_from([None, True, False, False]),
}
OPTIONS = {
    "type": st.sampled_from(
        [
            "ridge",
            "lasso",
            "polynomial",
            "softmax",
            "multilabel",
            "poisson",
            "negative_binomial",
            "gamma",
            "tweedie",
            "ordinal",
            "quantile",
        ]
    ),
    "alpha": st.sampled_from([0, 1e-9, 1.0, "auto", [0, 0.1]]),
    "l1_ratio": st.sampled_from([0.5, 1]),
    "degree": st.sampled_from([2, 4, "auto"]),
    "interactions": st.sampled_from([True, [["a", "b"]]]),
    "intercept": st.just(False),
    "standardize": st.just(False),
    "weights": st.just("w"),
    "frequency": st.just("n"),
    "exposure": st.just("n"),
    "standard_errors": st.just("robust"),
    "reference": st.just("commonest"),
    "missing": st.just("drop"),
    "group": st.just("c"),
    "features": st.just(["a", "b"]),
    "min_level_count": st.just(3),
    "folds": st.sampled_from([0, 2, 7]),
    "solver": st.sampled_from(["lbfgs", "newton"]),
    "loss": st.just("mse"),
    "class_weight": st.just("balanced"),
    "threshold": st.sampled_from(["f1", {"precision": 1}, {"recall": 1}]),
}


def with_short_path(options):
    """A whole path takes a second, except for least squares, which the type `lasso` tries."""
    return {"alpha": [0.1, 1e-4], **options} if "l1_ratio" in options else options


@st.composite
def small_fits(draw):
    rows = draw(st.integers(2, 24))
    data = {
        name: draw(st.lists(CELLS[draw(st.sampled_from(list(CELLS)))], min_size=rows, max_size=rows))
        for name in "abcy"
    }
    data["w"] = draw(st.lists(st.sampled_from([1.0, 0.01, 30.0, 0.0]), min_size=rows, max_size=rows))
    data["n"] = draw(st.lists(st.sampled_from([1.0, 2.0, 40.0, 0.0]), min_size=rows, max_size=rows))
    return data, {
        name: draw(OPTIONS[name]) for name in draw(st.sets(st.sampled_from(list(OPTIONS)), max_size=4))
    }


@settings(max_examples=300)
@given(small_fits())
def test_any_small_table_gives_a_finite_model_or_a_clear_error(case):
    data, options = case
    try:
        fitted = train(data, **with_short_path(options))
    except FitserveError as error:
        assert error.detail.endswith((".", "?"))
        return
    assert_is_whole(fitted, len(data["y"]))


@st.composite
def sound_fits(draw):
    """Rows that suit a type, with gaps and a category, and any of the options that the type takes."""
    kind, rows = draw(st.sampled_from(list(PRESETS))), draw(st.integers(40, 70))
    random = np.random.default_rng(seed := draw(st.integers(0, 2**16)))
    data, target = table_for(kind, *simulate(kind, rows, 1, seed))
    data["a"] = np.where(random.random(rows) < 0.1, np.nan, data.pop("x0"))
    data |= {"b": random.choice(["p", "P", "q", None], rows).tolist(), "c": np.arange(rows) % 9}
    data["w"] = random.choice([1.0, 0.1, 3.0], rows)
    data["n"] = random.integers(1, 4, rows)
    takes = PRESETS[kind].family.options
    names = [name for name in OPTIONS if name != "type" and (name not in FAMILY_OPTIONS or name in takes)]
    names = [name for name in names if name not in PRESETS[kind].family.refuses]
    options = {name: draw(OPTIONS[name]) for name in draw(st.sets(st.sampled_from(names), max_size=5))}
    if "exposure" in options:
        options.pop("frequency", None)
    if options.get("folds") == 0:  # Nothing can be chosen then.
        options |= {"alpha": 0.1, "degree": 2, "threshold": None}
    if options.get("alpha") in (0, [0, 0.1]) and not PRESETS[kind].family.least_squares:
        options["alpha"] = 1e-3  # So few rows may be separable.
    return data, {"target": target, "type": kind, **options}


@settings(max_examples=120)
@given(sound_fits())
def test_a_sound_table_is_fitted_under_any_options_that_its_type_takes(case):
    data, options = case
    fitted = train(data, **with_short_path(options))
    assert_is_whole(fitted, len(data["a"]))
    assert fitted.report.type == options["type"]
    assert (fitted.report.metrics.validation is None) == (options.get("folds") == 0)


SMOOTH = {
    "smooth": st.sampled_from(["auto", "auto", ["a"]]),
    "interactions": st.sampled_from(["auto", [["a", "b"]]]),
    "monotone": st.just({"a": "decreasing"}),
    "bins": st.sampled_from([{"c": "auto"}, {"a": [0.5, 2]}]),
    **{name: OPTIONS[name] for name in ("weights", "missing", "min_level_count", "folds", "frequency")},
}


@settings(max_examples=40)
@given(st.one_of(small_fits(), sound_fits()), st.fixed_dictionaries({}, optional=SMOOTH))
def test_smooth_terms_fit_any_sound_table_and_refuse_others_clearly(case, options):
    data, given = case
    options = {name: given[name] for name in given.keys() & {"target", "type"}} | {"smooth": "auto"} | options
    try:
        fitted = train(data, **options)
    except FitserveError as error:
        clashes = options.get("type") == "lasso" or (
            options.get("type") == "softmax" and "monotone" in options
        )
        assert len(data["a"]) < 40 or clashes, error.detail
        return
    assert_is_whole(fitted, len(data["a"]))
    assert fitted.report.effects


def assert_is_whole(fitted, rows):
    report = fitted.report
    report.model_validate_json(report.model_dump_json())  # NaN would have become a refused null.
    served = predict(
        fitted, {name: [value] for name, value in report.example["rows"][0].items()}, explain=True
    )
    assert np.isfinite(served.probabilities if served.values is None else served.values).all()
    assert report.rows_used + report.rows_dropped == rows
