"""Which of a request's names is which feature."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from difflib import get_close_matches

from models.errors import Fault
from models.names import LONGEST_QUOTE, caseless, quote, quote_all
from service.errors import InvalidRequestError, MissingFeatureError

MOST_SUGGESTIONS = 8
MOST_COMPARED = 1000


def match_names(wanted: Sequence[str], given: Collection[str]) -> dict[str, str]:
    """Those of `wanted` that are among `given`: exactly, else but for case and spaces.

    No given name serves twice, so where a model has both `x` and `X`, sending one doesn't supply the other.
    """
    counts = Counter(iter(given))  # Given a dict, a Counter would take its values for counts.
    if repeated := [name for name in wanted if counts[name] > 1]:
        raise InvalidRequestError(
            f"`columns` lists {quote_all(repeated)} more than once. List each column once."
        )
    found = {name: name for name in wanted if name in counts}
    if len(found) < len(wanted):
        spare = defaultdict(list)
        for name in given:
            if name not in found:
                spare[caseless(name)].append(name)
        seekers = Counter(caseless(name) for name in wanted if name not in found)
        for name in wanted:
            if name not in counts and seekers[key := caseless(name)] == len(spare[key]) == 1:
                found[name] = spare[key][0]
    return found


def match_features(
    features: Sequence[str], given: Collection[str], *, optional: str | None = None, row: int | None = None
) -> dict[str, str]:
    """As `match_names`, but an absent feature is an error and never a filled-in mean."""
    found = match_names([*features, optional] if optional and optional not in features else features, given)
    absent = [name for name in features if name not in found]
    if absent:
        raise lacking(absent, set(given) - set(found.values()), row)
    return found


def lacking(absent: Sequence[str], spare: set[str], row: int | None) -> MissingFeatureError:
    """`spare` holds the names that were sent and matched nothing."""
    hints = {name: _nearest(name, spare) for name in absent[:MOST_SUGGESTIONS]}
    noun, pronoun = ("features", "them") if len(absent) > 1 else ("feature", "it")
    return MissingFeatureError(
        f"{'The table' if row is None else f'Row {row}'} lacks the {noun} {quote_all(absent)}."
        f"{''.join(hints.values())} Send {pronoun} by name; null or an empty cell stands for a "
        "missing value.",
        (Fault(f"The feature {quote(name)} is absent.{hints.get(name, '')}", name, row) for name in absent),
    )


def _nearest(feature: str, spare: set[str]) -> str:
    folded = {caseless(name[:LONGEST_QUOTE]): name for name in sorted(spare)[:MOST_COMPARED]}
    nearest = get_close_matches(caseless(feature[:LONGEST_QUOTE]), folded, n=1)
    return f" Is {quote(folded[nearest[0]])} meant to be {quote(feature)}?" if nearest else ""
