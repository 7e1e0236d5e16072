"""A date or time that a caller gives, such as an end of a range."""

from datetime import UTC, datetime
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator


def _require_iso(value: object) -> object:
    """Pydantic would take 20260301, or 2026, for seconds since 1970."""
    if not isinstance(value, datetime) and str(value)[4:5] != "-":
        raise ValueError("write it as 2026-03-01, or as 2026-03-01T09:30:00Z")
    return value


def _in_utc(moment: datetime) -> datetime:
    """SQLite compares times as text, without their zones."""
    try:
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except OverflowError:
        raise ValueError("the year is out of range") from None


Moment = Annotated[datetime, BeforeValidator(_require_iso), AfterValidator(_in_utc)]
