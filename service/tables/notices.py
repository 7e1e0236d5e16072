"""The codes of the warnings that reading a table can give."""

from enum import auto

from models.notices import WarningCode


class TableWarning(WarningCode):
    LINES_LEFT_OUT = auto()
    KEYS_LEFT_OUT = auto()
    EMPTY_ROWS_KEPT = auto()
    NO_HEADER = auto()
    HEADER_ASSUMED = auto()
    COLUMN_RENAMED = auto()
    OTHER_SHEETS = auto()
    AMBIGUOUS_NUMBERS = auto()
    AMBIGUOUS_DATES = auto()
    MARKER_READ_AS_MISSING = auto()
    MOSTLY_NUMBERS = auto()
    UNIT_REMOVED = auto()
    MIXED_UNITS = auto()
    POSSIBLE_TOTAL = auto()
    ROW_NAMES = auto()
    UNREADABLE_COLUMN = auto()
    DATES_OUT_OF_RANGE = auto()
    FUTURE_DATES = auto()
    ZERO_PADDED = auto()
