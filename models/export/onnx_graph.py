"""A model as an ONNX graph in double precision. This is the one module that imports `onnx`."""

from collections.abc import Iterator, Mapping, Sequence
from functools import reduce
from itertools import count, groupby
from json import dumps
from typing import Any

import numpy as np
from onnx import NodeProto, TensorProto, ValueInfoProto, helper, numpy_helper

from models.export.errors import CannotExportError
from models.export.formula import MOST_EXPONENT, CategoryCodes, CellRules, Conventions, Formula, Measure
from models.export.grids import Ruler
from models.export.patterns import list_patterns, match_missing
from models.fitted.model import Model
from models.names import quote
from models.table import ColumnType

OPSETS = {"": 20, "ai.onnx.ml": 4}
IR_VERSION = 9
ROWS = "n"


def write_onnx(model: Model, conventions: Conventions, about: Mapping[str, str]) -> bytes:
    """`about` goes into the file's metadata."""
    formula, features = Formula.of(model, conventions), model.design.features
    names = [*(feature.name for feature in features), *(own.name for own in model.unused), *formula.outputs]
    if unfit := next((name for name in names if "\0" in name), None):
        raise CannotExportError(
            f"ONNX can't have a NUL character in the name {quote(unfit)}. Rename it and train again."
        )
    graph = _Graph(names)
    score, refused = _add_scores(graph, formula, [own.name for own in features], conventions.spaces)
    results = _add_answers(graph, model, score, refused)
    outputs = []
    for name, (result, kind, width) in zip(formula.outputs, results, strict=True):
        graph.nodes.append(helper.make_node("Identity", [result], [name]))
        outputs.append(_declare(name, kind, width))
    inputs = [_declare_input(own.name, own.type, own.size) for own in features]
    for own in model.unused:  # A runtime refuses an input that isn't declared.
        optional = helper.make_optional_type_proto(_declare_input(own.name, own.type, own.size or 1).type)
        inputs.insert(own.position, helper.make_value_info(own.name, optional))
    proto = helper.make_model(
        helper.make_graph(graph.nodes, "fitserve", inputs, outputs, graph.constants),
        opset_imports=[helper.make_opsetid(*opset) for opset in OPSETS.items()],
        ir_version=IR_VERSION,
        producer_name="fitserve",
    )
    helper.set_model_props(proto, {**about, "type": model.family.type, "classes": dumps(model.classes)})
    return bytes(proto.SerializeToString())


class _Graph:
    def __init__(self, taken: Sequence[str]) -> None:
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []
        reserved = set(taken)
        self._names = (name for number in count() if (name := f"_{number}") not in reserved)

    def add(self, operator: str, *inputs: str, outputs: int = 1, **attributes: Any) -> str:
        """Gives the name of its first output."""
        names = [next(self._names) for _ in range(outputs)]
        self.nodes.append(helper.make_node(operator, inputs, names, **attributes))
        return names[0]

    def constant(self, values: Any, dtype: type = np.float64) -> str:
        self.constants.append(numpy_helper.from_array(np.array(values, dtype), name := next(self._names)))
        return name

    def join(self, parts: Sequence[str]) -> str:
        return self.add("Concat", *parts, axis=1)

    def pick(self, matrix: str, columns: Sequence[int]) -> str:
        return self.add("Gather", matrix, self.constant(columns, np.int64), axis=1)

    def any_in_row(self, mask: str) -> str:
        ones = self.add("Cast", mask, to=TensorProto.INT32)
        most = self.add("ReduceMax", ones, self.constant([1], np.int64))
        return self.add("Cast", most, to=TensorProto.BOOL)

    def look_up(self, table: str, index: str) -> str:
        """The rows of `table` for an `[n, 1]` index."""
        flat = self.add("Squeeze", index, self.constant([1], np.int64))
        return self.add("Gather", table, flat, axis=0)


def _declare(name: str, kind: int, width: int) -> ValueInfoProto:
    return helper.make_tensor_value_info(name, kind, [ROWS, width])


