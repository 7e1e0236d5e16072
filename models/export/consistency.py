"""What must hold among the parts of a JSON export, beyond each part's shape.

Serving takes all of this for granted, because training never breaks it.
"""

from collections.abc import Collection, Hashable
from itertools import pairwise
from math import comb, fsum, prod

import numpy as np

from models.design.levels import OTHER, UNSEEN, label_text
from models.errors import TooManyClassesError, TooManyTermsError
from models.export.document import (
    ExportedCategory,
    ExportedFeature,
    ExportedHeldOutSpread,
    ExportedModel,
    ExportedTarget,
    ModelExport,
)
from models.export.errors import InvalidExportError
from models.model import Model
from models.options import Limits
from models.plan import COEFFICIENTS_PER_TERM, REGRESSIONS
from models.report import ClassMetrics, LabelMetrics, RegressionMetrics, Report
from models.statistics.explanation import explain_scores

MOST_DAYS = 10**9
"""From 1970. No table's date is further off."""


def require(holds: object, place: str, rule: str) -> None:
    if not holds:
        raise InvalidExportError.of([f"`{place}` {rule}."])


def check_parts(model: ExportedModel) -> None:
    names = [*(feature.name for feature in model.features), *(target.name for target in model.targets)]
    require(_distinct(names), "model.features", "must have names unlike each other's and the targets'")
    for f, feature in enumerate(model.features):
        _check_feature(feature, f"model.features[{f}]")
    _check_targets(model)
    _check_roles(model)
    scores = _count_scores(model)
    require(len(model.slots) == scores, "model.slots", f"must have one row a score, {scores:,} in all")
    thresholds = scores if model.type in ("logistic", "multilabel") else 0
    require(len(model.thresholds) == thresholds, "model.thresholds", f"must have length {thresholds:,}")
    require(not model.intervals or model.type in REGRESSIONS, "model.intervals", "is only for regression")
    if isinstance(held_out := model.intervals, ExportedHeldOutSpread):
        require(
            len(held_out.ranks) == len(held_out.residuals)
            and all(a < b for a, b in pairwise(held_out.ranks))
            and all(a <= b for a, b in pairwise(held_out.residuals)),
            "model.intervals",
            "must have as many `ranks` as `residuals`, both rising",
        )


def check_limits(document: ModelExport, limits: Limits) -> None:
    """Counts as `Plan` does, so that a server imports whatever it could have trained."""
    model = document.model
    if (scores := _count_scores(model)) > limits.max_classes:
        raise TooManyClassesError(
            f"The export has {scores:,} classes or labels; this server's limit is {limits.max_classes:,}. "
            "Raise FITSERVE_MAX_CLASSES."
        )
    levels = {own.name: len(own.category.levels) for own in model.features if own.category}
    numbers = sum(not own.category and own.type != "vector" for own in model.features)
    terms = (
        bool(document.report.options.get("intercept", True))
        + (comb(numbers + model.degree, model.degree) - 1 if model.all_products else numbers * model.degree)
        + sum(prod(levels.get(name, 1) for name in pair) for pair in model.pairs)
        + sum(len(own.elements) for own in model.features if own.type == "vector")
        + sum(levels.values())
    )
    if terms > (most := limits.max_terms) or terms * scores > most * COEFFICIENTS_PER_TERM:
        raise TooManyTermsError(
            f"The export has {terms:,} terms and {terms * scores:,} coefficients; this server's limits are "
            f"{most:,} and {most * COEFFICIENTS_PER_TERM:,}. Raise FITSERVE_MAX_TERMS."
        )


@np.errstate(all="ignore")
def check_whole(model: Model, report: Report) -> None:
    """The report must be this model's, and an average row must have a score."""
    names = list(model.target.columns)
    expected = {
        "type": model.type,
        "target": names if len(names) > 1 else names[0],
        "classes": model.classes,
        "features": model.features,
    }
    for field, value in expected.items():
        require(getattr(report, field) == value, f"report.{field}", "does not agree with `model`")
    of_classes = LabelMetrics if model.type == "multilabel" else ClassMetrics
    kind = RegressionMetrics if model.target.is_regression else of_classes
    require(
        all(own is None or isinstance(own, kind) for _, own in report.metrics),
        "report.metrics",
        f"are not those of a {model.type} model",
    )
    require(min(report.rows_used, report.rows_dropped) >= 0, "report", "counts fewer than 0 rows")
    encoding = model.encoding
    average = encoding.encode(
        np.full((encoding.inputs.width, 1), np.nan),
        dict.fromkeys(encoding.inputs.categories, np.array([UNSEEN])),
    )
    base = explain_scores(encoding, model.slots, average, logged=model.target.log).base
    require(np.isfinite(base).all(), "model.slots", "give an average row a score too large for a float")


