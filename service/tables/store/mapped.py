"""A stored table for a job that reads it many times over."""

from __future__ import annotations

from pathlib import Path

from service.deferred import pl
from service.tables.store import files
from service.tables.store.table import StoredTable

MOST_KEPT = 20_000
"""Columns of parts. Each costs about 2 KB of private memory, and at most one of the system's 65,530 maps."""


class MappedTable(StoredTable):
    """Its parts stay mapped, so a further pass copies nothing. The system may drop their pages at any time.

    A disk that fails under a map ends the process, so it is for workers alone. It is pickled as a plain
    `StoredTable`, since Dask counts mapped pages against a worker's memory.
    """

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self._kept: dict[tuple[int, str], pl.Series] = {}

    def _read_part(self, part: int, fields: list[str]) -> pl.DataFrame:
        found = {field: self._kept.get((part, field)) for field in fields}
        if absent := [field for field, own in found.items() if own is None]:
            mapped = self._map(part, absent).to_dict()
            found |= mapped
            if len(self._kept) < MOST_KEPT:
                self._kept |= {(part, field): own for field, own in mapped.items() if own.dtype == pl.Float64}
        return pl.DataFrame(list(found.values()))

    def _map(self, part: int, fields: list[str]) -> pl.DataFrame:
        import pyarrow as pa  # A process that only predicts can do without it.

        try:
            with pa.memory_map(str(files.part_path(self.folder, part))) as file:
                columns = pa.ipc.open_file(file).read_all().select(fields)
            columns.validate(full=True)
            return pl.DataFrame(columns)
        except (OSError, KeyError, pa.ArrowException) as error:
            raise files.unreadable() from error
