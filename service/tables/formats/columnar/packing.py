"""What the batches of an Arrow file unpack to. pyarrow tells only by unpacking them.

The places of the fields are those of Arrow's File.fbs and Message.fbs. pyarrow checks the offsets as it opens each.
"""

import struct
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

_TRAILER = struct.Struct("<i6s")
_OLD_COMPRESSION = b"ARROW:experimental_compression"
"""How Arrow 0.17 marked a compressed batch."""


def measure_batches(content: pa.Buffer, is_stream: bool) -> Iterator[int]:
    """The bytes of each batch of rows or of a dictionary's levels, in a file that pyarrow has opened."""
    for message in pa.ipc.MessageReader.open_stream(content) if is_stream else _list_in_footer(content):
        if message.type in ("record batch", "dictionary"):
            yield _measure(message)


def _list_in_footer(content: pa.Buffer) -> Iterator[pa.ipc.Message]:
    end = len(content) - _TRAILER.size
    footer = _Table.root(content[end - _TRAILER.unpack_from(content, end)[0] : end].to_pybytes())
    for field in (2, 3):
        for start in footer.structs(field, 3)[:, 0].tolist():
            yield pa.ipc.read_message(content[start:])


def _measure(message: pa.ipc.Message) -> int:
    metadata, body = message.metadata.to_pybytes(), np.frombuffer(message.body or b"", np.uint8)
    batch = _Table.root(metadata).table(2)
    if batch and message.type == "dictionary":
        batch = batch.table(1)
    if not batch or not (batch.table(3) or _OLD_COMPRESSION in metadata):
        return len(body)
    starts, lengths = batch.structs(2, 2).T
    # A compressed buffer starts with its size, or with -1 if it was left as it is.
    sizes = body[starts[lengths > 0, None] + np.arange(8)].view("<i8").ravel()
    return int(np.where(sizes < 0, lengths[lengths > 0], sizes).sum(dtype=np.float64))


@dataclass(frozen=True)
class _Table:
    """Of a flatbuffer."""

    content: bytes
    start: int

    @classmethod
    def root(cls, content: bytes) -> "_Table":
        return cls(content, struct.unpack_from("<I", content)[0])

    def table(self, field: int) -> "_Table | None":
        place = self._follow(field)
        return _Table(self.content, place) if place else None

    def structs(self, field: int, words: int) -> NDArray[np.int64]:
        """A vector of structs, as rows of so many 64-bit words."""
        place = self._follow(field)
        count = place and self._read("<I", place)
        return np.frombuffer(self.content, "<i8", count * words, place + 4).reshape(count, words)

    def _follow(self, field: int) -> int:
        """0 for a field that is absent."""
        vtable, slot = self.start - self._read("<i", self.start), 4 + 2 * field
        offset = slot < self._read("<H", vtable) and self._read("<H", vtable + slot)
        return offset and self.start + offset + self._read("<I", self.start + offset)

    def _read(self, layout: str, place: int) -> int:
        return int(struct.unpack_from(layout, self.content, place)[0])
