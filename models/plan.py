"""What a fit will be, worked out from the options and the columns' profiles before any row is read."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import comb, prod
from typing import Literal

from models.columns import Columns, choose_features, count_values, refuse_mostly_numbers
from models.errors import (
    ConstantTargetError,
    InvalidOptionError,
    InvalidTargetError,
    InvalidWeightsError,
    TooFewRowsError,
    TooManyClassesError,
    TooManyTermsError,
)
from models.names import count_of, quote, suggest
from models.notices import Notice
from models.options import Limits, ModelType, Options
from models.table import Column

REGRESSIONS: tuple[ModelType, ...] = ("linear", "polynomial", "ridge")
CLASSIFIERS: tuple[ModelType, ...] = ("logistic", "softmax", "multilabel")
HIGHEST_AUTO_DEGREE = 5
COEFFICIENTS_PER_TERM = 10

_ONLY_FOR: dict[str, tuple[ModelType, ...]] = {
    "positive": ("logistic",),
    "threshold": ("logistic", "multilabel"),
    "class_weight": CLASSIFIERS,
    "separator": ("multilabel",),
}


@dataclass(frozen=True)
class Plan:
    options: Options
    """With every column's name as the table spells it."""
    type: ModelType
    targets: Sequence[Column]
    features: Sequence[Column]
    degrees: Sequence[int]
    alpha: float | list[float] | Literal["auto", "1/n"]
    limits: Limits
    notices: Sequence[Notice]

    @property
    def is_regression(self) -> bool:
        return self.type in REGRESSIONS

    @property
    def pairs(self) -> list[tuple[str, str]]:
        return self.options.interactions if isinstance(self.options.interactions, list) else []

    @property
    def searches(self) -> bool:
        return len(self.degrees) > 1 or self.alpha == "auto" or isinstance(self.alpha, list)

    def is_category(self, column: Column) -> bool:
        return column.type in ("text", "boolean") or column.name in self.options.categorical

    def count_terms(self, degree: int, levels: dict[str, int]) -> int:
        """The terms at `degree`, given each category's number of levels."""
        numbers = sum(column.name not in levels and column.type != "vector" for column in self.features)
        powers = comb(numbers + degree, degree) - 1 if self.options.interactions is True else numbers * degree
        pairs = sum(prod(levels.get(name, 1) for name in pair) for pair in self.pairs)
        elements = sum(column.size or 0 for column in self.features if column.type == "vector")
        return self.options.intercept + powers + pairs + elements + sum(levels.values())

    def check_size(self, levels: dict[str, int], outputs: int) -> None:
        terms, most = self.count_terms(self.degrees[0], levels), self.limits.max_terms
        if terms > most or terms * outputs > most * COEFFICIENTS_PER_TERM:
            largest = max(levels, key=levels.__getitem__, default=None)
            blame = largest is not None and levels[largest] > terms / 2
            remedy = (
                f"Exclude {quote(largest)}, or pool its rare levels with `min_level_count`."
                if blame
                else "Lower `degree`, name pairs in `interactions`, or use fewer features."
            )
            raise TooManyTermsError(
                f"The model would have {terms:,} terms and {terms * outputs:,} coefficients; the limits are "
                f"{most:,} and {most * COEFFICIENTS_PER_TERM:,}. {remedy}"
            )

    def check_classes(self, count: int) -> None:
        if count > self.limits.max_classes:
            raise TooManyClassesError(
                f"Target {quote(self.targets[0].name)} has {count:,} classes or labels; the limit is "
                f"{self.limits.max_classes:,}. Merge rare ones, or use `linear` if it is a quantity."
            )


