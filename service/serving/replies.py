"""What the native route and the inference protocols give, and how large that may be."""

from collections.abc import Sequence
from dataclasses import dataclass

from models.fitted.model import Model
from models.notices import Notice
from service.runtime.admission import PREDICTIONS, claim
from service.serving.options import ScoreOptions
from service.settings import Settings
from service.tables import measure_json
from service.tables.errors import TooManyRowsError, UnpackedTooLargeError

SMALL_JSON_BYTES = 2**19
SMALL_VALUES = 2**17
VALUE_BYTES = 100
"""A number of a reply: in an array, as an object and as text."""
_USE_SCORE = "Use `score` for a large table, or raise FITSERVE_MAX_PREDICT_ROWS."


@dataclass(slots=True)
class Reply:
    content: bytes
    rows: int
    warnings: Sequence[Notice]
    media_type: bytes = b"application/json"
    headers: Sequence[tuple[bytes, bytes]] = ()


def most_grown_bytes(settings: Settings) -> int:
    """The memory that a prediction's body may take once it is parsed. The densest table of numbers fits."""
    return max(16 * settings.max_predict_size, 2**28)


def check_growth(nbytes: int, settings: Settings) -> None:
    if nbytes > most_grown_bytes(settings):
        raise UnpackedTooLargeError(
            f"Once it is read, the body takes more than the limit of {most_grown_bytes(settings):,} bytes of "
            "memory. Send fewer rows, use `score`, or raise FITSERVE_MAX_PREDICT_SIZE."
        )


def weigh_json(text: bytes, settings: Settings) -> int:
    """The bytes that it will take once it is parsed, or 0 if it is small. Refuses what would grow too large."""
    if len(text) <= SMALL_JSON_BYTES:
        return 0
    most_items = max(settings.max_predict_rows, settings.max_columns)  # The longest list may be of names.
    claim(PREDICTIONS, len(text))
    growth = measure_json(text, most_grown_bytes(settings), most_items + 1)
    if growth.rows > most_items + 1:  # One may be a header.
        raise TooManyRowsError(
            f"The request has more than {settings.max_predict_rows:,} rows, which is the most. {_USE_SCORE}"
        )
    check_growth(growth.nbytes, settings)
    return growth.nbytes


def check_size(rows: int, model: Model, options: ScoreOptions, settings: Settings) -> None:
    limit_reply(rows, model, options, settings)
    claim_reply(rows, model, options)


def limit_reply(rows: int, model: Model, options: ScoreOptions, settings: Settings) -> None:
    if rows > settings.max_predict_rows:
        raise TooManyRowsError(
            f"The request has {rows:,} rows, and the most is {settings.max_predict_rows:,}. {_USE_SCORE}"
        )
    values = _count_values(rows, model, options)
    if values > settings.max_predict_values:
        raise TooManyRowsError(
            f"The reply would take {values:,} numbers, and the most is {settings.max_predict_values:,}. "
            "Send fewer rows, use `score`, or raise FITSERVE_MAX_PREDICT_VALUES."
        )


def claim_reply(rows: int, model: Model, options: ScoreOptions) -> None:
    if (values := _count_values(rows, model, options)) > SMALL_VALUES:
        claim(PREDICTIONS, values * VALUE_BYTES)


def claim_numbers(cells: int, body_bytes: int) -> None:
    """For a table that is used as it was sent. It may be copied once, and its cells twice, as floats."""
    if cells > SMALL_VALUES or body_bytes > SMALL_JSON_BYTES:
        claim(PREDICTIONS, 2 * body_bytes + 16 * cells)


def _count_values(rows: int, model: Model, options: ScoreOptions) -> int:
    outputs = len(model.class_keys or model.quantile_keys) or 1
    return rows * outputs * (1 + options.needs_contributions * len(model.features))