def _count_scores(model: ExportedModel) -> int:
    first = model.targets[0]
    by_level = model.type == "softmax" or _holds_lists(model)
    return len(first.category.levels) if by_level and first.category else len(model.targets)


def _holds_lists(model: ExportedModel) -> bool:
    return model.targets[0].type == "list" or model.separator is not None


def _distinct(values: Collection[Hashable]) -> bool:
    return len(set(values)) == len(values)


def _check_feature(feature: ExportedFeature, place: str) -> None:
    kind, elements = feature.type, feature.elements
    is_quantity = kind == "number" and not feature.category
    require(is_quantity or not feature.log, f"{place}.log", "is only for a number that is no category")
    if feature.category:
        require(kind not in ("date", "vector") and not elements, place, "can't have a `category`")
        _check_category(feature.category, kind, f"{place}.category")
        return
    require(kind not in ("text", "boolean"), place, "needs a `category`")
    require(
        len(elements) == 1 or (elements and kind == "vector"),
        f"{place}.elements",
        "must have one entry, or for a vector one an element",
    )
    for e, element in enumerate(elements):
        where = f"{place}.elements[{e}]"
        require(element.min <= element.max, f"{where}.min", "is above `max`")
        require(not feature.log or element.min > 0, f"{where}.min", "must be above 0 under `log`")
        require(kind != "date" or max(-element.min, element.max) < MOST_DAYS, where, "is no range of dates")
        require(element.bin_edges == sorted(element.bin_edges), f"{where}.bin_edges", "must rise")


def _check_category(category: ExportedCategory, kind: str, place: str) -> None:
    levels, place = category.levels, f"{place}.levels"
    spellings = [spelling for level in levels for spelling in level.spellings]
    labels = [level.label for level in levels[: len(levels) - category.pooled]]
    if kind == "boolean":
        fitting = set(spellings) <= {0, 1} and all(isinstance(label, bool) for label in labels)
    else:
        types = (int, float) if kind == "number" else (str,)
        fitting = all(type(value) in types for value in (*spellings, *labels))
    require(fitting, place, f"must have labels and spellings that suit the type {kind!r}")
    require(not category.pooled or levels[-1].label == OTHER, place, f"must end with {OTHER!r} if pooled")
    require(
        kind in ("text", "list")
        or all([label] == own.spellings for label, own in zip(labels, levels, strict=False)),
        place,
        "must spell each number as its label",
    )
    require(
        _distinct(spellings) and _distinct([label_text(label) for label in labels]),
        place,
        "has a label or a spelling twice",
    )
    require(abs(fsum(level.share for level in levels) - 1) < 1e-6, place, "must have shares that sum to 1")


def _check_targets(model: ExportedModel) -> None:
    first, alone = model.targets[0], len(model.targets) == 1
    require(alone or model.type == "multilabel", "model.targets", "must be one, except for `multilabel`")
    require(not model.log_target or model.type in REGRESSIONS, "model.log_target", "is only for regression")
    require(
        model.separator is None or (model.type == "multilabel" and alone and first.type == "text"),
        "model.separator",
        "is only for one `multilabel` target of text",
    )
    for index, target in enumerate(model.targets):
        place = f"model.targets[{index}]"
        require(_suits(target, model), place, f"does not suit a {model.type} model")
        if target.category:
            _check_category(target.category, target.type, f"{place}.category")


def _suits(target: ExportedTarget, model: ExportedModel) -> bool:
    if model.type in REGRESSIONS:
        return target.type in ("number", "boolean") and not target.category and target.positive is None
    if not target.category or target.category.pooled:
        return False
    if target.type == "list" or model.separator is not None:
        return model.type == "multilabel" and len(model.targets) == 1 and target.positive is None
    count = len(target.category.levels)
    if model.type == "softmax":
        return count >= 2 and target.positive is None
    if count == 1:
        return model.type == "multilabel" and target.positive in (0, None)
    return count == 2 and target.positive in (0, 1)


def _check_roles(model: ExportedModel) -> None:
    types = {feature.name: feature.type for feature in model.features}
    require(
        all(
            a != b and "vector" not in (types.get(a, "vector"), types.get(b, "vector"))
            for a, b in model.pairs
        )
        and _distinct([frozenset(pair) for pair in model.pairs]),
        "model.pairs",
        "must each name two features that are not vectors, and no pair twice",
    )
    if (weights := model.weights_column) is not None:
        require(
            types.get(weights, "number") in ("number", "boolean")
            and all(target.name != weights for target in model.targets),
            "model.weights_column",
            "must be a column of numbers other than the target",
        )
