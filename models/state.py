"""A model as plain dicts, lists and arrays, so that stored files outlive the classes.

The keys are the fields' names. They are a stored format: a change needs a new `FORMAT`, and `load`
must go on reading every earlier one.
"""

from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np

from models.design.encoding import Encoding, Input, Scaling
from models.design.levels import Levels
from models.design.target import Target
from models.statistics.drift import Distributions
from models.statistics.intervals import ExactSpread, HeldOutSpread

FORMAT = 1


def dump(model: object) -> dict[str, Any]:
    return {"format": FORMAT, **_plain(model)}


def load(stored: Mapping[str, Any]) -> dict[str, Any]:
    """The fields of a model."""
    if stored["format"] != FORMAT:
        raise ValueError(f"This release reads models of format {FORMAT}, not {stored['format']}.")
    encoding, target, spread = stored["encoding"], stored["target"], stored["spread"]
    features = [
        Input(**own | {"levels": own["levels"] and Levels(**own["levels"])}) for own in encoding["features"]
    ]
    return {
        "encoding": Encoding(**encoding | {"features": features, "scaling": Scaling(**encoding["scaling"])}),
        "target": Target(**target | {"levels": [Levels(**levels) for levels in target["levels"]]}),
        "slots": stored["slots"],
        "thresholds": stored["thresholds"],
        "weights_column": stored["weights_column"],
        "spread": spread and (ExactSpread if "root" in spread else HeldOutSpread)(**spread),
        "distributions": Distributions(**stored["distributions"]),
    }


def estimate_bytes(value: object) -> int:
    if isinstance(value, np.ndarray):
        return value.nbytes
    if isinstance(value, dict | list):
        return sum(map(estimate_bytes, value.values() if isinstance(value, dict) else value))
    return 80 + (len(value) if isinstance(value, str) else 0)


def _plain(value: Any) -> Any:
    if is_dataclass(value):
        return {field.name: _plain(getattr(value, field.name)) for field in fields(value)}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return dict(value) if isinstance(value, dict) else value
