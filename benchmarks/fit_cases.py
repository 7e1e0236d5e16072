"""The problems of the fitting benchmark, each with the ways in which the peers can solve it.

A peer starts from the same raw numbers, as one row-major array, and minimises the same objective. Where the
penalty sees standardised features, it standardises them first, with NumPy.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import tabmat
from glum import GeneralizedLinearRegressor, TweedieDistribution
from joblib import Parallel, delayed
from scipy import sparse
from scipy.special import logsumexp
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge, RidgeCV, lasso_path
from sklearn.metrics import mean_pinball_loss, mean_tweedie_deviance
from statsmodels.regression.quantile_regression import QuantReg

from benchmarks.data import ArrayTable, Population
from models.arrays import Array, Integers
from models.table import Coded

Peer = Callable[[float], Array]
"""From a tolerance to `[outputs, 1 + terms]`: each intercept and its slopes, in the table's units."""

ALPHA = 1e-4
SOLVERS = ("lbfgs", "newton-cg", "newton-cholesky")


@dataclass
class Case:
    title: str
    target_ratio: float
    table: ArrayTable
    options: dict[str, Any]
    X: Any
    """The raw terms."""
    units: Array
    """The step in each term that the penalty counts as 1."""
    loss: Callable[[Array], float]
    """The mean, from scores `[rows, outputs]`."""
    peers: dict[str, Peer]
    also: dict[str, tuple[Callable[[], object], float]] = field(default_factory=dict)
    """Named rivals that are timed whether or not they are the fastest, each with its target."""
    l1_ratio: float = 0.0
    alpha: float = 0.0
    """The one that we chose, once we have, for a peer that fits many."""

    def objective(self, coef: Array, alpha: float) -> float:
        slopes = coef[:, 1:] * self.units
        penalty = alpha * (self.l1_ratio * abs(slopes) + (1 - self.l1_ratio) / 2 * slopes**2).sum()
        return self.loss(self.X @ coef[:, 1:].T + coef[:, 0]) + float(penalty)


def least_squares(scale: float) -> Case:
    X, y, table = _regression(scale)

    def ridge(solver: str, tol: float) -> Array:
        return _coefficients(Ridge(0, solver=solver, tol=tol).fit(X, y))

    peers = {f"Ridge({solver})": partial(ridge, solver) for solver in ("cholesky", "lsqr", "sparse_cg")}
    peers["glum"] = lambda tol: _glum(X, y, "normal", 0, tol)
    also = {"LinearRegression": (lambda: LinearRegression().fit(X, y), 8.0)}
    title = f"least squares, {len(y):,} x 50"
    return Case(title, 2.5, table, {"target": "y"}, X, X.std(axis=0), partial(_squared, y), peers, also)


def ridge_search(scale: float) -> Case:
    X, y, table = _regression(scale)
    alphas = np.logspace(-8, 1, 50)
    options = {"target": "y", "type": "ridge", "alpha": alphas.tolist(), "folds": "auto"}
    also = {"RidgeCV": (lambda: RidgeCV(alphas * len(y)).fit(_standardise(X)[0], y), 30.0)}
    title = f"ridge from 50 alphas, {len(y):,} x 50"
    return Case(title, 30, table, options, X, X.std(axis=0), partial(_squared, y), {}, also)


def ridge_at(case: Case, alpha: float) -> Array:
    """The peer's coefficients at the alpha that we chose."""
    y = case.table.read(["y"], 0, case.table.rows)["y"]
    return _on_standard(case.X, lambda Z: _coefficients(Ridge(alpha * len(Z)).fit(Z, y)))


def lasso(scale: float) -> Case:
    """A tenth of the features matter. The peer only walks the path, while we also validate it to choose alpha."""
    population = Population(500)
    X, _ = population.draw(int(100_000 * scale))
    Z = _standardise(X)[0]
    y = Z[:, ::10] @ population.random.normal(size=50) / 50**0.5 + population.random.normal(size=len(X))
    alphas = abs(Z.T @ (y - y.mean())).max() / len(y) * np.geomspace(1, 1e-3, 100)

    def walk(Z: Array, tol: float) -> Array:
        return lasso_path(Z, y - y.mean(), alphas=alphas, precompute=True, tol=tol, max_iter=100_000)[1]

    def peer(tol: float) -> Array:
        def at_chosen(Z: Array) -> Array:
            return np.append(y.mean(), walk(Z, tol)[:, abs(alphas - case.alpha).argmin()])[None]

        return _on_standard(X, at_chosen)

    options = {"target": "y", "type": "lasso", "alpha": alphas.tolist(), "folds": "auto"}
    title = f"lasso path of 100 alphas, {len(y):,} x 500"
    peers = {"lasso_path": peer}
    case = Case(title, 1, _table(X, y=y), options, X, X.std(axis=0), partial(_squared, y), peers, l1_ratio=1)
    return case


