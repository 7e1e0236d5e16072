"""The one stored form of a model: dicts, lists and arrays, which a model file and a JSON export both hold.

`ExportedModel` describes it. A key may be added, with a default for the files that lack it, but none may be
removed or change its meaning.
"""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from itertools import zip_longest
from typing import Any

import numpy as np

from models.arrays import Array
from models.evaluation.drift import BINS, Distributions
from models.families.family import Family
from models.fitted.model import Model
from models.fitted.report import UnusedFeature
from models.inference.intervals import ExactSpread, FamilySpread, HeldOutSpread, ScaledSpread, Spread
from models.spec.presets import PRESETS
from models.table import ColumnReading, ColumnType
from models.terms.axis import Axis
from models.terms.design import Design
from models.terms.encoding import Scaling
from models.terms.inputs import FeatureLayout, Input
from models.terms.levels import UNSEEN, Levels, Value, as_label
from models.terms.vocabulary import Vocabulary

Stored = Mapping[str, Any]

_SCALING_KEYS = {
    "mean": "mean",
    "centre": "centre",
    "scale": "scale",
    "unit": "unit",
    "min": "low",
    "max": "high",
}


def dump_model(model: Model) -> dict[str, Any]:
    design, family, distributions = model.design, model.family, model.distributions
    arrays = {key: getattr(design.scaling, field) for key, field in _SCALING_KEYS.items()}
    arrays |= {"bin_edges": distributions.edges, "bin_rows": distributions.counts.astype(int)}
    elements = [
        dict(zip(arrays, own, strict=True))
        for own in zip(*(array.tolist() for array in arrays.values()), strict=True)
    ]
    axes = {id(axis): axis for shape in design.shapes for axis in shape}
    return {
        "type": family.type,
        "targets": [
            {
                "name": name,
                "type": family.columns[name],
                "category": _dump_levels(levels),
                "positive": None if positive is None or positive < 0 else int(positive),
            }
            for name, levels, positive in zip_longest(family.columns, family.levels, family.positives)
        ],
        "log_target": family.log,
        "separator": family.separator,
        "family": {name: getattr(family, name) for name in family.stored},
        "features": [
            {
                "name": feature.name,
                "type": feature.type,
                "log": feature.log,
                "marks_missing": bool(feature.marks_missing),
                "missing_rate": float(distributions.missing_rates[f]),
                "category": _dump_levels(feature.levels),
                "vocabulary": feature.vocabulary and asdict(feature.vocabulary),
                "elements": elements[design.layout.elements.get(f, slice(0))],
            }
            for f, feature in enumerate(design.features)
        ],
        "degree": design.degree,
        "all_products": design.all_products,
        "pairs": [[design.features[f].name for f in pair] for pair in design.pairs],
        "axes": [asdict(axis) | {"feature": design.features[axis.feature].name} for axis in axes.values()],
        "shapes": [[list(axes).index(id(axis)) for axis in shape] for shape in design.shapes],
        "missing": design.missing,
        "unseen": design.unseen,
        "weights_column": model.weights_column,
        "readings": {name: own.model_dump(mode="json") for name, own in model.readings.items()},
        "frequency_column": model.frequency_column,
        "unused_features": [own.model_dump() for own in model.unused],
        "slots": model.slots,
        "thresholds": [float(threshold) for threshold in model.thresholds],
        "intervals": model.spread and {"method": model.spread.method, **vars(model.spread)},
    }


def load_model(stored: Stored) -> Model:
    """Takes lists in place of arrays. It checks nothing."""
    design = load_design(stored)
    return Model(
        design=design,
        family=load_family(stored),
        slots=np.asarray(stored["slots"], dtype=float),
        thresholds=stored["thresholds"],
        weights_column=stored["weights_column"],
        frequency_column=stored["frequency_column"],
        unused=[UnusedFeature(**own) for own in stored.get("unused_features", ())],
        spread=stored["intervals"] and _load_spread(stored["intervals"], design.slots),
        distributions=Distributions(
            edges=_gather(stored, design.layout, "bin_edges").reshape(-1, BINS - 1),
            counts=_gather(stored, design.layout, "bin_rows").reshape(-1, BINS),
            missing_rates=[own["missing_rate"] for own in stored["features"]],
        ),
        readings={name: ColumnReading(**own) for name, own in stored.get("readings", {}).items()},
    )


