"""The options of a fit, as the caller gives them."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from models.errors import Fault, InvalidOptionError, UnknownOptionError
from models.names import quote, suggest
from models.selection.thresholds import LeastCost
from models.shapes import Label
from models.spec.presets import PRESETS, ModelType

LossName = Literal["cross_entropy", "mse"]

MOST_DEGREE = 20


def _refuse_booleans(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("true and false are not numbers")
    return value


def _as_list(value: object) -> object:
    return [value] if isinstance(value, str | float) else value


_Number = BeforeValidator(_refuse_booleans)
Names = Annotated[list[str], BeforeValidator(_as_list)]
Alpha = Annotated[float, Field(ge=0, le=1e100), _Number]
Share = Annotated[float, Field(ge=0, le=1), _Number]
Level = Annotated[float, Field(gt=0, lt=1), _Number]
Edge = Annotated[float, Field(ge=-1e100, le=1e100), _Number]
Positive = Annotated[float, Field(gt=0, le=1e100), _Number]


class Options(BaseModel):
    """How to train. An option that is left out, or null, takes the default of the model's type."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    target: str | Annotated[list[str], Field(min_length=1)] = Field(
        description="The column to predict, or a list of two-valued columns for `multilabel`."
    )
    type: ModelType | Literal["auto"] = Field(
        "auto",
        description=f"One of {', '.join(list(PRESETS)[:-1])} and {list(PRESETS)[-1]}, "
        "or `auto` to choose from the target.",
    )
    features: Names | None = Field(
        None, description="A list of the columns to use. By default, all usable ones."
    )
    exclude: Names = Field([], description="A list of columns to leave out.")
    separator: Annotated[str, Field(min_length=1)] | None = Field(
        None, description="The text that splits a target's cell into labels."
    )
    categorical: Names = Field([], description="A list of number columns to treat as categories.")
    text: Names = Field(
        [], description="A list of columns of free text, or of lists, to use as words or tags."
    )
    min_level_count: Annotated[int, Field(ge=1), _Number] = Field(
        1, description="A whole number from 1. Levels with fewer rows are pooled as `(other)`."
    )
    reference: Literal["commonest"] | dict[str, Label] | None = Field(
        None,
        description="A map from a category to its baseline level, or `commonest`. By default, the first.",
    )
    log: Names = Field(
        [], description="A list of positive columns, the target included, to model as logarithms."
    )
    degree: Annotated[int, Field(ge=1, le=MOST_DEGREE), _Number] | Literal["auto"] | None = Field(
        None,
        description=f"The highest power of each number, 1 to {MOST_DEGREE}, or `auto` to validate 1 to 5.",
    )
    smooth: Literal["auto"] | Names = Field(
        [],
        union_mode="left_to_right",
        description="`auto`, or a list of the numbers and dates that get a curve.",
    )
    calendar: Names = Field(
        [], description="A list of dates that get a trend, and cycles of the day, week and year."
    )
    monotone: dict[str, Literal["increasing", "decreasing"]] = Field(
        {}, description="A map from a column to `increasing` or `decreasing`."
    )
    bins: dict[str, Literal["auto"] | Annotated[list[Edge], Field(min_length=1, max_length=200)]] = Field(
        {}, description="A map from a column to the edges of its bins, or to `auto`."
    )
    interactions: bool | Literal["auto"] | list[tuple[str, str]] = Field(
        False,
        description="`true` for all products of numbers up to `degree`, a list of pairs of features, "
        "or `auto` to find some.",
    )
    alpha: Alpha | Annotated[list[Alpha], Field(min_length=1, max_length=200)] | Literal["auto"] | None = (
        Field(
            None,
            description="The penalty, a number from 0; or a list of up to 200, or `auto`, to choose by validation.",
        )
    )
    l1_ratio: Share | None = Field(
        None, description="The lasso's share of the penalty, from 0 to 1. The rest is ridge."
    )
    standardize: bool = Field(True, description="`true` if the penalty sees numbers centred and scaled.")
    intercept: bool = Field(True, description="`false` to fit without an intercept.")
    weights: str | None = Field(None, description="The name of a column of non-negative row weights.")
    frequency: str | None = Field(None, description="The name of a column that counts identical rows.")
    trials: str | None = Field(
        None, description="The name of a column of attempts, if the target counts successes."
    )
    exposure: str | None = Field(None, description="The name of a positive column that multiplies the mean.")
    offset: str | None = Field(
        None, description="The name of a column that is added to the logarithm of the mean."
    )
    theta: Positive | None = Field(
        None, description="Above 0: the variance is `mean + mean^2 / theta`. By default it is estimated."
    )
    power: Annotated[float, Field(gt=1, lt=2), _Number] | Literal["auto"] | None = Field(
        None, description="The power of the mean that the variance follows: between 1 and 2, or `auto`."
    )
    order: Annotated[list[Label], Field(min_length=2)] | None = Field(
        None, description="A list of the classes from low to high. Numbers order themselves."
    )
    quantiles: (
        Annotated[list[Level], Field(min_length=1, max_length=99), BeforeValidator(_as_list)] | None
    ) = Field(None, description="A list of levels between 0 and 1. By default 0.1, 0.5 and 0.9.")
    firth: bool | None = Field(
        None, description="`true` for Firth's correction, which keeps estimates finite."
    )
    standard_errors: Literal["classical", "robust", "clustered"] = Field(
        "classical", description="`classical`, `robust`, or `clustered` by `group`."
    )
    class_weight: Literal["balanced"] | dict[str, Positive] | None = Field(
        None, description="`balanced`, or a map from class to a positive weight."
    )
    missing: Literal["impute", "drop", "error"] = Field(
        "impute", description="What to do where a feature is missing: `impute`, `drop` the row, or `error`."
    )
    unseen: Literal["average", "error"] = Field(
        "average",
        description="What a new level does at prediction: score as the `average` level, or `error`.",
    )
    keep_case: bool = Field(False, description="`true` to keep apart levels that differ only in letter case.")
    positive: Label | None = Field(None, description="The class that `logistic` models; by default the last.")
    threshold: Share | Literal["f1"] | dict[str, Share] | LeastCost | None = Field(
        None,
        description='A probability from 0 to 1; `f1`, `{"precision": 0.9}`, `{"recall": 0.9}` or '
        '`{"cost": {"false_negative": 5, "false_positive": 1}}` to choose it '
        "on held-out rows; or for `multilabel` a map from label to probability.",
    )
    folds: Annotated[int, Field(ge=0, le=20), _Number] | Literal["auto"] = Field(
        "auto", description="The number of validation folds, 2 to 20; 0 for none; or `auto`."
    )
    group: str | None = Field(None, description="The name of a column whose equal values share a fold.")
    time: str | None = Field(
        None,
        description="The name of a date or number column. Each fold is then scored by a fit on earlier rows.",
    )
    seed: Annotated[int, Field(ge=0, lt=2**63), _Number] = Field(
        0, description="A whole number from 0 that fixes the folds."
    )
    loss: LossName | None = Field(
        None,
        description="`cross_entropy` for classes, or `mse`, which for classes is that of the probabilities.",
    )
    solver: Literal["auto", "newton", "lbfgs", "gd"] = Field(
        "auto", description="`auto`, `newton`, `lbfgs`, or `gd` for plain full-batch gradient descent."
    )
    max_iter: Annotated[int, Field(ge=1, le=1_000_000), _Number] | None = Field(
        None, description="The most iterations, from 1 to 1,000,000."
    )
    tol: Annotated[float, Field(gt=0, lt=1), _Number] | None = Field(
        None,
        description="Stop once the objective is estimated to be within this share of its minimum, 0 to 1.",
    )
    learning_rate: Positive | None = Field(
        None, description="The step size of `gd`, above 0. By default, one that is sure to descend."
    )

    @property
    def roles(self) -> dict[str, str]:
        """The options that each name one column that is no feature by default."""
        names = ("weights", "frequency", "trials", "exposure", "offset", "group", "time")
        return {role: getattr(self, role) for role in names if getattr(self, role) is not None}

    @classmethod
    def parse(cls, given: Mapping[str, Any]) -> Self:
        """Validate, with errors that name the option and say what it takes."""
        for name in given:
            if name not in cls.model_fields:
                advice = suggest(name, cls.model_fields) or f" The options are {', '.join(cls.model_fields)}."
                raise UnknownOptionError(f"There is no option {quote(name)}.{advice}")
        try:
            return cls.model_validate({name: value for name, value in given.items() if value is not None})
        except ValidationError as error:
            names = dict.fromkeys(str(item["loc"][0]) for item in error.errors())
            messages = [cls._explain(name, given.get(name)) for name in names]
            raise InvalidOptionError(" ".join(messages), map(Fault, messages)) from None

    @classmethod
    def _explain(cls, name: str, value: object) -> str:
        takes = cls.model_fields[name].description or ""
        if value is None:
            return f"The option {name!r} is required. {takes}"
        shown = quote(value) if isinstance(value, str | int | float) else "the value given"
        words = [word.strip("`,.;") for word in takes.split() if word[0] == "`" or name == "type"]
        nearest = suggest(value, words) if isinstance(value, str) else ""
        return f"The option {name!r} can't be {shown}. {takes}{nearest}"
