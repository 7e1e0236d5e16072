"""Curves and surfaces in a query: from a value `u<ruler>` to its place `p<ruler>`, and `b<ruler>` beyond that."""

from collections.abc import Iterator
from math import inf

from models.export.formula import Formula
from models.export.grids import Ruler
from models.export.sql.dialects import SqlDialect, Step

LEAST_BEYOND = 1e-30
LEAST_HEIGHT = 1e-250
"""Less of the way to the next knot counts as none, so that a height times two such shares can't underflow."""


def list_curve_steps(sql: SqlDialect, formula: Formula, scaled: Step) -> Iterator[Step]:
    """`scaled` reads the cells `x<feature>`, and has the codes `c<feature>`. Its columns are kept."""
    rulers = dict(enumerate(formula.rulers))
    values = {f"u{r}": _measure(sql, own) for r, own in rulers.items() if not own.places}
    yield scaled | values
    kept = {name: name for name in scaled}
    if places := {f"p{r}": _place(sql, f"u{r}", own) for r, own in rulers.items()}:
        yield kept | places | {name: name for name in values}
    if beyonds := {f"b{r}": _beyond(sql, f"u{r}", f"p{r}", own) for r, own in rulers.items() if own.lefts}:
        yield kept | {name: name for name in places} | beyonds


def list_heights(sql: SqlDialect, formula: Formula, k: int) -> Iterator[str]:
    """The addends of score k."""
    for grid in formula.grids:
        place = f" * {grid.stride} + ".join(f"p{r}" for r in grid.rulers)
        for shift, corner in grid.corners:
            shares = (f"b{r}" if is_next else f"(1 - b{r})" for r, is_next in corner.items())
            yield " * ".join([sql.choose(f"({place})", grid.heights[k, shift:].tolist()), *shares])


def _measure(sql: SqlDialect, ruler: Ruler) -> str:
    """NULL too for a cell that is refused. Its straight line, which is always written, spoils the score."""
    x, number = f"x{ruler.feature}", sql.number
    if ruler.cycle:
        length, start, units = map(number, ruler.cycle)
        days = f"({x} - {start})"
        return f"CASE WHEN abs({x}) < {number(inf)} THEN ({days} - floor({days} / {length}) * {length}) * {units} END"
    return f"CASE WHEN {x} > 0 THEN ln({x}) END" if ruler.log else x


def _place(sql: SqlDialect, value: str, ruler: Ruler) -> str:
    if ruler.places:
        pooled = ruler.nowhere - 1
        places = {str(code): place for code, place in enumerate(ruler.places) if place != pooled}
        return sql.match(f"c{ruler.feature}", places, pooled)
    cases = " ".join(f"WHEN {value} < {sql.number(edge)} THEN {p}" for p, edge in enumerate(ruler.edges))
    return f"CASE WHEN {value} IS NULL THEN {ruler.nowhere} {cases} ELSE {len(ruler.edges)} END"


def _beyond(sql: SqlDialect, value: str, place: str, ruler: Ruler) -> str:
    floors = [
        left + LEAST_BEYOND / (slope or 1) for left, slope in zip(ruler.lefts, ruler.slopes, strict=True)
    ]
    floor, left, slope = (sql.choose(place, own) for own in (floors, ruler.lefts, ruler.slopes))
    return f"CASE WHEN {value} > {floor} THEN ({value} - {left}) * {slope} ELSE {sql.number(0)} END"
