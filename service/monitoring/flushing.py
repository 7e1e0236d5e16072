"""Asking every API process on a home, whichever replica it is of, to write what it has buffered.

Each holds a lock on `scratch/RUN/writer-TOKEN` while it lives. To ask, make `writer-TOKEN.ANY` beside it:
the writer deletes that once the rows that it had by then are on the disk. No clocks are compared.
"""

import fcntl
import secrets
import time
from contextlib import suppress
from pathlib import Path

from service.registry.home import Home

PATIENCE_SECONDS = 10
POLL_SECONDS = 0.005


class Writer:
    """One process's end."""

    def __init__(self, home: Home) -> None:
        server = Path(home.run).parts[0]  # A child's run is a folder within its server's.
        self._path = home.root / "scratch" / server / f"writer-{secrets.token_hex(8)}"
        self._file = self._path.open("wb")
        fcntl.flock(self._file, fcntl.LOCK_EX)

    def requests(self) -> list[Path]:
        return list(self._path.parent.glob(f"{self._path.name}.*"))

    def close(self) -> None:
        self._path.unlink(missing_ok=True)
        self._file.close()


def flush_all(home: Home) -> bool:
    """Whether every prediction that was answered before this call is now in its log, or counted as dropped."""
    writers = [path for path in home.root.glob("scratch/run-*/writer-*") if not path.suffix]
    asked = [writer.with_suffix(f".{secrets.token_hex(8)}") for writer in writers if _is_alive(writer)]
    deadline = time.monotonic() + PATIENCE_SECONDS
    try:
        for request in asked:
            with suppress(FileNotFoundError):  # Its server has just stopped.
                request.touch()
        while any(request.exists() and _is_alive(request.with_suffix("")) for request in asked):
            if time.monotonic() > deadline:
                return False
            time.sleep(POLL_SECONDS)
        return True
    except OSError:
        return False
    finally:
        for request in asked:
            with suppress(OSError):
                request.unlink()


def _is_alive(writer: Path) -> bool:
    try:
        with writer.open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except FileNotFoundError:
        pass
    return False
