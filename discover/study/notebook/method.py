"""The notebook's "TPR": a full-rank SVD of each state on its own. The symbols never enter."""

from dataclasses import dataclass

import numpy as np

from discover.runs.arrays import Array


@dataclass(frozen=True)
class Factored:
    states: Array
    roles: Array  # (n, role dim, rank)
    fillers: Array  # (n, rank, filler dim)

    @property
    def split(self) -> str:
        return f"{self.roles.shape[1]}×{self.fillers.shape[2]}"

    def rebuilt(self) -> Array:
        return np.asarray((self.roles @ self.fillers).reshape(self.states.shape))

    def r2(self) -> float:
        """Uncentred, as the notebook has it."""
        return float(
            1 - np.square(self.states - self.rebuilt()).sum() / np.square(self.states).sum()
        )

    def shared(self, swap: bool = False) -> Array:
        """The product of the mean factors, for every input. `swap` is the notebook's surgery."""
        roles = self.roles.mean(0)
        if swap and len(roles) > 1:
            roles[[0, 1]] = roles[[1, 0]]
        return np.tile((roles @ self.fillers.mean(0)).ravel(), (len(self.states), 1))


def factor(states: Array, role_dim: int) -> Factored:
    states = states.astype(np.float32)
    left, sizes, right = np.linalg.svd(
        states.reshape(len(states), role_dim, -1), full_matrices=False
    )
    roots = np.sqrt(sizes)
    return Factored(states, left * roots[:, None, :], roots[:, :, None] * right)


def best_split(states: Array) -> Factored:
    """The first split with the highest R²."""
    width = states.shape[1]
    splits = (factor(states, dim) for dim in range(1, width + 1) if width % dim == 0)
    return max(splits, key=Factored.r2)
