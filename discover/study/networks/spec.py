"""Everything that decides a network's weights, as plain values."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class NotebookData:
    """The notebook's fixed draws: one length, no BOS or EOS, the same rows for every seed."""

    letters: int = 8
    length: int = 5
    train_rows: int = 800
    test_rows: int = 200
    # Interleave draws its two strings apart, or cuts a single draw in two.
    draws_per_pair: int = 2


@dataclass(frozen=True)
class VariedData:
    """Distinct sequences of every length up to `max_length`, drawn from the network's seed."""

    letters: int = 8
    max_length: int = 6
    rows: int = 20_000


@dataclass(frozen=True)
class Recipe:
    steps: int
    learning_rate: float
    batch_size: int | None = None  # None is the whole training set.
    weight_decay: float = 0.0
    max_gradient_norm: float | None = None
    one_cycle: bool = False
    checkpoints: tuple[int, ...] = ()  # The weights are also kept after so many steps.
    tries: int = 1  # A network that has not learnt its training rows starts again.


@dataclass(frozen=True)
class Spec:
    architecture: str
    task: str
    width: int
    data: NotebookData | VariedData
    recipe: Recipe
    head_l21: float = 0.0
    seed: int = 0
    embedding: int | None = None  # The width of a symbol's vector, if it is not the network's

    def untrained(self) -> "Spec":
        """The same network with its initial weights."""
        return replace(self, recipe=replace(self.recipe, steps=0, checkpoints=(), tries=1))

    def __str__(self) -> str:
        return f"{self.architecture} of width {self.width} on {self.task}, seed {self.seed}"
