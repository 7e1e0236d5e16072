"""A multipart form, streamed: its one file goes straight to its destination, and its fields to memory.

Starlette's reader would spool the file in the system's temporary folder, to be copied a second time.
"""

import re
from typing import BinaryIO

from python_multipart import MultipartParser
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import parse_options_header

from models.names import quote
from service.api.fields import MOST_FIELD_BYTES, Fields
from service.errors import BodyTooLargeError, InvalidRequestError, MalformedBodyError

MOST_PARTS = 25_000
LONGEST_PATH = 256

_PATH = re.compile(rb"[^\r\n]{1,200}\.\w{2,7}")


def is_multipart(content_type: str) -> bool:
    return content_type.lower().startswith("multipart/form-data")


class Form:
    """`write` the body piece by piece, then `finish`."""

    def __init__(self, content_type: str, file: BinaryIO) -> None:
        self.fields: Fields = {}
        self.has_file = False
        self.file_name: str | None = None
        self._file = file
        self._field: str | None = None
        self._text = bytearray()
        self._header = bytearray()
        self._disposition = b""
        self._field_bytes = self._parts = 0
        self._is_whole = False
        try:
            self._parser = MultipartParser(
                parse_options_header(content_type)[1][b"boundary"],
                {
                    "on_header_field": self._on_header_text,
                    "on_header_value": self._on_header_text,
                    "on_header_end": self._on_header_end,
                    "on_headers_finished": self._on_headers_finished,
                    "on_part_data": self._on_part_data,
                    "on_part_end": self._on_part_end,
                    "on_end": self._on_end,
                },
            )
        except (KeyError, ValueError):
            raise _malformed("Its Content-Type has no usable boundary") from None

    def write(self, piece: bytes) -> None:
        try:
            self._parser.write(piece)
        except FormParserError:
            raise _malformed("Its parts don't follow its boundary") from None

    def finish(self) -> None:
        if not self._is_whole:  # The parser itself would pass a form that was cut short, and so lose rows.
            raise _malformed("It ends before its closing boundary")

    def _on_header_text(self, data: bytes, start: int, end: int) -> None:
        self._keep(self._header, data[start:end])

    def _on_header_end(self) -> None:
        name = b"content-disposition"
        if self._header.lower().startswith(name):
            self._disposition = bytes(self._header[len(name) :])
        self._header.clear()

    def _on_headers_finished(self) -> None:
        options = parse_options_header(self._disposition)[1]
        self._disposition = b""
        self._parts += 1
        if b"name" not in options:
            raise _malformed("One of its parts has no name")
        self._field = options[b"name"].decode(errors="replace")
        if self._field == "file":
            if self.has_file:
                raise InvalidRequestError("The form has more than one `file`. Send one table at a time.")
            self._field, self.has_file = None, True
            self.file_name = options.get(b"filename", b"").decode(errors="replace") or None
        elif options.get(b"filename"):
            raise InvalidRequestError(
                f"The form has a file in the field {quote(self._field)}. "
                "Call it `file`, as in -F file=@table.csv."
            )

    def _on_part_data(self, data: bytes, start: int, end: int) -> None:
        if self._field is None:
            self._file.write(memoryview(data)[start:end])
            if len(self._text) < LONGEST_PATH:
                self._text += data[start : min(end, start + LONGEST_PATH)]
        else:
            self._keep(self._text, data[start:end])

    def _on_part_end(self) -> None:
        if self._field is None and self.file_name is None and _PATH.fullmatch(self._text):
            raise InvalidRequestError(
                "`file` holds a file's name, not its content. With curl, put @ before it: -F file=@table.csv."
            )
        # A browser sends a field that was left blank as empty text.
        if self._field is not None and self._text:
            try:
                self.fields.setdefault(self._field, []).append(self._text.decode())
            except UnicodeDecodeError:
                raise _malformed(f"Its field {quote(self._field)} is not UTF-8") from None
        self._text.clear()

    def _on_end(self) -> None:
        self._is_whole = True

    def _keep(self, buffer: bytearray, data: bytes) -> None:
        self._field_bytes += len(data)
        if self._field_bytes > MOST_FIELD_BYTES or self._parts > MOST_PARTS:
            raise BodyTooLargeError(
                f"A form may have {MOST_PARTS:,} fields, of {MOST_FIELD_BYTES:,} bytes in all. "
                "Send the table as `file`."
            )
        buffer += data


def _malformed(cause: str) -> MalformedBodyError:
    return MalformedBodyError(
        f"The multipart form can't be read. {cause}. "
        "Let your client build the form and its Content-Type, as curl -F does."
    )
