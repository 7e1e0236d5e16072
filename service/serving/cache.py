"""The versions that this process has loaded, and what each name last meant."""

import asyncio
from contextlib import suppress

from anyio import CapacityLimiter, to_thread
from cachetools import LRUCache
from sqlalchemy.exc import SQLAlchemyError

from service.errors import DamagedModelError, NotFoundError
from service.registry.catalog import Catalog
from service.registry.model_files import ModelFile, load_model
from service.registry.versions import Versions
from service.runtime.signals import RECHECK_SECONDS
from service.serving.served import Served

# What a loaded version costs beside its arrays.
OVERHEAD_BYTES = 20_000
MOST_THREADS = 16


class ModelCache:
    """Used from the event loop alone. While nothing changes, `get` costs one read of shared memory."""

    def __init__(self, catalog: Catalog, size_bytes: int) -> None:
        self._catalog = catalog
        self._versions = Versions(catalog)
        self._stamp = catalog.signals.registry_stamp
        self._meanings: dict[tuple[str, str | None], tuple[int, ModelFile]] = {}
        self._generation: int | None = None
        # Of its own, so that writers who wait for the catalog can't keep a prediction waiting.
        self._threads = CapacityLimiter(MOST_THREADS)
        self._loading: dict[ModelFile, asyncio.Task[Served]] = {}
        # A model that is larger than the whole cache must still be served.
        self._loaded: LRUCache[ModelFile, Served] = LRUCache(
            size_bytes, lambda served: min(size_bytes, served.nbytes + OVERHEAD_BYTES)
        )

    @property
    def count(self) -> int:
        return len(self._loaded)

    async def get(self, model: str, ref: str | None) -> Served:
        stamp, file = self._meanings.get((model, ref), (None, None))
        if file is None or stamp != self._stamp.value:
            file = await self._look_up(model, ref)
        while True:
            try:
                return self._loaded.get(file) or await self._load(file)
            except DamagedModelError:
                # The file may only have been deleted since the look-up.
                if file == (file := await self._look_up(model, ref)):
                    raise

    async def follow_catalog(self) -> None:
        """Notice what other servers change, and what a process committed just before it died."""
        while True:
            with suppress(SQLAlchemyError):
                generation = await to_thread.run_sync(self._catalog.generation, limiter=self._threads)
                if generation != self._generation:
                    self._generation = generation
                    self._catalog.signals.registry_changed()
            await asyncio.sleep(RECHECK_SECONDS)

    async def _look_up(self, model: str, ref: str | None) -> ModelFile:
        key = (model, ref)
        stamp = self._stamp.value  # Read first, so that a change during the look-up causes another.
        try:
            file = await to_thread.run_sync(self._versions.find_file, model, ref, limiter=self._threads)
        except NotFoundError:
            self._meanings.pop(key, None)
            raise
        except SQLAlchemyError:
            if key not in self._meanings:
                raise
            # The name keeps its last meaning, until `follow_catalog` finds the catalog answering.
            file, self._generation = self._meanings[key][1], None
        self._meanings[key] = (stamp, file)
        return file

    async def _load(self, file: ModelFile) -> Served:
        """Requests that come while a version loads share the one load."""
        if file not in self._loading:
            self._loading[file] = asyncio.create_task(self._read(file))
        return await asyncio.shield(self._loading[file])

    async def _read(self, file: ModelFile) -> Served:
        try:
            served = await to_thread.run_sync(
                lambda: Served(file, load_model(self._catalog.home, file)), limiter=self._threads
            )
            self._loaded[file] = served
            return served
        finally:
            del self._loading[file]
