"""Finding the rows of a table in JSON."""

import re
from collections.abc import Collection, Iterable, Iterator
from itertools import chain, islice
from typing import Any

from models.names import caseless, quote, quote_all
from models.notices import Notice
from service.tables.errors import RaggedRowError, TableShapeError, UnpackedTooLargeError
from service.tables.formats.json.stream import JsonStream
from service.tables.formats.layout import Record, find_layout
from service.tables.formats.limits import check_height, check_unpacked, check_width
from service.tables.formats.source import Findings
from service.tables.formats.upload import Upload
from service.tables.notices import TableWarning
from service.tables.types.batch import BATCH_CELLS, Batch, batch_values
from service.tables.types.lists import value_text

JSON_START = re.compile(r'(?:\s*(?://|```).*\n)*\s*(?:\{\s*(?:["}]|$)|\[\s*(?:[\[{\]]|$)|\[[^\]]*\]\s*$)')

_Rows = Iterator[tuple[int | None, Any]]
_BATCH_CHARACTERS = 2**23
_SPARSE = 100
"""A table is sparse if its rows fill less than one in so many of its cells."""
_MOST_SPARSE_CELLS = 2**24
_SHAPES = 'Send [{"x": 1}, ...], {"rows": [{"x": 1}, ...]} or {"columns": ["x"], "rows": [[1], ...]}.'


