"""The elements of a tensor, to and from JSON or the binary form of the Open Inference Protocol."""

import struct
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from models.arrays import Array
from models.names import count_of, quote
from service.protocols.requests import Datatype, InputTensor, InvalidTensorError
from service.serving.cells import plain_numbers

_LAYOUTS: dict[Datatype, np.dtype[Any]] = {
    "BOOL": np.dtype("?"),
    "UINT8": np.dtype("<u1"),
    "UINT16": np.dtype("<u2"),
    "UINT32": np.dtype("<u4"),
    "UINT64": np.dtype("<u8"),
    "INT8": np.dtype("<i1"),
    "INT16": np.dtype("<i2"),
    "INT32": np.dtype("<i4"),
    "INT64": np.dtype("<i8"),
    "FP16": np.dtype("<f2"),
    "FP32": np.dtype("<f4"),
    "FP64": np.dtype("<f8"),
}
_LENGTH = struct.Struct("<I")
JSON_LENGTH = "Inference-Header-Content-Length"


@dataclass(frozen=True)
class Tensor:
    """An input and its share of the body. Nothing is decoded until it is asked for."""

    name: str
    shape: list[int]
    datatype: Datatype
    data: list[Any] | memoryview

    def __reduce__(self) -> tuple[type["Tensor"], tuple[Any, ...]]:
        """For the log of a request that a reader answered. A view can't be pickled."""
        data = self.data if isinstance(self.data, list) else bytes(self.data)
        return Tensor, (self.name, self.shape, self.datatype, data)

    @property
    def rows(self) -> int:
        return self.shape[0]

    @property
    def width(self) -> int:
        return self.shape[1] if len(self.shape) > 1 else 1

    def refuse(self, fault: str) -> InvalidTensorError:
        return InvalidTensorError(f"Input {quote(self.name)}, of shape {self.shape}, {fault}")

    def elements(self) -> list[Any]:
        """Row after row, as the values that JSON would hold."""
        if isinstance(self.data, list):
            return self._flatten(self.data)
        if self.datatype == "BYTES":
            return self._texts(self.data)
        numbers: list[Any] = self._unpack(self.data).tolist()
        return numbers

    @cached_property
    def numbers(self) -> Array | None:
        """The same as `plain_numbers` of the elements, sooner."""
        if isinstance(self.data, list):
            seems_flat = len(self.data) == self.rows * self.width and list not in map(type, self.data[:1])
            return plain_numbers(self.data if seems_flat else self.elements())
        if self.datatype in ("BOOL", "BYTES") or np.isinf(numbers := self._unpack(self.data)).any():
            return None
        return numbers.astype(np.float64)

    def _unpack(self, data: memoryview) -> NDArray[Any]:
        layout = _LAYOUTS[self.datatype]
        if len(data) != (size := self.rows * self.width * layout.itemsize):
            raise self.refuse(
                f"needs {size:,} bytes of {self.datatype} but has {len(data):,}. "
                "Mend its `shape`, `datatype` or `binary_data_size`."
            )
        return np.frombuffer(data, layout)

    def _flatten(self, data: list[Any]) -> list[Any]:
        if len(data) == self.rows and all(type(row) is list and len(row) == self.width for row in data):
            data = list(chain.from_iterable(data))
        if list in set(map(type, data)):
            raise self.refuse("has `data` that is nested in another shape. Send it flat, or one list a row.")
        if len(data) != (count := self.rows * self.width):
            raise self.refuse(
                f"needs {count_of(count, 'element')} but has {len(data):,}. Mend its `shape` or its `data`."
            )
        return data

    def _texts(self, data: memoryview) -> list[str]:
        texts: list[str] = []
        count, end = self.rows * self.width, 0
        while len(texts) < count and (start := end + _LENGTH.size) <= len(data):
            end = start + _LENGTH.unpack_from(data, end)[0]
            if end > len(data):
                break
            try:
                texts.append(str(data[start:end], "utf-8"))
            except UnicodeDecodeError:
                raise self.refuse(
                    f"has bytes that are not UTF-8 in element {len(texts)}. Send text."
                ) from None
        if len(texts) != count or end != len(data):
            raise self.refuse(
                f"needs {count_of(count, 'element')}, which its {len(data):,} bytes are not. "
                "Send each as a 4-byte little-endian length and then its bytes."
            )
        return texts


def split_body(body: bytes, header_length: str | None) -> tuple[bytes, memoryview]:
    """The JSON, and the bytes of the binary tensors."""
    if header_length is None:
        return body, memoryview(b"")
    is_number = header_length.isascii() and header_length.isdigit() and len(header_length) < 20
    if not is_number or not 0 < (length := int(header_length)) <= len(body):
        raise InvalidTensorError(
            f"{JSON_LENGTH} is {quote(header_length)}, and the body has {len(body):,} bytes. "
            "Set it to the length of the JSON that starts the body."
        )
    return body[:length], memoryview(body)[length:]


def to_tensors(inputs: Sequence[InputTensor], binary: memoryview) -> list[Tensor]:
    """Give each input its `data`, or the next of the `binary` bytes."""
    tensors, taken = [], 0
    for given in inputs:
        size = (given.parameters or {}).get("binary_data_size")
        data: list[Any] | memoryview
        if size is None and type(given.data) is list:
            data = given.data
        elif type(size) is int and size >= 0 and not given.data:
            data, taken = binary[taken : taken + size], taken + size
        else:
            raise InvalidTensorError(
                f"Input {quote(given.name)} needs either a list of `data` or, in its `parameters`, "
                "a `binary_data_size` from 0. Send one of the two."
            )
        if taken > len(binary):
            raise InvalidTensorError(
                f"Input {quote(given.name)} declares more bytes than the {len(binary):,} that follow the JSON. "
                f"Mend `binary_data_size` or the header {JSON_LENGTH}."
            )
        tensors.append(Tensor(given.name, given.shape, given.datatype, data))
    if taken < len(binary):
        raise InvalidTensorError(
            f"{len(binary):,} bytes follow the JSON, but the inputs declare {taken:,}. "
            "Give each binary input its `binary_data_size`."
        )
    return tensors


def pack(datatype: Datatype, elements: Sequence[Any]) -> bytes:
    if datatype == "BYTES":
        return b"".join(_LENGTH.pack(len(text)) + text for text in map(str.encode, elements))
    return np.array(elements, _LAYOUTS[datatype]).tobytes()
