import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn import metrics as peer
from sklearn.calibration import calibration_curve
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.preprocessing import StandardScaler

from models.fitting import data as training
from models.selection import folds as folds_module
from models.selection.splits.split import Deal
from tests.models.support import codes, columns_of, estimates, predict, simulate, table_for, train, warning


@pytest.fixture
def dealt(monkeypatch):
    """The folds of each fit so far."""
    seen = []

    def record(*arguments):
        seen.append(folds_module.assign_folds(*arguments))
        return seen[-1]

    monkeypatch.setattr(training, "assign_folds", record)
    return lambda: seen[-1].folds


def held_out_by_peer(kind, X, y, folds, alpha, categories=()):
    """Each fold's rows, predicted by scikit-learn from the other folds."""
    indicators = [own[:, None] == np.unique(own) for own in categories]
    Z = np.hstack([StandardScaler().fit_transform(X), *indicators])
    predicted = np.zeros((len(y), len(set(y)) if kind != "ridge" else 1))
    for fold in set(folds):
        rest = folds != fold
        if kind == "ridge":
            predicted[~rest, 0] = Ridge(alpha * rest.sum()).fit(Z[rest], y[rest]).predict(Z[~rest])
        else:
            model = LogisticRegression(C=1 / (alpha * rest.sum()), solver="newton-cg", tol=1e-12)
            predicted[~rest] = model.fit(Z[rest], y[rest]).predict_proba(Z[~rest])
    return predicted


@pytest.mark.parametrize("kind", ["ridge", "logistic", "softmax"])
@pytest.mark.parametrize("width", [4, 300], ids=["long", "wide"])
@pytest.mark.parametrize("categories", [0, 2])
def test_the_search_curve_is_scikit_learns_on_the_same_folds(kind, width, categories, dealt):
    X, y = simulate(kind, 90, width)
    random = np.random.default_rng(0)
    telling = np.where(random.random(90) < 0.3 + 0.4 * (y > np.mean(y)), "high", "low")
    others = dict(zip("cd"[:categories], [telling, random.choice(list("pqrs"), 90)], strict=False))
    report = train(columns_of(X, y=y, **others), type=kind, alpha=[0.01, 10, 0.3]).report
    loss = peer.mean_squared_error if kind == "ridge" else peer.log_loss
    expected = {
        alpha: loss(y, held_out_by_peer(kind, X, y, dealt(), alpha, others.values()))
        for alpha in (10, 0.3, 0.01)
    }
    assert {point.alpha: point.loss for point in report.search} == pytest.approx(expected, rel=1e-4)
    assert [point.alpha for point in report.search if point.chosen] == [min(expected, key=expected.get)]
    held_out = report.metrics.validation
    assert_allclose(
        held_out.rmse**2 if kind == "ridge" else held_out.log_loss,
        expected[report.options["alpha"]],
        rtol=1e-4,
    )
    assert held_out.tuned


@pytest.mark.parametrize("rare_rows", [30, 3000])
def test_a_fold_that_starts_from_the_whole_fit_ends_at_its_own_maximum(rare_rows, dealt):
    X, y = simulate("logistic", 30_000, 60)
    X[:, 0] = np.arange(len(y)) < rare_rows
    held_out = train(columns_of(X, y=y), folds=3).report.metrics.validation
    model = LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-12)
    Z = StandardScaler().fit_transform(X)
    predicted = cross_val_predict(model, Z, y, cv=PredefinedSplit(dealt()), method="predict_proba")
    assert_allclose(held_out.log_loss, peer.log_loss(y, predicted), rtol=1e-6)


