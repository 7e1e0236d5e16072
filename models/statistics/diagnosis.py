"""Warnings about a finished fit. Those that rest on noisy evidence need it to be both large and significant."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.special import chdtrc

from models.design.levels import label_text
from models.design.target import Target
from models.design.terms import features_of, name_term
from models.learner import Estimate, Learner
from models.names import count_of, quote, quote_all
from models.notices import ModelWarning, Notice, warn
from models.report import CalibrationBin, ClassMetrics, Coverage, LabelMetrics, Metrics
from models.statistics.scores import Scored
from models.statistics.separation import Separation

SIGNIFICANCE = 1e-4
RARE_CLASS_ROWS = 5
MOST_COLLINEAR_WARNINGS = 10
OVERFITTING_RATIO = 1.5
OVERFITTING_SHARE = 0.1
"""Of the constant prediction's loss: a smaller gap between training and held-out loss is harmless."""
FEWEST_ROWS_TO_JUDGE = 20
WORST_CALIBRATION = 0.05
WORST_COVERAGE = 0.9


def describe_separation(separation: Separation) -> str:
    return f"The classes are separable: {separation.cause}. Without a penalty the coefficients would grow for ever."


def diagnose_solution(
    learner: Learner, estimate: Estimate, separation: Separation | None
) -> Iterator[Notice]:
    terms, rows, options = len(estimate.terms), learner.engine.rows, learner.options
    if separation:
        message = (
            f"{describe_separation(separation)} The fit used alpha 1/n instead, and has no standard errors. "
            "Check for a column that gives the answer away, pool rare levels with `min_level_count`, or set `alpha`."
        )
        yield warn(ModelWarning.SEPARATION, message, separation.columns)
    if terms > rows or (terms == rows and estimate.alpha == 0):
        remedy = "Trust only the validation metrics" if estimate.alpha else "Set `alpha` to `auto`"
        message = (
            f"The model has {count_of(terms, 'term')} and only {count_of(rows, 'row')}, so the data alone can't "
            f"settle its coefficients. {remedy}, add rows, or use fewer features."
        )
        yield warn(ModelWarning.MORE_TERMS_THAN_ROWS, message, count=terms)
    if estimate.alpha == 0:
        yield from _describe_duplicates(learner, estimate)
    if not estimate.solution.converged:
        remedy = "leave `solver` out" if options.solver == "gd" else "raise `alpha`"
        message = (
            f"The solver stopped after {count_of(estimate.solution.iterations, 'iteration')} without reaching the "
            f"minimum, so the coefficients are not the best ones. Raise `max_iter`, or {remedy}."
        )
        yield warn(ModelWarning.NOT_CONVERGED, message)
    if options.class_weight is not None:
        message = (
            "Class weights shift the probabilities towards the heavier classes, so they no longer match how often "
            "each occurs. If you only want to catch more of a class, set `threshold` instead."
        )
        yield warn(ModelWarning.CLASS_WEIGHT, message, learner.target.columns)


def _describe_duplicates(learner: Learner, estimate: Estimate) -> Iterator[Notice]:
    factor, keys, encoding = estimate.factor, estimate.terms.keys, learner.encoding
    if factor is None:
        return
    dropped = factor.dropped.tolist()
    # With no more rows than terms, the duplicates say nothing of any one column.
    shown = MOST_COLLINEAR_WARNINGS if len(factor.kept) < learner.engine.rows else 0
    for term, combination in zip(dropped[:shown], factor.duplicates.T, strict=False):
        sizes = abs(combination) * factor.lengths
        sources = [other for other in (sizes > 1e-6 * sizes.max()).nonzero()[0].tolist() if other != term]
        names = [
            name_term(encoding, keys[other])
            for other in sources
            if keys[other].elements or keys[other].levels
        ]
        cause = f"is a combination of {quote_all(names)}" if names else "is the same in every row"
        message = (
            f"Term {quote(name_term(encoding, keys[term]))} {cause}, so it got the estimate 0. Predictions are "
            "sound for rows that keep this relation. Leave one of the columns out, or set `alpha` above 0."
        )
        columns = [name for used in (term, *sources) for name in features_of(encoding, keys[used])]
        yield warn(ModelWarning.COLLINEAR, message, columns, 1)
    if rest := dropped[shown:]:
        names = [name_term(encoding, keys[term]) for term in rest]
        message = (
            f"{count_of(len(rest), 'further term' if shown else 'term')} ({quote_all(names, 5)}) duplicate earlier "
            "ones, and got the estimate 0. Use fewer features, or set `alpha` above 0."
        )
        columns = [name for term in rest[:100] for name in features_of(encoding, keys[term])]
        yield warn(ModelWarning.COLLINEAR, message, columns, len(rest))


