"""Covariances that don't rest on the family's variance: HC3 for least squares, the sandwich, and by cluster.

They are those of `vcovHC`, `sandwich` and `vcovCL` in R's package sandwich (Zeileis, Köll and Graham, 2020).
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import scipy

from models.arrays import Array, Integers
from models.compute.block import Block
from models.compute.engine import add_each
from models.compute.gram import Sparse
from models.compute.loss import Loss
from models.compute.objective import Outcome
from models.inference.covariance import Covariance
from models.inference.estimate import Estimate

MOST_CLUSTER_CELLS = 4_000_000
"""The sums of more clusters than fit in this take further passes."""
MOST_LEVERAGE = 1 - 1e-8


@dataclass(frozen=True)
class _Pull:
    """How each row pulls on one problem's coefficients, in the coordinates where their Hessian is the identity."""

    loss: Loss
    outcome: Outcome
    slots: Array
    root: Array
    """`[outputs, any, slots]`"""

    def __call__(self, block: Block) -> Array:
        """`[any, n]`"""
        y, weights = self.outcome.read(block)
        slope = self.loss.evaluate(y, block.score(self.slots))[1] * (1 if weights is None else weights)
        return np.asarray(sum(block.score(root) * own for root, own in zip(self.root, slope, strict=True)))


def make_robust(
    classical: Covariance,
    estimate: Estimate,
    clusters: Integers | None,
    *,
    least_squares: bool,
    row_by_row: bool,
) -> Covariance | str:
    """`clusters` numbers the table's rows from 0. If `row_by_row`, a row's observations are one cluster."""
    objective, roots, freedom = estimate.objective, [], classical.degrees_of_freedom
    count = 0 if clusters is None else int(clusters.max()) + 1
    if count == 1:
        return "Clustered errors need two groups or more, and many to be trusted."
    for position, root in enumerate(classical.breads or classical.roots):
        in_slots = np.stack([estimate.basis.to_slots(own.T) for own in root])
        slots = objective.to_slots(estimate.solution.coef[position])
        pull = _Pull(objective.loss, objective.outcome.only([position]), slots, in_slots)
        if clusters is None:
            meat, leveraged = objective.engine.reduce(
                partial(_square_rows, pull, least_squares, row_by_row), add_each
            )
            if leveraged:
                return (
                    "Some row alone decides a coefficient, which leaves robust errors undefined. "
                    "Pool rare levels with `min_level_count`, or leave `standard_errors` out."
                )
        else:
            step = max(1, MOST_CLUSTER_CELLS // root.shape[2])
            spans = (range(start, min(start + step, count)) for start in range(0, count, step))
            sums = (
                objective.engine.reduce(partial(_sum_clusters, pull, clusters, own)).toarray()
                for own in spans
            )
            meat = sum(own.T @ own for own in sums) * count / (count - 1)
            if least_squares:
                meat *= (objective.outcome.observations - 1) / estimate.degrees_of_freedom
            freedom = freedom and min(freedom, count - 1)
        sizes, axes = np.linalg.eigh(meat)
        roots.append(root @ (axes * np.sqrt(sizes.clip(0))))
    return replace(classical, roots=roots, scale=1.0, degrees_of_freedom=freedom)


def _square_rows(pull: _Pull, least_squares: bool, row_by_row: bool, block: Block) -> tuple[Array, int]:
    """The sum of the pulls' outer products, and how many rows have a leverage of 1."""
    pulls, counts, leveraged = pull(block), 1.0 if block.counts is None else block.counts, 0
    if least_squares:
        leverage = block.weigh((block.score(pull.root[0]) ** 2).sum(axis=0)) / counts
        leveraged = int(np.count_nonzero(leverage > MOST_LEVERAGE))
        pulls /= 1 - leverage
    if row_by_row:
        assert block.positions is not None
        rows = np.unique(block.positions, return_inverse=True)[1]
        pulls = (scipy.sparse.csr_array((np.ones(block.rows), (rows, np.arange(block.rows)))) @ pulls.T).T
    else:
        pulls /= np.sqrt(counts)
    return pulls @ pulls.T, leveraged


def _sum_clusters(pull: _Pull, clusters: Integers, span: range, block: Block) -> Sparse:
    """`[clusters of the span, any]`"""
    own = clusters[block.positions] - span.start
    rows = ((own >= 0) & (own < len(span))).nonzero()[0]
    members = scipy.sparse.csr_array(
        (np.ones(len(rows)), (own[rows], np.arange(len(rows)))), (len(span), len(rows))
    )
    if not len(rows):
        return scipy.sparse.csr_array((len(span), pull.root.shape[1]))
    return members @ scipy.sparse.csr_array(pull(block.take(rows)).T)
