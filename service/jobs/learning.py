"""The two ways in which a training job makes a model: by fitting it, or by recalibrating an earlier one."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import chain

from models.arrays import Mask
from models.compute.workers import Resources
from models.evaluation.overlap import Hashes
from models.fitted.model import Model
from models.fitting.challenge import Challenger
from models.fitting.fit import Fit, fit
from models.fitting.holdout import Withheld
from models.fitting.recalibration import recalibrate
from models.limits import Limits
from models.names import count_of
from models.notices import Notice, warn
from models.spec.options import Options
from models.spec.resolve import resolve_spec
from models.table import Table
from service.notices import ServiceWarning
from service.registry.catalog import Catalog
from service.registry.documents import Version
from service.registry.model_files import load_model
from service.registry.versions import Versions
from service.serving.evaluation import column_types
from service.serving.feature_table import FeatureTable
from service.serving.served import Served
from service.serving.training_rows import find_training_hashes, hash_table, mark_training_rows
from service.tables import StoredTable, spell_categories

Progress = Callable[[str, float], None]


@dataclass(frozen=True)
class Learnt:
    fit: Fit
    challenger: Challenger
    row_hashes: Iterable[Hashes] | None
    warnings: list[Notice]
    """Of reading the table."""


def fit_table(
    table: StoredTable,
    options: Options,
    limits: Limits,
    resources: Resources,
    progress: Progress,
    waiting: Progress,
) -> Learnt:
    """Stand-ins report to `waiting`."""
    spelled = spell_categories(table, options.categorical)
    fitted = fit(spelled, options, limits=limits, resources=resources, progress=progress)
    spec = resolve_spec(options, spelled.columns, spelled.rows, limits)
    # Only a stand-in's scores are wanted, so it is validated only to make its choices.
    lean = {"threshold": None, "unseen": "average"} | (
        {} if spec.searches or spec.smoothing else {"folds": 0}
    )
    own = options.model_copy(update=lean)
    challenger = Challenger(
        fitted.model,
        spelled,
        options,
        lambda rows: fit(rows, own, limits=limits, resources=resources, progress=waiting).model,
    )
    return Learnt(fitted, challenger, hash_table(fitted.model, table), [])


def recalibrate_version(
    catalog: Catalog,
    old: Version,
    table: StoredTable,
    options: Options,
    resources: Resources,
    waiting: Progress,
) -> Learnt:
    file = Versions(catalog).find_file(old.model, str(old.version))
    served = Served(file, model := load_model(catalog.home, file))
    splitting = {
        own.name: own.type
        for own in table.columns
        if own.name in map(table.names.find, options.roles.values())
    }
    types = column_types([served])
    known = set(map(table.names.find, types))
    types |= {name: kind for name, kind in splitting.items() if name not in known}
    view: Table = FeatureTable(table, types, model.readings, model.features)
    warnings = []
    # A model is too sure of the rows that it was fitted to, so they would calibrate it wrongly.
    seen = mark_training_rows(catalog, served, table)
    if seen is None:
        message = (
            f"The rows that version {old.version} was trained on can't be told, so none was left out. "
            "If the table has any, the calibration and its metrics are too hopeful."
        )
        warnings.append(warn(ServiceWarning.OVERLAP_UNKNOWN, message))
    elif count := int(seen.sum()):
        view = Withheld(view, model.family.columns, ~seen)
        message = f"Version {old.version} was trained on {count_of(count, 'row')} here, which recalibrating left out."
        warnings.append(warn(ServiceWarning.OVERLAPS_TRAINING, message, count=count))
    fitted = recalibrate(Fit(model, old), view, options, resources)
    lean = options.model_copy(update={"threshold": None, "folds": 0})

    def refit(rows: Table) -> Model:
        waiting("fitting", 0)
        return recalibrate(Fit(model, old), rows, lean, resources).model

    earlier = find_training_hashes(catalog, file, model)
    # Each row once, since repeats would look like rows that agree by chance.
    own = hash_table(model, table) if seen is None else _without(hash_table(model, table), seen, table)
    return Learnt(fitted, Challenger(fitted.model, view, options, refit), chain(earlier or (), own), warnings)


def _without(hashes: Iterable[Hashes], seen: Mask, table: StoredTable) -> Iterable[Hashes]:
    return (own[~seen[start:stop]] for own, (start, stop) in zip(hashes, table.ranges(), strict=True))
