"""Copying a home while it is in use, without holding up its writers.

Recorded folders never change, and a deletion removes the record before the folder. So a folder that is
still recorded after it was copied was copied whole.
"""

import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

from sqlalchemy import URL, Connection, NullPool, create_engine

from service.errors import StartupError
from service.registry.catalog import Catalog
from service.registry.home import Home, remove, sync, sync_one
from service.registry.log_folder import KINDS, LogFolder
from service.registry.startup import recorded_folders, recorded_logs

MOST_ROUNDS = 1000
SMALL_FILES = ("catalog.id", "admin.key")


def back_up(catalog: Catalog, target: Path) -> None:
    """`target` becomes a home of its own, as of one moment. It appears whole or not at all."""
    home = catalog.home
    if catalog.engine.dialect.name != "sqlite":
        raise StartupError("`backup` copies only an SQLite catalog. Use pg_dump, then copy the home.")
    if target.exists() or target.is_relative_to(home.root):
        raise StartupError(f"Can't back up to {target}. Name a folder that is new, and outside the home.")
    target.parent.mkdir(parents=True, exist_ok=True)
    copy = Home(Path(tempfile.mkdtemp(".partial", f"{target.name}.", target.parent)), "backup")
    try:
        copy.datasets.mkdir()
        copy.registry.mkdir()
        _copy_logs(catalog, copy)
        _copy_contents(catalog, copy)
        _match_logs(copy)
        for name in SMALL_FILES:
            if (home.root / name).exists():
                shutil.copy2(home.root / name, copy.root)
        sync(copy.root)
        copy.root.rename(target)
        sync_one(target.parent)
    finally:
        remove(copy.root)


def _copy_logs(catalog: Catalog, copy: Home) -> None:
    """Before the catalog, so that no copied row names a version which the copy has yet to hear of."""
    with catalog.read() as db:
        folders = recorded_logs(catalog.home, db)
    for folder in folders:
        source, target = LogFolder(folder), LogFolder(copy.log(folder.name))
        target.create()
        with suppress(FileNotFoundError), source.reading():  # Its model may be being deleted.
            for kind in KINDS:
                for segment in source.segments(kind):
                    shutil.copyfile(segment.path, target.path / kind / segment.path.name)


def _match_logs(copy: Home) -> None:
    """To the copied catalog, for logs that came or went in the meantime."""
    with _connect(copy) as db:
        recorded = set(recorded_logs(copy, db))
    present = set(copy.logs.glob("*"))
    for folder in present - recorded:
        remove(folder)
    for folder in recorded - present:
        LogFolder(folder).create()


def _copy_contents(catalog: Catalog, copy: Home) -> None:
    """Each round takes a new snapshot of the catalog, and copies only what the rounds before have not."""
    source = catalog.home.root
    whole: set[Path] = set()
    for _ in range(MOST_ROUNDS):
        wanted = _snapshot(catalog, copy)
        for folder in wanted - whole:
            if (source / folder).is_dir():
                _copy_folder(source / folder, copy.root / folder)
        with catalog.read() as db:
            standing = {path.relative_to(source) for path in recorded_folders(catalog.home, db)}
        copied, whole = whole | wanted, wanted & (whole | standing)
        for folder in copied - whole:
            remove(copy.root / folder)
        if whole == wanted:
            return
    raise StartupError(
        "Datasets or versions are being deleted faster than they can be copied. Try again later."
    )


def _snapshot(catalog: Catalog, copy: Home) -> set[Path]:
    """Copy the catalog, and give the folders that the copy lists, relative to the home."""
    copy.catalog.unlink(missing_ok=True)
    with catalog.read() as db:
        db.exec_driver_sql("VACUUM INTO ?", (str(copy.catalog),))
    with _connect(copy) as db:
        return {path.relative_to(copy.root) for path in recorded_folders(copy, db)}


def _connect(copy: Home) -> Connection:
    return create_engine(URL.create("sqlite", database=str(copy.catalog)), poolclass=NullPool).connect()


def _copy_folder(source: Path, target: Path) -> None:
    target.mkdir(parents=True)
    with suppress(FileNotFoundError):  # It is being deleted, which the caller finds from the catalog.
        for file in source.iterdir():
            shutil.copyfile(file, target / file.name)
