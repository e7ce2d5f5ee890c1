"""One causal test on a set of held-out contexts: substitution, or one edit.

An *arm* is one way to make the context's states: from the model itself, from the TPR, or from a
baseline. Every arm is scored on the same contexts, by the model's answers to their questions.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import product

import numpy as np

from discover.auditor.analyses.holdout import Holdout, Score
from discover.auditor.analyses.scores import accuracy, accuracy_by_batch
from discover.auditor.analyses.surgery import (
    Edit,
    after_noise,
    from_real_states,
    steered_by,
    without_an_edit,
)
from discover.auditor.subjects import Row
from discover.lm.contexts import share_words
from discover.lm.model.every_site import EverySite
from discover.lm.prompts import Moved, Prompt, Task
from discover.lm.token_fits import EveryToken, FitError
from discover.lm.token_schemes import NESTED, Reach
from discover.runs.arrays import Array

MODEL, TRUE_STATES, TPR_ARM, OWN_TOKENS = "model", "true states", "tpr", "own tokens"
BAG_ARM, OWN_WORD, ANSWERS, TABLE = "bag of words", "own word", "answers alone", "pair table"
NO_EDIT, NOISE = "no edit", "noise"
BAG_ALONE, WEIGHTED_BAG = "bag alone", "weighted bag"
IDEAL = "ideal"  # The true states, plus the sampling error of the TPR's fit
ACCURACY_MARGIN = 0.1


def least_accuracy(task: Task) -> Array:
    """Return what a model must beat, to count as able to do the task."""
    return np.asarray(np.maximum(0.5, task.guessing + ACCURACY_MARGIN))


@dataclass(frozen=True, eq=False)
class Trial:
    holdout: Holdout[EverySite]
    tpr: EveryToken
    edits: Sequence[Edit] = ()  # Without any, the states are replaced whole.
    # With withheld pairs: the TPR without shared roles, and the states' part that comes from
    # pairs which no other place could teach
    pair_table: EveryToken | None = None
    unlearnable: Callable[[], Array | float] = lambda: 0.0
    _scores: dict[str, Array] = field(default_factory=dict, init=False)

    @cached_property
    def baselines(self) -> dict[str, EveryToken]:
        found = {
            BAG_ARM: self.tpr.but(reach=Reach.BAG),
            BAG_ALONE: self.tpr.but(reach=Reach.BAG_ALONE),
            OWN_WORD: self.tpr.but(reach=Reach.OWN_WORD),
            ANSWERS: EveryToken(self.tpr.sites).but(reach=Reach.ANSWERS),
            "neighbour": self.tpr.but(reach=Reach.NEIGHBOUR),
            "clause": self.tpr.but(reach=Reach.CLAUSE),
            "word order": self.tpr.but(hypothesis=None, classes=()),
        }
        return found | {TABLE: self.pair_table} if self.pair_table else found

    @property
    def arms(self) -> dict[str, Callable[[], Score]]:
        """Return, for each arm's name, the call that scores it."""
        holdout, edits = self.holdout, self.edits
        arms: dict[str, Callable[[], Score]] = {MODEL: self._model, TRUE_STATES: self._model}
        for name, estimator in ({TPR_ARM: self.tpr} | self.baselines).items():
            arms[name] = partial(self._estimated, estimator)
        if not edits:
            return arms | {IDEAL: self._ideal_substitution}
        if isinstance(edits[0].after, Moved):  # It lays them out otherwise than the model does.
            arms[TRUE_STATES] = partial(from_real_states, holdout, edits)
        return arms | {
            NO_EDIT: partial(without_an_edit, holdout, edits),
            OWN_TOKENS: partial(steered_by, holdout, self.tpr, edits, self._own_tokens),
            NOISE: partial(after_noise, holdout, self.tpr, edits),
            IDEAL: partial(from_real_states, holdout, edits, FitError(self.tpr)),
        }

    def scores(self, arm: str) -> Array:
        """Return the columns of `EverySite.run`, with a row for each context."""
        if arm not in self._scores:
            self._scores[arm] = np.asarray(self.arms[arm]())
        return self._scores[arm]

    def compared(self) -> dict[str, Array]:
        """Score the arms that a claim compares."""
        names = MODEL, TPR_ARM, IDEAL, BAG_ALONE, OWN_WORD, ANSWERS, TABLE, NOISE, NO_EDIT
        return {name: self.scores(name) for name in names if name in self.arms}

    def nested_models(self, classes: Mapping[str, str]) -> dict[str, Array]:
        """Score TPRs whose tokens know more and more, but none that repeats a simpler one."""
        shared = tuple(classes.items()) if share_words(classes) else ()
        nested: dict[object, EveryToken] = {}
        for reach, its_classes in product(NESTED, (shared, ())):
            tpr = self.tpr.but(reach=reach, classes=its_classes)
            nested.setdefault(tuple(tuple(tpr.tokens(row)) for row in self.holdout.test.rows), tpr)
        arm_of = {self.tpr: TPR_ARM, self.baselines[OWN_WORD]: OWN_WORD}
        scores = {}
        for tpr in nested.values():
            if tpr in arm_of:
                scores[str(tpr.scheme)] = self.scores(arm_of[tpr])
            else:
                scores[str(tpr.scheme)] = np.asarray(self._estimated(tpr))
                self.holdout.forget(tpr)
        return scores

    def _estimated(self, estimator: EveryToken) -> Score:
        if self.edits:
            return steered_by(self.holdout, estimator, self.edits)
        return accuracy(self.holdout, estimator)

    def _model(self) -> Score:
        """Score the model itself, on the text whose answers are wanted."""
        holdout, wanted = self.holdout, self.holdout.test.rows
        if self.edits:
            holdout = holdout.scoring(holdout.test.view([edit.number for edit in self.edits]))
            wanted = [edit.after for edit in self.edits]
        return holdout.average(holdout.subject.own(wanted))

    def _ideal_substitution(self) -> Score:
        test, error = self.holdout.test, self.holdout.fitted(FitError(self.tpr))
        lost = np.broadcast_to(np.float32(self.unlearnable()), test.states.shape)
        return accuracy_by_batch(
            self.holdout, lambda at: test.states[at] + error.encode(test.rows[at]) - lost[at]
        )

    def _own_tokens(self, before: Row, after: Row) -> Array:
        """Mark the sites of the edited words, and of any text between two of them."""
        assert isinstance(before, Prompt)
        assert isinstance(after, Prompt)
        sites = self.tpr.sites
        changed = {label.word for label in {*after.labels} - {*before.labels}}
        words = after.moved if isinstance(after, Moved) else changed
        layout, old_places = sites.context(after), sites.context(before).places
        mask = np.zeros((len(sites.numbers), 1, 1), "f")
        for place, home in zip(layout.places, layout.homes, strict=True):
            is_own = place.words - 1 in words and (place.part == "word" or place.words in words)
            # A token that the new word brings along has no real state to keep.
            mask[sites.numbers[home]] = is_own or home not in old_places
        return mask
