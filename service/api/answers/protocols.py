"""A request of an inference protocol: reading it, and choosing between the event loop and a thread."""

from functools import partial

from starlette.datastructures import Headers as HeaderFields
from starlette.types import Receive, Scope

from service.api.answers.native import (
    INLINE_MODEL_BYTES,
    INLINE_NUMBERS_BYTES,
    Headers,
    are_few_rows,
    finish,
    is_small_body,
)
from service.api.bodies.compression import is_compressed, unpack
from service.api.bodies.in_memory import receive_body
from service.api.large_json import answer_in_proportion
from service.api.services import Services
from service.monitoring.buffer import Tap
from service.protocols.inference import TensorRequest, answer_instances, answer_tensors
from service.protocols.tensors import JSON_LENGTH, split_body
from service.runtime.admission import PREDICTIONS
from service.serving.replies import Reply
from service.serving.served import Served

MODEL = "/v2/models/{name}"
INFER_PATH = f"{MODEL}/infer"
V1_PREDICT_PATH = "/v1/models/{name}:predict"
FEW_OBJECTS = 32
"""In a body, each of which costs as much to check as hundreds of numbers."""


async def answer_infer(
    name: str, scope: Scope, receive: Receive, services: Services, ref: str | None = None
) -> tuple[bytes, Headers]:
    headers = HeaderFields(scope=scope)
    body, is_packed, served, tap = await _receive(name, ref, headers, receive, services)
    settings, json_length = services.settings, headers.get(JSON_LENGTH)

    def work() -> Reply:
        plain = unpack(body, settings.max_predict_size) if is_packed else body
        answer = partial(answer_tensors, plain, served, settings, tap, json_length)
        text = split_body(plain, json_length)[0]
        return answer_in_proportion(answer, text, served, tap, services.pool, settings)

    is_small = is_small_body(body, served.model)
    if is_packed or served.nbytes > INLINE_MODEL_BYTES or not (is_small or _may_be_numbers(body, served)):
        return finish(served, await services.work_for(receive, work, PREDICTIONS))
    request = TensorRequest(served, settings, tap, json_length, body)
    is_small = is_small or (are_few_rows(request.rows, served.model) and request.is_plain)
    is_warm = served.is_warm(with_interval=request.options.interval is not None)
    if is_small and is_warm and not request.options.needs_contributions:
        return finish(served, request.answer())
    return finish(served, await services.work_for(receive, request.answer, PREDICTIONS))


def _may_be_numbers(body: bytes, served: Served) -> bool:
    if not served.reader.all_numbers or len(body) > INLINE_NUMBERS_BYTES:
        return False
    after = 0  # `count` would take a tenth as long as parsing does.
    return any(not (after := body.find(b"{", after) + 1) for _ in range(FEW_OBJECTS))


async def answer_v1_predict(
    name: str, scope: Scope, receive: Receive, services: Services, ref: str | None = None
) -> tuple[bytes, Headers]:
    body, is_packed, served, tap = await _receive(name, ref, HeaderFields(scope=scope), receive, services)
    settings = services.settings

    def work() -> Reply:
        plain = unpack(body, settings.max_predict_size) if is_packed else body
        answer = partial(answer_instances, plain, served, settings, tap)
        return answer_in_proportion(answer, plain, served, tap, services.pool, settings)

    is_small = not is_packed and is_small_body(body, served.model) and served.nbytes <= INLINE_MODEL_BYTES
    # The options are inside the body, so one that so much as mentions these leaves the event loop.
    is_small = is_small and b"explain" not in body and b"reasons" not in body
    is_small = is_small and served.is_warm(with_interval=b"interval" in body)
    return finish(served, work() if is_small else await services.work_for(receive, work, PREDICTIONS))


async def _receive(
    name: str, ref: str | None, headers: HeaderFields, receive: Receive, services: Services
) -> tuple[bytes, bool, Served, Tap | None]:
    body, is_packed = await receive_body(receive), is_compressed(headers)
    return body, is_packed, await services.cache.get(name, ref), await services.recorder.tap(name)
