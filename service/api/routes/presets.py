"""The route that lists the types of model."""

from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from models.spec.columns import Columns
from models.spec.options import Options
from models.spec.presets import FAMILY_OPTIONS, PRESETS, DefaultAlpha, ModelType
from models.spec.resolve import resolve_type
from service.api.dependencies import Injected
from service.api.parameters import PREFIX, Parameters
from service.errors import InvalidRequestError
from service.jobs.options import TrainOptions

router = APIRouter(prefix=f"{PREFIX}/presets", tags=["models"])


class PresetsQuery(Parameters):
    dataset: str | None = Field(default=None, description="With `target`, to learn what `auto` would choose.")
    target: list[str] = Field(default=[])
    separator: str | None = None
    categorical: list[str] = Field(default=[])


class PresetSummary(BaseModel):
    type: ModelType
    title: str
    degree: int
    alpha: DefaultAlpha
    several_targets: bool
    options: list[str] = Field(description="The training options that it takes.")


class Presets(BaseModel):
    items: list[PresetSummary]
    automatic: ModelType | None = Field(description="The type that `auto` means for the dataset and target.")


def _takes(name: str, option: str) -> bool:
    preset = PRESETS[name]
    if option in ("smooth", "calendar", "bins", "monotone", "text") and preset.l1_ratio is not None:
        return False
    if option == "monotone" and not preset.family.has_direction:
        return False
    return name in FAMILY_OPTIONS.get(option, PRESETS) and option not in preset.family.refuses


@router.get("")
def list_presets(query: Annotated[PresetsQuery, Query()], services: Injected) -> Presets:
    """The types of model, with their defaults and options."""
    if bool(query.target) != (query.dataset is not None):
        raise InvalidRequestError("`dataset` and `target` go together. Send both, or neither.")
    automatic = None
    if query.dataset is not None:
        columns = Columns(services.datasets.open(query.dataset)[1].columns)
        automatic = resolve_type(Options.parse(query.model_dump(exclude={"dataset"})), columns)
    items = [
        PresetSummary(
            type=name,
            title=preset.title,
            degree=preset.degree,
            alpha=preset.alpha,
            several_targets=preset.family.several_targets,
            options=[own for own in TrainOptions.model_fields if _takes(name, own)],
        )
        for name, preset in PRESETS.items()
    ]
    return Presets(items=items, automatic=automatic)
