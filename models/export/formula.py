"""A model as the arithmetic that takes raw cells to scores, as its terms give it. Its family gives the rest.

    z[e]  = (x[e] - centre[e]) * reciprocal[e], after any logarithm; `fill[e]` if x is missing
    score = intercept + sum(weight * product of z) + sum(mark if missing) + sum(lookup[codes] * (z or 1))
            + sum(height of each curve or surface)

It stays in the centred basis, because the powers of raw values cancel. NaN stands wherever the server
would refuse the row, so that a refusal spreads to the score by arithmetic alone.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from math import isfinite

import numpy as np

from models.arrays import Array
from models.export.errors import CannotExportError
from models.export.folding import fold
from models.export.grids import Grid, Ruler, lay_grids
from models.fitted.model import Model
from models.names import number_text, quote_all
from models.table import ColumnReading
from models.terms.design import Design
from models.terms.inputs import Input
from models.terms.levels import Levels, Value
from models.terms.term import Lookup

MOST_EXPONENT = 709.782712893384
"""The largest x whose exp(x) is finite."""


@dataclass(frozen=True)
class Conventions:
    """How the server reads cells and names columns."""

    spaces: str
    """What is trimmed from text."""
    missing_texts: Collection[str]
    """For a column of which the model has no reading, and in any letter case for one that isn't text."""
    markers: Callable[[ColumnReading], tuple[Collection[str], Collection[float]]]
    """The texts and the numbers that a reading takes for missing."""
    free_names: Callable[[Sequence[str], Sequence[str]], list[str]]
    """Renames those of the wanted names that existing columns have taken."""


@dataclass(frozen=True)
class CellRules:
    """What a feature's cells mean, beyond their type."""

    missing_texts: list[str]
    missing_numbers: list[float]
    decimal_comma: bool

    @classmethod
    def of(cls, feature: Input, reading: ColumnReading | None, conventions: Conventions) -> "CellRules":
        texts, numbers = conventions.markers(reading) if reading else (conventions.missing_texts, ())
        if feature.levels and not reading:  # Only its levels show that training took `NA` for a value.
            texts = set(texts).difference(feature.levels.spellings)
        if feature.type != "number":
            return cls(sorted(texts), [], False)
        return cls(sorted(texts), sorted(numbers), bool(reading and reading.decimal == ","))


@dataclass(frozen=True)
class Measure:
    """A number, a date or a vector. Its arrays have one entry an element, except for `mark`."""

    feature: Input
    elements: range
    centre: Array
    reciprocal: Array
    fill: Array
    mark: Array | None
    """`[scores]`: what a missing value adds."""


@dataclass(frozen=True)
class CategoryCodes:
    """Codes count the levels from 0. Then comes one for an unseen level, and one for a missing value."""

    feature: Input
    codes: dict[Value, int]
    """Of the exact cells, with the missing markers of text."""
    folded: dict[str, int]
    """Of the other spellings of text, once they are trimmed, spaced singly and folded."""
    keep_case: bool
    unseen: int
    numbers: dict[float, int] = field(default_factory=dict)
    """Of the numbers that the server, once it has spelt them, takes for a level of text or for missing."""

    @property
    def missing(self) -> int:
        return self.unseen + 1

    @property
    def size(self) -> int:
        return self.unseen + 2


@dataclass(frozen=True)
class Formula:
    rules: list[CellRules]
    """By feature."""
    measures: dict[int, Measure]
    """By feature, in the order of their elements: numbers and dates, and then vectors."""
    categories: dict[int, CategoryCodes]
    intercept: Array
    """`[scores]`"""
    products: dict[tuple[int, ...], Array]
    """The `[scores]` weights of each element alone and then of each product, by rising degree."""
    lookups: list[Lookup]
    rulers: list[Ruler]
    grids: list[Grid]
    outputs: list[str]
    """The name of the prediction, and then of each quantile or probability."""

    @classmethod
    @np.errstate(over="ignore")
    def of(cls, model: Model, conventions: Conventions) -> "Formula":
        design, addends = model.design, model.design.express(model.slots)
        if addends.words:
            raise CannotExportError(
                f"The model splits {quote_all(design.features[f].name for f in addends.words)} into words or "
                "tags, which ONNX and SQL can't do as the server does. Use format=json, or train without `text`."
            )
        rules = [CellRules.of(own, model.readings.get(own.name), conventions) for own in design.features]
        categories = {
            f: _code_category(design.features[f], own, rules[f], conventions)
            for f, own in design.layout.categories.items()
        }
        wanted = [
            "prediction",
            *(f"quantile_{key}" for key in model.quantile_keys),
            *(f"probability_{key}" for key in model.class_keys),
        ]
        rulers, grids = lay_grids(addends.shapes, design.features)
        return cls(
            rules=rules,
            measures=dict(_list_measures(model, addends.marks)),
            categories=categories,
            intercept=model.slots[:, 0],
            products=addends.products,
            lookups=[_with_refusals(design, lookup) for lookup in addends.lookups],
            rulers=rulers,
            grids=grids,
            outputs=conventions.free_names(
                wanted, [own.name for group in (design.features, model.unused) for own in group]
            ),
        )


def _list_measures(model: Model, marks: Mapping[int, Array]) -> Iterator[tuple[int, Measure]]:
    design, scaling = model.design, model.design.scaling
    fill = scaling.fill if model.allows_missing else np.full_like(scaling.fill, np.nan)
    fill[design.layout.offsets] = np.nan
    for f, span in design.layout.elements.items():
        elements, reciprocal = range(span.start, span.stop), 1 / scaling.scale[span]
        yield (
            f,
            Measure(design.features[f], elements, scaling.centre[span], reciprocal, fill[span], marks.get(f)),
        )


def _code_category(
    feature: Input, levels: Levels, rules: CellRules, conventions: Conventions
) -> CategoryCodes:
    if feature.type != "text":
        labels = (label for label in levels.labels if isinstance(label, float))
        values: list[Value] = [*_list_numbers(map(str, (*levels.spellings, *labels)))]
        codes = {value: level for value in values if (level := levels.find(value)) >= 0}
        return CategoryCodes(feature, codes, {}, levels.keep_case, len(levels))
    texts = [str(text) for text in (*levels.spellings, *levels.labels)]
    known = dict.fromkeys(form for text in texts for form in (text, text.strip(conventions.spaces)) if form)
    codes = {text: level for text in known if (level := levels.find(text)) >= 0}
    codes |= dict.fromkeys(["", *rules.missing_texts], len(levels) + 1)
    folded = {fold(str(key), levels.keep_case): level for key, level in levels.loose.items()}
    spelt = {number: number_text(number) for number in _list_numbers([*known, *folded, *rules.missing_texts])}
    numbers = {
        number: code for number, text in spelt.items() if (code := codes.get(text, levels.find(text))) >= 0
    }
    return CategoryCodes(feature, codes, folded, levels.keep_case, len(levels), numbers)


def _list_numbers(texts: Iterable[str]) -> Iterator[float]:
    """What each numeral is, and what it becomes by way of 32 bits."""
    for text in texts:
        with suppress(ValueError):
            yield from filter(isfinite, (float(text), float(np.float32(text))))


def _with_refusals(design: Design, lookup: Lookup) -> Lookup:
    refused = np.zeros(1, dtype=bool)
    for f in lookup.categories:
        own = [False] * len(design.layout.categories[f]) + [
            design.unseen == "error",
            design.missing == "error",
        ]
        refused = np.logical_or.outer(refused, own).ravel()
    return replace(lookup, weights=np.where(refused, np.nan, lookup.weights))
