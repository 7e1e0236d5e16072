"""The forms that a prediction's reply can take, and which of them a client wants."""

from contextlib import suppress
from functools import lru_cache

from mimeparse import parse_media_range

JSON = "application/json"
CSV = "text/csv"
ARROW_STREAM = "application/vnd.apache.arrow.stream"
ARROW_FILE = "application/vnd.apache.arrow.file"
PARQUET = "application/vnd.apache.parquet"
COLUMNAR = (ARROW_STREAM, ARROW_FILE, PARQUET)

_LONGEST_RANGE = 256
_OFFERS = {own: own for own in (JSON, CSV, *COLUMNAR)} | {"*/*": JSON}


@lru_cache(maxsize=64)
def choose_media_type(accept: bytes) -> str:
    """By quality, then a named type before `*/*`, and then by order. JSON if nothing else is acceptable."""
    best, best_rank = JSON, (0.0, True)
    for text in accept.decode("latin-1").lower().split(","):
        with suppress(ValueError):
            kind, subtype, parameters = parse_media_range(text[:_LONGEST_RANGE])
            rank = (float(parameters["q"]), subtype != "*")
            if (offer := _OFFERS.get(f"{kind}/{subtype}")) and rank > best_rank:
                best, best_rank = offer, rank
    return best
