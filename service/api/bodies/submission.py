"""A request that brings a table: as a form, a raw file, JSON rows or a dataset's id."""

import hashlib
import json
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from anyio import to_thread
from pydantic import BaseModel
from starlette.requests import Request

from models.errors import InvalidOptionError
from models.names import quote_all
from service.api.bodies.json_body import may_be_json, names_a_file, open_envelope, refuse_joined_lines
from service.api.bodies.multipart import Form, is_multipart
from service.api.bodies.packed_json import unpack_request
from service.api.fields import Fields, add_fields, expand_names, only_value, refuse_twice
from service.api.parameters import parse_fields, refuse_unknown, take_parameters, take_read_options
from service.api.reading import turn_to_parse
from service.api.services import Services
from service.api.uploads import Source, UploadedFile
from service.errors import BodyTooLargeError, InvalidRequestError, Parsed, validate
from service.jobs.options import Retraining
from service.jobs.queue import Idempotency
from service.runtime.admission import TABLES, claim
from service.runtime.process_pool import SMALL_BYTES
from service.tables import ReadOptions

PIECE_BYTES = 2**20
HEAD_BYTES = 4096
LONGEST_HEADER_BYTES = 2**24
LONGEST_NAME = 200

_URL_ENCODED = re.compile(rb"\w+=[^\r\n]*")


@dataclass
class Submission:
    """Each `take` method removes what it reads, so what is left at the end is the training options."""

    path: Path
    fields: Fields
    """From the query and the form, as text."""
    values: dict[str, Any] = field(default_factory=dict)
    """From a JSON body."""
    has_table: bool = False
    file_name: str | None = None
    absent_keys: dict[str, int] = field(default_factory=dict)
    is_json: bool = False

    @property
    def brings_source(self) -> bool:
        return self.has_table or "dataset" in self.fields or "dataset" in self.values

    def refuse_unknown(self, *shapes: type[BaseModel], also: str = "dataset") -> None:
        known = [name for shape in shapes for name in shape.model_fields]
        refuse_unknown([*self.fields, *self.values], [*known, also, *ReadOptions.model_fields])

    def take(self, shape: type[Parsed]) -> Parsed:
        for name in shape.model_fields:
            if (value := self.values.pop(name, None)) is not None:
                self.fields[name] = [value if isinstance(value, str) else json.dumps(value)]
        return take_parameters(shape, self.fields)

    def take_text(self, name: str) -> str | None:
        value = (
            only_value(name, self.fields.pop(name)) if name in self.fields else self.values.pop(name, None)
        )
        if value is not None and not isinstance(value, str):
            raise InvalidOptionError(f"The option {name!r} must be text.")
        return value

    def take_source(self) -> Source:
        dataset = self.take_text("dataset")
        if dataset is None:
            return self.take_upload("`file` in a form, `rows` in JSON, or the id of a stored `dataset`")
        if self.has_table:
            raise InvalidRequestError(
                "The request has both a `dataset` and a table of its own. Send one or the other."
            )
        self.refuse_read_options()
        return dataset

    def take_retraining(self) -> Retraining:
        values: dict[str, Any] = {}
        for name, shape in Retraining.model_fields.items():
            if texts := self.fields.pop(name, None):
                values[name] = expand_names(texts, ()) if shape.default == [] else only_value(name, texts)
            elif (value := self.values.pop(name, None)) is not None:
                values[name] = value
        if isinstance(self.values.get("dataset"), list) or len(set(self.fields.get("dataset", ()))) > 1:
            raise InvalidOptionError("The option 'dataset' takes one id. Name several in `datasets`.")
        return validate(Retraining, values)

    def refuse_read_options(self) -> None:
        if given := take_read_options(self.fields, self.values).model_fields_set:
            raise InvalidRequestError(
                f"A stored dataset has been read already, so {quote_all(sorted(given))} can't apply. "
                "Upload the file again with that option."
            )

    def take_upload(self, ways: str, name: str | None = None) -> UploadedFile:
        if not self.has_table:
            raise InvalidRequestError(f"The request has no table. Send {ways}.")
        name = name or self.file_name
        return UploadedFile(
            self.path,
            name and name[:LONGEST_NAME],
            take_read_options(self.fields, self.values),
            self.absent_keys,
        )

    async def idempotency(self, key: str | None, route: str) -> Idempotency | None:
        """Call it before taking anything that makes two requests differ."""
        return Idempotency(key, await to_thread.run_sync(self._digest, route)) if key else None

    def _digest(self, route: str) -> str:
        digest = hashlib.sha256(json.dumps([route, self.fields, self.values], sort_keys=True).encode())
        if self.has_table:
            with self.path.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
        return digest.hexdigest()


