"""Dates as people and spreadsheets spell them."""

import re
import unicodedata
from datetime import datetime, timedelta
from functools import lru_cache
from typing import NamedTuple

DAY = 86_400_000_000
"""Dates are held as microseconds since 1970, in UTC where they name a zone."""

_EPOCH = datetime(1970, 1, 1)
_MONTH_NAMES = "january february march april may june july august september october november december"
_MONTHS = {name[:size]: n for n, name in enumerate(_MONTH_NAMES.split(), 1) for size in (3, 4, 9)}
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
_TIME = (
    r"(?:(?:t|,? | at )(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d(?:[.,]\d+)?))? ?(?P<half>[ap]m)?"
    r" ?(?:z|utc|gmt)?(?:(?P<side>[+-])(?P<zone_hour>\d\d):?(?P<zone_minute>\d\d)?)?)?"
)
_NTH = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_FORMS = [
    re.compile(_WEEKDAY + form + _TIME)
    for form in (
        r"(?P<year>\d{4})(?P<gap>[-/.])(?P<month>\d\d?|[a-z]{3,9})(?P=gap)(?P<day>\d\d?)",
        r"(?P<year>\d{4})[年년] ?(?P<month>\d\d?)[月월] ?(?P<day>\d\d?)[日일]",
        r"(?P<first>\d\d?)(?P<gap>[-/])(?P<next>\d\d?)(?P=gap)(?P<year>\d{4}|\d\d)",
        r"(?P<first>\d\d?)(?P<gap>\. ?)(?P<next>\d\d?)(?P=gap)(?P<year>\d{4})",
        r"(?P<first>\d\d)(?P<gap>\.)(?P<next>\d\d)\.(?P<year>\d\d)",
        _NTH + r"\.?[-/ ]?(?P<month>[a-z]{3,9})\.?,?[-/ ]?(?P<year>\d{4}|\d\d)",
        r"(?P<month>[a-z]{3,9})\.?[-/ ]" + _NTH + r"(?:, ?|[-/ ])(?P<year>\d{4}|\d\d)",
    )
]


class Moment(NamedTuple):
    """A cell's value under each order of day and month; None where that order can't explain it."""

    day_first: int | None
    month_first: int | None


@lru_cache(maxsize=2**16)
def parse_date(text: str) -> Moment | None:
    """Reads `2024-03-01`, `1 Mar 2024`, `March 1, 2024` and `13/03/24`, each with or without a time."""
    if len(text) > 64:
        return None
    plain = " ".join(unicodedata.normalize("NFKC", text).lower().split())
    found = next(filter(None, (form.fullmatch(plain) for form in _FORMS)), None)
    if not found:
        return None
    parts = found.groupdict("")
    if "first" in parts:
        first, second = int(parts["first"]), int(parts["next"])
        moment = Moment(_evaluate(parts, second, first), _evaluate(parts, first, second))
    else:
        month = int(parts["month"]) if parts["month"].isdecimal() else _MONTHS.get(parts["month"], 0)
        value = _evaluate(parts, month, int(parts["day"]))
        moment = Moment(value, value)
    return None if moment == (None, None) else moment


def date_text(microseconds: int) -> str:
    """ISO 8601, without the time at midnight."""
    return (_EPOCH + timedelta(microseconds=microseconds)).isoformat().removesuffix("T00:00:00")


def _evaluate(parts: dict[str, str], month: int, day: int) -> int | None:
    year, hour = int(parts["year"]), int(parts["hour"] or 0)
    if len(parts["year"]) == 2:
        year += 2000 if year < 69 else 1900  # The POSIX rule.
    if parts["half"]:
        hour = hour % 12 + (12 if parts["half"] == "pm" else 0)
    second, _, fraction = parts["second"].replace(",", ".").partition(".")
    zone = timedelta(hours=int(parts["zone_hour"] or 0), minutes=int(parts["zone_minute"] or 0))
    try:
        clock = hour, int(parts["minute"] or 0), int(second or 0), int(fraction[:6].ljust(6, "0"))
        moment = datetime(year, month, day, *clock) + (zone if parts["side"] == "-" else -zone)
    except (ValueError, OverflowError):
        return None
    return (moment - _EPOCH) // timedelta(microseconds=1)
