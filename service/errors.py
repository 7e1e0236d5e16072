"""The service's errors. Those of fitting are in `models.errors`, and those of reading in `service.tables`.

FitserveError
├── InputError          InvalidRequestError, MissingFeatureError, IdempotencyMismatchError
├── MalformedBodyError
├── UnauthorizedError, ForbiddenError
├── NotFoundError       RouteNotFoundError, DatasetNotFoundError, JobNotFoundError, ModelNotFoundError,
│                       VersionNotFoundError, AliasNotFoundError
├── MethodNotAllowedError
├── ConflictError       InUseError, AliasMovedError, NewInputsError, NoEarlierVersionError,
│                       JobFinishedError, JobCancelledError
├── BodyTooLargeError
├── QueueFullError
├── UnavailableError    CatalogUnavailableError, DamagedModelError, WorkerDiedError, OutOfMemoryError
├── DiskFullError
├── InternalError
└── StartupError
"""

import errno
import logging

from sqlalchemy.exc import InterfaceError, OperationalError

from models.errors import FitserveError, InputError

logger = logging.getLogger(__name__)


class InvalidRequestError(InputError):
    code = "invalid_request"


class MissingFeatureError(InputError):
    code = "missing_feature"


class IdempotencyMismatchError(InputError):
    code = "idempotency_mismatch"


class MalformedBodyError(FitserveError):
    code = "malformed_body"


class UnauthorizedError(FitserveError):
    code = "unauthorized"


class ForbiddenError(FitserveError):
    code = "forbidden"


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


class NoEarlierVersionError(ConflictError):
    code = "no_earlier_version"


class JobFinishedError(ConflictError):
    code = "job_finished"


class JobCancelledError(ConflictError):
    code = "job_cancelled"


class BodyTooLargeError(FitserveError):
    code = "body_too_large"


class QueueFullError(FitserveError):
    code = "queue_full"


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


class DiskFullError(FitserveError):
    code = "disk_full"


class InternalError(FitserveError):
    code = "internal_error"


class StartupError(FitserveError):
    code = "cannot_start"


def explain(error: BaseException) -> FitserveError:
    """Any exception as an error that a client may see. Those that we did not raise on purpose are logged."""
    if isinstance(error, FitserveError):
        return error
    logger.error("Unexpected error", exc_info=error)
    if isinstance(error, MemoryError):
        return OutOfMemoryError(
            "The server ran out of memory. Use fewer rows or terms, or give it more memory."
        )
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return DiskFullError(
            "The server's disk is full. Delete datasets or versions, or give its home more room."
        )
    if isinstance(error, OperationalError | InterfaceError):
        return CatalogUnavailableError(
            "The catalog is not answering. Try again; the server's log has the cause."
        )
    return InternalError(
        "fitserve met a fault of its own. The server's log has the details; please report it."
    )
