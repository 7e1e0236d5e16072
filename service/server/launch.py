"""The first step of a server, taken before the command line is read or any library is imported."""

import os
from contextlib import closing

from service.runtime.standby import Standby


def launch_api() -> closing[Standby]:
    """It may import nothing that needs the home, as prometheus-client does."""
    limit_blas()
    return closing(Standby("service.serving.cache"))


def limit_blas() -> None:
    """In each child it would start a thread for each core of the host, whatever a container allows."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
