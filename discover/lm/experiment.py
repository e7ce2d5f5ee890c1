"""The one driver of a language model's causal tests: one model on one split of the contexts.

`Interventions` and `audit_lm` both get their trials from an `Experiment`. There are two hold-outs:
contexts whose words the fit saw in their roles, and contexts with a word in a new role.
"""

from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from functools import cache, cached_property, partial
from itertools import compress
from typing import cast

import numpy as np

from discover.auditor.analyses.holdout import EACH_SEQUENCE, Holdout, Sample, generator
from discover.auditor.splitting import distinct, shuffled, split
from discover.auditor.subjects import CannotTest
from discover.lm.answer_key import AnswerKey, Ask
from discover.lm.contexts import classes_of, clauses_of, with_optional_roles
from discover.lm.edits import NamedEdit
from discover.lm.model.every_site import EverySite
from discover.lm.model.language_model import LanguageModel
from discover.lm.prompts import Label, Prompt
from discover.lm.token_fits import EveryToken
from discover.lm.trial import Trial
from discover.runs.arrays import Array, Deferred

FEWEST = 10  # Contexts to score


class Experiment:
    """A model's states on contexts to fit on and on held-out ones. None is computed until used."""

    def __init__(
        self,
        model: LanguageModel,
        fit: Sequence[Prompt],
        test: Sequence[Prompt],
        seed: int,
        ask: Ask | None = None,
        is_mapped: bool = False,
    ) -> None:
        """With `is_mapped`, the tokens of each context's first question are read too."""
        self.model, self.prompts, self.seed = model, [*fit, *test], (seed,)
        self.fit_rows, self.test_rows = len(fit), len(test)
        self.subject = EverySite(model, self.prompts, reads_a_question=is_mapped)
        self.classes = classes_of(self.prompts)
        self.tpr = EveryToken(self.subject.sites).but(
            by_role=with_optional_roles(self.prompts), clauses=clauses_of(self.classes)
        )
        self._answer_key = cache(partial(AnswerKey, self.prompts, ask))
        self._trials: dict[object, Trial | CannotTest] = {}

    def trial(self, edit: NamedEdit | None = None, on_new_pairs: bool = False) -> Trial:
        """Return the test of an edit, or else of substitution, on all the contexts that suit it."""
        if (key := (edit, on_new_pairs)) not in self._trials:
            try:
                self._trials[key] = self.new_pairs() if on_new_pairs else self._new_trial(edit)
            except CannotTest as reason:  # It is kept too, since every case of a claim will ask.
                self._trials[key] = reason
        if isinstance(found := self._trials[key], CannotTest):
            raise found
        return found

    def _new_trial(self, edit: NamedEdit | None) -> Trial:
        trial = self.seen
        if edit is None:
            return trial
        holdout, rng = trial.holdout, generator(self.seed, str(edit))
        drawn = self._answer_key().edits(holdout.test.rows, edit, rng)
        edits = [*compress(drawn, trial.tpr.knows(holdout.fit.rows, [e.after for e in drawn]))]
        if len(edits) < 2:
            raise CannotTest(
                f"this edit changes a known answer in {len(edits)} of the held-out contexts. The "
                "rows must show what the new answer is, and the new word in its role. A move needs "
                "a free role, and a row that has the resulting roles and the same unlabelled words"
            )
        return replace(trial, edits=edits)

    @cached_property
    def _all(self) -> Sample:
        subject, prompts = self.subject, self.prompts
        shape = (len(prompts), len(subject.sites.numbers), subject.layers, subject.width)
        return Sample(prompts, cast(Array, Deferred(partial(subject.states, prompts), shape)))

    @cached_property
    def seen(self) -> Trial:
        """Score the held-out contexts whose words the fit saw in their roles."""
        fit, test = self.prompts[: self.fit_rows], self.prompts[self.fit_rows :]
        known = self.fit_rows + np.flatnonzero(self.tpr.knows(fit, test))
        if len(distinct([self.prompts[number] for number in known])) < FEWEST:
            raise CannotTest(
                f"only {len(known)} of {len(test)} held-out contexts have no word or wording that "
                "is new at its place: use a few templates and a few dozen words"
            )
        return Trial(self._holdout(range(self.fit_rows), known), self.tpr)

    def _holdout(self, fit: Sequence[int], test: Array | Sequence[int]) -> Holdout[EverySite]:
        both = self._all.view(fit), self._all.view(test)
        return Holdout(self.subject, *both, self.seed, EACH_SEQUENCE)

    def new_pairs(self, most: int | None = None) -> Trial:
        """Withhold words from some roles, and predict their vectors from other places."""
        classes = self.classes
        labels = [label for prompt in self.prompts for label in prompt.labels_of()]
        words_in = Counter(role for role, _ in {label[:2] for label in labels})
        varied = [role for role in classes if words_in[role] > 1]
        kin = {role: [r for r in varied if classes[r] == classes[role]] for role in varied}
        rng = generator(self.seed, "roles to withhold from")
        # Each word may be withheld from one role of its class, so that another can teach it.
        barred = {
            (classes[label.role], label.filler): rng.choice(kin[label.role])
            for label in labels
            if len(kin.get(label.role, ())) > 1
        }
        if not barred:
            raise CannotTest("no two roles draw on the same words, so none can teach another")

        def pair(label: Label) -> Hashable:
            is_barred = barred.get((classes[label.role], label.filler)) == label.role
            return label[:2] if is_barred else None

        holdout = self._withholding(pair, most)
        shared = self.tpr.but(classes=tuple(classes.items()))

        def unlearnable() -> Array:
            whole = shared.fit(self._all, rng)
            taught = whole.only(shared.seen(holdout.fit.rows))
            return np.asarray(whole.encode(holdout.test.rows) - taught.encode(holdout.test.rows))

        return Trial(holdout, shared, pair_table=self.tpr, unlearnable=unlearnable)

    def _withholding(
        self, key: Callable[[Label], Hashable], most: int | None
    ) -> Holdout[EverySite]:
        """Withhold the held-out contexts' pairs in turn, while half of the fit's rows are left."""
        keys = [{key(label) for label in row.labels_of()} - {None} for row in self.prompts]
        having: dict[Hashable, set[int]] = {}
        for number, its_keys in enumerate(keys):
            for one in its_keys:
                having.setdefault(one, set()).add(number)
        left = set(range(self.fit_rows))
        withheld: set[Hashable] = set()
        rng = generator(self.seed, "withholding")
        for number in shuffled(range(self.fit_rows, len(keys)), rng):
            for one in sorted(keys[number] - withheld, key=str):
                if 2 * len(left - having[one]) >= self.fit_rows:
                    left -= having[one]
                    withheld.add(one)
        # Contexts that have the most of them are the hardest.
        fitted = {self.prompts[number].text for number in left}
        roles = [{label.role for label in row.labels_of()} for row in self.prompts]
        fitted_roles = set().union(*(roles[number] for number in left))
        scored = [
            n
            for n, row in enumerate(self.prompts)
            if keys[n] & withheld and row.text not in fitted and roles[n] <= fitted_roles
        ]
        scored.sort(key=lambda number: -len(keys[number] & withheld))
        if len(scored) < FEWEST:
            raise CannotTest("too few words recur for some to be withheld")
        return self._holdout(sorted(left), scored[: most or self.test_rows])


def split_contexts(
    prompts: Sequence[Prompt], held_out: int, seed: int
) -> tuple[list[Prompt], list[Prompt]]:
    """Draw so many distinct contexts to hold out. Return the others first."""
    count, rng = len(distinct(prompts)), generator((seed,), "contexts")
    if min(held_out, count - held_out) < FEWEST:
        raise CannotTest(
            f"{held_out} of {count} distinct contexts with answers would be held out: "
            f"{FEWEST} are needed to score, and as many to fit on"
        )
    test, fit = split(prompts, [held_out], rng)
    return fit, shuffled(test, rng)  # Rows may come sorted, and some tests take the first.
