"""A request of the predict route: reading it, and choosing between the event loop and a thread."""

import asyncio
import io
import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from functools import lru_cache, partial

from anyio import to_thread
from starlette.types import Receive, Scope

from models.fitted.model import Model
from service.api.bodies.in_memory import receive_body
from service.api.bodies.json_body import may_be_json, names_a_file, refuse_joined_lines
from service.api.bodies.multipart import Form, is_multipart
from service.api.bodies.packed_json import unpack_request
from service.api.fields import Fields, add_fields
from service.api.metrics import count_predictions
from service.api.parameters import (
    MODEL_PREFIX,
    Versioned,
    parse_fields,
    refuse_unknown,
    take_parameters,
    take_read_options,
)
from service.api.predictions import PredictHandler
from service.api.services import Services
from service.errors import InvalidRequestError
from service.runtime.admission import PREDICTIONS, claim
from service.serving.json_rows import SHAPES
from service.serving.media_types import JSON, choose_media_type
from service.serving.options import PredictOptions
from service.serving.replies import Reply
from service.serving.served import Served
from service.tables import ReadOptions

PREDICT_PATH = f"{MODEL_PREFIX}/predict"

# Up to these sizes a prediction takes a few milliseconds at most. The body counts once for each class.
INLINE_BODY_BYTES = 2**17
INLINE_MODEL_BYTES = 2**20
INLINE_NUMBERS_BYTES = 2**19
INLINE_CELLS = 2**16
STAGED_BYTES = 2**13
"""Up to this, the interpreter costs more than the rows do."""
CORNERS_A_CELL = 4
"""So many corners of curves cost about as much as reading one cell."""

_NEXT_LINE = re.compile(rb"[\]}]\s*+[\[{]")

Headers = list[tuple[bytes, bytes]]

Answer = Callable[[str, Scope, Receive, Services], Awaitable[tuple[bytes, Headers]]]


@dataclass(frozen=True)
class PredictQuery:
    ref: str | None
    options: PredictOptions
    read: ReadOptions
    names_a_file: bool


async def answer_predict(
    name: str, scope: Scope, receive: Receive, services: Services
) -> tuple[bytes, Headers]:
    headers = dict(scope["headers"])
    content_type = headers.get(b"content-type", b"").decode("latin-1")
    query, body, is_json = await _receive(scope, receive, content_type)
    served = await services.cache.get(name, query.ref)
    if not body:
        raise InvalidRequestError(f"The request has no rows. {SHAPES} A table file will also do.")
    form = choose_media_type(headers.get(b"accept", b""))
    tap = await services.recorder.tap(name) if query.options.log else None
    handler = PredictHandler(served, query.options, query.read, services.settings, services.pool, form, tap)
    if is_json:
        work = await _answer_json(handler, body)
    elif is_multipart(content_type):
        work = partial(handler.answer_file, body)
    else:
        work = partial(_answer_raw, handler, body, content_type)
    reply = work if isinstance(work, Reply) else await services.work_for(receive, work, PREDICTIONS)
    return finish(served, reply)


async def _receive(scope: Scope, receive: Receive, content_type: str) -> tuple[PredictQuery, bytes, bool]:
    """The options, the rows, and whether those are JSON rather than a file."""
    body = await receive_body(receive)
    if is_multipart(content_type):
        fields = parse_fields(scope["query_string"])
        file = await to_thread.run_sync(_open_form, body, content_type, fields)
        return _read_query(fields), file, False
    query = _parse_query(scope["query_string"])
    is_json = not query.names_a_file and may_be_json(body, content_type)
    if body and not is_json and not query.names_a_file and b"\n" not in body:
        refuse_joined_lines(body, content_type)
    return query, body, is_json


