"""A product of elements and indicators as a parameter, with its name and its weight in the penalty."""

import re
from collections.abc import Sequence
from itertools import groupby
from math import prod

import numpy as np

from models.compute.basis import Parameter
from models.terms.axis import Axis
from models.terms.encoding import Encoding
from models.terms.levels import MISSING, OTHER, label_text
from models.terms.screening import show_measure

_WEEKDAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")
_AMBIGUOUS_NAME = re.compile(r"[\^*=`]|\[\d+\]$|^\(intercept\)$|^log\(.*\)$")


def make_parameter(
    encoding: Encoding,
    entries: Sequence[tuple[int, float]],
    elements: tuple[int, ...] = (),
    levels: tuple[tuple[int, int], ...] = (),
) -> Parameter:
    """Named like `x^2` or `log(x)*species=Gentoo`. A name or level that could pass for that is in backticks."""
    factors = [_name_power(encoding, element, len(list(repeats))) for element, repeats in groupby(elements)]
    factors += [_name_level(encoding, f, level) for f, level in levels]
    features = [*(encoding.layout.owners[element] for element in elements), *(f for f, _ in levels)]
    columns = [encoding.features[f].name for f in dict.fromkeys(features)]
    penalty = prod(encoding.scaling.penalties[element] for element in elements)
    return Parameter("*".join(factors), columns, entries, min(max(penalty, 1e-150), 1e150), elements, levels)


def _name_power(encoding: Encoding, element: int, power: int) -> str:
    f = encoding.layout.owners[element]
    feature = encoding.features[f]
    name = _name(feature.name)
    if feature.type == "vector":
        name = f"{name}[{element - encoding.layout.elements[f].start}]"
    return (f"log({name})" if feature.log else name) + (f"^{power}" if power > 1 else "")


def _name_level(encoding: Encoding, f: int, level: int) -> str:
    levels, text = encoding.features[f].levels, "(missing)"
    if levels is not None and level != MISSING:
        text = label_text(levels.labels[level])
        is_pool = levels.pooled and level == len(levels) - 1
        if not is_pool and (text in (OTHER, "(missing)") or "*" in text or "`" in text):
            text = _backtick(text)
    return f"{_name(encoding.features[f].name)}={text}"


def name_word(column: str, word: str) -> str:
    return f"{_name(column)}={_backtick(word) if word == '(missing)' or {'*', '`'} & set(word) else word}"


def _name(name: str) -> str:
    return _backtick(name) if _AMBIGUOUS_NAME.search(name) else name


def _backtick(text: str) -> str:
    return "`" + text.replace("`", "``") + "`"


def name_place(encoding: Encoding, axis: Axis, place: int) -> str:
    """`x@2.5` for a knot, `x=[2, 5)` for a bin, and `weekday(day)=Mon`."""
    feature = encoding.features[axis.feature]
    name = f"{axis.cycle}({_name(feature.name)})" if axis.cycle else _name(feature.name)
    return f"{name}{'@' if axis.knots and not axis.steps else '='}{label_place(encoding, axis, place)}"


def label_place(encoding: Encoding, axis: Axis, place: int) -> str:
    feature = encoding.features[axis.feature]

    def show(knot: int) -> str:
        value = float(np.exp(axis.knots[knot])) if feature.log else axis.knots[knot]
        return f"{value:.4g}" if axis.cycle else show_measure(feature, value, digits=10)

    if feature.levels is not None:
        first, *others = (
            label for label, own in zip(feature.levels.labels, axis.places, strict=True) if own == place
        )
        return "(others)" if others else label_text(first)
    if axis.cycle and axis.steps:
        return _WEEKDAYS[place]
    if axis.steps:
        return f"{f'[{show(place)}' if place else '(-inf'}, {show(place + 1) if place + 1 < axis.size else 'inf'})"
    return show(place)
