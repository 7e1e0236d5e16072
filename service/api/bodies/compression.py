"""The body of an inference request, whatever its Content-Type, and unpacked if the client compressed it."""

import zlib

from starlette.datastructures import Headers

from models.names import quote
from service.errors import BodyTooLargeError, MalformedBodyError
from service.runtime.admission import PREDICTIONS, claim
from service.serving.replies import SMALL_JSON_BYTES

_GZIP_OR_ZLIB = 32 + zlib.MAX_WBITS
_PIECE_BYTES = 2**18


def is_compressed(headers: Headers) -> bool:
    encoding = headers.get("content-encoding", "identity").lower()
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
    pieces, size = [], 0
    # Piece by piece, since zlib would hold the interpreter's lock while it copied the whole.
    for start in range(0, len(body), _PIECE_BYTES):
        rest, piece = body[start : start + _PIECE_BYTES], b""
        while rest or len(piece) == _PIECE_BYTES:
            try:
                pieces.append(piece := stream.decompress(rest, _PIECE_BYTES))
            except zlib.error:
                raise damaged from None
            if stream.unused_data:
                raise damaged
            if size <= SMALL_JSON_BYTES < size + len(piece):
                claim(PREDICTIONS, 2 * most_bytes)
            rest, size = stream.unconsumed_tail, size + len(piece)
            if size > most_bytes:
                raise BodyTooLargeError(
                    f"Unpacked, the body is over the limit of {most_bytes:,} bytes. "
                    "Send fewer rows, or raise FITSERVE_MAX_PREDICT_SIZE."
                )
    if not stream.eof:
        raise damaged
    return b"".join(pieces)
