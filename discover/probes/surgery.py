"""Surgery: take the old bindings out of a real state, put new ones in, and run on."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from discover.probes.descriptions import ShuffledSymbols
from discover.probes.edits import Edit
from discover.probes.planted import matched_noise, rescaled
from discover.probes.study import Description, Encoder, Score, Study
from discover.subjects.subject import CannotTest, Row, Runnable
from discover.tpr.inputs import Array


@dataclass(frozen=True)
class Steering:
    """How often the output is the right one for the edited input."""

    tpr: Score
    noise: Score  # Of the edit's norm, row by row
    ideal: Score | None  # From the edited input's real states, if the subject can give them


@dataclass(frozen=True)
class Damage:
    """How often the output is still the right one for the original input."""

    no_edit: Score
    tpr: Score
    noise: Score
    sham: Score  # An edit of the same norm, from a TPR of shuffled symbols
    ideal: Score  # From the edited input's real states
    pull: Score  # Towards the edited input's answer: the TPR's, beyond the best of the other three


@dataclass(frozen=True)
class _Batch:
    """Some rows with their real states, and what each is edited into."""

    study: Study[Runnable]
    before: Sequence[Row]
    after: Sequence[Row]
    real: Array

    def change(self, description: Description[Encoder]) -> Array:
        """The new bindings less the old."""
        encoder = self.study.fitted(description)
        return np.asarray(encoder.encode(self.after) - encoder.encode(self.before))

    def edited(self, change: Array, wanted: Sequence[Row]) -> Array:
        return self.study.subject.run(self.real + change, self.after, wanted)

    def disturbed(self, change: Array | float, wanted: Sequence[Row]) -> Array:
        """After a change that stands for no other input, so that the sites stay as they were."""
        return self.study.subject.run(self.real + change, self.before, wanted)

    def ideal(self, wanted: Sequence[Row], error: Array | float = 0.0) -> Array:
        subject = self.study.subject
        return subject.run(subject.states(self.after) + error, self.after, wanted)


def _scores(
    study: Study[Runnable], edits: Sequence[Edit], arms: Callable[[_Batch], list[Array]]
) -> list[Score]:
    """The mean over the edits, for each of the arms that a batch gives."""
    edited = study.scoring(study.test.view([edit.number for edit in edits]))
    edited.check_rows()
    before = edited.test
    after = [edit.after for edit in edits]
    by_batch = [
        arms(_Batch(study, before.rows[batch], after[batch], before.states[batch]))
        for batch in before.batches()
    ]
    return [edited.average(np.concatenate(arm)) for arm in zip(*by_batch, strict=True)]


def changing(study: Study[Runnable], edits: Sequence[Edit]) -> list[Edit]:
    """An edit that leaves the answer as it was would succeed by doing nothing."""
    if not edits:
        return []
    old = study.subject.answers(study.test.rows)
    new = study.subject.answers([edit.after for edit in edits])
    return [edit for edit, answer in zip(edits, new, strict=True) if answer != old[edit.number]]


def steering(
    study: Study[Runnable],
    description: Description[Encoder],
    edits: Sequence[Edit],
    error: Description[Encoder] | None = None,
) -> Steering:
    """With `error`, the ideal's states are off by what that description changes."""
    rng = study.rng("steering")

    def arms(batch: _Batch) -> list[Array]:
        change = batch.change(description)
        try:
            ideal = batch.ideal(batch.after, batch.change(error) if error else 0.0)
        except CannotTest:  # A file of vectors has no state for a row that is not in it.
            ideal = np.full(len(change), np.nan)
        return [
            batch.edited(change, batch.after),
            batch.disturbed(matched_noise(change, rng), batch.after),
            ideal,
        ]

    tpr, noise, ideal = _scores(study, changing(study, edits), arms)
    return Steering(tpr, noise, None if np.isnan(ideal).any() else ideal)


def steered_by(
    study: Study[Runnable],
    description: Description[Encoder],
    edits: Sequence[Edit],
    mask: Callable[[Row, Row], Array] | None = None,
) -> Score:
    """The first arm of `steering` alone. `mask` keeps an edit of a row to some of its sites."""

    def arms(batch: _Batch) -> list[Array]:
        change = batch.change(description)
        if mask:
            change *= np.array(list(map(mask, batch.before, batch.after)))
        return [batch.edited(change, batch.after)]

    (score,) = _scores(study, changing(study, edits), arms)
    return score


def from_real_states(study: Study[Runnable], edits: Sequence[Edit]) -> Score:
    """The last arm of `steering` alone."""
    (score,) = _scores(study, changing(study, edits), lambda batch: [batch.ideal(batch.after)])
    return score


def without_an_edit(study: Study[Runnable], edits: Sequence[Edit]) -> Score:
    """How often the real state gives the edited input's answer all the same."""
    edits = changing(study, edits)
    (score,) = _scores(study, edits, lambda batch: [batch.disturbed(0.0, batch.after)])
    return score


def damage(
    study: Study[Runnable], description: Description[Encoder], edits: Sequence[Edit]
) -> Damage:
    rng = study.rng("damage")

    def arms(batch: _Batch) -> list[Array]:
        change = batch.change(description)
        noise = matched_noise(change, rng)
        # It knows the states' covariance, but nothing of the symbols.
        sham = rescaled(batch.change(ShuffledSymbols(description)), like=change)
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

    ideal, tpr, noise, sham, no_edit, steered, *by_chance = _scores(study, edits, arms)
    pull = steered - np.max(np.array(by_chance), axis=0)
    return Damage(no_edit=no_edit, tpr=tpr, noise=noise, sham=sham, ideal=ideal, pull=pull)
