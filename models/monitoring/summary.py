"""From a log's tallies to its metrics, drift and warnings: in all, by period and by version."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, cast

import numpy as np

from models.arrays import Mask
from models.evaluation.degradation import FALSE_ALARM_RATE, MeanLoss
from models.evaluation.drift import Caution, Drift
from models.evaluation.metrics import Metrics
from models.evaluation.overlap import find_seen
from models.evaluation.scored import Scored
from models.families.family import Family
from models.fitted.evaluate import compare_losses, judge_gaps, unfold
from models.fitted.model import Model
from models.monitoring.report import (
    MOST_DRIFTS,
    MonitorFigures,
    MonitorPart,
    MonitorPeriod,
    ServingComparison,
    ShadowReport,
)
from models.monitoring.tally import Span, Tallies, Tally
from models.names import count_of, quote, quote_all
from models.notices import ModelWarning, Notice, warn

TESTS_A_LOOK = 2
"""The loss and the drift, which share the rate of false alarms."""
NOTED_SHARE = 0.01
CHECKED_ROWS = 1_000_000
"""Of a version, for being among its training rows."""


@dataclass(frozen=True)
class _Look:
    """At one version's rows, in one period or in all."""

    tally: Tally
    metrics: Metrics | None
    drift: list[Drift]
    warnings: list[Notice]


@np.errstate(all="ignore")
def summarise(tallies: Tallies, serving: int) -> MonitorFigures:
    """`serving` is the version that a request gets if it names none."""
    return _Summary(tallies, serving).figures()


