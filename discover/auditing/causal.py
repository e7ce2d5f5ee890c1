"""The audit's measurements through a user's decoder. Each gives named values, one per block."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np

from discover.auditing.study import Study, Symbols, binder
from discover.experiments.controls import matched_noise, swapped
from discover.falsify.plain import plain
from discover.tpr.inputs import Array


def _comparable(output: Any) -> Any:
    """Lists, tuples, arrays and tensors of the same symbols are the same output."""
    output = plain(output)
    if isinstance(output, list):
        return list(map(_comparable, output))
    if isinstance(output, float) and not output.is_integer():
        raise ValueError(
            f"outputs are compared for equality, so they must be labels or symbols, not {output}: "
            "take the argmax in decode"
        )
    return output


@dataclass(frozen=True)
class Decoder:
    decode: Callable[[Array], Any]
    target: Callable[[Any], Any] | None

    def outputs(self, states: Array) -> list[Any]:
        outputs = self.decode(states)
        count = len(outputs) if hasattr(outputs, "__len__") else type(outputs).__name__
        if count != len(states):
            raise ValueError(
                f"decode must return one output per state: got {count} for {len(states)}"
            )
        return list(map(_comparable, outputs))

    def wanted(self, sequences: Sequence[Symbols], real: Array | None) -> list[Any]:
        """The right outputs, or without a target the network's own."""
        if self.target is not None:
            return [_comparable(self.target(list(sequence))) for sequence in sequences]
        assert real is not None
        return self.outputs(real)

    def hits(self, states: Array, wanted: list[Any]) -> Array:
        return np.array(
            [a == b for a, b in zip(self.outputs(states), wanted, strict=True)], dtype=float
        )


def substitution(study: Study, decoder: Decoder) -> dict[str, Any]:
    rows = study.split.test
    average, real = study.averager(rows), study.states(rows)
    wanted = decoder.wanted([study.vectors.sequences[row] for row in rows], real)
    states = {"real states": real, "TPR": study.predicted(study.scheme), **study.controls()}
    return {name: average(decoder.hits(own, wanted)) for name, own in states.items()}


def _swaps(study: Study) -> list[tuple[int, Symbols, int]]:
    """(row, its edit, the row whose roles the edit takes)."""
    edits = []
    for row in study.split.test:
        own = study.vectors.sequences[row]
        if places := [(i, j) for i, j in combinations(range(len(own)), 2) if own[i] != own[j]]:
            edits.append((row, swapped(own, *places[study.rng.integers(len(places))]), row))
    return edits


def _exchanges(study: Study) -> list[tuple[int, Symbols, int]]:
    """Each row becomes another held-out row of its length, whose real state tells its output."""
    sequences, by_length = study.vectors.sequences, defaultdict(list)
    for row in study.rng.permutation(study.split.test):
        by_length[len(sequences[row])].append(row)
    pairs = (pair for own in by_length.values() for pair in zip(own[::2], own[1::2], strict=False))
    return [(row, sequences[other], other) for row, other in pairs]


def surgery(study: Study, decoder: Decoder) -> dict[str, Any]:
    edits = _swaps(study) if decoder.target else _exchanges(study)
    rows, others = (np.array([edit[i] for edit in edits], dtype=int) for i in (0, 2))
    study.averager(rows)  # Stops here if there are too few, before decode meets an empty array.
    bind, real = binder(study.vectors, study.scheme), study.states(rows)
    after = [bind(other, symbols) for _, symbols, other in edits]
    wanted = decoder.wanted([symbols for _, symbols, _ in edits], study.states(others))
    original = decoder.wanted([study.vectors.sequences[row] for row in rows], real)
    # An edit that leaves the answer as it was would succeed by doing nothing.
    counts = study.tpr.knows(after) & [a != b for a, b in zip(wanted, original, strict=True)]
    average = study.averager(rows[counts])
    edited = study.tpr.edit(real, study.pairs(rows), after, unseen="skip")
    noisy = real + matched_noise(edited - real, study.rng)
    return {
        "real states": average(decoder.hits(real, original)[counts]),
        "TPR": average(decoder.hits(edited, wanted)[counts]),
        "noise": average(decoder.hits(noisy, wanted)[counts]),
        "no edit": average(decoder.hits(real, wanted)[counts]),
    }
