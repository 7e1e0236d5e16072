"""The periods of pandas, which it stores as counts from the one that holds the start of 1970."""

from __future__ import annotations

from service.deferred import pl
from service.tables.types.dates import DAY, MONTHS

_WEEKDAYS = ["SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT"]
_MONTHS_IN = {"M": 1, "Q": 3, "Y": 12, "A": 12}
_SECONDS_IN = {"D": 86_400, "h": 3600, "H": 3600, "min": 60, "T": 60, "s": 1, "S": 1}


def period_starts(counts: pl.Series, frequency: str) -> pl.Series:
    """A `frequency` such as `Q-MAR` or `W-SUN` names the month that ends a year, or the day that ends a week."""
    unit, _, end = frequency.lstrip("0123456789").partition("-")
    if unit in _MONTHS_IN:
        months = pl.lit(counts * _MONTHS_IN[unit] + MONTHS[end.lower() or "dec"] - 12)
        return pl.select(pl.date(1970 + months // 12, months % 12 + 1, 1)).to_series()
    if unit == "W":
        return ((counts * 7 + _WEEKDAYS.index(end) - 10) * DAY).cast(pl.Datetime("us"))
    return (counts * _SECONDS_IN[unit] * 10**6).cast(pl.Datetime("us"))