@pytest.mark.parametrize("levels", [1, 4])
def test_held_out_and_baseline_metrics_come_from_the_other_folds(levels, dealt):
    X, y = simulate("linear", 103, 3)
    level = np.arange(103) % levels
    y += level
    metrics = train(columns_of(X, y=y, c=[f"c{own}" for own in level])).report.metrics
    X = np.hstack([X, level[:, None] == np.arange(1, levels)])
    split = PredefinedSplit(dealt())
    for ours, model in ((metrics.validation, Ridge(0)), (metrics.baseline, Ridge(1e30))):
        predicted = cross_val_predict(model, X, y, cv=split)
        expected = [
            peer.root_mean_squared_error(y, predicted),
            peer.mean_absolute_error(y, predicted),
            peer.r2_score(y, predicted),
        ]
        assert_allclose([ours.rmse, ours.mae, ours.r2], expected, rtol=1e-9)
    assert metrics.validation.tuned is False


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("kind", ["logistic", "softmax", "multilabel"])
def test_metrics_agree_with_scikit_learn_ties_included(kind, weighted):
    X, y = simulate(kind, 400, 2)
    X = (StandardScaler().fit_transform(X) > 0.3) * 1.0
    w = np.random.default_rng(0).integers(1, 5, 400) if weighted else np.ones(400)
    data, target = table_for(kind, X, y)
    fitted = train(
        data | {"w": w}, target, type=kind, weights="w" if weighted else None, features=["x0", "x1"]
    )
    served, ours, by = predict(fitted, data), fitted.report.metrics.train, {"sample_weight": w}
    p, zero = served.probabilities, {"zero_division": 0, "sample_weight": w}
    if kind == "multilabel":
        expected = {
            "hamming_loss": peer.hamming_loss(y, served.labels, **by),
            "subset_accuracy": peer.accuracy_score(y, served.labels, **by),
            "f1_micro": peer.f1_score(y, served.labels, average="micro", **zero),
            "f1_macro": peer.f1_score(y, served.labels, average="macro", **zero),
        }
        assert_allclose(
            [own.roc_auc for own in ours.per_label.values()], peer.roc_auc_score(y, p, average=None, **by)
        )
    else:
        average, scores = ("binary", p[:, 1]) if kind == "logistic" else ("macro", p)
        rates = peer.precision_recall_fscore_support(y, served.chosen, average=average, **zero)
        expected = dict(zip(["precision", "recall", "f1"], rates, strict=False)) | {
            "log_loss": peer.log_loss(y, p, **by),
            "accuracy": peer.accuracy_score(y, served.chosen, **by),
            "roc_auc": peer.roc_auc_score(y, scores, multi_class="ovr", **by),
            "brier": peer.brier_score_loss(y, scores, **by),
        }
        assert_allclose(ours.confusion, peer.confusion_matrix(y, served.chosen, **by))
    assert {name: getattr(ours, name) for name in expected} == pytest.approx(expected, rel=1e-10)


def test_the_calibration_table_and_the_curve_agree_with_scikit_learn():
    X, y = simulate("logistic", 500, 3)
    fitted = train(columns_of(X, y=y))
    p, ours = predict(fitted, columns_of(X)).probabilities[:, 1], fitted.report.metrics.train
    assert_allclose(
        [[b.observed for b in ours.calibration], [b.predicted for b in ours.calibration]],
        calibration_curve(y, p, n_bins=10),
    )
    for point in ours.curve[::9]:
        called = p > point.threshold
        assert_allclose(
            [point.precision, point.recall], [peer.precision_score(y, called), peer.recall_score(y, called)]
        )


def test_folds_are_stratified_and_follow_the_seed(dealt):
    data = {"x": np.arange(100.0) % 7, "y": ["common"] * 85 + ["rare"] * 10 + ["scarce"] * 5}
    runs = []
    for seed in (0, 0, 1):
        train(data, seed=seed)
        runs.append(dealt().tolist())
        assert [np.bincount(part).tolist() for part in np.split(dealt(), [85, 95])] == [
            [17] * 5,
            [2] * 5,
            [1] * 5,
        ]
    assert runs[0] == runs[1] != runs[2]


def test_a_groups_rows_stay_together_so_its_copies_cannot_flatter_the_fit(dealt):
    random = np.random.default_rng(0)
    X, y, group = (
        random.normal(size=(40, 25)).repeat(5, 0),
        random.normal(size=40).repeat(5),
        np.arange(200) // 5,
    )
    near = X + random.normal(0, 0.01, X.shape)
    assert train(columns_of(near, y=y)).report.metrics.validation.r2 > 0.2
    assert (
        train(columns_of(near, y=y, g=[f"g{g}" for g in group]), group="g").report.metrics.validation.r2 < 0
    )
    assert all(len(set(dealt()[group == g])) == 1 for g in range(40))


def test_above_the_row_limit_one_fifth_is_held_out(monkeypatch):
    monkeypatch.setattr(folds_module, "MOST_ROWS_FOR_FOLDS", 100)
    X, y = simulate("logistic", 500, 2)
    metrics = train(columns_of(X, y=y)).report.metrics
    assert (metrics.train.rows, metrics.validation.rows, metrics.baseline.rows) == (500, 100, 100)


