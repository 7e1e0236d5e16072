"""The errors of reading a table.

InputError
├── ReadError           UnsupportedFormatError, DamagedFileError, EncodingError, EmptyTableError,
│                       RaggedRowError, QuoteError, TableShapeError, UnknownSheetError, InvalidCellError
└── ReadLimitError      UnpackedTooLargeError, TooManyColumnsError, TooManyRowsError, NestedTooDeepError

StoredTableError        no fault of the request: the files of a stored dataset can't be read

A bad read option is an `UnknownOptionError` or an `InvalidOptionError` of `models.errors`.
"""

from typing import Self

from models.errors import Fault, FitserveError, InputError


def reason_of(error: BaseException) -> str:
    """A library's own words, cut short."""
    return (str(error).strip().splitlines() or [type(error).__name__])[0][:200]


class ReadError(InputError):
    """The file can't be read as a table."""

    @classmethod
    def at(cls, line: int | None, cause: str, remedy: str, row: int | None = None) -> Self:
        return cls(f"{cause} {remedy}", [Fault(cause, row=row, line=line)])


class UnsupportedFormatError(ReadError):
    code = "unsupported_format"

    @classmethod
    def beyond(cls, library: str, what: str, error: BaseException) -> Self:
        """For a file that arrived whole, and may well be sound."""
        return cls(
            f"The {what} is complete, but {library}, the library that reads it here, can't open it "
            f"({reason_of(error)}). Save it again with another program, or send it as CSV."
        )


class DamagedFileError(ReadError):
    code = "damaged_file"


class EncodingError(ReadError):
    code = "wrong_encoding"


class EmptyTableError(ReadError):
    code = "empty_table"


class RaggedRowError(ReadError):
    code = "ragged_row"


class QuoteError(ReadError):
    code = "unclosed_quote"


class TableShapeError(ReadError):
    code = "not_a_table"


class UnknownSheetError(ReadError):
    code = "unknown_sheet"


class InvalidCellError(ReadError):
    code = "invalid_cell"


class ReadLimitError(InputError):
    """The table passes one of the `ReadLimits`."""


class UnpackedTooLargeError(ReadLimitError):
    code = "unpacked_too_large"


class TooManyColumnsError(ReadLimitError):
    code = "too_many_columns"


class TooManyRowsError(ReadLimitError):
    code = "too_many_rows"


class NestedTooDeepError(ReadLimitError):
    code = "nested_too_deep"


class StoredTableError(FitserveError):
    code = "unreadable_dataset"
