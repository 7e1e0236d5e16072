"""The rows that a version was trained on, known by their features and target as the version reads them."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from models.arrays import Mask
from models.errors import FitserveError
from models.evaluation.overlap import Hashes, find_seen, has_continuous, hash_rows
from models.fitted.model import Model
from service.registry.catalog import Catalog
from service.registry.datasets import Datasets
from service.registry.model_files import ModelFile, load_row_hashes
from service.registry.versions import Versions
from service.serving.feature_table import FeatureTable
from service.serving.served import Served
from service.tables import TypedTable


def hash_table(model: Model, table: TypedTable) -> Iterator[Hashes]:
    """For `save_model`. The table must have the features and the target."""
    return (features + targets for features, targets in _hash_parts(model, table))


def _hash_parts(model: Model, table: TypedTable) -> Iterator[tuple[Hashes, Hashes]]:
    """Of the features and of the targets. A row's hash is their sum."""
    features, targets = {own.name: own.type for own in model.features}, model.family.columns
    view = FeatureTable(table, features | targets, model.readings, model.features)
    return zip(*(hash_rows(view, list(names), table.ranges()) for names in (features, targets)), strict=True)


def mark_training_rows(catalog: Catalog, served: Served, table: TypedTable) -> Mask | None:
    """`[rows]`: true where the version was trained on that row of `table`, perhaps with another target.

    None means unknown: the table lacks a column, the version's rows are not on record, or rows are so alike,
    as with a few categories, that the same row can't be told from another.
    """
    model = served.model
    if served.file.table_fingerprint == table.profile.fingerprint:
        return np.ones(table.rows, dtype=bool)
    needed = [*served.reader.names, *model.family.columns]
    columns = [table.columns[place] for place in map(table.names.position, needed) if place is not None]
    if not table.rows or len(columns) < len(needed):
        return None
    read_training = partial(find_training_hashes, catalog, served.file, model)
    if read_training() is None:
        return None
    features, targets = np.hstack(list(_hash_parts(model, table)))
    return find_seen(features, targets, read_training, continuous=has_continuous(columns, table.rows))


def find_training_hashes(catalog: Catalog, file: ModelFile, model: Model) -> Iterator[Hashes] | None:
    """Release 0.1.0 kept none, so those of its versions are made from the dataset while that lasts."""
    if (kept := load_row_hashes(catalog.home, file)) is not None:
        return kept
    if (dataset := Versions(catalog).get(file.model, str(file.version)).dataset) is None:
        return None
    try:
        return hash_table(model, Datasets(catalog).open(dataset)[1])
    except (
        FitserveError
    ):  # It is deleted, or that release stored a column in a form that can't be read again.
        return None
