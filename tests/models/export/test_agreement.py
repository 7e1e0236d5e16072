"""ONNX and SQL give what the server gives, and nothing where it refuses."""

from dataclasses import replace
from datetime import datetime
from functools import cache

import numpy as np
import pytest

from models.export.sql.query import write_sql
from service.registry.exporting import CONVENTIONS
from tests.models.export.cases import (
    CASES,
    assert_agrees,
    check,
    fitted_case,
    new_rows,
    served,
    train,
)

AWKWARD = [
    "it's",
    'say "hi"',
    "back\\slash\\",
    "\\'; DROP TABLE data; --",
    "100% ? :x $1 $$",
    "/* open",
    "two\r\nlines",
    "{a,b}",
    "日本語 🙂",
]


def noise(*shape):
    return np.random.default_rng(0).normal(size=shape)


@cache
def expected_for(case):
    return served(fitted_case(case).model, new_rows())


@cache
def small(kind, **options):
    """A model of the features x and z."""
    x, z, error = noise(3, 80)
    y = {
        "linear": np.exp(x / 2 + z / 9 + error / 9),
        "logistic": x + error > 0,
        "softmax": (x + error).round() % 3,
    }
    columns = {"x": (3 * x).tolist(), "z": np.exp(z).tolist(), "y": y[kind].tolist()}
    return train(columns, type=kind, intercept=options.pop("intercept", True), **options).model


@pytest.mark.parametrize("case", CASES)
def test_every_kind_of_model_agrees_on_rows_with_missing_and_unseen_values(engine, case):
    expected = expected_for(case)
    assert_agrees(engine.run(fitted_case(case).model, new_rows()), expected)
    assert (None in expected["prediction"]) == case.startswith("refusing")
    assert len(set(expected["prediction"]) - {None}) > 1


def test_the_cases_reach_the_parts_of_the_design_that_they_are_meant_to():
    design = fitted_case("linear").model.design
    assert all(feature.marks_missing for feature in design.features)
    assert design.features[2].levels.pooled
    assert [feature.type for feature in design.features[4:]] == ["boolean", "date", "vector"]
    assert not fitted_case("pinned class").model.slots[0].any()
    assert fitted_case("logistic").model.thresholds != [0.5]
    assert fitted_case("smooth").model.family.link.has_ratios  # It chose the log link.


@pytest.mark.parametrize("kind", ["linear", "logistic", "softmax"])
@pytest.mark.parametrize("options", [{}, {"degree": 3, "interactions": True, "intercept": False}], ids=str)
def test_extreme_scores_neither_overflow_nor_underflow(engine, kind, options):
    sizes = [1e3, 2e3, 3e3, 1e4, 1e30, 1e99, 1e-200] + ([] if options else [1e300])
    x = [sign * size for size in sizes for sign in (1, -1)] + [5e-324, 0, 1]
    z = [1] * (len(x) - 3) + [1, 1e-170, 1e-300]
    model, columns = small(kind, **options), {"x": x, "z": z}
    found, expected = engine.run(model, columns), served(model, columns)
    assert None not in expected["prediction"]
    if engine.name == "postgresql" and kind == "linear" and options:
        # It fails on underflow, so the query takes a feature whose cube would underflow for 0.
        assert 0 < abs(expected["prediction"][-2]) < 1e-169
        expected["prediction"][-2] = 0
    assert_agrees(found, expected)


def test_a_row_that_the_server_refuses_has_no_answer_and_spoils_no_other(engine):
    model = small("linear", log=("y", "z"))
    x = [1, 1, 1, 1e4, -1e4, 1.7e308, np.inf, 1, 1, 1, 1]
    z = [0, -1, 2, 1, 1, 1, 1, np.inf, 5e-324, 1.7e308, None]
    answered = [value is not None for value in check(engine, model, {"x": x, "z": z})]
    assert answered == [False, False, True, False, True, False, False, False, True, True, True]
    for kind in ("linear", "logistic", "softmax"):
        predictions = check(engine, small(kind, degree=2), {"x": [1e200, -np.inf, 1], "z": [1, 1, 1]})
        assert [value is None for value in predictions] == [True, True, False]


