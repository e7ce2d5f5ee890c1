"""Causal claims on the user's own rows. Their impostor is a table that writes the answer in."""

from collections.abc import Callable
from functools import partial

from discover.auditor.claim import claim
from discover.lm.attachments import (
    IN_THE_QUESTION,
    MAPS,
    NAMES,
    attach_arms,
    attach_edit_map,
    attach_map,
    attach_scores,
)
from discover.lm.contexts import share_words
from discover.lm.data import LanguageData
from discover.lm.trial import ANSWERS, BAG_ALONE, MODEL, NO_EDIT, NOISE, OWN_WORD, TABLE, Trial
from discover.lm.weighing import BASELINES, weigh_arms
from discover.stats.evidence import Evidence

causal_claim = partial(
    claim,
    advice="Only some of the contexts are scored: give more of them, or use fewer words",
    group="Your own rows, when their contexts' states are changed",
    value_labels={"against": BASELINES, "edit": "“{}”"},
)


def each_of(*baselines: str) -> Callable[[LanguageData], list[dict[str, str]]]:
    return lambda data: [{"against": name} for name in baselines]


def each_edit_and_baseline(data: LanguageData) -> list[dict[str, str]]:
    edits = [{"edit": name} for name in data.edits] or [{}]
    baselines = each_of(NO_EDIT, NOISE, BAG_ALONE, OWN_WORD, ANSWERS)(data)
    return [edit | baseline for edit in edits for baseline in baselines]


@causal_claim(
    "substitution",
    "With the context's states replaced by a TPR's at every layer, the model reads the questions "
    "and gets over 0.1 more of them right than from each token's own word, a bag of the earlier "
    "words, or the answers alone.",
    title="The model answers from a TPR of its context",
    scope="Each place has a free vector for every earlier word in its role, so a pair table and a "
    "weighted bag pass too: `answers-on-new-words` tests for them. The case against a rival "
    "fails where the model needs no more than that rival.",
    wording=(
        "With its context replaced by the TPR it gets {a:%} of answers right, against {b:%} from "
        "its rivals."
    ),
    topic="the model's use",
    order=1,
    cases=each_of(BAG_ALONE, OWN_WORD, ANSWERS),
)
def answers_from_a_tpr(data: LanguageData, evidence: Evidence, against: str) -> None:
    _weigh(data, evidence, data.experiment.trial(), against)
    _attach_substitution(evidence, data)


@causal_claim(
    "surgery",
    "After the TPR edits the context's real states at every layer, the model gives the edited "
    "context's answers over 0.1 more often than after the same edit by each rival of "
    "substitution, after noise of its norm, or with no edit.",
    title="Editing the context's bindings edits the answers",
    scope="Answers that the edit should leave alone weigh as much as those that it should change. "
    "A case fails where a rival's edit does as well: that edit then shows no binding.",
    topic="the model's use",
    order=2,
    cases=each_edit_and_baseline,
)
def answers_follow_edits(
    data: LanguageData, evidence: Evidence, against: str, edit: str = ""
) -> None:
    trial = data.experiment.trial(data.edits[edit])  # There are edits if there are contexts.
    _weigh(data, evidence, trial, against)
    attach_arms(evidence, f"“{edit}”, at every site of the context", trial)
    if data.is_mapped(data.edits[edit]):
        attach_edit_map(evidence, data.edit_map(data.edits[edit]))


@causal_claim(
    "answers-on-new-pairs",
    "On contexts with role-word pairs that were withheld from the fit, a TPR whose roles are "
    "shared between places gets over 0.1 more answers right than each rival.",
    title="The model answers from a TPR that never saw these words in these roles",
    scope="A word's vector is taken from the same place in another clause. So this shows that "
    "roles carry over between clauses, and rules out a table by place. A table of the shared roles "
    "passes too: `answers-on-new-words` tests for that.",
    wording="It gets {a:%} right, against {b:%} from its rivals.",
    topic="the model's use",
    order=3,
    cases=each_of(TABLE, BAG_ALONE, OWN_WORD),
    only_if=lambda data: data.can_intervene and share_words(data.experiment.classes),
)
def answers_on_new_pairs(data: LanguageData, evidence: Evidence, against: str) -> None:
    trial = data.experiment.trial(on_new_pairs=True)
    _weigh(data, evidence, trial, against)
    attach_arms(evidence, "On withheld pairs", trial)


def _attach_substitution(evidence: Evidence, data: LanguageData) -> None:
    """Attach the nested models, an example of the contexts, and the maps of the fit."""
    experiment, trial = data.experiment, data.experiment.seen
    scores = {NAMES[MODEL]: trial.scores(MODEL), **data.nested_models}
    scores |= {NAMES[arm]: trial.scores(arm) for arm in (BAG_ALONE, ANSWERS)}
    attach_scores(evidence, "Answers right, by what each token of the context knows", scores)
    first, sites = experiment.prompts[0], experiment.subject.sites
    row = {
        "A context": repr(sites.tokenizer.decode(sites.context(first).ids)),
        "Left to the model": repr(first.questions[0].text),
        "Its answer": repr(first.questions[0].answer),
        "Tokens in the common prefix": len(sites.prefix),
        "Fitted on": experiment.fit_rows,
        "Left out: unseen binding": experiment.test_rows - len(trial.holdout.test.rows),
    }
    evidence.table("The contexts", [row])
    evidence.note(f"{MAPS} {IN_THE_QUESTION}")
    for name, values in data.fit_maps.items():
        attach_map(evidence, f"Where states fit: {name}", values, f"held-out R², with {name}")


def _weigh(data: LanguageData, evidence: Evidence, trial: Trial, against: str) -> None:
    data.require_rows(evidence, len(trial.scores(MODEL)))
    weigh_arms(evidence, trial.compared(), data.task, against)
