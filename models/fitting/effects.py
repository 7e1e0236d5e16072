"""Reading the effects of features and pairs off a smooth fit."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import scipy

from models.arrays import Array, Integers
from models.compute.block import join
from models.compute.prior import Prior
from models.fitted.effects import Effect, EffectAxis
from models.fitting.estimator import Estimator
from models.fitting.smoother import SmoothFit
from models.solvers.posterior import Posterior
from models.terms.axis import Axis
from models.terms.design import Design
from models.terms.encoding import Shape
from models.terms.levels import MISSING, label_text
from models.terms.parameters import label_place
from models.terms.vocabulary import Vocabulary

MOST_LEVELS = 200
"""The commonest are shown."""
MOST_WORDS = 50
"""The weightiest are shown."""
SAMPLE_ROWS = 20_000


@dataclass(frozen=True)
class _Drawing:
    columns: Sequence[str]
    priors: Sequence[Prior]
    axes: list[EffectAxis]
    heights: Array
    """`[places, the priors' parameters]`"""
    mark: Prior | None = None

    @property
    def parameters(self) -> Integers:
        return np.concatenate([own.parameters for own in self.priors])


def list_effects(estimator: Estimator, fit: SmoothFit) -> list[Effect]:
    """The most important first."""
    estimate, effects = fit.estimate, []
    block = join(estimator.engine.sample(SAMPLE_ROWS).collect(lambda block: block))
    X = (block.to_sparse() @ estimate.basis.matrix).tocsc()
    drawings = list(_list_drawings(estimator.design, fit))
    for part in fit.parts:
        problem, labels = part.fit, part.classes
        fitted = problem.solution.coef[0, :, part.added :]
        for own in drawings:
            coef = fitted[:, own.parameters]
            variances = _find_variances(problem.posterior, own.parameters + part.added, own.heights)
            margins = scipy.special.ndtri(0.975) * np.sqrt(problem.dispersion * variances)
            parts = X[:, own.parameters] @ coef.T
            sizes = np.sqrt(np.average((parts - np.average(parts, 0, block.weights)) ** 2, 0, block.weights))
            freedom = sum(problem.freedom[prior.name] for prior in own.priors) / len(labels)
            for k, (label, values) in enumerate(zip(labels, coef @ own.heights.T, strict=True)):
                effect = Effect(
                    features=list(own.columns),
                    class_=label,
                    quantile=part.quantile,
                    importance=sizes[k],
                    degrees_of_freedom=max(freedom, 0),
                    axes=own.axes,
                    values=values.tolist(),
                    lower=(values - margins[k]).tolist(),
                    upper=(values + margins[k]).tolist(),
                    missing=own.mark and fitted[k, own.mark.parameters[0]],
                )
                effects.append(effect)
    return sorted(effects, key=lambda effect: -effect.importance)


def _find_variances(posterior: Posterior, parameters: Integers, heights: Array) -> Array:
    if not len(heights) or posterior.is_apart(parameters):
        return posterior.variances(parameters) @ (heights**2).T
    return np.asarray(np.vecdot(heights @ posterior.covariance(parameters), heights).clip(0))


def _list_drawings(design: Design, fit: SmoothFit) -> Iterator[_Drawing]:
    basis, position = fit.estimate.basis, {feature.name: f for f, feature in enumerate(design.features)}
    priors, ridges, marks = design.list_priors(basis), dict[int, Prior](), dict[int, Prior]()
    for prior in priors[len(design.shapes) :]:
        first = basis.parameters[prior.parameters[0]]
        is_mark = any(level == MISSING for _, level in first.levels)
        (marks if is_mark else ridges)[position[first.columns[0]]] = prior
    for shape, prior in zip(design.shapes, priors, strict=False):
        own = _draw_shape(design, shape, prior)
        if len(shape) == 1 and not shape[0].cycle:
            f, heights, owned = shape[0].feature, own.heights, [prior]
            if shape[0].trend:
                heights = np.column_stack([heights, _line(design, f, shape[0].knots)])
                owned.append(ridges.pop(f))
            own = _Drawing(own.columns, owned, own.axes, heights, marks.get(f))
        yield own
    for f, prior in ridges.items():
        name = design.features[f].name
        if vocabulary := design.features[f].vocabulary:
            drawn = _draw_words(name, vocabulary, fit.estimate.coef[:, prior.parameters])
        else:
            drawn = _draw_ridge(design, f, len(prior.parameters))
        yield _Drawing([name], [prior], *drawn, marks.get(f))


def _draw_words(name: str, vocabulary: Vocabulary, coef: Array) -> tuple[list[EffectAxis], Array]:
    shown = np.argsort(-abs(coef).max(axis=0), kind="stable")[:MOST_WORDS]
    places: list[float | str] = [vocabulary.words[word] for word in shown]
    shares = [vocabulary.rows[word] / vocabulary.all_rows for word in shown]
    axis = EffectAxis(feature=name, kind="levels", places=places, shares=shares)
    return [axis], (shown[:, None] == np.arange(len(vocabulary))).astype(float)


def _draw_shape(design: Design, shape: Shape, prior: Prior) -> _Drawing:
    columns = list(dict.fromkeys(design.features[axis.feature].name for axis in shape))
    return _Drawing(
        columns, [prior], [_describe_axis(design, axis) for axis in shape], np.eye(len(prior.parameters))
    )


def _draw_ridge(design: Design, f: int, size: int) -> tuple[list[EffectAxis], Array]:
    feature = design.features[f]
    if (levels := feature.levels) is not None:
        shares = np.array(levels.shares)
        shown = np.sort(np.argsort(-shares, kind="stable")[:MOST_LEVELS])
        places: list[float | str] = [label_text(levels.labels[level]) for level in shown]
        axis = EffectAxis(feature=feature.name, kind="levels", places=places, shares=shares[shown].tolist())
        return [axis], (shown[:, None] == np.arange(size)) - shares
    if feature.type not in ("number", "date"):
        return [], np.empty((0, size))
    ends = design.layout.with_logs(np.column_stack([design.scaling.low, design.scaling.high]))
    low, high = ends[design.layout.elements[f].start]
    knots = np.linspace(low, high, 11).tolist()
    return [_describe_axis(design, Axis(f, knots))], _line(design, f, knots)[:, None]


def _line(design: Design, f: int, knots: Sequence[float]) -> Array:
    e = design.layout.elements[f].start
    return np.asarray((np.array(knots) - design.scaling.mean[e]) / design.scaling.scale[e])


def _describe_axis(design: Design, axis: Axis) -> EffectAxis:
    feature, places = design.features[axis.feature], range(axis.free)
    is_curve = bool(axis.knots) and not axis.steps
    shown: list[float | str] = [label_place(design, axis, place) for place in places]
    if is_curve and axis.cycle:
        shown = list(axis.knots[: axis.free])
    elif is_curve and feature.type == "date":
        shown = [str(np.datetime64(round(own * 86_400), "s")).removesuffix("T00:00:00") for own in axis.knots]
    elif is_curve:
        shown = (np.exp(axis.knots) if feature.log else np.array(axis.knots)).tolist()
    kind: Literal["curve", "steps", "levels"] = "curve" if is_curve else "steps" if axis.knots else "levels"
    return EffectAxis(feature=feature.name, kind=kind, cycle=axis.cycle, places=shown, shares=list(axis.mass))
