"""The client's replies, which are the API's JSON as it came. The OpenAPI document has every field."""

from typing import Any, Literal, NotRequired, TypedDict

Json = dict[str, Any]
Label = bool | int | float | str


class Notice(TypedDict):
    code: str
    severity: NotRequired[Literal["warning", "note"]]  # A server of release 0.1.0 gives none.
    message: str
    column: str | None
    columns: list[str]
    count: int | None
    rows: list[int]


class Dataset(TypedDict):
    id: str
    name: str | None
    created_at: str
    rows: int
    columns: list[Json]
    read: Json
    warnings: list[Notice]


class EffectAxis(TypedDict):
    feature: str
    kind: Literal["curve", "steps", "levels"]
    cycle: NotRequired[str]
    places: list[float | str]
    shares: list[float]


Effect = TypedDict(
    "Effect",
    {
        "features": list[str],
        "class": Label | None,
        "quantile": NotRequired[float],
        "importance": float,
        "degrees_of_freedom": float,
        "axes": list[EffectAxis],
        "values": list[float],
        "lower": list[float],
        "upper": list[float],
        "missing": NotRequired[float],
    },
)


class Version(TypedDict):
    model: str
    version: int
    type: str
    created_at: str
    dataset: str | None
    description: str | None
    tags: dict[str, Label] | list[str]
    actor: str | None
    note: str | None
    table_fingerprint: str | None
    target: str | list[str]
    classes: list[Label] | None
    baselines: NotRequired[dict[str, Label]]
    request: Json | None
    options: Json
    features: list[Json]
    rows_used: int
    rows_dropped: int
    coefficients: list[Json]
    effects: NotRequired[list[Effect]]
    link: NotRequired[Literal["log"]]
    calibration_lines: NotRequired[list[Json]]
    promotion: NotRequired[Json]
    inference: Json
    metrics: Json
    periods: NotRequired[list[Json]]
    search: list[Json] | None
    solver: Json
    example: Json
    warnings: list[Notice]


class Job(TypedDict):
    id: str
    kind: Literal["train", "score"]
    model: str
    version: int | None
    dataset: str
    status: Literal["queued", "running", "succeeded", "failed", "cancelled"]
    progress: Json
    created_at: str
    started_at: str | None
    finished_at: str | None
    result: Any
    error: Json | None
    actor: str | None


class Reason(TypedDict):
    feature: str
    contribution: float


class Prediction(TypedDict, total=False):
    value: float
    quantiles: dict[str, float]
    lower: float
    upper: float
    mean_lower: float | None
    mean_upper: float | None
    label: Label
    labels: list[Label]
    probabilities: dict[str, float]
    base: float | dict[str, float]
    contributions: Json
    reasons: list[Reason] | dict[str, list[Reason]]
    keep: Json


class Predictions(TypedDict):
    model: str
    version: int
    type: str
    warnings: list[Notice]
    predictions: list[Prediction]


class ArrowPredictions(TypedDict):
    model: str
    version: int
    type: str
    warnings: list[Notice]
    classes: list[Label] | None
    predictions: Any
    """A `pyarrow.Table`, with a column for each field of a `Prediction`."""


class Evaluation(TypedDict):
    model: str
    version: int
    created_at: str
    actor: str | None
    dataset: str | None
    table_name: str | None
    table_fingerprint: str
    overlap: int | None
    by: NotRequired[str]
    threshold: NotRequired[float]
    rows: int
    metrics: Json | None
    drift: list[Json]
    against: Json | None
    interval: NotRequired[Json]
    segments: NotRequired[list[Json]]
    warnings: list[Notice]


class Alias(TypedDict):
    model: str
    alias: str
    version: int
    history: list[Json]
    warnings: list[Notice]


class Event(TypedDict):
    number: int
    created_at: str
    kind: str
    actor: str | None
    model: str | None
    version: int | None
    alias: str | None
    dataset: str | None
    note: str | None
    details: Json


class MonitorSettings(TypedDict):
    log: bool
    id: str | None
    sample: float
    retain_days: float | None
    shadow: int | str | None


class MonitorReport(TypedDict):
    model: str
    since: str | None
    until: str | None
    by: Literal["day", "week"]
    settings: MonitorSettings
    dropped: int
    shadow_failed: int
    version: int
    predictions: int
    outcomes: int
    metrics: Json | None
    validation: Json | None
    drift: list[Json]
    warnings: list[Notice]
    notes: list[str]
    shadow: Json | None
    periods: list[Json]
    versions: list[Json]


class OutcomesReceipt(TypedDict):
    model: str
    matched: int
    unmatched: int
    replaced: int
    skipped: int
    warnings: list[Notice]


class Erasure(TypedDict):
    model: str
    predictions: int
    outcomes: int
