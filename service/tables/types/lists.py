"""Lists and vectors in one cell, as JSON, Python and NumPy print them."""

import ast
import math

import msgspec

from models.names import number_text

_VECTOR = msgspec.json.Decoder(list[float])


def parse_vector(text: str) -> list[float] | None:
    """Reads `[0.1, 0.2]` and `[0.1 0.2]`: one or more finite numbers."""
    if not (text.startswith("[") and text.endswith("]")):
        return None
    try:
        return _VECTOR.decode(text) or None
    except msgspec.DecodeError:
        pass
    try:
        vector = [float(item) for item in text[1:-1].split("," if "," in text else None)]
    except ValueError:
        return None
    return vector if vector and all(map(math.isfinite, vector)) else None


def parse_list(text: str) -> list[str] | None:
    """Reads `["a", "b"]`, `['a', 'b']` and `[1, 2]` as lists of text."""
    if not (text.startswith("[") and text.endswith("]")):
        return None
    try:
        items = msgspec.json.decode(text)
    except RecursionError:
        return None
    except msgspec.DecodeError:
        items = _parse_python(text) or parse_vector(text)
    if not isinstance(items, list) or not all(isinstance(item, str | int | float | None) for item in items):
        return None
    return [value_text(item).strip() for item in items if item is not None]


def value_text(value: object) -> str:
    """A value of JSON or of a workbook as the text that a CSV file would hold. Missing is empty."""
    if isinstance(value, str):
        return value
    if value is None:
        return ""
    if isinstance(value, float):
        return number_text(value) if math.isfinite(value) else "" if math.isnan(value) else str(value)
    if isinstance(value, bool | list | dict):
        return msgspec.json.encode(value).decode()
    return str(value)


def _parse_python(text: str) -> object:
    # Without the comma check, NumPy's ['a' 'b'] would be joined into one item.
    if not text.startswith(("['", '["')) or len(text) > 100_000 or "\\u" in text:
        return None
    try:
        return ast.literal_eval(text if "," in text else "', '".join(text.split("' '")))
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return None
