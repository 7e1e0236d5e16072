"""Real fitserve processes on loopback."""

import os
import re
import socket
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


def is_gone(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def run_command(*arguments, **settings):
    command = [sys.executable, "-m", "fitserve", *map(str, arguments)]
    return subprocess.run(
        command, env=clean_environment() | as_variables(settings), capture_output=True, text=True, timeout=120
    )


def as_variables(settings):
    return {f"FITSERVE_{name.upper()}": str(value) for name, value in settings.items() if value is not None}


def clean_environment():
    """With bytecode cached, since otherwise every process would compile the whole service again."""
    unwanted = ("FITSERVE_", "PROMETHEUS_", "OPENBLAS_NUM_THREADS", "PYTHONDONTWRITEBYTECODE")
    return {name: value for name, value in os.environ.items() if not name.startswith(unwanted)}


class Reachable:
    """A server as its clients see it."""

    def reach(self, url):
        self.url = url
        self.client = httpx.Client(base_url=url, timeout=120, trust_env=False)

    def connect(self):
        """A bare socket, for requests that no client would send."""
        return socket.create_connection((self.client.base_url.host, self.client.base_url.port), timeout=60)


class Server(Reachable):
    """Runs in `folder`, with its home there. Keywords are settings: `workers=2` is FITSERVE_WORKERS=2."""

    start_seconds = 60

    def __init__(self, folder, *flags, command=(sys.executable, "-m", "fitserve"), **settings):
        self.folder = folder
        self.home = folder / "fitserve-data"
        self.command = [*command, "serve", "--port", "0", *flags]
        self.folder.mkdir(exist_ok=True)
        self.settings = as_variables(settings)

    def launch(self):
        """Start the process, without waiting for it to be ready."""
        with (self.folder / "server.log").open("w") as log:
            self.process = psutil.Popen(
                self.command,
                cwd=self.folder,
                env=clean_environment() | self.settings,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )

    def __enter__(self):
        self.launch()
        return self.wait_until_ready()

    def wait_until_ready(self):
        try:
            self.reach(until(self._announced_address, self.start_seconds)[1])
        except BaseException:
            if self.process.poll() is None:
                self.process.terminate()
            raise
        return self

    def __exit__(self, *_):
        self.client.close()
        if self.process.poll() is None:
            self.process.terminate()
        self.process.wait(60)

    @property
    def log(self):
        return (self.folder / "server.log").read_text()

    @property
    def workers(self):
        """The training workers, which are the children that run at a lower priority."""
        children = [child for child in self.process.children() if not is_gone(child)]
        return [child for child in children if child.nice() > self.process.nice()]

    def _announced_address(self):
        assert self.process.poll() is None, self.log
        return re.search(r"is ready at (http://\S+)", self.log)


class Worker(Server):
    """`fitserve worker`."""

    def __init__(self, folder, **settings):
        super().__init__(folder, **settings)
        self.command = [sys.executable, "-m", "fitserve", "worker", "--train-workers", "1"]

    def __enter__(self):
        self.launch()
        until(lambda: self.process.poll() is not None or "is taking jobs" in self.log)
        return self

    def __exit__(self, *_):
        self.process.terminate()
        self.process.wait(60)
