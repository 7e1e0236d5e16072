"""The held-out loss, by which alpha and degree are chosen. It is the loss that the fit minimises."""

from dataclasses import dataclass

import numpy as np

from models.arrays import Array
from models.compute.block import Block
from models.compute.loss import Loss
from models.compute.objective import Outcome


@dataclass(frozen=True)
class HeldOutLoss:
    loss: Loss
    outcome: Outcome
    factor: float
    """2 turns half the squared error into the squared error."""

    def __call__(self, y: Array, score: Array) -> Array:
        """`[n]`, before the rows' weights."""
        return np.asarray(self._weigh(Block(score, y=y), score)[0].mean(axis=0))

    def sum(self, slots: Array, block: Block) -> tuple[Array, Array]:
        """Each problem's weighted sum over a block, and its weight."""
        losses, weights = self._weigh(block, block.score(slots))
        return losses.sum(axis=1), np.broadcast_to(weights, losses.shape).sum(axis=1)

    def _weigh(self, block: Block, score: Array) -> tuple[Array, Array | float]:
        y, weights = self.outcome.read(block)
        fitted = score if len(y) == len(block.y) else score[self.outcome.problems]
        losses = self.factor * self.loss.evaluate(y, fitted.clip(-1e150, 1e150))[0]
        return (losses, 1.0) if weights is None else (losses * weights, weights)
