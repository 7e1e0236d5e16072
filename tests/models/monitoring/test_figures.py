"""A monitor's figures, for every family."""

from dataclasses import replace

import numpy as np
import pytest
from pytest import approx
from sklearn import metrics

from models.evaluation.metrics import single_numbers
from models.fitted.evaluate import evaluate
from models.monitoring.summary import summarise
from models.monitoring.tally import BYTES_A_SCORE, Tallies
from models.spec.presets import PRESETS
from tests.models.support import MemoryTable, predict, simulate, table_for, train
from tests.support.simulated_log import answer, batch, new_ids, watch

IDS = new_ids(np.random.default_rng(0), 6000)


def rows(data, start, stop):
    return {name: own[start:stop] for name, own in data.items()}


def summary_of(fitted, data, memory=10**9):
    tallies = Tallies({1: watch(fitted)}, memory)
    tallies.add(batch(0, 1, fitted.model, data, IDS[: len(data["x0"])]))
    return summarise(tallies, 1)


@pytest.mark.parametrize("kind", PRESETS)
def test_the_figures_are_those_of_an_evaluation_and_a_second_version_is_pooled(kind):
    data, target = table_for(kind, *simulate(kind, 500, 2))
    first, second = (train(rows(data, 0, stop), target, type=kind) for stop in (200, 80))
    tallies = Tallies({1: watch(first), 2: watch(second), 3: watch(first)}, 10**9)
    for number, start in enumerate((200, 300, 400)):
        part = rows(data, start, start + 100)
        own = batch(number // 2, 3 if number else 1, first.model, part, IDS[start : start + 100])
        tallies.add(replace(own, shadow=answer(2, second.model, own.served.inputs)))
    found = summarise(tallies, 3)
    expected = evaluate(first.model, MemoryTable.of(rows(data, 200, 500)))
    assert single_numbers(found.metrics) == approx(single_numbers(expected.metrics))
    assert [(own.predictions, own.outcomes) for own in found.periods] == [(200, 200), (100, 100)]
    later = MemoryTable.of(rows(data, 300, 500))
    assert found.drift == evaluate(first.model, later).drift
    paired, shadow = evaluate(second.model, later, against=first.model).against, found.shadow.against
    assert (shadow.version, shadow.loss, shadow.better) == (3, paired.loss, paired.better)
    assert (shadow.lower, shadow.upper) == approx((paired.lower, paired.upper))


def test_each_row_is_held_to_the_threshold_of_its_own_version():
    data, _ = table_for("logistic", *simulate("logistic", 900, 3))
    fits = {n: train(rows(data, 0, 150 * n), type="logistic", threshold=t) for n, t in ((1, 0.2), (2, 0.7))}
    tallies, answers = Tallies({n: watch(own) for n, own in fits.items()}, 10**9), []
    for n, fitted in fits.items():
        part = rows(data, 300 * n, 300 * n + 300)
        tallies.add(batch(0, n, fitted.model, part, IDS[300 * n : 300 * n + 300]))
        answers.append(predict(fitted, part))
    found, y = summarise(tallies, 2).metrics, data["y"][300:]
    p = np.concatenate([own.probabilities[:, 1] for own in answers])
    called = np.concatenate([own.chosen for own in answers])
    assert (found.f1, found.roc_auc, found.log_loss) == approx(
        (metrics.f1_score(y, called), metrics.roc_auc_score(y, p), metrics.log_loss(y, p)), rel=1e-12
    )


def test_outcomes_that_a_version_refuses_are_left_out_and_missing_weights_are_noted():
    data, _ = table_for("poisson", *simulate("poisson", 900, 2))
    fitted = train(rows(data, 0, 300) | {"w": np.linspace(1, 2, 300)}, type="poisson", weights="w")
    new = rows(data, 300, 900)
    found = summary_of(fitted, new | {"y": np.where(np.arange(600) < 250, -1, new["y"])})
    expected = metrics.mean_poisson_deviance(new["y"][250:], predict(fitted, new).values[250:])
    assert (found.outcomes, found.metrics.rows, found.metrics.deviance) == (600, 350, approx(expected))
    assert "leave out 250 outcomes" in found.notes[0] and "came without" in found.notes[1]


def test_successes_count_by_their_trials():
    random = np.random.default_rng(1)
    x, trials = random.normal(size=200), random.integers(1, 9, 200)
    data = {"x0": x, "n": trials, "y": random.binomial(trials, 1 / (1 + np.exp(-x)))}
    fitted = train(data, type="logistic", trials="n")
    p, weights = predict(fitted, data).probabilities[:, 1], np.append(data["y"], trials - data["y"])
    expected = metrics.roc_auc_score(np.repeat([1, 0], 200), np.tile(p, 2), sample_weight=weights)
    assert summary_of(fitted, data).metrics.roc_auc == approx(expected)


def test_beyond_the_memory_budget_metrics_are_of_a_sample_and_say_so():
    data, _ = table_for("linear", *simulate("linear", 6000, 2))
    fitted = train(data)
    whole, some = summary_of(fitted, data), summary_of(fitted, data, memory=2000 * BYTES_A_SCORE)
    assert (some.outcomes, some.drift) == (6000, whole.drift)
    assert some.metrics.rows == approx(1500, rel=0.1) and some.metrics.rmse == approx(
        whole.metrics.rmse, rel=0.06
    )
    assert whole.notes == [] and "1 in 4" in some.notes[0]