def _declare_input(name: str, kind: ColumnType, width: int) -> ValueInfoProto:
    return _declare(name, TensorProto.STRING if kind == "text" else TensorProto.DOUBLE, width)


def _add_scores(graph: _Graph, formula: Formula, names: Sequence[str], spaces: str) -> tuple[str, str]:
    """`[n, scores]`, and `[n, 1]` that marks the rows which have no answer."""
    cells = [_add_unmarked(graph, name, own) for name, own in zip(names, formula.rules, strict=True)]
    shape = graph.add("Concat", graph.add("Shape", names[0], end=1), graph.constant([1], np.int64), axis=0)
    ones = graph.add("Expand", graph.constant([[1]]), shape)
    measures = list(formula.measures.values())
    absent = [_add_absence(graph, cells[f], measure) for f, measure in formula.measures.items()]
    z = _add_scaled(graph, measures, absent, ones)
    parts, weights = [z], [formula.intercept, *formula.products.values()]
    for degree, products in groupby(formula.products, key=len):
        if degree > 1:
            factors = [graph.pick(z, [1 + e for e in column]) for column in zip(*products, strict=True)]
            parts.append(reduce(lambda a, b: graph.add("Mul", a, b), factors))
    for measure, lacking in zip(measures, absent, strict=True):
        if measure.mark is not None:
            parts.append(graph.add("Cast", graph.any_in_row(lacking), to=TensorProto.DOUBLE))
            weights.append(measure.mark)
    score = graph.add("MatMul", graph.join(parts), graph.constant(weights))
    codes = {
        f: _add_codes(graph, cells[f], category, formula.rules[f], spaces)
        for f, category in formula.categories.items()
    }
    for lookup in formula.lookups:
        index = codes[lookup.categories[0]]
        for f in lookup.categories[1:]:
            size = graph.constant(formula.categories[f].size, np.int64)
            index = graph.add("Add", graph.add("Mul", index, size), codes[f])
        share = graph.look_up(graph.constant(lookup.weights.T), index)
        if lookup.element is not None:
            share = graph.add("Mul", share, graph.pick(z, [1 + lookup.element]))
        score = graph.add("Add", score, share)
    for height in _add_heights(graph, formula, cells, codes):
        score = graph.add("Add", score, height)
    faults = [graph.add("IsNaN", score), graph.add("IsInf", score)]
    faults += [_add_misfits(graph, own) for own in formula.categories.values() if own.feature.type != "text"]
    return score, graph.any_in_row(graph.join(faults))


def _add_heights(
    graph: _Graph, formula: Formula, cells: Sequence[str], codes: Mapping[int, str]
) -> Iterator[str]:
    """`[n, scores]` for each corner of each curve or surface."""
    places, shares = [], {}
    for r, ruler in enumerate(formula.rulers):
        if ruler.places:
            places.append(graph.add("Gather", graph.constant(ruler.places, np.int64), codes[ruler.feature]))
            continue
        value = _add_measure(graph, cells[ruler.feature], ruler)
        reached = graph.add(
            "Cast", graph.add("GreaterOrEqual", value, graph.constant(ruler.edges)), to=TensorProto.INT64
        )
        place = graph.add("ReduceSum", reached, graph.constant([1], np.int64))
        places.append(
            graph.add("Where", graph.add("IsNaN", value), graph.constant(ruler.nowhere, np.int64), place)
        )
        if ruler.lefts:
            left, slope = (
                graph.add("Gather", graph.constant(own), places[r]) for own in (ruler.lefts, ruler.slopes)
            )
            beyond = graph.add("Mul", graph.add("Sub", value, left), slope)
            shares[r, True] = graph.add("Where", graph.add("Greater", value, left), beyond, graph.constant(0))
            shares[r, False] = graph.add("Sub", graph.constant(1), shares[r, True])
    for grid in formula.grids:
        table, place = graph.constant(grid.heights.T), places[grid.rulers[0]]
        for r in grid.rulers[1:]:
            place = graph.add(
                "Add", graph.add("Mul", place, graph.constant(grid.stride, np.int64)), places[r]
            )
        for shift, corner in grid.corners:
            height = graph.look_up(table, graph.add("Add", place, graph.constant(shift, np.int64)))
            for side in corner.items():
                height = graph.add("Mul", height, shares[side])
            yield height


