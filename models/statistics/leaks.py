"""Finding a feature that all but equals the target, as a copy of it would."""

import numpy as np

from models.arrays import Array, Integers
from models.block import join
from models.design.encoding import Encoding
from models.design.target import Target
from models.engine import Engine
from models.names import quote
from models.notices import ModelWarning, Notice, warn

SAMPLE_ROWS = 5000
SAMPLE_CELLS = 2_000_000
FEWEST_ROWS = 20
SHARE_OF_A_VALUE = 0.999
SHARE_OF_A_CLASS = 0.98


def find_leaks(engine: Engine, encoding: Encoding, target: Target) -> list[Notice]:
    """A lone feature of a regression is spared: a near-perfect line is then likely the point of the fit."""
    if engine.rows < FEWEST_ROWS or (target.is_regression and len(encoding.features) == 1):
        return []
    sample = engine.sample(max(200, min(SAMPLE_ROWS, SAMPLE_CELLS // encoding.dense_slots)))
    block = join(sample.collect(lambda block: block))
    scalars = encoding.inputs.scalars
    x = _centre(block.dense[1 : 1 + len(scalars)])
    if target.type == "softmax":
        classes = block.y[0].astype(np.intp)
        by_measure = _explained(classes, x)[:, None]
        y = _centre(np.asarray(classes == np.arange(len(target.classes))[:, None], dtype=float))
    else:
        y = _centre(block.y)
        # A label with a handful of rows can match a feature by chance.
        y = (
            y[np.minimum(block.y.sum(axis=1), (1 - block.y).sum(axis=1)) >= 10]
            if not target.is_regression
            else y
        )
        by_measure = (x @ y.T) ** 2 / np.outer((x**2).sum(axis=1), (y**2).sum(axis=1))
    shares = dict(zip(scalars, np.nan_to_num(by_measure).max(axis=1, initial=0).tolist(), strict=True))
    for layout, run in zip(encoding.runs, block.runs, strict=True):
        if len(layout.features) == 1 and layout.element is None and run.size - 2 <= block.rows / 5:
            each, sizes = np.nan_to_num(_explained(run.codes, y)), (y**2).sum(axis=1)
            pooled = target.type == "softmax" and sizes.any()
            shares[layout.features[0]] = float(each @ sizes / sizes.sum() if pooled else each.max(initial=0))
    return [
        warn(
            ModelWarning.TARGET_LEAK,
            f"Column {quote(encoding.features[f].name)} alone matches {min(share, 1):.1%} of the target's variation. "
            "If it is a copy of the target, or is only known afterwards, name it in `exclude`.",
            [encoding.features[f].name],
        )
        for f, share in sorted(shares.items())
        if share >= (SHARE_OF_A_VALUE if target.is_regression else SHARE_OF_A_CLASS)
    ]


def _centre(rows: Array) -> Array:
    return np.asarray(rows - rows.mean(axis=1, keepdims=True))


def _explained(groups: Integers, rows: Array) -> Array:
    """The share of each centred row's variance that lies between the groups."""
    counts = np.bincount(groups).clip(1)
    between = np.array([(np.bincount(groups, row) ** 2 / counts).sum() for row in rows])
    return np.asarray(between / (rows**2).sum(axis=1))