def logistic(scale: float) -> Case:
    population = Population(50)
    X, scores = population.draw(int(1_000_000 * scale))
    y = population.labels(scores)
    peers = _standardising(X, _sklearn_peers(y[:, 0]))
    peers["glum"] = lambda tol: _glum(X, y[:, 0], "binomial", ALPHA, tol)
    options = {"target": "y", "alpha": ALPHA}
    title = f"logistic, {len(y):,} x 50"
    return Case(title, 4, _table(X, y=y[:, 0]), options, X, X.std(axis=0), partial(_binary, y), peers)


def softmax(scale: float) -> Case:
    population = Population(50, 10)
    X, scores = population.draw(int(200_000 * scale))
    y = population.classes(scores)
    options = {"target": "y", "type": "softmax", "alpha": ALPHA}
    peers = _standardising(X, _sklearn_peers(y))
    title = f"softmax, {len(y):,} x 50, 10 classes"
    return Case(title, 4, _table(X, y=y), options, X, X.std(axis=0), partial(_multinomial, y), peers)


def embeddings(scale: float) -> Case:
    """Unit vectors, whose spread falls away along rotated axes, as a network's do."""
    population = Population(384, 10)
    random, rows = population.random, int(50_000 * scale)
    axes = np.linalg.qr(random.normal(size=(384, 384)))[0] / np.sqrt(np.arange(1, 385))[:, None]
    X = (random.normal(size=(rows, 384)) + 0.5 * random.normal(size=384)) @ axes
    X /= np.linalg.norm(X, axis=1, keepdims=True)
    y = population.classes(3 * (X - X.mean(axis=0)) @ random.normal(size=(384, 10)))
    options = {"target": "y", "type": "softmax", "alpha": 1 / rows}
    # Exact Newton would need Hessians of 3,850 by 3,850.
    peers = {name: partial(peer, X) for name, peer in _sklearn_peers(y, 1 / rows, SOLVERS[:2]).items()}
    table = ArrayTable({"embedding": X, "y": y})
    title = f"softmax on embeddings, {rows:,} x 384, 10 classes"
    return Case(title, 3, table, options, X, np.ones(384), partial(_multinomial, y), peers)


def multilabel(scale: float) -> Case:
    population = Population(50, 10)
    X, scores = population.draw(int(200_000 * scale))
    y = population.labels(scores)
    labels = {f"y{k}": np.ascontiguousarray(y[:, k]) for k in range(10)}

    def two_at_once(one: Callable[[Array, Array, float], Array], Z: Array, tol: float) -> Array:
        return np.vstack(Parallel(2)(delayed(one)(Z, own, tol) for own in labels.values()))

    each = {f"LogisticRegression({solver})": partial(_sklearn, solver, ALPHA) for solver in SOLVERS}
    each["glum"] = lambda Z, own, tol: _glum(Z, own, "binomial", ALPHA, tol)
    peers = _standardising(X, {name: partial(two_at_once, one) for name, one in each.items()})
    options = {"target": list(labels), "alpha": ALPHA}
    title = f"multi-label, {len(y):,} x 50, 10 labels"
    return Case(title, 8, _table(X, **labels), options, X, X.std(axis=0), partial(_binary, y), peers)


def categories(scale: float) -> Case:
    """Levels are as uneven as words are, and the peers get them as codes too."""
    population = Population(10)
    random, rows, levels = population.random, int(1_000_000 * scale), 2_000
    X, scores = population.draw(rows)
    codes = _draw_levels(random, rows, levels)
    y = population.labels(scores + random.normal(size=(levels, 1))[codes])

    def split(Z: Array, tol: float) -> Array:
        matrix = tabmat.SplitMatrix([tabmat.DenseMatrix(Z), tabmat.CategoricalMatrix(codes)])
        return _glum(matrix, y[:, 0], "binomial", ALPHA, tol, scale_predictors=False)

    def one_hot(peer: Callable[[Any, float], Array], Z: Array, tol: float) -> Array:
        return peer(_with_indicators(Z, codes), tol)

    each = {name: partial(one_hot, peer) for name, peer in _sklearn_peers(y[:, 0]).items()}
    table = _table(X, place=Coded(codes, [f"{level:04}" for level in range(levels)]), y=y[:, 0])
    return Case(
        f"logistic, {rows:,} x 10 and 2,000 levels",
        8,
        table,
        {"target": "y", "alpha": ALPHA},
        _with_indicators(X, codes),
        np.append(X.std(axis=0), np.ones(levels)),
        partial(_binary, y),
        _standardising(X, {**each, "glum": split}),
    )


def poisson(scale: float) -> Case:
    return _log_link(scale, "Poisson", 1, {"type": "poisson"})


def tweedie(scale: float) -> Case:
    return _log_link(scale, "Tweedie", 1.5, {"type": "tweedie", "power": 1.5})


def median(scale: float) -> Case:
    population = Population(20)
    X, scores = population.draw(int(100_000 * scale))
    y = population.values(scores)

    def peer(tol: float) -> Array:
        return QuantReg(y, np.column_stack([np.ones(len(y)), X])).fit(0.5, p_tol=tol).params[None]

    def loss(scores: Array) -> float:
        return mean_pinball_loss(y, scores[:, 0])

    options = {"target": "y", "type": "quantile", "quantiles": [0.5]}
    return Case(
        f"median, {len(y):,} x 20", 5, _table(X, y=y), options, X, X.std(axis=0), loss, {"QuantReg": peer}
    )


