"""Files to typed tables, and typed tables back to files. Every failure is a `FitserveError`."""

from service.tables.errors import ReadError, ReadLimitError, StoredTableError
from service.tables.formats.limits import ReadLimits
from service.tables.json_cells import convert_cell
from service.tables.notices import TableWarning
from service.tables.options import ReadOptions
from service.tables.reader import read_table, store_table
from service.tables.store.append import NewColumns, append_columns
from service.tables.store.naming import free_names
from service.tables.store.profile import ColumnProfile, Profile
from service.tables.store.table import MemoryTable, StoredTable, TypedTable
from service.tables.store.views import view_as
from service.tables.types.cells import MARKERS, SPACES
from service.tables.writing import ContentFormat, stream_table, write_csv_with

__all__ = [
    "MARKERS",
    "SPACES",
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
    "append_columns",
    "convert_cell",
    "free_names",
    "read_table",
    "store_table",
    "stream_table",
    "view_as",
    "write_csv_with",
]
