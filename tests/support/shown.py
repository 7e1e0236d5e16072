"""Whether a reply in the manual is true to what was printed. It may leave out fields, text and last digits."""

import json
import re
from decimal import Decimal

_NUMBER = r"\d+(?:\.\d+)?(?:e[-+]?\d+)?"
_TOKEN = re.compile(rf"\.\.\.|{_NUMBER}|\w+|[^\s─]")


def shows(block, output):
    """JSON is the reply of the last command."""
    if block.language == "json":
        return _holds(json.loads(block.text, parse_float=Decimal), json.loads(output.splitlines()[-1]))
    return _reads_as(_TOKEN.findall(block.text), _TOKEN.findall(output))


def _holds(shown, found):
    if isinstance(shown, dict):
        return isinstance(found, dict) and all(
            key in found and _holds(shown[key], found[key]) for key in shown
        )
    if isinstance(shown, list):
        return isinstance(found, list) and len(shown) == len(found) and all(map(_holds, shown, found))
    if type(shown) in (int, Decimal) and type(found) in (int, float):
        return _rounds_to(shown, found)
    return type(shown) is type(found) and shown == found


def _reads_as(shown, found):
    """Spacing and a table's rules don't count, and `...` stands for any text."""
    places = {0}
    for token in shown:
        if token == "...":
            places = set(range(min(places), len(found) + 1))
        else:
            places = {place + 1 for place in places if place < len(found) and _is_same(token, found[place])}
        if not places:
            return False
    return len(found) in places


def _is_same(shown, found):
    are_numbers = re.fullmatch(_NUMBER, shown) and re.fullmatch(_NUMBER, found)
    return _rounds_to(shown, found) if are_numbers else shown == found


def _rounds_to(shown, found):
    last_digit = Decimal(1).scaleb(Decimal(shown).as_tuple().exponent)
    return abs(Decimal(found) - Decimal(shown)) <= last_digit / 2