def _add_measure(graph: _Graph, cells: str, ruler: Ruler) -> str:
    """In the units of the ruler's edges."""
    if not ruler.cycle:
        return graph.add("Log", cells) if ruler.log else cells
    length, start, units = map(graph.constant, ruler.cycle)
    days = graph.add("Mod", graph.add("Sub", cells, start), length, fmod=1)
    # The remainder keeps the sign of a date before 1970.
    days = graph.add(
        "Where", graph.add("Less", days, graph.constant(0)), graph.add("Add", days, length), days
    )
    return graph.add("Mul", days, units)


def _add_unmarked(graph: _Graph, name: str, rules: CellRules) -> str:
    """The input, with NaN for the numbers that mean missing."""
    if not rules.missing_numbers:
        return name
    is_marker = graph.any_in_row(graph.add("Equal", name, graph.constant(rules.missing_numbers)))
    return graph.add("Where", is_marker, graph.constant(np.nan), name)


def _add_absence(graph: _Graph, cells: str, measure: Measure) -> str:
    """`[n, size]`. A vector is missing only if all of it is NaN; a stray NaN stays, and spoils the score."""
    absent = graph.add("IsNaN", cells)
    if measure.feature.size == 1:
        return absent
    return graph.add("And", absent, graph.add("Not", graph.any_in_row(graph.add("Not", absent))))


def _add_scaled(graph: _Graph, measures: Sequence[Measure], absent: Sequence[str], ones: str) -> str:
    """`[n, 1 + elements]`: the constant, and then z.

    The constant goes through the scaling too, so that no factor is a lone number. onnxruntime looks at
    those in single precision, and would drop a multiplication by 1.00000001.
    """
    if not measures:
        return ones
    names = [own.feature.name for own in measures]
    logs = [
        graph.add("Log", name) if own.feature.log else name for name, own in zip(names, measures, strict=True)
    ]
    centre = graph.constant(np.concatenate([[0], *(own.centre for own in measures)]))
    reciprocal = graph.constant(np.concatenate([[1], *(own.reciprocal for own in measures)]))
    fill = graph.constant(np.concatenate([[1], *(own.fill for own in measures)]))
    z = graph.add("Mul", graph.add("Sub", graph.join([ones, *logs]), centre), reciprocal)
    return graph.add("Where", graph.join([graph.add("IsNaN", ones), *absent]), fill, z)


def _add_codes(graph: _Graph, name: str, category: CategoryCodes, rules: CellRules, spaces: str) -> str:
    is_text = category.feature.type == "text"
    codes = graph.add(
        "LabelEncoder",
        name,
        domain="ai.onnx.ml",
        keys_tensor=numpy_helper.from_array(
            np.array(list(category.codes), object if is_text else np.float64)
        ),
        values_tensor=numpy_helper.from_array(np.array(list(category.codes.values()), np.int64)),
        default_tensor=numpy_helper.from_array(np.array([category.unseen], np.int64)),
    )
    if is_text:
        codes = _add_other_spellings(graph, name, codes, category, spaces)
        is_missing = graph.add("RegexFullMatch", name, pattern=match_missing(rules.missing_texts, spaces))
    else:
        is_missing = graph.add("IsNaN", name)
    return graph.add("Where", is_missing, graph.constant(category.missing, np.int64), codes)


def _add_other_spellings(graph: _Graph, name: str, exact: str, category: CategoryCodes, spaces: str) -> str:
    """The codes, with a level for the cells that differ from one only in letter case or spacing."""
    is_unseen = graph.add("Equal", exact, graph.constant(category.unseen, np.int64))
    zero, level = graph.constant(0, np.int64), graph.constant([[-1]], np.int64)
    for pattern, number in list_patterns(category, spaces):
        matches = graph.add("RegexFullMatch", name, pattern=pattern)
        level = graph.add("Add", level, graph.add("Where", matches, graph.constant(number, np.int64), zero))
    return graph.add(
        "Where", graph.add("And", is_unseen, graph.add("GreaterOrEqual", level, zero)), level, exact
    )