class JsonSource:
    """Rows are objects, whose keys may differ from row to row, or arrays."""

    def __init__(self, upload: Upload) -> None:
        self._upload = upload
        self._limits = upload.limits
        self._places: dict[str, int] = {}
        self._caseless: dict[str, int] = {}
        self._is_measured = False
        self.findings = Findings(strings="quoted")

    def batches(self, plain: Collection[int]) -> Iterator[Batch]:
        stream = JsonStream(self._upload)
        rows: list[list[Any]] = []
        lines: list[int | None] = []
        consumed = filled = 0
        for index, (line, row) in enumerate(self._rows(stream)):
            rows.append(self._cells(row, index, line))
            lines.append(line)
            filled += len(row)
            check_height(index + 1, self._limits)
            cells = (index + 1) * len(self.findings.names)
            if cells > _SPARSE * filled and not self._is_measured:
                self._check_sparse()
            check_unpacked(
                cells - filled, self._limits.unpacked_bytes, "With a cell for each absent key, the JSON"
            )
            many = len(rows) * len(self.findings.names) >= BATCH_CELLS or len(rows) >= BATCH_CELLS
            if many or stream.consumed > consumed + _BATCH_CHARACTERS:
                yield self._batch(rows, lines)
                rows, lines, consumed = [], [], stream.consumed
        if stream.peek():
            raise stream.damaged("there is more after the table")
        "".join(self.findings.names).encode()  # Fails on half a surrogate pair, which JSON can escape.
        if rows:
            yield self._batch(rows, lines)

    def _check_sparse(self) -> None:
        """Every key is a column in every row. Counting them takes a moment, where filling them takes minutes."""
        self._is_measured = True
        keys: set[str] = set()
        filled, most = 0, min(_MOST_SPARSE_CELLS, self._limits.unpacked_bytes // 2)
        for rows, (_, row) in enumerate(type(self)(self._upload)._rows(JsonStream(self._upload)), 1):
            if isinstance(row, dict):
                keys.update(map(caseless, row))
                filled += len(row)
            check_height(rows, self._limits)
            check_width(len(keys), self._limits)
        if rows * len(keys) > max(most, _SPARSE * filled):
            raise UnpackedTooLargeError(
                f"The JSON's {rows:,} rows have {len(keys):,} different keys, which make {rows * len(keys):,} "
                f"cells, nearly all empty; the limit for such a table is {most:,}. Give the rows the same "
                'keys, and put what differs in a value, as in {"tags": ["a", "b"]}.'
            )

    def _batch(self, rows: list[list[Any]], lines: list[int | None]) -> Batch:
        width = len(self.findings.names)
        columns = list(zip(*(row + [None] * (width - len(row)) for row in rows), strict=True))
        # Where rows share a line, as in a request's body, the line says nothing.
        known = [line for line in lines if line is not None]
        telling = len(set(known)) == len(rows) and (len(rows) > 1 or known != [1])
        return batch_values(columns, len(rows), known if telling else None)

    def _rows(self, stream: JsonStream) -> _Rows:
        if stream.peek() == "[":
            return self._name_arrays(stream.items(0))
        if stream.peek() == "{":
            return self._object_rows(stream)
        raise TableShapeError(f"The JSON is neither an array nor an object. {_SHAPES}")

    def _object_rows(self, stream: JsonStream) -> _Rows:
        line, members, streamed = stream.line, dict[str, Any](), False
        for key in stream.keys():  # noqa: SIM118
            if key == "rows" and stream.peek() == "[":
                rows = stream.items(1)
                first = list(islice(rows, 1))
                if first and (isinstance(first[0][1], dict) or "columns" in members):
                    streamed = True
                    yield from self._name_arrays(chain(first, rows), members.get("columns"))
                    continue
                members[key] = []
                for _, row in chain(first, rows):  # The columns may come after the rows.
                    check_unpacked(stream.consumed, self._limits.whole_bytes, "JSON with its columns last")
                    members[key].append(row)
                    check_height(len(members[key]) - 1, self._limits)  # One may be a header.
            else:
                members[key] = stream.value(1)
                if not streamed:
                    check_unpacked(stream.consumed, self._limits.whole_bytes, "JSON that is not in rows")
        if not streamed and stream.peek():
            self.findings.options["format"] = "jsonl"
            yield line, members
            yield from _read_lines(stream)
            return
        if not streamed:
            found, names = _find_rows(members)
            yield from self._name_arrays(((None, row) for row in found), names)
        has_rows = streamed or found is members.get("rows")
        if has_rows and (beside := [key for key in members if key not in ("rows", "columns")]):
            self._warn_of_keys(beside)

    def _warn_of_keys(self, keys: list[str]) -> None:
        message = (
            f"Only the file's rows were read, so {quote_all(keys)} had no effect. "
            "Give a file's options in the query or the form."
        )
        if (notice := Notice(code=TableWarning.KEYS_LEFT_OUT, message=message)) not in self.findings.notices:
            self.findings.notices.append(notice)

    def _name_arrays(self, rows: _Rows, names: Any = None) -> _Rows:
        """Passes the rows on; if they are arrays, first sets the names, from the top row if need be."""
        head = list(islice(rows, 30))
        if names is not None and not (head and isinstance(head[0][1], dict)):
            if not isinstance(names, list):
                raise TableShapeError(f'"columns" is not a list of names. {_SHAPES}')
            self.findings.names = [value_text(name) for name in names]
        elif head and all(isinstance(row, list) for _, row in head):
            records = [Record(number, row) for number, (_, row) in enumerate(head, 1)]
            layout = find_layout(records, self._upload.header, self._upload.expected or ())
            self.findings.has_header = layout.header == 1
            self.findings.names = layout.names if layout.header == 1 else [""] * len(head[0][1])
            self.findings.notices = layout.notices
            head = head[1:] if layout.header == 1 else head
        check_width(len(self.findings.names), self._limits)
        return chain(head, rows)

    def _cells(self, row: Any, index: int, line: int | None) -> list[Any]:
        names = self.findings.names
        if isinstance(row, dict) and (self._places or not names):
            return list(row.values()) if list(row) == names else self._place(row)
        if isinstance(row, list) and not self._places:
            if len(row) == len(names):
                return row
            message = f"Row {index} has {len(row)} cells, but the table has {len(names)} columns."
            remedy = "Give every row one cell a column, with null for a missing one."
            raise RaggedRowError.at(line, message, remedy, index)
        message = f"Row {index} is {quote(value_text(row) or 'null')}, which is not a row of this table."
        raise TableShapeError.at(line, message, _SHAPES, index)

    def _place(self, row: dict[str, Any]) -> list[Any]:
        names = self.findings.names
        cells: dict[int, Any] = {}
        for key, value in row.items():
            place = self._places.get(key)
            if place is None:
                # "Age" in one row and "age" in another are one column, unless a row has both.
                place = self._caseless.get(caseless(key))
                if place is None or names[place] in row or place in cells:
                    place = self._places[key] = len(names)
                    self._caseless.setdefault(caseless(key), place)
                    names.append(key)
                    check_width(len(names), self._limits)
            cells[place] = value
        return [cells.get(place) for place in range(len(names))]


class JsonLinesSource(JsonSource):
    def _rows(self, stream: JsonStream) -> _Rows:
        return self._name_arrays(_read_lines(stream))


def _read_lines(stream: JsonStream) -> _Rows:
    while stream.peek():
        yield stream.line, stream.value(0)


def _find_rows(members: dict[str, Any]) -> tuple[Iterable[Any], Any]:
    """The rows of an object that was read whole, and their names if it lists them."""
    for key in ("rows", "data"):
        rows = members.get(key)
        named = key == "rows" or "columns" in members or len(members) == 1
        if named and isinstance(rows, list) and all(isinstance(row, dict | list) for row in rows[:1]):
            return rows, members.get("columns")
    values = list(members.values())
    tables = [value for value in values if isinstance(value, list) and value and isinstance(value[0], dict)]
    if len(tables) == 1:
        return tables[0], None
    if (
        len(values) == 1
        and isinstance(inner := values[0], dict)
        and any(isinstance(v, list) for v in inner.values())
    ):
        return _find_rows(inner)
    if values and all(isinstance(value, dict) for value in values):
        return _keyed_rows(members), None
    if values and not tables and all(isinstance(value, list) for value in values):
        if len(set(map(len, values))) > 1:
            raise RaggedRowError("The JSON's columns differ in length. Give each one cell a row, or null.")
        return map(list, zip(*values, strict=True)), list(members)
    if tables or "rows" in members or not members:
        raise TableShapeError(f"The JSON does not hold one table. {_SHAPES}")
    return [members], None


def _keyed_rows(members: dict[str, dict[str, Any]]) -> Iterable[dict[str, Any]]:
    """pandas writes `{column: {row: cell}}` unless told to write `{row: {column: cell}}`."""
    inner = list(dict.fromkeys(chain.from_iterable(members.values())))
    numbered = [all(key.isdecimal() for key in keys) for keys in (members, inner)]
    if numbered[0] != numbered[1]:
        by_row = numbered[0]
    else:  # A column holds one kind of value, and a row often several.
        kinds = (
            {isinstance(cell, str) for cell in cells.values() if cell is not None}
            for cells in members.values()
        )
        by_row = all(len(found) > 1 for found in kinds)
    if by_row:
        return members.values()
    return ({name: cells.get(key) for name, cells in members.items()} for key in inner)
