"""Telling a JSON request from a table file, whatever the Content-Type, since `curl -d` sets a wrong one."""

import codecs
import re
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic_core import from_json, to_json

from service.api.fields import Fields, check_options_size
from service.errors import BodyTooLargeError, InvalidRequestError, MalformedBodyError
from service.settings import MOST_JSON_DEPTH
from service.tables import ReadOptions, measure_json
from service.tables.errors import NestedTooDeepError

_OPENING = re.compile(rb"(\xef\xbb\xbf)?\s*(\{|\[\s*[\[\]{])")
_GZIP = b"\x1f\x8b"


def names_a_file(query: Fields) -> bool:
    """Whether the query says that the body can't be a JSON request as it stands."""
    read = ReadOptions.parse({name: query.get(name) for name in ("format", "encoding")})
    return read.format not in (None, "json") or "encoding" in read.model_fields_set


def may_be_json(head: bytes, content_type: str) -> bool:
    """Whether a body that starts with `head` is, or claims to be, one JSON document."""
    media_type = content_type.partition(";")[0].strip().lower()
    if media_type == "application/json":
        return not head.startswith(_GZIP)
    return not media_type.endswith(("ndjson", "jsonl", "jsonlines", "csv")) and bool(_OPENING.match(head))


def refuse_joined_lines(body: bytes, content_type: str) -> None:
    """`curl -d @table.csv` strips the line ends, which would leave a header and no rows."""
    if "urlencoded" in content_type and body.decode(errors="ignore").replace("\t", " ").isprintable():
        raise InvalidRequestError(
            "The body is one line of text, and not JSON. "
            "To send a file with curl, use --data-binary @table.csv or -F file=@table.csv, not -d."
        )


def decode(body: bytes) -> Any:
    """NaN and Infinity pass, as Python's clients write them; each is judged where it is used."""
    try:
        return from_json(body.removeprefix(codecs.BOM_UTF8))
    except ValueError as error:
        if str(error).startswith("recursion limit"):
            raise NestedTooDeepError(
                f"The JSON is nested more than {MOST_JSON_DEPTH} deep. Send rows whose cells are values or lists."
            ) from None
        raise MalformedBodyError(f"The body is not valid JSON: {error}. {_advise(body)}") from None


def _advise(body: bytes) -> str:
    try:
        body.decode()
    except UnicodeDecodeError:
        return (
            "It is not UTF-8 text. Send UTF-8, plain or gzipped, or name its `encoding`; "
            "for a table file of another kind, name its `format`."
        )
    return "Mend it; for a table file of another kind, name its `format`."


def decode_unless_lines(body: bytes) -> Any:
    """As `decode`, but `...` for JSON Lines, which is a table file."""
    try:
        return decode(body)
    except MalformedBodyError:
        first, _, rest = body.lstrip().partition(b"\n")
        with suppress(MalformedBodyError):
            if rest.lstrip().startswith((b"{", b"[")) and isinstance(decode(first), dict | list):
                return ...
        raise


@dataclass(frozen=True)
class Envelope:
    """The options of a JSON request, and whether a table came beside them."""

    values: dict[str, Any]
    has_table: bool
    absent_keys: dict[str, int] = field(default_factory=dict)

    def __post_init__(self) -> None:
        check_options_size(to_json(self.values, inf_nan_mode="constants").decode())


def open_envelope(path: Path, *, needs_options: bool, most_bytes: int) -> Envelope:
    """Take the options out of a JSON body on disk, and leave its table there."""
    body = decode_unless_lines(_read_within(path, most_bytes))
    if not isinstance(body, dict):
        return Envelope({}, has_table=True, absent_keys=_absent_keys(body))
    if "rows" not in body:
        # Else it is a table keyed by column, or by pandas's `columns`, `index` and `data`.
        has_options = isinstance(body.get("dataset"), str) or not any(
            isinstance(v, list | dict) for v in body.values()
        )
        return (
            Envelope(body, has_table=False) if needs_options or has_options else Envelope({}, has_table=True)
        )
    table = {key: value for key in ("columns", "rows") if (value := body.pop(key, None)) is not None}
    path.write_bytes(to_json(table, inf_nan_mode="constants"))
    return Envelope(body, has_table="rows" in table, absent_keys=_absent_keys(table.get("rows")))


def _read_within(path: Path, most_bytes: int) -> bytes:
    text = path.read_bytes()
    if measure_json(text, most_bytes).nbytes > most_bytes:
        raise BodyTooLargeError(
            f"Parsed, the JSON body would take more than the limit of {most_bytes:,} bytes of memory. Send the "
            "table as `file` in a form, where it is streamed, or raise FITSERVE_MAX_REQUEST_MEMORY."
        )
    return text


def _absent_keys(rows: object) -> dict[str, int]:
    """Each key that only some of the rows have, with the first row that lacks it."""
    if not isinstance(rows, list) or not rows or not all(isinstance(row, dict) for row in rows):
        return {}
    absent: dict[str, int] = {}
    in_all = set(rows[0])
    for index, row in enumerate(rows):
        for key in row.keys() ^ in_all:
            absent.setdefault(key, index if key in in_all else 0)
        in_all &= row.keys()
    return absent
