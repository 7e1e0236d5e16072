"""A file that was sent: its bytes, or its text, unpacked and decoded."""

import codecs
import gzip
import io
import zlib
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, Literal

from service.tables.errors import DamagedFileError, EncodingError
from service.tables.formats.limits import ReadLimits, check_unpacked

BLOCK_BYTES = 8 * 2**20


@dataclass
class Upload:
    """The content, with the read options that say where its cells are. Text may be gzipped."""

    content: bytes | Path
    limits: ReadLimits
    expected: Collection[str] | None
    """The names of a model's columns, if the file is read for one."""
    encoding: str
    delimiter: str | None
    header: int | Literal[False] | None
    sheet: str | int | None
    na_is_missing: bool
    """Whether `NA` may be taken for an empty cell, which keeps R's numbers on the fast path."""
    fraction_read: float = 0.0
    """Reading the text sets it; a format that reads the bytes sets it itself."""

    def open(self) -> BinaryIO:
        return io.BytesIO(self.content) if isinstance(self.content, bytes) else self.content.open("rb")

    def is_gzipped(self) -> bool:
        with self.open() as file:
            return file.read(2) == b"\x1f\x8b"

    def unpack(self, size: int) -> Iterator[bytes]:
        """The bytes, about `size` at a time."""
        with self.open() as file:
            packed, end = self.is_gzipped(), file.seek(0, io.SEEK_END)
            file.seek(0)
            stream = gzip.GzipFile(fileobj=file) if packed else file
            total = 0
            try:
                while chunk := stream.read(size if packed else _size_to_line_end(file, size)):
                    total += len(chunk)
                    check_unpacked(total, self.limits.unpacked_bytes)
                    self.fraction_read = file.tell() / end
                    yield chunk
            except (gzip.BadGzipFile, EOFError, zlib.error):
                raise DamagedFileError("The gzip file is damaged or cut short. Send it again.") from None

    def chunks(self, size: int | None = None) -> Iterator[bytes]:
        """The text as UTF-8 without a byte-order mark, cut between any two characters."""
        decoder = codecs.getincrementaldecoder(self.encoding)()
        size = size or BLOCK_BYTES
        for index, chunk in enumerate(self.unpack(size)):
            # Checking for ASCII is ten times as fast as decoding it.
            if not (self.encoding == "utf-8" and chunk.isascii() and not decoder.getstate()[0]):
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
            check_unpacked(sum(map(len, pending)), self.limits.row_bytes, "One line")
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
        raise EncodingError.at(
            line,
            f"Line {line} is not {self.encoding} text.",
            "Save the file as UTF-8, or name its encoding with the read option 'encoding', such "
            "as encoding=cp1252 for a CSV file from Excel, or encoding=utf-16 for its Unicode text.",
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
