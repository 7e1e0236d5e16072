"""Warnings that travel with a result. The class is `Notice` because Python has its own `Warning`."""

from collections.abc import Iterable
from enum import StrEnum, auto
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationInfo, field_validator

from models.arrays import Mask

MOST_ROWS = 100


class WarningCode(StrEnum):
    """The base of every set of warning codes, so that they can all be listed."""


class ModelWarning(WarningCode):
    COLUMN_LEFT_OUT = auto()
    CODES_AS_NUMBERS = auto()
    ROWS_DROPPED = auto()
    MISSING_FILLED = auto()
    SPELLINGS_MERGED = auto()
    LABEL_HOLDS_SEPARATOR = auto()
    CLASS_WEIGHT = auto()
    RARE_LEVELS = auto()
    RARE_CLASS = auto()
    COLLINEAR = auto()
    MORE_TERMS_THAN_ROWS = auto()
    SEPARATION = auto()
    NOT_CONVERGED = auto()
    VALIDATION_REDUCED = auto()
    REPEATED_ROWS = auto()
    TIME_ORDER = auto()
    THRESHOLD_NOT_MET = auto()
    RECALIBRATION_LIMITED = auto()
    TARGET_LEAK = auto()
    OVERFITTING = auto()
    NO_BETTER_THAN_CONSTANT = auto()
    CURVED = auto()
    NEVER_PREDICTED = auto()
    POOR_CALIBRATION = auto()
    UNEVEN_COVERAGE = auto()
    OVERDISPERSED = auto()
    COUNT_TARGET = auto()
    SKEWED_TARGET = auto()
    TOTAL_TOO_LOW = auto()
    ORDERED_CLASSES = auto()
    UNSEEN_LEVEL = auto()
    EXTRAPOLATION = auto()
    UNKNOWN_CLASS = auto()
    DRIFT = auto()
    WORSE_THAN_VALIDATION = auto()
    WEIGHTS_ABSENT = auto()


Severity = Literal["warning", "note"]

# Codes of every package, as text, since a stored warning has nothing else to go by.
NOTES = frozenset(
    {
        "lines_left_out",
        "column_renamed",
        "other_sheets",
        "marker_read_as_missing",
        "unit_removed",
        "row_names",
        "empty_rows_kept",
        "column_left_out",
        "rows_dropped",
        "missing_filled",
        "spellings_merged",
        "rare_levels",
        "repeated_rows",
        "ordered_classes",
        "missing_outcome",
    }
)


def severity_of(code: str) -> Severity:
    """A code is a real warning until it is listed as routine."""
    return "note" if code in NOTES else "warning"


class Notice(BaseModel):
    """Something that the caller should know about a result."""

    model_config = ConfigDict(frozen=True, title="Warning")

    code: str = Field(description="Stable, for programs.")
    severity: Severity = Field(
        "warning",
        validate_default=True,
        description="Set by `code`. A `note` tells of routine handling; a `warning` needs a look.",
    )
    message: str = Field(description="The cause and what to do about it.")
    column: str | None = Field(None, description="The column at fault, or the first of several.")
    columns: list[str] = Field([], description="Every column at fault, where there can be several.")
    count: int | None = Field(None, description="How many rows, cells or levels it concerns.")
    rows: list[int] = Field([], description=f"The first {MOST_ROWS} rows that it concerns, from 0.")

    @field_validator("severity")
    @classmethod
    def _follow_code(cls, _: Severity, info: ValidationInfo) -> Severity:
        """Whatever was stored, so that every version is judged by the same table."""
        return severity_of(info.data.get("code", ""))


def warn(code: WarningCode, message: str, columns: Iterable[str] = (), count: int | None = None) -> Notice:
    """A warning about some columns."""
    names = list(dict.fromkeys(columns))
    return Notice(code=code, message=message, column=names[0] if names else None, columns=names, count=count)


def warn_of_rows(code: WarningCode, message: str, column: str, where: Mask) -> Notice:
    """A warning about the rows of one column that `where` marks."""
    rows = where.nonzero()[0]
    first = rows[:MOST_ROWS].tolist()
    return Notice(code=code, message=message, column=column, columns=[column], count=len(rows), rows=first)


def merge_notices(batches: Iterable[tuple[int, Iterable[Notice]]]) -> list[Notice]:
    """One warning a code and column, from the warnings of batches that start at the given rows."""
    merged: dict[tuple[str, str | None], Notice] = {}
    for start, notices in batches:
        for notice in notices:
            earlier = merged.get((notice.code, notice.column)) or notice.model_copy(
                update={"count": 0, "rows": []}
            )
            rows = [*earlier.rows, *(start + row for row in notice.rows)][:MOST_ROWS]
            count = (earlier.count or 0) + (notice.count or 0)
            merged[notice.code, notice.column] = earlier.model_copy(update={"count": count, "rows": rows})
    return list(merged.values())
