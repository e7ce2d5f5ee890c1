"""Surgery: take the old bindings out of a real state, put new ones in, and run on."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from discover.probes.descriptions import ShuffledSymbols
from discover.probes.edits import Edit
from discover.probes.planted import matched_noise, rescaled
from discover.probes.study import Description, Encoder, Score, Study
from discover.subjects.subject import Row, Runnable
from discover.tpr.inputs import Array


@dataclass(frozen=True)
class Steering:
    """How often the output is the right one for the edited input."""

    tpr: Score
    noise: Score  # Of the edit's norm, row by row
    no_edit: Score


@dataclass(frozen=True)
class Damage:
    """How often the output is still the right one for the original input."""

    no_edit: Score
    tpr: Score
    noise: Score
    sham: Score  # An edit of the same norm, from a TPR of shuffled symbols
    pull: Score  # Towards the edited input's answer: the TPR's, beyond the best of the other three


@dataclass(frozen=True)
class Operation:
    """Edits, with the study whose test rows are the rows before them."""

    study: Study[Runnable]
    after: list[Row]

    @classmethod
    def of(cls, study: Study[Runnable], edits: Sequence[Edit]) -> "Operation":
        edited = study.scoring(study.test.take([edit.number for edit in edits]))
        edited.check_rows()
        return cls(edited, [edit.after for edit in edits])

    def change(self, description: Description[Encoder]) -> Array:
        """The new bindings less the old."""
        encoder = self.study.fitted(description)
        return np.asarray(encoder.encode(self.after) - encoder.encode(self.study.test.rows))

    def accuracy(self, change: Array | float, wanted: Sequence[Row]) -> Score:
        before = self.study.test
        return self.study.average(
            self.study.subject.run(before.states + change, before.rows, wanted)
        )


def changing(study: Study[Runnable], edits: Sequence[Edit]) -> list[Edit]:
    """An edit that leaves the answer as it was would succeed by doing nothing."""
    if not edits:
        return []
    old = study.subject.answers(study.test.rows)
    new = study.subject.answers([edit.after for edit in edits])
    return [edit for edit, answer in zip(edits, new, strict=True) if answer != old[edit.number]]


def steering(
    study: Study[Runnable], description: Description[Encoder], edits: Sequence[Edit]
) -> Steering:
    operation = Operation.of(study, changing(study, edits))
    change = operation.change(description)
    return Steering(
        tpr=operation.accuracy(change, operation.after),
        noise=operation.accuracy(matched_noise(change, study.rng), operation.after),
        no_edit=operation.accuracy(0.0, operation.after),
    )


def damage(
    study: Study[Runnable], description: Description[Encoder], edits: Sequence[Edit]
) -> Damage:
    operation = Operation.of(study, edits)
    before = operation.study.test.rows
    change = operation.change(description)
    noise = matched_noise(change, study.rng)
    # It knows the states' covariance, but nothing of the symbols.
    sham = rescaled(operation.change(ShuffledSymbols(description)), like=change)
    by_chance = [operation.accuracy(other, operation.after) for other in (noise, sham)]
    by_chance.append(operation.accuracy(0.0, operation.after))
    return Damage(
        no_edit=operation.accuracy(0.0, before),
        tpr=operation.accuracy(change, before),
        noise=operation.accuracy(noise, before),
        sham=operation.accuracy(sham, before),
        pull=operation.accuracy(change, operation.after) - np.max(np.array(by_chance), axis=0),
    )
