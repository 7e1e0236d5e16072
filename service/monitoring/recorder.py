"""An API process's logging: which models want it, and the thread that writes what their requests leave."""

import logging
import threading
import time
from collections import Counter as Tally
from collections import defaultdict
from contextlib import suppress

from anyio import CapacityLimiter, to_thread
from cachetools import LRUCache
from prometheus_client import Counter
from sqlalchemy.exc import SQLAlchemyError

from models.errors import FitserveError
from models.fitted.model import Model
from service.errors import NotFoundError
from service.monitoring.buffer import Backlog, Buffer, Tap
from service.monitoring.flushing import Writer
from service.monitoring.ids import IdMaker
from service.registry.catalog import Catalog
from service.registry.model_files import ModelFile, load_model
from service.registry.monitors import Monitor, Monitors, read_monitor
from service.registry.versions import Versions
from service.serving.served import Served

logger = logging.getLogger(__name__)

FLUSH_SECONDS = 1
TICK_SECONDS = 0.05
"""How soon the thread notices that someone waits for its rows."""
COMPLAINT_SECONDS = 60
MOST_SHADOWS = 16
MOST_THREADS = 8

_logged = Counter("fitserve_logged_rows", "Rows written to a model's log.", ["model"])
_dropped = Counter("fitserve_log_dropped_rows", "Rows lost to a full buffer or disk.", ["model"])
_unscored = Counter(
    "fitserve_shadow_failed_rows", "Logged rows that the shadow didn't answer for.", ["model"]
)


