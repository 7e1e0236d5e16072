"""What a smooth model says of each feature and pair."""

from typing import Literal

from pydantic import Field

from models.shapes import Label, Shape, only_where_it_applies


class EffectAxis(Shape):
    feature: str
    kind: Literal["curve", "steps", "levels"] = Field(
        description="A curve is straight between its `places`. Steps and levels have one height for each."
    )
    cycle: str | None = only_where_it_applies("Of a date: `hour`, `weekday` or `day of year`.")
    places: list[float | str]
    shares: list[float] = Field(description="Of the training rows, at or near each place.")


class Effect(Shape):
    """What a feature or a pair adds to the score. Over the training rows it averages about 0."""

    features: list[str]
    class_: Label | None = Field(alias="class")
    quantile: float | None = only_where_it_applies("The level whose effect it is.")
    importance: float = Field(description="Its standard deviation over the training rows.")
    degrees_of_freedom: float
    axes: list[EffectAxis] = Field(description="Two for a surface, and none for a vector.")
    values: list[float] = Field(description="At each place, with the second axis varying fastest.")
    lower: list[float] = Field(description="A 95% band, which covers the truth on average along the curve.")
    upper: list[float]
    missing: float | None = only_where_it_applies("What a missing value adds, if it has a term.")
