"""What every child process has in common."""

import logging
import multiprocessing
import os
import signal
import threading

SPAWN = multiprocessing.get_context("spawn")
BACKGROUND_NICENESS = 10


def configure_logging(level: str) -> None:
    logging.basicConfig(level=level.upper(), format="%(asctime)s %(levelname)s %(message)s")
    for chatty in ("alembic", "uvicorn.error", "filelock"):
        logging.getLogger(chatty).setLevel(logging.WARNING)
    logging.getLogger("python_multipart").setLevel(logging.ERROR)  # The client is told of a bad form.


def become_child(log_level: str) -> None:
    """Leave Ctrl-C to the parent, and never outlive it."""
    configure_logging(log_level)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def lower_priority(pid: int) -> None:
    """On Linux this reaches only the main thread and those that it starts later, so call it early."""
    os.setpriority(os.PRIO_PROCESS, pid, max(BACKGROUND_NICENESS, os.getpriority(os.PRIO_PROCESS, 0)))


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
