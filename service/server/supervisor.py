"""The parent process of `serve` and `worker`: it prepares the home, then keeps its children running."""

import ctypes
import logging
import math
import secrets
import signal
import socket
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import count
from multiprocessing.connection import wait
from multiprocessing.process import BaseProcess
from multiprocessing.sharedctypes import RawValue

from sqlalchemy.exc import SQLAlchemyError

from service.errors import StartupError
from service.jobs import leases
from service.jobs.container import Container
from service.jobs.watchdog import Watchdog
from service.registry.catalog import Catalog
from service.registry.home import Home, occupy, remove
from service.registry.startup import open_catalog, prepare, read_revision, reporting, start_lock
from service.runtime.logs import configure_logging
from service.runtime.processes import lower_priority, start_child
from service.runtime.signals import Bell, Signals
from service.runtime.standby import Standby
from service.server.banner import banner, worker_banner
from service.server.children import run_api, run_worker
from service.server.demand import Demand
from service.server.housekeeping import run_housekeeping, run_log_upkeep
from service.server.launch import limit_blas
from service.settings import Settings, misspelt_variables

logger = logging.getLogger(__name__)

EXIT_SECONDS = 5
"""What a child has to exit, beyond the time that its requests get."""
RESTART_SECONDS = 1
BACKLOG = 2048


def supervise(settings: Settings, first_api: Standby | None) -> None:
    """Run until SIGINT or SIGTERM. With no `first_api` it only takes jobs."""
    limit_blas()
    configure_logging(settings)
    for given, meant in misspelt_variables().items():
        logger.warning("%s is not a setting, and is ignored. Did you mean %s?", given, meant)
    with ExitStack() as stack:
        listener = stack.enter_context(_listen(settings)) if first_api else None
        # One bell for each API process, for each worker, and for the supervisor if it starts those on need.
        bells = [Bell() for _ in range(settings.train_workers + (settings.workers + 1 if first_api else 0))]
        signals = Signals(bells, first_api.stamp) if first_api else Signals(bells)
        with reporting(f"Can't open the home {settings.home} and its catalog"):
            with open_catalog(settings) as found:
                read_revision(found)  # Refuses a newer home before anything in it is made, locked or swept.
            home = stack.enter_context(occupy(settings.home))
            # The last connection to close folds SQLite's log into the one file.
            catalog = stack.enter_context(closing(Catalog(settings, home, signals)))
            with start_lock(home):
                prepare(catalog)
                made_key = _make_key(settings, home) if first_api else None
            home.metrics.mkdir(mode=0o700)
        greeting = (
            banner(settings, listener.getsockname()[1], made_key) if listener else worker_banner(settings)
        )
        if made_key:
            settings = Settings(**{**dict(settings), "admin_keys": made_key})
        for upkeep in (run_housekeeping, run_log_upkeep):
            threading.Thread(target=upkeep, args=(settings, catalog), daemon=True).start()
        Supervisor(settings, catalog, listener).run(first_api, lambda: print(greeting, flush=True))


def _listen(settings: Settings) -> socket.socket:
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        return socket.create_server((settings.host, settings.port), family=family, backlog=BACKLOG)
    except OSError as error:
        raise StartupError(
            f"Can't listen on {settings.host}, port {settings.port}: {error.strerror}. "
            "Choose another --port or --host."
        ) from None


def _make_key(settings: Settings, home: Home) -> str | None:
    """A server that others can reach is never open by accident."""
    if settings.has_keys or settings.no_auth or settings.is_loopback:
        return None
    if key := home.read_or_make("admin.key", secrets.token_urlsafe(32)):
        return key
    raise StartupError(f"{home.root / 'admin.key'} is empty. Delete it to have a new key made.")


@dataclass
class Child:
    process: BaseProcess
    home: Home
    bell: Bell
    watchdog: Watchdog | None
    """Only a worker has one."""
    started: float = field(default_factory=time.monotonic)


