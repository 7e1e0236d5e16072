"""Learning the design from a survey, without the target, and saying what it does to the table."""

import numpy as np

from models.errors import TooFewRowsError, UnusableColumnError
from models.families.family import Family
from models.fitting.survey import Moments, Survey
from models.names import count_of, quote, quote_all
from models.notices import ModelWarning, Notice, warn
from models.spec.spec import Spec
from models.terms.design import Design
from models.terms.encoding import Scaling
from models.terms.inputs import FeatureLayout, Input

RARE_ROWS = 5


def check_survey(spec: Spec, survey: Survey) -> None:
    if survey.rows < 2:
        reasons = "".join(f" {notice.message}" for notice in _describe_dropped(spec, survey)[:5])
        raise TooFewRowsError(
            f"Only {count_of(survey.rows, 'row')} can be used, and a fit needs at least 2.{reasons} "
            "Add rows, or exclude the columns that are mostly empty."
        )
    for name, count in survey.missing.items():
        if count == survey.observations:
            raise UnusableColumnError(
                f"Column {quote(name)} has no value in any usable row. Name it in `exclude`."
            )


def check_vocabularies(features: list[Input]) -> None:
    for feature in features:
        if feature.vocabulary is not None and not feature.vocabulary.words:
            raise UnusableColumnError(
                f"No word or tag of column {quote(feature.name)} is in two rows, so nothing can be learnt from "
                "it. A word has two or more letters or digits. Take the column out of `text`, or add rows."
            )


def learn_design(spec: Spec, features: list[Input], survey: Survey, degree: int) -> Design:
    assert survey.moments is not None
    position = {feature.name: f for f, feature in enumerate(features)}
    return Design(
        features=features,
        scaling=_learn_scaling(spec, FeatureLayout(features), survey.moments, degree),
        degree=degree,
        all_products=spec.all_products,
        pairs=[[position[name] for name in pair] for pair in spec.pairs],
        missing=spec.missing,
        unseen=spec.unseen,
    )


def _learn_scaling(spec: Spec, layout: FeatureLayout, moments: Moments, degree: int) -> Scaling:
    constant = moments.low == moments.high
    # A computed mean may be a rounding away from a constant, which scaling would blow up.
    mean = np.where(constant, layout.with_logs(moments.low[:, None])[:, 0], moments.mean)
    deviation = np.where(constant, 0, np.sqrt(moments.squares / moments.weight))
    deviation = np.where(~constant & (deviation == 0), (moments.high - moments.low) / 2, deviation)
    unpenalised = spec.family.least_squares and spec.alpha == 0
    # Centring changes what a penalty on products means, so raw products stay uncentred.
    has_products = degree > 1 or bool(spec.pairs)
    centred = spec.intercept and (spec.standardize or unpenalised or not has_products)
    centre = mean.copy() if centred else np.zeros_like(mean)
    scale = np.hypot(deviation, mean - centre)
    scale[scale < 1e-300] = 1
    if unpenalised and spec.solver.name == "auto":
        # A power of two, and a centre of few bits, move and scale most values with no rounding.
        scale = 2 ** np.round(np.log2(scale))
        centre = np.where(constant, centre, np.round(centre / scale * 16) / 16 * scale)
    centre[layout.offsets], scale[layout.offsets] = 0, 1
    unit = np.ones_like(mean)
    if spec.standardize:
        numbers = slice(len(layout.scalars))
        unit[numbers] = np.where(deviation > 0, deviation, 1)[numbers]
    return Scaling(mean, centre, scale, unit, moments.low, moments.high)


def describe_design(spec: Spec, survey: Survey, features: list[Input], family: Family) -> list[Notice]:
    """Warnings for the rows that were dropped, the cells that were filled and the levels that were merged."""
    notices = _describe_dropped(spec, survey)
    for feature in features:
        if count := survey.missing[feature.name]:
            fill = feature.fill.replace("the training", "its")
            term = ", and a term of their own" if feature.marks_missing else ""
            message = (
                f"Column {quote(feature.name)} is missing in {count_of(count, 'row')}, which got {fill}{term}. "
                "Set `missing` to `drop` to leave such rows out."
            )
            notices.append(warn(ModelWarning.MISSING_FILLED, message, [feature.name], count))
    categories = {feature.name: feature.levels for feature in features if feature.levels is not None}
    for name, levels in [*categories.items(), *zip(family.columns, family.levels, strict=False)]:
        if merged := levels.merged_spellings():
            message = (
                f"In column {quote(name)}, spellings that differ only in letter case, such as "
                f"{quote_all(merged[0])}, count as one. Set `keep_case` to keep them apart."
            )
            notices.append(warn(ModelWarning.SPELLINGS_MERGED, message, [name], len(merged)))
    for name, levels in categories.items():
        counted = list(zip(levels.labels, levels.rows, strict=True))[: len(levels) - levels.pooled]
        if rare := [label for label, rows in counted if rows < RARE_ROWS and rows < survey.observations / 10]:
            message = (
                f"Column {quote(name)} has {count_of(len(rare), 'level')} with fewer than {RARE_ROWS} rows "
                f"({quote_all(rare, 5)}), whose weights are mostly noise. Pool them with `min_level_count`."
            )
            notices.append(warn(ModelWarning.RARE_LEVELS, message, [name], len(rare)))
    return [*notices, *family.diagnose_design()]


def _describe_dropped(spec: Spec, survey: Survey) -> list[Notice]:
    notices = []
    for (reason, name), count in survey.dropped.items():
        message = f"{count_of(count, 'row')} with {reason} in column {quote(name)} had to be dropped."
        if reason == "no value":
            message += " Set `missing` to `impute` to keep such rows."
        elif reason == "no target" and spec.family.separator:
            message += (
                f" For a row that has no labels, write the separator {quote(spec.family.separator)} alone."
            )
        notices.append(warn(ModelWarning.ROWS_DROPPED, message, [name], count))
    return notices
