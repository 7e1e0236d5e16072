"""Values as people read them. These give plain text, which the templates escape."""

import json
import math
from datetime import UTC, datetime

NONE = "\N{EN DASH}"

_TITLES = {
    "r2": "R²",
    "adj_r2": "Adjusted R²",
    "rmse": "RMSE",
    "mae": "MAE",
    "roc_auc": "ROC AUC",
    "ks": "KS",
    "psi": "Stability index",
    "p_value": "p",
    "class_": "Class",
    "missing": "A missing value adds",
    "aic": "AIC",
    "residual_sd": "Residual SD",
}


def show_number(value: float, digits: int = 4) -> str:
    """It never rounds the whole part, nor a share up to 1."""
    size = abs(value)
    if 10 ** (digits - 1) <= size < 1e15:
        return f"{value:,.0f}"
    if 0.5 < size < 1:
        digits = max(digits, math.ceil(-math.log10(1 - size)))
    return f"{value + 0:.{digits}g}"


def show(value: object) -> str:
    """A figure is rounded, and anything else is given whole."""
    if isinstance(value, datetime):
        return f"{value.astimezone(UTC):%Y-%m-%d %H:%M} UTC"
    if isinstance(value, float):
        return show_number(value)
    return f"{value:,}" if type(value) is int else NONE if value is None else spell(value)


def spell(value: object) -> str:
    """A label or an option, exactly."""
    if isinstance(value, list | tuple):
        return ", ".join(map(spell, value))
    if isinstance(value, dict):
        return "; ".join(f"{name}: {spell(own)}" for name, own in value.items())
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def shorten(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[: most - 1]}…"


def title_of(name: str) -> str:
    return _TITLES.get(name) or name.replace("_", " ").capitalize()
