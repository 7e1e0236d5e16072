"""The rows of a JSON request, as objects or as arrays under `columns`."""

from dataclasses import dataclass
from itertools import chain
from typing import Any, Self

from models.errors import Fault
from models.names import NameIndex, quote
from service.errors import InvalidRequestError
from service.serving.columns import Records, pick
from service.serving.matching import match_names
from service.serving.reader import RowReader

SHAPES = 'Send {"rows": [{"name": value, ...}, ...]}, or {"columns": [names], "rows": [[values], ...]}.'


@dataclass(slots=True)
class JsonRows:
    rows: list[Any]
    columns: list[str] | None

    @classmethod
    def parse(cls, body: Any) -> Self:
        if type(body) is list:
            body = {"rows": body}
        if type(body) is not dict or type(body.get("rows")) is not list:
            raise InvalidRequestError(f"The body has no list of `rows`. {SHAPES}")
        for key in body:
            if key not in ("rows", "columns"):
                raise InvalidRequestError(
                    f"The body may hold only `rows`, `columns` and the read options for cells, not {quote(key)}. "
                    "Options such as `version` go in the query."
                )
        rows = cls(body["rows"], body.get("columns"))
        rows._check_shape()
        return rows

    def _check_shape(self) -> None:
        rows, columns = self.rows, self.columns
        if columns is not None and (type(columns) is not list or not {str}.issuperset(map(type, columns))):
            raise InvalidRequestError(f"`columns` must be a list of names. {SHAPES}")
        if columns is None:
            wanted = "an object"
            wrong = [index for index, row in enumerate(rows) if type(row) is not dict]
        else:
            width = len(columns)
            wanted = f"a list with one value for each of `columns`, {width:,} in all"
            wrong = [index for index, row in enumerate(rows) if type(row) is not list or len(row) != width]
        if wrong:
            faults = (Fault(f"The row is not {wanted}.", row=index) for index in wrong)
            raise InvalidRequestError(f"Row {wrong[0]} is not {wanted}. {SHAPES}", faults)

    def as_records(self, reader: RowReader) -> Records:
        """Objects share no header, and each may spell a name in its own way, so they take `reader`'s names."""
        if self.columns is not None:
            return Records(self.columns, self.rows)
        try:
            return Records(reader.names, list(pick(self.rows, reader.names)))
        except KeyError:
            spellings: dict[tuple[str, ...], list[str | None]] = {}
            rows = []
            for index, row in enumerate(self.rows):
                if (keys := tuple(row)) not in spellings:
                    spellings[keys] = list(map(reader.match(list(keys), index).get, reader.names))
                rows.append(tuple(map(row.get, spellings[keys])))
            return Records(reader.names, rows)

    def names(self) -> list[str]:
        return self.columns or list(dict.fromkeys(chain.from_iterable(self.rows)))

    def field(self, name: str) -> list[Any]:
        """Its value in every row, with None where it is absent."""
        if self.columns is not None:
            found = match_names([name], self.columns)
            return Records(self.columns, self.rows).cells([found[name]])[0]
        return [row[name] if name in row else row.get(NameIndex(row).find(name)) for row in self.rows]
