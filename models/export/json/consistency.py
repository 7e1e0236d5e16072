"""What must hold among the parts of a JSON export, beyond each part's shape.

Serving takes all of this for granted, because training never breaks it.
"""

from collections.abc import Collection, Hashable
from itertools import pairwise
from math import fsum, prod

import numpy as np

from models.errors import TooManyClassesError, TooManyTermsError
from models.export.errors import InvalidExportError
from models.export.json.document import (
    ExportedAxis,
    ExportedCategory,
    ExportedFeature,
    ExportedHeldOutSpread,
    ExportedModel,
    ExportedScaledSpread,
    ModelExport,
)
from models.families.family import Family
from models.fitted.model import Model
from models.fitted.report import Report
from models.limits import Limits
from models.solvers.reml import MOST_CORE
from models.spec.presets import PRESETS
from models.terms.axis import CYCLES
from models.terms.design import count_terms
from models.terms.inputs import LARGEST_VALUE
from models.terms.levels import OTHER, label_text

MOST_DAYS = 10**9
"""From 1970. No table's date is further off."""
MOST_PLACES = 10 * MOST_CORE
"""Of all curves and surfaces. Training stays well below it."""


def require(holds: object, place: str, rule: str) -> None:
    if not holds:
        raise InvalidExportError.of([f"`{place}` {rule}."])


def check_features(model: ExportedModel) -> None:
    names = [own.name for group in (model.features, model.unused_features, model.targets) for own in group]
    require(_distinct(names), "model.features", "must have names unlike each other's and the targets'")
    places = [own.position for own in model.unused_features]
    require(
        places == sorted(set(places)) and max(places, default=0) < len(model.features) + len(places),
        "model.unused_features",
        "must have rising positions among all the features",
    )
    for f, feature in enumerate(model.features):
        _check_feature(feature, f"model.features[{f}]")
    for index, target in enumerate(model.targets):
        if target.category:
            _check_category(target.category, target.type, f"model.targets[{index}].category")
    _check_roles(model)
    _check_shapes(model)
    keys = PRESETS[model.type].family_for(model.family).stored
    require(model.family.keys() == set(keys), "model.family", f"must have just the keys {list(keys)}")
    for key in model.family.keys() & {"exposure", "offset", "trials"}:
        require(isinstance(model.family[key], str | None), f"model.family.{key}", "must be a column's name")


def check_family(model: ExportedModel, family: Family) -> None:
    alone = len(model.targets) == 1
    require(alone or family.several_targets, "model.targets", "must be one, except for `multilabel`")
    require(family.takes_log or not model.log_target, "model.log_target", "is only for regression")
    require(
        not (family.no_interval and model.intervals), "model.intervals", "is only for regression of a mean"
    )
    require(
        model.separator is None or (family.holds_lists and model.targets[0].type == "text"),
        "model.separator",
        "is only for one `multilabel` target of text",
    )
    is_sound = family.is_sound() and not any(own.pooled for own in family.levels)
    is_sound &= family.holds_lists or "list" not in family.columns.values()
    require(is_sound, "model.targets", f"do not suit this {model.type} model")
    suits = not model.intervals or model.intervals.method in family.interval_methods
    require(suits, "model.intervals", f"are not those of this {model.type} model")
    numbers = {(own.name, own.log) for own in model.features if own.type == "number" and not own.category}
    require(numbers.issuperset(family.offsets.items()), "model.family", "names an offset that is no feature")
    scores = len(family.scored_classes)
    require(len(model.slots) == scores, "model.slots", f"must have one row a score, {scores:,} in all")
    thresholds = len(family.choose_thresholds(None)[0])
    require(len(model.thresholds) == thresholds, "model.thresholds", f"must have length {thresholds:,}")
    if isinstance(held_out := model.intervals, ExportedHeldOutSpread | ExportedScaledSpread):
        require(
            len(held_out.ranks) == len(held_out.residuals)
            and all(a < b for a, b in pairwise(held_out.ranks))
            and all(a <= b for a, b in pairwise(held_out.residuals)),
            "model.intervals",
            "must have as many `ranks` as `residuals`, both rising",
        )
    if isinstance(scaled := model.intervals, ExportedScaledSpread):
        require(
            len(scaled.knots) == len(scaled.below) == len(scaled.above)
            and all(a < b for a, b in pairwise(scaled.knots)),
            "model.intervals",
            "must have rising `knots`, and a scale `below` and `above` for each",
        )


def check_limits(document: ModelExport, family: Family, limits: Limits) -> None:
    """A server imports whatever it could have trained."""
    model, scores = document.model, len(family.scored_classes)
    if scores > limits.max_classes:
        raise TooManyClassesError(
            f"The export has {scores:,} classes or labels; this server's limit is {limits.max_classes:,}. "
            "Raise FITSERVE_MAX_CLASSES."
        )
    terms = bool(document.report.options.get("intercept", True)) + count_terms(
        numbers=sum(bool(own.elements) and own.type != "vector" for own in model.features)
        - len(family.offsets),
        vector_elements=sum(len(own.elements) for own in model.features if own.type == "vector"),
        levels={own.name: len(own.category.levels) for own in model.features if own.category}
        | {own.name: len(own.vocabulary.words) for own in model.features if own.vocabulary},
        degree=model.degree,
        all_products=model.all_products,
        pairs=model.pairs,
    )
    places = _count_places(model)
    if places > MOST_PLACES:
        raise TooManyTermsError(
            f"The export's curves and surfaces have {places:,} places; the limit is {MOST_PLACES:,}. "
            "Export the version again, and send that file unchanged."
        )
    if not limits.allow(terms, scores):
        raise TooManyTermsError(
            f"The export has {terms:,} terms and {terms * scores:,} coefficients; this server's limits are "
            f"{limits.max_terms:,} and {limits.max_coefficients:,}. Raise FITSERVE_MAX_TERMS."
        )


