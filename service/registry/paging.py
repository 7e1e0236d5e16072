"""Lists that come a page at a time. The cursor is the last key seen, so additions don't shift a page."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from pydantic import BaseModel, Field
from sqlalchemy import ColumnElement, Connection, Integer, Select

from models.names import quote
from service.errors import InvalidRequestError
from service.registry.names import NAME_PATTERN
from service.registry.schema import AnyRow

Item = TypeVar("Item")


class Page(BaseModel, Generic[Item]):
    items: list[Item]
    next: str | None = Field(description="The `cursor` of the next page; null on the last.")


@dataclass(frozen=True)
class Paging:
    limit: int
    cursor: str | None = None

    def fetch(
        self,
        db: Connection,
        query: Select[*tuple[Any, ...]],
        key: ColumnElement[Any],
        make: Callable[[AnyRow], Item],
    ) -> Page[Item]:
        """Numbered things come newest first, and named things in alphabetical order."""
        numbered = isinstance(key.type, Integer)
        if self.cursor is not None:
            if not re.fullmatch("[0-9]{1,9}" if numbered else NAME_PATTERN, self.cursor):
                raise InvalidRequestError(
                    f"{quote(self.cursor)} is not a cursor. Send the last page's `next`."
                )
            query = query.where(key < int(self.cursor) if numbered else key > self.cursor)
        rows = db.execute(query.order_by(key.desc() if numbered else key).limit(self.limit + 1)).all()
        cursor = str(rows[self.limit - 1]._mapping[key]) if len(rows) > self.limit else None
        return Page(items=[make(row) for row in rows[: self.limit]], next=cursor)