@pytest.mark.parametrize("options", [{}, {"solver": "gd", "max_iter": 3}, {"loss": "mse"}], ids=str)
def test_a_held_out_rows_target_never_reaches_the_fit_that_scores_it(options, monkeypatch):
    X, y = simulate("logistic", 100, 3)
    monkeypatch.setattr(
        training, "assign_folds", lambda *_: Deal(np.where(np.arange(100) < 20, 0, -1).astype(np.int8), 100)
    )
    flipped = np.where(np.arange(100) < 20, 1 - y, y)
    bins = [
        train(columns_of(X, y=own), **options).report.metrics.validation.calibration for own in (y, flipped)
    ]
    assert [b.predicted for b in bins[0]] == [b.predicted for b in bins[1]]
    assert_allclose([b.observed for b in bins[0]], [1 - b.observed for b in bins[1]])


def test_a_separable_fold_quietly_takes_a_penalty():
    x = np.arange(40.0)
    fitted = train({"x": x, "y": (x > 19.5) ^ (x == 25)})
    assert (fitted.report.options["alpha"], codes(fitted)) == (0, [])
    assert fitted.report.metrics.validation.log_loss < 0.3


@pytest.mark.parametrize("kind", ["linear", "logistic", "softmax", "multilabel"])
def test_alpha_auto_shrinks_noise_more_than_signal(kind):
    chosen = []
    for strength in (0.0, 3.0):
        report = train(
            *table_for(kind, *simulate(kind, 200, 15, strength=strength)), type=kind, alpha="auto"
        ).report
        assert report.options["alpha"] == min(report.search, key=lambda point: point.loss).alpha
        chosen.append(report.options["alpha"])
    assert chosen[0] > 20 * chosen[1]


@pytest.mark.parametrize("kind", ["polynomial", "ridge", "logistic"])
@pytest.mark.parametrize("degree", [1, 3])
def test_degree_auto_finds_the_true_degree(kind, degree):
    random = np.random.default_rng(0)
    x = random.uniform(-2, 2, 600)
    y = (x**3 - 3 * x if degree == 3 else x) * 2 + random.logistic(size=600)
    fitted = train({"x": x, "y": y > 0 if kind == "logistic" else y}, type=kind, degree="auto")
    assert fitted.report.options["degree"] == degree == estimates(fitted).shape[1] - 1
    assert {point.degree for point in fitted.report.search} == {1, 2, 3, 4, 5}
    assert [point.degree for point in fitted.report.search if point.chosen] == [degree]


@pytest.mark.parametrize("goal", [{"precision": 0.9}, {"recall": 0.9}, "f1"], ids=str)
def test_a_chosen_threshold_is_the_best_on_the_held_out_curve(goal, dealt):
    X, y = simulate("logistic", 400, 3)
    fitted = train(columns_of(X, y=y), threshold=goal, alpha=0.01)
    precision, recall, _ = peer.precision_recall_curve(
        y, held_out_by_peer("logistic", X, y, dealt(), 0.01)[:, 1]
    )
    ours = fitted.report.metrics.validation
    if goal == "f1":
        assert_allclose(ours.f1, (2 * precision * recall / (precision + recall)).max())
    elif "recall" in goal:
        assert ours.recall >= 0.9
        assert_allclose(ours.precision, precision[recall >= 0.9].max())
    else:
        assert ours.precision >= 0.9
        assert_allclose(ours.recall, recall[precision >= 0.9].max())
    assert ours.tuned
    assert fitted.model.thresholds == [fitted.report.options["threshold"]] != [0.5]


def test_each_label_gets_its_own_threshold():
    report = train(
        *table_for("multilabel", *simulate("multilabel", 400, 3)), threshold={"recall": 0.8}
    ).report
    assert len(set(report.options["threshold"].values())) == 3
    assert all(0.8 <= own.recall < 0.9 for own in report.metrics.validation.per_label.values())


def test_a_wish_that_cannot_be_met_is_reported():
    fitted = train(
        {"x": [0.0, 1] * 50, "y": [0, 1, 0, 0, 1, 1, 0, 1, 0, 0] * 10}, threshold={"precision": 0.99}
    )
    assert "0.99" in warning(fitted, "threshold_not_met").message


def test_rare_classes_and_tiny_tables_degrade_with_a_warning():
    lone = train({"x": np.arange(31.0), "y": ["a", "b"] * 15 + ["lone"]})
    assert "'lone'" in warning(lone, "validation_reduced").message
    assert "'lone'" in warning(lone, "rare_class").message
    assert lone.report.metrics.validation.rows == 30
    tiny = train({"x": [1.0, 2, 4], "y": [2.0, 3, 7]}, type="ridge", degree="auto")
    assert tiny.report.metrics.validation is None
    assert "no validation" in warning(tiny, "validation_reduced").message
