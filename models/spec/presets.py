"""The types. Each is a family with a default degree and penalty, and only this module knows their names."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

from models.families.binomial import Binomial
from models.families.family import Family
from models.families.gamma import Gamma
from models.families.gaussian import Gaussian
from models.families.log_linear import LogLinear
from models.families.multilabel import Multilabel
from models.families.negative_binomial import NegativeBinomial
from models.families.ordinal import Ordinal
from models.families.poisson import Poisson
from models.families.quantile import Quantile
from models.families.softmax import Softmax
from models.families.trials import Trials
from models.families.tweedie import Tweedie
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
    l1_ratio: float | None = None
    variants: Mapping[str, type[Family]] = field(default_factory=dict)
    """The family to use instead where an option is set."""

    def family_for(self, settings: Mapping[str, object]) -> type[Family]:
        return next(
            (own for option, own in self.variants.items() if settings.get(option) is not None), self.family
        )


_WITH_LOG_LINK = {"power": LogLinear}

PRESETS = {
    "linear": Preset("Linear: a number", Gaussian, variants=_WITH_LOG_LINK),
    "polynomial": Preset("Polynomial: a curve", Gaussian, degree=2, variants=_WITH_LOG_LINK),
    "ridge": Preset("Ridge: a number, with a penalty", Gaussian, alpha="auto", variants=_WITH_LOG_LINK),
    "lasso": Preset("Lasso: a number, from the features that matter", Gaussian, alpha="auto", l1_ratio=1.0),
    "logistic": Preset(
        "Logistic: one of two classes", Binomial, alpha_with_vectors="auto", variants={"trials": Trials}
    ),
    "softmax": Preset("Softmax: one of many classes", Softmax, alpha="1/n", alpha_with_vectors="auto"),
    "multilabel": Preset("Multi-label: several labels", Multilabel, alpha="1/n", alpha_with_vectors="auto"),
    "poisson": Preset("Poisson: a count", Poisson),
    "negative_binomial": Preset("Negative binomial: a count that varies more", NegativeBinomial),
    "gamma": Preset("Gamma: a positive amount", Gamma),
    "tweedie": Preset("Tweedie: an amount that is often 0", Tweedie),
    "quantile": Preset("Quantile: the median and a range", Quantile),
    "ordinal": Preset("Ordinal: one of ordered classes", Ordinal, alpha_with_vectors="auto"),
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