def diagnose_classes(target: Target, metrics: Metrics) -> Iterator[Notice]:
    """From the metrics of the training rows."""
    if isinstance(metrics, LabelMetrics):
        unused = [label for label, own in metrics.per_label.items() if own.precision == own.recall == 0]
        counts = (
            dict(zip(target.classes, target.levels[0].rows, strict=True))
            if not target.positives
            else {
                name: own.rows[positive] if positive >= 0 else 0
                for name, own, positive in zip(target.columns, target.levels, target.positives, strict=True)
            }
        )
    elif isinstance(metrics, ClassMetrics):
        calls = np.sum(metrics.confusion, axis=0)
        unused = [label_text(label) for label, count in zip(target.classes, calls, strict=True) if not count]
        counts = dict(zip(target.classes, target.levels[0].rows, strict=True))
    else:
        return
    noun = "label" if target.type == "multilabel" else "class"
    rare = [label_text(label) for label, rows in counts.items() if 0 < rows < RARE_CLASS_ROWS]
    if rare:
        message = (
            f"Fewer than {RARE_CLASS_ROWS} rows have the {noun} {quote_all(rare)}, too few to learn or to validate "
            f"it. Add rows, or merge it with another {noun}."
        )
        yield warn(ModelWarning.RARE_CLASS, message, _columns_of(target, rare), len(rare))
    if unused:
        remedy = "set `class_weight`" if target.type == "softmax" else "choose a `threshold`, such as `f1`"
        message = (
            f"The {noun} {quote_all(unused)} is never predicted rightly, even on the training rows. "
            f"Use the probabilities, add rows that have it, or {remedy}."
        )
        yield warn(ModelWarning.NEVER_PREDICTED, message, _columns_of(target, unused), len(unused))


def diagnose_held_out(train: Scored, held_out: Scored, constant: Scored) -> Iterator[Notice]:
    if held_out.rows < FEWEST_ROWS_TO_JUDGE:
        return
    columns, name = train.target.columns, "squared error" if train.target.is_regression else "log loss"
    fitted, naive = train.mean(train.losses), constant.mean(constant.losses)
    loss = held_out.mean(held_out.losses)
    if loss > OVERFITTING_RATIO * fitted and loss - fitted > OVERFITTING_SHARE * naive:
        message = (
            f"The {name} is {loss:.4g} on held-out rows but {fitted:.4g} on the training rows, so the model has "
            "learnt noise. Set `alpha` to `auto`, lower `degree`, use fewer features, or add rows."
        )
        yield warn(ModelWarning.OVERFITTING, message, columns)
    gain, error = held_out.mean_with_error(constant.losses - held_out.losses)
    if gain <= error:
        message = (
            f"On held-out rows the {name} is {loss:.4g}, not clearly better than the {naive:.4g} of a constant "
            "prediction. Add features that bear on the target, or try `degree` or `alpha` at `auto`."
        )
        yield warn(ModelWarning.NO_BETTER_THAN_CONSTANT, message, columns)


def diagnose_calibration(target: Target, metrics: Metrics) -> Iterator[Notice]:
    """From the metrics of held-out rows."""
    tables: dict[str, Sequence[CalibrationBin]] = {}
    if isinstance(metrics, LabelMetrics):
        tables = {label: own.calibration or [] for label, own in metrics.per_label.items()}
    elif isinstance(metrics, ClassMetrics):
        tables = {target.name: metrics.calibration}
    for name, bins in tables.items():
        rows, predicted, observed = np.array([[b.rows, b.predicted, b.observed] for b in bins]).T
        gaps = observed - predicted
        # Hosmer and Lemeshow's statistic; the added 1 keeps bins that expect almost nothing from ruling it.
        statistics = (rows * gaps) ** 2 / (rows * predicted * (1 - predicted) + 1)
        significant = chdtrc(len(bins), statistics.sum()) < SIGNIFICANCE / len(tables)
        if significant and rows @ abs(gaps) / rows.sum() > WORST_CALIBRATION:
            worst = bins[int(statistics.argmax())]
            message = (
                f"The probabilities for {quote(name)} don't mean what they say: held-out rows given about "
                f"{worst.predicted:.0%} came true {worst.observed:.0%} of the time. Try `alpha` or `degree` at "
                "`auto`, and leave `class_weight` out."
            )
            yield warn(ModelWarning.POOR_CALIBRATION, message, _columns_of(target, [name]))


def diagnose_coverage(train: Scored, coverage: Coverage) -> Iterator[Notice]:
    bands, overall, target = coverage.by_prediction, coverage.overall, train.target
    worst = min(bands, key=lambda band: band.coverage)
    if len(bands) < 2 or not 0 < overall < 1 or worst.coverage >= WORST_COVERAGE:
        return
    statistic = sum(band.rows * (band.coverage - overall) ** 2 for band in bands) / (overall * (1 - overall))
    if chdtrc(len(bands) - 1, statistic) < SIGNIFICANCE:
        can_log = not target.log and train.actual.min() > 0
        remedy = (
            f"Add {quote(target.name)} to `log`" if can_log else "`log` needs a positive, unlogged target"
        )
        message = (
            f"95% intervals hold only {worst.coverage:.0%} of held-out values where the prediction is from "
            f"{worst.lower:.4g} to {worst.upper:.4g}, and up to {max(band.coverage for band in bands):.0%} elsewhere, "
            f"because the errors vary in size. {remedy}; or give the noisier rows smaller `weights`."
        )
        yield warn(ModelWarning.UNEVEN_COVERAGE, message, [target.name])


def _columns_of(target: Target, labels: Sequence[str]) -> Sequence[str]:
    return labels if len(target.columns) > 1 else [target.name]
