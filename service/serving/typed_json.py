"""The quick way from a well-formed JSON body to rows.

It words no error. Whatever it doesn't take goes the way of `Records`, and a property test holds the two together.
"""

import struct
from collections.abc import Iterable
from itertools import chain, starmap
from types import GenericAlias
from typing import Any

import msgspec
import numpy as np
from msgspec.structs import astuple

from models.model import Model
from models.prediction import Rows
from service.serving.objects import object_type
from service.serving.reader import Inputs


class QuickReader:
    def __init__(self, model: Model, inputs: Inputs) -> None:
        self._inputs = inputs
        self.is_cheap = inputs.all_numbers
        """No cell is looked at in Python."""
        self._names = [feature.name for feature in model.features]
        self._pack = struct.Struct(f"{len(self._names)}d").pack
        cell = float if inputs.all_numbers else Any
        self._row: Any = object_type(self._names, [cell] * len(self._names))
        array: Any = GenericAlias(tuple, (cell,) * len(self._names))
        row = array if self._row is None else self._row | array
        fields = [("rows", list[row]), ("columns", list[str] | None, None)]  # type: ignore[valid-type]
        body = msgspec.defstruct("Body", fields, forbid_unknown_fields=True)  # type: ignore[arg-type]
        self._decode = msgspec.json.Decoder(body).decode

    def read(self, body: bytes, most_rows: int) -> Rows | None:
        try:
            request: Any = self._decode(body)
        except (ValueError, RecursionError):
            return None
        rows = request.rows
        if not 0 < len(rows) <= most_rows:
            return None
        kinds, cells = set(map(type, rows)), rows
        if request.columns is None and kinds == {self._row}:
            cells = map(astuple, rows)
        elif request.columns != self._names or kinds != {tuple}:
            return None
        return self._gather(cells, len(rows))

    def _gather(self, cells: Iterable[Any], count: int) -> Rows:
        if not self._inputs.all_numbers:
            return self._inputs.from_values(list(chain.from_iterable(cells)))
        # The decoder has let through only finite floats.
        return Rows(np.frombuffer(b"".join(starmap(self._pack, cells))).reshape(count, -1))
