"""A bag, a weighted bag and a TPR of word vectors, at one token, from sums over batches of twins.

    a bag           W Σ e(w)
    a weighted bag  W Σ α(role) e(w)
    a TPR           that, plus Σ D(role) e(w), with D shrunk towards 0

A token holds its own word anyway, and a bag of the others beside it is no binding. So at a word's
own token that model takes the weighted bag's place, if it fits better.

Every layer has its own maps, weights and penalties. Two twins are held as their sum and their
difference. Where a swap moves little, the difference is given more weight, in the fit and in the
score alike: a faint use of roles can then be seen, and the bag is still fitted to what is scored.
"""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from discover.runs import arrays
from discover.runs.arrays import Array

STRENGTHS = 10 ** np.arange(-4, 1.6, 0.5)  # As shares of a feature's sum of squares
ROUNDS = 3  # Of fitting the weights and the shared map in turn
# Powers of 4, so that layers can share a decomposition. Past the last, rounding would be heard.
EMPHASES = 4.0 ** np.arange(6)
SUM, DIFFERENCE = 0, 1


class Twins(NamedTuple):
    """Rows less their cells' means, as (2, twins, …): the sums, and the differences."""

    x: Array  # The roles' word vectors, side by side
    y: Array  # The states: (2, twins, layers, width), or without the layers

    def at(self, layer: int) -> "Twins":
        return Twins(self.x, np.ascontiguousarray(self.y[:, :, layer]))


def folded(rows: Array) -> Array:
    """Turn each two rows into their sum and their difference, with the same sum of squares."""
    first, second = rows[::2], rows[1::2]
    return np.asarray(np.stack([first + second, first - second]) * np.float32(0.5**0.5))


def unfolded(twins: Array) -> Array:
    whole, moved = twins * np.float32(0.5**0.5)
    return np.stack([whole + moved, whole - moved], axis=1).reshape(-1, *twins.shape[2:])


@dataclass(frozen=True)
class Bag:
    """One weighted sum of the words, or two side by side."""

    weights: Array  # (sums, roles)
    shared: Array  # (sums × dim, width)

    @property
    def maps(self) -> Array:
        by_sum = self.shared.reshape(len(self.weights), -1)
        return np.asarray((self.weights.T @ by_sum).reshape(-1, self.shared.shape[1]))

    def __call__(self, x: Array) -> Array:
        return np.asarray(_summed(self.weights, x) @ self.shared)


def _summed(weights: Array, x: Array) -> Array:
    sums, roles = weights.shape
    dim = x.shape[-1] // roles
    return np.asarray(
        (weights @ x.reshape(*x.shape[:-1], roles, dim)).reshape(*x.shape[:-1], sums * dim)
    )


@dataclass(frozen=True)
class Nested:
    emphasis: float  # Of the differences' squares
    weighted: Bag
    maps: Array  # The TPR's: (roles × dim, width)

    def tpr(self, x: Array) -> Array:
        return np.asarray(x @ self.maps)

    def loss(self, errors: Array) -> Array:
        """Return each pair of twins' squared error."""
        return np.asarray([1, self.emphasis] @ np.square(errors).sum(2, dtype=float))


@dataclass
class Regression:
    roles: int
    rivals: list[Array]  # The weights of other bags than the weighted one
    gram: Array  # (2, features, features)
    cross: Array  # (2, layers, features, width)
    squares: Array  # (2, layers)
    _axes: dict[float, tuple[Array, Array]] = field(default_factory=dict)  # By emphasis

    @classmethod
    def empty(
        cls, roles: int, rivals: list[Array], features: int, layers: int, width: int
    ) -> "Regression":
        cross = arrays.zeros((2, layers, features, width), "f", in_memory=2**27)
        gram = np.zeros((2, features, features), "f")
        return cls(roles, rivals, gram, cross, np.zeros((2, layers)))

    def add(self, twins: Twins) -> None:
        for half, (x, y) in enumerate(zip(*twins, strict=True)):
            self.gram[half] += x.T @ x
            self.squares[half] += np.einsum("tlw,tlw->l", y, y)
            for layer, cross in enumerate(self.cross[half]):
                cross += x.T @ y[:, layer]

    def emphasis(self, layer: int) -> float:
        """Make the differences about as loud as the sums, unless they are louder."""
        whole, moved = self.squares[:, layer]
        return float(EMPHASES[np.count_nonzero(2 * EMPHASES[:-1] * moved < whole)])

    def bag(self, layer: int, choosing: Twins) -> Bag:
        """Fit the bag whose roles all weigh the same."""
        return _Problem(self, layer, 1.0, choosing).bag(np.ones((1, self.roles), "f"))

    def nested(
        self, layer: int, choosing: Twins, emphasis: float | None = None, eased: float = 1
    ) -> Nested:
        """Fit the weighted bag and the TPR, with the penalties that do best on `choosing`.

        Those are then divided by `eased`.
        """
        emphasis = emphasis or self.emphasis(layer)
        problem = _Problem(self, layer, emphasis, choosing, eased)
        bags = [problem.weighted_bag(), *map(problem.bag, self.rivals)]
        weighted = min(bags, key=lambda bag: float(np.square(problem.y - bag(problem.x)).sum()))
        if self.roles == 1:
            return Nested(emphasis, weighted, weighted.maps)
        if emphasis not in self._axes:
            self._axes[emphasis] = np.linalg.eigh(problem.gram)
        left = problem.cross - problem.gram @ weighted.maps
        own = _ridge(self._axes[emphasis], left, problem.x, problem.y - weighted(problem.x), eased)
        return Nested(emphasis, weighted, weighted.maps + own)


