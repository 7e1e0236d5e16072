"""Tables that trip up regression tools."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from models.errors import FitserveError
from tests.models.support import by_term, codes, estimates, predict, train, warning

RANDOM = np.random.default_rng(0)
A, B, NOISE = RANDOM.normal(size=(3, 60))


def test_features_of_very_different_size_both_keep_their_slopes():
    large, small = 1e7 + 1e3 * A, 0.1 + 0.01 * B
    fitted = train({"large": large, "small": small, "y": 2 + 3e-3 * large + 400 * small})
    assert_allclose(estimates(fitted)[0], [2, 3e-3, 400], rtol=1e-8)
    assert codes(fitted) == []


def test_a_cubic_in_calendar_years():
    years = np.arange(2000, 2011)
    fitted = train({"x": years, "y": (years - 2000) ** 3}, type="polynomial", degree=3)
    assert_allclose(predict(fitted, {"x": [2011]}).values, 1331, rtol=1e-13)
    assert_allclose(estimates(fitted)[0], [-8e9, 12e6, -6e3, 1], rtol=1e-14)


@pytest.mark.parametrize("y", [A + 2 * B + NOISE, A + B + 2 * NOISE > 0], ids=["linear", "logistic"])
@pytest.mark.parametrize("degree", [1, 2])
def test_a_total_beside_its_parts_gets_zero_and_is_named(y, degree):
    data = {"a": A + 5, "b": B, "total": A + 5 + B, "y": y}
    fitted = train(data, degree=degree)
    assert warning(fitted, "collinear").columns == ["total", "a", "b"]
    total = fitted.report.coefficients[3]
    assert (total.term, total.estimate, total.std_error) == ("total", 0, None)
    terms = [
        np.ones(60),
        *(data[name] ** power for power in range(1, degree + 1) for name in ("a", "b", "total")),
    ]
    explained = predict(fitted, data, explain=True).explanation
    assert_allclose(
        estimates(fitted)[0] @ terms, explained.base + explained.contributions.sum(axis=2)[:, 0], atol=1e-9
    )
    if degree == 1:
        without = train(data, exclude="total")
        for field in ("estimate", "std_error"):
            assert_allclose(estimates(fitted, field)[:, :3], estimates(without, field), rtol=1e-9)


def test_missing_cells_in_a_feature_the_target_and_the_weight_stay_aligned():
    x, y, w = A.copy(), 1 + 2 * A + NOISE, np.exp(B)
    x[3], y[7], w[11], w[13] = np.nan, np.nan, np.nan, 0
    fitted = train({"x": x, "y": y, "w": w}, weights="w", missing="drop")
    whole = ~np.isnan(x + y + w)
    assert_allclose(estimates(fitted)[0], np.polyfit(x[whole], y[whole], 1, w=w[whole] ** 0.5)[::-1])
    assert (fitted.report.rows_used, fitted.report.rows_dropped) == (56, 4)
    assert sorted((own.column, own.count) for own in fitted.report.warnings) == [
        ("w", 1),
        ("w", 1),
        ("x", 1),
        ("y", 1),
    ]


@pytest.mark.parametrize("lacking", [9, 10])
def test_missing_values_get_the_mean_or_average_level_and_from_ten_rows_a_term(lacking):
    x, c = A.copy(), list(RANDOM.choice(["p", "q", "r"], 60))
    x[:lacking], c[-lacking:] = np.nan, [None] * lacking
    fitted = train({"x": x, "c": c, "y": B})
    terms = {"(intercept)": np.ones(60), "x": np.nan_to_num(x, nan=np.nanmean(x)), "x=(missing)": np.isnan(x)}
    for level in "qr":
        terms[f"c={level}"] = [
            c.count(level) / (60 - lacking) if cell is None else cell == level for cell in c
        ]
    terms["c=(missing)"] = [cell is None for cell in c]
    terms = {name: values for name, values in terms.items() if lacking == 10 or "missing" not in name}
    expected = np.linalg.lstsq(np.array(list(terms.values()), dtype=float).T, B)[0]
    assert by_term(fitted) == pytest.approx(dict(zip(terms, expected, strict=True)), rel=1e-10)
    assert [own.count for own in fitted.report.warnings if own.code == "missing_filled"] == [lacking, lacking]


def test_pairs_of_numbers_and_categories():
    c, d = np.tile(["p", "q", "r"], 20), np.repeat([False, True], 30)
    x, z = A + 10, B - 3
    fitted = train(
        {"x": x, "z": z, "c": c, "d": d, "y": NOISE}, interactions=[["c", "x"], ["x", "z"], ["c", "d"]]
    )
    terms = {"(intercept)": np.ones(60), "x": x, "z": z, "d=true": d, "x*z": x * z}
    for level in "qr":
        terms |= {
            f"c={level}": c == level,
            f"x*c={level}": x * (c == level),
            f"c={level}*d=true": d & (c == level),
        }
    expected = np.linalg.lstsq(np.array(list(terms.values()), dtype=float).T, NOISE)[0]
    assert by_term(fitted) == pytest.approx(dict(zip(terms, expected, strict=True)), rel=1e-9)


def test_without_an_intercept_the_first_category_has_every_level():
    c = np.tile(["p", "q"], 30)
    fitted = train({"c": c, "y": A}, intercept=False)
    assert by_term(fitted) == pytest.approx({"c=p": A[::2].mean(), "c=q": A[1::2].mean()})


def test_logarithms_are_taken_inside_the_model():
    area = np.exp(A)
    fitted = train({"area": area, "y": 3 * area**0.7}, log=["area", "y"])
    assert by_term(fitted) == pytest.approx({"(intercept)": np.log(3), "log(area)": 0.7})
    assert_allclose(predict(fitted, {"area": [2.0]}).values, 3 * 2**0.7)


def test_a_label_that_no_row_has_is_never_predicted():
    data = {"x": A, "hot": A + NOISE > 0, "never": np.zeros(60), "cold": A + B < 0}
    fitted = train(data, ["hot", "never", "cold"])
    assert warning(fitted, "never_predicted").columns == ["never"]
    assert not predict(fitted, {"x": [-9.0, 0, 9]}).labels[:, 1].any()
    assert_allclose(estimates(fitted)[[0, 2]], estimates(train(data, ["hot", "cold"], features="x")))


def test_labels_may_be_columns_lists_or_separated_text():
    red, blue = A + NOISE > 0, B + NOISE > 0
    lists = [["red"] * r + ["blue"] * b for r, b in zip(red.tolist(), blue.tolist(), strict=True)]
    texts = [", ".join(labels) or "," for labels in lists]
    expected = estimates(train({"a": A, "b": B, "blue": blue, "red": red}, ["blue", "red"]))
    for fitted in (train({"a": A, "b": B, "y": lists}), train({"a": A, "b": B, "y": texts}, separator=",")):
        assert fitted.report.classes == ["blue", "red"]
        assert_allclose(estimates(fitted), expected)
    unsplit = train({"a": A, "b": B, "y": texts})
    assert unsplit.report.type == "softmax"
    assert "separator" in warning(unsplit, "label_holds_separator").message


def test_spellings_are_one_level_unless_case_is_kept():
    data = {"sex": ["male", "Male", " male ", "female", "female"] * 12, "y": A}
    fitted = train(data)
    assert fitted.report.features[0].levels == ["female", "male"]
    assert warning(fitted, "spellings_merged").column == "sex"
    assert train(data, keep_case=True).report.features[0].levels == ["Male", "female", "male"]
    assert train({"x": A, "y": data["sex"]}).report.type == "logistic"


def test_rare_levels_are_named_or_pooled():
    data = {"c": ["big"] * 30 + ["mid"] * 26 + ["t1", "t1", "t2", "t3"], "y": A}
    assert warning(train(data), "rare_levels").count == 3
    pooled = train(data, min_level_count=3)
    assert list(by_term(pooled)) == ["(intercept)", "c=mid", "c=(other)"]
    assert_allclose(predict(pooled, {"c": ["t2"]}).values, A[-4:].mean())
    assert "rare_levels" not in codes(pooled)


def test_a_name_that_looks_like_a_term_can_be_told_from_one():
    data = dict(zip(["x", "x^2", "(intercept)", "class", "y"], RANDOM.normal(size=(5, 60)), strict=True))
    assert list(by_term(train(data, degree=2))) == [
        *("(intercept)", "x", "`x^2`", "`(intercept)`", "class"),
        *("x^2", "`x^2`^2", "`(intercept)`^2", "class^2"),
    ]


def test_the_default_leaves_out_constants_keys_and_free_text():
    keys = dict.fromkeys(["id", "user_id", "PID", "Order", "Unnamed: 0", "customerId"], np.arange(60))
    data = keys | {
        "one": np.ones(60),
        "note": [f"text {i}" for i in range(60)],
        "grid": np.arange(60),
        "y": A,
    }
    fitted = train(data)
    assert fitted.report.options["features"] == ["grid"]
    assert [own.column for own in fitted.report.warnings if own.code == "column_left_out"] == [
        *keys,
        "one",
        "note",
    ]
    assert train(data, features=["ID", "one"]).report.options["features"] == ["id", "one"]


@pytest.mark.parametrize(
    ("labels", "positive", "expected"),
    [
        (["no", "Yes"], None, "Yes"),
        (["b", "a"], None, "b"),
        ([2, 10], None, 10),
        ([0, 1], "0", 0),
        ([True, False], "FALSE", False),
    ],
)
def test_the_positive_class(labels, positive, expected):
    fitted = train(
        {"x": [0.0, 1, 0, 1, 1, 1], "y": [labels[i] for i in (0, 1, 1, 0, 1, 1)]}, positive=positive
    )
    assert (
        repr(fitted.report.options["positive"])
        == repr(fitted.report.coefficients[0].class_)
        == repr(expected)
    )
    served = predict(fitted, {"x": [1.0]})
    assert fitted.report.classes[served.chosen[0]] == labels[1]
    assert_allclose(served.probabilities[0, served.chosen[0]], 0.75)


TABLE = {"width": A, "size": np.exp(B), "c": ["p", "q", "r"] * 20, "gap": [None, 1.0, 2.0] * 20, "y": NOISE}


@pytest.mark.parametrize(
    ("data", "options", "code", "words"),
    [
        (TABLE | {"y": ["yes"] * 60}, {}, "constant_target", "'y' is 'yes'"),
        (TABLE | {"y": [3.0] * 60}, {}, "constant_target", "'y' is '3'"),
        (
            TABLE | {"y": [7.0, 3, 3] * 20},
            {"type": "linear", "missing": "drop"},
            "constant_target",
            "is 3 in every",
        ),
        ({"x": [1.0], "y": [2.0]}, {}, "too_few_rows", "1 row"),
        ({"x": [], "y": []}, {}, "too_few_rows", "0 rows"),
        ({"y": A}, {}, "no_features", "features"),
        (TABLE, {"features": ["width", "y"]}, "invalid_option", "is the target"),
        (TABLE, {"features": ["widht"]}, "unknown_column", "Did you mean 'width'"),
        (TABLE, {"alpah": 1}, "unknown_option", "Did you mean 'alpha'"),
        (TABLE, {"type": "logistc"}, "invalid_option", "Did you mean 'logistic'"),
        (TABLE, {"alpha": -1}, "invalid_option", "'alpha'"),
        (TABLE, {"degree": True}, "invalid_option", "'degree'"),
        (TABLE, {"threshold": 0.3}, "invalid_option", "linear model can't use `threshold`"),
        (TABLE, {"learning_rate": 0.3}, "invalid_option", "`gd`"),
        (TABLE, {"type": "ridge", "folds": 0}, "invalid_option", "held-out"),
        (TABLE, {"type": "logistic"}, "invalid_target", "two values"),
        (TABLE, {"target": "c", "type": "linear"}, "invalid_target", "holds text"),
        (TABLE, {"log": "width"}, "not_positive", "'width'"),
        (TABLE, {"weights": "width"}, "invalid_weights", "'width'"),
        (TABLE, {"missing": "error"}, "missing_value", "'gap' is missing in row 0"),
        (TABLE | {"width": A * 1e200}, {}, "out_of_range", "'width'"),
        (TABLE | {"y": ["cat", "dog"] * 30}, {"threshold": "f1"}, "invalid_option", "`positive`"),
        (TABLE | {"y": ["cat", "dog"] * 30}, {"positive": "dgo"}, "invalid_option", "'dog'"),
        (
            {f"x{j}": A for j in range(200)} | {"y": B},
            {"degree": 10, "interactions": True},
            "too_many_terms",
            "36,976,937,738,226,486",
        ),
    ],
)
def test_refusals_name_the_cause(data, options, code, words):
    with pytest.raises(FitserveError) as caught:
        train(data, **options)
    assert caught.value.code == code
    assert words in caught.value.detail


def test_a_fold_of_negligible_weight_is_still_validated():
    data = {"x": [0, 0, 0, 1], "w": [1, 1, 1e9, 1e-9], "y": [0, 1, 0, 0]}
    fitted = train(data, type="linear", degree="auto", intercept=False, weights="w")
    assert by_term(fitted) == {"x": 0} and fitted.report.search
