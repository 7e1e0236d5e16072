"""Files to typed tables, and typed tables back to files. Every failure is a `FitserveError`."""

from service.tables.errors import ReadError, ReadLimitError, StoredTableError
from service.tables.formats.json.growth import measure_json
from service.tables.formats.limits import ReadLimits
from service.tables.formats.upload import Upload
from service.tables.json_cells import convert_cell, markers_of, warn_of_numerals
from service.tables.notices import TableWarning
from service.tables.options import CELL_OPTIONS, ReadOptions
from service.tables.reader import list_sheets, read_table, store_table
from service.tables.store.append import NewColumns, append_columns
from service.tables.store.files import inherit_readings, naming_disk_faults
from service.tables.store.mapped import MappedTable
from service.tables.store.naming import free_names
from service.tables.store.profile import READ_AS_GIVEN, ColumnProfile, Profile
from service.tables.store.sample import SampledTable
from service.tables.store.stack import Part, find_disagreements, stack_tables
from service.tables.store.table import MemoryTable, StoredTable, TypedTable, to_cells
from service.tables.store.views import TableView, spell_categories
from service.tables.types.batch import to_raw
from service.tables.types.cells import MARKERS, SPACES
from service.tables.types.dates import DAY
from service.tables.writing import ContentFormat, stream_table, write_csv_with

__all__ = [
    "CELL_OPTIONS",
    "DAY",
    "MARKERS",
    "READ_AS_GIVEN",
    "SPACES",
    "ColumnProfile",
    "ContentFormat",
    "MappedTable",
    "MemoryTable",
    "NewColumns",
    "Part",
    "Profile",
    "ReadError",
    "ReadLimitError",
    "ReadLimits",
    "ReadOptions",
    "SampledTable",
    "StoredTable",
    "StoredTableError",
    "TableView",
    "TableWarning",
    "TypedTable",
    "Upload",
    "append_columns",
    "convert_cell",
    "find_disagreements",
    "free_names",
    "inherit_readings",
    "list_sheets",
    "markers_of",
    "measure_json",
    "naming_disk_faults",
    "read_table",
    "spell_categories",
    "stack_tables",
    "store_table",
    "stream_table",
    "to_cells",
    "to_raw",
    "warn_of_numerals",
    "write_csv_with",
]