def _add_misfits(graph: _Graph, category: CategoryCodes) -> str:
    """The cells that are not of the feature's type, and so can't count as an unseen level."""
    name = category.feature.name
    if category.feature.type == "number":
        return graph.add("IsInf", name)
    fits = graph.join([graph.add("Equal", name, graph.constant([0, 1])), graph.add("IsNaN", name)])
    return graph.add("Not", graph.any_in_row(fits))


class _OnnxArithmetic:
    """On `[n, columns]` tensors. `refused` marks the rows that have no answer."""

    def __init__(self, graph: _Graph, refused: str) -> None:
        self._graph, self._add, self.refused = graph, graph.add, refused

    def exp(self, x: str) -> str:
        overflows = self._graph.any_in_row(self._add("Greater", x, self._graph.constant(MOST_EXPONENT)))
        self.refused = self._add("Or", self.refused, overflows)
        return self._add("Exp", x)

    def logistic(self, x: str) -> str:
        # onnxruntime's Sigmoid need not keep small probabilities exact.
        odds_against = self._add("Exp", self._add("Neg", x))
        return self._add("Reciprocal", self._add("Add", odds_against, self._graph.constant(1)))

    def softmax(self, x: str) -> str:
        return self._add("Softmax", x, axis=1)

    def both_signs(self, x: str, positive: int) -> str:
        return self._graph.join([self._add("Neg", x), x] if positive else [x, self._add("Neg", x)])

    def drops(self, x: str) -> str:
        before, after = (self._graph.constant(own, np.int64) for own in ([0, 1, 0, 0], [0, 0, 0, 1]))
        return self._add(
            "Sub", self._add("Pad", x, before, self._graph.constant(1)), self._add("Pad", x, after)
        )

    def sort(self, x: str) -> str:
        return self._add("TopK", x, self._add("Shape", x, start=1), outputs=2, axis=1, largest=0)

    def column(self, x: str, place: int) -> str:
        return self._graph.pick(x, [place])

    def argmax(self, x: str) -> str:
        return self._add("ArgMax", x, axis=1)

    def either(self, x: str, positive: int, threshold: float) -> str:
        called = self.above(self._graph.pick(x, [positive]), [threshold])
        return self._add("Cast", called if positive else self._add("Not", called), to=TensorProto.INT64)

    def above(self, x: str, thresholds: Sequence[float]) -> str:
        return self._add("Greater", x, self._graph.constant(thresholds))


def _add_answers(graph: _Graph, model: Model, score: str, refused: str) -> list[tuple[str, int, int]]:
    """Each output's value, element type and width."""
    arithmetic, classes = _OnnxArithmetic(graph, refused), model.family.classes
    answer = model.family.answer(arithmetic, score, model.thresholds)

    def unless_refused(values: str, width: int = 1) -> tuple[str, int, int]:
        return (
            graph.add("Where", arithmetic.refused, graph.constant(np.nan), values),
            TensorProto.DOUBLE,
            width,
        )

    results = [unless_refused(answer.values)] if answer.values else []
    if answer.quantiles:
        results += [
            unless_refused(graph.pick(answer.quantiles, [k])) for k in range(len(model.quantile_keys))
        ]
    if answer.labels:
        results.append(unless_refused(graph.add("Cast", answer.labels, to=TensorProto.DOUBLE), len(classes)))
    if answer.chosen:
        is_text = isinstance(classes[0], str)
        labels = graph.constant([*classes, ""], object) if is_text else graph.constant([*classes, np.nan])
        index = graph.add("Where", arithmetic.refused, graph.constant(len(classes), np.int64), answer.chosen)
        results.append(
            (graph.add("Gather", labels, index), TensorProto.STRING if is_text else TensorProto.DOUBLE, 1)
        )
    if answer.probabilities:
        results += [unless_refused(graph.pick(answer.probabilities, [k])) for k in range(len(classes))]
    return results
