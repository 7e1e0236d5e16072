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
MONTHS = {name[:size]: n for n, name in enumerate(_MONTH_NAMES.split(), 1) for size in (3, 4, 9)}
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
_YEAR = r"(?P<year>(?:1[6-9]|2[01])\d\d)"  # Narrow, so that a part number such as 4711-03 is no month.
_PERIODS = [
    re.compile(form)
    for form in (
        _YEAR + r"(?:[-/]|[- ]?m)(?P<month>\d\d)",
        _YEAR + r"(?:m|[年년] ?)(?P<month>\d\d?)[月월]?",
        r"(?P<month>\d\d)/" + _YEAR,
        _YEAR + r"[-/ ](?P<month>[a-z]{3,9})\.?",
        r"(?P<month>[a-z]{3,9})\.?,?[-/ ]" + _YEAR,
        _YEAR + r"[-/ ]?q(?P<quarter>[1-4])",
        r"q(?P<quarter>[1-4])[-/ ]" + _YEAR,
    )
]


class Moment(NamedTuple):
    """A cell's value under each order of day and month; None where that order can't explain it."""

    day_first: int | None
    month_first: int | None
    has_short_year: bool = False


@lru_cache(maxsize=2**16)
def parse_date(text: str) -> Moment | None:
    """Reads `2024-03-01`, `1 Mar 2024`, `March 1, 2024` and `13/03/24`, each with or without a time."""
    if not (parts := _match(text, _FORMS)):
        return None
    if "first" in parts:
        first, second = int(parts["first"]), int(parts["next"])
        values = _evaluate(parts, second, first), _evaluate(parts, first, second)
    else:
        value = _evaluate(parts, _month_number(parts["month"]), int(parts["day"]))
        values = value, value
    return None if values == (None, None) else Moment(*values, len(parts["year"]) == 2)


def parse_period(text: str) -> int | None:
    """The first day of `2024-03`, `Mar 2024`, `2024 Mar` or `2024 Q1`.

    Apart from `parse_date`, since a row of these is more often a header than data.
    """
    if not (parts := _match(text, _PERIODS)):
        return None
    month = 3 * int(parts["quarter"]) - 2 if "quarter" in parts else _month_number(parts["month"])
    return (datetime(int(parts["year"]), month, 1) - _EPOCH).days * DAY if 1 <= month <= 12 else None


def may_be_season(period: str) -> bool:
    """`2011-12` is December, or the winter that ends in 2012."""
    found = re.fullmatch(r"\d\d(\d\d)[-/](\d\d)", period)
    return found is not None and int(found[1]) + 1 == int(found[2])


def date_text(microseconds: int) -> str:
    """ISO 8601, without the time at midnight."""
    return (_EPOCH + timedelta(microseconds=microseconds)).isoformat().removesuffix("T00:00:00")


def _match(text: str, forms: list[re.Pattern[str]]) -> dict[str, str] | None:
    if len(text) > 64:
        return None
    plain = " ".join(unicodedata.normalize("NFKC", text).lower().split())
    found = next(filter(None, (form.fullmatch(plain) for form in forms)), None)
    return found.groupdict("") if found else None


def _month_number(month: str) -> int:
    return int(month) if month.isdecimal() else MONTHS.get(month, 0)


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
