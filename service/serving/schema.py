"""The JSON Schema of one version's rows and predictions."""

from collections.abc import Iterable
from typing import Any

from models.fitted.model import Model
from models.fitted.report import Feature
from service.serving.outputs import BOUNDS

Schema = dict[str, Any]

DIALECT = "https://json-schema.org/draft/2020-12/schema"
NUMBER = {"type": "number"}
_JSON_TYPES = {
    "number": "number",
    "boolean": "boolean",
    "text": "string",
    "date": "string",
    "vector": "array",
    "list": "array",
}


def row_schema(model: Model) -> Schema:
    """The plain form of each value. Levels and ranges are only hints, since others get a warning."""
    properties = {feature.name: _value(feature, model.allows_missing) for feature in model.features}
    required = list(properties)
    if model.weights_column:
        weight = {"type": ["number", "null"], "description": "The row's weight, for a prediction interval."}
        properties.setdefault(model.weights_column, weight)
    return {"type": "object", "properties": properties, "required": required}


def prediction_schema(model: Model) -> Schema:
    if model.blank.values is not None:
        always: Schema = {"value": NUMBER}
        on_request: Schema = {name: {"type": ["number", "null"]} for name in BOUNDS}
        if model.quantile_keys:
            always["quantiles"], on_request = _each(model.quantile_keys, NUMBER), {}
    else:
        label = {"enum": model.classes}
        always = (
            {"labels": {"type": "array", "items": label}} if model.blank.chosen is None else {"label": label}
        )
        always["probabilities"] = _each(model.class_keys or (), {**NUMBER, "minimum": 0, "maximum": 1})
        on_request = {}
    reason = {"feature": {"enum": [feature.name for feature in model.features]}, "contribution": NUMBER}
    explanation = {
        "reasons": {
            "type": "array",
            "items": {"type": "object", "properties": reason, "required": list(reason)},
        },
        "base": NUMBER,
        "contributions": _each((feature.name for feature in model.features), NUMBER),
    }
    for name, schema in explanation.items():
        by_score = {
            "type": "object",
            "propertyNames": {"enum": model.score_keys},
            "additionalProperties": schema,
        }
        on_request[name] = schema if model.score_keys is None else by_score
    properties = {**always, **on_request, "keep": {"type": "object"}, "id": {"type": "string"}}
    return {"type": "object", "properties": properties, "required": list(always)}


def _value(feature: Feature, may_be_null: bool) -> Schema:
    kind = _JSON_TYPES[feature.type]
    schema: Schema = {"type": [kind, "null"] if may_be_null else kind}
    if feature.type == "date":
        schema["format"] = "date"
    elif feature.type == "vector":
        schema |= {"items": NUMBER, "minItems": feature.size, "maxItems": feature.size}
    elif feature.type == "list":
        schema["items"] = {"type": "string"}
    elif feature.levels is not None:
        schema["examples"] = feature.levels
    elif feature.type == "number" and feature.min is not None:
        schema["description"] = f"From {feature.min:g} to {feature.max:g} in training."
    return schema


def _each(names: Iterable[str], schema: Schema) -> Schema:
    properties = dict.fromkeys(names, schema)
    return {"type": "object", "properties": properties, "required": list(properties)}
