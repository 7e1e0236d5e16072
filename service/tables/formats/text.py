"""A file's bytes, unpacked and decoded, in blocks of whole lines."""

import codecs
import gzip
import io
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from models.errors import Fault
from service.tables.errors import DamagedFileError, EncodingError, UnpackedTooLargeError
from service.tables.options import ReadLimits

BLOCK_BYTES = 16 * 2**20
GZIP = b"\x1f\x8b"


def open_bytes(source: bytes | Path) -> BinaryIO:
    return io.BytesIO(source) if isinstance(source, bytes) else source.open("rb")


def check_unpacked(size: int, limit: int, what: str = "The file") -> None:
    if size > limit:
        raise UnpackedTooLargeError(
            f"{what} unpacks to more than the limit of {limit:,} bytes. Send fewer rows or columns."
        )


class TextFile:
    """Plain or gzipped text."""

    def __init__(self, source: bytes | Path, encoding: str, limits: ReadLimits) -> None:
        self._source = source
        self._encoding = encoding
        self._limits = limits
        self._size = len(source) if isinstance(source, bytes) else source.stat().st_size
        self.fraction_read = 0.0

    def unpack(self, size: int) -> Iterator[bytes]:
        """The bytes, about `size` at a time."""
        with open_bytes(self._source) as file:
            packed = file.read(2) == GZIP
            file.seek(0)
            stream = gzip.GzipFile(fileobj=file) if packed else file
            total = 0
            try:
                while chunk := stream.read(size if packed else _size_to_line_end(file, size)):
                    total += len(chunk)
                    check_unpacked(total, self._limits.unpacked_bytes)
                    self.fraction_read = file.tell() / self._size
                    yield chunk
            except (gzip.BadGzipFile, EOFError, zlib.error):
                raise DamagedFileError("The gzip file is damaged or cut short. Send it again.") from None

    def chunks(self, size: int | None = None) -> Iterator[bytes]:
        """The text as UTF-8 without a byte-order mark, cut between any two characters."""
        decoder = codecs.getincrementaldecoder(self._encoding)()
        size = size or BLOCK_BYTES
        for index, chunk in enumerate(self.unpack(size)):
            # Checking for ASCII is ten times as fast as decoding it.
            if not (self._encoding == "utf-8" and chunk.isascii() and not decoder.getstate()[0]):
                chunk = self._decode(decoder, chunk, index, size)
            yield chunk.removeprefix(codecs.BOM_UTF8) if index == 0 else chunk
        self._decode(decoder, b"", -1, size)

    def blocks(self, size: int | None = None) -> Iterator[bytes]:
        """The text in blocks that end with a line. A file of CR line ends comes with LF."""
        pending: list[bytes | memoryview] = []
        line_end = b""
        for chunk in self.chunks(size):
            line_end = line_end or (b"\n" if b"\n" in chunk else b"\r" if b"\r" in chunk[:-1] else b"")
            if line_end == b"\r":
                chunk = chunk.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
            cut = chunk.rfind(b"\n") + 1
            if cut:
                whole = cut == len(chunk) and not any(pending)
                yield chunk if whole else b"".join([*pending, memoryview(chunk)[:cut]])
                pending = []
            pending.append(chunk[cut:])
            check_unpacked(sum(map(len, pending)), self._limits.row_bytes, "One line")
        # Old DOS programs end a file with Ctrl-Z.
        if last := b"".join(pending).rstrip(b"\x1a\0"):
            yield last + b"\n"

    def _decode(self, decoder: codecs.IncrementalDecoder, chunk: bytes, index: int, size: int) -> bytes:
        try:
            return decoder.decode(chunk, final=not chunk).encode()
        except UnicodeError as error:
            good = error.object[: error.start] if isinstance(error, UnicodeDecodeError) else b""
        line = 1 + _count_lines(good)
        for number, earlier in enumerate(self.unpack(size)):
            if number == index:
                break
            line += _count_lines(earlier)
        message = f"Line {line} is not {self._encoding} text."
        raise EncodingError(
            f"{message} Save the file as UTF-8, or name its encoding with the read option 'encoding', such "
            "as encoding=cp1252 for a CSV file from Excel, or encoding=utf-16 for its Unicode text.",
            [Fault(message, line=line)],
        )


def _size_to_line_end(file: BinaryIO, size: int) -> int:
    """A chunk that ends with a line is a block as it is, which saves copying the whole file."""
    start = file.tell()
    file.seek(start + size)
    extra = len(file.readline(size))
    file.seek(start)
    return size + extra


def _count_lines(data: bytes) -> int:
    return data.count(b"\n") or data.count(b"\r")