class Recorder:
    def __init__(self, catalog: Catalog, buffer_bytes: int) -> None:
        self._catalog = catalog
        self._stamp = catalog.signals.registry_stamp
        self._taps: dict[str, tuple[int | None, Tap | None]] = {}
        # Of its own, as the model cache's are.
        self._threads = CapacityLimiter(MOST_THREADS)
        self._buffer = Buffer(buffer_bytes)
        self._id_maker = IdMaker()
        self._starting = threading.Lock()
        self._thread: threading.Thread | None = None
        self._writer: Writer | None = None
        self._is_closing = False
        self._shadows: LRUCache[ModelFile, Model] = LRUCache(MOST_SHADOWS)
        self._missed: defaultdict[str, Tally[str]] = defaultdict(Tally)
        """By log, what the catalog has yet to be told."""
        self._complained: dict[str, float] = {}

    async def tap(self, model: str) -> Tap | None:
        """For a model that exists. While nothing changes, it costs one read of shared memory."""
        stamp, tap = self._taps.get(model, (None, None))
        if stamp != (now := self._stamp.value):
            # Without the catalog the last settings stand. The stamp changes when it answers again.
            with suppress(SQLAlchemyError):
                tap = await to_thread.run_sync(self._look_up, model, limiter=self._threads)
            # Each request that was in flight looks it up, and each tap's rows would get a file of their own.
            if (latest := self._taps.get(model)) and latest[0] == now:
                return latest[1]
            self._taps[model] = now, tap
        return tap

    def close(self) -> None:
        """Writes what is left."""
        self._is_closing = True
        self._buffer.is_filling.set()
        if self._thread:
            self._thread.join()
        if self._writer:
            self._writer.close()

    def _look_up(self, model: str) -> Tap | None:
        with self._catalog.read() as db:
            monitor = read_monitor(db, model)
        if monitor is None:
            return None
        shadow = None
        if monitor.settings.shadow is not None:
            with suppress(NotFoundError):
                shadow = Versions(self._catalog).find_file(model, str(monitor.settings.shadow))
        if monitor.settings.log:
            self._start()
        return Tap(monitor, shadow, self._buffer, self._id_maker)

    def _start(self) -> None:
        """Before any row is buffered, so that whoever asks for a flush knows of this process."""
        with self._starting:
            if self._writer is None:
                with suppress(OSError):  # On a full disk, the thread tries again.
                    self._writer = Writer(self._catalog.home)
            if self._thread is None:
                self._thread = threading.Thread(target=self._run, name="log", daemon=True)
                self._thread.start()

    def _run(self) -> None:
        due, is_last = time.monotonic() + FLUSH_SECONDS, False
        while not is_last:
            is_filling = self._buffer.is_filling.wait(TICK_SECONDS)
            self._buffer.is_filling.clear()
            is_last = self._is_closing
            try:
                self._start()
                requests = self._writer.requests() if self._writer else []
                if is_filling or is_last or requests or time.monotonic() >= due:
                    due = time.monotonic() + FLUSH_SECONDS
                    self._flush()
                for request in requests:
                    request.unlink(missing_ok=True)
            except Exception as error:
                self._complain("Could not flush the logs", error)

    def _flush(self) -> None:
        backlogs, dropped = self._buffer.take()
        for tap, rows in dropped.items():
            self._drop(tap.monitor, rows, "the buffer is full. Raise FITSERVE_LOG_BUFFER_SIZE.")
        for (tap, served), backlog in backlogs.items():
            try:
                self._write(tap, served, backlog)
            except Exception as error:
                self._drop(tap.monitor, len(backlog.ids), error)
        with suppress(SQLAlchemyError):  # The counts then wait for the next flush.
            for log_id, missed in list(self._missed.items()):
                Monitors(self._catalog).count_missed(log_id, missed["dropped"], missed["shadow_failed"])
                del self._missed[log_id]

    def _write(self, tap: Tap, served: Served, backlog: Backlog) -> None:
        # These bring in Polars, which a process that logs nothing can do without.
        from service.monitoring.batches import Batch
        from service.monitoring.log_files import Log
        from service.monitoring.shadow import score_shadow

        monitor, batch = tap.monitor, Batch(tap, served, backlog)
        log, frames = Log(self._catalog.home, monitor), (batch.frame.clear(), batch.frame)
        if monitor.settings.shadow is not None and tap.shadow != batch.served.file and batch.frame.height:
            try:
                if tap.shadow is None:
                    raise NotFoundError(f"There is no version or alias {monitor.settings.shadow!r}.")
                frames = score_shadow(batch, tap.shadow.version, self._load(tap.shadow))
            except Exception as error:
                self._complain(f"The shadow of {monitor.model!r} failed", error)
            if unscored := frames[1].height:
                self._missed[monitor.log_id]["shadow_failed"] += unscored
                _unscored.labels(monitor.model).inc(unscored)
        for frame in frames:
            try:
                if frame.height:
                    log.append("predictions", frame)
                    _logged.labels(monitor.model).inc(frame.height)
            except OSError as error:
                self._count_dropped(monitor, frame.height, error)

    def _load(self, file: ModelFile) -> Model:
        if file not in self._shadows:
            self._shadows[file] = load_model(self._catalog.home, file)
        return self._shadows[file]

    def _drop(self, monitor: Monitor, rows: int, cause: object) -> None:
        """Rows that have yet to be sampled, of which only a share would have been kept."""
        self._count_dropped(monitor, max(1, round(rows * monitor.settings.sample)), cause)

    def _count_dropped(self, monitor: Monitor, rows: int, cause: object) -> None:
        if isinstance(cause, FileNotFoundError) and not self._catalog.home.log(monitor.log_id).exists():
            with suppress(SQLAlchemyError), self._catalog.read() as db:
                if (current := read_monitor(db, monitor.model)) is None or current.log_id != monitor.log_id:
                    return  # The model has been deleted, and its rows go with it.
        self._missed[monitor.log_id]["dropped"] += rows
        _dropped.labels(monitor.model).inc(rows)
        self._complain(f"The log of {monitor.model!r} is dropping rows", cause)

    def _complain(self, what: str, cause: object) -> None:
        if time.monotonic() >= self._complained.get(what, 0):
            self._complained[what] = time.monotonic() + COMPLAINT_SECONDS
            if isinstance(cause, Exception) and not isinstance(cause, OSError | FitserveError):
                logger.error("%s", what, exc_info=cause)  # Its message may quote a cell.
            else:
                logger.warning("%s: %s", what, cause)
