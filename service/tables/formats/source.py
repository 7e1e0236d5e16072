"""What the reader asks of a format."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

from models.notices import Notice
from models.table import ColumnType
from service.tables.types.batch import Batch


@dataclass
class Findings:
    """What a source has learnt of its file. Complete once its batches are."""

    options: dict[str, Any] = field(default_factory=dict)
    """The read options that were told from the content."""
    names: list[str] = field(default_factory=list)
    has_header: bool = True
    notices: list[Notice] = field(default_factory=list)
    declared_types: dict[int, ColumnType] = field(default_factory=dict)
    """By column, the types that the file itself gives, which are not guessed."""
    strings: Literal["untyped", "quoted", "declared"] = "untyped"
    """What it says that a cell is a string: nothing, as in CSV; a hint, as in JSON; or its column's type."""
    row_labels: set[int] = field(default_factory=set)
    """The columns that the file marks as an index without a name."""


class Source(Protocol):
    """A file of one format, which can be read more than once."""

    findings: Findings

    def batches(self, plain: Collection[int]) -> Iterator[Batch]:
        """All rows, in order. `plain`, which changes meanwhile, has columns worth trying as bare numbers."""
        ...
