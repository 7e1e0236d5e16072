"""Finding a feature that all but equals the target, as a copy of it would."""

from functools import partial

import numpy as np

from models.arrays import Array, Integers
from models.compute.block import Block, join
from models.compute.engine import Pass, thin
from models.compute.objective import Outcome
from models.names import quote
from models.notices import ModelWarning, Notice, warn
from models.terms.design import Design

SAMPLE_ROWS = 5000
SAMPLE_CELLS = 2_000_000
FEWEST_ROWS = 20
SHARE_OF_A_VALUE = 0.999
SHARE_OF_A_CLASS = 0.98


def plan_sample(rows: int, design: Design) -> Pass[Block]:
    """Enough of the `rows` for a warning."""
    wanted = max(200, min(SAMPLE_ROWS, SAMPLE_CELLS // design.dense_slots))
    return Pass.collecting(partial(thin, share=1 if rows < 2 * wanted else wanted / rows), join)


def find_leaks(block: Block, design: Design, outcome: Outcome) -> list[Notice]:
    """A lone feature of a regression is spared: a near-perfect line is then likely the point of the fit."""
    if block.rows < FEWEST_ROWS or (not outcome.values and len(design.features) == 1):
        return []
    scalars = design.layout.scalars
    x = _centre(block.dense[1 : 1 + len(scalars)])
    if outcome.exclusive:
        classes = block.y[0].astype(np.intp)
        by_measure = _explained(classes, x)[:, None]
        y = _centre(np.asarray(classes == np.arange(outcome.values)[:, None], dtype=float))
    else:
        y = _centre(block.y)
        if outcome.values:  # A label with a handful of rows can match a feature by chance.
            y = y[np.minimum(block.y.sum(axis=1), (1 - block.y).sum(axis=1)) >= 10]
        by_measure = (x @ y.T) ** 2 / np.outer((x**2).sum(axis=1), (y**2).sum(axis=1))
    shares = dict(zip(scalars, np.nan_to_num(by_measure).max(axis=1, initial=0).tolist(), strict=True))
    for (term, _), run in zip(design.runs, block.runs, strict=True):
        (owners,) = term.owners()
        if len(owners) == 1 and run.size - 2 <= block.rows / 5:
            each, sizes = np.nan_to_num(_explained(run.codes, y)), (y**2).sum(axis=1)
            pooled = outcome.exclusive and sizes.any()
            shares[owners[0]] = float(each @ sizes / sizes.sum() if pooled else each.max(initial=0))
    return [
        warn(
            ModelWarning.TARGET_LEAK,
            f"Column {quote(design.features[f].name)} alone matches {min(share, 1):.1%} of the target's variation. "
            "If it is a copy of the target, or is only known afterwards, name it in `exclude`.",
            [design.features[f].name],
        )
        for f, share in sorted(shares.items())
        if not design.features[f].offset
        and share >= (SHARE_OF_A_CLASS if outcome.values else SHARE_OF_A_VALUE)
    ]


def _centre(rows: Array) -> Array:
    return np.asarray(rows - rows.mean(axis=1, keepdims=True))


def _explained(groups: Integers, rows: Array) -> Array:
    """The share of each centred row's variance that lies between the groups."""
    counts = np.bincount(groups).clip(1)
    between = np.array([(np.bincount(groups, row) ** 2 / counts).sum() for row in rows])
    return np.asarray(between / (rows**2).sum(axis=1))
