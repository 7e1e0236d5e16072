"""Scoring a second version on the rows that are logged."""

from __future__ import annotations

import numpy as np

from models.arrays import Array, Mask
from models.errors import FitserveError
from models.fitted.model import Model
from models.fitted.report import Feature
from models.table import ColumnReading
from service.deferred import pl
from service.monitoring.batches import Batch
from service.monitoring.columns import field_of
from service.tables import to_cells

MOST_TRIES = 20
"""A refusal names only its first faults, so a batch that is mostly wrong is given up."""


def score_shadow(batch: Batch, version: int, shadow: Model) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The rows that it answered for, with its scores, and then the rest."""
    usable, columns = np.ones(batch.frame.height, dtype=bool), {}
    for feature in shadow.features:
        if _reads_alike(batch.served.model, shadow, feature):
            columns[feature.name] = batch.frame[field_of("input", feature.type, feature.name)]
        else:
            columns[feature.name], fits = batch.read_input(feature, shadow.readings.get(feature.name))
            usable &= fits
    scores = _score(shadow, columns, usable)
    if scores is None:
        return batch.frame.clear(), batch.frame
    answered = batch.frame.filter(pl.Series(usable)).with_columns(
        pl.lit(version, pl.Int32).alias("shadow"), pl.Series("shadow_score", np.ascontiguousarray(scores.T))
    )
    return answered, batch.frame.filter(pl.Series(~usable))


def _score(shadow: Model, columns: dict[str, pl.Series], usable: Mask) -> Array | None:
    """Takes the rows that it refuses out of `usable`, so that one caller's row doesn't cost all the others."""
    for _ in range(MOST_TRIES):
        if not usable.any():
            break
        cells = {name: to_cells(own.filter(pl.Series(usable))) for name, own in columns.items()}
        try:
            return shadow.predict(shadow.gather(cells)).score
        except FitserveError as error:
            if not (refused := [fault.row for fault in error.faults if fault.row is not None]):
                break
            usable[usable.nonzero()[0][refused]] = False
    return None


def _reads_alike(serving: Model, shadow: Model, feature: Feature) -> bool:
    """Whether the cells that `serving` read are those that `shadow` would have."""
    if (feature.name, feature.type, feature.size) not in [(f.name, f.type, f.size) for f in serving.features]:
        return False
    unknown = ColumnReading(missing_values=())
    one, other = (model.readings.get(feature.name, unknown) for model in (serving, shadow))
    return (
        (one.missing_values, one.unit) == (other.missing_values, other.unit)
        and {one.decimal, other.decimal} != {".", ","}
        and {one.day_first, other.day_first} != {True, False}
    )
