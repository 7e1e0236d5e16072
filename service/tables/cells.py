"""One JSON value as a cell, by the rules that files are read by."""

from models.table import ColumnType

Cell = float | str | list[float] | list[str] | None


def convert_cell(value: object, kind: ColumnType) -> Cell:
    """`value` as a file's cell of a `kind` column would be read; None if it is missing.

    A number, a boolean (0 or 1) and a date (days since 1970) come as a float, text as a str, a vector as
    a list of floats and a list as a list of str. Raises `InvalidCellError`, whose `detail` says what is
    wrong with the value and names no row or column.
    """
    raise NotImplementedError