class _Problem:
    """One layer's least squares, with its rows to choose on."""

    def __init__(
        self, sums: Regression, layer: int, emphasis: float, choosing: Twins, eased: float = 1
    ) -> None:
        self.roles, self.eased, loud = sums.roles, eased, np.float32(emphasis)
        self.gram = sums.gram[SUM] + loud * sums.gram[DIFFERENCE]
        self.cross = sums.cross[SUM, layer] + loud * sums.cross[DIFFERENCE, layer]
        self.x, self.y = (np.concatenate([s, math.sqrt(loud) * d]) for s, d in choosing)
        dim = len(self.gram) // self.roles
        self._blocks = self.gram.reshape(self.roles, dim, self.roles, dim).swapaxes(1, 2).copy()
        self._by_role = self.cross.reshape(self.roles, dim, -1)

    def _with(self, weights: Array) -> tuple[Array, Array]:
        gram = np.block(
            [[np.tensordot(np.outer(a, b), self._blocks, 2) for b in weights] for a in weights]
        )
        return gram, np.concatenate(np.tensordot(weights, self._by_role, 1))

    def bag(self, weights: Array) -> Bag:
        gram, cross = self._with(weights)
        return Bag(
            weights,
            _ridge(np.linalg.eigh(gram), cross, _summed(weights, self.x), self.y, self.eased),
        )

    def weighted_bag(self) -> Bag:
        """Start from what the roles' own maps share most, and then refit each half in turn."""
        flat = self._by_role.reshape(self.roles, -1).astype(float)
        weights = np.linalg.eigh(flat @ flat.T)[1][:, -1].astype("f")
        for _ in range(ROUNDS if self.roles > 1 else 0):
            gram, cross = self._with(weights[None])
            ridge = (STRENGTHS[0] * gram.diagonal().mean() + 1e-20) * np.eye(len(gram), dtype="f")
            shared = np.linalg.inv(gram + ridge) @ cross
            shared /= np.abs(shared).max() or 1
            likeness = np.tensordot(self._blocks, shared @ shared.T, 2).astype(float)
            found = np.linalg.lstsq(likeness, flat @ shared.ravel(), rcond=1e-6)[0]
            weights = (found / np.linalg.norm(found)).astype("f") if found.any() else weights
        return self.bag(weights[None])


def _ridge(
    decomposed: tuple[Array, Array], cross: Array, x: Array, y: Array, eased: float
) -> Array:
    """Solve with the penalty under which `x` predicts `y` best. That may be to predict nothing."""
    sizes, axes = decomposed
    along, x = axes.T @ cross, x @ axes
    # The error is a quadratic form in the axes' shrinkage, so no penalty needs a product.
    products = (x.T @ x) * (along @ along.T).astype(float)
    agreement = np.einsum("fw,fw->f", x.T @ y, along, dtype=float)
    strengths = np.append(np.inf, STRENGTHS * (sizes.mean() + 1e-20))
    shrinkages = 1 / (sizes.clip(0) + strengths[:, None])
    errors = np.einsum("sf,sf->s", shrinkages @ products - 2 * agreement, shrinkages)
    best = errors.argmin() if len(x) else len(errors) // 2  # A rare token may have no such rows.
    return np.asarray(
        axes @ (along / (sizes.clip(0) + strengths[best] / eased).astype("f")[:, None])
    )
