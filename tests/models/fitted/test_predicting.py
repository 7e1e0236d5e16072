import io
import pickle
import pickletools
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import logit, softmax

from models.errors import FitserveError
from models.fitted import model as model_module
from models.fitted.stored import dump_model, load_model
from tests.models.support import by_term, codes, columns_of, predict, simulate, table_for, train, warning

KINDS = ["linear", "polynomial", "ridge", "logistic", "softmax", "multilabel"]


def mixed(kind, **options):
    """A fit with every sort of feature, and rows for it with missing and unseen values."""
    X, y = simulate(kind, 300, 4)
    data, target = table_for(kind, X[:, :2], y)
    data |= {"e": X[:, 2:].copy(), "c": ["p", "q", "r"] * 100, "flag": np.arange(300) % 7 < 3}
    data["x0"][:12], data["e"][20:32], data["c"][40:52] = np.nan, np.nan, [None] * 12
    fitted = train(
        data, target, type=kind, interactions=[["x0", "c"], ["x0", "x1"], ["c", "flag"]], **options
    )
    return fitted, data | {"c": ["new", *data["c"][1:]]}


def outputs(served):
    return served.probabilities if served.values is None else served.values


@pytest.mark.parametrize("kind", KINDS)
def test_a_rows_result_does_not_depend_on_the_other_rows(kind, monkeypatch):
    monkeypatch.setattr(model_module, "BLOCK_CELLS", 1000)
    fitted, data = mixed(kind)
    together = outputs(predict(fitted, data))
    for row in (0, 5, 25, 45, 299):
        alone = predict(fitted, {name: values[row : row + 1] for name, values in data.items()})
        assert_allclose(outputs(alone)[0], together[row], rtol=1e-12)
    assert (
        len(outputs(predict(fitted, {name: values[:0] for name, values in data.items()}, explain=True))) == 0
    )


@pytest.mark.parametrize("kind", KINDS)
def test_a_stored_model_holds_no_class_of_ours_and_predicts_the_same(kind):
    fitted, data = mixed(kind)
    stored = pickle.dumps(dump_model(fitted.model))
    assert not [
        name
        for _, name, _ in pickletools.genops(io.BytesIO(stored))
        if str(name).startswith(("models", "scipy"))
    ]
    loaded = replace(fitted, model=load_model(pickle.loads(stored)))
    interval = None if fitted.model.classes else 0.9
    before, after = (predict(own, data, interval=interval) for own in (fitted, loaded))
    assert_array_equal(outputs(after), outputs(before))
    assert before.warnings == after.warnings
    assert interval is None or (before.bounds.upper == after.bounds.upper).all()


@pytest.mark.parametrize("kind", KINDS)
def test_contributions_add_up_to_the_value_or_the_log_odds(kind):
    fitted, data = mixed(kind)
    served = predict(fitted, data, explain=True)
    total = served.explanation.base + served.explanation.contributions.sum(axis=2)
    if kind == "softmax":
        assert_allclose(softmax(total, axis=1), served.probabilities, atol=1e-13)
    elif served.values is None:
        assert_allclose(total, logit(served.probabilities[:, -total.shape[1] :]), atol=1e-9)
    else:
        assert_allclose(total[:, 0], served.values, atol=1e-12)


def test_a_contribution_is_the_slope_times_the_distance_from_the_mean():
    X, y = simulate("linear", 100, 2)
    fitted = train(columns_of(X, y=y))
    explained = predict(fitted, columns_of(X), explain=True).explanation
    assert_allclose(explained.base, y.mean())
    assert_allclose(
        explained.contributions[:, 0, 1], by_term(fitted)["x1"] * (X[:, 1] - X[:, 1].mean()), atol=1e-12
    )


def test_contributions_to_a_logged_target_are_in_its_units():
    X, y = simulate("linear", 100, 3)
    served = predict(train(columns_of(X, y=np.exp(y)), log="y"), columns_of(X), explain=True)
    assert_allclose(
        served.explanation.base + served.explanation.contributions.sum(axis=2)[:, 0], served.values
    )