def test_nan_is_a_missing_number(engine):
    assert None not in check(engine, small("linear"), {"x": [np.nan, None], "z": [1, np.nan]})


def test_a_cell_that_is_not_of_its_type_has_no_answer(engine):
    columns = {name: [cells[0]] * 4 for name, cells in new_rows().items()}
    columns["grade"] = [7, np.inf, 7, 7]
    columns["member"] = [1, 1, 2, 1]
    columns["embedding"] = [[1.0, 2.0, 3.0]] * 3 + [[1.0, np.nan, 3.0]]
    found = engine.run(fitted_case("linear").model, columns, {"member": "integer"})
    assert [value is None for value in found["prediction"]] == [False, True, True, True]


@pytest.mark.parametrize("threshold", [0, 0.5, 1])
def test_a_probability_must_be_above_the_threshold(engine, threshold):
    model = replace(small("logistic", intercept=False), thresholds=[threshold])
    predictions = check(engine, model, {"x": [-1e5, -500, 0, 500, 1e5], "z": [0] * 5})
    assert predictions.count(True) == {0: 4, 0.5: 2, 1: 0}[threshold]


def test_tied_classes_go_to_the_first(engine):
    assert check(engine, small("softmax", intercept=False), {"x": [0], "z": [0]}) == [0]


def test_high_powers_of_a_feature_far_from_zero_keep_their_digits(engine):
    x = 1e9 + noise(200) / 10
    model = train({"x": x.tolist(), "y": (9 + np.sin(20 * (x - 1e9))).tolist()}, degree=12, alpha=1e-9).model
    check(engine, model, {"x": x[:30].tolist()})


def test_a_lone_scale_next_to_one_is_not_optimised_away(engine):
    x = np.array([-1.0, 1.0] * 10) * (1 + 2e-8)
    model = train({"x": x.tolist(), "y": (x + noise(20) / 9).tolist()}, type="ridge", alpha=0.1).model
    check(engine, model, {"x": [50.0]})


def test_dates_keep_their_microseconds(engine):
    moments = [datetime(2024, 2, 29, 23, 59, second, 123_457 * (second % 8)) for second in range(40)]
    model = train({"x": moments, "y": (9 + np.arange(40) / 100).tolist()}, features=["x"]).model
    # A day's number holds a moment of 2024 to 0.3 microseconds, which is 3e-9 here.
    check(
        engine, model, {"x": [*moments[:9], datetime(1969, 12, 31, 1, 2, 3, 500_000), datetime(2024, 1, 1)]}
    )


def test_names_levels_and_labels_stay_text(engine):
    random = np.random.default_rng(0)
    names = [*AWKWARD, "select", "x0", "s0", "_0", "value", "answers", "whole", "top"]
    columns = {name: random.choice(AWKWARD, 99).tolist() for name in names}
    for target in (AWKWARD * 11, [[label] for label in AWKWARD] * 11):
        model = train(columns | {"y": target}).model
        assert len(set(check(engine, model, {name: cells[:9] for name, cells in columns.items()}))) > 3


@pytest.mark.parametrize("keep_case", [False, True])
def test_a_level_matches_in_any_letter_case_spacing_and_unicode_form(engine, keep_case):
    levels = ["MW", "New York", "Zürich", "Straße", "ΟΔΟΣ", "Лиды", "İzmir", "서울", "7", "Na", "a.b"]
    model = train({"x": levels * 2, "y": [2.0**k for k in range(11)] * 2}, read={}, keep_case=keep_case).model
    same = {" MW\t": 0, "New \xa0\nYork": 1, "Zu\u0308rich": 2, " 서울": 7, "7.00": 8}
    cased = {
        "mw": 0,
        "NEW  york ": 1,
        "ZU\u0308RICH": 2,
        "ZÜRICH": 2,
        "STRASSE": 3,
        "οδος": 4,
        "ЛИДЫ": 5,
        "İZMIR": 6,
    }
    others = ["NewYork", "Zurich", "70", "7.", "7.01", "a-b", "m w", "NA", " NA ", " "]
    found = check(engine, model, {"x": [*same, *cased, *others]})
    average = (2**11 - 1) / 11
    expected = [2**k for k in same.values()] + [average if keep_case else 2**k for k in cased.values()]
    assert found == pytest.approx(expected + [average] * len(others))


