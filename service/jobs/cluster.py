"""A Dask cluster as the workers of one job. This is the one module that imports `distributed`.

Workers read the table from the shared home, and keep its blocks. A pass sends them a function and brings back
one result a chunk, which the job combines in the same order as threads would. When a worker dies, Dask
loads its blocks again elsewhere.
"""

import asyncio
import logging
import os
import pickle
import secrets
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, wait
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from importlib import metadata
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

import cloudpickle
import distributed
from distributed.comm import CommClosedError

from models.compute.block import Block
from models.compute.workers import Chunk, Held, Threads
from models.errors import FitserveError
from service.errors import ClusterUnavailableError
from service.jobs.cluster_tasks import load_shard, run_on_items, run_on_shard

T = TypeVar("T")
S = TypeVar("S")

logger = logging.getLogger(__name__)

MOST_CHUNKS_A_TASK = 8
"""About 256 MB of blocks: enough to hide Dask's cost a task, and few enough to spill, or to cancel, promptly."""
TASKS_AHEAD_A_THREAD = 8
TICK_SECONDS = 0.2

_REMEDY = "Check the cluster, or unset FITSERVE_DASK_SCHEDULER to work on this machine."


@dataclass
class Traffic:
    passes: int = 0
    sent_bytes: int = 0
    received_bytes: int = 0


class Cluster:
    def __init__(self, client: Any, patience_seconds: float) -> None:
        self.client, self.traffic = client, Traffic()
        self._patience_seconds = patience_seconds

    def spread(self, local: Threads) -> "ClusterWorkers":
        return ClusterWorkers(self, local, self.count_threads(local.tick))

    def count_threads(self, tick: Callable[[], None]) -> int:
        """Waits a while for there to be any."""
        deadline = time.monotonic() + self._patience_seconds
        while not (threads := sum(self.client.nthreads().values())):
            if time.monotonic() > deadline:
                raise ClusterUnavailableError(
                    f"The Dask cluster has had no worker for {self._patience_seconds:g} seconds. {_REMEDY}"
                )
            tick()
            time.sleep(TICK_SECONDS)
        return int(threads)

    def submit(self, task: Callable[..., Any], arguments: Sequence[tuple[Any, ...]]) -> list[Any]:
        """The first of each task's `arguments` is its pickled work."""
        self.traffic.sent_bytes += sum(len(own[0]) for own in arguments)
        # A group of their own: Dask runs the tasks of a large group anywhere, and copies the shards to them.
        group = f"{task.__name__}-{secrets.token_hex(16)}"
        keys = [(group, index) for index in range(len(arguments))]
        return list(self.client.map(task, *zip(*arguments, strict=True), key=keys)) if arguments else []


@dataclass(frozen=True)
class ClusterWorkers:
    cluster: Cluster
    local: Threads
    threads: int
    name = "dask"

    def map(self, function: Callable[[S], T], items: Sequence[S]) -> Iterator[T]:
        return self.run(run_on_items, ((cloudpickle.dumps((function, own)),) for own in self._share(items)))

    def hold(self, chunks: Sequence[Chunk], room: int) -> Held:
        self.cluster.traffic.passes += 1
        loading = [(cloudpickle.dumps(own),) for own in self._share(chunks)]
        return HeldShards(self, self.cluster.submit(load_shard, loading))

    def run(self, task: Callable[..., bytes], arguments: Iterable[tuple[Any, ...]]) -> Iterator[Any]:
        """The results of the tasks, in order. Only so many run ahead, so that results don't pile up."""
        traffic, rest, ahead = self.cluster.traffic, iter(arguments), TASKS_AHEAD_A_THREAD * self.threads
        traffic.passes += 1
        waiting = deque[Any]()
        while True:
            if len(waiting) <= ahead // 2:
                waiting += self.cluster.submit(task, list(islice(rest, ahead - len(waiting))))
            if not waiting:
                return
            for reply in self._gather([waiting.popleft() for _ in range(min(self.threads, len(waiting)))]):
                traffic.received_bytes += len(reply)
                if isinstance(results := pickle.loads(reply), FitserveError):
                    raise results
                yield from results

    def _gather(self, futures: list[Any]) -> list[bytes]:
        client = self.cluster.client
        # Not the blocking call, which would wait for ever on a cluster that has lost all its workers.
        gathering = client.gather(futures, asynchronous=True)
        done = asyncio.run_coroutine_threadsafe(gathering, client.loop.asyncio_loop)
        try:
            while True:
                self.local.tick()
                if wait([done], TICK_SECONDS).done:
                    return list(done.result())
                self.cluster.count_threads(self.local.tick)
        finally:
            done.cancel()

    def _share(self, items: Sequence[S]) -> list[Sequence[S]]:
        """Into even runs, as many for each thread."""
        rounds = -(-len(items) // (MOST_CHUNKS_A_TASK * self.threads))
        tasks = min(len(items), rounds * self.threads)
        return [items[len(items) * task // tasks : len(items) * (task + 1) // tasks] for task in range(tasks)]


@dataclass(frozen=True)
class HeldShards:
    workers: ClusterWorkers
    shards: list[Any]
    """Futures. Dask frees the blocks when these go."""

    def map(self, function: Callable[[Iterable[Block]], T]) -> Iterator[T]:
        work = cloudpickle.dumps(function)
        return self.workers.run(run_on_shard, ((work, shard) for shard in self.shards))


@contextmanager
def connect(address: str, patience_seconds: float, folder: Path) -> Iterator[Cluster]:
    """`folder` is the table's, which every worker must be able to read."""
    try:
        client = distributed.Client(address, timeout=patience_seconds, set_as_default=False, name="fitserve")
    except (OSError, ValueError, RuntimeError, TimeoutError) as error:
        raise ClusterUnavailableError(
            f"The Dask scheduler at {address} can't be reached: {type(error).__name__}. {_REMEDY}"
        ) from None
    cluster = Cluster(client, patience_seconds)
    try:
        _check_workers(client, folder)
        yield cluster
        logger.info("Used the cluster: %s", cluster.traffic, extra=vars(cluster.traffic))
    except distributed.KilledWorker:
        raise ClusterUnavailableError(
            "Dask workers kept dying on this job, most likely for lack of memory. Add workers or memory."
        ) from None
    except Exception as error:
        if not isinstance(error, CancelledError | CommClosedError) and client.status == "running":
            raise
        raise ClusterUnavailableError(
            f"The Dask scheduler at {address} stopped answering. {_REMEDY}"
        ) from None
    finally:
        with suppress(OSError, TimeoutError):
            client.close()


def _check_workers(client: Any, folder: Path) -> None:
    """With functions of the standard library, which run even where fitserve is not installed."""
    own = metadata.version("fitserve")
    for worker, found in client.run(metadata.version, "fitserve", on_error="return").items():
        if isinstance(found, str | metadata.PackageNotFoundError) and found != own:
            raise ClusterUnavailableError(
                f"The Dask worker at {worker} lacks fitserve {own}. Install that release on the whole cluster."
            )
    for worker, found in client.run(os.access, str(folder), os.R_OK, on_error="return").items():
        if found is False:
            raise ClusterUnavailableError(
                f"The Dask worker at {worker} can't read the home. Mount it there, at the same path."
            )
