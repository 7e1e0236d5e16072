"""The folder that holds everything that the service stores, and the way that files get into it."""

import errno
import os
import secrets
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout
from zlib_ng.zlib_ng import crc32

RESERVE_BYTES = 8 * 2**20
NEARLY_FULL_BYTES = 2**20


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
    def logs(self) -> Path:
        return self.root / "logs"

    @property
    def scratch(self) -> Path:
        return self.root / "scratch" / self.run

    @property
    def metrics(self) -> Path:
        """Off the disk, because these files are mapped, and a write to one on a full disk kills the writer."""
        return Path("/dev/shm" if sys.platform == "linux" else tempfile.gettempdir(), f"fitserve-{self.run}")

    @property
    def _reserve(self) -> Path:
        """Room that is held back for the catalog, since even a deletion has to be written down."""
        return self.root / "scratch" / "reserve"

    def dataset(self, dataset_id: str) -> Path:
        return self.datasets / dataset_id

    def version(self, model: str, version: int) -> Path:
        return self.registry / model / str(version)

    def log(self, log_id: str) -> Path:
        return self.logs / log_id

    def make_aside(self) -> Path:
        """A new folder on the home's file system, so that a rename can move its contents into place."""
        self.require_room()
        folder = self.scratch / secrets.token_hex(8)
        folder.mkdir()
        return folder

    def require_room(self, size_bytes: int = 0) -> None:
        """Raises `OSError` unless the reserve is in place, and so much more can be written."""
        missing = 0 if self._reserve.exists() else RESERVE_BYTES
        if shutil.disk_usage(self.root).free < size_bytes + missing + NEARLY_FULL_BYTES:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(self.root))
        self.scratch.mkdir(exist_ok=True)
        if missing:
            draft = self.scratch / secrets.token_hex(8)
            try:
                draft.write_bytes(os.urandom(missing))  # A file system may compress zeros to nothing.
                draft.replace(self._reserve)
            finally:
                draft.unlink(missing_ok=True)

    def make_room_for_catalog(self) -> None:
        """Give up the reserve if the disk is full. Nothing new is then stored until it can be put back."""
        with suppress(OSError):
            if shutil.disk_usage(self.root).free < NEARLY_FULL_BYTES:
                self._reserve.unlink(missing_ok=True)

    def clear_dead_runs(self) -> None:
        """Remove the scratch folders of servers that have died."""
        for folder in self.scratch.parent.glob("run-*/"):
            if folder != self.scratch and folder.is_dir():
                with suppress(Timeout), FileLock(folder.with_suffix(".lock"), timeout=0):
                    _remove_run(Home(self.root, folder.name))

    def live_runs(self) -> list[Path]:
        """The scratch folders of the servers that are using this home."""
        self.clear_dead_runs()
        return [folder for folder in self.scratch.parent.glob("run-*/") if folder.is_dir()]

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
                sync_one(self.root)
        return path.read_text().strip()


@contextmanager
def occupy(root: Path) -> Iterator[Home]:
    """Open a home for one server, and clear the scratch folders of servers that have died."""
    home = Home(root, f"run-{secrets.token_hex(8)}")
    home.make_room_for_catalog()
    for folder in (home.datasets, home.registry, home.scratch.parent):
        folder.mkdir(parents=True, exist_ok=True)
    # The system drops the lock when its holder dies, however it dies.
    with FileLock(home.scratch.with_suffix(".lock")):
        home.clear_dead_runs()
        home.scratch.mkdir()
        with suppress(OSError):  # With a full disk it can still predict, and delete.
            home.require_room()
        try:
            yield home
        finally:
            _remove_run(home)


def _remove_run(home: Home) -> None:
    remove(home.metrics)
    remove(home.scratch)
    home.scratch.with_suffix(".lock").unlink(missing_ok=True)


def checksum_folder(folder: Path) -> str:
    """Of the names and contents of its files. It guards against damage, not forgery, so it can be quick."""
    total = 0
    for path in sorted(folder.iterdir()):
        total = crc32(path.name.encode(), total)
        with path.open("rb") as file:
            while piece := file.read(2**20):
                total = crc32(piece, total)
    return f"crc32:{total:08x}"


def sync(folder: Path) -> None:
    """Force a folder's contents onto the disk. This can be slow, so it comes before any transaction."""
    for path in (*folder.rglob("*"), folder):
        sync_one(path)


def place(folder: Path, target: Path) -> None:
    """Move a synced folder to where it belongs. Call it inside the transaction that records it.

    It replaces nothing, so a process that stalled and lost its transaction can do no harm here.
    """
    if not target.parent.exists():
        target.parent.mkdir()
        sync_one(target.parent.parent)
    folder.rename(target)
    sync_one(target.parent)


def remove(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)


def sync_one(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