NUMERALS = ["2", "3.0", "2.5", "4.10", "0.1", "0", "1e-07", "1e+20", "100000000000000", "0.30000000000000004"]
NUMERALS += ["9007199254740993", "9007199254740992", "true", "a"]


@cache
def numeral_levels():
    """It predicts a level's place in the list, 7.5 for an unseen one, and nothing for a missing one."""
    columns = {"x": NUMERALS * 2, "y": [*range(1, 15)] * 2}
    return train(
        columns, read={"missing_values": ["-1"], "types": {"x": "text"}}, type="linear", missing="error"
    ).model


@pytest.mark.parametrize(
    ("kind", "cells"),
    [
        ("bigint", {2: 1, 3: 2, 0: 6, 10**14: 9, 2**53 + 1: 11, 20: 7.5, -1: None, None: None}),
        ("float8", {2.0: 1, 3.0: 2, 2.5: 3, 4.1: 7.5, 0.1: 5, -0.0: 6, 1e-7: 7, 1e20: 8, 1e14: 9, 20.0: 7.5}),
        (
            "float8",
            {0.1 + 0.2: 10, 0.3: 7.5, float(np.float32(0.1)): 5, -1.0: None, np.nan: None, None: None},
        ),
        ("float4", {2.0: 1, 2.5: 3, 0.1: 5, -1.0: None}),
        ("decimal(30, 8)", {2: 1, 2.5: 3, 4.1: 7.5, 0.1: 5, 1e-7: 7, -1: None, 2**53 + 1: 11, None: None}),
        ("decimal(2, 2)", {0.1: 5, 0: 6}),
        ("text", {"2.0": 1, "3": 2, "2.50": 7.5, "4.10": 4, "-1": None, "-1.0": 7.5, "TRUE": 13}),
    ],
)
def test_a_text_feature_may_be_held_in_a_column_of_any_type(database, kind, cells):
    found = check(database, numeral_levels(), {"x": list(cells)}, {"x": kind})
    assert found == pytest.approx(list(cells.values()))


def test_a_category_of_numbers_may_be_held_in_32_bits(database):
    model = train({"x": [0.1, 0.2, 2.5] * 4, "y": [1, 2, 6] * 4}, type="linear", categorical=["x"]).model
    found = check(database, model, {"x": [0.1, 0.2, 2.5, 0.3]}, {"x": "float4"})
    assert found == pytest.approx([1, 2, 6, 3])


def test_a_text_feature_may_be_held_as_booleans_but_not_as_infinity(database):
    # SQLite's booleans are the integers 1 and 0.
    expected = [7.5, 6] if database.name == "sqlite" else [13, 7.5]
    found = database.run(numeral_levels(), {"x": [True, False]}, {"x": "boolean"})
    assert found["prediction"] == pytest.approx(expected)
    found = database.run(numeral_levels(), {"x": [np.inf, -np.inf, 2.0]}, {"x": "float8"})
    assert found["prediction"] == [None, None, pytest.approx(1)]