CASES = [
    least_squares,
    ridge_search,
    lasso,
    logistic,
    softmax,
    embeddings,
    multilabel,
    categories,
    poisson,
    tweedie,
    median,
]


def _log_link(scale: float, title: str, power: float, options: dict[str, Any]) -> Case:
    """About half the rows have no claim. A Tweedie target is the sum of a gamma cost for each."""
    population = Population(50)
    random, rows, levels = population.random, int(1_000_000 * scale), 500
    X, scores = population.draw(rows)
    codes = _draw_levels(random, rows, levels)
    mean = np.exp((scores[:, 0] + random.normal(size=levels)[codes]) / 3 - 0.5)
    y = (
        random.poisson(mean).astype(float)
        if power == 1
        else random.gamma(random.poisson(mean**0.5), mean**0.5)
    )

    def split(Z: Array, tol: float) -> Array:
        matrix = tabmat.SplitMatrix([tabmat.DenseMatrix(Z), tabmat.CategoricalMatrix(codes)])
        return _glum(matrix, y, TweedieDistribution(power), ALPHA, tol, scale_predictors=False)

    return Case(
        f"{title}, {rows:,} x 50 and 500 levels",
        5,
        _table(X, place=Coded(codes, [f"{level:03}" for level in range(levels)]), y=y),
        {"target": "y", "alpha": ALPHA, **options},
        _with_indicators(X, codes),
        np.append(X.std(axis=0), np.ones(levels)),
        lambda scores: mean_tweedie_deviance(y, np.exp(scores[:, 0]), power=power) / 2,
        _standardising(X, {"glum": split}),
    )


def _draw_levels(random: np.random.Generator, rows: int, levels: int) -> Integers:
    shares = 1 / np.arange(10, levels + 10)
    codes = random.choice(levels, rows, p=shares / shares.sum()).astype(np.int32)
    codes[:levels] = np.arange(levels)
    return codes


def _with_indicators(numbers: Array, codes: Integers) -> Any:
    indicators = sparse.csr_array((np.ones(len(codes)), codes, np.arange(len(codes) + 1, dtype=np.int32)))
    return sparse.hstack([sparse.csr_array(numbers), indicators], format="csr")


def _regression(scale: float) -> tuple[Array, Array, ArrayTable]:
    population = Population(50)
    X, scores = population.draw(int(1_000_000 * scale))
    y = population.values(scores)
    return X, y, _table(X, y=y)


def _table(X: Array, **others: Array | Coded) -> ArrayTable:
    return ArrayTable({f"x{j}": column for j, column in enumerate(X.T.copy())} | others)


def _sklearn_peers(
    y: Array, alpha: float = ALPHA, solvers: tuple[str, ...] = SOLVERS
) -> dict[str, Callable[[Any, float], Array]]:
    return {
        f"LogisticRegression({solver})": lambda Z, tol, solver=solver: _sklearn(solver, alpha, Z, y, tol)
        for solver in solvers
    }


def _sklearn(solver: str, alpha: float, Z: Any, y: Array, tol: float) -> Array:
    model = LogisticRegression(C=1 / (alpha * len(y)), solver=solver, tol=tol, max_iter=5_000)
    return _coefficients(model.fit(Z, y))


def _glum(X: Any, y: Array, family: Any, alpha: float, tol: float, scale_predictors: bool = True) -> Array:
    model = GeneralizedLinearRegressor(
        family=family, alpha=alpha, l1_ratio=0, gradient_tol=tol, scale_predictors=scale_predictors
    )
    return _coefficients(model.fit(X, y))


def _coefficients(model: Any) -> Array:
    return np.column_stack([np.atleast_1d(model.intercept_), np.atleast_2d(model.coef_)])


def _standardising(X: Array, peers: dict[str, Callable[[Array, float], Array]]) -> dict[str, Peer]:
    return {
        name: lambda tol, peer=peer: _on_standard(X, lambda Z: peer(Z, tol)) for name, peer in peers.items()
    }


def _standardise(X: Array) -> tuple[Array, Array, Array]:
    mean = np.ones(len(X)) @ X / len(X)
    Z = X - mean
    deviation = np.sqrt(np.einsum("ij,ij->j", Z, Z) / len(Z))
    Z *= 1 / deviation
    return Z, mean, deviation


def _on_standard(X: Array, fit: Callable[[Array], Array]) -> Array:
    Z, mean, deviation = _standardise(X)
    coef, numbers = fit(Z), slice(1, 1 + len(mean))
    coef[:, numbers] /= deviation
    coef[:, 0] -= coef[:, numbers] @ mean
    return coef


def _squared(y: Array, scores: Array) -> float:
    return float(((scores[:, 0] - y) ** 2).mean() / 2)


def _binary(y: Array, scores: Array) -> float:
    return float((np.logaddexp(0, scores) - y * scores).mean(axis=0).sum())


def _multinomial(y: Array, scores: Array) -> float:
    return float((logsumexp(scores, axis=1) - scores[np.arange(len(y)), y.astype(int)]).mean())
