"""A model as one SELECT. Its steps read the cells, scale and code them, sum the scores, and answer.

NULL stands wherever the server would refuse the row, and spreads to every output by arithmetic. That is
why a term whose weight is 0 is written too.
"""

from collections.abc import Iterator, Sequence
from math import exp, inf

import numpy as np

from models.export.formula import MOST_EXPONENT, CategoryCodes, Conventions, Formula, Measure
from models.export.sql.answers import LEAST_EXPONENT, list_answer_steps
from models.export.sql.cells import list_cell_steps
from models.export.sql.curves import LEAST_HEIGHT, list_curve_steps, list_heights
from models.export.sql.dialects import DIALECTS, DialectName, SqlDialect, Step, chain
from models.export.sql.ranges import LARGEST, count_addends, find_safe_sizes
from models.fitted.model import Model
from models.names import quote
from models.terms.inputs import Input

MOST_WEIGHTS = 100_000
ELEMENTS_A_STEP = 500
"""A vector is summed in pieces, because a step can have only so many columns."""
NEGLIGIBLE = 1e-12
"""The largest z that may be taken for 0."""


def write_sql(model: Model, conventions: Conventions, dialect: DialectName, table: Sequence[str]) -> str:
    """`table` is its name, after its schema's if it has one."""
    formula, sql = Formula.of(model, conventions), DIALECTS[dialect](conventions)
    features = model.design.features
    _check_names(sql, features)
    _check_weights(sql, formula)
    steps = [
        *list_cell_steps(sql, formula, features),
        *_Scoring(sql, formula).list_steps(),
        *list_answer_steps(sql, model),
    ]
    if (widest := max(len(features) + len(formula.outputs), *map(len, steps))) > sql.most_columns:
        raise sql.refuse(
            f"allows {sql.most_columns:,} columns, and this query needs {widest:,}",
            "Use fewer features or classes",
        )
    outputs = [sql.output_name(name) for name in formula.outputs]
    return sql.assemble(".".join(map(sql.name, table)), steps, outputs) + "\n"


def _check_names(sql: SqlDialect, features: Sequence[Input]) -> None:
    seen: dict[bytes, str] = {}
    for name in (feature.name for feature in features):
        if (other := seen.setdefault(sql.name_key(name), name)) != name:
            raise sql.refuse(
                f"takes {quote(other)} and {quote(name)} for one column", "Rename one and train again"
            )


def _check_weights(sql: SqlDialect, formula: Formula) -> None:
    tables = [lookup.weights for lookup in formula.lookups]
    tables += [grid.heights for grid in formula.grids for _ in grid.corners]
    count = len(formula.intercept) * len(formula.products) + sum(table.size for table in tables)
    if count > MOST_WEIGHTS:
        raise sql.refuse(
            f"would be too slow to plan a query of {count:,} weights; the most is {MOST_WEIGHTS:,}",
            "Use fewer terms",
        )
    marks = [own.mark for own in formula.measures.values() if own.mark is not None]
    sizes = abs(np.concatenate([part.ravel() for part in (formula.intercept, *marks, *tables)]))
    centres = (abs(own.centre).max() for own in formula.measures.values())
    if (sizes > LARGEST / count_addends(formula)).any() or max(centres, default=0) > LARGEST:
        raise _refuse_scale(sql)


def _refuse_scale(sql: SqlDialect) -> Exception:
    return sql.refuse(
        "can't safely work with numbers as large or small as this model's", "Train in other units"
    )


