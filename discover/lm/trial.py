"""The causal tests of one TPR on some contexts, each beside its baselines and its ideal."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import compress

import numpy as np

from discover.auditor.analyses.edits import Edit
from discover.auditor.analyses.holdout import Encoder, Estimator, Holdout, Score
from discover.auditor.analyses.substitution import accuracy
from discover.auditor.analyses.surgery import steered_by, steering, without_an_edit
from discover.auditor.subject import CannotTest, Row
from discover.lm.contexts import share_words
from discover.lm.model.every_site import EverySite
from discover.lm.token_fits import EveryToken, FitError
from discover.lm.token_schemes import LADDER, Reach
from discover.tpr.inputs import Array

OWN_WORD, BAG, ANSWERS, TABLE = "own word", "bag of words", "answers alone", "pair table"
NO_EDIT, NOISE = "no edit", "noise"


@dataclass(frozen=True)
class Arms:
    """Each has the columns of `EverySite.run`, and a row for each context or each seed."""

    own: Array  # The model itself, on the prompts whose answers are wanted
    tpr: Array
    ideal: Array  # Those prompts' true states, as far off as chance puts the TPR's fit
    rivals: dict[str, Array]

    def means(self) -> "Arms":
        rivals = {name: scores.mean(0) for name, scores in self.rivals.items()}
        return Arms(self.own.mean(0), self.tpr.mean(0), self.ideal.mean(0), rivals)


@dataclass(frozen=True, eq=False)
class Trial:
    holdout: Holdout[EverySite]
    tpr: EveryToken
    more_rivals: dict[str, EveryToken] = field(default_factory=dict)
    # The part of each test state that no fit could learn
    unteachable: Callable[[], Array | float] = float

    @property
    def rivals(self) -> dict[str, EveryToken]:
        return {
            BAG: self.tpr.but(reach=Reach.BAG),
            OWN_WORD: self.tpr.but(reach=Reach.OWN_WORD),
            ANSWERS: EveryToken(self.tpr.sites).but(reach=Reach.ANSWERS),
            **self.more_rivals,
        }

    @cached_property
    def own(self) -> Array:
        subject, test = self.holdout.subject, self.holdout.test
        for batch in test.batches():
            subject.hear(test.rows[batch], test.states[batch])
        return np.asarray(self.holdout.average(subject.own(test.rows)))

    @cached_property
    def substitution(self) -> Arms:
        """Replace the context's states by each estimator's."""
        own = self.own
        rivals = {name: self.accuracy(rival) for name, rival in self.rivals.items()}
        return Arms(own, self.accuracy(self.tpr), self._ideal(), rivals)

    def _ideal(self) -> Array:
        holdout = self.holdout
        error, rows = holdout.fitted(FitError(self.tpr)), holdout.test.rows
        lost = np.broadcast_to(np.float32(self.unteachable()), holdout.test.states.shape)

        def scores(batch: slice) -> Array:
            states = holdout.test.states[batch] + error.encode(rows[batch]) - lost[batch]
            return holdout.subject.run(states, rows[batch], rows[batch])

        return np.asarray(holdout.average_by_batch(scores))

    def accuracy(self, estimator: Estimator[Encoder]) -> Array:
        return np.asarray(accuracy(self.holdout, estimator))

    def ladder(self, classes: dict[str, str]) -> dict[str, Array]:
        """Score each rung, the simplest first. One that repeats an earlier one is left out."""
        known = {self.tpr: self.substitution.tpr}
        known[self.rivals[OWN_WORD]] = self.substitution.rivals[OWN_WORD]
        shared = tuple(classes.items()) if share_words(classes) else ()
        rungs: dict[object, EveryToken] = {}
        for reach in LADDER:
            for rung in (self.tpr.but(reach=reach, classes=its) for its in (shared, ())):
                tokens = tuple(tuple(rung.tokens(row)) for row in self.holdout.test.rows)
                rungs.setdefault(tokens, rung)
        scores = {}
        for rung in rungs.values():
            found: Score = (
                known[rung] if rung in known else accuracy(self.holdout.forgetful(), rung)
            )
            scores[str(rung.account)] = np.asarray(found)
        return scores

    def possible(self, edits: Sequence[Edit]) -> list[Edit]:
        """Keep those that need no binding which the fit never saw."""
        after: list[Row] = [edit.after for edit in edits]
        return list(compress(edits, self.tpr.knows(self.holdout.fit.rows, after)))

    def own_after(self, edits: Sequence[Edit]) -> Array:
        """Score the model itself on the edited contexts."""
        edited = self.holdout.scoring(self.holdout.test.view([edit.number for edit in edits]))
        return np.asarray(edited.average(self.holdout.subject.own([edit.after for edit in edits])))

    def surgery(self, edits: Sequence[Edit], with_no_edit: bool = True) -> Arms:
        """Take each estimator's old bindings out of the real states, and put its new ones in."""
        check_edits(edits)
        holdout, own = self.holdout, self.own_after(edits)
        found = steering(holdout, self.tpr, edits, FitError(self.tpr))
        rivals = {name: steered_by(holdout, rival, edits) for name, rival in self.rivals.items()}
        rivals[NOISE] = found.noise
        if with_no_edit:
            rivals[NO_EDIT] = without_an_edit(holdout, edits)
        arrays = {name: np.asarray(scores) for name, scores in rivals.items()}
        return Arms(own, np.asarray(found.tpr), np.asarray(found.ideal), arrays)


def check_edits(edits: Sequence[Edit]) -> None:
    if len(edits) < 2:
        raise CannotTest(
            f"this edit changes a known answer in {len(edits)} of the held-out contexts. The rows "
            "must show what the new answer is, and the new word in its role. A move needs a free "
            "role, and a row that has the resulting roles and the same unlabelled words"
        )
