"""Which features get curves, cycles, bins and surfaces."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from models.errors import InvalidOptionError, TooManyTermsError
from models.families.family import Family
from models.names import quote
from models.solvers.reml import MOST_CORE
from models.spec.options import Options
from models.table import Column

FEWEST_KNOTS = 4
MOST_SURFACE_PLACES = 100
MOST_WORK = 2e8
"""The classes or labels times the square of the smooth terms' coefficients."""


@dataclass(frozen=True)
class Smoothing:
    curves: Sequence[str]
    calendar: Sequence[str]
    bins: Mapping[str, Sequence[float] | None]
    """Each column's edges, if they were given."""
    directions: Mapping[str, int]
    pairs: Sequence[tuple[str, str]]
    finds_pairs: bool
    finds_link: bool

    def check_size(self, scores: int) -> None:
        binned = sum(len(own or range(FEWEST_KNOTS)) + 1 for own in self.bins.values())
        count = (
            FEWEST_KNOTS * (len(self.curves) + 4 * len(self.calendar) + FEWEST_KNOTS * len(self.pairs))
            + binned
        )
        if count > (most := most_coefficients(scores)):
            raise TooManyTermsError(
                f"The curves and surfaces would have at least {count:,} terms; the limit is {most:,}"
                f"{f' with {scores:,} classes or labels' if most < MOST_CORE else ''}. Name fewer columns in `smooth`, "
                "or fewer pairs in `interactions`."
            )


def most_coefficients(scores: int) -> int:
    return min(MOST_CORE, int((MOST_WORK / scores) ** 0.5))


def wants_smoothing(options: Options) -> bool:
    return bool(
        options.smooth
        or options.calendar
        or options.text
        or options.bins
        or options.monotone
        or options.interactions == "auto"
    )


def resolve_smoothing(
    options: Options, family: Family, features: Sequence[Column], categories: Collection[str]
) -> Smoothing | None:
    if not wants_smoothing(options):
        return None
    _check_options(options, family)
    measures = {
        own.name: own.type
        for own in features
        if own.type in ("number", "date") and own.name not in categories
    }
    is_auto, dates = options.smooth == "auto", [name for name, kind in measures.items() if kind == "date"]
    named = [] if isinstance(options.smooth, str) else options.smooth
    for option, names in (
        ("smooth", named),
        ("bins", options.bins),
        ("monotone", options.monotone),
        ("calendar", options.calendar),
    ):
        for name in names:
            if name not in (dates if option == "calendar" else measures):
                raise InvalidOptionError(
                    f"`{option}` names {quote(name)}, which is not a {'' if option == 'calendar' else 'number or a '}"
                    "date among the features. Name it in `features` and not in `categorical`, or leave it out."
                )
    curved = {*(measures if is_auto else named), *options.monotone, *options.calendar} - options.bins.keys()
    implied = is_auto and "interactions" not in options.model_fields_set
    return Smoothing(
        curves=[name for name in measures if name in curved],
        calendar=options.calendar or (dates if is_auto else []),
        bins={name: None if edges == "auto" else sorted(set(edges)) for name, edges in options.bins.items()},
        directions={name: 1 if own == "increasing" else -1 for name, own in options.monotone.items()},
        pairs=options.interactions if isinstance(options.interactions, list) else [],
        finds_pairs=implied or options.interactions == "auto",
        finds_link=is_auto and not family.log,
    )


def _check_options(options: Options, family: Family) -> None:
    unused = {
        "alpha": options.alpha is not None,
        "l1_ratio": options.l1_ratio is not None,
        "degree": options.degree not in (None, 1),
        "interactions": options.interactions is True,
        "intercept": not options.intercept,
        "reference": options.reference is not None,
        "standard_errors": options.standard_errors != "classical",
        "firth": options.firth,
        "solver": options.solver != "auto",
        "max_iter": options.max_iter is not None,
        "tol": options.tol is not None,
    }
    for name, is_given in unused.items():
        if is_given:
            raise InvalidOptionError(
                f"Smooth terms and `text` choose their own shapes and penalties, so they can't take that `{name}`. "
                "Leave it out, and any `type` that implies it."
            )
    if options.monotone and not family.has_direction:
        raise InvalidOptionError(
            f"The classes of a {family.type} model have no order for `monotone` to follow. Use `logistic` or `ordinal`."
        )
    for name, edges in options.bins.items():
        if name in options.log and edges != "auto":
            raise InvalidOptionError(
                f"Column {quote(name)} has `bins`, so its logarithm would change nothing. Take it out of `log`."
            )
