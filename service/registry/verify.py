"""Verifying a home against its catalog. It changes nothing, so a server may be running."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import select

from models.errors import FitserveError
from service.errors import StartupError
from service.registry.catalog import Catalog
from service.registry.events import find_lost_events
from service.registry.home import Home, checksum_folder
from service.registry.log_folder import KINDS, LogFolder
from service.registry.model_files import ModelFile, load_model, load_row_hashes
from service.registry.schema import datasets, state
from service.registry.startup import (
    foreign_files,
    open_catalog,
    present_folders,
    read_revision,
    recorded_folders,
    recorded_logs,
    reporting,
)
from service.registry.versions import MODEL_FILES
from service.settings import Settings


@dataclass(frozen=True)
class Verification:
    datasets: int
    versions: int
    faults: list[str]
    leftovers: list[Path]
    """Folders that the catalog doesn't list. They do no harm, and a server removes them."""


@contextmanager
def open_home(settings: Settings) -> Iterator[Catalog]:
    """The catalog of a home that exists, neither migrated nor swept."""
    home = Home(settings.home, "visitor")
    if not (home.root / "catalog.id").is_file():
        raise StartupError(f"{home.root} is not a fitserve home. Name one with --home.")
    failure = f"Can't finish with the home {home.root} and its catalog"
    with reporting(failure, "."), open_catalog(settings) as catalog:
        if read_revision(catalog) is None:
            raise foreign_files(home)
        with catalog.read() as db:
            if db.scalar(select(state.c.catalog_id)) != (home.root / "catalog.id").read_text().strip():
                raise foreign_files(home)
        yield catalog


def verify_home(catalog: Catalog) -> Verification:
    home = catalog.home
    present = present_folders(home)
    with catalog.read() as db:
        tables = db.execute(select(datasets.c.id, datasets.c.checksum)).all()
        files = [ModelFile(*row) for row in db.execute(MODEL_FILES)]
        logs = recorded_logs(home, db)
    faults = {home.dataset(id): _dataset_fault(home, id, checksum) for id, checksum in tables}
    faults |= {home.version(file.model, file.version): _version_fault(home, file) for file in files}
    faults |= {folder: _log_fault(LogFolder(folder), model) for folder, model in logs.items()}
    with catalog.read() as db:  # What was deleted meanwhile is not damaged.
        recorded = recorded_folders(home, db) | set(recorded_logs(home, db))
    return Verification(
        len(tables),
        len(files),
        [
            *_catalog_faults(catalog),
            *_trail_faults(catalog),
            *(fault for path, fault in faults.items() if fault and path in recorded),
        ],
        sorted(path for path in present - recorded if path.exists()),
    )


def _catalog_faults(catalog: Catalog) -> list[str]:
    if catalog.engine.dialect.name != "sqlite":
        return []
    with catalog.read() as db:
        messages = [text for text in db.exec_driver_sql("PRAGMA integrity_check").scalars() if text != "ok"]
        messages += [
            f"a row of {table} refers to one of {parent} that is gone"
            for table, _, parent, _ in db.exec_driver_sql("PRAGMA foreign_key_check")
        ]
    return [f"The catalog is damaged: {message}. Restore the home from a backup." for message in messages]


def _trail_faults(catalog: Catalog) -> list[str]:
    with catalog.read() as db:
        lost = find_lost_events(db)
    return [f"The audit trail is incomplete: {fault}. Restore the home from a backup." for fault in lost]


def _dataset_fault(home: Home, dataset_id: str, checksum: str) -> str | None:
    try:
        if checksum_folder(home.dataset(dataset_id)) == checksum:
            return None
        fault = "have changed since they were written"
    except OSError:
        fault = "can't be read"
    return f"The files of dataset {dataset_id} {fault}. Restore them from a backup, or delete the dataset."


def _version_fault(home: Home, file: ModelFile) -> str | None:
    try:
        load_model(home, file)
        load_row_hashes(home, file)
    except FitserveError as error:
        return error.detail
    return None


def _log_fault(folder: LogFolder, model: str) -> str | None:
    try:
        with folder.reading():
            damaged = [
                str(own.path) for kind in KINDS for own in folder.segments(kind) if not own.is_intact()
            ]
    except OSError:
        return (
            f"The log of {model!r} can't be read. Restore {folder.path} from a backup, or delete the model."
        )
    if not damaged:
        return None
    return (
        f"The log of {model!r} has files that have changed since they were written: {', '.join(damaged)}. "
        "Restore them from a backup, or delete them and lose their rows."
    )
