"""Refusing a request whose names are repeated or absent."""

from collections import Counter
from collections.abc import Sequence

from models.errors import Fault
from models.names import NameIndex, nearest, quote, quote_all
from service.errors import InvalidRequestError, MissingFeatureError

MOST_SUGGESTIONS = 8
MOST_COMPARED = 1000


def match_names(wanted: Sequence[str], sent: list[str]) -> dict[str, str]:
    """Those of `wanted` that are among `sent`, each with its spelling there."""
    counts = Counter(sent)
    if len(counts) < len(sent) and (repeated := [name for name in wanted if counts[name] > 1]):
        raise InvalidRequestError(
            f"`columns` lists {quote_all(repeated)} more than once. List each column once."
        )
    return NameIndex(sent).pair(wanted)


def lacking(absent: Sequence[str], spare: set[str], row: int | None) -> MissingFeatureError:
    """`spare` holds the names that were sent and matched nothing."""
    hints = {name: _hint(name, spare) for name in absent[:MOST_SUGGESTIONS]}
    noun, pronoun = ("features", "them") if len(absent) > 1 else ("feature", "it")
    return MissingFeatureError(
        f"{'The table' if row is None else f'Row {row}'} lacks the {noun} {quote_all(absent)}."
        f"{''.join(hints.values())} Send {pronoun} by name; null or an empty cell stands for a "
        "missing value.",
        (Fault(f"The feature {quote(name)} is absent.{hints.get(name, '')}", name, row) for name in absent),
    )


def _hint(feature: str, spare: set[str]) -> str:
    near = nearest(feature, sorted(spare)[:MOST_COMPARED])
    return "" if near is None else f" Is {quote(near)} meant to be {quote(feature)}?"
