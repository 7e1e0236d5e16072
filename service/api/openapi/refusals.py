"""The statuses with which each operation can refuse, for clients that are generated to tell them apart."""

from http import HTTPStatus
from typing import Any, NamedTuple

from models.errors import FitserveError
from service import errors
from service.api.middleware.access import Role
from service.api.parameters import PREFIX
from service.api.problems import MEDIA_TYPE, is_protocol_path, status_of


class Refusal(NamedTuple):
    error: type[FitserveError]
    """One that has this status, for the example."""
    description: str


_NO_KEY = Refusal(errors.UnauthorizedError, "The server needs a key, and this one is missing or unknown.")
_FORBIDDEN = Refusal(errors.ForbiddenError, "The key, the host's name or the page's origin is not allowed.")
_NOT_FOUND = Refusal(errors.ModelNotFoundError, "What the request names does not exist.")
_INVALID = Refusal(errors.InvalidRequestError, "A parameter, an option or the data is at fault.")
_BUSY = Refusal(errors.ServerBusyError, "The server or its queue is full. Try again after `Retry-After`.")
_UNAVAILABLE = Refusal(errors.CatalogUnavailableError, "A part of the service is down or damaged.")
_DISK_FULL = Refusal(errors.DiskFullError, "The server's disk is full.")
_OF_BODIES = [
    Refusal(errors.MalformedBodyError, "The body can't be parsed."),
    Refusal(errors.BodyStalledError, "The body stopped coming."),
    Refusal(errors.BodyTooLargeError, "The body, or what it unpacks to, is over a limit."),
]
_NO_LOG = Refusal(errors.NoLogError, "The model has no log.")
_CONFLICTS = {
    "train_model": Refusal(errors.JobCancelledError, "The job was cancelled, or `logged` finds no log."),
    "score_table": Refusal(errors.JobCancelledError, "The job was cancelled within `wait`."),
    "cancel_job": Refusal(errors.JobFinishedError, "The job has already succeeded or failed."),
    "delete_dataset": Refusal(errors.InUseError, "A job needs the dataset."),
    "delete_model": Refusal(errors.InUseError, "A job is at work on the model."),
    "delete_version": Refusal(errors.InUseError, "An alias names the version, or a job needs it."),
    "set_alias": Refusal(errors.AliasMovedError, "The alias has moved, or the move needs `force`."),
    "roll_back_alias": Refusal(errors.AliasMovedError, "The alias has moved, or has no earlier version."),
    **dict.fromkeys(["get_monitor", "add_model_outcomes", "create_log_dataset", "erase_from_log"], _NO_LOG),
}
_RETRY_AFTER = {"Retry-After": {"description": "Seconds to wait.", "schema": {"type": "integer"}}}


def describe_refusals(operation: dict[str, Any], method: str, path: str, role: Role) -> dict[str, Any]:
    """The operation's error responses, by status."""
    responses = {}
    for error, description in _refusals(operation, method, path, role):
        status = HTTPStatus(status_of(error.code))
        content = _content(path)
        example = {"type": "about:blank", "title": status.phrase, "status": status.value, "code": error.code}
        for own in content.values():
            own["example"] = (
                {"error": description}
                if is_protocol_path(path)
                else example | {"detail": description, "errors": []}
            )
        headers = {"headers": _RETRY_AFTER} if status is HTTPStatus.TOO_MANY_REQUESTS else {}
        responses[str(status.value)] = {"description": description, "content": content, **headers}
    return responses | {
        "4XX": {"description": "Any other fault of the request.", "content": _content(path)},
        "5XX": {"description": "Any other fault of the server.", "content": _content(path)},
    }


def _refusals(operation: dict[str, Any], method: str, path: str, role: Role) -> list[Refusal]:
    bodies = operation.get("requestBody", {}).get("content", {})
    is_native = path.startswith(PREFIX)
    names_something = "{" in path or operation["operationId"] == "list_presets"
    takes_much = len(bodies) > 1 or (bool(bodies) and not is_native)
    return [
        _FORBIDDEN,
        *([_NO_KEY, _UNAVAILABLE] if role else []),
        *([_NOT_FOUND] if names_something else []),
        *([_INVALID] if is_native or "/models" in path else []),
        *(_OF_BODIES if bodies else []),
        *([_BUSY] if takes_much else []),
        *([_DISK_FULL] if method != "GET" and role is Role.ADMIN else []),
        *filter(None, [_CONFLICTS.get(operation["operationId"])]),
    ]


def _content(path: str) -> dict[str, dict[str, Any]]:
    media_type, shape = (
        ("application/json", "ProtocolError") if is_protocol_path(path) else (MEDIA_TYPE, "Problem")
    )
    return {media_type: {"schema": {"$ref": f"#/components/schemas/{shape}"}}}
