"""What is done with a request's table: it is stored, given to a job, or evaluated on."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from models.fitted.model import Model
from models.table import ColumnReading, ColumnType
from service.api.reading import read_in_proportion
from service.jobs.queue import Idempotency, Job, NewJob, Queue
from service.monitoring.log_files import Log
from service.monitoring.outcomes import OutcomesReceipt, add_outcomes, id_names, outcome_types
from service.registry.catalog import Catalog
from service.registry.datasets import Dataset, Datasets, NewDataset
from service.registry.evaluations import VersionEvaluation, keep_evaluation
from service.runtime.admission import TABLES, claim
from service.runtime.process_pool import READER_BYTES, SMALL_BYTES, ProcessPool
from service.serving.evaluation import column_types, evaluate_versions
from service.serving.feature_table import TableRange
from service.serving.options import EvaluateOptions, ScoreOptions
from service.serving.served import Served
from service.settings import Settings
from service.tables import Profile, ReadLimits, ReadOptions, StoredTable, list_sheets, store_table

ROW_BYTES = 64


@dataclass(frozen=True)
class UploadedFile:
    """A file in a scratch folder of its own, which the caller removes."""

    path: Path
    name: str | None
    read: ReadOptions
    absent_keys: Mapping[str, int]
    """For JSON rows: each key that only some have, with the first row that lacks it."""

    @property
    def folder(self) -> Path:
        """Where its typed table is written."""
        return self.path.with_name("table")


Source = UploadedFile | str
"""A new file, or the id of a dataset."""


class Uploads:
    """Its methods block. Whatever they refuse leaves nothing stored."""

    def __init__(self, settings: Settings, catalog: Catalog, queue: Queue, pool: ProcessPool) -> None:
        self._settings = settings
        self._catalog = catalog
        self._datasets = Datasets(catalog)
        self._queue = queue
        self._pool = pool
        self.limits = ReadLimits(
            unpacked_bytes=settings.max_upload_size,
            columns=settings.max_columns,
            json_depth=settings.max_json_depth,
        )

    def store(self, upload: UploadedFile) -> Dataset:
        return self._datasets.add(NewDataset.of(upload.folder, self._read(upload), upload.name))

    def list_sheets(self, upload: UploadedFile) -> list[str]:
        size = upload.path.stat().st_size
        return read_in_proportion(self._pool, TABLES, size, partial(list_sheets, upload.path), self.limits)

    def store_made(self, make: Callable[[Path, ReadLimits], Profile], name: str) -> Dataset:
        """A table that `make` writes into a folder."""
        with self._catalog.home.aside() as aside:
            return self._datasets.add(
                NewDataset.of(aside / "table", make(aside / "table", self.limits), name)
            )

    def score(
        self, served: Served, source: Source, options: ScoreOptions, idempotency: Idempotency | None
    ) -> Job:
        if earlier := self._queue.admit(idempotency):
            return earlier
        reader = served.reader_for(options)
        table = self.open(source, reader.types, reader.readings)
        _check_features([served], source, table)
        # No rows are enough to refuse options that the type can't use.
        with self._datasets.noticing_deletion(source):
            served.predict(reader.read(TableRange(reader.view(table), 0, 0)), options)
        given = options.model_dump()
        job = NewJob("score", served.file.model, self.hold(source, table), given, served.file.version)
        return self._queue.add(job, idempotency)

    def evaluate(
        self, versions: Sequence[Served], source: Source, options: EvaluateOptions
    ) -> VersionEvaluation:
        readings = {name: own for served in reversed(versions) for name, own in served.model.readings.items()}
        table = self.open(source, column_types(versions), readings)
        _check_features(versions, source, table)
        dataset = source if isinstance(source, str) else None
        name = self._datasets.get(source).name if isinstance(source, str) else source.name
        with self._datasets.noticing_deletion(source):
            claim_for([table])
            result = evaluate_versions(self._catalog, versions, table, options)
        result = result.model_copy(update={"dataset": dataset, "table_name": name})
        with self._catalog.write() as transaction:
            keep_evaluation(transaction, result)
        return result

    def add_outcomes(self, log: Log, model: Model, source: Source) -> OutcomesReceipt:
        ids: dict[str, ColumnType] = dict.fromkeys(id_names(log), "text")
        table = self.open(source, ids | outcome_types(model), model.readings)
        with self._datasets.noticing_deletion(source):
            claim_for([table])
            return add_outcomes(log, model, table)

    def open(
        self,
        source: Source,
        expected: Mapping[str, ColumnType] | None = None,
        remembered: Mapping[str, ColumnReading] | None = None,
    ) -> StoredTable:
        if isinstance(source, str):
            return self._datasets.open(source)[1]
        self._read(source, expected, remembered)
        return StoredTable(source.folder)

    def _read(
        self,
        upload: UploadedFile,
        expected: Mapping[str, ColumnType] | None = None,
        remembered: Mapping[str, ColumnReading] | None = None,
    ) -> Profile:
        store = partial(
            store_table, upload.path, upload.folder, upload.read, expected=expected, remembered=remembered
        )
        return read_in_proportion(self._pool, TABLES, upload.path.stat().st_size, store, self.limits)

    @staticmethod
    def hold(source: Source, table: StoredTable) -> str | NewDataset:
        return source if isinstance(source, str) else NewDataset.of(source.folder, table.profile, source.name)


def claim_for(tables: Sequence[StoredTable]) -> None:
    """Before a pass over stored tables, which holds one part at a time and a few numbers for each row."""
    if sum(path.stat().st_size for table in tables for path in table.folder.iterdir()) >= 4 * SMALL_BYTES:
        claim(TABLES, READER_BYTES + ROW_BYTES * sum(table.rows for table in tables))


def _check_features(versions: Sequence[Served], source: Source, table: StoredTable) -> None:
    for served in versions:
        served.reader.check(table, {} if isinstance(source, str) else source.absent_keys)
