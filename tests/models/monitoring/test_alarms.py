"""A monitor warns of real changes, and seldom otherwise. `benchmarks/monitoring.py` measures the rates."""

import numpy as np
import pytest
from scipy import stats

from models.evaluation.repeats import Repeats
from models.evaluation.two_samples import compare_shares
from tests.support.simulated_log import Scenario, new_ids


@pytest.mark.parametrize(
    "scenario",
    [
        Scenario(training_rows=60, rows_a_day=300, days=4),
        Scenario("linear", training_rows=300, rows_a_day=8, days=12, tails=3),
        Scenario("linear", training_rows=500, rows_a_day=25, days=12, same_ids=True),
    ],
    ids=["small training", "small days", "the same ids"],
)
def test_false_alarms_are_rare(scenario):
    assert sum(bool(scenario.warnings(seed)) for seed in range(30)) <= 1


def test_a_shift_and_a_decay_are_each_found_and_told_apart():
    for seed in range(3):
        assert Scenario(days=8, shift=1).warnings(seed) == {("drift", "x0")}
        assert Scenario(days=8, decay=1).warnings(seed) == {("worse_than_validation", None)}


@pytest.mark.parametrize(("old_rows", "new_rows"), [(10, 10), (30, 5000), (2000, 6), (300, 300)])
@pytest.mark.parametrize("share", [0.01, 0.1, 0.5])
def test_the_test_of_shares_keeps_its_level_far_into_the_tail(old_rows, new_rows, share):
    old, new = np.meshgrid(np.arange(old_rows + 1.0), np.arange(new_rows + 1.0))
    chances = stats.binom.pmf(old, old_rows, share) * stats.binom.pmf(new, new_rows, share)
    p = compare_shares(old, old_rows, new, new_rows)
    for level in (1e-2, 1e-4, 1e-7):
        assert chances[p < level].sum() <= level
    assert p.min() < 1e-4


def test_repeats_are_counted_across_batches():
    ids, repeats = new_ids(np.random.default_rng(0), 50_000), Repeats()
    for some in (ids, ids[:25_000], ids[:25_000]):
        repeats.add(some)
    assert repeats.factor == pytest.approx((1 + 9) / (1 + 3), rel=0.03)
