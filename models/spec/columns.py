"""Which of a table's columns become features."""

import re
from collections.abc import Collection, Iterator, Sequence

from models.errors import (
    InvalidOptionError,
    MostlyNumbersError,
    NoFeaturesError,
    UnknownColumnError,
    UnusableColumnError,
)
from models.names import NameIndex, caseless, quote, quote_all, suggest
from models.notices import ModelWarning, Notice, warn
from models.spec.options import Options
from models.table import Column

MOST_LEVELS_OF_ANY_TEXT = 20

_KEY_WORD = re.compile(
    r"(^|[\W_])(id|pid|uid|idx|key|index|rowid|rownames?|rownum)([\W_]|$)"
    r"|^(order|row|no|nr|#|row[\W_]?(number|no)|unnamed: \d+|\.\.\.\d+|(user|customer|order|item)id)$"
)
_CODE_WORD = re.compile(
    r"(^|[\W_])(id|pid|uid|zip|(zip|post|postal)[\W_]?code|(user|customer|order|item|store|product)id)$|^id[\W_]"
)


class Columns:
    """A table's columns, found by name."""

    def __init__(self, columns: Sequence[Column]) -> None:
        self.all = columns
        self._index = NameIndex(column.name for column in columns)

    def get(self, name: str) -> Column | None:
        position = self._index.position(name)
        return None if position is None else self.all[position]

    def find(self, name: str, role: str) -> Column:
        if column := self.get(name):
            return column
        advice = suggest(name, self._index.names) or f" Its columns are {quote_all(self._index.names, 20)}."
        raise UnknownColumnError(f"The table has no column {quote(name)}, which `{role}` names.{advice}")


def count_values(column: Column, keep_case: bool) -> int:
    """The column's distinct values, with spellings that will be merged counted once where that is known."""
    if column.type == "text" and not keep_case and len(column.values) == column.distinct:
        return len({caseless(value) for value in column.values})
    return column.distinct


def refuse_mostly_numbers(column: Column, ways_out: str) -> None:
    if column.strays:
        cells = " ".join(
            f"Line {fault.line}: {fault.message}" if fault.line else fault.message
            for fault in column.strays[:3]
        )
        raise MostlyNumbersError(
            f"Column {quote(column.name)} is mostly numbers, but some cells are not. {cells} "
            f"Correct those cells, or list them in the read option `missing_values`, or {ways_out}.",
            column.strays,
        )


def choose_features(
    options: Options, columns: Columns, rows: int, targets: Collection[str]
) -> tuple[list[Column], list[Notice]]:
    """The features, and a warning for each column that the default leaves out. Names are already exact."""
    excluded = set(options.exclude)
    chosen, notices = [], []
    if options.features is not None:
        chosen = [columns.find(name, "features") for name in options.features if name not in excluded]
        for column in chosen:
            _check_named(column, rows, targets, options.text)
    else:
        named = [] if isinstance(options.smooth, str) else options.smooth
        shaped = {*named, *options.text, *options.calendar, *options.bins, *options.monotone}
        takes_dates = options.smooth == "auto"
        roles = {name for role, name in options.roles.items() if role != "time"}
        if (time := options.time) and not (
            time in shaped or (takes_dates and columns.find(time, "time").type == "date")
        ):
            roles.add(time)
        reserved = {*excluded, *targets, *roles}
        pairs = options.interactions if isinstance(options.interactions, list) else []
        wanted = {*shaped, *options.categorical, *options.log, *(name for pair in pairs for name in pair)}
        for column in (column for column in columns.all if column.name not in reserved):
            if column.name in wanted or column.strays:
                _check_named(column, rows, targets, options.text)
            elif reason := _reason_to_leave_out(column, rows, options.keep_case, takes_dates):
                message = f"Column {quote(column.name)} was left out because {reason}."
                notices.append(warn(ModelWarning.COLUMN_LEFT_OUT, message, [column.name]))
                continue
            chosen.append(column)
    for name in options.text:
        _check_text(columns.find(name, "text"), chosen, options)
    for column in chosen:
        if column.name not in (*options.categorical, *options.text):
            refuse_mostly_numbers(
                column, "name the column in `exclude`, or in `categorical` if it is a category"
            )
    if not chosen:
        reasons = "".join(f" {notice.message}" for notice in notices[:5])
        raise NoFeaturesError(
            f"No column is left to predict from.{reasons} Name the columns to use in `features`; if the "
            "table came out as one column, set the read option `delimiter`."
        )
    numbers = [c for c in chosen if c.type == "number" and c.name not in (*options.categorical, *options.log)]
    return chosen, [*notices, *_warn_of_codes(numbers)]


