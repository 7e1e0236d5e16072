"""What differs among the SQL engines: quoting, reading a cell, and keeping the steps of a query apart.

A cell is read as a double that is NULL if it is missing, and infinite if it doesn't fit its type.
"""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from math import isinf, isnan
from typing import ClassVar, Literal

from models.export.errors import CannotExportError
from models.export.formula import Conventions
from models.names import quote

DialectName = Literal["sqlite", "postgresql", "duckdb"]

Step = dict[str, str]
"""The columns of one subquery, by name. They are worked out from those of the step before."""

ROW = "fitserve_row"
"""The alias of the user's table."""
MOST_OPERANDS = 30
EXACT_WHOLE = 2**53
"""From here on a double can't tell whole numbers apart, so the server reads a decimal by its digits."""
DAY_MICROSECONDS = 86_400e6
TRUE_TEXTS = ("true", "t", "yes", "y", "1", "1.0")
FALSE_TEXTS = ("false", "f", "no", "n", "0", "0.0")
_CONTROL = re.compile("([\0-\x1f\x85\u2028\u2029])")


def chain(operator: str, operands: Sequence[str]) -> str:
    """In nested groups, because engines limit an expression's depth and `a + b + c` is as deep as it is long."""
    while len(operands) > MOST_OPERANDS:
        starts = range(0, len(operands), MOST_OPERANDS)
        operands = [f"({f' {operator} '.join(operands[i : i + MOST_OPERANDS])})" for i in starts]
    return f" {operator} ".join(operands)


def _select(step: Step) -> str:
    return "SELECT\n  " + ",\n  ".join(
        sql if sql == name else f"{sql} AS {name}" for name, sql in step.items()
    )


def _nest(steps: Sequence[Step], source: str, fence: str = "") -> str:
    """`steps` as one subquery in another, the first of which reads `source`."""
    heads = [f"{_select(step)}\nFROM (" for step in reversed(steps[1:])]
    tails = [f"{fence}) AS step{number}" for number in range(1, len(steps))]
    return "".join([*heads, _select(steps[0]), source, "\n", *tails, fence])


