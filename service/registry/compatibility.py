"""What would break for the callers of one version if another answered in its place."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from models.fitted.report import Feature, Report
from models.names import LONGEST_QUOTE, NameIndex, caseless, quote_all
from models.notices import Notice, warn
from models.spec.presets import PRESETS
from service.notices import ServiceWarning

MOST_SHOWN = 8
ABOUT_CALLERS = (ServiceWarning.NEW_INPUTS, ServiceWarning.NEW_OUTPUTS, ServiceWarning.DEFAULT_CHANGED)


@dataclass(frozen=True)
class Change:
    code: ServiceWarning
    message: str
    """A whole sentence."""
    columns: Sequence[str] = ()


def breaking_changes(old: Report, new: Report) -> list[Change]:
    """Empty if `new` takes every request that `old` did, and its replies mean the same."""
    changes = [Change(ServiceWarning.NEW_OUTPUTS, message) for message in _compare_outputs(old, new)]
    if needed := _new_inputs(old.features, new.features):
        message = f"Requests need {quote_all(needed)}, which they didn't need in that form before."
        changes.insert(0, Change(ServiceWarning.NEW_INPUTS, message, needed))
    return changes


def as_warnings(changes: Sequence[Change], callers: str, remedy: str) -> list[Notice]:
    """One for each code."""
    warnings = []
    for code in dict.fromkeys(change.code for change in changes):
        own = [change for change in changes if change.code == code]
        message = f"This affects {callers}. {' '.join(change.message for change in own)} {remedy}"
        warnings.append(warn(code, message, (name for change in own for name in change.columns)))
    return warnings


def warn_of_default(cause: str, changes: Sequence[Change], remedy: str) -> list[Notice]:
    """For a change to which version serves that nobody asked for by name."""
    message = f"{cause} That applies to requests that name no version. {remedy}"
    return [
        warn(ServiceWarning.DEFAULT_CHANGED, message),
        *as_warnings(changes, "requests that name no version", "Update their callers, or set `production`."),
    ]


def _new_inputs(old: Sequence[Feature], new: Sequence[Feature]) -> list[str]:
    forms = {feature.name: (feature.type, feature.size) for feature in old}
    names = NameIndex(forms)

    def is_satisfied(feature: Feature) -> bool:
        name = names.find(feature.name)
        return name is not None and forms[name] == (feature.type, feature.size)

    return [feature.name for feature in new if not is_satisfied(feature)]


def _compare_outputs(old: Report, new: Report) -> Iterator[str]:
    before, after = _targets(old), _targets(new)
    # As everywhere, a column is the same one in another letter case.
    if set(map(caseless, before)) != set(map(caseless, after)):
        yield f"The target changes from {quote_all(before)} to {quote_all(after)}."
    if _reply(old) != _reply(new):
        yield f"A prediction changes from {_reply(old)} to {_reply(new)}."
    if old.classes and new.classes:
        yield from _compare_classes(list(map(_literal, old.classes)), list(map(_literal, new.classes)))
    positives = [report.options.get("positive") for report in (old, new)]
    if None not in positives and len(set(map(_literal, positives))) > 1:
        yield f"The positive class changes from {' to '.join(_some([_literal(own)]) for own in positives)}."


def _compare_classes(old: Sequence[str], new: Sequence[str]) -> Iterator[str]:
    before, after = set(old), set(new)
    differences = {
        "lose": [label for label in old if label not in after],
        "gain": [label for label in new if label not in before],
    }
    if before != after:
        verbs = [f"{verb} {_some(labels)}" for verb, labels in differences.items() if labels]
        yield f"The classes {' and '.join(verbs)}."
    elif old != new:  # A tensor of probabilities has no keys.
        yield f"The order of the classes changes from {_some(old)} to {_some(new)}."


def _targets(report: Report) -> list[str]:
    return [report.target] if isinstance(report.target, str) else report.target


def _reply(report: Report) -> str:
    if report.classes:
        return "a list of `labels`" if PRESETS[report.type].family.several_targets else "one `label`"
    levels = report.options.get("quantiles")
    return f"a `value` with the `quantiles` {json.dumps(levels)}" if levels else "a `value`"


def _literal(label: object) -> str:
    """As a reply has it, where 1, "1" and true differ."""
    return json.dumps(label, ensure_ascii=False)


def _some(labels: Sequence[str]) -> str:
    more = len(labels) - MOST_SHOWN
    return ", ".join(label[:LONGEST_QUOTE] for label in labels[:MOST_SHOWN]) + (
        f" and {more:,} more" if more > 0 else ""
    )
