"""Errors as data: the form in which a job keeps one and a client receives one."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from typing import Self

from pydantic import BaseModel, Field

from models.errors import Fault, FitserveError
from models.shapes import only_where_it_applies


class Place(BaseModel):
    """One place at fault."""

    row: int | None = only_where_it_applies("A data row, from 0.")
    line: int | None = only_where_it_applies("A line of the file, from 1.")
    column: str | None = only_where_it_applies()
    message: str


class Failure(BaseModel):
    code: str = Field(description="Stable, for programs.")
    detail: str = Field(description="The cause and the remedy.")
    errors: list[Place] = Field(description="The first 100 places at fault.")

    @classmethod
    def of(cls, error: FitserveError) -> Self:
        return cls(code=error.code, detail=error.detail, errors=[Place(**asdict(f)) for f in error.faults])


@contextmanager
def locating(line_of: Callable[[int], int | None], first_row: int = 0) -> Iterator[None]:
    """Give the faults raised inside their lines in the file. Their rows count from `first_row`."""

    def locate(fault: Fault) -> Fault:
        if fault.row is None or fault.line is not None:
            return fault
        return replace(fault, row=first_row + fault.row, line=line_of(first_row + fault.row))

    try:
        yield
    except FitserveError as error:
        raise type(error)(error.detail, map(locate, error.faults)) from None