class SqlDialect(ABC):
    title: ClassVar[str]
    most_columns: ClassVar[int]
    character: ClassVar[str] = "chr"
    greatest: ClassVar[str] = "greatest"
    fails_on_underflow: ClassVar[bool] = False
    holds_nul: ClassVar[bool] = True
    answers_nul: ClassVar[bool] = False

    def __init__(self, conventions: Conventions) -> None:
        self._conventions = conventions

    def refuse(self, cause: str, remedy: str = "Rename it and train again") -> CannotExportError:
        return CannotExportError(f"{self.title} {cause}. {remedy}, or export to ONNX or JSON.")

    def name(self, name: str) -> str:
        if "\0" in name:
            raise self.refuse(f"can't have a NUL character in the name {quote(name)}")
        return '"' + name.replace('"', '""') + '"'

    def output_name(self, name: str) -> str:
        return self.name(name)

    def name_key(self, name: str) -> bytes:
        """The same for two names that the engine takes for one column."""
        return name.encode().lower()

    def text(self, text: str) -> str:
        """A client may cut a query at a NUL, or change its line ends, so control characters are given by number."""
        pieces = [
            f"{self.character}({ord(piece)})"
            if _CONTROL.fullmatch(piece)
            else "'" + piece.replace("'", "''") + "'"
            for piece in _CONTROL.split(text)
            if piece
        ]
        return f"({chain('||', pieces)})" if len(pieces) > 1 else pieces[0] if pieces else "''"

    def label(self, label: str) -> str:
        """Text that is to be an answer."""
        if "\0" in label and not self.answers_nul:
            raise self.refuse(f"can't answer with a NUL character, as in the label {quote(label)}")
        return self.text(label)

    def number(self, value: float) -> str:
        return "NULL" if isnan(value) else self._double(float(value))

    def read_text(self, cell: str) -> str:
        """Trimmed, and empty if it is missing."""
        return f"coalesce(trim(CAST({cell} AS text), {self._spaces()}), '')"

    def read_boolean(self, cell: str) -> str:
        """By its value or else its text, which suits a column of booleans, of numbers or of words."""
        word = f"lower({self.read_text(cell)})"
        meanings = {
            **dict.fromkeys(self._missing_words(), "NULL"),
            **dict.fromkeys(TRUE_TEXTS, self.number(1)),
            **dict.fromkeys(FALSE_TEXTS, self.number(0)),
        }
        cases = " ".join(f"WHEN {self.text(text)} THEN {meaning}" for text, meaning in meanings.items())
        by_value = " ".join(f"WHEN {value} THEN {value}" for value in map(self.number, (0, 1)))
        return f"CASE {self.read_fraction(cell)} {by_value} ELSE CASE {word} {cases} ELSE {self._infinity} END END"

    def own_markers(self, markers: Iterable[str]) -> list[str]:
        """Those that training added to the usual ones, and that a cell can hold."""
        usual = self._conventions.missing_texts
        return [text for text in markers if text not in usual and (self.holds_nul or "\0" not in text)]

    def replace(self, old: str, new: str) -> tuple[str, str]:
        """What stands before and after some text, in a call."""
        return "replace(", f", {self.text(old)}, {self.text(new)})"

    def translate(self, changes: Mapping[str, str]) -> list[tuple[str, str]]:
        """The calls that replace each of some characters. No replacement holds one of them."""
        single = {old: new for old, new in changes.items() if len(new) == 1}
        lists = f", {self.text(''.join(single))}, {self.text(''.join(single.values()))})"
        return [
            ("translate(", lists),
            *(self.replace(old, new) for old, new in changes.items() if len(new) > 1),
        ]

    @abstractmethod
    def is_text(self, cell: str) -> str: ...

    def match(self, cell: str, codes: Mapping[str, int], default: int) -> str:
        """The code of the key that `cell` equals. The keys are literals."""
        cases = " ".join(f"WHEN {key} THEN {code}" for key, code in codes.items())
        return f"CASE {cell} {cases} ELSE {default} END"

    @abstractmethod
    def choose(self, index: str, values: Iterable[float]) -> str:
        """`index` counts from 0."""

    @abstractmethod
    def read_number(self, cell: str) -> str: ...

    @abstractmethod
    def read_fraction(self, cell: str) -> str:
        """The double of a float or a decimal, NaN included. NULL for a cell of any other type."""

    @abstractmethod
    def read_date(self, cell: str) -> str:
        """In days since 1970, by one division of whole microseconds, so that a bin's edge is met to the bit."""

    @abstractmethod
    def read_vector(self, cell: str, size: int) -> str:
        """NULL if it is missing. One that doesn't fit must have an element that is NULL or infinite."""

    @abstractmethod
    def element(self, vector: str, index: int) -> str: ...

    @abstractmethod
    def exactly(self, text: str) -> str:
        """`text`, to be compared byte by byte whatever its column's collation."""

    @abstractmethod
    def assemble(self, table: str, steps: Sequence[Step], outputs: Sequence[str]) -> str:
        """The table's columns, and then those of the last step under the quoted names `outputs`."""

    @abstractmethod
    def _double(self, value: float) -> str: ...

    @property
    def _infinity(self) -> str:
        return self._double(float("inf"))

    def _spaces(self) -> str:
        return chain("||", [f"{self.character}({ord(space)})" for space in self._conventions.spaces])

    def _missing_words(self) -> list[str]:
        return sorted({"", *(text.lower() for text in self._conventions.missing_texts)})


