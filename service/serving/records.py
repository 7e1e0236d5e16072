"""The rows of a JSON request, as objects or as arrays under `columns`."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from operator import itemgetter
from typing import Any

from models.errors import Fault
from models.names import quote
from service.errors import InvalidRequestError
from service.serving.matching import match_features, match_names

SHAPES = 'Send {"rows": [{"name": value, ...}, ...]}, or {"columns": [names], "rows": [[values], ...]}.'


@dataclass(slots=True)
class Records:
    rows: list[Any]
    columns: list[str] | None

    @classmethod
    def parse(cls, body: Any) -> "Records":
        if type(body) is list:
            body = {"rows": body}
        if type(body) is not dict or type(body.get("rows")) is not list:
            raise InvalidRequestError(f"The body has no list of `rows`. {SHAPES}")
        for key in body:
            if key not in ("rows", "columns"):
                raise InvalidRequestError(
                    f"The body may hold only `rows` and `columns`, not {quote(key)}. "
                    "Options such as `version` go in the query."
                )
        records = cls(body["rows"], body.get("columns"))
        records._check_shape()
        return records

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

    def pick(self, features: Sequence[str]) -> list[Any]:
        """The values of `features`, row after row, in one flat list."""
        if self.columns is not None:
            found = match_features(features, self.columns)
            position = {name: index for index, name in enumerate(self.columns)}
            return _pick(self.rows, [position[found[name]] for name in features])
        try:
            return _pick(self.rows, features)
        except KeyError:
            return self._pick_by_spelling(features)

    def _pick_by_spelling(self, features: Sequence[str]) -> list[Any]:
        matches: dict[tuple[str, ...], dict[str, str]] = {}
        values = []
        for index, row in enumerate(self.rows):
            if (keys := tuple(row)) not in matches:
                matches[keys] = match_features(features, keys, row=index)
            found = matches[keys]
            values += [row[found[name]] for name in features]
        return values

    def names(self) -> list[str]:
        return self.columns or list(dict.fromkeys(chain.from_iterable(self.rows)))

    def optional(self, name: str) -> list[Any]:
        """One field of every row, with None where it is absent."""
        if self.columns is not None:
            found = match_names([name], self.columns)
            return _pick(self.rows, [self.columns.index(found[name])]) if found else [None] * len(self.rows)
        return [
            row[name] if name in row else row.get(match_names([name], row).get(name)) for row in self.rows
        ]


def _pick(rows: Iterable[Any], keys: Sequence[Any]) -> list[Any]:
    picked = map(itemgetter(*keys), rows) if keys else ()
    return list(picked if len(keys) == 1 else chain.from_iterable(picked))