def test_postgresql_reads_a_text_feature_from_a_domain_an_enum_or_a_constant(postgresql):
    run = postgresql.connection.execute
    run("CREATE DOMAIN amount AS numeric(5, 2); CREATE TYPE letter AS ENUM ('a')")
    assert check(postgresql, numeral_levels(), {"x": [2.5]}, {"x": "amount"}) == pytest.approx([3])
    assert check(postgresql, numeral_levels(), {"x": ["a"]}, {"x": "letter"}) == pytest.approx([14])
    run("CREATE VIEW constant AS SELECT 'a'::text AS x")
    query = write_sql(numeral_levels(), CONVENTIONS, "postgresql", ["constant"])
    assert run(query).fetchall() == [("a", pytest.approx(14))]


def test_a_boolean_feature_may_be_held_as_decimals(database):
    model = train({"x": [True, False] * 3, "y": [5, 2] * 3}, type="linear").model
    found = database.run(model, {"x": [1, 0, 0.5]}, {"x": "decimal(5, 2)"})
    assert found["prediction"] == [pytest.approx(5), pytest.approx(2), None]


def test_a_marker_is_missing_and_a_kept_na_is_a_level(engine):
    columns = {"x": [1, 2, 6] * 2, "land": ["NA"] * 3 + ["ZA"] * 3, "y": [11, 12, 16, 1, 2, 6]}
    model = train(columns, read={"missing_values": ["-1"]}).model
    assert check(engine, model, {"x": [-1, 4, -2], "land": ["NA", "-1", "ZA"]}) == pytest.approx([13, 9, -2])


def test_numbers_held_as_text_have_the_decimal_mark_and_markers_of_training(database):
    model = train(
        {"x": [1, 2, 6], "y": [1, 2, 6]}, read={"decimal": ",", "missing_values": ["none given"]}
    ).model
    cells = {
        "2.500": 2500,
        "2.5": 2.5,
        "-1.250,5": -1250.5,
        "2,500": 2.5,
        "0.125": 0.125,
        "none given": 3,
        None: 3,
    }
    assert check(database, model, {"x": list(cells)}, {"x": "text"}) == pytest.approx(list(cells.values()))
    assert check(database, model, {"x": [2.125]}) == pytest.approx([2.125])


def test_a_level_may_hold_a_nul(engine):
    model = train({"x": ["a\0b", "a", "a\0c"] * 5, "y": [1, 2, 4] * 5}).model
    cells = ["a", "b"] if engine.name == "postgresql" else ["a", "b", "a\0b", "a\0c", "a\0d"]
    assert check(engine, model, {"x": cells})[0] == pytest.approx(2)


def test_an_output_yields_its_name_to_a_feature_as_in_the_servers_csv(engine):
    model = train({"prediction": [1, 2, 3], "y": [2, 4, 6]}).model
    assert engine.run(model, {"prediction": [5]}) == {"prediction_2": [pytest.approx(10)]}


@cache
def large(shape):
    random = np.random.default_rng(0)
    if shape == "long vector":
        columns = {"v": random.normal(size=(30, 2100)).tolist(), "x": noise(30).tolist()}
    elif shape == "many products":
        columns = {f"x{j}": random.normal(size=30).tolist() for j in range(50)}
    elif shape == "many levels":
        columns = {"x": [f"level {row}" for row in range(1200)]}
    else:
        columns = {"x": noise(302).tolist()}
        labels = [f"c{row // 2}" for row in range(302)]
        return train(columns | {"y": labels}, type="softmax").model, columns
    y = (9 + noise(len(next(iter(columns.values()))))).tolist()
    options = {"degree": 2, "interactions": True} if shape == "many products" else {}
    return train(
        columns | {"y": y}, type="ridge", alpha=0.1, features=list(columns), **options
    ).model, columns


@pytest.mark.parametrize("shape", ["long vector", "many products", "many levels", "many classes"])
def test_a_large_model_stays_within_the_limits_on_depth_columns_and_arguments(engine, shape):
    model, columns = large(shape)
    if shape == "many levels":
        assert (
            len(set(check(engine, model, {"x": ["LEVEL 17", "level 17", " Level  1199", "level 1199"]}))) == 2
        )
    check(engine, model, {name: [cells[0], cells[17], cells[-1], None] for name, cells in columns.items()})
