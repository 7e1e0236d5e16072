"""From float64 columns in memory to coefficients, against the fastest of scikit-learn, glum and statsmodels.

Each peer runs at the loosest tolerance, from its default down, that brings it within 1e-8 of the minimum.
"""

import warnings
from collections.abc import Callable, Collection, Iterator
from functools import partial

import numpy as np

from benchmarks.fit_cases import CASES, Case, ridge_at
from benchmarks.timing import median_seconds, print_table, seconds_of
from models.arrays import Array
from models.compute.progress import ProgressMeter
from models.compute.workers import Resources, start_workers
from models.fitting.choice import choose_estimate
from models.fitting.data import TrainingData
from models.limits import Limits
from models.spec.options import Options
from models.spec.resolve import resolve_spec
from models.terms.units import conversion_matrix

AGREEMENT = 1e-8
TOLERANCES = (1e-4, 1e-5, 1e-6, 1e-7, 1e-8)
HEADER = [
    "case",
    "fitserve",
    "passes",
    "peer",
    "its time",
    "times faster",
    "target",
    "objective, ours / peer's - 1",
]


def our_coefficients(case: Case) -> tuple[Array, float]:
    """What `fit` does before it turns to metrics and standard errors. Also gives alpha."""
    table, resources = case.table, Resources()
    spec = resolve_spec(Options.parse({"folds": 0, **case.options}), table.columns, table.rows, Limits())
    with start_workers(resources) as workers:
        choice = choose_estimate(
            TrainingData(table, spec, workers, resources.memory_bytes), ProgressMeter(None)
        )
    conversion = conversion_matrix(choice.estimate.basis, choice.estimator.design.scaling)
    return (conversion @ choice.estimate.coef.T).T, choice.estimate.alpha


def fastest_peer(case: Case, alpha: float, least: float) -> tuple[str, Callable[[], Array]]:
    best: tuple[float, str, Callable[[], Array]] | None = None
    for name, peer in case.peers.items():
        for tol in TOLERANCES:
            found: list[Array] = []
            seconds = seconds_of(lambda: found.append(peer(tol)))  # noqa: B023
            if best and seconds > 2 * best[0]:
                break
            if case.objective(found[0], alpha) <= least * (1 + AGREEMENT):
                seconds = min(seconds, seconds_of(partial(peer, tol)))  # The first call may have warmed up.
                if best is None or seconds < best[0]:
                    best = seconds, name, partial(peer, tol)
                break
    assert best, f"No peer reached our objective on {case.title}."
    return best[1:]


def measure(case: Case) -> Iterator[list[str]]:
    coef, alpha = our_coefficients(case)
    case.alpha = alpha
    ours = case.objective(coef, alpha)
    rivals = dict(case.also)
    if case.peers:
        name, peer = fastest_peer(case, alpha, ours)
        rivals = {name: (peer, case.target_ratio), **rivals}
    excess = ours / case.objective(peer() if case.peers else ridge_at(case, alpha), alpha) - 1
    assert excess <= AGREEMENT, f"Our objective is {excess:.1e} above the peer's on {case.title}."
    one_pass = partial(case.X.dot, np.ones(case.X.shape[1]))
    own, floor, *others = median_seconds(
        partial(our_coefficients, case), one_pass, *(task for task, _ in rivals.values())
    )
    for (name, (_, target)), seconds in zip(rivals.items(), others, strict=True):
        times = [
            f"{own:.3f} s",
            f"{own / floor:.0f}",
            f"`{name}`",
            f"{seconds:.2f} s",
            f"{seconds / own:.1f}",
        ]
        yield [case.title, *times, f"{target:g}", f"{excess:.0e}"]


def run(scale: float, only: Collection[str]) -> None:
    warnings.simplefilter("ignore")  # Peers warn at the loose tolerances, which the objective then rejects.
    chosen = [make for make in CASES if not only or make.__name__ in only]
    print_table(HEADER, (row for make in chosen for row in measure(make(scale))))
