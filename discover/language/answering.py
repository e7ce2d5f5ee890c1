"""The audit's causal tests of a language model, at every token and layer after the prefix."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress

import numpy as np

from discover.auditing import causal
from discover.auditing.claim import AuditClaim, Scores
from discover.auditing.splits import BLOCKS, Split
from discover.language.token_descriptions import EveryToken
from discover.language.wordings import Prompts, prompts_of
from discover.probes import edits
from discover.probes.edits import Edit
from discover.probes.study import Sample, Study, sample_of
from discover.probes.substitution import accuracy, substitution
from discover.probes.surgery import changing, steered_by, steering, without_an_edit
from discover.readers.sentences import Labelled
from discover.subjects.every_site import EverySite
from discover.subjects.language_model import LanguageModel
from discover.subjects.splitting import distinct
from discover.subjects.subject import CannotTest
from discover.verdicts.evidence import Evidence
from discover.verdicts.results import Proposition

MIN_ROWS_PER_BINDING = 2
CAN_DO_THE_TASK = (
    "the model must be able to do the task: from its own states it must get most answers right, "
    "to the letter and with any leading space"
)
ADVICE = "give more rows, or fewer words, lengths and wordings, on a task that the model can do"
LABELS = {"bag of words": "a bag of words", "own word": "each token's own word"}
SUBSTITUTION = Proposition(
    id="substitution",
    title="The model answers from the TPR's states",
    statement="With every token after the prefix replaced by a TPR's states, at every layer, the "
    "share of whole answers right is over 0.1 higher than from each token's own word, with or "
    "without a bag of the words before it.",
    scope="Each place in the prompt has a free vector for every earlier word in its role. So this "
    "shows that states add up over those pairs, and not that new words would be bound alike.",
    value_labels={"against": LABELS},
)
SURGERY = Proposition(
    id="surgery",
    title="Editing the bindings edits the answer",
    statement="After the TPR edits the real states at every token and layer, the model gives the "
    "edited prompt's whole answer over 0.1 more often than after noise of the same norm, with no "
    "edit, or with an edit of each token's own word alone.",
    value_labels={"against": LABELS},
)


@dataclass(frozen=True)
class _Prepared:
    study: Study[EverySite]
    description: EveryToken
    prompts: Prompts
    left_out: int  # Test rows with a binding that the fit never saw


@dataclass
class Answering:
    """A model with the sentences that it should answer. It runs when a claim first asks."""

    model: LanguageModel
    sentences: Sequence[Labelled]
    rows: Split
    seed: tuple[int, ...]
    progress: Callable[[int], object]

    def claims(self) -> list[AuditClaim]:
        substitution = AuditClaim(
            8,
            SUBSTITUTION,
            lambda data, against: self._substitution[against],
            self._weigh,
            advice=ADVICE,
            cases=lambda data: [{"against": name} for name in ("bag of words", "own word")],
            show=lambda evidence, networks: self._show_sites(evidence),
        )
        surgery = replace(
            substitution,
            proposition=SURGERY,
            measure=lambda data, against: self._surgery[against],
            cases=lambda data: [{"against": name} for name in ("noise", "no edit", "own word")],
            show=lambda evidence, networks: evidence.note(self._how_rows_are_edited),
        )
        return [substitution, surgery]

    @cached_property
    def _attempt(self) -> _Prepared | CannotTest:
        """A failure is kept too, as every cell will ask."""
        try:
            prompts = prompts_of(self.sentences)
            fit_rows, test_rows = (
                [prompts.by_number[row.number] for row in part if row.number in prompts.by_number]
                # Nothing is chosen here, so the rows to choose on are fitted as well.
                for part in ([*self.rows.fit, *self.rows.choose], self.rows.test)
            )
            if not fit_rows or not test_rows:
                raise CannotTest("too few rows have an answer")
            subject = EverySite(self.model, [*fit_rows, *test_rows], self.progress)
        except CannotTest as reason:
            return reason
        description = EveryToken(subject.sites)
        none_yet = Sample([], np.empty(0))
        study = Study(subject, sample_of(subject, fit_rows), none_yet, self.seed, BLOCKS)
        known = list(compress(test_rows, study.fitted(description).knows(test_rows)))
        if len(distinct(known)) < BLOCKS:
            return CannotTest(
                f"only {len(known)} of {len(test_rows)} held-out rows have no word or wording that "
                "is new at its place: use a few templates and a few dozen words"
            )
        study = study.scoring(sample_of(subject, known))
        return _Prepared(study, description, prompts, len(test_rows) - len(known))

    @property
    def _prepared(self) -> _Prepared:
        if isinstance(self._attempt, CannotTest):
            raise self._attempt
        return self._attempt

    @cached_property
    def _substitution(self) -> dict[str, Scores]:
        study = self._prepared.study
        description = self._prepared.description
        found = substitution(study, description)
        rivals = {
            "bag of words": found.bag_of_words,
            "own word": accuracy(study, description.own_word_alone()),
        }
        shown = {causal.REAL: found.real_states, "shuffled symbols": found.shuffled_symbols}
        rows = len(distinct(study.test.rows))
        return {n: Scores(found.tpr, b, found.real_states, rows, shown) for n, b in rivals.items()}

    @cached_property
    def _surgery(self) -> dict[str, Scores]:
        study = self._prepared.study
        description = self._prepared.description
        drawn = self._edits()
        found = steering(study, description, drawn)
        rivals = {
            "noise": found.noise,
            "no edit": without_an_edit(study, drawn),
            "own word": steered_by(study, description.own_word_alone(), drawn),
        }
        rows = len(distinct([study.test.rows[edit.number] for edit in drawn]))
        shown = {causal.REAL: self._substitution["own word"].shown[causal.REAL]}
        return {n: Scores(found.tpr, b, found.ideal, rows, shown) for n, b in rivals.items()}

    def _edits(self) -> list[Edit]:
        """One for each row that has one: a swap if possible, or else a replacement."""
        study = self._prepared.study
        rows, rng = study.test.rows, study.rng("edits")
        if not self._prepared.prompts.answers_follow_from_roles:
            return changing(study, edits.exchanges(rows, rng))
        fitted = study.fitted(self._prepared.description)
        chosen: dict[int, Edit] = {}
        for drawn in (
            edits.one_swap(rows, rng),
            edits.replacement_in_role(rows, study.fit.rows, rng),
            edits.replacement_in_role(rows, study.fit.rows, rng),
        ):
            # A swap of a noun with a verb makes bindings that no row has.
            known = list(compress(drawn, fitted.knows([edit.after for edit in drawn])))
            chosen = {edit.number: edit for edit in changing(study, known)} | chosen
        return list(chosen.values())

    @property
    def _how_rows_are_edited(self) -> str:
        if self._prepared.prompts.answers_follow_from_roles:
            return (
                "Each held-out row had two words swapped or, where that made no known prompt with "
                "another answer, one word replaced. Its new answer follows from the roles."
            )
        return (
            "The answers do not follow from the roles by one pattern, so each edit turned a "
            "held-out row into another, whose answer the file gives."
        )

    def _show_sites(self, evidence: Evidence) -> None:
        study = self._prepared.study
        places, layers, _ = study.fit.states.shape[1:]
        row = {
            "Tokens in the common prefix": len(study.subject.sites.prefix),
            "Places after it": places,
            "Layers": layers,
            "Fitted on": len(study.fit.rows),
            "Tested on": len(study.test.rows),
            "Left out: unseen binding": self._prepared.left_out,
        }
        evidence.table("The sites and the rows", [row])

    def _weigh(self, evidence: Evidence, found: Scores) -> None:
        causal.weigh(evidence, found, control=CAN_DO_THE_TASK)
        # The ideal has the true states, so it cannot show that a fit has too few rows.
        if np.median(found.tpr - found.rival) <= causal.MARGIN:
            study = self._prepared.study
            ratio = study.fitted(self._prepared.description).rows_per_binding
            why = (
                f"to count against the TPR, the fit needs {MIN_ROWS_PER_BINDING} distinct rows for "
                "each binding at every place"
            )
            evidence.require(ratio >= MIN_ROWS_PER_BINDING, why, values=ratio)
