"""The Hessian of a few of a problem's coefficients, at a cost that does not depend on how many others there are."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from models.arrays import Array, Integers, Mask
from models.compute.block import Block, Run
from models.compute.engine import add_each
from models.compute.gram import Gram
from models.compute.loss import Loss
from models.compute.objective import Objective, Outcome


def partial_hessian(objective: Objective, coef: Array, chosen: Mask) -> Array:
    """Of the `chosen` among the `[outputs, terms]` coefficients of the only problem, in row-major order."""
    outputs, terms = chosen.nonzero()
    matrix = objective.basis.matrix[:, terms]
    used = np.union1d([0], matrix.nonzero()[0])
    measure = partial(_curve, objective.loss, objective.outcome, objective.to_slots(coef), used)
    curved = objective.engine.reduce(measure)
    # The narrow block's spare slots hold the levels that no chosen term has.
    matrix = matrix[curved.slots].multiply((curved.slots >= 0)[:, None]).tocsc()
    ends = np.searchsorted(outputs, np.arange(len(coef) + 1))
    spans = [slice(*ends[k : k + 2]) for k in range(len(coef))]
    sides = [matrix[:, span].T for span in spans]
    hessian = np.empty((len(terms), len(terms)))
    for a, b, gram in zip(*np.triu_indices(len(coef)), curved.grams, strict=True):
        part = sides[a] @ (sides[b] @ gram.to_dense()).T
        hessian[spans[a], spans[b]], hessian[spans[b], spans[a]] = part, part.T
    return np.asarray(hessian / objective.weight[0] + np.diag(objective.ridge[terms]))


@dataclass(frozen=True)
class _Curved:
    slots: Integers
    """The slot behind each row of a Gram matrix, or -1."""
    grams: tuple[Gram, ...]
    """One for each pair of outputs."""

    def __add__(self, other: "_Curved") -> "_Curved":
        return _Curved(self.slots, add_each(self.grams, other.grams))


def _curve(loss: Loss, outcome: Outcome, coef: Array, used: Integers, block: Block) -> _Curved:
    y, weights = outcome.read(block)
    curvature = loss.curvature(y, block.score(coef))
    if outcome.exclusive and loss.outputs == outcome.values:
        # The loss lends curvature to raising every class's score at once. Here the penalty must settle that.
        curvature -= curvature.mean(axis=(0, 1))
    if weights is not None:
        curvature *= weights
    narrow, slots = _narrow(block, used)
    pairs = zip(*np.triu_indices(len(curvature)), strict=True)
    return _Curved(slots, tuple(Gram.of(narrow, curvature[a, b]) for a, b in pairs))


def _narrow(block: Block, used: Integers) -> tuple[Block, Integers]:
    """A block of the `used` slots, with a spare one in each run for the rest; and the slot behind each."""
    slots = used[used < len(block.dense)]
    narrow = Block(block.dense if len(slots) == len(block.dense) else block.dense[slots])
    kept = [(run, used[(used >= run.start) & (used < run.slots.stop)]) for run in block.runs]
    for run, own in sorted(kept, key=lambda pair: len(pair[1])):
        if len(own):
            codes = np.full(run.size, len(own))
            codes[own - run.start] = np.arange(len(own))
            narrow.runs.append(Run(len(slots), len(own) + 1, codes[run.codes], run.values))
            slots = np.concatenate([slots, own, [-1]])
    return narrow, slots
