"""Proportional odds as an ordinary objective with one output, which any solver and any penalty can take.

Each row becomes one for the cut point below its class and one for that above, and each block gains a row
for each gap between cut points. The first cut point is the intercept. The others' distances from it are
unpenalised parameters, in new slots after the constant.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from models.arrays import Array, Integers
from models.compute.basis import Basis, Parameter
from models.compute.block import Block, Run
from models.compute.engine import Engine, MappedEngine, add_each
from models.compute.objective import Objective, Outcome
from models.compute.scatter import Scatter
from models.families.losses.cumulative import GAP, REACHED, STOPPED, CumulativeParts, cumulative_logits


@dataclass(frozen=True)
class CutPoints:
    whole: Objective
    """With an output for each cut point. Its coefficients are to differ only in their intercepts."""

    @cached_property
    def present(self) -> Integers:
        """The classes that the rows have. A fold may lack some, whose cut points would cross."""
        return np.flatnonzero(self.whole.means[0])

    @cached_property
    def objective(self) -> Objective:
        """For two classes or more."""
        whole, added = self.whole, len(self.present) - 2
        intercept, *slopes = whole.basis.parameters
        parameters = [
            intercept,
            *(Parameter("", (), [(1 + k, 1.0)], penalty=0) for k in range(added)),
            *(
                own._replace(entries=[(slot + added, amount) for slot, amount in own.entries])
                for own in slopes
            ),
        ]
        offset = np.zeros(whole.basis.slots + added)
        offset[: added + 1] = _from_first(self._constant)
        return replace(
            whole,
            engine=MappedEngine(whole.engine, self._split),
            basis=Basis(
                parameters,
                len(offset),
                whole.basis.longest_run_start + added,
                offset,
                whole.basis.runs_stop + added,
            ),
            loss=CumulativeParts(1 + 2 * float(whole.means[0, self.present[1:-1]].sum())),
            outcome=Outcome(np.arange(1), np.zeros(1), 2, observations=whole.outcome.observations),
        )

    @cached_property
    def sampling_engine(self) -> Engine:
        """The rows of `objective`, for a solver that can't afford to take them all as its sample."""
        return _SamplingEngine(self.whole.engine, self._split, self.whole.outcome, len(self.present))

    def pack(self, coef: Array) -> Array:
        """From the coefficients of `whole` to those of `objective`."""
        cuts = coef[0, self.present[1:] - 1, 0] - self._constant
        return np.concatenate([_from_first(cuts), coef[0, 0, 1:]])[None, None]

    def unpack(self, coef: Array) -> Array:
        """The reverse. A class with no rows is given about one observation's probability."""
        found = self.spread(coef[0, 0, :, None])[:, :, 0]
        found[:, 0] += self._constant
        rows, cuts = max(self.whole.outcome.observations, 2), np.arange(self.whole.loss.outputs)
        found = found[(np.searchsorted(self.present, cuts, side="right") - 1).clip(0, len(found) - 1)]
        lacking = np.isin(cuts, self.present, invert=True) & (cuts > 0)
        found[:, 0] -= np.cumsum(lacking) * 4 / rows
        found[cuts < self.present[0], 0] += np.log(rows)
        found[cuts >= self.present[-1], 0] -= np.log(rows)
        return np.asarray(found[None])

    def spread(self, directions: Array) -> Array:
        """`[parameters of objective, any]` to `[cut points, parameters of whole, any]`."""
        cuts = len(self.present) - 1
        each = np.tile(np.vstack([directions[:1], directions[cuts:]]), (cuts, 1, 1))
        each[1:, 0] += directions[1:cuts]
        return each

    @cached_property
    def _split(self) -> Callable[[Block], Block]:
        ranks = np.searchsorted(self.present, np.arange(self.whole.outcome.values))
        return partial(_split_rows, ranks, len(self.present) - 2)

    @cached_property
    def _constant(self) -> Array:
        return cumulative_logits(self.whole.means[0, self.present, None])[:, 0]


@dataclass(frozen=True)
class _SamplingEngine(MappedEngine):
    outcome: Outcome
    classes: int

    def sample(self, rows: int) -> Engine:
        """Without a row of every class, cut points would cross."""
        sample = self.engine.sample(rows)
        is_whole = np.count_nonzero(sample.reduce(self.outcome.sum, add_each)[1]) == self.classes
        return replace(self, engine=sample) if is_whole else self


def _from_first(cuts: Array) -> Array:
    return np.concatenate([cuts[:1], cuts[1:] - cuts[0]])


def _split_rows(ranks: Integers, added: int, block: Block) -> Block:
    y, weights = ranks[block.y[0].astype(np.intp)], block.weigh(np.ones(block.rows))
    reached, stopped = (y > 0).nonzero()[0], (y <= added).nonzero()[0]
    rows, cuts = np.concatenate([reached, stopped]), np.concatenate([y[reached] - 1, y[stopped]])
    dense = np.zeros((len(block.dense) + added, len(rows) + added))
    dense[0, : len(rows)] = 1
    dense[1 : 1 + added, : len(rows)] = cuts == np.arange(1, 1 + added)[:, None]
    dense[1 : 1 + added, len(rows) :] = np.eye(added, k=1) - np.eye(added)
    dense[1 + added :, : len(rows)] = block.dense[1:].take(rows, axis=1)
    runs = [
        Run(
            run.start + added,
            run.size,
            np.pad(run.codes[rows], (0, added)),
            np.pad(run.times(np.ones(block.rows))[rows], (0, added)),
        )
        for run in block.runs
    ]
    parts = np.repeat([REACHED, STOPPED, GAP], [len(reached), len(stopped), added]).astype(float)
    gap_weights = np.bincount(y, weights, added + 2)[1:-1]
    scatters = [_pad(own.take(rows), added) for own in block.scatters]
    weights = np.concatenate([weights[rows], gap_weights])
    return Block(dense, runs, parts[None], weights, block.fold, scatters=scatters)


def _pad(scatter: Scatter, added: int) -> Scatter:
    """With so many rows of 0 after its own, and so many slots further on."""
    firsts = np.append(
        scatter.firsts, scatter.firsts[-1] + np.arange(1, added + 1, dtype=scatter.firsts.dtype)
    )
    columns, values = np.pad(scatter.columns, (0, added)), np.pad(scatter.values, (0, added))
    return Scatter(scatter.start + added, scatter.size, firsts, columns, values)
