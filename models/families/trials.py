"""Successes out of some attempts. Each attempt is an observation of the class 0 or 1."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import scipy

from models.arrays import Array, Mask
from models.compute.block import Block
from models.compute.engine import add_each
from models.errors import (
    InvalidCountError,
    InvalidTargetError,
)
from models.evaluation.weighing import Reasons
from models.families.binomial import Binomial
from models.families.family import Kept
from models.inference.estimate import Estimate
from models.names import quote
from models.table import Cells, Column, as_array, refuse_rows
from models.terms.levels import Counts


@dataclass(frozen=True, kw_only=True)
class Trials(Binomial):
    trials: str = ""

    stored = ("trials",)

    @property
    def has_strata(self) -> bool:
        return False

    def check_column(self, column: Column, values: int) -> None:
        if column.type not in ("number", "boolean") or self.positive is not None:
            raise InvalidTargetError(
                f"With `trials`, target {quote(column.name)} must be a number of successes, and has no `positive`. "
                "Choose such a target, or leave `trials` out."
            )
        super().check_column(column, 2)

    def screen(self, cells: Mapping[str, Cells], start: int) -> Reasons:
        successes, trials = as_array(cells[self.name]), as_array(cells[self.trials])
        wrong = (successes < 0) | (successes > trials) | (successes % 1 > 0)
        problem = f"is not a whole number from 0 to {quote(self.trials)}"
        refuse_rows(
            InvalidCountError,
            self.name,
            wrong,
            start,
            problem,
            "Give the number of successes, not their share.",
        )
        return {}

    def survey(self, cells: Mapping[str, Cells], name: str, kept: Kept) -> Counts:
        assert kept.counts is not None and kept.weights is not None
        share = self.encode(cells)[0][0, kept.rows]
        totals = {0.0: 1 - share, 1.0: share}
        return Counts(
            {
                y: (round(float(own @ kept.counts)), float(own @ kept.weights))
                for y, own in totals.items()
                if own.any()
            }
        )

    def encode(self, cells: Mapping[str, Cells]) -> tuple[Array, Mask]:
        """The share of successes."""
        share = as_array(cells[self.name]) / as_array(cells[self.trials])
        return share[None], np.zeros(len(share), dtype=bool)

    def unfold(self, block: Block) -> Block:
        shares = np.stack([1 - block.y[0], block.y[0]], axis=1)
        rows, y = shares.nonzero()
        block = block.take(rows)
        assert block.counts is not None
        counts = np.round(block.counts * shares[rows, y])
        return replace(
            block, y=y[None].astype(float), weights=block.weigh(counts / block.counts), counts=counts
        )

    def describe_fit(self, estimate: Estimate) -> dict[str, float | None]:
        """As R's, whose observations are the rows."""
        figures = super().describe_fit(estimate)
        saturated, orders = estimate.objective.engine.reduce(_sum_by_row, add_each)
        changes = {"deviance": 2 * saturated, "aic": -2 * orders}
        return {name: own and own + changes[name] for name, own in figures.items()}


def _sum_by_row(block: Block) -> tuple[float, float]:
    """The log-likelihood of each row's own share, and the logarithm of the orders that its successes could come in."""
    assert block.positions is not None and block.counts is not None
    rows = np.unique(block.positions, return_inverse=True)[1]
    share = block.counts / (trials := np.bincount(rows, block.counts)[rows])
    orders = share * scipy.special.gammaln(trials + 1) - scipy.special.gammaln(block.counts + 1)
    return float(block.weigh(np.log(share)).sum()), float(block.weigh(orders / block.counts).sum())