def make_plan(options: Options, columns: Sequence[Column], rows: int, limits: Limits) -> Plan:
    """Resolve the defaults, and raise whatever can be refused without reading the rows."""
    if rows < 2:
        raise TooFewRowsError(
            f"The table has {count_of(rows, 'row')}, and a fit needs at least 2. Add more rows."
        )
    found = Columns(columns)
    options = _spell_as_in_table(options, found)
    names = [options.target] if isinstance(options.target, str) else options.target
    targets = [found.find(name, "target") for name in names]
    model_type = _choose_type(options, targets)
    for target in targets:
        _check_target(options, model_type, target, rows, alone=len(targets) == 1)
    features, notices = choose_features(options, found, rows, names)
    plan = Plan(
        options=options,
        type=model_type,
        targets=targets,
        features=features,
        degrees=_choose_degrees(options, model_type),
        alpha=_choose_alpha(options, model_type, features),
        limits=limits,
        notices=notices,
    )
    _check_options(plan)
    _check_roles(plan, found)
    outputs = len(targets)
    if model_type == "softmax" or targets[0].type == "list":
        outputs = count_values(targets[0], options.keep_case)
    plan.check_classes(outputs)
    # With pooling, only the rows can tell how many levels are left.
    pooled = options.min_level_count > 1
    plan.check_size({c.name: 1 if pooled else c.distinct for c in features if plan.is_category(c)}, outputs)
    return plan


def _spell_as_in_table(options: Options, columns: Columns) -> Options:
    exact: dict[str, object] = {}
    for role in ("target", "features", "exclude", "categorical", "log", "weights", "group"):
        given = getattr(options, role)
        if isinstance(given, str):
            exact[role] = columns.find(given, role).name
        elif given:
            exact[role] = list(dict.fromkeys(columns.find(name, role).name for name in given))
    if isinstance(options.interactions, list):
        pairs = [
            tuple(columns.find(name, "interactions").name for name in pair) for pair in options.interactions
        ]
        exact["interactions"] = list({frozenset(pair): pair for pair in pairs}.values())
    return options.model_copy(update=exact)


def _choose_type(options: Options, targets: Sequence[Column]) -> ModelType:
    first = targets[0]
    if options.type != "auto":
        return options.type
    if len(targets) > 1 or first.type in ("list", "vector") or options.separator:
        return "multilabel"
    if count_values(first, options.keep_case) == 2:
        return "logistic"
    return "linear" if first.type == "number" and first.name not in options.categorical else "softmax"


def _check_target(options: Options, model_type: ModelType, target: Column, rows: int, *, alone: bool) -> None:
    name, values = quote(target.name), count_values(target, options.keep_case)
    if target.missing == rows:
        raise InvalidTargetError(f"Target {name} has no values. Fill it in, or choose another target.")
    if not alone and model_type != "multilabel":
        raise InvalidOptionError(
            f"A {model_type} model has one target. Name one, or use the type `multilabel`."
        )
    if target.name not in options.categorical and not options.separator:
        refuse_mostly_numbers(target, "name the column in `categorical` if it holds classes")
    if target.type in ("date", "vector"):
        raise InvalidTargetError(
            f"Target {name} holds {target.type}s, which can't be predicted. Choose another target, or set its "
            "type to `list` (for labels) or `text` (for classes) with the read option `types`."
        )
    if options.separator and (not alone or target.type != "text"):
        raise InvalidOptionError(
            "`separator` splits one target column of text. Leave it out for this target."
        )
    if model_type == "multilabel" and alone and (target.type == "list" or options.separator):
        return
    if target.type == "list":
        raise InvalidTargetError(
            f"Target {name} holds lists. Make it the only target of a `multilabel` model."
        )
    if values == 1 and alone:
        raise ConstantTargetError(
            f"Target {name} is {quote(target.sample)} in every row, so there is nothing to learn. "
            "Add rows with another value or choose another target."
        )
    if model_type in REGRESSIONS and target.type == "text":
        raise InvalidTargetError(
            f"A {model_type} model predicts a number, but target {name} holds text such as "
            f"{quote(target.sample)}. Use the type `logistic` or `softmax`, or choose another target."
        )
    if model_type in ("logistic", "multilabel") and values > 2:
        other = (
            "`softmax` for classes"
            if model_type == "logistic"
            else "`separator` for several labels in a cell"
        )
        raise InvalidTargetError(
            f"A {model_type} model needs a target with two values, but {name} has {values:,}. "
            f"Use {other}, or `linear` for a quantity."
        )


