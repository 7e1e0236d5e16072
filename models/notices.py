"""Warnings that travel with a result. The class is `Notice` because Python has its own `Warning`."""

from enum import StrEnum, auto

from pydantic import BaseModel, ConfigDict, Field

MOST_ROWS = 100


class WarningCode(StrEnum):
    """The base of every set of warning codes, so that they can all be listed."""


class ModelWarning(WarningCode):
    COLUMN_LEFT_OUT = auto()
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
    THRESHOLD_NOT_MET = auto()
    TARGET_LEAK = auto()
    OVERFITTING = auto()
    NO_BETTER_THAN_CONSTANT = auto()
    NEVER_PREDICTED = auto()
    POOR_CALIBRATION = auto()
    UNEVEN_COVERAGE = auto()
    UNSEEN_LEVEL = auto()
    EXTRAPOLATION = auto()
    UNKNOWN_CLASS = auto()
    DRIFT = auto()


class Notice(BaseModel):
    """Something that the caller should know about a result."""

    model_config = ConfigDict(frozen=True, title="Warning")

    code: str = Field(description="Stable, for programs.")
    message: str = Field(description="The cause and what to do about it.")
    column: str | None = Field(None, description="The column at fault, or the first of several.")
    columns: list[str] = Field([], description="Every column at fault, where there can be several.")
    count: int | None = Field(None, description="How many rows, cells or levels it concerns.")
    rows: list[int] = Field([], description=f"The first {MOST_ROWS} rows that it concerns, from 0.")
