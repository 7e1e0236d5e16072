"""Where the supervisor's children begin. Each imports only its own half of the service."""

import ctypes
import os
import socket
from importlib import import_module

from service.registry.catalog import Catalog
from service.registry.home import Home
from service.runtime.logs import configure_logging
from service.runtime.processes import importing
from service.runtime.signals import Bell, Signals
from service.settings import Settings

NEEDED_BY_JOBS = ("polars", "scipy.linalg", "scipy.sparse", "scipy.special")
"""Otherwise imported on first use. A new worker is often ready before its job's table is."""


def run_api(
    settings: Settings,
    home: Home,
    signals: Signals,
    bell: Bell,
    metrics: str,
    listener: socket.socket,
    ready: Bell,
) -> None:
    configure_logging(settings)
    # prometheus-client reads this as it is imported, and then adds up the API processes' counts.
    os.environ["PROMETHEUS_MULTIPROC_DIR"] = metrics
    with importing():
        from service.app import serve

    serve(settings, Catalog(settings, home, signals), bell, listener, ready.ring)


def run_worker(
    settings: Settings,
    home: Home,
    signals: Signals,
    bell: Bell,
    job_number: ctypes.c_int64,
    idle_seconds: float,
) -> None:
    configure_logging(settings)
    with importing():
        from service.jobs.worker import Worker

        for module in NEEDED_BY_JOBS:
            import_module(module)
    Worker(settings, Catalog(settings, home, signals), bell, job_number).run(idle_seconds)
