"""The tables and maps that go with a language model's causal claims."""

from collections.abc import Mapping
from contextlib import suppress

import numpy as np

from discover.auditor.subjects import CannotTest
from discover.lm.data import LanguageData
from discover.lm.edits import NamedEdit
from discover.lm.model.every_site import AGREES, LEAD, RIGHT
from discover.lm.site_map import EDITED_STATES, SiteValues
from discover.lm.token_schemes import Reach
from discover.lm.trial import ANSWERS, BAG_ARM, MODEL, TPR_ARM, Trial
from discover.lm.weighing import BASELINES
from discover.report.text import number_range
from discover.runs.arrays import Array
from discover.stats.cases import Colours, Heatmap
from discover.stats.evidence import Evidence, attach
from discover.stats.rule import weigh

NAMES = {MODEL: "the model's own states", TPR_ARM: "the TPR", **BASELINES}
MAPS = (
    "In a map, tokens are counted from the end of the common prefix, and Q marks the question's. "
    "Layer k is the input of block k. A blank cell has the same state in every context. "
    "“By question” gives each form of question its own roles."
)
WRITTEN_IN = "The maps are not judged: in the question, an edit may just write the answer in."


def attach_arms(evidence: Evidence, title: str, trial: Trial) -> None:
    scores = trial.compared()
    _table(evidence, title, {NAMES[arm]: scores[arm] for arm in NAMES if arm in scores})


def attach_substitution(evidence: Evidence, data: LanguageData) -> None:
    """Attach the nested models, an example of the contexts, and the maps of the fit."""
    experiment, trial = data.experiment, data.experiment.seen
    scores = {NAMES[MODEL]: trial.scores(MODEL), **data.nested_models}
    scores |= {Reach.BAG.value: trial.scores(BAG_ARM), Reach.ANSWERS.value: trial.scores(ANSWERS)}
    _table(evidence, "The ladder: what each token of the context knows", scores)
    if not experiment.has_words_to_learn_from:
        title = "Withheld words, which are not judged: with so few words an exact TPR may fail too"
        with suppress(CannotTest):
            on_new_words = data.experiment.trial(withholding="words")
            _table(evidence, title, {NAMES[a]: on_new_words.scores(a) for a in (MODEL, TPR_ARM)})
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
    evidence.note(MAPS)
    for name, values in data.fit_maps.items():
        _map(evidence, f"Where states fit: {name}", values, f"held-out R², with {name}")


def attach_edit_map(evidence: Evidence, data: LanguageData, edit: NamedEdit) -> None:
    if not (found := data.edit_map(edit)):
        return
    evidence.note(f"{MAPS} {WRITTEN_IN}")
    for name, values in found.right.items():
        changed = f"share of {found.contexts} answers changed as they should"
        scale = f"{changed}, after “{edit}” by {name}"
        _map(evidence, f"Where “{edit}” works: {name}", values, scale)
    if data.task.guessing:
        leads = {name: found.lead[name] for name in (EDITED_STATES, data.rows.names[0])}
        size = float(np.nanmax(np.abs(np.array([[*v.values()] for v in leads.values()], float))))
        for name, values in leads.items():
            scale = f"logit difference for the edited answer, after “{edit}” by {name}"
            _map(evidence, f"Logits after “{edit}”: {name}", values, scale, -size, size)


def _table(evidence: Evidence, title: str, scores: Mapping[str, Array]) -> None:
    rows = []
    for name, its in scores.items():
        right = weigh(its[:, RIGHT], over="items", bounds=(0, 1))
        row = {
            "From": name,
            "Answers right": its[:, RIGHT].mean(),
            "90% interval": number_range(right.interval),
            "Logit difference": its[:, LEAD].mean(),
            "As the model answers": its[:, AGREES].mean(),
            "Contexts": len(its),
        }
        rows.append(row)
    evidence.table(title, rows)


def _map(
    evidence: Evidence, title: str, values: SiteValues, scale: str, low: float = 0, high: float = 1
) -> None:
    rows = {token: {str(n): x for n, x in enumerate(row)} for token, row in values.items()}
    attach(evidence, Heatmap(title, rows, Colours("layer", "token", scale, low, high)))
