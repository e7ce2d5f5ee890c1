"""The causal tests of one TPR on some contexts, each beside its rivals and its ideal."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import compress

import numpy as np

from discover.language.contexts import share_words
from discover.language.descriptions import LADDER, Reach
from discover.language.token_fits import EveryToken, FitError
from discover.probes.edits import Edit
from discover.probes.study import Description, Encoder, Score, Study
from discover.probes.substitution import accuracy
from discover.probes.surgery import steered_by, steering, without_an_edit
from discover.subjects.every_site import EverySite
from discover.subjects.subject import CannotTest, Row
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
    study: Study[EverySite]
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
        subject, test = self.study.subject, self.study.test
        for batch in test.batches():
            subject.hear(test.rows[batch], test.states[batch])
        return np.asarray(self.study.average(subject.own(test.rows)))

    @cached_property
    def substitution(self) -> Arms:
        """Replace the context's states by each description's."""
        own = self.own
        rivals = {name: self.accuracy(rival) for name, rival in self.rivals.items()}
        return Arms(own, self.accuracy(self.tpr), self._ideal(), rivals)

    def _ideal(self) -> Array:
        study = self.study
        error, rows = study.fitted(FitError(self.tpr)), study.test.rows
        lost = np.broadcast_to(np.float32(self.unteachable()), study.test.states.shape)

        def scores(batch: slice) -> Array:
            states = study.test.states[batch] + error.encode(rows[batch]) - lost[batch]
            return study.subject.run(states, rows[batch], rows[batch])

        return np.asarray(study.average_by_batch(scores))

    def accuracy(self, description: Description[Encoder]) -> Array:
        return np.asarray(accuracy(self.study, description))

    def ladder(self, classes: dict[str, str]) -> dict[str, Array]:
        """Score each rung, the simplest first. One that repeats an earlier one is left out."""
        known = {self.tpr: self.substitution.tpr}
        known[self.rivals[OWN_WORD]] = self.substitution.rivals[OWN_WORD]
        shared = tuple(classes.items()) if share_words(classes) else ()
        rungs: dict[object, EveryToken] = {}
        for reach in LADDER:
            for rung in (self.tpr.but(reach=reach, classes=its) for its in (shared, ())):
                tokens = tuple(tuple(rung.tokens(row)) for row in self.study.test.rows)
                rungs.setdefault(tokens, rung)
        scores = {}
        for rung in rungs.values():
            found: Score = known[rung] if rung in known else accuracy(self.study.forgetful(), rung)
            scores[str(rung.account)] = np.asarray(found)
        return scores

    def possible(self, edits: Sequence[Edit]) -> list[Edit]:
        """Keep those that need no binding which the fit never saw."""
        after: list[Row] = [edit.after for edit in edits]
        return list(compress(edits, self.tpr.knows(self.study.fit.rows, after)))

    def own_after(self, edits: Sequence[Edit]) -> Array:
        """Score the model itself on the edited contexts."""
        edited = self.study.scoring(self.study.test.view([edit.number for edit in edits]))
        return np.asarray(edited.average(self.study.subject.own([edit.after for edit in edits])))

    def surgery(self, edits: Sequence[Edit], with_no_edit: bool = True) -> Arms:
        """Take each description's old bindings out of the real states, and put its new ones in."""
        check_edits(edits)
        study, own = self.study, self.own_after(edits)
        found = steering(study, self.tpr, edits, FitError(self.tpr))
        rivals = {name: steered_by(study, rival, edits) for name, rival in self.rivals.items()}
        rivals[NOISE] = found.noise
        if with_no_edit:
            rivals[NO_EDIT] = without_an_edit(study, edits)
        arrays = {name: np.asarray(scores) for name, scores in rivals.items()}
        return Arms(own, np.asarray(found.tpr), np.asarray(found.ideal), arrays)


def check_edits(edits: Sequence[Edit]) -> None:
    if len(edits) < 2:
        raise CannotTest(
            f"this edit changes a known answer in {len(edits)} of the held-out contexts. The rows "
            "must show what the new answer is, and the new word in its role. A move needs a free "
            "role, and a row that has the resulting roles and the same unlabelled words"
        )
