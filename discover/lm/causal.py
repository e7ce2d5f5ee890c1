"""An audit's causal tests of a language model. Nothing runs until a claim asks for it."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property

from discover.auditor.analyses.holdout import generator
from discover.auditor.splitting import distinct, split
from discover.auditor.subject import CannotTest
from discover.lm import site_map
from discover.lm.contexts import prompts_of
from discover.lm.edits import NamedEdit, usual_edits
from discover.lm.experiment import FEWEST, Experiment
from discover.lm.model.language_model import LanguageModel
from discover.lm.model.token_sites import Place
from discover.lm.rows import WORD_ORDER, Rows
from discover.lm.task import Task
from discover.lm.token_fits import EveryToken
from discover.lm.token_schemes import Reach
from discover.lm.trial import Arms
from discover.tpr.inputs import Array

ENOUGH_SCORED = 100  # Contexts. Scoring takes most of the time, so past that it grows slowly.
MOST_FORMS = 8  # Of question, for each to have roles of its own
NEW_PAIRS, NEW_WORDS = "withheld pairs", "withheld words"


@dataclass(eq=False)
class Causal:
    model: LanguageModel
    rows: Rows
    seed: int
    progress: Callable[[int], object]
    _found: dict[object, Arms | CannotTest] = field(default_factory=dict)
    _maps: dict[NamedEdit, site_map.EditMap | None] = field(default_factory=dict)

    @cached_property
    def _attempt(self) -> Experiment | CannotTest:
        """A failure is kept too, as every case will ask."""
        try:
            prompts = prompts_of(self.rows.sentences, self.rows.locators)
            count = len(distinct(prompts))
            scored = max(min(count // 4, ENOUGH_SCORED), count // 8)
            test, fit = split(prompts, [scored], generator((self.seed,), "contexts"))
            if scored < FEWEST:
                raise CannotTest(f"only {count} distinct contexts have answers")
            return Experiment(self.model, fit, test, (self.seed,), self.progress, is_mapped=True)
        except CannotTest as reason:
            return reason

    @property
    def is_possible(self) -> bool:
        return isinstance(self._attempt, Experiment)

    @property
    def experiment(self) -> Experiment:
        if isinstance(self._attempt, CannotTest):
            raise self._attempt
        return self._attempt

    @cached_property
    def task(self) -> Task:
        return Task.of(self.experiment.prompts)

    @property
    def edits(self) -> list[NamedEdit]:
        return self.rows.edits or (usual_edits(self.experiment.classes) if self.is_possible else [])

    def arms(self, test: NamedEdit | str | None = None) -> Arms:
        """Score an edit, or else substitution: on seen pairs, or on what is withheld."""
        if test not in self._found:
            try:
                self._found[test] = self._measure(test)
            except CannotTest as reason:
                self._found[test] = reason
        if isinstance(found := self._found[test], CannotTest):
            raise found
        return found

    def _measure(self, test: NamedEdit | str | None) -> Arms:
        experiment = self.experiment
        if isinstance(test, NamedEdit):
            return experiment.seen.surgery(experiment.edits(experiment.seen, test))
        if test is None:
            return experiment.seen.substitution
        return (experiment.new_pairs if test == NEW_PAIRS else experiment.new_words)().substitution

    @cached_property
    def ladder(self) -> dict[str, Array]:
        return self.experiment.seen.ladder(self.experiment.classes)

    @cached_property
    def on_too_few_words(self) -> tuple[Array, Array] | None:
        """Score the model and the TPR on withheld words, where that is no claim of its own."""
        if not self.experiment.has_words_to_learn_from:
            with suppress(CannotTest):
                trial = self.experiment.new_words()
                return trial.own, trial.accuracy(trial.tpr)
        return None

    @cached_property
    def hypotheses(self) -> dict[str, EveryToken]:
        """The user's, word order if it differs, and the first again for each form of question."""
        tpr, prompts = replace(self.experiment.tpr, has_the_question=True), self.experiment.prompts
        found = {name: tpr.but(hypothesis=number) for number, name in enumerate(self.rows.names)}
        places = {(label.role, label.word) for prompt in prompts for label in prompt.labels_of()}
        if len({word for _, word in places}) < len(places):
            found[WORD_ORDER] = tpr.but(hypothesis=None)
        forms = {
            (tuple(label.role for label in row.labels_of()), row.pattern(row.questions[0].text))
            for row in prompts
        }
        # Unless the roles tell the form already
        if len(dict(forms)) < len(forms) and len({form for _, form in forms}) <= MOST_FORMS:
            found[f"{self.rows.names[0]} by question"] = tpr.but(by_question=True)
        return found

    @cached_property
    def _tokens(self) -> dict[Place, str]:
        return site_map.tokens_to_map(self.experiment.seen.holdout)

    @cached_property
    def fit_maps(self) -> dict[str, site_map.SiteValues]:
        own_word = replace(self.experiment.tpr, has_the_question=True).but(reach=Reach.OWN_WORD)
        return {
            name: site_map.fit_map(self.experiment.seen.holdout, estimator, self._tokens)
            for name, estimator in (self.hypotheses | {"its own word alone": own_word}).items()
        }

    def is_mapped(self, edit: NamedEdit) -> bool:
        """A map is the slowest part, so of the edits that nobody named, only the first has one."""
        return edit in (self.rows.edits or self.edits[:1])

    def edit_map(self, edit: NamedEdit) -> site_map.EditMap | None:
        if edit not in self._maps:
            trial = self.experiment.seen
            edits = self.experiment.edits(trial, edit)
            self._maps[edit] = site_map.edit_map(
                trial.holdout, self.hypotheses, edits, self._tokens
            )
        return self._maps[edit]
