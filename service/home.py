"""The folder that holds everything that the service stores, and the way that files get into it."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout


@dataclass(frozen=True)
class Home:
    root: Path
    run: str
    """Names this server's own part of `scratch/`; several servers may share a home."""

    @property
    def catalog(self) -> Path:
        return self.root / "catalog.db"

    @property
    def datasets(self) -> Path:
        return self.root / "datasets"

    @property
    def registry(self) -> Path:
        return self.root / "registry"

    @property
    def scratch(self) -> Path:
        return self.root / "scratch" / self.run

    def dataset(self, dataset_id: str) -> Path:
        return self.datasets / dataset_id

    def version(self, model: str, version: int) -> Path:
        return self.registry / model / str(version)

    def make_aside(self) -> Path:
        """A new folder on the home's file system, so that a rename can move its contents into place."""
        folder = self.scratch / secrets.token_hex(8)
        folder.mkdir()
        return folder

    @contextmanager
    def aside(self) -> Iterator[Path]:
        folder = self.make_aside()
        try:
            yield folder
        finally:
            remove(folder)

    def read_or_make(self, name: str, text: str) -> str:
        """A small private file at the top of the home, which the first server to start writes."""
        path = self.root / name
        if not path.exists():
            with self.aside() as folder:
                (folder / name).touch(mode=0o600)
                (folder / name).write_text(text + "\n")
                sync(folder)
                (folder / name).rename(path)
                _sync_one(self.root)
        return path.read_text().strip()


@contextmanager
def occupy(root: Path) -> Iterator[Home]:
    """Open a home for one server, and clear the scratch folders of servers that have died."""
    home = Home(root, f"run-{secrets.token_hex(8)}")
    for folder in (home.datasets, home.registry, home.scratch.parent):
        folder.mkdir(parents=True, exist_ok=True)
    # The system drops the lock when its holder dies, however it dies.
    with FileLock(home.scratch.with_suffix(".lock")):
        home.scratch.mkdir()
        for folder in home.scratch.parent.glob("run-*/"):
            if folder != home.scratch and folder.is_dir():
                with suppress(Timeout), FileLock(folder.with_suffix(".lock"), timeout=0):
                    _remove_scratch(folder)
        try:
            yield home
        finally:
            _remove_scratch(home.scratch)


def _remove_scratch(folder: Path) -> None:
    remove(folder)
    folder.with_suffix(".lock").unlink(missing_ok=True)


def sync(folder: Path) -> None:
    """Force a folder's contents onto the disk. This can be slow, so it comes before any transaction."""
    for path in (*folder.rglob("*"), folder):
        _sync_one(path)


def place(folder: Path, target: Path) -> None:
    """Move a synced folder to where it belongs. Call it inside the transaction that records it."""
    remove(target)  # Only a crash between an earlier rename and its record can have left one.
    if not target.parent.exists():
        target.parent.mkdir()
        _sync_one(target.parent.parent)
    folder.rename(target)
    _sync_one(target.parent)


def remove(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)


def _sync_one(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
