"""Keeps this process's counts in the folder that `/metrics` adds up, which systemd or a cleaner may empty.

prometheus-client goes on counting in a mapped file that has lost its name. So the files are opened once, at
the start, and from then on no request needs the folder. A copy stands in for a file that has been removed.
"""

import asyncio
import errno
import os
import stat
import tempfile
import threading
from contextlib import suppress
from pathlib import Path

from service.api.metrics import open_series, publish_counts

REFRESH_SECONDS = 0.2


class MetricFiles:
    def __init__(self) -> None:
        self._folder = Path(os.environ["PROMETHEUS_MULTIPROC_DIR"])
        self._lock = threading.Lock()  # An older copy must not replace a newer, or a counter would fall.
        self._make_folder()
        open_series()
        self._files = {path: path.open("rb", 0) for path in self._folder.glob(f"*_{os.getpid()}.db")}

    def restore(self) -> None:
        """Raises `OSError` if the folder can't be put back."""
        with self._lock:
            for path, file in self._files.items():
                if os.fstat(file.fileno()).st_nlink == 0:
                    self._make_folder()
                    file.seek(0)
                    with tempfile.TemporaryDirectory(dir=self._folder) as aside:
                        Path(aside, "copy").write_bytes(file.read())
                        Path(aside, "copy").replace(path)

    async def keep_restored(self) -> None:
        """For the scrapes that other processes answer."""
        while True:
            await asyncio.sleep(REFRESH_SECONDS)
            with suppress(OSError):  # `/readyz` reports it.
                publish_counts()
                self.restore()

    def close(self) -> None:
        publish_counts()
        for file in self._files.values():
            file.close()

    def _make_folder(self) -> None:
        with suppress(FileExistsError):
            self._folder.mkdir(mode=0o700)
        found = self._folder.lstat()  # Anyone may take a free name in /dev/shm.
        if not stat.S_ISDIR(found.st_mode) or found.st_uid != os.geteuid():
            raise OSError(errno.EACCES, os.strerror(errno.EACCES), str(self._folder))
