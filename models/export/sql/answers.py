"""The steps of a query from its scores, `s<score>`, to its outputs. exp never gets a number that it would fail on."""

import json
from collections.abc import Iterable, Sequence
from itertools import pairwise

from models.export.formula import MOST_EXPONENT
from models.export.sql.dialects import MOST_OPERANDS, SqlDialect, Step, chain
from models.fitted.model import Model
from models.shapes import Label

LEAST_EXPONENT = -745.0
"""Below this, exp(x) is 0."""
LEAST_SOFTMAX_EXPONENT = -700.0
"""Leaves room to divide by the sum of the classes."""

Names = list[str]


def list_answer_steps(sql: SqlDialect, model: Model) -> list[Step]:
    """The last has the prediction, and then each quantile or probability."""
    on = _SqlArithmetic(sql)
    answer = model.family.answer(on, [f"s{k}" for k in range(len(model.slots))], model.thresholds)
    outputs = [*(answer.values or ()), *(answer.quantiles or ())]
    if answer.chosen:
        cases = (f"WHEN {k} THEN {label}" for k, label in enumerate(_write_labels(sql, model.family.classes)))
        outputs += on.select([f"CASE {answer.chosen[0]} {' '.join(cases)} END"], answer.chosen)
    if answer.labels:
        items = [
            f"CASE WHEN {has} THEN {sql.text(',' + json.dumps(key, ensure_ascii=False))} WHEN NOT {has} THEN '' END"
            for has, key in zip(answer.labels, model.class_keys, strict=True)
        ]
        outputs += on.select([f"'[' || substr({chain('||', items)}, 2) || ']'"], answer.probabilities or ())
    return on.finish([*outputs, *(answer.probabilities or ())])


class _SqlArithmetic:
    """On the names of columns. Most operations add a step."""

    def __init__(self, sql: SqlDialect) -> None:
        self._sql, self._number = sql, sql.number
        self._steps: list[tuple[Step, Iterable[str]]] = []

    def select(self, expressions: Iterable[str], used: Iterable[str]) -> Names:
        step = {f"a{len(self._steps)}_{k}": own for k, own in enumerate(expressions)}
        self._steps.append((step, used))
        return list(step)

    def finish(self, outputs: Names) -> list[Step]:
        """Each step carries on just the columns that later ones use."""
        steps: list[Step] = []
        for step, used in reversed(self._steps):
            steps.insert(0, {name: step.get(name, name) for name in outputs})
            outputs = list(dict.fromkeys([*(name for name in outputs if name not in step), *used]))
        return steps

    def exp(self, x: Names) -> Names:
        least, zero, most = map(self._number, (LEAST_EXPONENT, 0, MOST_EXPONENT))
        return self.select(
            (f"CASE WHEN {s} < {least} THEN {zero} WHEN {s} <= {most} THEN exp({s}) END" for s in x), x
        )

    def logistic(self, x: Names) -> Names:
        least, zero, most, one = map(self._number, (-MOST_EXPONENT, 0, MOST_EXPONENT, 1))
        return self.select(
            (
                f"CASE WHEN {s} < {least} THEN {zero} WHEN {s} > {most} THEN {one} ELSE 1 / (1 + exp(-{s})) END"
                for s in x
            ),
            x,
        )

    def softmax(self, x: Names) -> Names:
        top, least, zero = self._top(x), self._number(LEAST_SOFTMAX_EXPONENT), self._number(0)
        powers = self.select(
            (f"CASE WHEN {s} - {top} < {least} THEN {zero} ELSE exp({s} - {top}) END" for s in x), [*x, top]
        )
        (total,) = self.select([chain("+", powers)], powers)
        return self.select((f"{power} / {total}" for power in powers), [*powers, total])

    def both_signs(self, x: Names, positive: int) -> Names:
        return self.select((x[0] if k == positive else f"-{x[0]}" for k in range(2)), x)

    def drops(self, x: Names) -> Names:
        return self.select((f"{high} - {low}" for high, low in pairwise(["1", *x, "0"])), x)

    def sort(self, x: Names) -> Names:
        """By counting the columns that go before each, which takes two steps however many there are."""

        def count_before(k: int) -> str:
            tests = (f"{other} {'<=' if j < k else '<'} {x[k]}" for j, other in enumerate(x))
            return chain("+", [f"CASE WHEN {test} THEN 1 ELSE 0 END" for test in tests])

        ranks = self.select(map(count_before, range(len(x))), x)
        cases = " ".join(f"WHEN {rank} THEN {s}" for rank, s in zip(ranks, x, strict=True))
        known = chain("AND", [f"{s} IS NOT NULL" for s in x])
        # Where any column is NULL they all are, as the server refuses the whole row.
        return self.select(
            (f"CASE WHEN {known} THEN CASE {k} {cases} END END" for k in range(len(x))), [*x, *ranks]
        )

    def column(self, x: Names, place: int) -> Names:
        return self.select([x[place]], x)

    def argmax(self, x: Names) -> Names:
        top = self._top(x)
        return self.select(
            [f"CASE {top} {' '.join(f'WHEN {s} THEN {k}' for k, s in enumerate(x))} END"], [*x, top]
        )

    def either(self, x: Names, positive: int, threshold: float) -> Names:
        (called,) = self.above([x[positive]], [threshold])
        return self.select(
            [f"CASE WHEN {called} THEN {positive} WHEN NOT {called} THEN {1 - positive} END"], x
        )

    def above(self, x: Names, thresholds: Sequence[float]) -> Names:
        """Conditions, not columns: a step of their own would double the query's width."""
        return [f"({p} > {self._number(threshold)})" for p, threshold in zip(x, thresholds, strict=True)]

    def _top(self, x: Names) -> str:
        tops = x
        while (
            len(tops) > 1
        ):  # SQLite limits a function's arguments, and its max of one argument is an aggregate.
            groups = [tops[start : start + MOST_OPERANDS] for start in range(0, len(tops), MOST_OPERANDS)]
            tops = [f"{self._sql.greatest}({', '.join(own)})" if len(own) > 1 else own[0] for own in groups]
        return self.select(tops, x)[0]


def _write_labels(sql: SqlDialect, labels: Sequence[Label]) -> list[str]:
    """As literals of one type."""
    if all(isinstance(label, int) for label in labels):
        return [str(label).upper() for label in labels]
    return [sql.label(label) if isinstance(label, str) else sql.number(label) for label in labels]
