"""Copying a home while it is in use, without holding up its writers.

Recorded folders never change, and a deletion removes the record before the folder. So a folder that is
still recorded after it was copied was copied whole.
"""

import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

from sqlalchemy import URL, NullPool, create_engine

from service.errors import StartupError
from service.registry.catalog import Catalog
from service.registry.home import Home, remove, sync, sync_one
from service.registry.startup import recorded_folders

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
        _copy_contents(catalog, copy)
        for name in SMALL_FILES:
            if (home.root / name).exists():
                shutil.copy2(home.root / name, copy.root)
        sync(copy.root)
        copy.root.rename(target)
        sync_one(target.parent)
    finally:
        remove(copy.root)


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
    with create_engine(URL.create("sqlite", database=str(copy.catalog)), poolclass=NullPool).connect() as db:
        return {path.relative_to(copy.root) for path in recorded_folders(copy, db)}


def _copy_folder(source: Path, target: Path) -> None:
    target.mkdir(parents=True)
    with suppress(FileNotFoundError):  # It is being deleted, which the caller finds from the catalog.
        for file in source.iterdir():
            shutil.copyfile(file, target / file.name)
