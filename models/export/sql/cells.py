"""The first steps of a query: the cells, as the version reads them, and the codes of text."""

from collections.abc import Iterator, Sequence
from math import inf

from models.export.folding import WHITESPACE, is_whole, list_folds
from models.export.formula import CategoryCodes, CellRules, Formula
from models.export.sql.dialects import ROW, SqlDialect, Step
from models.terms.inputs import Input

CALLS_A_STEP = 12
"""SQLite's parser nests only so deep."""


def list_cell_steps(sql: SqlDialect, formula: Formula, features: Sequence[Input]) -> Iterator[Step]:
    """They end with `x<feature>`: a double, a vector, or for text its code."""
    texts = {f: own for f, own in formula.categories.items() if own.feature.type == "text"}
    yield {f"x{f}": _read(sql, feature, formula.rules[f]) for f, feature in enumerate(features)} | {
        f"n{f}": sql.read_fraction(_cell(sql, own.feature)) for f, own in texts.items()
    }
    kept = {f"x{f}": f"x{f}" for f in range(len(features))}
    step = {
        f"x{f}": f"CASE WHEN x{f} NOT IN ({', '.join(map(sql.number, own.missing_numbers))}) THEN x{f} END"
        for f, own in enumerate(formula.rules)
        if own.missing_numbers
    }
    for f, own in texts.items():
        step |= {f"x{f}": _code_exactly(sql, f"x{f}", f"n{f}", own), f"t{f}": f"x{f}"}
    if step:
        yield kept | step
    if not texts:
        return
    # Only a cell with no exact match is folded; the others go through as NULL, which costs little.
    yield kept | {f"t{f}": f"CASE WHEN x{f} < 0 THEN t{f} END" for f in texts}
    calls = {f: _list_calls(sql, own) for f, own in texts.items()}
    for start in range(0, max(map(len, calls.values())), CALLS_A_STEP):
        yield kept | {f"t{f}": _apply(own[start : start + CALLS_A_STEP], f"t{f}") for f, own in calls.items()}
    yield kept | {f"x{f}": _code(sql, f"x{f}", f"t{f}", own) for f, own in texts.items()}


def _cell(sql: SqlDialect, feature: Input) -> str:
    # SQLite would take a bare quoted name that is no column for text.
    return f"{ROW}.{sql.name(feature.name)}"


def _read(sql: SqlDialect, feature: Input, rules: CellRules) -> str:
    cell = _cell(sql, feature)
    if feature.type == "text":
        return sql.read_text(cell)
    if feature.type == "vector":
        value = sql.read_vector(cell, feature.size)
    else:
        value = {"boolean": sql.read_boolean, "date": sql.read_date}.get(feature.type, sql.read_number)(cell)
    if rules.decimal_comma:
        pointed = sql.read_number(_with_point(sql.read_text(cell)))
        value = f"CASE WHEN {sql.is_text(cell)} THEN {pointed} ELSE {value} END"
    if markers := [sql.text(text) for text in sql.own_markers(rules.missing_texts)]:
        value = f"CASE WHEN {sql.exactly(sql.read_text(cell))} NOT IN ({', '.join(markers)}) THEN {value} END"
    return value


def _with_point(text: str) -> str:
    """Text of a column with decimal commas. A point is for thousands only where it can be."""
    digits = f"ltrim({text}, '+-')"
    grouped = " OR ".join(
        f"{digits} LIKE '{form}'" for form in ("_.___", "__.___", "___.___", "%.___.___", "%.___,%")
    )
    is_grouped = f"({grouped}) AND {digits} NOT LIKE '0%' AND lower({digits}) NOT LIKE '%e%'"
    return (
        f"nullif(replace(CASE WHEN {is_grouped} THEN replace({text}, '.', '') ELSE {text} END, ',', '.'), '')"
    )


def _list_calls(sql: SqlDialect, category: CategoryCodes) -> list[tuple[str, str]]:
    """What stands before and after the text in each call that folds it."""
    folds = list_folds(category.folded, category.keep_case) | dict.fromkeys(WHITESPACE.replace(" ", ""), " ")
    # No tab is left by then, so one can mark each space, and a run of spaces be told from one.
    single = [sql.replace(old, new) for old, new in ((" ", " \t"), ("\t ", ""), ("\t", ""))]
    return [*sql.translate(folds), *single, ("trim(", ")")]


def _apply(calls: Sequence[tuple[str, str]], text: str) -> str:
    for before, after in calls:
        text = f"{before}{text}{after}"
    return text


def _code_exactly(sql: SqlDialect, text: str, number: str, category: CategoryCodes) -> str:
    """-1 for text that is yet to be folded. Each engine spells a number its own way, so that goes by its value."""
    by_text = _match(sql, text, {str(key): code for key, code in category.codes.items()})
    keys = {sql.number(key): code for key, code in category.numbers.items()}
    by_value = sql.match(number, keys, category.unseen) if keys else category.unseen
    # An engine that has NaN puts it above infinity.
    return (
        f"CASE WHEN {number} IS NULL THEN {by_text} WHEN abs({number}) < {sql.number(inf)} THEN {by_value} "
        f"WHEN {number} > {sql.number(inf)} THEN {category.missing} END"
    )


def _code(sql: SqlDialect, exact: str, folded: str, category: CategoryCodes) -> str:
    code = f"WHEN {exact} >= 0 OR {exact} IS NULL THEN {exact}"
    if wholes := {f"{key}.": own for key, own in category.folded.items() if is_whole(key)}:
        unpadded = f"rtrim({folded}, '0')"
        is_padded = f"{folded} LIKE '%0' AND {_match(sql, unpadded, wholes)} >= 0"
        code += f" WHEN {is_padded} THEN {_match(sql, unpadded, wholes)}"
    return f"CASE {code} ELSE {_match(sql, folded, category.folded, category.unseen)} END"


def _match(sql: SqlDialect, text: str, codes: dict[str, int], default: int = -1) -> str:
    # Where the engine has no NUL, no cell can hold a level that has one.
    keys = {sql.text(key): code for key, code in codes.items() if sql.holds_nul or "\0" not in key}
    return sql.match(sql.exactly(text), keys, default) if keys else str(default)
