"""The folder of one model's log, which every process of every replica shares.

lock                 Readers share it. Whoever replaces or deletes files holds it alone. Adding needs none.
predictions/*.parquet, outcomes/*.parquet
                     Each is whole, and never changes. Its name is that of a `Segment`.
*/NAME.replaces      The files that NAME stands in for, a line each. They count as gone from the moment that
                     NAME is there, so a crash in the middle of a merge neither loses nor doubles a row.
"""

import fcntl
import re
import secrets
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from service.registry.home import remove, sync_one

Kind = Literal["predictions", "outcomes"]
KINDS: tuple[Kind, ...] = ("predictions", "outcomes")

_NAME = re.compile(r"(\d+)-(\d+)-(\d+)-(\w+)-([0-9a-f]{8})-[0-9a-f]{8}\.parquet")


@dataclass(frozen=True, order=True)
class Segment:
    """One file. Its name says enough to pass it over without opening it."""

    first: int
    last: int
    """The times of its rows, in microseconds since 1970."""
    rows: int
    shape: str
    """The same for files that can be merged."""
    checksum: str
    path: Path

    @property
    def versions(self) -> list[int]:
        """Of predictions: the one that answered, and any shadow."""
        return list(map(int, self.shape.split("_")[:-1]))

    def is_intact(self) -> bool:
        return _checksum(self.path) == self.checksum


class LogFolder:
    def __init__(self, path: Path) -> None:
        self.path = path

    def create(self) -> None:
        for kind in KINDS:
            (self.path / kind).mkdir(parents=True)
        (self.path / "lock").touch()
        for folder in (self.path, self.path.parent, self.path.parent.parent):
            sync_one(folder)

    def destroy(self) -> None:
        """Renamed first, so that a writer which has yet to hear of it can put nothing back."""
        with suppress(FileNotFoundError):
            remove(self.path.rename(self.path.with_name(f"gone_{secrets.token_hex(8)}")))

    @contextmanager
    def reading(self) -> Iterator[None]:
        """No file goes away meanwhile, unless the model does."""
        with (self.path / "lock").open("rb") as lock:
            fcntl.flock(lock, fcntl.LOCK_SH)
            yield

    @contextmanager
    def rewriting(self, *, wait: bool = True) -> Iterator[None]:
        """Without `wait`, raises `BlockingIOError` if the log is in use."""
        with (self.path / "lock").open("r+b") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
            for note in self.path.glob("*/*.replaces"):
                _finish_replacing(note)
            yield

    def segments(self, kind: Kind) -> list[Segment]:
        """From the oldest. Call it while `reading` or `rewriting`."""
        paths = list((self.path / kind).iterdir())
        gone = {old for note in paths if note.suffix == ".replaces" for old in _replaced_by(note)}
        named = ((_NAME.fullmatch(path.name), path) for path in paths if path not in gone)
        return sorted(Segment(int(m[1]), int(m[2]), int(m[3]), m[4], m[5], path) for m, path in named if m)

    def add(
        self,
        kind: Kind,
        draft: Path,
        span: tuple[int, int],
        rows: int,
        shape: str,
        old: Sequence[Segment] = (),
    ) -> None:
        """Move a file in from `scratch/`, durably. To have it replace `old`, call it while `rewriting`."""
        name = f"{span[0]}-{span[1]}-{rows}-{shape}-{_checksum(draft)}-{secrets.token_hex(4)}.parquet"
        target = self.path / kind / name
        note = target.with_suffix(".replaces")
        sync_one(draft)
        if old:
            note.write_text("\n".join(segment.path.name for segment in old))
            sync_one(note)
            sync_one(target.parent)
        draft.rename(target)
        sync_one(target.parent)
        if old:
            _finish_replacing(note)

    def delete(self, segments: Sequence[Segment]) -> None:
        """Call it while `rewriting`."""
        for segment in segments:
            segment.path.unlink()
        for folder in {segment.path.parent for segment in segments}:
            sync_one(folder)


def _replaced_by(note: Path) -> list[Path]:
    if not note.with_suffix(".parquet").exists():
        return []
    return [note.with_name(name) for name in note.read_text().split()]


def _finish_replacing(note: Path) -> None:
    for path in _replaced_by(note):
        path.unlink(missing_ok=True)
    sync_one(note.parent)
    note.unlink()


def _checksum(path: Path) -> str:
    total = 0
    with path.open("rb") as file:
        while piece := file.read(2**20):
            total = zlib.crc32(piece, total)
    return f"{total:08x}"
