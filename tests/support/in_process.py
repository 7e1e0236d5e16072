"""The service on threads of the test's own process, which starts in a fraction of a real server's time.

It has a real socket, the whole of the middleware, and one worker. It has no supervisor, so nothing holds a
job to its limits or clears the home: tests of those, of logs and of signals use `servers.Server`.
"""

import ctypes
import socket
import threading
from contextlib import ExitStack, closing, contextmanager, suppress

import uvicorn
from typer.testing import CliRunner

from fitserve.cli import app as command
from service.api.services import Services
from service.app import configure_server
from service.jobs.leases import release
from service.jobs.worker import Worker
from service.registry.catalog import Catalog
from service.registry.home import occupy
from service.registry.startup import prepare, start_lock
from service.runtime.signals import Bell, Signals
from service.settings import load_settings
from tests.support.servers import Reachable, as_variables, until


class InProcessServer(Reachable):
    """Has its home in `folder`. Keywords are settings, and `train_workers` is 1 or 0."""

    def __init__(self, folder, **settings):
        self.folder = folder
        self.settings = load_settings({"home": folder / "fitserve-data", "train_workers": 1} | settings)
        self.home = self.settings.home

    def __enter__(self):
        with ExitStack() as stack:
            api_bell, worker_bell = Bell(), _LastBell()
            home = stack.enter_context(occupy(self.home))
            catalog = Catalog(self.settings, home, Signals([api_bell, worker_bell]))
            stack.enter_context(closing(catalog))
            with start_lock(home):
                prepare(catalog)
            if self.settings.train_workers:
                stack.enter_context(_working(self.settings, catalog, worker_bell))
            self.reach(stack.enter_context(_serving(Services(self.settings, catalog, api_bell))))
            stack.enter_context(self.client)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_):
        self._stack.close()


def call_command(*arguments, **settings):
    """`fitserve ARGUMENTS`, for a command that starts no process."""
    words = list(map(str, arguments))
    return CliRunner().invoke(command, words, env=as_variables(settings), catch_exceptions=False)


@contextmanager
def _serving(services):
    # The client must be the one to close an idle connection, or its next request could meet the closing.
    server = uvicorn.Server(configure_server(services, keep_alive_seconds=3600))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        until(lambda: server.started or not thread.is_alive())
        assert server.started
        try:
            yield url
        finally:
            services.waiter.close()
            server.should_exit = True
            until(lambda: not thread.is_alive())


class _LastBell(Bell):
    """A worker runs until its process ends. It clears its bell between jobs, so a thread can end there."""

    thread_to_end = None

    def clear(self):
        if threading.current_thread() is self.thread_to_end:
            raise SystemExit
        super().clear()


@contextmanager
def _working(settings, catalog, bell):
    def work():
        with suppress(SystemExit):
            Worker(settings, catalog, bell, ctypes.c_int64()).run()

    def has_ended():
        release(catalog, catalog.home.run, None, settings.max_job_attempts)  # Stops a job that is running.
        bell.ring()
        return not thread.is_alive()

    thread = threading.Thread(target=work, daemon=True)
    thread.start()
    try:
        yield
    finally:
        bell.thread_to_end = thread
        until(has_ended)
