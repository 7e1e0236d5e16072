"""The target: how its cells become the `y` of a block, and what its classes are."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from models.arrays import Array, Mask
from models.design.levels import UNSEEN, Counts, Levels, Value, label_text
from models.errors import ConstantTargetError, InvalidOptionError, InvalidTargetError
from models.names import caseless, quote, quote_all, suggest
from models.options import Label, ModelType
from models.plan import REGRESSIONS, Plan
from models.table import Cells, Coded, CodedLists, ColumnType, as_array, as_flat

_YES = {"1": True, "true": True, "yes": True, "0": False, "false": False, "no": False}


@dataclass(frozen=True)
class Target:
    type: ModelType
    columns: dict[str, ColumnType]
    log: bool = False
    levels: Sequence[Levels] = ()
    """Of each column; none for regression."""
    positives: Sequence[int] = ()
    """For each two-valued column, the level that counts as 1; UNSEEN if training had none that does."""
    separator: str | None = None

    @property
    def is_regression(self) -> bool:
        return self.type in REGRESSIONS

    @property
    def name(self) -> str:
        return next(iter(self.columns))

    @cached_property
    def classes(self) -> list[Label]:
        if self.type == "multilabel" and self.positives:
            return list(self.columns)
        return self.levels[0].labels if self.levels else []

    @cached_property
    def scored_classes(self) -> Sequence[Label | None]:
        """The class of each score."""
        if self.type == "logistic":
            return [self.classes[self.positives[0]]]
        return self.classes or [None]

    @property
    def problems(self) -> int:
        """The rows of `y`."""
        return len(self.classes) if self.type == "multilabel" else 1

    def class_of(self, problem: int, value: int) -> Label:
        """The class, or the label, that a value in a row of `y` speaks of."""
        if self.type == "logistic":
            return self.classes[self.positives[0] if value else 1 - self.positives[0]]
        return self.classes[problem if self.type == "multilabel" else value]

    def encode(self, cells: Mapping[str, Cells]) -> tuple[Array, Mask]:
        """`y` as `[problems, n]`, and the rows whose class training never saw. Missing rows hold anything."""
        first = cells[self.name]
        if self.is_regression:
            values = as_array(first)
            return (np.log(values) if self.log else values)[None], np.zeros(len(values), dtype=bool)
        if self.type == "multilabel" and not self.positives:
            return self._encode_lists(as_lists(first, self.separator))
        codes = np.stack(
            [own.encode(as_flat(cells[name])) for name, own in zip(self.columns, self.levels, strict=True)]
        )
        unseen = codes == UNSEEN
        if self.type == "softmax":
            return codes.astype(float), unseen[0]
        # The value that a constant label column never showed in training is simply its other value.
        unseen &= np.array([len(own) == 2 for own in self.levels])[:, None]
        return (codes == np.array(self.positives)[:, None]).astype(float), unseen.any(axis=0)

    def _encode_lists(self, lists: CodedLists) -> tuple[Array, Mask]:
        """A label that training never saw is ignored, and its row still counts."""
        rows = len(lists.lengths)
        codes, owners = self.levels[0].encode(lists.items), np.repeat(np.arange(rows), lists.lengths)
        y, unseen = np.zeros((len(self.classes), rows)), np.zeros(rows, dtype=bool)
        y[codes[codes >= 0], owners[codes >= 0]] = 1
        unseen[owners[codes == UNSEEN]] = True
        return y, unseen

    def find_class(self, given: Label, option: str) -> int:
        """The index of the class that an option names."""
        keys = [label_text(label) for label in self.classes]
        text = label_text(given)
        matches = [i for i, key in enumerate(keys) if key == text] or [
            i for i, key in enumerate(keys) if _meaning(key) == _meaning(text)
        ]
        if len(matches) != 1:
            advice = suggest(text, keys) or f" The classes are {quote_all(self.classes)}."
            raise InvalidOptionError(
                f"`{option}` names {quote(given)}, which is not a class of the target.{advice}"
            )
        return matches[0]


def _meaning(text: str) -> Value:
    try:
        return float(_YES.get(caseless(text), text))
    except ValueError:
        return caseless(text)


def as_lists(cells: Cells, separator: str | None) -> CodedLists:
    """Lists as they are, or text split at `separator`."""
    if isinstance(cells, CodedLists):
        return cells
    assert isinstance(cells, Coded)
    split = [[item for item in text.split(separator) if item.strip()] for text in cells.levels]
    items = Coded.from_texts([item for group in split for item in group])
    sizes = np.array([*map(len, split), 0])
    lengths = sizes[cells.codes]
    firsts = (np.cumsum(sizes) - sizes)[cells.codes] - (np.cumsum(lengths) - lengths)
    positions = np.repeat(firsts, lengths) + np.arange(lengths.sum())
    return CodedLists(Coded(items.codes[positions], items.levels), lengths, cells.codes < 0)


def holds_lists(plan: Plan) -> bool:
    return plan.targets[0].type == "list" or plan.options.separator is not None


def learn_target(plan: Plan, counts: Mapping[str, Counts]) -> Target:
    options, first = plan.options, plan.targets[0]
    columns = {column.name: column.type for column in plan.targets}
    if plan.is_regression:
        return Target(plan.type, columns, log=first.name in options.log)
    levels = [Levels.learn(counts[name], kind, keep_case=options.keep_case) for name, kind in columns.items()]
    plan.check_classes(len(levels[0]))
    target = Target(plan.type, columns, levels=levels, separator=options.separator)
    if holds_lists(plan):
        if not levels[0]:
            raise ConstantTargetError(
                f"Target {quote(first.name)} has no label in any usable row. Add labels."
            )
        return target
    if all(len(own) == 1 for own in levels):
        raise ConstantTargetError(
            f"Target {quote(first.name)} is {quote(levels[0].labels[0])} in every usable row, so there is nothing "
            "to classify. Add rows of another class or choose another target."
        )
    if plan.type == "softmax":
        return target
    for name, own in zip(columns, levels, strict=True):
        if len(own) > 2:
            raise InvalidTargetError(
                f"A {plan.type} model needs two values in {quote(name)}, which has {quote_all(own.labels)}."
            )
    positives = [_choose_positive(own) for own in levels]
    if options.positive is not None:
        positives = [target.find_class(options.positive, "positive")]
    elif options.threshold_goal and plan.type == "logistic" and None in map(_says_yes, target.classes):
        raise InvalidOptionError(
            "Precision, recall and F1 depend on which class you are looking for. "
            f"Set `positive` to one of {quote_all(target.classes)}."
        )
    return Target(plan.type, columns, levels=levels, positives=positives)


def _says_yes(label: Label) -> bool | None:
    return _YES.get(caseless(label_text(label)))


def _choose_positive(levels: Levels) -> int:
    """The last in sorted order; but `Yes` sorts before `no`, and is plainly the one meant."""
    answers = [_says_yes(label) for label in levels.labels]
    if True in answers and None not in answers:
        return answers.index(True)
    return 1 if len(levels) == 2 else UNSEEN
