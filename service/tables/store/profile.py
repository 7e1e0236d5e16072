"""What is known of a table once it is read: the body of a dataset's reply."""

from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from models.errors import Fault
from models.notices import Notice
from models.shapes import only_where_it_applies
from models.table import Column, ColumnReading, ColumnType
from service.tables.options import ReadOptions

READ_AS_GIVEN = "The read options that came with the file, if any did."


class ValueCount(BaseModel):
    """A value and the number of cells that hold it."""

    value: str
    count: int


class ColumnProfile(BaseModel):
    """A column's type and a summary of its cells. Fields that don't suit the type are null."""

    model_config = ConfigDict(frozen=True)

    name: str
    type: ColumnType
    missing: int = Field(description="How many cells are missing.")
    distinct: int = Field(description="Distinct values, or items of lists. An estimate above 10,000.")
    min: float | str | None = Field(default=None, description="The least number, element or date.")
    max: float | str | None = Field(default=None, description="The greatest number, element or date.")
    mean: float | None = Field(default=None, description="Of numbers.")
    commonest: list[ValueCount] | None = Field(default=None, description="Of text, booleans and lists.")
    size: int | None = Field(default=None, description="A vector's length.")
    sample: str | None = Field(default=None, description="The first value present, as text.")
    key_like: bool = Field(default=False, description="Whole numbers, no two the same.")
    unnamed: bool = Field(default=False, description="Its cell in the header was empty.")
    row_labels: bool = Field(default=False, description="The file marks it as an index without a name.")
    quoted: bool = Field(default=False, description="Numbers that the file holds as strings.")
    strays: list[Fault] = Field(
        default=[], description="In text that is mostly numbers, the first cells that are not."
    )
    reading: ColumnReading | None = Field(default=None, description="How its cells were read.")

    def to_column(self) -> Column:
        return Column(
            self.name,
            self.type,
            self.missing,
            self.distinct,
            self.sample,
            self.size,
            self.key_like,
            self.unnamed,
            tuple(self.strays),
            tuple(common.value for common in self.commonest or ()),
            row_labels=self.row_labels,
            quoted=self.quoted,
            reading=self.reading,
        )


class Profile(BaseModel):
    """A table as it was read."""

    model_config = ConfigDict(frozen=True)

    rows: int
    columns: list[ColumnProfile]
    read: ReadOptions = Field(description="The read options in force, given or told from the content.")
    read_as_given: dict[str, Any] | None = only_where_it_applies(READ_AS_GIVEN)
    warnings: list[Notice]
    fingerprint: str = Field(description="The same for two uploads of the same content.")
