"""A quicker decoder for a well-formed JSON body, with types that msgspec is told in advance.

It words no error. Whatever it doesn't take goes to `JsonRows`, and a property test holds the two together.
"""

import struct
from itertools import starmap
from types import GenericAlias
from typing import Any

import msgspec
import numpy as np
from msgspec.structs import astuple

from service.serving.columns import Records
from service.serving.objects import object_type
from service.serving.reader import RowReader


class TypedDecoder:
    def __init__(self, reader: RowReader) -> None:
        self._names = names = reader.names
        self._pack = struct.Struct(f"{len(names)}d").pack if reader.all_numbers else None
        cell = float if reader.all_numbers else Any
        self._row: Any = object_type(names, [cell] * len(names))
        array: Any = GenericAlias(tuple, (cell,) * len(names))
        row = array if self._row is None else self._row | array
        fields = [("rows", list[row]), ("columns", list[str] | None, None)]  # type: ignore[valid-type]
        body = msgspec.defstruct("Body", fields, forbid_unknown_fields=True)  # type: ignore[arg-type]
        self._decode = msgspec.json.Decoder(body).decode

    def decode(self, body: bytes) -> Records | None:
        try:
            request: Any = self._decode(body)
        except (ValueError, RecursionError):
            return None
        kinds, rows, names = set(map(type, request.rows)), request.rows, request.columns
        if names is None and kinds == {self._row}:
            rows, names = map(astuple, rows), self._names
        elif names is None or len(names) != len(self._names) or kinds != {tuple}:
            return None
        elif names == self._names:
            names = self._names  # The very same strings, which are quicker to compare again.
        if self._pack is None:
            return Records(names, list(rows))
        # The decoder has let through only finite floats.
        numbers = np.frombuffer(b"".join(starmap(self._pack, rows)))
        return Records(names, numbers.reshape(-1, len(names)))
