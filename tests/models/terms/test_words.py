"""Free text and tags, against scikit-learn."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from models.errors import FitserveError
from models.solvers.overlap import count_overlapping
from models.spec.presets import PRESETS
from models.table import Coded
from models.terms import vocabulary
from models.terms.tokens import split_words
from tests.models.support import predict, public_table, train, warning


def test_reviews_get_scikit_learns_weights_and_its_auc():
    data = public_table("modeldata", "training_data")
    texts, y = data["review"], np.array(data["score"]) == "great"
    fitted = train({"review": texts[:1000], "y": y[:1000]}, text="review", folds=0)
    rival = TfidfVectorizer()
    logistic = LogisticRegression().fit(rival.fit_transform(texts[:1000]), y[:1000])
    expected = roc_auc_score(y[1000:], logistic.decision_function(rival.transform(texts[1000:])))
    assert roc_auc_score(y[1000:], predict(fitted, {"review": texts[1000:]}).score[0]) > expected - 0.01

    own, plain = fitted.model.design.features[0].vocabulary, [text for text in texts[-50:] if text.isascii()]
    firsts, words, amounts = own.encode(Coded.from_texts(plain))
    found = np.zeros((len(plain), len(own) + 1))
    found[np.arange(len(plain)).repeat(np.diff(firsts)), words] = amounts
    assert_allclose(
        found[:, :-1], TfidfVectorizer(vocabulary=own.words).fit(texts[:1000]).transform(plain).toarray()
    )


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("It's a GOOD one, 10/10", ["it", "good", "one", "10", "10"]),
        ("Cafe\u0301 Straße", ["café", "strasse"]),
        ("बहुत अच्छा", ["बहुत", "अच्छा"]),
        ("iPhone很好。差", ["iphone", "很", "好", "很好", "差"]),
    ],
)
def test_any_script_is_split_into_words(text, words):
    assert split_words(text, keep_case=False) == words


def test_counting_forgets_rare_words_and_keeps_common_ones(monkeypatch):
    monkeypatch.setattr(vocabulary, "MOST_COUNTED", 50)
    counts = vocabulary.WordCounts.of((["the", f"w{row}"] for row in range(1000)), None)
    assert len(counts.rows) <= 50
    assert (counts.rows["the"], counts.total) == (1000, 2000)


def test_more_words_than_rows_have_about_the_freedom_of_the_hat_matrix():
    random = np.random.default_rng(0)
    X = random.normal(size=(100, 600)) * (random.random((100, 600)) < 0.1) / np.arange(1, 601) ** 0.3
    squares, eigenvalues = (X**2).sum(axis=0), np.linalg.eigvalsh(X @ X.T)
    found = count_overlapping((squares / (squares + 0.5))[None], 100)
    assert found == pytest.approx((eigenvalues / (eigenvalues + 0.5)).sum(), rel=0.03)


@pytest.mark.parametrize("kind", ["linear", "softmax", "poisson", "multilabel"])
def test_the_weightiest_word_is_the_one_that_matters(kind):
    random = np.random.default_rng(0)
    words = random.integers(0, 30, (200, 6))
    y = 1.0 + 3 * (words == 7).any(axis=1) + random.integers(0, 2, 200)
    y = [["high" if own > 3 else "low"] for own in y] if PRESETS[kind].family.several_targets else y
    texts = [" ".join(f"w{word}" for word in row) for row in words]
    fitted = train({"t": texts, "x": random.random(200), "y": y}, type=kind, text="t", smooth="auto", folds=0)
    assert fitted.report.effects[0].axes[0].places[0] == "w7"


def test_text_is_left_out_unless_named_and_refused_if_it_has_nothing_to_learn():
    data = {"t": [f"w{row}" for row in range(30)], "x": np.arange(30.0) % 7, "y": np.arange(30.0)}
    assert "`text`" in warning(train(data), "column_left_out").message
    for options, message in (
        ({"text": "t"}, "is in two rows"),
        ({"text": "x"}, "holds numbers"),
        ({"text": "t", "exclude": "t"}, "not a feature"),
        ({"text": "t", "interactions": [["t", "x"]]}, "can't pair"),
    ):
        with pytest.raises(FitserveError, match=message):
            train(data, **options)