class _Summary:
    def __init__(self, tallies: Tallies, serving: int) -> None:
        self._tallies, self._versions, self._serving = tallies, tallies.versions, serving
        spans: dict[int, list[Span]] = defaultdict(list)
        for version, span in sorted(tallies.served):
            spans[version].append(span)
        self._looks = TESTS_A_LOOK * sum(len(own) + (len(own) > 1) for own in spans.values())
        self._by_period: dict[Span, dict[int, _Look]] = defaultdict(dict)
        self._by_version: dict[int, _Look] = {}
        for version, own in spans.items():
            for span in own:
                look = self._by_period[span][version] = self._look(version, tallies.served[version, span])
            if len(own) > 1:
                look = self._look(version, Tally.sum([tallies.served[version, span] for span in own]))
            self._by_version[version] = look

    def figures(self) -> MonitorFigures:
        whole = self._combine(self._by_version)
        shadow, doubts = self._compare_shadow()
        return MonitorFigures(
            **whole | {"warnings": list(self._gather_warnings())},
            notes=[*self._explain(whole["version"], whole["metrics"]), *doubts],
            shadow=shadow,
            periods=[
                MonitorPeriod(start=start, end=end, **_shorten(self._combine(looks)))
                for (start, end), looks in sorted(self._by_period.items())
            ],
            versions=[
                MonitorPart(**_shorten(self._combine({n: own}))) for n, own in self._by_version.items()
            ],
        )

    def _look(self, version: int, tally: Tally) -> _Look:
        if (watched := self._versions.get(version)) is None or tally.drift is None:
            return _Look(tally, None, [], [])
        model, metrics, warnings = watched.model, None, []
        if scored := _join(model.family, tally.scored):
            metrics = model.family.measure(scored, model.thresholds)
            if watched.promise and not tally.unweighed:
                loss, repeats = MeanLoss.of(scored), tally.outcome_ids.factor
                loss = MeanLoss(loss.mean, loss.error * repeats**0.5, round(loss.rows / repeats))
                warnings.append(watched.promise.check(loss, self._looks, "on the logged rows"))
        if tally.unknown_classes:
            message = (
                f"Target {quote(model.family.name)} has outcomes that training never saw, which the metrics leave "
                "out. Check their spelling, or train again with them."
            )
            warnings.append(
                warn(ModelWarning.UNKNOWN_CLASS, message, [model.family.name], tally.unknown_classes)
            )
        caution = Caution(FALSE_ALARM_RATE / self._looks, watched.metrics.train.rows, tally.ids.factor)
        drift, shifts = zip(
            *model.distributions.compare(model.design, tally.drift, tally.predictions, caution), strict=True
        )
        return _Look(tally, metrics, list(drift), list(filter(None, [*warnings, *shifts])))

    def _lead(self, predictions: Mapping[int, int]) -> int:
        return max(predictions, key=lambda n: (n == self._serving, n in self._versions, predictions[n], n))

    def _combine(self, looks: Mapping[int, _Look]) -> dict[str, Any]:
        lead = self._lead({n: own.tally.predictions for n, own in looks.items()}) if looks else self._serving
        watched = self._versions.get(lead)
        return {
            "version": lead,
            "predictions": sum(own.tally.predictions for own in looks.values()),
            "outcomes": sum(own.tally.outcomes for own in looks.values()),
            "metrics": self._pool({n: looks[n] for n in self._find_pooled(looks, lead)}),
            "validation": watched and watched.metrics.validation,
            "drift": looks[lead].drift if looks else [],
            "warnings": [
                _tell(notice, f"Version {n}") for n, own in looks.items() for notice in own.warnings
            ],
        }

    def _find_pooled(self, looks: Mapping[int, _Look], lead: int) -> list[int]:
        """The versions with metrics whose scores mean what the lead's do, with it first."""
        if lead not in self._versions:
            return []
        meaning = _describe_scores(self._versions[lead].model)
        measured = sorted((n for n, own in looks.items() if own.metrics), key=lambda n: n != lead)
        return [n for n in measured if _describe_scores(self._versions[n].model) == meaning]

    def _pool(self, looks: Mapping[int, _Look]) -> Metrics | None:
        if len(looks) < 2:
            return next((own.metrics for own in looks.values()), None)
        models = [self._versions[n].model for n in looks]
        sides = [
            _join(model.family, own.tally.scored) for model, own in zip(models, looks.values(), strict=True)
        ]
        parts = list(filter(None, sides))
        thresholds = np.repeat(np.array([own.thresholds for own in models]).T, [own.rows for own in parts], 1)
        return models[0].family.measure(Scored.join(parts), cast(Sequence[float], thresholds))

    def _gather_warnings(self) -> Iterator[Notice]:
        """One for each version, code and column, however many periods have it. The serving version's come first."""
        for version, whole in sorted(
            self._by_version.items(), key=lambda own: (own[0] != self._serving, -own[0])
        ):
            found: dict[tuple[str, str | None], Notice] = {(n.code, n.column): n for n in whole.warnings}
            starts, overall = defaultdict(list), set(found)
            periods = {span: own[version] for span, own in sorted(self._by_period.items()) if version in own}
            for (start, _), look in periods.items():
                for notice in look.warnings:
                    starts[key := (notice.code, notice.column)].append(f"{start:%Y-%m-%d}")
                    if key not in overall:
                        found[key] = notice
            for key, notice in found.items():
                when = _describe_periods(starts[key], len(periods), overall=key in overall)
                yield _tell(notice, f"Version {version}{when}")

    def _compare_shadow(self) -> tuple[ShadowReport | None, list[str]]:
        shadowed = self._tallies.shadowed
        if not shadowed:
            return None, []
        _, shadow = next(reversed(shadowed))
        version = self._lead({n: own.predictions for (n, other), own in shadowed.items() if other == shadow})
        tally = shadowed[version, shadow]
        report = ShadowReport(
            version=shadow, predictions=tally.predictions, outcomes=tally.outcomes, metrics=None, against=None
        )
        if reason := self._tallies.why_incomparable(version, shadow):
            return report, [
                f"The shadow, version {shadow}, can't be compared with version {version}. {reason}"
            ]
        model, rival = self._versions[shadow].model, self._versions[version].model
        own, other = _join(model.family, tally.shadow_scored), _join(rival.family, tally.scored)
        if not (own and other):
            return report, ["No row that the shadow scored has a usable outcome yet."]
        fresh, notes = self._find_fresh(tally, version, shadow)
        tested, rival_tested = own, other
        if fresh.any() and not fresh.all():
            tested = unfold(model.family, Scored.join(tally.shadow_scored).keep(fresh))
            rival_tested = unfold(rival.family, Scored.join(tally.scored).keep(fresh))
        loss, own_losses, other_losses = compare_losses(tested, rival_tested, model.family, rival.family)
        difference, *bounds = judge_gaps(tested, own_losses - other_losses)
        widen = tally.outcome_ids.factor**0.5
        lower, upper = (None if end is None else difference + widen * (end - difference) for end in bounds)
        against = ServingComparison(
            version=version,
            metrics=rival.family.measure(other, rival.thresholds),
            loss=loss,
            difference=difference,
            lower=lower,
            upper=upper,
            better=bool(fresh.any()) and upper is not None and upper < 0,
            rows=tested.observations if fresh.any() else 0,
        )
        metrics = model.family.measure(own, model.thresholds)
        return report.model_copy(update={"metrics": metrics, "against": against}), notes

    def _find_fresh(self, tally: Tally, *versions: int) -> tuple[Mask, list[str]]:
        """The shared rows that neither version is known to have been trained on, as when a week is replayed."""
        fresh, notes = np.ones(sum(map(len, tally.row_hashes)), dtype=bool), []
        for side, version in enumerate(versions):
            if (marks := self._find_seen(version, tally, side)).any():
                fresh &= ~marks
                notes.append(
                    f"Version {version} was trained on {marks.sum():,} of the {count_of(len(marks), 'row')} that the "
                    "shadow's metrics are of. They flatter that version, and don't count towards the verdict."
                )
        return fresh, notes

    def _find_seen(self, version: int, tally: Tally, side: int = 0, step: int = 1) -> Mask:
        features, targets = np.concatenate([own[::step, side] for own in tally.row_hashes]).T
        marks = find_seen(features, targets, self._versions[version].read_training_rows)
        return np.zeros(len(features), dtype=bool) if marks is None else marks

    def _explain(self, lead: int, metrics: Metrics | None) -> Iterator[str]:
        looks, pooled = self._by_version, self._find_pooled(self._by_version, lead)
        if looks and not any(own.tally.outcomes for own in looks.values()):
            yield "No logged row has an outcome yet, so there are no metrics. Send them to the model's `outcomes`."
        if metrics and dict(metrics).get("roc_auc", 0) is None:
            yield "The outcomes are all of one class, so there is no ROC AUC."
        if self._tallies.share < 1:
            yield (
                f"To stay within the memory budget, metrics are of a random 1 in {1 / self._tallies.share:.0f} of "
                "the outcomes. For all of them, ask for a shorter time or raise FITSERVE_TRAIN_MEMORY."
            )
        for n, look in looks.items():
            tally = look.tally
            if (watched := self._versions.get(n)) is None:
                yield f"Version {n} has been deleted, so its {count_of(tally.predictions, 'row')} are only counted."
                continue
            if look.metrics and n not in pooled:
                yield f"Version {n} predicts in another way than version {lead}, so its metrics are only in `versions`."
            step = 1 + sum(map(len, tally.row_hashes)) // CHECKED_ROWS
            if look.metrics and (seen := self._find_seen(n, tally, step=step)).any():
                yield (
                    f"Version {n} was trained on {seen.sum():,} of the {count_of(len(seen), 'row')} with outcomes "
                    "that were checked. They flatter it, and can hide a decline. Set `since` to leave out a replay."
                )
            if (shared := tally.outcome_keys.repeated_share) >= NOTED_SHARE:
                yield (
                    f"About {shared:.0%} of the outcomes of version {n} are shared by several predictions of one id. "
                    "If those were separate events, the metrics are wrong: give each prediction an id of its own."
                )
            if unusable := tally.outcomes - tally.usable:
                yield (
                    f"The metrics of version {n} leave out {count_of(unusable, 'outcome')} with a target that it "
                    "can't have, or with no weight."
                )
            if look.metrics and not watched.promise:
                yield f"Version {n} was trained without validation, so its loss has nothing to be held to."
            elif tally.unweighed:
                yield (
                    f"Version {n} was trained with {quote_all(watched.model.weighing.columns)}, which "
                    f"{count_of(tally.unweighed, 'outcome')} came without. Each counts as 1, and the loss is not "
                    "held to validation's. Send the outcomes again with that column."
                )


