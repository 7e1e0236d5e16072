"""A model as the arithmetic that takes raw cells to scores. ONNX and SQL are both written from this.

    z[e]  = (x[e] - centre[e]) * reciprocal[e], after any logarithm; `fill[e]` if x is missing
    score = intercept + sum(weight * product of z) + sum(mark if missing) + sum(lookup[codes] * (z or 1))

It stays in the centred basis, because the powers of raw values cancel. NaN stands wherever the server
would refuse the row, so that a refusal spreads to the score by arithmetic alone.
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from models.arrays import Array
from models.design.encoding import Encoding, Input, RunLayout
from models.design.levels import Levels, Value
from models.model import Model

MOST_EXPONENT = 709.782712893384
"""The largest x whose exp(x) is finite."""


@dataclass(frozen=True)
class Conventions:
    """How the server reads cells and names columns."""

    spaces: str
    """What is trimmed from text."""
    missing_texts: Collection[str]
    free_names: Callable[[Sequence[str], Sequence[str]], list[str]]
    """Renames those of the wanted names that existing columns have taken."""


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
class Category:
    """Codes count the levels from 0. Then comes one for an unseen level, and one for a missing value."""

    feature: Input
    codes: dict[Value, int]
    unseen: int

    @property
    def missing(self) -> int:
        return self.unseen + 1

    @property
    def size(self) -> int:
        return self.unseen + 2


@dataclass(frozen=True)
class Lookup:
    """A weight that is chosen by the codes of one or two categories, perhaps to multiply an element."""

    categories: tuple[int, ...]
    element: int | None
    weights: Array
    """`[scores, codes]`. Two codes combine as `first * size of the second + second`."""


@dataclass(frozen=True)
class Formula:
    measures: dict[int, Measure]
    """By feature, in the order of their elements: numbers and dates, and then vectors."""
    categories: dict[int, Category]
    intercept: Array
    """`[scores]`"""
    products: dict[tuple[int, ...], Array]
    """The `[scores]` weights of each element alone and then of each product, by rising degree."""
    lookups: list[Lookup]
    outputs: list[str]
    """The name of the prediction, and then of each probability."""

    @classmethod
    def of(cls, model: Model, conventions: Conventions) -> "Formula":
        encoding = model.encoding
        alone = {(e,): 1 + e for e in range(encoding.inputs.width)}
        wanted = ["prediction", *(f"probability_{key}" for key in model.class_keys)]
        return cls(
            measures=dict(_list_measures(model)),
            categories={
                f: Category(
                    encoding.features[f], _list_codes(encoding.features[f], own, conventions), len(own)
                )
                for f, own in encoding.inputs.categories.items()
            },
            intercept=model.slots[:, 0],
            products={key: model.slots[:, slot] for key, slot in (alone | encoding.products).items()},
            lookups=[_make_lookup(encoding, run, model.slots) for run in encoding.runs],
            outputs=conventions.free_names(wanted, [feature.name for feature in encoding.features]),
        )


def _list_measures(model: Model) -> Iterator[tuple[int, Measure]]:
    encoding, scaling = model.encoding, model.encoding.scaling
    with np.errstate(over="ignore"):
        fill = (scaling.mean - scaling.centre) / scaling.scale
    if not model.allows_missing:
        fill[:] = np.nan
    for f, span in encoding.inputs.elements.items():
        mark = model.slots[:, encoding.marks[f]] if f in encoding.marks else None
        elements, reciprocal = range(span.start, span.stop), 1 / scaling.scale[span]
        yield f, Measure(encoding.features[f], elements, scaling.centre[span], reciprocal, fill[span], mark)


def _list_codes(feature: Input, levels: Levels, conventions: Conventions) -> dict[Value, int]:
    if feature.type != "text":
        return dict(zip(levels.spellings, levels.spelling_levels, strict=True))
    texts = [str(text) for text in (*levels.spellings, *levels.labels)]
    known = dict.fromkeys(form for text in texts for form in (text, text.strip(conventions.spaces)) if form)
    # A marker such as `NA` is a level only where training was told to read it as one.
    codes: dict[Value, int] = dict.fromkeys(["", *sorted(conventions.missing_texts)], len(levels) + 1)
    return codes | {text: level for text in known if (level := levels.find(text)) >= 0}


def _make_lookup(encoding: Encoding, run: RunLayout, slots: Array) -> Lookup:
    alone = len(run.features) == 1 and run.element is None
    index, refused = np.zeros(1, dtype=np.intp), np.zeros(1, dtype=bool)
    for f in run.features:
        count = len(encoding.inputs.categories[f])
        own = np.array([*range(count + 1), count + alone])
        index = np.add.outer(index * (count + 1), own).ravel()
        own_refused = [False] * count + [encoding.unseen == "error", encoding.missing == "error"]
        refused = np.logical_or.outer(refused, own_refused).ravel()
    return Lookup(run.features, run.element, np.where(refused, np.nan, slots[:, run.start + index]))
