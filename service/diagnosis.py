"""Telling a fault of the machine or the catalog from one of our own."""

import errno
import logging
import os

from sqlalchemy.exc import DatabaseError, InterfaceError, OperationalError

from models.errors import FitserveError
from service.errors import (
    CatalogUnavailableError,
    DiskFullError,
    HomeUnavailableError,
    InternalError,
    InvalidRequestError,
    OutOfMemoryError,
)

logger = logging.getLogger(__name__)

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_NO_ACCESS = (errno.EROFS, errno.EACCES, errno.EIO, errno.ESTALE, errno.ENOENT, errno.EMFILE, errno.ENFILE)


def explain(error: BaseException) -> FitserveError:
    """Any exception as an error that a client may see. Those that we did not raise on purpose are logged."""
    if isinstance(error, FitserveError):
        return error
    if known := _recognise(error):
        logger.error("%s: %s", known.code, getattr(error, "orig", error))
        return known
    logger.error("Unexpected error", exc_info=error)
    return InternalError(
        "fitserve met a fault of its own. The server's log has the details; please report it."
    )


def is_catalog_fault(error: BaseException) -> bool:
    """A damaged file is a plain `DatabaseError`, whose other subclasses mostly mean a wrong statement."""
    return (
        isinstance(error, OperationalError | InterfaceError)
        or type(error) is DatabaseError
        or (isinstance(error, DatabaseError) and error.connection_invalidated)
        # A standby, during a failover.
        or getattr(getattr(error, "orig", None), "sqlstate", None) == "25006"
    )


def _recognise(error: BaseException) -> FitserveError | None:
    """A fault of the machine rather than of the code."""
    number = error.errno if isinstance(error, OSError) else None
    if isinstance(error, MemoryError) or number == errno.ENOMEM:
        return OutOfMemoryError(
            "The server ran out of memory. Use fewer rows or terms, or give it more memory."
        )
    if number in _NO_ROOM or getattr(getattr(error, "orig", None), "sqlite_errorname", "") == "SQLITE_FULL":
        return DiskFullError(
            "The server's disk is full. Delete datasets or versions, or give its home more room."
        )
    if number in _NO_ACCESS:
        return HomeUnavailableError(
            f"The server can't use its files: {os.strerror(number or 0)}. Try again; its log has the path."
        )
    if getattr(getattr(error, "orig", None), "sqlstate", None) == "22P05":
        return InvalidRequestError(
            "The catalog's database has an encoding that lacks a character of this request. "
            "Leave it out, or move the catalog to a database made with ENCODING 'UTF8'."
        )
    if is_catalog_fault(error):
        return CatalogUnavailableError(
            "The catalog is not answering. Try again; the server's log has the cause."
        )
    return None
