"""From the options and the columns' profiles to a spec, refusing all that can be refused without the rows."""

from collections.abc import Sequence

from models.errors import (
    ConstantTargetError,
    InvalidOptionError,
    InvalidTargetError,
    InvalidWeightsError,
    TooFewRowsError,
)
from models.evaluation.weighing import Weighing
from models.families.family import Family
from models.families.values import ValueFamily
from models.limits import Limits
from models.names import count_of, quote, tidy
from models.selection.folds import Validation
from models.selection.splits.forward import Forward
from models.selection.splits.grouped import Grouped
from models.selection.splits.split import Split
from models.selection.splits.stratified import Stratified
from models.solvers.solution import SolverSettings
from models.spec.columns import Columns, choose_features, count_values, refuse_mostly_numbers
from models.spec.options import Options
from models.spec.presets import FAMILY_OPTIONS, PRESETS, DefaultAlpha, ModelType, Preset, choose_type
from models.spec.smoothing import resolve_smoothing
from models.spec.spec import Spec
from models.table import Column

HIGHEST_AUTO_DEGREE = 5


def resolve_spec(options: Options, columns: Sequence[Column], rows: int, limits: Limits) -> Spec:
    if rows < 2:
        raise TooFewRowsError(
            f"The table has {count_of(rows, 'row')}, and a fit needs at least 2. Add more rows."
        )
    found = Columns(columns)
    options = _spell_as_in_table(options, found)
    targets, model_type = _find_targets(options, found), resolve_type(options, found)
    preset = PRESETS[model_type]
    if options.l1_ratio is None:
        options = options.model_copy(update={"l1_ratio": preset.l1_ratio})
    settings = {name: getattr(options, name) for name in ("keep_case", *preset.family.options)}
    family = preset.family_for(settings)(
        type=model_type,
        columns={column.name: column.type for column in targets},
        log=targets[0].name in options.log,
        **settings,
    )
    for target in targets:
        _check_target(options, family, target, rows)
    features, notices = choose_features(options, found, rows, family.columns)
    categories = [c for c in features if c.type in ("text", "boolean") or c.name in options.categorical]
    categories = [column for column in categories if column.name not in options.text]
    alpha = _choose_alpha(options, preset, features)
    split = choose_split(options, found) or Stratified(features, targets)
    smoothing = resolve_smoothing(options, family, features, {column.name for column in categories})
    if smoothing:
        preset, alpha = Preset(preset.title, preset.family), 0.0  # Sets aside its degree and penalty.
    spec = Spec(
        smoothing=smoothing,
        family=family,
        weighing=Weighing(options.weights, options.frequency, family.trials),
        offsets=[found.find(name, "offset") for name in family.offsets],
        features=features,
        categories={column.name for column in categories},
        texts=options.text,
        logs={*options.log, *(name for name, log in family.offsets.items() if log)},
        missing=options.missing,
        unseen=options.unseen,
        keep_case=options.keep_case,
        min_level_count=options.min_level_count,
        reference=options.reference,
        intercept=options.intercept,
        degrees=range(1, HIGHEST_AUTO_DEGREE + 1)
        if options.degree == "auto"
        else [options.degree or preset.degree],
        all_products=options.interactions is True,
        pairs=options.interactions if isinstance(options.interactions, list) and not smoothing else [],
        alpha=alpha,
        l1_ratio=options.l1_ratio or 0.0,
        standardize=options.standardize,
        refuses_separation=alpha == 0 and options.alpha is not None,
        validation=Validation(split, options.folds, options.seed, options.frequency),
        robust_errors=options.standard_errors != "classical",
        clusters=_find_clusters(options),
        time=None if options.time is None else found.get(options.time),
        dates=[column for column in columns if column.type == "date"],
        solver=SolverSettings(options.solver, options.max_iter, options.tol, options.learning_rate),
        limits=limits,
        notices=notices,
        options=options.model_dump(mode="json", include=set(Options.model_fields)),
    )
    _check_options(options, spec)
    _check_number_roles(options, spec, found)
    _check_roles(options, spec, found)
    # With pooling, only the rows can tell how many levels are left.
    levels = {column.name: 1 if options.min_level_count > 1 else column.distinct for column in categories}
    spec.check_size(levels, family.count_scores(count_values(targets[0], options.keep_case)))
    return spec


def resolve_type(options: Options, columns: Columns) -> ModelType:
    if options.type != "auto":
        return options.type
    targets = _find_targets(options, columns)
    return choose_type(
        targets,
        count_values(targets[0], options.keep_case),
        separated=options.separator is not None,
        categorical=targets[0] in map(columns.get, options.categorical),
    )


