"""Checking rows that are to be scored: missing values, new levels and values far from training."""

from collections.abc import Iterator, Mapping

import numpy as np

from models.arrays import Array, Integers, Mask
from models.errors import MissingValueError, NotPositiveError, UnseenLevelError
from models.names import quote, quote_all, suggest
from models.notices import ModelWarning, Notice, warn_of_rows
from models.table import Coded, find_missing
from models.terms.encoding import Encoding
from models.terms.inputs import Input, Rows
from models.terms.levels import MISSING, UNSEEN, as_label

MARGIN = 0.25
"""Of the training range: how far past it a number may lie without a warning."""
VECTOR_MARGIN = 1.0
"""Wider, because one of a vector's many elements is often a little outside."""


class Screen:
    def __init__(self, encoding: Encoding) -> None:
        self._encoding = encoding
        layout, scaling = encoding.layout, encoding.scaling
        margins = np.where(np.arange(layout.width) < len(layout.scalars), MARGIN, VECTOR_MARGIN)
        low, high = layout.with_logs(np.column_stack([scaling.low, scaling.high])).T
        bounds = np.column_stack([low - margins * (high - low), high + margins * (high - low)])
        bounds[layout.logged] = np.exp(bounds[layout.logged]).clip(5e-324)
        self._low = np.minimum(bounds[:, :1], scaling.low[:, None])
        self._high = np.maximum(bounds[:, 1:], scaling.high[:, None])
        for e in layout.offsets:  # Nothing was learnt of one, so no value is an extrapolation.
            self._low[e], self._high[e] = 5e-324 if e in layout.logged else -np.inf, np.inf

    def check(self, rows: Rows, x: Array, codes: Mapping[int, Integers]) -> tuple[list[Notice], bool]:
        """The warnings, and whether every measure is present. Raises for what the model refuses."""
        notices: list[Notice] = []
        usual = (x >= self._low) & (x <= self._high)
        complete = np.count_nonzero(usual) == usual.size
        if not complete:
            layout = self._encoding.layout
            for f in dict.fromkeys(layout.owners[e] for e in (~usual.all(axis=1)).nonzero()[0]):
                notices += self._check_measure(
                    f, x[layout.elements[f]], usual[layout.elements[f]].all(axis=0)
                )
        for f, own in codes.items():
            if own.size and own.min() < 0:
                notices += self._check_missing(self._encoding.features[f], own == MISSING)
                notices += self._check_unseen(f, rows, own == UNSEEN)
        for f in self._encoding.layout.vocabularies:  # Most texts have an unknown word, so that is no news.
            cells = rows.texts[self._encoding.layout.place[f]]
            notices += self._check_missing(self._encoding.features[f], find_missing(cells))
        return notices, complete

    def _check_measure(self, f: int, x: Array, usual: Mask) -> Iterator[Notice]:
        feature, scaling = self._encoding.features[f], self._encoding.scaling
        span = self._encoding.layout.elements[f]
        missing = np.asarray(np.isnan(x).any(axis=0))
        if feature.log and (x <= 0).any():
            remedy = "The model takes its logarithm, so send a number above 0."
            raise NotPositiveError.at(feature.name, (x[0] <= 0).nonzero()[0], "is not positive", remedy)
        yield from self._check_missing(feature, missing)
        if (far := ~usual & ~missing).any():
            low, high = (
                show_measure(feature, v) for v in (scaling.low[span].min(), scaling.high[span].max())
            )
            message = (
                f"Column {quote(feature.name)} is well outside its training range, {low} to {high}, "
                "so the prediction is an extrapolation. Check its units, or train on such rows."
            )
            yield warn_of_rows(ModelWarning.EXTRAPOLATION, message, feature.name, far)

    def _check_missing(self, feature: Input, missing: Mask) -> Iterator[Notice]:
        if not missing.any():
            return
        if feature.offset:
            remedy = "It is the model's exposure or offset, so send a value."
            raise MissingValueError.at(feature.name, missing.nonzero()[0], "is missing", remedy)
        if self._encoding.missing == "error":
            remedy = "This model was trained with `missing` set to `error`, so send a value."
            raise MissingValueError.at(feature.name, missing.nonzero()[0], "is missing", remedy)
        term = ", with the term for missing values" if feature.marks_missing else ""
        message = (
            f"Column {quote(feature.name)} is missing, and got {feature.fill}{term}. Send it if it is known."
        )
        yield warn_of_rows(ModelWarning.MISSING_FILLED, message, feature.name, missing)

    def _check_unseen(self, f: int, rows: Rows, unseen: Mask) -> Iterator[Notice]:
        if not unseen.any():
            return
        feature, cells = self._encoding.features[f], self._encoding.layout.category_cells(rows, f)
        labels, first = self._encoding.layout.categories[f].labels, int(unseen.argmax())
        value = cells.levels[cells.codes[first]] if isinstance(cells, Coded) else float(cells[first])
        near = isinstance(value, str) and len(labels) <= 100 and suggest(value, map(str, labels))
        advice = near or f" The levels are {quote_all(labels)}."
        problem = f"is a level that training never saw, such as {quote(as_label(value, feature.type))},"
        if self._encoding.unseen == "error":
            remedy = f"This model was trained with `unseen` set to `error`.{advice}"
            raise UnseenLevelError.at(feature.name, unseen.nonzero()[0], problem, remedy)
        message = f"Column {quote(feature.name)} {problem} and was scored as the average level.{advice}"
        yield warn_of_rows(ModelWarning.UNSEEN_LEVEL, message, feature.name, unseen)


def show_measure(feature: Input, value: float, digits: int = 6) -> str:
    return str(np.datetime64(int(value // 1), "D")) if feature.type == "date" else f"{value:.{digits}g}"
