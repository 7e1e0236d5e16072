"""A model trained on a made-up population, and the monitor's view of later rows of it."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import numpy as np

from models.monitoring.summary import summarise
from models.monitoring.tally import Answers, Batch, Tallies, Watched
from tests.models.support import MemoryTable, train


def day(number):
    start = datetime(2026, 1, 5, tzinfo=UTC) + timedelta(days=number)
    return start, start + timedelta(days=1)


def answer(version, model, cells):
    return Answers(version, model.predict(model.gather(cells)).score, cells, cells)


def batch(number, version, model, data, ids):
    """A day's rows, each with its outcome."""
    answers = answer(version, model, MemoryTable.of(data).cells)
    return Batch(day(number), ids, np.ones(len(ids), dtype=bool), answers)


def watch(fitted):
    return Watched(fitted.model, fitted.report.metrics)


def new_ids(random, rows):
    return random.integers(2**64, size=rows, dtype=np.uint64)


@dataclass(frozen=True)
class Scenario:
    """Eight normal features, one of them often missing, a skewed one, and a category with a tail of rare levels."""

    kind: str = "logistic"
    training_rows: int = 2000
    rows_a_day: int = 200
    days: int = 28
    intercept: float = 0
    tails: float = 1000
    """The degrees of freedom of a linear model's errors."""
    same_ids: bool = False
    """The first day's rows come again every day."""
    shift: float = 0
    """Of one feature's mean in the last quarter of the days, in standard deviations."""
    decay: float = 0
    """The share by which every true slope shrinks then."""

    def draw(self, random, rows, changed=False):
        X = random.normal(size=(8, rows))
        X[0] += changed * self.shift
        score = self.intercept + (1 - changed * self.decay) * (X[1] - X[2] + 0.5 * X[3])
        X[7, random.random(rows) < 0.2] = np.nan
        y = {
            "logistic": lambda: (score + random.logistic(size=rows) > 0).astype(float),
            "linear": lambda: score + random.standard_t(self.tails, rows),
            "poisson": lambda: random.poisson(np.exp(score / 2)),
        }[self.kind]()
        others = {
            "spend": random.lognormal(size=rows),
            "town": [f"t{k}" for k in random.zipf(1.6, rows) % 60],
        }
        return {f"x{j}": own for j, own in enumerate(X)} | others | {"y": y}

    def warnings(self, seed):
        """The codes and columns of one reply, for a newly trained model."""
        random = np.random.default_rng(seed)
        fitted = train(self.draw(random, self.training_rows), type=self.kind, alpha=0.001)
        tallies = Tallies({1: watch(fitted)}, 10**9)
        for number in range(self.days):
            if not (number and self.same_ids):
                data = self.draw(random, self.rows_a_day, changed=number >= 0.75 * self.days)
                ids = new_ids(random, self.rows_a_day)
            tallies.add(batch(number, 1, fitted.model, data, ids))
        return {(own.code, own.column) for own in summarise(tallies, 1).warnings}
