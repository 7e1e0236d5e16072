"""The one test of whether new rows fare worse than validation."""

import numpy as np
import pytest
from scipy import stats

from models.evaluation.degradation import FALSE_ALARM_RATE, MeanLoss, Promise
from tests.models.support import simulate, table_for, train


def rare_class(random, rows):
    p = random.beta(1, 50, rows)
    return -np.log(np.where(random.random(rows) < p, p, 1 - p))


LOSSES = {
    "normal errors": lambda random, rows: random.normal(size=rows) ** 2,
    "heavy tails": lambda random, rows: random.standard_t(4, rows) ** 2,
    "a rare class": rare_class,
}


def alarm_rate(draw, validation_rows, new_rows, factor=1.0, runs=1000):
    random, alarms = np.random.default_rng(0), 0
    for _ in range(runs):
        old, new = draw(random, validation_rows), factor * draw(random, new_rows)
        promise = Promise("log_loss", old.mean(), validation_rows, 2 * old.mean())
        alarms += promise.is_broken_by(MeanLoss(new.mean(), new.std(ddof=1) / new_rows**0.5, new_rows))
    return alarms / runs


@pytest.mark.parametrize("losses", LOSSES)
@pytest.mark.parametrize("sizes", [(40, 3000), (3000, 20), (300, 300)])
def test_false_alarms_are_rare_whichever_sample_is_small(losses, sizes):
    assert alarm_rate(LOSSES[losses], *sizes) <= stats.binom.ppf(0.99, 1000, FALSE_ALARM_RATE) / 1000


def test_a_real_rise_is_found_and_a_slight_one_is_let_pass_however_sure():
    assert alarm_rate(LOSSES["normal errors"], 1000, 1000, factor=1.5) > 0.99
    promise = Promise("log_loss", 0.3, 10**8, 0.6)
    assert [promise.is_broken_by(MeanLoss(loss, 1e-5, 10**8)) for loss in (0.32, 0.34)] == [False, True]
    assert Promise("log_loss", 0.6, 10**8, 0.64).is_broken_by(MeanLoss(0.63, 1e-5, 10**8))
    assert not Promise("squared_error", 1e-30, 500, 4.0).is_broken_by(MeanLoss(1e-28, 1e-30, 500))


@pytest.mark.parametrize(
    ("kind", "metric", "power"),
    [
        ("linear", "rmse", 2),
        ("logistic", "log_loss", 1),
        ("poisson", "deviance", 1),
        ("quantile", "pinball_loss", 1),
    ],
)
def test_the_promise_is_the_loss_of_the_family(kind, metric, power):
    fitted = train(*table_for(kind, *simulate(kind, 200, 2)), type=kind)
    metrics = fitted.report.metrics
    promise = Promise.of(fitted.model.family.loss_name, metrics.validation, metrics.baseline)
    assert (promise.loss, promise.rows) == (getattr(metrics.validation, metric) ** power, 200)
