"""The log: text or JSON lines on standard error, each with the request or job that it belongs to."""

import logging
import traceback
from contextvars import ContextVar
from typing import Any

from pythonjsonlogger.json import JsonFormatter

from service.settings import Settings

request_id: ContextVar[str | None] = ContextVar("request_id", default=None)
job_id: ContextVar[str | None] = ContextVar("job_id", default=None)
actor: ContextVar[str | None] = ContextVar("actor", default=None)
"""The name of the key behind the request or job at hand. Threads that a route starts inherit it."""


class _Discreet(logging.Formatter):
    """An exception's message may quote a cell, so it is logged only at `debug`."""

    def formatException(self, exc_info: Any) -> str:
        if logging.getLogger().isEnabledFor(logging.DEBUG):
            return super().formatException(exc_info)
        kind, _, stack = exc_info
        return f"Traceback (most recent call last):\n{''.join(traceback.format_tb(stack))}{kind.__name__}"


class _Text(_Discreet):
    def formatMessage(self, record: logging.LogRecord) -> str:
        owner = request_id.get() or job_id.get()
        return (
            f"{self.formatTime(record)} {record.levelname} {f'[{owner}] ' if owner else ''}{record.message}"
        )


class _Json(_Discreet, JsonFormatter):
    def process_log_record(self, log_data: dict[str, Any]) -> dict[str, Any]:
        owners = {owner.name: value for owner in (request_id, job_id) if (value := owner.get())}
        return log_data | owners | {"level": log_data["level"].lower()}


def configure_logging(settings: Settings) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(
        _Json(
            ["levelname", "message", "process"],
            rename_fields={"levelname": "level", "exc_info": "traceback"},
            timestamp="time",
        )
        if settings.log_format == "json"
        else _Text()
    )
    logging.basicConfig(level=settings.log_level.upper(), handlers=[handler])
    logging.captureWarnings(True)
    for chatty in ("alembic", "uvicorn.error", "filelock"):
        logging.getLogger(chatty).setLevel(logging.WARNING)
    logging.getLogger("python_multipart").setLevel(logging.ERROR)  # The client is told of a bad form.
