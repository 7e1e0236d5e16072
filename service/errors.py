"""The service's errors. Those of fitting are in `models.errors`, and those of reading in `service.tables`.

FitserveError
├── InputError          InvalidRequestError, MissingFeatureError, IdempotencyMismatchError,
│                       JobTimedOutError, JobMemoryExceededError
├── MalformedBodyError, BodyStalledError, HeadersStalledError
├── UnauthorizedError
├── ForbiddenError      ForeignHostError, ForeignOriginError
├── NotFoundError       RouteNotFoundError, DatasetNotFoundError, JobNotFoundError, ModelNotFoundError,
│                       VersionNotFoundError, AliasNotFoundError
├── MethodNotAllowedError
├── ConflictError       InUseError, AliasMovedError, NewInputsError, NewOutputsError,
│                       NoEarlierVersionError, JobFinishedError, JobCancelledError, NoLogError
├── BodyTooLargeError, HeadersTooLargeError
├── QueueFullError, ServerBusyError
├── UnavailableError    CatalogUnavailableError, DamagedModelError, WorkerDiedError, OutOfMemoryError,
│                       ClusterUnavailableError, HomeUnavailableError, ServerStoppingError, LogBehindError
├── DiskFullError
├── InternalError
└── StartupError
"""

from collections.abc import Sequence
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from models.errors import Fault, FitserveError, InputError
from models.names import quote

Parsed = TypeVar("Parsed", bound=BaseModel)


class InvalidRequestError(InputError):
    code = "invalid_request"


class MissingFeatureError(InputError):
    code = "missing_feature"


class IdempotencyMismatchError(InputError):
    code = "idempotency_mismatch"


class JobTimedOutError(InputError):
    code = "job_timed_out"


class JobMemoryExceededError(InputError):
    code = "job_memory_exceeded"


class MalformedBodyError(FitserveError):
    code = "malformed_body"


class BodyStalledError(FitserveError):
    code = "body_stalled"

    @classmethod
    def after(cls, seconds: float) -> "BodyStalledError":
        return cls(
            f"No more of the body came for {seconds:g} seconds. "
            "Send it again, or raise FITSERVE_UPLOAD_IDLE_SECONDS."
        )


class HeadersStalledError(FitserveError):
    code = "headers_stalled"


class UnauthorizedError(FitserveError):
    code = "unauthorized"


class ForbiddenError(FitserveError):
    code = "forbidden"


class ForeignHostError(ForbiddenError):
    code = "foreign_host"


class ForeignOriginError(ForbiddenError):
    code = "foreign_origin"


class NotFoundError(FitserveError):
    """What the request names does not exist."""


class RouteNotFoundError(NotFoundError):
    code = "route_not_found"


class DatasetNotFoundError(NotFoundError):
    code = "dataset_not_found"


class JobNotFoundError(NotFoundError):
    code = "job_not_found"


class ModelNotFoundError(NotFoundError):
    code = "model_not_found"


class VersionNotFoundError(NotFoundError):
    code = "version_not_found"


class AliasNotFoundError(NotFoundError):
    code = "alias_not_found"


class MethodNotAllowedError(FitserveError):
    code = "method_not_allowed"


class ConflictError(FitserveError):
    """The request is sound, but the present state forbids it."""


class InUseError(ConflictError):
    code = "in_use"


class AliasMovedError(ConflictError):
    code = "alias_moved"


class NewInputsError(ConflictError):
    code = "new_inputs"


class NewOutputsError(ConflictError):
    code = "new_outputs"


class NoEarlierVersionError(ConflictError):
    code = "no_earlier_version"


class JobFinishedError(ConflictError):
    code = "job_finished"


class JobCancelledError(ConflictError):
    code = "job_cancelled"


class NoLogError(ConflictError):
    code = "no_log"


class BodyTooLargeError(FitserveError):
    code = "body_too_large"


class HeadersTooLargeError(FitserveError):
    code = "headers_too_large"


class QueueFullError(FitserveError):
    code = "queue_full"


class ServerBusyError(FitserveError):
    code = "server_busy"


class ClientLeftError(Exception):
    """Ends the work of a request that nobody is left to answer."""


class UnavailableError(FitserveError):
    """The fault is the server's, and its cause is known."""


class CatalogUnavailableError(UnavailableError):
    code = "catalog_unavailable"


class DamagedModelError(UnavailableError):
    code = "damaged_model"


class WorkerDiedError(UnavailableError):
    code = "worker_died"


class OutOfMemoryError(UnavailableError):
    code = "out_of_memory"


class ClusterUnavailableError(UnavailableError):
    code = "cluster_unavailable"


class HomeUnavailableError(UnavailableError):
    code = "home_unavailable"


class ServerStoppingError(UnavailableError):
    code = "server_stopping"


class LogBehindError(UnavailableError):
    code = "log_behind"


class DiskFullError(FitserveError):
    code = "disk_full"


class InternalError(FitserveError):
    code = "internal_error"


class StartupError(FitserveError):
    code = "cannot_start"


def invalid_request(items: Sequence[Any], shape: type[BaseModel] | None = None) -> InvalidRequestError:
    """Pydantic's account of a request's parameters, in our words."""
    messages: dict[str, str] = {}
    for item in items:
        name = quote(next((part for part in item["loc"] if part not in ("query", "path", "header")), "body"))
        if item["type"] == "missing":
            message = f"{name} is required."
        elif item["type"] == "extra_forbidden":
            message = f"This route takes no {name}. /docs lists what it takes."
        else:
            message = f"{name} can't be {quote(str(item['input']))}. {item['msg']}."
        field = shape.model_fields.get(item["loc"][0]) if shape and item["loc"] else None
        messages.setdefault(
            name, f"{message} {field.description}" if field and field.description else message
        )
    return InvalidRequestError(" ".join(list(messages.values())[:8]), map(Fault, messages.values()))


def validate(shape: type[Parsed], values: object) -> Parsed:
    try:
        return shape.model_validate(values)
    except ValidationError as error:
        raise invalid_request(error.errors(), shape) from None
