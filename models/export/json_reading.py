"""A JSON export as a model and its report. Nothing in the file is trusted, and nothing in it is run."""

import codecs
from dataclasses import dataclass
from typing import Any

import numpy as np
from pydantic import ValidationError
from pydantic_core import from_json

from models.arrays import Array
from models.design.encoding import Encoding, Input, Inputs, Scaling
from models.design.levels import UNSEEN, Levels, as_label
from models.design.target import Target
from models.errors import MOST_FAULTS
from models.export.checksum import find_checksum
from models.export.consistency import check_limits, check_parts, check_whole, require
from models.export.document import (
    FORMAT,
    FORMAT_VERSION,
    ExportedCategory,
    ExportedExactSpread,
    ExportedModel,
    ExportSource,
    ModelExport,
)
from models.export.errors import ExportTooNewError, InvalidExportError
from models.model import Model
from models.names import LONGEST_QUOTE
from models.options import Limits
from models.report import Report
from models.statistics.drift import BINS, Distributions
from models.statistics.intervals import ExactSpread, HeldOutSpread, Spread
from models.table import ColumnType


@dataclass(frozen=True)
class Imported:
    model: Model
    report: Report
    source: ExportSource


def read_json(content: bytes, limits: Limits) -> Imported:
    content = content.removeprefix(codecs.BOM_UTF8)
    _check_envelope(content)
    try:
        document = ModelExport.model_validate_json(content, strict=True, extra="forbid")
    except ValidationError as error:
        items = error.errors(include_url=False, include_input=False)[:MOST_FAULTS]
        raise InvalidExportError.of([f"`{_place(item['loc'])}`: {item['msg']}." for item in items]) from None
    check_parts(document.model)
    # A short file can ask for billions of products, so they are counted before any is listed.
    check_limits(document, limits)
    model = _build_model(document.model)
    check_whole(model, document.report)
    return Imported(model, document.report, document.source)


def _check_envelope(content: bytes) -> None:
    try:
        document = from_json(content, allow_inf_nan=False)
    except ValueError as error:
        raise InvalidExportError.of([f"It is not valid JSON: {error}."]) from None
    is_ours = isinstance(document, dict) and document.get("format") == FORMAT
    require(is_ours, "format", f"must be {FORMAT!r}")
    try:
        checksum = find_checksum(document)
    except ValueError as error:
        raise InvalidExportError.of([f"It holds {error}."]) from None
    version: Any = document.get("format_version")
    require(type(version) is int and version >= 1, "format_version", "must be a whole number from 1")
    if version > FORMAT_VERSION:
        raise ExportTooNewError(
            f"The export has `format_version` {version:g}, and this release reads up to {FORMAT_VERSION}. "
            "Upgrade fitserve on this server."
        )
    require(document.get("checksum") in (None, checksum), "checksum", "shows that a value has changed")


def _place(location: tuple[int | str, ...]) -> str:
    return "".join(f"[{p}]" if isinstance(p, int) else f".{p[:LONGEST_QUOTE]}" for p in location).lstrip(".")


def _build_model(own: ExportedModel) -> Model:
    features = [
        Input(
            name=feature.name,
            type=feature.type,
            size=len(feature.elements) or 1,
            log=feature.log,
            levels=_build_levels(feature.category, feature.type) if feature.category else None,
            marks_missing=feature.marks_missing,
        )
        for feature in own.features
    ]
    elements = [element for f in Inputs(features).elements for element in own.features[f].elements]

    def gather(field: str) -> Array:
        return np.array([getattr(element, field) for element in elements], dtype=float)

    position = {feature.name: f for f, feature in enumerate(features)}
    encoding = Encoding(
        features=features,
        scaling=Scaling(*map(gather, ("mean", "centre", "scale", "unit", "min", "max"))),
        degree=own.degree,
        all_products=own.all_products,
        pairs=[[position[name] for name in pair] for pair in own.pairs],
        missing=own.missing,
        unseen=own.unseen,
    )
    return Model(
        encoding=encoding,
        target=_build_target(own),
        slots=_build_matrix(own.slots, encoding.slots, "model.slots"),
        thresholds=own.thresholds,
        weights_column=own.weights_column,
        spread=_build_spread(own, encoding.slots),
        distributions=Distributions(
            edges=gather("bin_edges").reshape(-1, BINS - 1),
            counts=gather("bin_rows").reshape(-1, BINS),
            missing_rates=[feature.missing_rate for feature in own.features],
        ),
    )


def _build_levels(category: ExportedCategory, column_type: ColumnType) -> Levels:
    levels = category.levels
    return Levels(
        # A tool may have written the label 1e16 as a whole number.
        labels=[
            as_label(o.label if isinstance(o.label, str) else float(o.label), column_type) for o in levels
        ],
        rows=[level.rows for level in levels],
        shares=[level.share for level in levels],
        spellings=[spelling for level in levels for spelling in level.spellings],
        spelling_levels=[index for index, level in enumerate(levels) for _ in level.spellings],
        keep_case=category.keep_case,
        pooled=category.pooled,
    )


def _build_target(own: ExportedModel) -> Target:
    holds_lists = own.targets[0].type == "list" or own.separator is not None
    two_valued = own.type in ("logistic", "multilabel") and not holds_lists
    return Target(
        type=own.type,
        columns={target.name: target.type for target in own.targets},
        log=own.log_target,
        levels=[_build_levels(target.category, target.type) for target in own.targets if target.category],
        positives=[UNSEEN if t.positive is None else t.positive for t in own.targets if two_valued],
        separator=own.separator,
    )


def _build_spread(own: ExportedModel, slots: int) -> Spread | None:
    if (intervals := own.intervals) is None:
        return None
    if isinstance(intervals, ExportedExactSpread):
        require(len(intervals.root) <= slots, "model.intervals.root", "has more rows than there are slots")
        root = _build_matrix(intervals.root, slots, "model.intervals.root")
        return ExactSpread(root, intervals.residual_sd, intervals.degrees_of_freedom)
    return HeldOutSpread(np.array(intervals.residuals), np.array(intervals.ranks, dtype=np.int64))


def _build_matrix(rows: list[list[float]], slots: int, place: str) -> Array:
    require(all(len(row) == slots for row in rows), place, f"must have {slots:,} numbers a row")
    return np.array(rows, dtype=float).reshape(len(rows), slots)