def _join(family: Family, parts: Iterable[Scored]) -> Scored | None:
    filled = [part for part in parts if part.rows]
    return unfold(family, Scored.join(filled)) if filled else None


def _describe_scores(model: Model) -> object:
    family = model.family
    return (
        model.weighing,
        type(family),
        family.columns,
        family.log,
        family.classes,
        list(family.positives),
        family.quantile_levels,
        family.offsets,
    )


def _describe_periods(starts: list[str], periods: int, *, overall: bool) -> str:
    if periods == 1 or not starts:
        return ""
    if len(starts) == 1:
        return f", {'overall and ' if overall else ''}in the period from {starts[0]}"
    some = f"in {len(starts)} of {periods} periods since {starts[0]}"
    return f", overall and {some}" if overall else f", {some}, last in that from {starts[-1]}"


def _tell(notice: Notice, where: str) -> Notice:
    return notice.model_copy(update={"message": f"{where}: {notice.message}"})


def _shorten(figures: dict[str, Any]) -> dict[str, Any]:
    """A year of days must still be a small reply."""
    most = sorted(figures["drift"], key=lambda own: -(own.psi or 0))[:MOST_DRIFTS]
    names = {own.feature for own in most}
    return figures | {
        "metrics": _list_numbers(figures["metrics"]),
        "validation": _list_numbers(figures["validation"]),
        "drift": [own for own in figures["drift"] if own.feature in names],
    }


def _list_numbers(metrics: Metrics | None) -> dict[str, float | None] | None:
    """With the nulls, such as the ROC AUC of one class."""
    if metrics is None:
        return None
    return {name: own for name, own in metrics.model_dump().items() if isinstance(own, float | None)}
