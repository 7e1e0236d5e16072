import itertools

import pytest

from service.tables import ReadLimits, ReadOptions, StoredTable, read_table, store_table
from service.tables.formats import upload
from service.tables.formats.csv import source as csv_source
from service.tables.store import writer


def as_bytes(content):
    return content.encode() if isinstance(content, str) else content


@pytest.fixture(scope="session")
def read():
    """Reads text or bytes in memory; keywords are read options."""

    def read(content, expected=None, limits=None, **options):
        return read_table(as_bytes(content), ReadOptions.parse(options), limits or ReadLimits(), expected)

    return read


@pytest.fixture(scope="session")
def store(tmp_path_factory):
    root, numbers = tmp_path_factory.mktemp("tables"), itertools.count()

    def store(content, expected=None, progress=None, **options):
        folder = root / f"[{next(numbers)}]*"
        source = folder.with_suffix(".upload")
        source.write_bytes(as_bytes(content))
        store_table(source, folder, ReadOptions.parse(options), ReadLimits(), expected, progress)
        return StoredTable(folder)

    return store


@pytest.fixture(scope="session")
def cells():
    return lambda table: {column.name: table.values(column.name, 0, table.rows) for column in table.columns}


@pytest.fixture(scope="session")
def warned():
    return lambda table: {warning.code: warning.message for warning in table.profile.warnings}


@pytest.fixture
def small_blocks(monkeypatch):
    """Makes a file of a few hundred rows take the path of a large one."""
    monkeypatch.setattr(upload, "BLOCK_BYTES", 1024)
    monkeypatch.setattr(csv_source, "SMALL_BYTES", 64)
    monkeypatch.setattr(writer, "PART_ROWS", 128)
