"""The body of an inference request, whatever its Content-Type, and unpacked if the client compressed it."""

import zlib

from anyio import to_thread
from starlette.requests import Request

from models.names import quote
from service.errors import BodyTooLargeError, MalformedBodyError

_GZIP_OR_ZLIB = 32 + zlib.MAX_WBITS


async def receive_body(request: Request, most_bytes: int) -> bytes:
    body = await request.body()
    encoding = request.headers.get("content-encoding", "identity").lower()
    if encoding == "identity":
        return body
    if encoding not in ("gzip", "deflate"):
        raise MalformedBodyError(
            f"The Content-Encoding can't be {quote(encoding)}. Use gzip, deflate or none."
        )
    return await to_thread.run_sync(_unpack, body, most_bytes)


def _unpack(body: bytes, most_bytes: int) -> bytes:
    damaged = MalformedBodyError(
        "The body is not one whole compressed stream. Mend it or its Content-Encoding."
    )
    stream = zlib.decompressobj(_GZIP_OR_ZLIB)
    try:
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