def check_widths(model: ExportedModel, slots: int) -> None:
    root = getattr(model.intervals, "root", [])
    require(len(root) <= slots, "model.intervals.root", "has more rows than there are slots")
    for place, rows in (("model.slots", model.slots), ("model.intervals.root", root)):
        require(all(len(row) == slots for row in rows), place, f"must have {slots:,} numbers a row")


@np.errstate(all="ignore")
def check_whole(model: Model, report: Report) -> None:
    """The report must be this model's, and an average row must have a score."""
    family = model.family
    expected = {
        "type": family.type,
        "target": list(family.columns) if len(family.columns) > 1 else family.name,
        "classes": model.classes,
        "features": model.features,
        "unused_features": list(model.unused) or None,
        "readings": model.readings,
    }
    for field, value in expected.items():
        require(getattr(report, field) == value, f"report.{field}", "does not agree with `model`")
    require(
        all(own is None or isinstance(own, family.metrics) for _, own in report.metrics),
        "report.metrics",
        f"are not those of this {family.type} model",
    )
    require(min(report.rows_used, report.rows_dropped) >= 0, "report", "counts fewer than 0 rows")
    score = model.design.average_row.score(model.slots)
    require(family.suits(model.slots), "model.slots", f"are not those of this {family.type} model")
    is_finite = np.isfinite(np.vstack([score, family.mean(score)])).all()
    require(is_finite, "model.slots", "give an average row a score too large for a float")


def _distinct(values: Collection[Hashable]) -> bool:
    return len(set(values)) == len(values)


def _check_feature(feature: ExportedFeature, place: str) -> None:
    kind, elements = feature.type, feature.elements
    is_quantity = kind == "number" and not feature.category
    require(is_quantity or not feature.log, f"{place}.log", "is only for a number that is no category")
    if own := feature.vocabulary:
        suits = kind in ("text", "list") and not elements and not feature.category
        require(suits, place, "can't have a `vocabulary`")
        require(_distinct(own.words), f"{place}.vocabulary.words", "has a word twice")
        counted = len(own.rows) == len(own.words) and max(own.rows) <= own.all_rows
        require(counted, f"{place}.vocabulary.rows", "must have a count for each word, up to `all_rows`")
        return
    require(kind != "list", place, "needs a `vocabulary`")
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


def _check_shapes(model: ExportedModel) -> None:
    features = {feature.name: feature for feature in model.features}
    for a, axis in enumerate(model.axes):
        feature, place = features.get(axis.feature), f"model.axes[{a}]"
        if feature and feature.category:
            suits = len(axis.places) == len(feature.category.levels) and not axis.knots and not axis.cycle
        else:
            kinds = ("date",) if axis.cycle else ("date", "number")
            suits = feature is not None and feature.type in kinds and len(axis.knots) > 1 and not axis.places
        require(suits, place, "does not suit any feature")
        require(all(low < high for low, high in pairwise(axis.knots)), f"{place}.knots", "must rise")
        is_near = axis.steps or max(map(abs, axis.knots), default=0) <= LARGEST_VALUE
        require(is_near, f"{place}.knots", f"must be within ±{LARGEST_VALUE:g}")
        if axis.cycle:
            length, _, units = CYCLES[axis.cycle]
            spans = axis.knots[-1] < length * units if axis.steps else axis.knots[-1] == length * units
            require(axis.knots[0] == 0 and spans, f"{place}.knots", "must go once round the cycle, from 0")
    require(
        {a for shape in model.shapes for a in shape} == set(range(len(model.axes))),
        "model.shapes",
        "must each index `axes`, and use them all",
    )
    require(
        all(map(_distinct, model.shapes)) and _distinct([frozenset(shape) for shape in model.shapes]),
        "model.shapes",
        "must have no shape twice, and no axis twice in a shape",
    )
    require(
        _count_places(model) <= max(map(len, model.slots), default=0),
        "model.shapes",
        "have more places than there are slots",
    )
    for a, axis in enumerate(model.axes):
        free = _size(axis) - bool(axis.cycle and not axis.steps)
        require(len(axis.mass) == free, f"model.axes[{a}].mass", f"must have length {free:,}")


def _size(axis: ExportedAxis) -> int:
    return len(axis.knots) or max(axis.places) + 1


def _count_places(model: ExportedModel) -> int:
    sizes = list(map(_size, model.axes))
    return sum(prod(sizes[a] for a in shape) for shape in model.shapes)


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
    texts = {feature.name for feature in model.features if feature.vocabulary}
    require(
        all(map(texts.isdisjoint, model.pairs)), "model.pairs", "can't name a feature with a `vocabulary`"
    )
    if (weights := model.weights_column) is not None:
        require(
            types.get(weights, "number") in ("number", "boolean")
            and all(target.name != weights for target in model.targets),
            "model.weights_column",
            "must be a column of numbers other than the target",
        )