class _Scoring:
    """From the cells `x<feature>`, by way of `z<element>` and the codes `c<feature>`, to `s<score>`."""

    def __init__(self, sql: SqlDialect, formula: Formula) -> None:
        self._sql, self._formula = sql, formula
        self._least, self._most = find_safe_sizes(formula)
        is_faint = any((abs(own.heights[own.heights != 0]) < LEAST_HEIGHT).any() for own in formula.grids)
        if sql.fails_on_underflow and (is_faint or (self._least > NEGLIGIBLE).any()):
            raise _refuse_scale(sql)

    def list_steps(self) -> Iterator[Step]:
        formula = self._formula
        scores = [f"s{k}" for k in range(len(formula.intercept))]
        scalars = {f: own for f, own in formula.measures.items() if own.feature.type != "vector"}
        vectors = {f: own for f, own in formula.measures.items() if f not in scalars}
        kept = {f"x{f}": f"x{f}" for f in vectors}
        scaled = {
            **{f"z{own.elements[0]}": self._scale(f"x{f}", own, 0) for f, own in scalars.items()},
            **{f"c{f}": self._code(f"x{f}", own) for f, own in formula.categories.items()},
            **{f"x{f}": f"x{f}" for f, own in formula.measures.items() if own.mark is not None},
            **kept,
        }
        yield from list_curve_steps(self._sql, formula, scaled)
        yield {
            name: chain("+", list(self._list_addends(k, len(scalars)))) for k, name in enumerate(scores)
        } | kept
        elements = [(f, own, i) for f, own in vectors.items() for i in range(len(own.elements))]
        for start in range(0, len(elements), ELEMENTS_A_STEP):
            piece = {
                own.elements[i]: self._scale(f"x{f}", own, i)
                for f, own, i in elements[start : start + ELEMENTS_A_STEP]
            }
            kept = kept if start + ELEMENTS_A_STEP < len(elements) else {}
            yield {f"z{e}": z for e, z in piece.items()} | {name: name for name in scores} | kept
            yield {
                name: chain("+", [name, *(self._product((e,), k) for e in piece)])
                for k, name in enumerate(scores)
            } | kept

    def _scale(self, cell: str, measure: Measure, i: int) -> str:
        sql, number, e = self._sql, self._sql.number, measure.elements[i]
        centre, reciprocal, fill = float(measure.centre[i]), float(measure.reciprocal[i]), measure.fill[i]
        least, most = float(self._least[e]), float(self._most[e])
        if abs(fill) > most:
            raise _refuse_scale(sql)
        reach = min(most / reciprocal, 2 * LARGEST)
        low, high = centre - reach, centre + reach
        x = sql.element(cell, i) if measure.feature.type == "vector" else cell
        if measure.feature.log:
            low, high = (exp(min(max(bound, LEAST_EXPONENT), MOST_EXPONENT)) for bound in (low, high))
        moved = f"{f'ln({x})' if measure.feature.log else x} - {number(centre)}"
        z = f"({moved}) * {number(reciprocal)}"
        if sql.fails_on_underflow:
            z = f"CASE WHEN abs({moved}) <= {number(least / reciprocal)} THEN 0 ELSE {z} END"
            fill = 0 if abs(fill) < least else fill
        return (
            f"CASE WHEN {cell} IS NULL THEN {number(fill)} "
            f"WHEN {x} BETWEEN {number(low)} AND {number(high)} THEN {z} END"
        )

    def _code(self, cell: str, category: CategoryCodes) -> str:
        if category.feature.type == "text":
            return cell
        sql = self._sql
        codes = {sql.number(float(key)): code for key, code in category.codes.items()}
        return (
            f"CASE WHEN {cell} IS NULL THEN {category.missing} "
            f"WHEN abs({cell}) < {sql.number(inf)} THEN {sql.match(cell, codes, category.unseen)} END"
        )

    def _list_addends(self, k: int, scalars: int) -> Iterator[str]:
        """All of score k but the elements of vectors."""
        sql, formula = self._sql, self._formula
        yield sql.number(formula.intercept[k])
        yield from (self._product(elements, k) for elements in formula.products if elements[0] < scalars)
        for f, measure in formula.measures.items():
            if measure.mark is not None:
                yield f"CASE WHEN x{f} IS NULL THEN {sql.number(measure.mark[k])} ELSE 0 END"
        for lookup in formula.lookups:
            index = f"c{lookup.categories[0]}"
            for f in lookup.categories[1:]:
                index = f"({index} * {formula.categories[f].size} + c{f})"
            weight = sql.choose(index, lookup.weights[k].tolist())
            yield weight if lookup.element is None else f"{weight} * z{lookup.element}"
        yield from list_heights(sql, formula, k)

    def _product(self, elements: tuple[int, ...], k: int) -> str:
        return " * ".join(
            [*(f"z{e}" for e in elements), self._sql.number(self._formula.products[elements][k])]
        )
