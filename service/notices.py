"""The codes of the warnings that the service adds to those of reading and fitting."""

from enum import auto

from models.notices import WarningCode


class ServiceWarning(WarningCode):
    TRAINED_ON_THIS_TABLE = auto()
    OVERLAPS_TRAINING = auto()
    OVERLAP_UNKNOWN = auto()
    REQUEST_NOT_KEPT = auto()
    FEATURES_CHANGED = auto()
    ENCODING_REPEATED = auto()
    TABLES_OVERLAP = auto()
    NOT_PROMOTED = auto()
    NEW_INPUTS = auto()
    NEW_OUTPUTS = auto()
    DEFAULT_CHANGED = auto()
