"""Learning the encoding from a survey, without the target, and saying what it does to the table."""

import numpy as np

from models.design.encoding import Encoding, Input, Inputs, Scaling
from models.design.levels import Levels
from models.design.survey import Moments, Survey
from models.design.target import Target
from models.errors import ConstantTargetError, TooFewRowsError, UnusableColumnError
from models.names import count_of, number_text, quote, quote_all
from models.notices import ModelWarning, Notice, warn
from models.plan import Plan

LEAST_ROWS_FOR_MISSING_TERM = 10
RARE_ROWS = 5


def check_survey(plan: Plan, survey: Survey) -> None:
    if survey.rows < 2:
        reasons = "".join(f" {notice.message}" for notice in _describe_dropped(plan, survey)[:5])
        raise TooFewRowsError(
            f"Only {count_of(survey.rows, 'row')} can be used, and a fit needs at least 2.{reasons} "
            "Add rows, or exclude the columns that are mostly empty."
        )
    for name, count in survey.missing.items():
        if count == survey.rows:
            raise UnusableColumnError(
                f"Column {quote(name)} has no value in any usable row. Name it in `exclude`."
            )
    moments = survey.target_moments
    if moments and moments.low[0] == moments.high[0]:
        raise ConstantTargetError(
            f"Target {quote(plan.targets[0].name)} is {number_text(moments.low[0])} in every usable row, so "
            "there is nothing to learn. Add rows with another value or choose another target."
        )


def learn_features(plan: Plan, survey: Survey) -> list[Input]:
    options = plan.options
    return [
        Input(
            name=column.name,
            type=column.type,
            size=column.size or 1,
            log=column.name in options.log,
            levels=Levels.learn(
                survey.counts[column.name],
                column.type,
                keep_case=options.keep_case,
                least_rows=options.min_level_count,
            )
            if plan.is_category(column)
            else None,
            marks_missing=survey.missing[column.name] >= LEAST_ROWS_FOR_MISSING_TERM,
        )
        for column in plan.features
    ]


def learn_encoding(plan: Plan, features: list[Input], survey: Survey, degree: int) -> Encoding:
    assert survey.moments is not None
    position = {feature.name: f for f, feature in enumerate(features)}
    return Encoding(
        features=features,
        scaling=_learn_scaling(plan, Inputs(features), survey.moments, degree),
        degree=degree,
        all_products=plan.options.interactions is True,
        pairs=[[position[name] for name in pair] for pair in plan.pairs],
        missing=plan.options.missing,
        unseen=plan.options.unseen,
    )


def _learn_scaling(plan: Plan, inputs: Inputs, moments: Moments, degree: int) -> Scaling:
    options = plan.options
    constant = moments.low == moments.high
    # A computed mean may be a rounding away from a constant, which scaling would blow up.
    mean = np.where(constant, inputs.with_logs(moments.low[:, None])[:, 0], moments.mean)
    deviation = np.where(constant, 0, np.sqrt(moments.squares / moments.weight))
    deviation = np.where(~constant & (deviation == 0), (moments.high - moments.low) / 2, deviation)
    unpenalised = plan.is_regression and plan.alpha == 0
    # Centring changes what a penalty on products means, so raw products stay uncentred.
    has_products = degree > 1 or bool(plan.pairs)
    centred = options.intercept and (options.standardize or unpenalised or not has_products)
    centre = mean if centred else np.zeros_like(mean)
    scale = np.hypot(deviation, mean - centre)
    scale[scale < 1e-300] = 1
    if unpenalised and options.solver == "auto":
        # A power of two, and a centre of few bits, move and scale most values with no rounding.
        scale = 2 ** np.round(np.log2(scale))
        centre = np.where(constant, centre, np.round(centre / scale * 16) / 16 * scale)
    unit = np.ones_like(mean)
    if options.standardize:
        numbers = slice(len(inputs.scalars))
        unit[numbers] = np.where(deviation > 0, deviation, 1)[numbers]
    return Scaling(mean, centre, scale, unit, moments.low, moments.high)


def describe_design(plan: Plan, survey: Survey, features: list[Input], target: Target) -> list[Notice]:
    """Warnings for the rows that were dropped, the cells that were filled and the levels that were merged."""
    notices = _describe_dropped(plan, survey)
    for feature in features:
        if count := survey.missing[feature.name]:
            fill = "mean" if feature.levels is None else "average level"
            term = ", and a term of their own" if feature.marks_missing else ""
            message = (
                f"Column {quote(feature.name)} is missing in {count_of(count, 'row')}, which got its {fill}{term}. "
                "Set `missing` to `drop` to leave such rows out."
            )
            notices.append(warn(ModelWarning.MISSING_FILLED, message, [feature.name], count))
    categories = {feature.name: feature.levels for feature in features if feature.levels is not None}
    for name, levels in [*categories.items(), *zip(target.columns, target.levels, strict=False)]:
        if merged := levels.merged_spellings():
            message = (
                f"In column {quote(name)}, spellings that differ only in letter case, such as "
                f"{quote_all(merged[0])}, count as one. Set `keep_case` to keep them apart."
            )
            notices.append(warn(ModelWarning.SPELLINGS_MERGED, message, [name], len(merged)))
    for name, levels in categories.items():
        counted = list(zip(levels.labels, levels.rows, strict=True))[: len(levels) - levels.pooled]
        if rare := [label for label, rows in counted if rows < RARE_ROWS and rows < survey.rows / 10]:
            message = (
                f"Column {quote(name)} has {count_of(len(rare), 'level')} with fewer than {RARE_ROWS} rows "
                f"({quote_all(rare, 5)}), whose weights are mostly noise. Pool them with `min_level_count`."
            )
            notices.append(warn(ModelWarning.RARE_LEVELS, message, [name], len(rare)))
    return notices + _hint_at_separator(target)


def _describe_dropped(plan: Plan, survey: Survey) -> list[Notice]:
    notices = []
    for (reason, name), count in survey.dropped.items():
        message = f"{count_of(count, 'row')} with {reason} in column {quote(name)} had to be dropped."
        if reason == "no value":
            message += " Set `missing` to `impute` to keep such rows."
        elif reason == "no target" and plan.options.separator:
            message += (
                f" For a row that has no labels, write the separator {quote(plan.options.separator)} alone."
            )
        notices.append(warn(ModelWarning.ROWS_DROPPED, message, [name], count))
    return notices


def _hint_at_separator(target: Target) -> list[Notice]:
    """Classes such as `red,blue` may be several labels, if some part also stands in another class."""
    texts = [label for label in target.classes if isinstance(label, str) and target.type != "multilabel"]
    for separator in ",;|":
        parts = [part.strip() for text in texts for part in text.split(separator)]
        joined = [text for text in texts if separator in text]
        if joined and len(set(parts)) < len(parts):
            message = (
                f"Target {quote(target.name)} has values such as {quote(joined[0])}, each taken as one class. "
                f"If they are several labels, set `separator` to {separator!r}."
            )
            return [warn(ModelWarning.LABEL_HOLDS_SEPARATOR, message, [target.name], len(joined))]
    return []
