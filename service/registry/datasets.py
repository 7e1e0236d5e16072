"""Stored tables."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import BaseModel
from sqlalchemy import Connection, delete, insert, select

from models.names import quote
from models.shapes import only_where_it_applies
from service.errors import DatasetNotFoundError, InUseError
from service.registry.catalog import Catalog, Transaction
from service.registry.events import record_event
from service.registry.home import checksum_folder, place, remove, sync
from service.registry.names import is_id, new_id
from service.registry.paging import Page, Paging
from service.registry.schema import datasets, job_is_active, jobs, now
from service.tables import READ_AS_GIVEN, Profile, StoredTable, StoredTableError


class DatasetHead(BaseModel):
    id: str
    name: str | None
    created_at: datetime


class DatasetSummary(DatasetHead):
    rows: int
    column_count: int
    sheet: str | None = only_where_it_applies("The sheet of a workbook that was read.")
    read_as_given: dict[str, Any] | None = only_where_it_applies(READ_AS_GIVEN)


class Dataset(Profile, DatasetHead):
    """A stored table, and how it was read."""

    def summary(self) -> DatasetSummary:
        return DatasetSummary(**dict(self), column_count=len(self.columns), sheet=self.read.sheet)


@dataclass(frozen=True)
class NewDataset:
    """A table in a scratch folder, which no one sees until it is recorded."""

    dataset: Dataset
    folder: Path
    checksum: str

    @classmethod
    def of(cls, folder: Path, profile: Profile, name: str | None) -> "NewDataset":
        with ThreadPoolExecutor(1) as thread:  # While this one waits for the disk.
            checksum = thread.submit(checksum_folder, folder)
            sync(folder)
        dataset = Dataset(id=new_id("ds"), name=name, created_at=now(), **dict(profile))
        return cls(dataset, folder, checksum.result())

    def record(self, transaction: Transaction) -> None:
        dataset = self.dataset
        transaction.db.execute(
            insert(datasets).values(
                id=dataset.id,
                created_at=dataset.created_at,
                checksum=self.checksum,
                summary=dataset.summary().model_dump(mode="json"),
                profile=dataset,
            )
        )
        place(self.folder, transaction.home.dataset(dataset.id))


class Datasets:
    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog

    def add(self, new: NewDataset) -> Dataset:
        with self._catalog.write() as transaction:
            new.record(transaction)
        return new.dataset

    def get(self, dataset_id: str) -> Dataset:
        with self._catalog.read() as db:
            return read_dataset(db, dataset_id)

    def open(self, dataset_id: str, kind: type[StoredTable] = StoredTable) -> tuple[Dataset, StoredTable]:
        with self.noticing_deletion(dataset_id):
            return self.get(dataset_id), kind(self._catalog.home.dataset(dataset_id))

    @contextmanager
    def noticing_deletion(self, *sources: object) -> Iterator[None]:
        """Files that go with a dataset's deletion are no damage. Of `sources`, only ids are looked up."""
        try:
            yield
        except (StoredTableError, FileNotFoundError):
            for source in sources:
                if isinstance(source, str):
                    self.get(source)
            raise

    def page(self, paging: Paging) -> Page[DatasetSummary]:
        query = select(datasets.c.number, datasets.c.summary)
        with self._catalog.read() as db:
            return paging.fetch(
                db,
                query,
                datasets.c.number,
                lambda row: DatasetSummary(**row.summary),
                lambda row: [row.summary.get(key) for key in ("id", "name", "sheet")],
            )

    def delete(self, dataset_id: str, note: str | None = None) -> None:
        with self._catalog.write() as transaction:
            db = transaction.db
            dataset = read_dataset(db, dataset_id)
            if job := db.scalar(select(jobs.c.id).where(jobs.c.dataset == dataset_id, job_is_active)):
                raise InUseError(f"Job {job} needs this dataset. Wait for the job to end, or cancel it.")
            delete_dataset(transaction, dataset, note)


def delete_dataset(
    transaction: Transaction, dataset: Dataset, note: str | None = None, **details: Any
) -> None:
    """Its event leaves out the dataset's name, which a read key may not see."""
    transaction.db.execute(delete(datasets).filter_by(id=dataset.id))
    facts = {"rows": dataset.rows, "table_fingerprint": dataset.fingerprint, **details}
    record_event(transaction, "dataset_deleted", dataset=dataset.id, note=note, **facts)
    transaction.on_commit.append(partial(remove, transaction.home.dataset(dataset.id)))


def read_dataset(db: Connection, dataset_id: str) -> Dataset:
    profile = is_id(dataset_id) and db.scalar(select(datasets.c.profile).where(datasets.c.id == dataset_id))
    if not profile:
        raise DatasetNotFoundError(
            f"There is no dataset {quote(dataset_id)}. GET /api/v1/datasets lists the ids."
        )
    return Dataset.model_validate(profile)
