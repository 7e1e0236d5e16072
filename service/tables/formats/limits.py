"""What the operator allows of a file."""

from dataclasses import dataclass, replace

from service.tables.errors import TooManyColumnsError, TooManyRowsError, UnpackedTooLargeError

_TRIAL_BYTES = 2**21
_TRIAL_COLUMNS = 1_000
_TRIAL_ROWS = 20_000
SPARE_LINES = 2**20
"""The rows of a sheet, all of which a spreadsheet may write out though they are empty."""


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
    is_trial: bool = False
    """Whether to refuse, too, a file whose growth can't be told beforehand, and more columns than are soon read."""

    @property
    def repeated_bytes(self) -> int:
        """The most that cells may come to when text that the file holds once is counted in every row."""
        return max(self.unpacked_bytes, min(2 * self.unpacked_bytes, self.whole_bytes))

    @property
    def parsed_bytes(self) -> int:
        """The most memory that JSON may take once it is parsed."""
        return 16 * min(self.unpacked_bytes, self.whole_bytes)

    def for_trial(self) -> "ReadLimits":
        """Limits within which any file is read in a moment."""
        return replace(
            self,
            unpacked_bytes=min(self.unpacked_bytes, _TRIAL_BYTES),
            rows=min(self.rows or _TRIAL_ROWS, _TRIAL_ROWS),
            is_trial=True,
        )


def check_height(rows: int, limits: ReadLimits) -> None:
    if limits.rows is not None and rows > limits.rows:
        raise TooManyRowsError(
            f"The table has more than {limits.rows:,} rows, the limit here. Send fewer at a time, "
            "or score it as a job."
        )


def check_lines(lines: int, limits: ReadLimits) -> None:
    """Empty lines and notes are no rows, but take as long to read."""
    if limits.rows is not None and lines > (most := limits.rows + (0 if limits.is_trial else SPARE_LINES)):
        raise TooManyRowsError(
            f"With its empty lines and notes, the table has more than {most:,} lines, the limit here. "
            "Remove them, or score it as a job."
        )


def check_repeated(size: float, limits: ReadLimits) -> None:
    check_unpacked(int(size), limits.repeated_bytes, "With every cell written out, the file")


def refuse_on_trial(limits: ReadLimits) -> None:
    if limits.is_trial:
        raise UnpackedTooLargeError("What the file unpacks to can't be told before it is read.")


def check_width(columns: int, limits: ReadLimits) -> None:
    most = min(limits.columns, _TRIAL_COLUMNS) if limits.is_trial else limits.columns
    if columns > most:
        raise TooManyColumnsError(
            f"The table has at least {columns:,} columns, and the limit is {most:,}. "
            "Leave some out, or put an embedding in one column as a list of numbers."
        )


def check_unpacked(size: int, limit: int, what: str = "The file") -> None:
    if size > limit:
        raise UnpackedTooLargeError(
            f"{what} unpacks to more than the limit of {limit:,} bytes. Send fewer rows or columns."
        )