class Sqlite(SqlDialect):
    title = "SQLite"
    most_columns = 2000
    character = "char"
    greatest = "max"

    def translate(self, changes: Mapping[str, str]) -> list[tuple[str, str]]:
        """SQLite has no such function."""
        return [self.replace(old, new) for old, new in changes.items()]

    def is_text(self, cell: str) -> str:
        return f"typeof({cell}) = 'text'"

    def choose(self, index: str, values: Iterable[float]) -> str:
        return self._search(index, list(enumerate(values)))

    def read_number(self, cell: str) -> str:
        # Any column can hold text, which CAST alone would read as 0. Only a numeral equals its own cast.
        return (
            f"CASE WHEN CAST({cell} AS REAL) = {cell} OR typeof({cell}) = 'integer' THEN CAST({cell} AS REAL) "
            f"{self._else_unless_missing(cell)} END"
        )

    def read_fraction(self, cell: str) -> str:
        return f"CASE WHEN typeof({cell}) = 'real' THEN {cell} END"

    def read_date(self, cell: str) -> str:
        # SQLite keeps only milliseconds, so the fraction of a second is read apart.
        day, rest = f"substr({cell}, 1, 10)", f"substr({cell}, 20)"
        seconds = f"strftime('%s', substr({cell}, 1, 19) || ltrim({rest}, '.0123456789'))"
        fraction = f"CASE WHEN {rest} LIKE '.%' THEN CAST({rest} AS REAL) ELSE 0 END"
        return (
            f"CASE WHEN date({day}, '+0 days') = {day} AND {seconds} IS NOT NULL "
            f"THEN ({seconds} * 1000000 + round({fraction} * 1000000)) / {self.number(DAY_MICROSECONDS)} "
            f"{self._else_unless_missing(cell)} END"
        )

    def read_vector(self, cell: str, size: int) -> str:
        numbers = f"(SELECT count(*) FROM json_each({cell}) WHERE type IN ('integer', 'real'))"
        return (
            f"CASE WHEN json_valid({cell}) THEN CASE WHEN json_array_length({cell}) = {size} "
            f"AND {numbers} = {size} THEN {cell} ELSE '[]' END {self._else_unless_missing(cell, '[]')} END"
        )

    def element(self, vector: str, index: int) -> str:
        return f"json_extract({vector}, '$[{index}]')"

    def exactly(self, text: str) -> str:
        return f"{text} COLLATE BINARY"

    def assemble(self, table: str, steps: Sequence[Step], outputs: Sequence[str]) -> str:
        """SQLite has no LATERAL, but a table function may read the row, so the answers pass through JSON.

        The steps are common tables, since the parser nests only so deep. OFFSET keeps each from being
        copied into every place that uses it.
        """
        sources = ["", *(f"\nFROM step{number}" for number in range(1, len(steps)))]
        tables = ",\n".join(
            f"step{number} AS ({_select(step)}{source} LIMIT -1 OFFSET 0)"
            for number, (step, source) in enumerate(zip(steps, sources, strict=True), 1)
        )
        # json_quote would keep only 15 digits of a double.
        cells = [
            f"CASE WHEN typeof({own}) = 'real' THEN quote({own}) ELSE json_quote({own}) END"
            for own in steps[-1]
        ]
        row = chain("||", [piece for cell in cells for piece in ("','", cell)][1:])
        columns = "".join(
            f",\n  json_extract(answers.value, '$[{index}]') AS {name}" for index, name in enumerate(outputs)
        )
        return (
            f"SELECT {ROW}.*{columns}\nFROM {table} AS {ROW} CROSS JOIN json_each((WITH\n{tables}\n"
            f"SELECT '[[' || {row} || ']]' FROM step{len(steps)})) AS answers"
        )

    def _double(self, value: float) -> str:
        if isinf(value):
            return "9e999"
        # SQLite's parser can be one bit off for the shortest digits, so it gets some to spare.
        return repr(value) if value.is_integer() and abs(value) < 1e15 else f"{value:.17e}"

    def _spaces(self) -> str:
        # trim() reads its list only up to a NUL.
        return f"char({', '.join(str(ord(space)) for space in self._conventions.spaces.replace(chr(0), ''))})"

    def _else_unless_missing(self, cell: str, misfit: str | None = None) -> str:
        missing = ", ".join(map(self.text, self._missing_words()))
        value = self._infinity if misfit is None else self.text(misfit)
        return f"WHEN lower({self.read_text(cell)}) NOT IN ({missing}) THEN {value}"

    def _search(self, index: str, entries: Sequence[tuple[int, float]]) -> str:
        """A CASE tries its branches in turn, so a long one is split into ranges."""
        if len(entries) <= MOST_OPERANDS:
            return f"CASE {index} {' '.join(f'WHEN {i} THEN {self.number(v)}' for i, v in entries)} END"
        length = max(MOST_OPERANDS, -(-len(entries) // MOST_OPERANDS))
        parts = [entries[start : start + length] for start in range(0, len(entries), length)]
        return (
            f"CASE {' '.join(f'WHEN {index} <= {p[-1][0]} THEN {self._search(index, p)}' for p in parts)} END"
        )


class Postgresql(SqlDialect):
    title = "PostgreSQL"
    most_columns = 1664
    fails_on_underflow = True
    holds_nul = False
    _NAME_BYTES = 63

    def output_name(self, name: str) -> str:
        if len(name.encode()) > self._NAME_BYTES:
            raise self.refuse(
                f"would cut the name {quote(name)} to {self._NAME_BYTES} bytes", "Train with shorter labels"
            )
        return self.name(name)

    def name_key(self, name: str) -> bytes:
        return name.encode()[: self._NAME_BYTES].decode(errors="ignore").encode()

    def text(self, text: str) -> str:
        """An E literal means the same whatever `standard_conforming_strings` is."""
        escaped = text.replace("\\", "\\\\").replace("\r", "\\r").replace("\n", "\\n")
        return ("'" if escaped == text else "E'") + escaped.replace("'", "''") + "'"

    def choose(self, index: str, values: Iterable[float]) -> str:
        items = ",".join("NULL" if isnan(value) else repr(float(value)) for value in values)
        return f"('{{{items}}}'::float8[])[{index} + 1]"

    def match(self, cell: str, codes: Mapping[str, int], default: int) -> str:
        position = f"array_position(ARRAY[{', '.join(codes)}], {cell})"
        return f"coalesce(('{{{','.join(map(str, codes.values()))}}}'::integer[])[{position}], {default})"

    def is_text(self, cell: str) -> str:
        return f"pg_typeof({cell}) IN ('text'::regtype, 'varchar'::regtype, 'bpchar'::regtype)"

    def read_text(self, cell: str) -> str:
        return f"coalesce(btrim(CAST({cell} AS text) COLLATE \"C\", {self._spaces()}), '')"

    def read_number(self, cell: str) -> str:
        return f"nullif(CAST({cell} AS float8), 'NaN')"

    def read_fraction(self, cell: str) -> str:
        # By way of text, to which any type can be cast. `coalesce` gives a domain's base type.
        kind, text = f"pg_typeof(coalesce({cell}, NULL))", f"CAST({cell} AS text)"
        # The planner works out the cast of a view's constant even in a branch that is never taken.
        decimal = f"CAST(CASE WHEN {kind} = 'numeric'::regtype THEN {text} END AS numeric)"
        return (
            f"CAST(CASE WHEN {kind} IN ('float4'::regtype, 'float8'::regtype) OR abs({decimal}) < {EXACT_WHOLE} "
            f"OR {decimal} = 'NaN' THEN {text} END AS float8)"
        )

    def read_date(self, cell: str) -> str:
        return (
            f"round(CAST(extract(epoch FROM {cell}) * 1000000 AS float8)) / {self.number(DAY_MICROSECONDS)}"
        )

    def read_vector(self, cell: str, size: int) -> str:
        # The slice makes the subscripts start at 1.
        vector = f"CAST({cell} AS float8[])"
        return f"CASE WHEN cardinality({vector}) = {size} THEN ({vector})[:] WHEN {cell} IS NOT NULL THEN '{{}}' END"

    def element(self, vector: str, index: int) -> str:
        return f"{vector}[{index + 1}]"

    def exactly(self, text: str) -> str:
        return text  # `read_text` has set the collation.

    def assemble(self, table: str, steps: Sequence[Step], outputs: Sequence[str]) -> str:
        """OFFSET keeps each step from being copied into every place that uses it."""
        columns = "".join(
            f",\n  answers.{own} AS {name}" for own, name in zip(steps[-1], outputs, strict=True)
        )
        answers = _nest(steps, "", " OFFSET 0")
        return f"SELECT {ROW}.*{columns}\nFROM {table} AS {ROW} CROSS JOIN LATERAL ({answers}) AS answers"

    def _double(self, value: float) -> str:
        return f"'{value!r}'::float8"

    def _spaces(self) -> str:
        escapes = (f"\\u{ord(space):04x}" for space in self._conventions.spaces if space != "\0")
        return f"E'{''.join(escapes)}'"


class Duckdb(SqlDialect):
    title = "DuckDB"
    most_columns = 100_000
    answers_nul = True

    def is_text(self, cell: str) -> str:
        return f"typeof({cell}) = 'VARCHAR'"

    def choose(self, index: str, values: Iterable[float]) -> str:
        items = ",".join("NULL" if isnan(value) else repr(float(value)) for value in values)
        return f"('[{items}]'::DOUBLE[])[{index} + 1]"

    def match(self, cell: str, codes: Mapping[str, int], default: int) -> str:
        position = f"list_position([{', '.join(codes)}], {cell})"
        return f"coalesce(('[{','.join(map(str, codes.values()))}]'::INTEGER[])[{position}], {default})"

    def read_number(self, cell: str) -> str:
        return f"nullif(CAST({cell} AS DOUBLE), 'NaN'::DOUBLE)"

    def read_fraction(self, cell: str) -> str:
        value = f"TRY_CAST(CAST({cell} AS text) AS DOUBLE)"
        is_decimal = f"typeof({cell}) LIKE 'DECIMAL%' AND abs({value}) < {EXACT_WHOLE}"
        return f"CASE WHEN typeof({cell}) IN ('FLOAT', 'DOUBLE') OR {is_decimal} THEN {value} END"

    def read_date(self, cell: str) -> str:
        return (
            f"CASE WHEN isfinite({cell}) THEN epoch_us({cell}) / {self.number(DAY_MICROSECONDS)} "
            f"WHEN {cell} IS NOT NULL THEN {self._infinity} END"
        )

    def read_vector(self, cell: str, size: int) -> str:
        vector = f"CAST({cell} AS DOUBLE[])"
        return f"CASE WHEN len({vector}) = {size} THEN {vector} WHEN {cell} IS NOT NULL THEN [] END"

    def element(self, vector: str, index: int) -> str:
        return f"{vector}[{index + 1}]"

    def exactly(self, text: str) -> str:
        return f"{text} COLLATE C"

    def assemble(self, table: str, steps: Sequence[Step], outputs: Sequence[str]) -> str:
        """The row goes through the steps as one struct, so its columns' names can't meet theirs."""
        carrying = [{"whole": "whole" if number else ROW, **step} for number, step in enumerate(steps)]
        columns = "".join(f",\n  {own} AS {name}" for own, name in zip(steps[-1], outputs, strict=True))
        answers = _nest(carrying, f"\nFROM {table} AS {ROW}")
        return f"SELECT unnest(answers.whole){columns}\nFROM ({answers}) AS answers"

    def _double(self, value: float) -> str:
        # Without an exponent it would be a DECIMAL.
        return "'Infinity'::DOUBLE" if isinf(value) else repr(value) + ("" if "e" in repr(value) else "e0")


DIALECTS: dict[DialectName, type[SqlDialect]] = {"sqlite": Sqlite, "postgresql": Postgresql, "duckdb": Duckdb}
