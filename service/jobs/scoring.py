"""A scoring job: from a stored table to a new one with a prediction in every row."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from models.compute.progress import ProgressMeter
from models.compute.workers import start_workers
from models.notices import Notice, merge_notices
from service.failures import locating
from service.jobs.leases import Lease
from service.jobs.resources import resources_for
from service.registry.datasets import Datasets, NewDataset
from service.registry.model_files import load_model
from service.registry.versions import Versions
from service.serving.feature_table import FeatureTable, TableRange
from service.serving.options import ScoreOptions
from service.serving.outputs import as_columns
from service.serving.served import Served
from service.settings import Settings
from service.tables import NewColumns, StoredTable, append_columns


def run_scoring(lease: Lease, progress: Callable[[str, float], None], settings: Settings) -> None:
    catalog = lease.catalog
    options = ScoreOptions(**lease.options)
    file = Versions(catalog).find_file(lease.model, str(lease.version))
    served = Served(file, load_model(catalog.home, file))
    dataset, table = Datasets(catalog).open(lease.dataset)
    view = served.reader_for(options).view(table)
    warnings: list[Notice] = []

    def note(scored: tuple[int, NewColumns, list[Notice]]) -> NewColumns:
        start, columns, notices = scored
        warnings[:] = merge_notices([(0, warnings), (start, notices)])
        return columns

    with catalog.home.aside() as folder:
        meter = ProgressMeter(progress, "scoring")
        with (
            resources_for(settings, table) as resources,
            start_workers(replace(resources, threads=1), meter.tick) as workers,
        ):
            scoring = workers.map(partial(_score, served, options, table, view), list(table.ranges()))
            typed = [*served.reader_for(options).names, *served.model.family.columns]
            profile = append_columns(
                table, folder, map(note, scoring), partial(meter.enter, "scoring"), typed
            )
        of_reading = [warning for warning in dataset.warnings if warning not in profile.warnings]
        profile = profile.model_copy(
            update={"warnings": [*view.revise([*of_reading, *profile.warnings]), *warnings]}
        )
        name = f"{dataset.name or dataset.id} scored by {file.model} version {file.version}"
        scored = NewDataset.of(folder, profile, name)
        with lease.publishing() as transaction:
            scored.record(transaction)
            lease.succeed(transaction, scored.dataset.summary())


def _score(
    served: Served, options: ScoreOptions, table: StoredTable, view: FeatureTable, span: tuple[int, int]
) -> tuple[int, NewColumns, list[Notice]]:
    rows = served.reader_for(options).read(TableRange(view, *span))
    with locating(table.line_of, span[0]):
        predictions = served.predict(rows, options)
    return span[0], as_columns(served.model, predictions), predictions.warnings
