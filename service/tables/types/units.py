"""Numbers with a unit, such as `39.1 mm`, and spans of time, such as `1:30:00`."""

import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple

from service.tables.types.numerals import Numeral, parse_numeral

CLOCK = "h:mm:ss"
"""The unit of durations and times of day, whose values are seconds."""

# A closed list, since `12B`, `1st` and `10 Downing` are no amounts.
_SYMBOLS = (
    r"(?:[kcdmμn]?m|ft|in|yd|mi)[23]?|[kmμn]?g|[cdmμ]?l|[mμn]?s|[kmg]?wh?|[khm]?pa|[kmg]?hz|[kmgt]i?b|[km]?[vj]"
    r"|m?ah?|k?n|k?cal|m?bar|m?mol|[°o][cf]|°|[cfkht]|ha|cc|oz|gal|psi|mmhg|mph|kph|kmh|kmpl|mpg|rpm|bpm|b?hp"
    r"|ppm|ppb|db|px|[kmg]bps|sq\.? ?(?:ft|m)|inch|inches|feet"
)
_WORDS = (
    r"lb|sec|min|hr|yr|second|minute|hour|day|week|month|year|mile|acre|pound|ounce|ton|tonne|gram"
    r"|(?:kilo|centi|milli)?(?:met|lit)(?:er|re)|kilogram|degree"
)
_ONE = rf"(?:{_SYMBOLS}|(?:{_WORDS})s?)"
UNIT = rf"(?i:{_ONE}(?:/{_ONE})?)\.?"

_MEASURE = re.compile(rf"(?P<number>.*\d)(?P<gap> ?)(?P<unit>{UNIT})")
_WORD = re.compile(rf"({_WORDS})s?", re.IGNORECASE)
_SPANS = [
    re.compile(r"(?:(-?\d{1,9}) days?,? \+?)?(\d{1,9}):([0-5]\d):([0-5]\d(?:\.\d+)?)"),
    re.compile(r"P(?:(\d{1,9})D)?T(\d{1,9})H(\d\d?)M(\d\d?(?:\.\d+)?)S"),
]
_LONGEST = 64


class Measure(NamedTuple):
    numeral: Numeral
    unit: str


@lru_cache(maxsize=2**16)
def parse_measure(text: str) -> Measure | None:
    """Reads `39.1 mm`, `2,5kg`, `3 years`, `08:30:00` and `1 day, 2:00:00`. `8:30` could be minutes, so isn't."""
    if len(text) > _LONGEST:
        return None
    if span := next(filter(None, (form.fullmatch(text) for form in _SPANS)), None):
        days, hours, minutes, seconds = map(float, span.groups("0"))
        value = ((days * 24 + hours) * 60 + minutes) * 60 + seconds
        return Measure(Numeral(value, value, "", is_code=False), CLOCK)
    plain = " ".join(unicodedata.normalize("NFKC", text).split())
    if not (found := _MEASURE.fullmatch(plain)):
        return None
    unit, numeral = found["unit"].rstrip("."), parse_numeral(found["number"])
    # A letter straight after digits is more often a seat, a size or a decade: 12A, 2T, 1990s.
    is_label = not found["gap"] and len(unit) == 1 and unit not in "gm°"
    if numeral is None or numeral.unit or is_label:
        return None
    word = _WORD.fullmatch(unit)
    return Measure(numeral, word[1].lower() if word else unit)


def parse_amount(text: str, unit: str | None) -> Numeral | None:
    """A number that is bare or in `unit`. No unit is ever converted to another."""
    if numeral := parse_numeral(text):
        return None if unit and numeral.unit else numeral
    measure = parse_measure(text) if unit else None
    return measure.numeral if measure and measure.unit == unit else None
