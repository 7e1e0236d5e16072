"""Taking out of a model the features that a lasso gave no weight, so that nothing asks for them."""

from dataclasses import fields, replace

import numpy as np

from models.evaluation.drift import Distributions
from models.fitted.model import Model
from models.fitted.report import UnusedFeature
from models.inference.estimate import Estimate
from models.inference.intervals import FamilySpread
from models.terms.encoding import Scaling


def prune(model: Model, estimate: Estimate) -> Model:
    """The same scores from fewer inputs. One is always left, since exports count the rows by it."""
    design, old = model.design, estimate.basis
    weighted: list[int] = np.flatnonzero(estimate.coef.any(axis=0)).tolist()
    used = {name for p in weighted for name in old.parameters[p].columns}
    kept = [f for f, own in enumerate(design.features) if own.name in used or own.offset] or [0]
    if len(kept) == len(design.features):
        return model
    place = {f: new for new, f in enumerate(kept)}
    elements = [e for e, f in enumerate(design.layout.owners) if f in place]
    pruned = replace(
        design,
        features=[design.features[f] for f in kept],
        scaling=Scaling(*(getattr(design.scaling, own.name)[elements] for own in fields(Scaling))),
        pairs=[[place[f] for f in pair] for pair in design.pairs if all(f in place for f in pair)],
    )
    basis = pruned.make_basis(intercept=old.has_intercept, baselines={})
    position = {own.name: p for p, own in enumerate(basis.parameters)}
    coef = np.zeros((len(model.slots), len(basis)))
    coef[:, [position[old.parameters[p].name] for p in weighted]] = estimate.coef[:, weighted]
    slots = basis.to_weights(coef)
    slots[:, 0] = model.slots[:, 0]
    spread, seen = model.spread, model.distributions
    if isinstance(spread, FamilySpread):  # Under a penalty its root has no rows.
        spread = replace(spread, root=np.empty((0, pruned.slots)))
    unused = [
        UnusedFeature(name=own.name, type=own.type, size=own.size, position=f)
        for f, own in enumerate(model.features)
        if f not in place
    ]
    names = {own.name for own in unused}.difference(model.weighing.columns)
    return replace(
        model,
        design=pruned,
        slots=slots,
        spread=spread,
        distributions=Distributions(
            seen.edges[elements], seen.counts[elements], [seen.missing_rates[f] for f in kept]
        ),
        readings={name: own for name, own in model.readings.items() if name not in names},
        unused=unused,
    )