def load_design(stored: Stored) -> Design:
    offsets = load_family(stored).offsets
    features = [
        Input(
            name=own["name"],
            type=own["type"],
            size=len(own["elements"]) or 1,
            log=own["log"],
            levels=own["category"] and _load_levels(own["category"], own["type"]),
            vocabulary=Vocabulary(**own["vocabulary"]) if own.get("vocabulary") else None,
            marks_missing=own["marks_missing"],
            offset=own["name"] in offsets,
        )
        for own in stored["features"]
    ]
    layout, position = FeatureLayout(features), {feature.name: f for f, feature in enumerate(features)}
    axes = [Axis(**own | {"feature": position[own["feature"]]}) for own in stored["axes"]]
    return Design(
        shapes=[tuple(axes[a] for a in shape) for shape in stored["shapes"]],
        features=features,
        scaling=Scaling(**{field: _gather(stored, layout, key) for key, field in _SCALING_KEYS.items()}),
        pairs=[[position[name] for name in pair] for pair in stored["pairs"]],
        **{key: stored[key] for key in ("degree", "all_products", "missing", "unseen")},
    )


def load_family(stored: Stored) -> Family:
    targets = stored["targets"]
    has_positives = len(targets) > 1 or targets[0]["positive"] is not None
    return PRESETS[stored["type"]].family_for(stored["family"])(
        **stored["family"],
        type=stored["type"],
        columns={own["name"]: own["type"] for own in targets},
        log=stored["log_target"],
        separator=stored["separator"],
        levels=[_load_levels(own["category"], own["type"]) for own in targets if own["category"]],
        positives=[
            UNSEEN if own["positive"] is None else own["positive"] for own in targets if has_positives
        ],
    )


def estimate_bytes(stored: object) -> int:
    """About what the loaded model takes in memory."""
    if isinstance(stored, np.ndarray):
        return stored.nbytes
    if isinstance(stored, dict | list):
        return sum(map(estimate_bytes, stored.values() if isinstance(stored, dict) else stored))
    return 80 + len(stored) if isinstance(stored, str) else 32


def _gather(stored: Stored, layout: FeatureLayout, key: str) -> Array:
    return np.array(
        [own[key] for f in layout.elements for own in stored["features"][f]["elements"]], dtype=float
    )


def _dump_levels(levels: Levels | None) -> dict[str, Any] | None:
    if levels is None:
        return None
    spellings: list[list[Value]] = [[] for _ in levels.labels]
    for spelling, level in zip(levels.spellings, levels.spelling_levels, strict=True):
        spellings[level].append(spelling)
    each = zip(levels.labels, spellings, levels.rows, levels.shares, strict=True)
    return {
        "levels": [dict(zip(("label", "spellings", "rows", "share"), own, strict=True)) for own in each],
        "pooled": levels.pooled,
        "keep_case": levels.keep_case,
    }


def _load_levels(category: Stored, column_type: ColumnType) -> Levels:
    levels: Sequence[Stored] = category["levels"]
    # A tool may have written the label 1e16 as a whole number.
    labels = (own["label"] if isinstance(own["label"], str) else float(own["label"]) for own in levels)
    return Levels(
        labels=[as_label(label, column_type) for label in labels],
        rows=[own["rows"] for own in levels],
        shares=[own["share"] for own in levels],
        spellings=[spelling for own in levels for spelling in own["spellings"]],
        spelling_levels=[index for index, own in enumerate(levels) for _ in own["spellings"]],
        keep_case=category["keep_case"],
        pooled=category["pooled"],
    )


def _load_spread(own: Stored, slots: int) -> Spread:
    if own["method"] == HeldOutSpread.method:
        return HeldOutSpread(
            np.asarray(own["residuals"], dtype=float), np.asarray(own["ranks"], dtype=np.int64)
        )
    if own["method"] == ScaledSpread.method:
        knots, below, above, residuals = (
            np.asarray(own[key], dtype=float) for key in ("knots", "below", "above", "residuals")
        )
        return ScaledSpread(knots, below, above, residuals, np.asarray(own["ranks"], dtype=np.int64))
    root = np.asarray(own["root"], dtype=float).reshape(-1, slots)
    if own["method"] == FamilySpread.method:
        return FamilySpread(root, own["dispersion"])
    return ExactSpread(root, own["residual_sd"], own["degrees_of_freedom"])