def test_adding_one_vector_to_every_classs_weights_changes_no_probability():
    fitted, data = mixed("softmax")
    shift = np.random.default_rng(0).normal(0, 100, fitted.model.slots.shape[1])
    shifted = replace(fitted, model=replace(fitted.model, slots=fitted.model.slots + shift))
    assert_allclose(predict(shifted, data).probabilities, predict(fitted, data).probabilities, atol=1e-12)


def test_a_higher_threshold_never_raises_recall():
    fitted, data = mixed("logistic", threshold=0.8)
    recalls = [
        predict(fitted, data, threshold=t).chosen[data["y"] == 1].mean() for t in np.linspace(0, 1, 41)
    ]
    assert (recalls[0], recalls[-1]) == (1, 0)
    assert (np.diff(recalls) <= 0).all()
    served = predict(fitted, data)
    assert_array_equal(served.chosen, served.probabilities[:, 1] > 0.8)


def test_a_row_can_get_several_labels_or_none():
    fitted, data = mixed("multilabel", threshold={"y1": 0.3})
    served = predict(fitted, data)
    assert {0, 1, 2} <= set(served.labels.sum(axis=1))
    assert_array_equal(served.labels, served.probabilities > [0.5, 0.3, 0.5])


@pytest.mark.parametrize("kind", ["logistic", "softmax", "multilabel"])
def test_huge_scores_give_probabilities(kind):
    fitted = train(*table_for(kind, *simulate(kind, 200, 1)), type=kind)
    served = predict(fitted, {"x0": [-1e9, 1e9]})
    assert set(served.probabilities.ravel()) == {0, 1}
    assert warning(served, "extrapolation").rows == [0, 1]


def test_a_new_level_scores_as_the_average_one_with_a_warning():
    y = np.array([1.0, 1, 1, 5] * 5)
    fitted = train({"c": ["1", "1", "1", "big"] * 5, "y": y}, type="linear")
    served = predict(fitted, {"c": ["bigg", None, " BIG", "1.0", "01"]})
    assert_allclose(served.values, [2, 2, 5, 1, 2])
    assert warning(served, "unseen_level").rows == [0, 4]
    assert "Did you mean 'big'" in warning(served, "unseen_level").message
    assert warning(served, "missing_filled").rows == [1]


def test_rows_near_the_training_range_get_no_warning():
    fitted = train({"x": np.arange(11.0), "y": np.arange(11.0) ** 2})
    assert codes(predict(fitted, {"x": [-2.0, 2.5, 12]})) == []
    assert warning(predict(fitted, {"x": [5.0, 13]}), "extrapolation").rows == [1]


@pytest.mark.parametrize(
    ("options", "row", "asked", "code"),
    [
        ({"degree": 3}, {"x": 1e300}, {}, "out_of_range"),
        ({"log": "y"}, {"x": 1e9}, {}, "out_of_range"),
        ({"log": "x"}, {"x": 0.0}, {}, "not_positive"),
        ({"unseen": "error"}, {"c": "z"}, {}, "unseen_level"),
        ({"missing": "error"}, {"x": None}, {}, "missing_value"),
        ({}, {}, {"threshold": 0.5}, "invalid_option"),
        ({"alpha": 1, "folds": 0}, {}, {"interval": 0.9}, "invalid_option"),
        ({"alpha": 1}, {}, {"interval": 0.99}, "invalid_option"),
    ],
)
def test_what_cannot_be_answered_is_refused(options, row, asked, code):
    x = np.arange(1.0, 21)
    fitted = train({"x": x, "c": ["p", "q"] * 10, "y": x**2 + x % 3}, **options)
    with pytest.raises(FitserveError) as caught:
        predict(
            fitted,
            {name: [usual, row.get(name, usual)] for name, usual in {"x": 3.0, "c": "p"}.items()},
            **asked,
        )
    assert caught.value.code == code
    assert [fault.row for fault in caught.value.faults] == ([1] if row else [])
