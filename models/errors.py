"""The root of every fitserve error, and the errors of fitting and predicting.

FitserveError
└── InputError              the caller can mend the request or the table
    ├── OptionError         UnknownOptionError, InvalidOptionError
    ├── TableError          UnknownColumnError, UnusableColumnError, MostlyNumbersError, NoFeaturesError,
    │                       TooFewRowsError, ConstantTargetError, InvalidTargetError, InvalidWeightsError,
    │                       SeparationError, DivergedError
    ├── SizeError           TooManyTermsError, TooManyClassesError
    └── ValueRefusedError   MissingValueError, UnseenLevelError, NotPositiveError, NegativeValueError,
                            InvalidCountError, OutOfRangeError
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import islice
from typing import ClassVar, Self, SupportsInt

from models.names import quote

MOST_FAULTS = 100


@dataclass(frozen=True)
class Fault:
    """One place at fault. `row` counts data rows from 0, and `line` counts a file's lines from 1."""

    message: str
    column: str | None = None
    row: int | None = None
    line: int | None = None


class FitserveError(Exception):
    """Has a stable `code` for programs, and a `detail` that gives people the cause and the remedy."""

    code: ClassVar[str]

    def __init__(self, detail: str, faults: Iterable[Fault] = ()) -> None:
        self.detail = detail
        self.faults = tuple(islice(faults, MOST_FAULTS))
        super().__init__(detail, self.faults)  # Lets the error be unpickled from a worker process.

    def __str__(self) -> str:
        return self.detail


class InputError(FitserveError):
    """The caller can mend the request or the table."""


class OptionError(InputError):
    """An option is at fault."""


class UnknownOptionError(OptionError):
    code = "unknown_option"


class InvalidOptionError(OptionError):
    code = "invalid_option"


class TableError(InputError):
    """The table can't give the model that was asked for."""


class UnknownColumnError(TableError):
    code = "unknown_column"


class UnusableColumnError(TableError):
    code = "unusable_column"


class MostlyNumbersError(TableError):
    code = "mostly_numbers"


class NoFeaturesError(TableError):
    code = "no_features"


class TooFewRowsError(TableError):
    code = "too_few_rows"


class ConstantTargetError(TableError):
    code = "constant_target"


class InvalidTargetError(TableError):
    code = "invalid_target"


class InvalidWeightsError(TableError):
    code = "invalid_weights"


class SeparationError(TableError):
    code = "separation"


class DivergedError(TableError):
    code = "diverged"


class SizeError(InputError):
    """The model would pass a limit."""


class TooManyTermsError(SizeError):
    code = "too_many_terms"


class TooManyClassesError(SizeError):
    code = "too_many_classes"


class ValueRefusedError(InputError):
    """Some cells, which `faults` lists, can't go through the model."""

    rows: Iterable[SupportsInt] = ()
    """As given to `at`, for a caller that goes on without them: `faults` has only the first few."""

    @classmethod
    def at(cls, column: str | None, rows: Iterable[SupportsInt], problem: str, remedy: str) -> Self:
        faults = [
            Fault(f"The value {problem.rstrip(',')}.", column, int(row)) for row in islice(rows, MOST_FAULTS)
        ]
        what = "The prediction" if column is None else f"Column {quote(column)}"
        more = " and others" if len(faults) > 1 else ""
        error = cls(f"{what} {problem} in row {faults[0].row} (counting from 0){more}. {remedy}", faults)
        error.rows = rows
        return error

    def from_row(self, start: int) -> Self:
        """The same error, for rows that were a batch which starts at row `start` of a larger table."""
        first = self.faults[0].row if self.faults else None
        if first is None:
            return self
        detail = self.detail.replace(f" in row {first} (", f" in row {first + start} (", 1)
        return type(self)(detail, (replace(fault, row=(fault.row or 0) + start) for fault in self.faults))


class MissingValueError(ValueRefusedError):
    code = "missing_value"


class UnseenLevelError(ValueRefusedError):
    code = "unseen_level"


class UnknownClassError(ValueRefusedError):
    code = "unknown_class"


class NotPositiveError(ValueRefusedError):
    code = "not_positive"


class NegativeValueError(ValueRefusedError):
    code = "negative_value"


class InvalidCountError(ValueRefusedError):
    code = "invalid_count"


class OutOfRangeError(ValueRefusedError):
    code = "out_of_range"