def _choose_degrees(options: Options, model_type: ModelType) -> Sequence[int]:
    if options.degree == "auto":
        return range(1, HIGHEST_AUTO_DEGREE + 1)
    return [options.degree or (2 if model_type == "polynomial" else 1)]


def _choose_alpha(
    options: Options, model_type: ModelType, features: Sequence[Column]
) -> float | list[float] | Literal["auto", "1/n"]:
    if isinstance(options.alpha, list):
        alphas = sorted(set(options.alpha), reverse=True)
        return alphas if len(alphas) > 1 else alphas[0]
    if options.alpha is not None:
        return options.alpha
    has_vector = any(column.type == "vector" for column in features)
    if model_type == "ridge" or (model_type in CLASSIFIERS and has_vector):
        return "auto"
    return "1/n" if model_type in ("softmax", "multilabel") else 0.0


def _check_options(plan: Plan) -> None:
    options = plan.options
    for name, types in _ONLY_FOR.items():
        if getattr(options, name) is not None and plan.type not in types:
            raise InvalidOptionError(
                f"A {plan.type} model can't use `{name}`. Leave it out, or use the type {' or '.join(types)}."
            )
    if options.loss == "cross_entropy" and plan.is_regression:
        raise InvalidOptionError(
            f"A {plan.type} model's loss is `mse`. Leave `loss` out, or use a classifier."
        )
    if options.learning_rate is not None and options.solver != "gd":
        raise InvalidOptionError(
            "Only the solver `gd` has a `learning_rate`. Set `solver` to `gd`, or leave it out."
        )
    if options.folds == 1:
        raise InvalidOptionError(
            "One fold would leave no rows to train on. Set `folds` to 2 or more, or 0 for none."
        )
    if isinstance(options.threshold, dict) and plan.type == "logistic" and not options.threshold_goal:
        nearest = suggest(next(iter(options.threshold), ""), ["precision", "recall"])
        raise InvalidOptionError(
            f'`threshold` takes one wish, such as {{"precision": 0.9}} or {{"recall": 0.9}}.{nearest}'
        )
    if options.folds == 0 and (plan.searches or options.threshold_goal):
        raise InvalidOptionError(
            "Choosing `alpha`, `degree` or `threshold` needs held-out rows, but `folds` is 0. "
            "Give each as a number, or leave `folds` out."
        )


def _check_roles(plan: Plan, columns: Columns) -> None:
    options = plan.options
    features = {column.name: column for column in plan.features}
    used = features | {column.name: column for column in plan.targets}
    for role, names in (("categorical", options.categorical), ("log", options.log)):
        for name in names:
            if name not in used:
                raise InvalidOptionError(
                    f"`{role}` names {quote(name)}, which is not a feature. Add it to `features`, or leave it out."
                )
    for name in options.categorical:
        if used[name].type in ("date", "vector", "list") or (name not in features and plan.is_regression):
            raise InvalidOptionError(
                f"Column {quote(name)} can't be a category here. Take it out of `categorical`."
            )
    for name in options.log:
        is_quantity = not plan.is_category(used[name]) and (name in features or plan.is_regression)
        if used[name].type != "number" or not is_quantity:
            raise InvalidOptionError(
                f"Column {quote(name)} is not used as a number here. Take it out of `log`."
            )
    for pair in plan.pairs:
        if pair[0] == pair[1] or any(
            name not in features or features[name].type == "vector" for name in pair
        ):
            raise InvalidOptionError(
                f"`interactions` can't pair {quote(pair[0])} with {quote(pair[1])}. Name two different features "
                "that are numbers or categories; `degree` gives squares."
            )
    if options.weights is not None:
        weights = columns.find(options.weights, "weights")
        refuse_mostly_numbers(weights, "choose other weights")
        if weights.type not in ("number", "boolean") or weights in plan.targets:
            raise InvalidWeightsError(
                f"Column {quote(weights.name)} can't be the weights. Name a column of numbers other than the target."
            )
    if options.group is not None and columns.find(options.group, "group").type in ("vector", "list"):
        raise InvalidOptionError(
            f"Column {quote(options.group)} holds lists. Name a plain column as `group`."
        )
