"""Walking through JSON text one value at a time, so that a long array is never in memory at once."""

import json
import re
from collections.abc import Iterator
from typing import Any

from models.errors import Fault
from service.tables.errors import DamagedFileError, NestedTooDeepError
from service.tables.formats.json.growth import measure_json
from service.tables.formats.limits import check_unpacked
from service.tables.formats.upload import Upload

_CONTENT = re.compile(r"[^ \t\r\n]")
_ASIDE = re.compile(r"(?://|```).*\n")
_CHUNK_BYTES = 2**20
# A value that ends, or fails, this near the end of the buffer may only have been cut.
_MARGIN = 16


class JsonStream:
    """The standard decoder reads each value: ijson refuses NaN, and gives no line for a value or a fault."""

    def __init__(self, upload: Upload) -> None:
        self._chunks = upload.chunks(_CHUNK_BYTES)
        self._limits = upload.limits
        self._decoder = json.JSONDecoder(strict=False)
        self._text = ""
        self._at = 0
        self._counted = 0
        self._line = 1
        self.consumed = 0
        """The characters of the values read so far."""

    @property
    def line(self) -> int:
        self._line += self._text.count("\n", self._counted, self._at)
        self._counted = self._at
        return self._line

    def peek(self) -> str:
        """The next character that is no space, comment or Markdown fence; empty at the end."""
        while True:
            found = _CONTENT.search(self._text, self._at)
            self._at = found.start() if found else len(self._text)
            if found and found[0] not in "/`":
                return found[0]
            if aside := _ASIDE.match(self._text, self._at):
                self._at = aside.end()
            elif (found and "\n" in self._text[self._at :]) or not self._fill():
                return "" if _ASIDE.match(self._text[self._at :] + "\n") or not found else found[0]

    def value(self, depth: int) -> Any:
        """The next value, which stands inside `depth` others."""
        self.peek()
        while True:
            try:
                value, end = self._decoder.raw_decode(self._text, self._at)
            except json.JSONDecodeError as error:
                cut = error.pos > len(self._text) - _MARGIN or error.msg.startswith("Unterminated")
                if cut and self._fill():
                    continue
                self._at = error.pos
                raise self.damaged(error.msg.removesuffix(" at").lower()) from None
            except RecursionError:
                raise self._too_deep() from None
            except ValueError:
                raise self.damaged("a number has too many digits") from None
            if end <= len(self._text) - _MARGIN or not self._fill():
                break
        room = self._limits.json_depth - depth
        brackets = self._text.count("[", self._at, end) + self._text.count("{", self._at, end)
        if brackets > room and _is_deeper(value, room):
            raise self._too_deep()
        self.consumed += end - self._at
        self._at = end
        return value

    def items(self, depth: int) -> Iterator[tuple[int, Any]]:
        """The line and the value of each item of the array that comes next."""
        for _ in self._members("[", "]"):
            yield self.line, self.value(depth + 1)

    def keys(self) -> Iterator[str]:
        """The keys of the object that comes next. The caller reads each one's value."""
        for _ in self._members("{", "}"):
            if self.peek() != '"':
                raise self.damaged("expecting a key in double quotes")
            key = self.value(1)
            self._take(":")
            yield key

    def damaged(self, reason: str) -> DamagedFileError:
        remedy = "Mend it there, or set the read option 'format' if this is not JSON."
        return DamagedFileError.at(self.line, f"The JSON is not valid on line {self.line}: {reason}.", remedy)

    def _members(self, opening: str, closing: str) -> Iterator[None]:
        self._take(opening)
        while self.peek() != closing:
            yield
            if self.peek() != closing:
                self._take(",")
        self._take(closing)

    def _take(self, mark: str) -> None:
        if self.peek() != mark:
            raise self.damaged(f"expecting {mark!r}" if self.peek() else "the file ends too soon")
        self._at += 1

    def _fill(self) -> bool:
        """Doubles what is unread, so that a long value is decoded in linear time."""
        unread = len(self._text) - self._at
        check_unpacked(unread, self._limits.whole_bytes, "One JSON value")
        if unread >= _CHUNK_BYTES // 2:
            # What is read next is as long again, and is parsed before it could be measured.
            most = self._limits.parsed_bytes // 2
            growth = measure_json(self._text[self._at :].encode(), most)
            check_unpacked(2 * growth.nbytes, 2 * most, "One JSON value, once parsed,")
        pieces, size = [], 0
        while size <= unread and (chunk := next(self._chunks, None)) is not None:
            pieces.append(chunk.decode())
            size += len(chunk)
        if pieces:
            self._line = self.line
            self._text, self._at, self._counted = "".join([self._text[self._at :], *pieces]), 0, 0
        return bool(pieces)

    def _too_deep(self) -> NestedTooDeepError:
        message = f"The JSON on line {self.line} is nested more than {self._limits.json_depth} deep."
        return NestedTooDeepError(f"{message} Send flat rows.", [Fault(message, line=self.line)])


def _is_deeper(value: object, room: int) -> bool:
    if not isinstance(value, dict | list):
        return False
    items = value.values() if isinstance(value, dict) else value
    return room <= 0 or any(_is_deeper(item, room - 1) for item in items if isinstance(item, dict | list))
