"""Lists that come a page at a time. The cursor is the last key seen, so additions don't shift a page."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from pydantic import BaseModel, Field
from sqlalchemy import ColumnElement, Connection, Integer, Select

from models.names import quote
from service.errors import InvalidRequestError
from service.registry.names import NAME_PATTERN
from service.registry.schema import AnyRow

Item = TypeVar("Item")

_ROWS_SEARCHED_AT_ONCE = 1000


class Page(BaseModel, Generic[Item]):
    items: list[Item]
    next: str | None = Field(description="The `cursor` of the next page; null on the last.")


@dataclass(frozen=True)
class Paging:
    limit: int
    cursor: str | None = None
    search: str = ""

    def fetch(
        self,
        db: Connection,
        query: Select[*tuple[Any, ...]],
        key: ColumnElement[Any],
        make: Callable[[AnyRow], Item],
        searched: Callable[[AnyRow], Iterable[object]] = lambda _: (),
    ) -> Page[Item]:
        """Numbered things come newest first, and named things in alphabetical order.

        `searched` gives the values of a row in which the words of `search` are looked for.
        """
        numbered = isinstance(key.type, Integer)
        if self.cursor is not None:
            if not re.fullmatch("[0-9]{1,9}" if numbered else NAME_PATTERN, self.cursor):
                raise InvalidRequestError(
                    f"{quote(self.cursor)} is not a cursor. Send the last page's `next`."
                )
            query = query.where(key < int(self.cursor) if numbered else key > self.cursor)
        query = query.order_by(key.desc() if numbered else key)
        # Matched here, since neither SQLite nor every PostgreSQL folds the case of letters beyond ASCII.
        words = _fold(self.search).split()
        size = max(self.limit + 1, _ROWS_SEARCHED_AT_ONCE if words else 0)
        rows: list[AnyRow] = []
        rest = query
        while len(rows) <= self.limit:
            batch = db.execute(rest.limit(size)).all()
            rows += (row for row in batch if not words or _has_words(searched(row), words))
            if len(batch) < size:
                break
            last = batch[-1]._mapping[key]
            rest = query.where(key < last if numbered else key > last)
        cursor = str(rows[self.limit - 1]._mapping[key]) if len(rows) > self.limit else None
        return Page(items=[make(row) for row in rows[: self.limit]], next=cursor)


def _fold(text: str) -> str:
    """macOS sends the accents of a file's name apart from their letters."""
    return unicodedata.normalize("NFKC", text).casefold()


def _has_words(values: Iterable[object], words: list[str]) -> bool:
    text = _fold(" ".join(str(value) for value in values if value is not None))
    return all(word in text for word in words)
