"""Edit real states with a fitted TPR, and see what the decoder then says."""

from itertools import combinations
from typing import Any

import numpy as np

from discover.experiments.controls import matched_noise, rescaled, swapped
from discover.experiments.sample import Sample
from discover.networks.network import Network
from discover.networks.tasks import FIRST_LETTER, TASKS, Tokens, spell
from discover.tpr.inputs import Array
from discover.tpr.model import TPR

MAX_ROWS = 600  # Every pair of positions makes up to 15 edits of each.
Edits = list[tuple[int, Tokens]]  # A test row's number, and what it becomes


def _swaps(sample: Sample) -> Edits:
    return [
        (number, swapped(row, i, j))
        for number, row in enumerate(sample.rows[:MAX_ROWS])
        for i, j in combinations(range(len(row)), 2)
        if row[i] != row[j]
    ]


def _replacements(sample: Sample, count: int, length: int | None = None) -> Edits:
    """Each row, or each of one length, with `count` of its letters changed."""
    letters, edits = sample.network.spec.data.letters, []
    for number, row in enumerate(sample.rows):
        if length in (None, len(row)):
            after = np.array(row) - FIRST_LETTER
            after[sample.rng.choice(len(row), count, replace=False)] += sample.rng.integers(
                1, letters, count
            )
            edits.append((number, tuple((after % letters + FIRST_LETTER).tolist())))
    return edits


def _applied(
    sample: Sample, tpr: TPR, edits: Edits
) -> tuple[list[Tokens], list[Tokens], Array, Array]:
    """The rows before and after, the real states, and the edited states."""
    before, after = [sample.rows[number] for number, _ in edits], [row for _, row in edits]
    real = sample.states[[number for number, _ in edits]]
    return before, after, real, tpr.edit(real, before, after, unseen="skip")


def damage(network: Network) -> dict[str, Any]:
    """Accuracy on the original input after swapping two roles, and after noise of that norm."""
    sample = Sample.of(network)
    swaps = _swaps(sample)
    before, after, real, edited = _applied(sample, sample.tpr(), swaps)
    noise = matched_noise(edited - real, sample.rng)
    # An edit of the same length that knows the states' covariance, but nothing of the symbols.
    sham = rescaled(_applied(sample, sample.shuffled_tpr(), swaps)[3] - real, edited - real)
    states = {"unedited": real, "surgery": edited, "noise": real + noise, "sham": real + sham}
    found = {name: sample.accuracy(own, before) for name, own in states.items()}
    swapped_answer = {name: sample.accuracy(own, after) for name, own in states.items()}
    pull = swapped_answer.pop("surgery") - max(swapped_answer.values())
    return found | {"pull towards the swapped answer": pull}


def steering(network: Network) -> dict[str, Any]:
    """How often an edited state gives the right answer for the edited input."""
    sample, answer = Sample.of(network), TASKS[network.spec.task]
    tpr, longest = sample.tpr(), max(map(len, sample.rows))

    def changing(edits: Edits) -> Edits:
        """An edit that leaves the answer as it was would succeed by doing nothing."""
        return [(i, row) for i, row in edits if answer(row) != answer(sample.rows[i])]

    found: dict[str, Any] = {"real states": sample.accuracy(sample.states)}
    for kind, edits in (("swap", _swaps(sample)), ("replace", _replacements(sample, 1))):
        before, after, real, edited = _applied(sample, tpr, changing(edits))
        found[kind] = sample.accuracy(edited, after)
        found[f"{kind}, noise"] = sample.accuracy(
            real + matched_noise(edited - real, sample.rng), after
        )
        # The first edit, whatever came of it: picking a success would be no example.
        shown = before[0], after[0], answer(after[0]), network.outputs(edited[:1])[0]
        found[f"{kind}, example"] = list(map(spell, shown))
    found["by number of edits"] = []
    for count in range(1, longest + 1):
        _, after, _, edited = _applied(sample, tpr, changing(_replacements(sample, count, longest)))
        found["by number of edits"].append(sample.accuracy(edited, after))
    return found