def _answer_raw(handler: PredictHandler, body: bytes, content_type: str) -> Reply:
    """A file, unless it proves to be a JSON request once it is out of its gzip or encoding."""
    most_bytes, plain = handler.settings.max_predict_size, io.BytesIO()
    if not unpack_request(
        body, content_type, handler.read, most_bytes, plain, partial(claim, PREDICTIONS, most_bytes)
    ):
        plain.close()
        return handler.answer_file(body)
    read = handler.read.model_dump(exclude_unset=True, exclude={"encoding"}) | {"format": "json"}
    return replace(handler, read=ReadOptions.parse(read)).answer_large_json(plain.getvalue())


async def _answer_json(handler: PredictHandler, body: bytes) -> Reply | Callable[[], Reply]:
    """The reply if it is quick enough for the event loop, and else the work that is left for a thread.

    Before and after the model, a tiny request lets the others that are ready catch up, since a stage is quicker
    when it runs for all of them in a row.
    """
    model = handler.served.model
    is_light = (
        handler.media_type == JSON
        and not handler.options.needs_contributions
        and handler.served.nbytes <= INLINE_MODEL_BYTES
        and handler.served.is_warm(with_interval=handler.options.interval is not None)
    )
    is_small = is_light and is_small_body(body, model)
    if not (
        is_small or (is_light and handler.served.reader.all_numbers and len(body) <= INLINE_NUMBERS_BYTES)
    ):
        return partial(handler.answer_large_json, body)
    if (rows := handler.read_typed(body)) is None:
        # JSON Lines, or JSON with a `format`, is a table file, which may grow.
        is_quick = is_small and not handler.read.format and not _NEXT_LINE.search(body)
        return handler.answer_json(body) if is_quick else partial(handler.answer_json, body)
    if not are_few_rows(len(rows.numbers), model):
        return partial(handler.answer_rows, rows, body)
    if len(body) > STAGED_BYTES:
        return handler.answer_rows(rows, body)
    await asyncio.sleep(0)
    predictions = handler.served.predict(rows, handler.options)
    await asyncio.sleep(0)
    return handler.reply_to(rows, predictions, body)


def are_few_rows(rows: int, model: Model) -> bool:
    # Writing a number costs about as much as scoring ten terms, and a corner of a curve as four.
    terms = model.design.dense_slots + 4 * model.design.corners
    return rows * (terms + 10 * (len(model.class_keys) or 1)) <= INLINE_CELLS


def is_small_body(body: bytes, model: Model) -> bool:
    curves = model.design.corners / (CORNERS_A_CELL * len(model.design.features))
    return len(body) * ((len(model.class_keys) or 1) + curves) <= INLINE_BODY_BYTES


def finish(served: Served, reply: Reply) -> tuple[bytes, Headers]:
    """Count a reply of this route or of a protocol, and give it its headers."""
    count_predictions(served.file.model, served.file.version, reply.rows, reply.warnings)
    headers = [
        (b"content-length", b"%d" % len(reply.content)),
        (b"content-type", reply.media_type),
        (b"fitserve-version", b"%d" % served.file.version),
        *reply.headers,
    ]
    if reply.warnings:
        codes = dict.fromkeys(warning.code for warning in reply.warnings)
        headers.append((b"fitserve-warnings", ", ".join(codes).encode()))
    return reply.content, headers


def _open_form(body: bytes, content_type: str, fields: Fields) -> bytes:
    """The form's file; its other fields are added to `fields`."""
    file = io.BytesIO()
    form = Form(content_type, file)
    form.write(body)
    form.finish()
    add_fields(fields, form.fields)
    return file.getvalue()


@lru_cache(maxsize=256)
def _parse_query(query: bytes) -> PredictQuery:
    return _read_query(parse_fields(query))


def _read_query(fields: Fields) -> PredictQuery:
    refuse_unknown(fields, Versioned.model_fields | PredictOptions.model_fields | ReadOptions.model_fields)
    is_file = names_a_file(fields)
    ref = take_parameters(Versioned, fields).version
    return PredictQuery(ref, take_parameters(PredictOptions, fields), take_read_options(fields), is_file)
