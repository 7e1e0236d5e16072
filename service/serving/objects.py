"""JSON objects with known keys, as msgspec structs, which are read and written several times as fast as dicts."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import msgspec


def object_type(keys: Sequence[str], types: Sequence[Any]) -> type[msgspec.Struct] | None:
    """None if a key holds a character that JSON must escape, which msgspec doesn't allow."""
    fields = [f"f{index}" for index in range(len(keys))]
    try:
        rename = dict(zip(fields, keys, strict=True))
        return msgspec.defstruct("Object", list(zip(fields, types, strict=True)), rename=rename, gc=False)
    except ValueError:
        return None


@lru_cache(maxsize=1024)
def object_maker(*keys: str) -> Callable[..., object]:
    """From the values, in order, to something that msgspec encodes as an object."""
    return object_type(keys, [Any] * len(keys)) or (lambda *values: dict(zip(keys, values, strict=True)))
