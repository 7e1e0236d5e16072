"""What the native route and the inference protocols give, and how large that may be."""

from collections.abc import Sequence
from dataclasses import dataclass

from models.fitted.model import Model
from models.notices import Notice
from service.serving.options import ScoreOptions
from service.settings import Settings
from service.tables.errors import TooManyRowsError


@dataclass(slots=True)
class Reply:
    content: bytes
    rows: int
    warnings: Sequence[Notice]
    media_type: bytes = b"application/json"
    headers: Sequence[tuple[bytes, bytes]] = ()


def check_size(rows: int, model: Model, options: ScoreOptions, settings: Settings) -> None:
    if rows > settings.max_predict_rows:
        raise TooManyRowsError(
            f"The request has {rows:,} rows, and the most is {settings.max_predict_rows:,}. "
            "Use `score` for a large table, or raise FITSERVE_MAX_PREDICT_ROWS."
        )
    values = (
        rows
        * (len(model.class_keys or model.quantile_keys) or 1)
        * (1 + options.needs_contributions * len(model.features))
    )
    if values > settings.max_predict_values:
        raise TooManyRowsError(
            f"The reply would take {values:,} numbers, and the most is {settings.max_predict_values:,}. "
            "Send fewer rows, use `score`, or raise FITSERVE_MAX_PREDICT_VALUES."
        )
