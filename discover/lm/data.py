"""The data of a language model's claims. Nothing runs until a claim asks for it."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import cast

from discover.auditor.claim import Replicates
from discover.auditor.parts import parts_of
from discover.auditor.splitting import distinct
from discover.auditor.subjects import CannotTest
from discover.lm import site_map
from discover.lm.contexts import prompts_of
from discover.lm.edits import NamedEdit, usual_edits
from discover.lm.experiment import Experiment, split_contexts
from discover.lm.filling.filling import Filling
from discover.lm.filling.judged import Judged
from discover.lm.layers import Layers
from discover.lm.model.every_site import RIGHT
from discover.lm.model.language_model import LanguageModel
from discover.lm.prompts import Prompt, Task
from discover.lm.rows import WORD_ORDER, Rows
from discover.lm.site_map import EditMap, SiteValues
from discover.lm.token_fits import EveryToken
from discover.lm.token_schemes import Reach
from discover.lm.trial import MODEL, Trial, least_accuracy
from discover.runs.arrays import Array
from discover.stats.evidence import Evidence
from discover.stats.results import Parts

ENOUGH_SCORED = 100  # Contexts. Scoring takes most of the time, so past that it grows slowly.
MOST_FORMS = 8  # With no more templates of question, each gets roles of its own in the maps.


@dataclass(frozen=True, eq=False)
class LanguageData(Replicates):
    """A model's audited site, as the one network of the usual claims, with its causal trials."""

    model: LanguageModel
    rows: Rows
    layers: Layers
    filling: Filling | CannotTest
    progress: Callable[[int], object]
    chosen: Sequence[str] | None  # The claims' ids, if not all are to run
    _maps: dict[NamedEdit, EditMap | None] = field(default_factory=dict)

    def attach_overview(self, evidence: Evidence) -> None:
        self.layers.attach_curve(evidence)
        super().attach_overview(evidence)

    def runs(self, claim: str) -> bool:
        return self.chosen is None or claim in self.chosen

    @property
    def why_unfilled(self) -> str:
        return str(self.filling) if isinstance(self.filling, CannotTest) else ""

    @property
    def is_filled(self) -> bool:
        return not self.why_unfilled

    @cached_property
    def judged(self) -> Judged:
        if isinstance(self.filling, CannotTest):
            raise self.filling
        return Judged(self.filling, self._first_map, self.runs("training-adds"))

    def parts(self, verdict: str) -> tuple[Parts | None, Parts | None]:
        if not (self.is_filled and verdict):
            return super().parts(verdict)
        judged, random = self.judged, self.judged.random
        found = parts_of(
            [judged.parts], f"{self.layers.name}, {judged.name_of(judged.site)}", verdict
        )
        return found, parts_of(
            [random.parts(judged.site)], "With random weights", ""
        ) if random else None

    @cached_property
    def _attempt(self) -> Experiment | CannotTest:
        (seed,) = self.first.seed
        try:
            prompts = prompts_of(self.rows.sentences, self.rows.locators)
            count = len(distinct(prompts))
            held_out = max(min(count // 4, ENOUGH_SCORED), count // 8)
            fit, test = split_contexts(prompts, held_out, seed)
            experiment = Experiment(self.model, fit, test, seed, is_mapped=True)
        except CannotTest as reason:  # It is kept, since every case will ask.
            return reason
        experiment.subject.progress = self.progress
        return experiment

    @property
    def can_intervene(self) -> bool:
        return isinstance(self._attempt, Experiment)

    @property
    def experiment(self) -> Experiment:
        if isinstance(self._attempt, CannotTest):
            raise self._attempt
        return self._attempt

    @cached_property
    def task(self) -> Task:
        return Task.of(self.experiment.prompts)

    def can_do_the_task(self, trial: Trial) -> bool:
        return bool(trial.scores(MODEL)[:, RIGHT].mean() > least_accuracy(self.task))

    @property
    def edits(self) -> dict[str, NamedEdit]:
        """Return the user's edits by name, or else the usual ones."""
        usual = usual_edits(self.experiment.classes) if self.can_intervene else []
        return {str(edit): edit for edit in self.rows.edits or usual}

    @cached_property
    def nested_models(self) -> dict[str, Array]:
        return self.experiment.seen.nested_models(self.experiment.classes)

    @cached_property
    def _mapped_tprs(self) -> dict[str, EveryToken]:
        """Take the user's hypotheses, word order if it differs, and roles by form of question."""
        tpr, prompts = replace(self.experiment.tpr, has_the_question=True), self.experiment.prompts
        found = {name: tpr.but(hypothesis=number) for number, name in enumerate(self.rows.names)}
        places = {(label.role, label.word) for prompt in prompts for label in prompt.labels_of()}
        if len({word for _, word in places}) < len(places):
            found[WORD_ORDER] = tpr.but(hypothesis=None)
        forms = {
            (tuple(label.role for label in row.labels_of()), row.pattern(row.questions[0].text))
            for row in prompts
        }
        roles_tell_the_form = len(dict(forms)) == len(forms)
        if not roles_tell_the_form and len({form for _, form in forms}) <= MOST_FORMS:
            found[f"{self.rows.names[0]} by question"] = tpr.but(by_question=True)
        return found

    @cached_property
    def fit_maps(self) -> dict[str, SiteValues]:
        own_word = replace(self.experiment.tpr, has_the_question=True).but(reach=Reach.OWN_WORD)
        tprs = self._mapped_tprs | {"its own word alone": own_word}
        return site_map.fit_maps(self.experiment.seen.holdout, tprs)

    def is_mapped(self, edit: NamedEdit) -> bool:
        """A map is slow. Of the edits that nobody named, one has it, unless new words have one."""
        if self.rows.edits:
            return True
        has_another = self.is_filled and self.runs("binding") and self.judged.has_its_own_map
        return str(edit) == next(iter(self.edits)) and not has_another

    def _first_map(self) -> EditMap | None:
        with suppress(CannotTest):
            return next(map(self.edit_map, self.edits.values()), None)
        return None

    def edit_map(self, edit: NamedEdit) -> EditMap | None:
        """Map the edit, unless the model cannot answer, and so has no edit to find."""
        trial = self.experiment.trial(edit)
        if edit not in self._maps and self.can_do_the_task(trial):
            holdout, subject = trial.holdout, trial.holdout.subject
            tokens = site_map.tokens_to_map(subject.sites, holdout.fit.rows)
            encoders = {name: holdout.fitted(tpr).encode for name, tpr in self._mapped_tprs.items()}
            rows = cast(list[Prompt], holdout.test.rows)
            pairs = [(rows[one.number], cast(Prompt, one.after)) for one in trial.edits]
            self._maps[edit] = site_map.edit_map(subject, tokens, encoders, pairs, edit)
        return self._maps.get(edit)