class Supervisor:
    """Beside an API, workers start when there are jobs for them and exit when idle. Without one, they all stay."""

    def __init__(self, settings: Settings, catalog: Catalog, listener: socket.socket | None) -> None:
        self._settings = settings
        self._catalog = catalog
        self._listener = listener
        self._container = Container()
        self._children: list[Child] = []
        self._numbers = count(1)
        self._ready = Bell()
        self._stop = Bell()

    def run(self, first_api: Standby | None, on_ready: Callable[[], None]) -> None:
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: self._stop.ring())
        workers = self._settings.train_workers
        try:
            if first_api:
                own_bell, first_bell, *other_bells = self._catalog.signals.bells[workers:]
                self._start_api(first_bell, first_api)
                for bell in other_bells:
                    self._start_api(bell)
            else:
                self._start_workers(workers)
                self._ready.ring()
            woken = self._wait(self._ready)
            if self._stop in woken:
                return
            if self._ready not in woken:
                raise StartupError("A process of the server ended as it started. Its log is above.")
            on_ready()
            self._keep_running(Demand(self._catalog, own_bell) if first_api and workers else None)
        finally:
            self._shut_down()

    def _keep_running(self, demand: Demand | None) -> None:
        while self._stop not in self._wait(*([demand.counted] if demand else [])):
            for child in [child for child in self._children if not child.process.is_alive()]:
                self._bury(child)
                if not child.watchdog:
                    self._start_api(child.bell)
                elif not demand:
                    self._start_worker(child.bell)
            if demand:
                self._meet(demand)

    def _meet(self, demand: Demand) -> None:
        """Predictions go on without workers, so one that can't be started doesn't end the server."""
        try:
            self._start_workers(demand.take())
        except OSError as error:
            logger.error(
                "Can't start a worker, so jobs stay queued: %s. Check the limits on processes and memory, "
                "and that the folder in which the server was started still exists.",
                error,
            )
            time.sleep(RESTART_SECONDS)

    def _wait(self, *bells: Bell) -> list[object]:
        """Until a child ends, a bell rings or it is time to stop."""
        sentinels = [child.process.sentinel for child in self._children]
        return wait([*sentinels, self._stop, *bells])  # type: ignore[list-item, return-value]

    def _start_api(self, bell: Bell, standby: Standby | None = None) -> None:
        assert self._listener
        home, signals, metrics = self._next_home(), self._catalog.signals, str(self._catalog.home.metrics)
        work = partial(run_api, self._settings, home, signals, bell, metrics, self._listener, self._ready)
        process = standby.run(work) if standby else start_child(work)
        self._children.append(Child(process, home, bell, None))

    def _start_workers(self, wanted: int) -> None:
        """Until there are so many, or as many as are allowed."""
        taken = [child.bell for child in self._children if child.watchdog]
        free = [
            own for own in self._catalog.signals.bells[: self._settings.train_workers] if own not in taken
        ]
        for bell in free[: max(0, wanted - len(taken))]:
            self._start_worker(bell)

    def _start_worker(self, bell: Bell) -> None:
        home, job_number = self._next_home(), RawValue(ctypes.c_int64)
        idle_seconds = self._settings.worker_idle_seconds if self._listener else math.inf
        process = start_child(
            partial(run_worker, self._settings, home, self._catalog.signals, bell, job_number, idle_seconds)
        )
        assert process.pid
        with suppress(ProcessLookupError):
            lower_priority(process.pid)
        watchdog = Watchdog(self._settings, self._catalog, self._container, home.run, process.pid, job_number)
        self._children.append(Child(process, home, bell, watchdog))

    def _next_home(self) -> Home:
        return replace(self._catalog.home, run=f"{self._catalog.home.run}/{next(self._numbers)}")

    def _bury(self, child: Child) -> None:
        """After a child that failed as it started, it waits, so that its successors don't spin."""
        self._children.remove(child)
        status = child.process.exitcode or 0
        if child.watchdog and status == 0:  # It was idle.
            self._clear_up(child, None)
            return
        cause = f"was ended by signal {-status}" if status < 0 else f"exited with status {status}"
        if child.watchdog and child.watchdog.verdict:
            cause = "was ended to stop its job"
        logger.warning("Process %s %s; starting another when it is needed", child.process.pid, cause)
        self._clear_up(child, cause)
        time.sleep(max(0, child.started + RESTART_SECONDS - time.monotonic()))

    def _clear_up(self, child: Child, cause: str | None) -> None:
        remove(child.home.scratch)
        if child.watchdog:
            try:
                leases.release(
                    self._catalog,
                    child.home.run,
                    cause,
                    self._settings.max_job_attempts,
                    child.watchdog.verdict,
                )
            except SQLAlchemyError as error:
                logger.error("Could not hand back a job, which must wait for its lease to end: %s", error)

    def _shut_down(self) -> None:
        if self._listener:
            self._listener.close()
        for child in self._children:
            child.process.terminate()
        deadline = time.monotonic() + self._settings.drain_seconds + EXIT_SECONDS
        # Workers first, so that other servers can take their jobs while this one drains.
        for child in sorted(self._children, key=lambda child: child.watchdog is None):
            child.process.join(max(0, deadline - time.monotonic()))
            if child.process.is_alive():
                logger.warning("Process %s did not stop in time, and is killed", child.process.pid)
                child.process.kill()
            child.process.join()
            self._clear_up(child, None)