def _find_targets(options: Options, columns: Columns) -> list[Column]:
    names = [options.target] if isinstance(options.target, str) else options.target
    return [columns.find(name, "target") for name in names]


def _spell_as_in_table(options: Options, columns: Columns) -> Options:
    exact: dict[str, object] = {}
    for role in ("target", "features", "exclude", "categorical", "text", "log", "calendar", *options.roles):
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
    if isinstance(options.smooth, list):
        exact["smooth"] = [columns.find(name, "smooth").name for name in options.smooth]
    for role in ("reference", "monotone", "bins"):
        if isinstance(given := getattr(options, role), dict):
            exact[role] = {columns.find(name, role).name: own for name, own in given.items()}
    return options.model_copy(update=exact)


def _check_target(options: Options, family: Family, target: Column, rows: int) -> None:
    name, values, alone = (
        quote(target.name),
        count_values(target, options.keep_case),
        len(family.columns) == 1,
    )
    if target.missing == rows:
        raise InvalidTargetError(f"Target {name} has no values. Fill it in, or choose another target.")
    if not alone and not family.several_targets:
        raise InvalidOptionError(
            f"This {family.type} model has one target. Name one, or use the type `multilabel`."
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
    if target.type == "list" and not family.holds_lists:
        raise InvalidTargetError(
            f"Target {name} holds lists. Make it the only target of a `multilabel` model."
        )
    if values == 1 and alone and not (family.holds_lists or family.offsets or family.trials):
        raise ConstantTargetError(
            f"Target {name} is {quote(target.sample)} in every row, so there is nothing to learn. "
            + (
                "Its spellings differ only in letter case; set `keep_case` to make each a class."
                if len(set(map(tidy, target.values))) > 1
                else "Add rows with another value or choose another target."
            )
        )
    family.check_column(target, values)


def _choose_alpha(options: Options, preset: Preset, features: Sequence[Column]) -> DefaultAlpha | list[float]:
    if isinstance(options.alpha, list):
        alphas = sorted(set(options.alpha), reverse=True)
        return alphas if len(alphas) > 1 else alphas[0]
    if options.alpha is not None:
        return options.alpha
    if options.l1_ratio:  # At a default of 0 it would do nothing, and at 1/n next to nothing.
        return "auto"
    if options.firth:
        return 0.0
    has_vector = any(column.type == "vector" for column in features)
    return (has_vector and preset.alpha_with_vectors) or preset.alpha


def _check_options(options: Options, spec: Spec) -> None:
    family = spec.family
    for name, types in FAMILY_OPTIONS.items():
        if getattr(options, name) is not None and name not in family.options:
            *others, last = types
            raise InvalidOptionError(
                f"This {family.type} model can't use `{name}`. Leave it out, or use the type "
                f"{', '.join(others)}{' or ' * bool(others)}{last}."
            )
    if options.firth:
        _check_firth(options, spec)
    for name, reason in family.refuses.items():
        if getattr(options, name) != Options.model_fields[name].default:
            raise InvalidOptionError(f"The type {family.type} can't use `{name}`: {reason}. Leave it out.")
    if options.learning_rate is not None and options.solver != "gd":
        raise InvalidOptionError(
            "Only the solver `gd` has a `learning_rate`. Set `solver` to `gd`, or leave it out."
        )
    if spec.l1_ratio and spec.alpha != 0 and options.solver == "gd":
        raise InvalidOptionError(
            "The solver `gd` can't reach the exact zeros of a lasso. Leave `solver` out, or set `l1_ratio` to 0."
        )
    if options.folds == 1:
        raise InvalidOptionError(
            "One fold would leave no rows to train on. Set `folds` to 2 or more, or 0 for none."
        )
    if options.folds == 0 and (spec.searches or family.goal):
        raise InvalidOptionError(
            "Choosing `alpha`, `degree` or `threshold` needs held-out rows, but `folds` is 0. "
            "Give each as a number, or leave `folds` out."
        )


def _check_firth(options: Options, spec: Spec) -> None:
    clashes = {
        "alpha": spec.alpha != 0,
        "l1_ratio": bool(options.l1_ratio),
        "class_weight": options.class_weight is not None,
        "loss": options.loss == "mse",
        "solver": options.solver != "auto",
        "max_iter": options.max_iter is not None,
        "tol": options.tol is not None,
    }
    for name, clash in clashes.items():
        if clash:
            raise InvalidOptionError(
                "`firth` is a penalty of its own on the plain likelihood, with its own solver, so it can't go "
                f"with `{name}`. Leave one of the two out."
            )


def _check_roles(options: Options, spec: Spec, columns: Columns) -> None:
    features = {column.name: column for column in spec.features}
    used = features | {column.name: column for column in _find_targets(options, columns)}
    of_quantity = isinstance(spec.family, ValueFamily)
    for role, names in (("categorical", options.categorical), ("log", options.log)):
        for name in names:
            if name not in used:
                raise InvalidOptionError(
                    f"`{role}` names {quote(name)}, which is not a feature. Add it to `features`, or leave it out."
                )
    for name in options.categorical:
        if used[name].type in ("date", "vector", "list") or (
            name not in features and (of_quantity or spec.family.trials)
        ):
            raise InvalidOptionError(
                f"Column {quote(name)} can't be a category here. Take it out of `categorical`."
            )
    if spec.family.log and of_quantity and not spec.family.takes_log:
        raise InvalidOptionError(
            f"This {spec.family.type} model can't take the logarithm of its target. Take it out of `log`."
        )
    for name in options.log:
        is_quantity = name not in options.categorical and (name in features or spec.family.takes_log)
        if used[name].type != "number" or not is_quantity:
            raise InvalidOptionError(
                f"Column {quote(name)} is not used as a number here. Take it out of `log`."
            )
    for pair in spec.smoothing.pairs if spec.smoothing else spec.pairs:
        if pair[0] == pair[1] or any(
            name not in features or features[name].type == "vector" or name in spec.texts for name in pair
        ):
            raise InvalidOptionError(
                f"`interactions` can't pair {quote(pair[0])} with {quote(pair[1])}. Name two different features "
                "that are numbers or categories; `degree` gives squares."
            )
    if options.weights is not None:
        weights = columns.find(options.weights, "weights")
        refuse_mostly_numbers(weights, "choose other weights")
        if weights.type not in ("number", "boolean") or weights.name in spec.family.columns:
            raise InvalidWeightsError(
                f"Column {quote(weights.name)} can't be the weights. Name a column of numbers other than the target."
            )
    for name in options.reference if isinstance(options.reference, dict) else ():
        if name not in spec.categories:
            raise InvalidOptionError(
                f"`reference` names {quote(name)}, which is not a category among the features. "
                "Name it in `categorical` too, or leave it out."
            )


def _check_number_roles(options: Options, spec: Spec, columns: Columns) -> None:
    if options.trials is not None and options.frequency is not None:
        raise InvalidOptionError(
            "`trials` and `frequency` both count observations. Multiply the successes and the trials by the frequency."
        )
    taken = {*spec.family.columns}
    for role in ("frequency", "trials", "exposure", "offset"):
        if (name := options.roles.get(role)) is not None:
            column = columns.find(name, role)
            refuse_mostly_numbers(column, f"choose another `{role}`")
            if (
                column.type != "number"
                or name in taken
                or (column in spec.offsets and column in spec.features)
            ):
                raise InvalidOptionError(
                    f"`{role}` can't be {quote(name)}. Name a column of numbers that has no other part in the model."
                )
            taken.add(name)


def _find_clusters(options: Options) -> Grouped | None:
    if options.standard_errors != "clustered":
        return None
    if options.group is None:
        raise InvalidOptionError("Clustered standard errors need the clusters. Name their column in `group`.")
    return Grouped(options.group, options.keep_case)


def choose_split(options: Options, columns: Columns) -> Split | None:
    if options.group is not None and columns.find(options.group, "group").type in ("vector", "list"):
        raise InvalidOptionError(
            f"Column {quote(options.group)} holds lists. Name a plain column as `group`."
        )
    if options.time is not None:
        time = columns.find(options.time, "time")
        refuse_mostly_numbers(time, "choose another `time`")
        if time.type not in ("date", "number"):
            raise InvalidOptionError(
                f"`time` must name a column of dates or numbers, but {quote(time.name)} is of type {time.type}, with "
                f"cells such as {quote(time.sample)}. Write its dates as 2024-03-31, or choose another column."
            )
        if options.group is not None and options.standard_errors != "clustered":
            raise InvalidOptionError(
                "`time` and `group` would each decide the folds. Keep `time` to predict later rows, "
                "or `group` to predict new groups."
            )
        return Forward(time.name)
    if options.group is None:
        return None
    return Grouped(options.group, options.keep_case)
