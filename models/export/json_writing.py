"""A model and its report as a JSON export."""

from collections.abc import Iterator
from itertools import zip_longest
from typing import Any

from pydantic_core import to_json

from models.design.levels import Levels, Value
from models.export.checksum import find_checksum
from models.export.document import FORMAT, FORMAT_VERSION, ExportSource
from models.export.errors import CannotExportError
from models.model import Model
from models.report import Report
from models.statistics.intervals import ExactSpread, Spread

Json = dict[str, Any]


def write_json(model: Model, report: Report, source: ExportSource) -> bytes:
    document = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "checksum": None,
        "source": source.model_dump(mode="json"),
        "model": _describe_model(model),
        "report": report.model_dump(mode="json", by_alias=True, include=set(Report.model_fields)),
    }
    try:
        return to_json(document | {"checksum": find_checksum(document)}) + b"\n"
    except ValueError as error:
        raise CannotExportError(
            f"This version holds {error}, which JSON can't express. Train again in smaller units."
        ) from None


def _describe_model(model: Model) -> Json:
    encoding, target = model.encoding, model.target
    return {
        "type": target.type,
        "targets": [
            {
                "name": name,
                "type": target.columns[name],
                "category": _describe_levels(levels),
                "positive": None if positive is None or positive < 0 else int(positive),
            }
            for name, levels, positive in zip_longest(target.columns, target.levels, target.positives)
        ],
        "log_target": target.log,
        "separator": target.separator,
        "features": [
            {
                "name": feature.name,
                "type": feature.type,
                "log": feature.log,
                "marks_missing": bool(feature.marks_missing),
                "missing_rate": float(model.distributions.missing_rates[f]),
                "category": _describe_levels(feature.levels),
                "elements": list(_describe_elements(model, encoding.inputs.elements.get(f, slice(0, 0)))),
            }
            for f, feature in enumerate(encoding.features)
        ],
        "degree": encoding.degree,
        "all_products": encoding.all_products,
        "pairs": [[encoding.features[f].name for f in pair] for pair in encoding.pairs],
        "missing": encoding.missing,
        "unseen": encoding.unseen,
        "weights_column": model.weights_column,
        "slots": model.slots.tolist(),
        "thresholds": [float(threshold) for threshold in model.thresholds],
        "intervals": model.spread and _describe_spread(model.spread),
    }


def _describe_levels(levels: Levels | None) -> Json | None:
    if levels is None:
        return None
    spellings: list[list[Value]] = [[] for _ in levels.labels]
    for spelling, level in zip(levels.spellings, levels.spelling_levels, strict=True):
        spellings[level].append(spelling)
    return {
        "levels": [
            {"label": label, "spellings": spelt, "rows": rows, "share": share}
            for label, spelt, rows, share in zip(
                levels.labels, spellings, levels.rows, levels.shares, strict=True
            )
        ],
        "pooled": levels.pooled,
        "keep_case": levels.keep_case,
    }


def _describe_elements(model: Model, span: slice) -> Iterator[Json]:
    scaling, distributions = model.encoding.scaling, model.distributions
    fields = {
        "mean": scaling.mean[span],
        "centre": scaling.centre[span],
        "scale": scaling.scale[span],
        "unit": scaling.unit[span],
        "min": scaling.low[span],
        "max": scaling.high[span],
        "bin_edges": distributions.edges[span],
        "bin_rows": distributions.counts[span].astype(int),
    }
    for values in zip(*(array.tolist() for array in fields.values()), strict=True):
        yield dict(zip(fields, values, strict=True))


def _describe_spread(spread: Spread) -> Json:
    if isinstance(spread, ExactSpread):
        return {
            "method": "t",
            "root": spread.root.tolist(),
            "residual_sd": float(spread.residual_sd),
            "degrees_of_freedom": int(spread.degrees_of_freedom),
        }
    return {"method": "conformal", "residuals": spread.residuals.tolist(), "ranks": spread.ranks.tolist()}
