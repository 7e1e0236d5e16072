"""Real fitserve processes on loopback."""

import os
import re
import subprocess
import sys
import time

import httpx
import psutil


def until(condition, timeout_seconds=60):
    """The first true value that `condition` gives. The time limit only keeps a failure from hanging."""
    deadline = time.monotonic() + timeout_seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "The condition never came true."
        time.sleep(0.02)
    return value


def clean_environment():
    return {name: value for name, value in os.environ.items() if not name.startswith("FITSERVE_")}


class Server:
    """Runs in `folder`, with its home there. Keywords are settings: `workers=2` is FITSERVE_WORKERS=2."""

    def __init__(self, folder, *flags, command=(sys.executable, "-m", "fitserve"), **settings):
        self.folder = folder
        self.home = folder / "fitserve-data"
        self.command = [*command, "serve", "--port", "0", *flags]
        self.settings = {f"FITSERVE_{name.upper()}": str(value) for name, value in settings.items()}

    def __enter__(self):
        with (self.folder / "server.log").open("w") as log:
            self.process = psutil.Popen(
                self.command,
                cwd=self.folder,
                env=clean_environment() | self.settings,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        try:
            self.url = until(self._announced_address)[1]
        except BaseException:
            self.process.terminate()
            raise
        self.client = httpx.Client(base_url=self.url, timeout=120, trust_env=False)
        return self

    def __exit__(self, *_):
        self.client.close()
        if self.process.poll() is None:
            self.process.terminate()
        self.process.wait(60)

    @property
    def log(self):
        return (self.folder / "server.log").read_text()

    def _announced_address(self):
        assert self.process.poll() is None, self.log
        return re.search(r"is ready at (http://\S+)", self.log)