@asynccontextmanager
async def receive_table(
    request: Request, services: Services, *, required_option: str | None = None
) -> AsyncIterator[Submission]:
    """Stream the body to a scratch folder, which is removed at the end.

    If the query lacks `required_option`, a JSON object must be the options rather than a table.
    """
    sent_bytes = int(request.headers.get("content-length", 0))
    async with services.scratch_for(sent_bytes) as folder:
        if sent_bytes >= SMALL_BYTES:
            await to_thread.run_sync(services.pool.expect_work)
        submission = Submission(folder / "upload", parse_fields(request.scope["query_string"]))
        if form := await save_body(request, submission.path):
            submission.has_table, submission.file_name = form.has_file, form.file_name
            add_fields(submission.fields, form.fields)
        else:
            content_type = request.headers.get("content-type", "")
            needs_options = required_option is not None and required_option not in submission.fields
            await services.work_for(
                request.receive, partial(_open_raw, submission, content_type, services, needs_options)
            )
        yield submission


async def save_body(request: Request, path: Path) -> Form | None:
    """Stream the body to `path`; of a form, only its file."""
    content_type = request.headers.get("content-type", "")
    with path.open("wb") as file:
        form = Form(content_type, file) if is_multipart(content_type) else None
        pieces, size = [], 0
        async for piece in request.stream():
            pieces.append(piece)
            size += len(piece)
            if size >= PIECE_BYTES or not piece:  # The stream ends with an empty piece.
                await to_thread.run_sync(form.write if form else file.write, b"".join(pieces))
                pieces, size = [], 0
    if form:
        form.finish()
    return form


def _unpack_in_place(submission: Submission, content_type: str, most_bytes: int) -> None:
    read, plain = take_read_options(dict(submission.fields)), submission.path.with_name("plain")
    with plain.open("wb") as file:
        is_request = unpack_request(
            submission.path, content_type, read, most_bytes, file, partial(claim, TABLES, PIECE_BYTES)
        )
    if is_request:
        plain.replace(submission.path)
        submission.fields.pop("encoding", None)


def _open_raw(submission: Submission, content_type: str, services: Services, needs_options: bool) -> None:
    path, limit = submission.path, services.settings.max_json_size
    _unpack_in_place(submission, content_type, limit)
    size = path.stat().st_size
    with path.open("rb") as file:
        head = file.read(HEAD_BYTES)
    submission.has_table = size > 0
    if size < HEAD_BYTES and "urlencoded" in content_type and _URL_ENCODED.fullmatch(head):
        submission.has_table = False
        add_fields(submission.fields, parse_fields(head))
    elif size and not names_a_file(submission.fields) and may_be_json(head, content_type):
        if size > limit:
            raise BodyTooLargeError(
                f"The JSON body is over the limit of {limit:,} bytes. Send the table as `file` in a form, "
                "where it is streamed, or raise FITSERVE_MAX_JSON_SIZE."
            )
        most_bytes = services.admission.capacity_bytes
        with turn_to_parse(size):
            envelope = services.pool.run(
                path, partial(open_envelope, needs_options=needs_options, most_bytes=most_bytes)
            )
        refuse_twice(submission.fields, envelope.values)
        submission.values, submission.has_table = envelope.values, envelope.has_table
        submission.absent_keys, submission.is_json = envelope.absent_keys, True
        if "encoding" in envelope.values:  # It can't apply: the body has been decoded to find it.
            ReadOptions.parse({"encoding": envelope.values.pop("encoding")})
    elif size and not names_a_file(submission.fields) and b"\n" not in head:
        with path.open("rb") as file:
            refuse_joined_lines(file.readline(LONGEST_HEADER_BYTES), content_type)
