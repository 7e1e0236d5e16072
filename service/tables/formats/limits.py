"""What the operator allows of a file."""

from dataclasses import dataclass

from service.tables.errors import TooManyColumnsError, UnpackedTooLargeError


@dataclass(frozen=True)
class ReadLimits:
    """Each is checked before the memory that it guards is spent."""

    unpacked_bytes: int = 20 * 2**30
    """The most that a file may hold once gzip, or a workbook's or Parquet's compression, is undone."""
    columns: int = 20_000
    json_depth: int = 32
    rows: int | None = None
    whole_bytes: int = 2**30
    """As `unpacked_bytes`, for what can't be streamed: a workbook, or JSON that is keyed by column."""
    row_bytes: int = 64 * 2**20
    """The longest line of a CSV file."""


def check_width(columns: int, limits: ReadLimits) -> None:
    if columns > limits.columns:
        raise TooManyColumnsError(
            f"The table has at least {columns:,} columns, and the limit is {limits.columns:,}. "
            "Leave some out, or put an embedding in one column as a list of numbers."
        )


def check_unpacked(size: int, limit: int, what: str = "The file") -> None:
    if size > limit:
        raise UnpackedTooLargeError(
            f"{what} unpacks to more than the limit of {limit:,} bytes. Send fewer rows or columns."
        )
