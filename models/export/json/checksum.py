"""The checksum of a JSON export. It is part of the format, so it may never change.

It covers values and not text: a tool may indent a file, sort its keys or write 1.0 as 1.
"""

import hashlib
import json
from collections.abc import Mapping
from math import isfinite
from typing import Any

MOST_DEPTH = 20


def find_checksum(document: Mapping[str, Any]) -> str:
    """Raises `ValueError`, with a phrase, for a value that strict JSON and doubles can't hold."""
    digest = hashlib.sha256()
    values = _with_floats({key: value for key, value in document.items() if key != "checksum"}, 0)
    digest.update(json.dumps(values, sort_keys=True, separators=(",", ":")).encode())
    return f"sha256:{digest.hexdigest()}"


def _with_floats(value: Any, depth: int) -> Any:
    if type(value) in (float, int):
        if abs(value) >= 2**1024 - 2**970 or not isfinite(value):
            raise ValueError("a number that is not finite")
        return value + 0.0  # Also turns -0.0 into 0.0.
    if depth > MOST_DEPTH:
        raise ValueError(f"values nested over {MOST_DEPTH} deep")
    if isinstance(value, dict):
        return {key: _with_floats(item, depth + 1) for key, item in value.items()}
    return [_with_floats(item, depth + 1) for item in value] if isinstance(value, list) else value
