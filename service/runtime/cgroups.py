"""The memory limits that Linux's control groups put on this process."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

MEMBERSHIP = Path("/proc/self/cgroup")
MOUNT = Path("/sys/fs/cgroup")


@dataclass(frozen=True)
class MemoryLimit:
    folder: Path
    size_bytes: int
    kills_all: bool
    """Whether Linux ends the whole group when it is reached, as Kubernetes asks. Only version 2 can."""

    def used_bytes(self) -> int:
        """Under version 2, without the cache of files, which Linux drops before it ends anything."""
        with suppress(OSError):
            stat = dict(line.split() for line in (self.folder / "memory.stat").read_text().splitlines())
            return int(stat["anon"]) + int(stat["shmem"])
        return 0


def list_memory_limits() -> Iterator[MemoryLimit]:
    """Of the process's own group and each one above it. A container may see only the last, at the mount."""
    for mount, group, file in _list_hierarchies():
        kills_all = False
        for folder in (mount / own.relative_to("/") for own in (group, *group.parents)):
            kills_all = kills_all or _read_number(folder / "memory.oom.group") == 1
            if size := _read_number(folder / file):
                yield MemoryLimit(folder, size, kills_all)


def _list_hierarchies() -> Iterator[tuple[Path, PurePosixPath, str]]:
    with suppress(OSError):
        for line in MEMBERSHIP.read_text().splitlines():
            _, controllers, group = line.split(":", 2)
            if not controllers:
                yield MOUNT, PurePosixPath(group), "memory.max"
            elif "memory" in controllers.split(","):
                yield MOUNT / "memory", PurePosixPath(group), "memory.limit_in_bytes"


def _read_number(path: Path) -> int | None:
    with suppress(OSError, ValueError):  # No limit is written `max`.
        return int(path.read_text())
    return None
