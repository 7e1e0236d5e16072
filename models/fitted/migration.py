"""Model files of format 1, which held each of the model's classes as a dict of its fields."""

from models.evaluation.drift import Distributions
from models.fitted.model import Model
from models.fitted.stored import Stored
from models.inference.intervals import ExactSpread, HeldOutSpread
from models.spec.presets import PRESETS
from models.terms.design import Design
from models.terms.encoding import Scaling
from models.terms.inputs import Input
from models.terms.levels import Levels


def load_format_1(stored: Stored) -> Model:
    encoding, target, spread = stored["encoding"], stored["target"], stored["spread"]
    features = [
        Input(**own | {"levels": own["levels"] and Levels(**own["levels"])}) for own in encoding["features"]
    ]
    return Model(
        design=Design(**encoding | {"features": features, "scaling": Scaling(**encoding["scaling"])}),
        family=PRESETS[target["type"]].family(
            **target | {"levels": [Levels(**own) for own in target["levels"]]}
        ),
        slots=stored["slots"],
        thresholds=stored["thresholds"],
        weights_column=stored["weights_column"],
        spread=spread and (ExactSpread if "root" in spread else HeldOutSpread)(**spread),
        distributions=Distributions(**stored["distributions"]),
    )
