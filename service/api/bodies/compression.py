"""The body of an inference request, whatever its Content-Type, and unpacked if the client compressed it."""

import zlib

from starlette.requests import Request

from models.names import quote
from service.errors import BodyTooLargeError, MalformedBodyError
from service.runtime.admission import PREDICTIONS, claim
from service.serving.replies import SMALL_JSON_BYTES

_GZIP_OR_ZLIB = 32 + zlib.MAX_WBITS


def is_compressed(request: Request) -> bool:
    encoding = request.headers.get("content-encoding", "identity").lower()
    if encoding not in ("identity", "gzip", "deflate"):
        raise MalformedBodyError(
            f"The Content-Encoding can't be {quote(encoding)}. Use gzip, deflate or none."
        )
    return encoding != "identity"


def unpack(body: bytes, most_bytes: int) -> bytes:
    damaged = MalformedBodyError(
        "The body is not one whole compressed stream. Mend it or its Content-Encoding."
    )
    stream = zlib.decompressobj(_GZIP_OR_ZLIB)
    try:
        unpacked = stream.decompress(body, min(most_bytes, SMALL_JSON_BYTES) + 1)
        if SMALL_JSON_BYTES < len(unpacked) <= most_bytes:
            claim(PREDICTIONS, most_bytes)
            stream = zlib.decompressobj(_GZIP_OR_ZLIB)  # Starting again spares joining two pieces.
            unpacked = stream.decompress(body, most_bytes + 1)
    except zlib.error:
        raise damaged from None
    if len(unpacked) > most_bytes:
        raise BodyTooLargeError(
            f"Unpacked, the body is over the limit of {most_bytes:,} bytes. "
            "Send fewer rows, or raise FITSERVE_MAX_PREDICT_SIZE."
        )
    if not stream.eof or stream.unused_data:
        raise damaged
    return unpacked
