"""A JSON request that is gzipped, or whose `encoding` is named. Read as a file, it would lose its options."""

from collections.abc import Callable
from itertools import chain, islice
from pathlib import Path
from typing import BinaryIO

from service.api.bodies.json_body import may_be_json
from service.tables import ReadLimits, ReadOptions, Upload
from service.tables.errors import EncodingError, UnpackedTooLargeError

_PIECE_BYTES = 2**16
_SMALL_PIECES = 7


def unpack_request(
    body: bytes | Path,
    content_type: str,
    read: ReadOptions,
    most_bytes: int,
    plain: BinaryIO,
    if_large: Callable[[], None],
) -> bool:
    """Write such a body to `plain` as UTF-8. False for any other, and for one that only a file's reader can take.

    `if_large` is called before more than a little is unpacked.
    """
    upload = Upload(body, ReadLimits(unpacked_bytes=most_bytes), None, read.encoding, None, None, None, False)
    is_packed = upload.is_gzipped() or "encoding" in read.model_fields_set
    if not is_packed or read.format not in (None, "json"):
        return False
    pieces = upload.chunks(_PIECE_BYTES)
    try:
        head = next(pieces, b"")
        if not (head.lstrip().startswith(b"{") and may_be_json(head, content_type)):
            return False  # Only an object can hold options.
        plain.writelines(chain([head], islice(pieces, _SMALL_PIECES)))
        if more := next(pieces, b""):
            if_large()
            plain.writelines(chain([more], pieces))
    except (EncodingError, UnpackedTooLargeError):
        return False
    return True
