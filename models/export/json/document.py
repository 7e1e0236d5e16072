"""The shape of a JSON export, which docs/exports.md describes.

Every later release must open it. A field may be added only with a default and a new `FORMAT_VERSION`,
and none may be removed or change its meaning. That holds for the shapes of `models.report` too.
"""

from typing import Annotated, Literal, TypeVar

from pydantic import AwareDatetime, BaseModel, ConfigDict, FailFast, Field, JsonValue, WithJsonSchema

from models.fitted.report import Report, UnusedFeature
from models.shapes import Label
from models.spec.options import MOST_DEGREE
from models.spec.presets import ModelType
from models.table import ColumnReading

FORMAT: Literal["fitserve-model"] = "fitserve-model"
FORMAT_VERSION = 2

_Item = TypeVar("_Item")
Many = Annotated[list[_Item], FailFast()]
"""A list that stops at its first fault, so that a million wrong numbers don't make a million messages."""
Count = Annotated[int, Field(ge=0, le=2**53)]
PositiveCount = Annotated[int, Field(ge=1, le=2**53)]
Share = Annotated[float, Field(ge=0, le=1)]
Magnitude = Annotated[float, Field(ge=0)]
Name = Annotated[str, Field(min_length=1)]


class Part(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class ExportedLevel(Part):
    label: Label
    spellings: Many[str | float] = Field(min_length=1, description="The cells that mean it; true is 1.")
    rows: PositiveCount
    share: Share = Field(description="Of the training weight.")


class ExportedCategory(Part):
    levels: Many[ExportedLevel] = Field(min_length=1)
    pooled: bool = Field(description="The last level is `(other)`.")
    keep_case: bool


class ExportedVocabulary(Part):
    words: Many[Name] = Field(min_length=1, description="Or tags, from the commonest.")
    rows: Many[PositiveCount] = Field(description="The training rows that have each.")
    all_rows: PositiveCount
    unknown_rate: Share = Field(description="For drift: the share of new rows' words expected to be unknown.")
    keep_case: bool


class ExportedElement(Part):
    """A number, a date or one element of a vector. Its slot holds `(x - centre) / scale`."""

    mean: float = Field(description="Stands in for a missing value. Like `centre`, after any logarithm.")
    centre: float
    scale: float = Field(ge=1e-305)
    unit: Magnitude = Field(description="The step in x that the penalty counted as 1.")
    min: float
    max: float
    bin_edges: Many[float] = Field(min_length=9, max_length=9, description="For drift.")
    bin_rows: Many[Count] = Field(min_length=10, max_length=10)


class ExportedFeature(Part):
    """It has a `category`, a `vocabulary` or `elements`."""

    name: Name
    type: Literal["number", "boolean", "text", "date", "vector", "list"]
    log: bool
    marks_missing: bool = Field(description="It has a term for missing values.")
    missing_rate: Share
    category: ExportedCategory | None
    vocabulary: ExportedVocabulary | None = None
    elements: Many[ExportedElement]


class ExportedAxis(Part):
    """The places along a feature where a curve or a surface has a height."""

    feature: Name
    knots: Many[float] = Field(
        max_length=1000, description="Rising, after any logarithm. A category has none."
    )
    mass: Many[Share]
    steps: bool = Field(description="A value goes wholly to the last knot that it has reached.")
    cycle: Literal["hour", "weekday", "day of year"] | None
    places: Many[Annotated[int, Field(ge=0, lt=1000)]] = Field(description="Of each level of a category.")
    direction: Literal[-1, 0, 1]
    trend: bool


class ExportedTarget(Part):
    name: Name
    type: Literal["number", "boolean", "text", "list"]
    category: ExportedCategory | None
    positive: Count | None = Field(description="In a two-valued column, the level that counts as 1.")


class ExportedExactSpread(Part):
    method: Literal["t"]
    root: Many[Many[float]]
    residual_sd: Magnitude
    degrees_of_freedom: PositiveCount


class ExportedHeldOutSpread(Part):
    method: Literal["conformal"]
    residuals: Many[Magnitude] = Field(min_length=1)
    ranks: Many[PositiveCount]


class ExportedScaledSpread(Part):
    method: Literal["scaled_conformal"]
    knots: Many[float] = Field(min_length=1, description="Rising scores.")
    below: Many[Annotated[float, Field(gt=0)]] = Field(
        description="At each knot, the unit of a residual below 0."
    )
    above: Many[Annotated[float, Field(gt=0)]]
    residuals: Many[Magnitude] = Field(min_length=1)
    ranks: Many[PositiveCount]


class ExportedFamilySpread(Part):
    method: Literal["family"]
    root: Many[Many[float]]
    dispersion: Magnitude


ExportedSpread = ExportedExactSpread | ExportedHeldOutSpread | ExportedScaledSpread | ExportedFamilySpread


class ExportedModel(Part):
    """All that predictions, intervals, explanations and drift are worked out from."""

    type: ModelType
    targets: Many[ExportedTarget] = Field(min_length=1)
    log_target: bool
    separator: Name | None
    family: dict[str, Name | float | list[float] | None] = Field(
        default={}, description="What the type needs of its own, such as `theta` or `exposure`."
    )
    features: Many[ExportedFeature] = Field(min_length=1)
    degree: int = Field(ge=1, le=MOST_DEGREE)
    all_products: bool
    pairs: Many[Annotated[list[str], Field(min_length=2, max_length=2)]]
    axes: Many[ExportedAxis] = []
    shapes: Many[Annotated[list[Count], Field(min_length=1, max_length=2)]] = Field(
        default=[], description="The `axes` of each curve or surface."
    )
    missing: Literal["impute", "drop", "error"]
    unseen: Literal["average", "error"]
    weights_column: Name | None
    readings: dict[str, ColumnReading] = {}
    frequency_column: Name | None = None
    unused_features: Many[UnusedFeature] = []
    slots: Many[Many[float]] = Field(description="For each score, the weight of each slot.")
    thresholds: Many[Share]
    intervals: Annotated[ExportedSpread, Field(discriminator="method")] | None


class ExportSource(Part):
    """The version that was exported."""

    model: str
    version: PositiveCount
    # Plain text in the schema, or a generated client would respell it, and the checksum would fail.
    created_at: Annotated[AwareDatetime, WithJsonSchema({"type": "string", "description": "In RFC 3339."})]
    description: Annotated[str, Field(max_length=10_000)] | None
    tags: Annotated[dict[str, Label] | list[str], Field(max_length=100)]
    table_fingerprint: Annotated[str, Field(pattern=r"^[!-~]{1,200}$")] | None
    request: dict[str, JsonValue] | None = None


class ModelExport(Part):
    """A version, whole, as `import` takes it."""

    format: Literal["fitserve-model"]
    format_version: Literal[1, 2]
    checksum: str | None = Field(default=None, description="Of all the rest. Remove it from an edited file.")
    source: ExportSource
    model: ExportedModel
    report: Report
