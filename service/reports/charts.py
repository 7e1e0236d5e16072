"""The geometry of a report's charts, in the units of their SVG. `templates/chart.html` draws them."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta

import numpy as np

from models.evaluation.metrics import CalibrationBin, CurvePoint, Decile
from models.fitted.effects import Effect, EffectAxis
from models.terms.axis import CYCLES
from service.reports.formats import shorten, show_number

WIDTH, HEIGHT = 330, 210
LEFT, RIGHT, TOP, BOTTOM = 62, 318, 8, 170
LABELLED_LEFT = 112
"""Leaves room for the names of levels."""
LETTER_WIDTH, LINE_HEIGHT = 6.5, 11.5
MOST_LEVELS = 14
EPOCH = datetime(1970, 1, 1)

Point = tuple[float, float]
Ticks = list[tuple[float, str]]


@dataclass(frozen=True)
class Scale:
    low: float
    high: float
    start: float
    end: float
    labels: Ticks
    title: str

    def place(self, value: float) -> float:
        return round(self.start + (value - self.low) / (self.high - self.low) * (self.end - self.start), 1)


@dataclass
class Chart:
    title: str
    x: Scale
    y: Scale
    note: str = ""
    paths: list[tuple[str, str]] = field(default_factory=list)
    """A class of the style sheet, and the points."""
    dots: list[Point] = field(default_factory=list)
    cells: list[tuple[Point, Point, float]] = field(default_factory=list)
    """The top left corner, the size, and a value from -1 to 1."""

    def draw(self, kind: str, xs: Sequence[float], ys: Sequence[float]) -> None:
        points = (f"{self.x.place(x)},{self.y.place(y)}" for x, y in zip(xs, ys, strict=True))
        self.paths.append((kind, " ".join(points)))

    def mark(self, xs: Sequence[float], ys: Sequence[float]) -> None:
        self.dots += zip(map(self.x.place, xs), map(self.y.place, ys), strict=True)


def chart_effect(effect: Effect, scale: str, logged: Sequence[str]) -> Chart:
    """`scale` names what the effect adds to, and `logged` are the columns whose logarithm the model takes."""
    if len(effect.axes) > 1:
        return _chart_surface(effect)
    [axis] = effect.axes
    if axis.kind == "levels":
        return _chart_levels(effect, scale)
    if axis.kind == "steps":
        order = np.repeat(np.arange(len(axis.places)), 2).tolist()
        xs = [k + side for k in range(len(axis.places)) for side in (-0.5, 0.5)]
        x = _by_position(axis, LEFT, RIGHT)
    else:
        order = list(range(len(axis.places))) + [0] * bool(axis.cycle)  # A cycle ends where it began.
        xs, x = _along_curve(axis, axis.feature in logged)
    values, lower, upper = ([own[k] for k in order] for own in (effect.values, effect.lower, effect.upper))
    chart = Chart(name_effect(effect), x, _by_value([0, *lower, *upper], BOTTOM, TOP, scale))
    chart.draw("band", xs + xs[::-1], lower + upper[::-1])
    chart.draw("guide", [x.low, x.high], [0, 0])
    chart.draw("line", xs, values)
    return chart


def name_effect(effect: Effect) -> str:
    return " \N{MULTIPLICATION SIGN} ".join(list(map(_name_axis, effect.axes)) or effect.features)


def chart_ranking(curve: Sequence[CurvePoint]) -> Iterator[Chart]:
    rates = [(own.false_positive_rate, own.recall) for own in curve if own.false_positive_rate is not None]
    if rates:
        chart = _chart_shares("ROC curve", "False positive rate", "Recall")
        chart.draw("line", *zip(*sorted([(0, 0), *rates, (1, 1)]), strict=True))
        yield chart


def chart_calibration(bins: Sequence[CalibrationBin]) -> Chart:
    chart = _chart_shares("Calibration", "Predicted probability", "Observed share")
    points = [own.predicted for own in bins], [own.observed for own in bins]
    chart.draw("line", *points)
    chart.mark(*points)
    return chart


def chart_deciles(deciles: Sequence[Decile]) -> Chart:
    expected, actual = [own.expected for own in deciles], [own.actual for own in deciles]
    x = _by_value(expected + actual, LEFT, RIGHT, "Mean prediction")
    chart = Chart("By decile of prediction", x, _by_value(expected + actual, BOTTOM, TOP, "Mean outcome"))
    chart.draw("guide", [x.low, x.high], [x.low, x.high])
    chart.mark(expected, actual)
    return chart


def _chart_shares(title: str, across: str, up: str) -> Chart:
    chart = Chart(title, _by_value([0, 1], LEFT, RIGHT, across), _by_value([0, 1], BOTTOM, TOP, up))
    chart.draw("guide", [0, 1], [0, 1])
    return chart


def _chart_levels(effect: Effect, scale: str) -> Chart:
    [axis] = effect.axes
    shown = sorted(range(len(axis.places)), key=lambda k: -abs(effect.values[k]))[:MOST_LEVELS]
    shown.sort(key=effect.values.__getitem__)
    labels: Ticks = [(row, _label(axis.places[k], 16)) for row, k in enumerate(shown)]
    ends = [own[k] for own in (effect.lower, effect.upper) for k in shown]
    y = Scale(-0.5, len(shown) - 0.5, BOTTOM, TOP, labels, "")
    chart = Chart(name_effect(effect), _by_value([0, *ends], LABELLED_LEFT, RIGHT, scale), y)
    if len(shown) < len(axis.places):
        chart.note = f"The {len(shown)} strongest of {len(axis.places):,}."
    chart.draw("guide", [0, 0], [y.low, y.high])
    for row, k in enumerate(shown):
        chart.draw("whisker", [effect.lower[k], effect.upper[k]], [row, row])
    chart.mark([effect.values[k] for k in shown], range(len(shown)))
    return chart


def _chart_surface(effect: Effect) -> Chart:
    """A cell for each pair of places, so the area goes to where the rows are."""
    across, up = effect.axes
    x, y = _by_position(across, LABELLED_LEFT, RIGHT), _by_position(up, BOTTOM, TOP)
    greatest = max(map(abs, effect.values)) or 1
    chart = Chart(
        name_effect(effect), x, y, f"Blue adds and orange takes away, up to {show_number(greatest, 3)}."
    )
    size = round((x.end - x.start) / len(across.places), 2), round((y.start - y.end) / len(up.places), 2)
    for (i, j), value in np.ndenumerate(np.reshape(effect.values, (len(across.places), -1))):
        chart.cells.append(((x.place(i - 0.5), y.place(j + 0.5)), size, round(value / greatest, 2)))
    return chart


def _along_curve(axis: EffectAxis, is_logged: bool) -> tuple[list[float], Scale]:
    title = _name_axis(axis)
    if isinstance(axis.places[0], str):
        times = [datetime.fromisoformat(str(place)).replace(tzinfo=None) for place in axis.places]
        xs = [(time - EPOCH) / timedelta(days=1) for time in times]
        form = "%Y-%m-%d" if xs[-1] - xs[0] > 3 else "%d %b %H:%M"
        days = np.linspace(xs[0], xs[-1], 7)[1::2].tolist()
        labels = [(day, (EPOCH + timedelta(days=day)).strftime(form)) for day in days]
        return xs, Scale(xs[0], xs[-1] if xs[-1] > xs[0] else xs[0] + 1, LEFT, RIGHT, labels, title)
    xs = list(map(float, axis.places))
    if axis.cycle:
        days, _, units_a_day = CYCLES[axis.cycle]
        xs.append(days * units_a_day)
    if is_logged and 0 < xs[0] < xs[-1]:
        xs = np.log(xs).tolist()
        labels = [(at, show_number(math.exp(at), 3)) for at in np.linspace(xs[0], xs[-1], 9)[1::2]]
        return xs, Scale(xs[0], xs[-1], LEFT, RIGHT, labels, f"{title}, on a log scale")
    return xs, _by_value(xs, LEFT, RIGHT, title)


def _by_value(values: Sequence[float], start: float, end: float, title: str) -> Scale:
    """With a tick at each multiple of 1, 2 or 5 times a power of ten."""
    low, high = min(values), max(values)
    if high - low <= (least := 1e-12 * max(abs(low), abs(high), 1e-280)):
        low, high = low - least - 1, high + least + 1
    power = 10 ** math.floor(math.log10((high - low) / 5))
    step = next(power * own for own in (1, 2, 5, 10) if (high - low) / (power * own) <= 5.5)
    digits = max(3, math.ceil(math.log10(max(abs(low), abs(high)) / step)) + 1)
    ticks = [k * step for k in range(math.ceil(low / step), math.floor(high / step + 1e-9) + 1)]
    return Scale(low, high, start, end, [(at, show_number(float(at), digits)) for at in ticks], title)


def _by_position(axis: EffectAxis, start: float, end: float) -> Scale:
    """With as many labels as fit."""
    count, texts = len(axis.places), [_label(place, 14) for place in axis.places]
    room = LETTER_WIDTH * (max(map(len, texts)) + 1) if start < end else LINE_HEIGHT
    every = math.ceil(count * room / abs(end - start))
    labels: Ticks = [(k, texts[k]) for k in range(every // 2, count, every)]
    return Scale(-0.5, count - 0.5, start, end, labels, _name_axis(axis))


def _name_axis(axis: EffectAxis) -> str:
    return f"{axis.feature}: {axis.cycle}" if axis.cycle else axis.feature


def _label(place: float | str, most: int) -> str:
    return shorten(place if isinstance(place, str) else show_number(place, 3), most)