def _warn_of_codes(numbers: Sequence[Column]) -> Iterator[Notice]:
    # With two values, a slope and a category are the same model.
    varied = [column for column in numbers if column.distinct > 2]
    named = [
        column.name
        for column in varied
        if not column.key_like and (column.sample or "").isdecimal() and _CODE_WORD.search(_words(column))
    ]
    quoted = [column.name for column in varied if column.quoted and column.name not in named]
    for names, sign, otherwise in (
        (named, "whole numbers that repeat, under a name for identifiers", ""),
        (
            quoted,
            "numbers that were sent as strings",
            " If they are amounts, say so with the read option `types`.",
        ),
    ):
        if names:
            message = (
                f"A slope is fitted to {quote_all(names)}: {sign}. If they are codes, name them in "
                "`categorical` to give each code a level, or in `exclude`; `group` keeps the rows of one code "
                f"in one fold.{otherwise}"
            )
            yield warn(ModelWarning.CODES_AS_NUMBERS, message, names)


def _words(column: Column) -> str:
    return caseless(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", column.name))


def _check_text(column: Column, features: Sequence[Column], options: Options) -> None:
    name = quote(column.name)
    if column not in features or column.name in options.categorical:
        raise InvalidOptionError(
            f"`text` names {name}, which is not a feature or is a category. Name it in `features` and not in "
            "`exclude` or `categorical`, or take it out of `text`."
        )
    if column.type not in ("text", "list"):
        raise InvalidOptionError(
            f"`text` names {name}, which holds {column.type}s. Take it out, or set its type to `text` or `list` "
            "with the read option `types`."
        )


def _check_named(column: Column, rows: int, targets: Collection[str], texts: Collection[str]) -> None:
    name = quote(column.name)
    if column.name in targets:
        raise InvalidOptionError(
            f"Column {name} is the target, so it can't be a feature. Take it out of `features`."
        )
    if column.missing == rows:
        raise UnusableColumnError(f"Column {name} has no values. Leave it out, or fill it in.")
    if column.type == "list" and column.name not in texts:
        raise UnusableColumnError(
            f"Column {name} holds lists. Name it in `text` to use their items as tags, or leave it out."
        )


def _reason_to_leave_out(column: Column, rows: int, keep_case: bool, takes_dates: bool) -> str | None:
    remedy = ". Name it in `features` to use it"
    if column.missing == rows:
        return "it has no values"
    if column.type == "list":
        return "it holds lists that are not vectors of one length. Name it in `text` to use them as tags"
    if column.type != "vector" and count_values(column, keep_case) == 1:
        return "it has the same value wherever it has one" + remedy
    if column.type == "date" and not takes_dates:
        return "it holds dates" + remedy + " as a number of days, or in `calendar`"
    if column.type == "text" and column.distinct > max(MOST_LEVELS_OF_ANY_TEXT, (rows - column.missing) / 2):
        return (
            f"its {column.distinct:,} different values look like names or free text{remedy} as a category, "
            "or in `text` to use its words"
        )
    if column.row_labels or (column.key_like and (column.unnamed or _KEY_WORD.search(_words(column)))):
        return "it looks like a row number or key" + remedy
    return None
