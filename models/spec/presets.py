"""The types. Each is a family with a default degree and penalty, and only this module knows their names."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from models.families.binomial import Binomial
from models.families.family import Family
from models.families.gaussian import Gaussian
from models.families.multilabel import Multilabel
from models.families.softmax import Softmax
from models.table import Column

DefaultAlpha = float | Literal["auto", "1/n"]


@dataclass(frozen=True)
class Preset:
    title: str
    family: type[Family]
    degree: int = 1
    alpha: DefaultAlpha = 0.0
    alpha_with_vectors: DefaultAlpha | None = None
    """For embeddings, which 1/n underfits."""


PRESETS = {
    "linear": Preset("Linear: a number", Gaussian),
    "polynomial": Preset("Polynomial: a curve", Gaussian, degree=2),
    "ridge": Preset("Ridge: a number, with a penalty", Gaussian, alpha="auto"),
    "logistic": Preset("Logistic: one of two classes", Binomial, alpha_with_vectors="auto"),
    "softmax": Preset("Softmax: one of many classes", Softmax, alpha="1/n", alpha_with_vectors="auto"),
    "multilabel": Preset("Multi-label: several labels", Multilabel, alpha="1/n", alpha_with_vectors="auto"),
}

if TYPE_CHECKING:
    ModelType = str
else:
    ModelType = Literal[tuple(PRESETS)]

FAMILY_OPTIONS = {
    option: [name for name, own in PRESETS.items() if option in own.family.options]
    for preset in PRESETS.values()
    for option in preset.family.options
}
"""The options that only some types take, and those types."""


def choose_type(targets: Sequence[Column], values: int, *, separated: bool, categorical: bool) -> ModelType:
    """What `auto` means, where the first target has so many distinct `values`."""
    if len(targets) > 1 or targets[0].type in ("list", "vector") or separated:
        return "multilabel"
    if values == 2:
        return "logistic"
    return "linear" if targets[0].type == "number" and not categorical else "softmax"
