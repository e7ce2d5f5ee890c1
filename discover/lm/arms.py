"""The arms of one causal test by name, each as a call that scores it."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from discover.auditor.analyses.edits import Edit
from discover.auditor.analyses.holdout import Holdout, Score
from discover.auditor.analyses.substitution import accuracy
from discover.auditor.analyses.surgery import from_real_states, steered_by, without_an_edit
from discover.auditor.subject import Row
from discover.lm.model.every_site import EverySite
from discover.lm.prompts import Moved, Prompt
from discover.lm.token_fits import EveryToken
from discover.lm.token_schemes import Reach
from discover.lm.trial import NO_EDIT, Trial, check_edits
from discover.tpr.inputs import Array

Arms = dict[str, Callable[[], Score]]


def substitution_arms(trial: Trial) -> Arms:
    holdout = trial.holdout

    def model() -> Score:
        return holdout.average(holdout.subject.own(holdout.test.rows))

    return {"model": model, "true states": model, **_described(trial, accuracy)}


def edit_arms(trial: Trial, edits: Sequence[Edit]) -> Arms:
    check_edits(edits)
    holdout, model = trial.holdout, partial(trial.own_after, edits)
    is_a_move = isinstance(edits[0].after, Moved)
    own_tokens = partial(_own_tokens, holdout.subject)
    return {
        "model": model,
        # Only a move lays them out otherwise than the model does.
        "true states": partial(from_real_states, holdout, edits) if is_a_move else model,
        NO_EDIT: partial(without_an_edit, holdout, edits),
        "own tokens": partial(steered_by, holdout, trial.tpr, edits, own_tokens),
        **_described(trial, partial(steered_by, edits=edits)),
    }


def _described(trial: Trial, score: Callable[[Holdout[EverySite], EveryToken], Score]) -> Arms:
    """A fit is large, so only the TPR's is kept."""
    rivals = {
        **trial.rivals,
        "neighbour": trial.tpr.but(reach=Reach.NEIGHBOUR),
        "clause": trial.tpr.but(reach=Reach.CLAUSE),
        "word order": trial.tpr.but(hypothesis=None, classes=()),
    }

    def rival(name: str) -> Score:
        return score(trial.holdout.forgetful(), rivals[name])

    arms: Arms = {name: partial(rival, name) for name in rivals}
    return {"tpr": partial(score, trial.holdout, trial.tpr), **arms}


def _own_tokens(subject: EverySite, before: Row, after: Row) -> Array:
    """Mark the sites of the edited words, and of any text between two of them."""
    assert isinstance(before, Prompt)
    assert isinstance(after, Prompt)
    changed = {label.word for label in {*after.labels} - {*before.labels}}
    words = after.moved if isinstance(after, Moved) else changed
    layout, mask = subject.sites.context(after), np.zeros((len(subject.sites.numbers), 1, 1), "f")
    old_places = subject.sites.context(before).places
    for place, home in zip(layout.places, layout.homes, strict=True):
        is_own = place.words - 1 in words and (place.part == "word" or place.words in words)
        # A token that the new word brings along has no real state to keep.
        mask[subject.sites.numbers[home]] = is_own or home not in old_places
    return mask
