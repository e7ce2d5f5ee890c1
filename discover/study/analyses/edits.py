"""Edits of a network's rows, and what they do to its answers."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np

from discover.auditor.analyses.estimators import ShuffledSymbols
from discover.auditor.analyses.holdout import Encoder, Estimator, Holdout, Score
from discover.auditor.analyses.surgery import (
    Edit,
    EditedBatch,
    after_noise,
    edit_scores,
    from_real_states,
    steered_by,
    unequal_places,
)
from discover.auditor.analyses.synthetic import matched_noise, rescaled
from discover.auditor.subjects import Row, Runnable
from discover.runs.arrays import Array


def every_swap(rows: Sequence[Row]) -> list[Edit]:
    return [
        Edit(number, row.swapped(i, j))
        for number, row in enumerate(rows)
        for i, j in unequal_places(row)
    ]


def neighbours(row: Row, alphabet: Sequence[Hashable]) -> list[Row]:
    """List every row that one swap or one replacement makes of this one."""
    symbols = row.symbols
    replaced = [
        row.with_symbols((*symbols[:place], other, *symbols[place + 1 :]))
        for place, symbol in enumerate(symbols)
        for other in alphabet
        if other != symbol
    ]
    return [*replaced, *(row.swapped(i, j) for i, j in unequal_places(row))]


def replacements(
    rows: Sequence[Row], alphabet: Sequence[Hashable], count: int, rng: np.random.Generator
) -> list[Edit]:
    """In each row, `count` symbols become others of the alphabet."""
    place_in_alphabet = {symbol: place for place, symbol in enumerate(alphabet)}
    edits = []
    for number, row in enumerate(rows):
        symbols = list(row.symbols)
        places = rng.choice(len(symbols), count, replace=False)
        shifts = rng.integers(1, len(alphabet), count)
        for place, shift in zip(places, shifts, strict=True):
            symbols[place] = alphabet[(place_in_alphabet[symbols[place]] + shift) % len(alphabet)]
        edits.append(Edit(number, row.with_symbols(symbols)))
    return edits


@dataclass(frozen=True)
class Damage:
    """How often the output is still the right one for the original input."""

    no_edit: Score
    tpr: Score
    noise: Score
    sham: Score  # An edit of the same norm, from a TPR of shuffled symbols
    ideal: Score  # From the edited input's real states
    pull: Score  # Towards the edited input's answer: the TPR's, beyond the best of the other three


def damage(
    holdout: Holdout[Runnable], estimator: Estimator[Encoder], edits: Sequence[Edit]
) -> Damage:
    rng = holdout.rng("damage")

    def arms(batch: EditedBatch) -> list[Array]:
        change = batch.change(estimator)
        noise = matched_noise(change, rng)
        # It knows the states' covariance, but nothing of the symbols.
        sham = rescaled(batch.change(ShuffledSymbols(estimator)), like=change)
        arms = [
            arm
            for wanted in (batch.before, batch.after)
            for arm in (
                batch.edited(change, wanted),
                batch.disturbed(noise, wanted),
                batch.disturbed(sham, wanted),
                batch.disturbed(0.0, wanted),
            )
        ]
        return [batch.ideal(batch.before), *arms]

    ideal, tpr, noise, sham, no_edit, steered, *by_chance = edit_scores(holdout, edits, arms)
    pull = steered - np.max(np.array(by_chance), axis=0)
    return Damage(no_edit=no_edit, tpr=tpr, noise=noise, sham=sham, ideal=ideal, pull=pull)


@dataclass(frozen=True)
class Steering:
    """How often the output is the right one for the edited input."""

    tpr: Score
    noise: Score  # Of the edit's norm, row by row
    ideal: Score  # From the edited input's real states


def steering(
    holdout: Holdout[Runnable], estimator: Estimator[Encoder], edits: Sequence[Edit]
) -> Steering:
    tpr, noise = steered_by(holdout, estimator, edits), after_noise(holdout, estimator, edits)
    return Steering(tpr, noise, from_real_states(holdout, edits))
