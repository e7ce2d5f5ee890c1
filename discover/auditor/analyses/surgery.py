"""Surgery: take the old bindings out of a real state, put new ones in, and run on."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from discover.auditor.analyses.edits import Edit
from discover.auditor.analyses.holdout import Encoder, Estimator, Holdout, Score
from discover.auditor.analyses.synthetic import matched_noise
from discover.auditor.subject import CannotTest, Row, Runnable
from discover.tpr.inputs import Array


@dataclass(frozen=True)
class Steering:
    """How often the output is the right one for the edited input."""

    tpr: Score
    noise: Score  # Of the edit's norm, row by row
    ideal: Score | None  # From the edited input's real states, if the subject can give them


@dataclass(frozen=True)
class EditedBatch:
    """Some rows with their real states, and what each is edited into."""

    holdout: Holdout[Runnable]
    before: Sequence[Row]
    after: Sequence[Row]
    real: Array

    def change(self, estimator: Estimator[Encoder]) -> Array:
        """The new bindings less the old."""
        encoder = self.holdout.fitted(estimator)
        return np.asarray(encoder.encode(self.after) - encoder.encode(self.before))

    def edited(self, change: Array, wanted: Sequence[Row]) -> Array:
        return self.holdout.subject.run(self.real + change, self.after, wanted)

    def disturbed(self, change: Array | float, wanted: Sequence[Row]) -> Array:
        """After a change that stands for no other input, so that the sites stay as they were."""
        return self.holdout.subject.run(self.real + change, self.before, wanted)

    def ideal(self, wanted: Sequence[Row], error: Array | float = 0.0) -> Array:
        subject = self.holdout.subject
        return subject.run(subject.states(self.after) + error, self.after, wanted)


def edit_scores(
    holdout: Holdout[Runnable], edits: Sequence[Edit], arms: Callable[[EditedBatch], list[Array]]
) -> list[Score]:
    """The mean over the edits, for each of the arms that a batch gives."""
    edited = holdout.scoring(holdout.test.view([edit.number for edit in edits]))
    edited.check_rows()
    before = edited.test
    after = [edit.after for edit in edits]
    by_batch = [
        arms(EditedBatch(holdout, before.rows[batch], after[batch], before.states[batch]))
        for batch in before.batches()
    ]
    return [edited.average(np.concatenate(arm)) for arm in zip(*by_batch, strict=True)]


def changing(holdout: Holdout[Runnable], edits: Sequence[Edit]) -> list[Edit]:
    """An edit that leaves the answer as it was would succeed by doing nothing."""
    if not edits:
        return []
    old = holdout.subject.answers(holdout.test.rows)
    new = holdout.subject.answers([edit.after for edit in edits])
    return [edit for edit, answer in zip(edits, new, strict=True) if answer != old[edit.number]]


def steering(
    holdout: Holdout[Runnable],
    estimator: Estimator[Encoder],
    edits: Sequence[Edit],
    error: Estimator[Encoder] | None = None,
) -> Steering:
    """With `error`, the ideal's states are off by what that estimator changes."""
    rng = holdout.rng("steering")

    def arms(batch: EditedBatch) -> list[Array]:
        change = batch.change(estimator)
        try:
            ideal = batch.ideal(batch.after, batch.change(error) if error else 0.0)
        except CannotTest:  # A file of vectors has no state for a row that is not in it.
            ideal = np.full(len(change), np.nan)
        return [
            batch.edited(change, batch.after),
            batch.disturbed(matched_noise(change, rng), batch.after),
            ideal,
        ]

    tpr, noise, ideal = edit_scores(holdout, changing(holdout, edits), arms)
    return Steering(tpr, noise, None if np.isnan(ideal).any() else ideal)


def steered_by(
    holdout: Holdout[Runnable],
    estimator: Estimator[Encoder],
    edits: Sequence[Edit],
    mask: Callable[[Row, Row], Array] | None = None,
) -> Score:
    """The first arm of `steering` alone. `mask` keeps an edit of a row to some of its sites."""

    def arms(batch: EditedBatch) -> list[Array]:
        change = batch.change(estimator)
        if mask:
            change *= np.array(list(map(mask, batch.before, batch.after)))
        return [batch.edited(change, batch.after)]

    (score,) = edit_scores(holdout, changing(holdout, edits), arms)
    return score


def from_real_states(holdout: Holdout[Runnable], edits: Sequence[Edit]) -> Score:
    """The last arm of `steering` alone."""
    (score,) = edit_scores(
        holdout, changing(holdout, edits), lambda batch: [batch.ideal(batch.after)]
    )
    return score


def without_an_edit(holdout: Holdout[Runnable], edits: Sequence[Edit]) -> Score:
    """How often the real state gives the edited input's answer all the same."""
    edits = changing(holdout, edits)
    (score,) = edit_scores(holdout, edits, lambda batch: [batch.disturbed(0.0, batch.after)])
    return score
