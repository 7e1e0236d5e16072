"""Files to typed tables, and typed tables back to files. Every failure is a `FitserveError`."""

from service.tables.cells import convert_cell
from service.tables.errors import ReadError, ReadLimitError, StoredTableError
from service.tables.extending import NewColumns, extend_table
from service.tables.notices import TableWarning
from service.tables.options import ReadLimits, ReadOptions
from service.tables.profile import ColumnProfile, Profile
from service.tables.reading import read_table, store_table
from service.tables.table import MemoryTable, StoredTable, TypedTable
from service.tables.views import view_as
from service.tables.writing import ContentFormat, stream_table, write_csv_with

__all__ = [
    "ColumnProfile",
    "ContentFormat",
    "MemoryTable",
    "NewColumns",
    "Profile",
    "ReadError",
    "ReadLimitError",
    "ReadLimits",
    "ReadOptions",
    "StoredTable",
    "StoredTableError",
    "TableWarning",
    "TypedTable",
    "convert_cell",
    "extend_table",
    "read_table",
    "store_table",
    "stream_table",
    "view_as",
    "write_csv_with",
]
