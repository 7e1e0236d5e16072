"""A scoring job: from a stored table to a new one with a prediction in every row."""

from collections.abc import Callable
from functools import partial

from models.notices import Notice, merge_notices
from service.failures import locating
from service.jobs.leases import Lease
from service.jobs.options import ScoreOptions
from service.registry.datasets import Datasets, NewDataset
from service.registry.model_files import load_model
from service.registry.versions import Versions
from service.serving.outputs import as_columns
from service.serving.served import Served
from service.tables import NewColumns, extend_table


def run_scoring(lease: Lease, progress: Callable[[str, float], None]) -> None:
    catalog = lease.catalog
    options = ScoreOptions(**lease.options)
    file = Versions(catalog).find_file(lease.model, str(lease.version))
    served = Served(file, load_model(catalog.home, file))
    datasets = Datasets(catalog)
    dataset, table = datasets.open(lease.dataset)
    read = served.inputs(options).table_reader(table)
    warnings: list[Notice] = []

    def compute(start: int, stop: int) -> NewColumns:
        rows = read(start, stop)
        with locating(table.line_of, start):
            predictions = served.predict(rows, options)
        warnings[:] = merge_notices([(0, warnings), (start, predictions.warnings)])
        return as_columns(served.model, predictions)

    with catalog.home.aside() as folder:
        profile = extend_table(table, folder, compute, partial(progress, "scoring"))
        of_reading = [warning for warning in dataset.warnings if warning not in profile.warnings]
        profile = profile.model_copy(update={"warnings": [*of_reading, *profile.warnings, *warnings]})
        name = f"{dataset.name or dataset.id} scored by {file.model} version {file.version}"
        scored = NewDataset.of(folder, profile, name)
        with lease.publishing() as transaction:
            datasets.record(transaction, scored)
            lease.succeed(transaction, scored.dataset.summary())
