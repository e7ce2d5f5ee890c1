"""The tables and maps that go with a language model's causal claims."""

from collections.abc import Mapping

import numpy as np

from discover.lm.causal import Causal
from discover.lm.edits import NamedEdit
from discover.lm.model.every_site import AGREES, LEAD, RIGHT
from discover.lm.site_map import IDEAL, EditMap, SiteValues
from discover.lm.token_schemes import Reach
from discover.lm.trial import ANSWERS, BAG, Arms
from discover.lm.weighing import RIVALS, can_do_the_task
from discover.report.numbers import number_range
from discover.stats.evidence import Evidence, attach
from discover.stats.exhibits import Colours, Heatmap
from discover.stats.rule import Outcome, weigh
from discover.tpr.inputs import Array

OWN = "the model's own states"
MAPS = (
    "In a map, tokens are counted from the end of the common prefix, and Q marks the question's. "
    "Layer k is the input of block k. A blank cell has the same state in every context. "
    "“By question” gives each form of question its own roles."
)
WRITTEN_IN = "The maps are not judged: in the question, an edit may just write the answer in."


def right(scores: Array) -> float:
    return float(scores[:, RIGHT].mean())


def mean_share(shares: Array, rival: Array | float = 0.0) -> Outcome:
    """Weigh the shares of answers right, one for each context."""
    return weigh(shares, rival, over="items", bounds=(0, 1))


def _table(evidence: Evidence, title: str, scores: Mapping[str, Array]) -> None:
    rows = [
        {
            "From": name,
            "Answers right": right(its),
            "90% interval": number_range(mean_share(its[:, RIGHT]).interval),
            "Logit difference": its[:, LEAD].mean(),
            "As the model answers": its[:, AGREES].mean(),
            "Contexts": len(its),
        }
        for name, its in scores.items()
    ]
    evidence.table(title, rows)


def _map(evidence: Evidence, title: str, grid: SiteValues, scale: str, *bounds: float) -> None:
    rows = {
        token: dict(zip(map(str, range(len(row))), row, strict=True)) for token, row in grid.items()
    }
    attach(
        evidence, Heatmap(title, rows, Colours("layer", "token", scale, *(bounds or (0.0, 1.0))))
    )


def show_arms(evidence: Evidence, title: str, arms: Arms) -> None:
    rivals = {RIVALS[name]: scores for name, scores in arms.rivals.items()}
    _table(evidence, title, {OWN: arms.own, "the TPR": arms.tpr, **rivals})


def show_ladder(evidence: Evidence, causal: Causal) -> None:
    arms, experiment = causal.arms(), causal.experiment
    rivals = {Reach.BAG.value: arms.rivals[BAG], Reach.ANSWERS.value: arms.rivals[ANSWERS]}
    scores = {OWN: arms.own, **causal.ladder, **rivals}
    _table(evidence, "The ladder: what each token of the context knows", scores)
    if found := causal.on_too_few_words:
        title = "Withheld words, which are not judged: with so few words an exact TPR may fail too"
        _table(evidence, title, dict(zip((OWN, "the TPR"), found, strict=True)))
    first, sites = experiment.prompts[0], experiment.subject.sites
    row = {
        "A context": repr(sites.tokenizer.decode(sites.context(first).ids)),
        "Left to the model": repr(first.questions[0].text),
        "Its answer": repr(first.questions[0].answer),
        "Tokens in the common prefix": len(sites.prefix),
        "Fitted on": experiment.fit_rows,
        "Left out: unseen binding": experiment.test_rows - len(experiment.seen.holdout.test.rows),
    }
    evidence.table("The contexts", [row])
    evidence.note(MAPS)
    for name, grid in causal.fit_maps.items():
        _map(evidence, f"Where states fit: {name}", grid, f"held-out R², with {name}")


def show_edit(evidence: Evidence, causal: Causal, edit: NamedEdit) -> None:
    show_arms(evidence, f"“{edit}”, at every site of the context", causal.arms(edit))
    if not (found := map_of(causal, edit)):
        return
    evidence.note(f"{MAPS} {WRITTEN_IN}")
    for name, grid in found.right.items():
        scale = (
            f"share of {found.contexts} answers changed as they should, after “{edit}” by {name}"
        )
        _map(evidence, f"Where “{edit}” works: {name}", grid, scale)
    if causal.task.guessing:
        leads = {name: found.lead[name] for name in (IDEAL, causal.rows.names[0])}
        size = np.nanmax(np.abs(np.array([list(grid.values()) for grid in leads.values()], float)))
        for name, grid in leads.items():
            scale = f"logit difference for the edited answer, after “{edit}” by {name}"
            _map(evidence, f"Logits after “{edit}”: {name}", grid, scale, -float(size), float(size))


def map_of(causal: Causal, edit: NamedEdit) -> EditMap | None:
    """A model that cannot answer has no edit to find."""
    is_able = can_do_the_task(right(causal.arms(edit).own), causal.task)
    return causal.edit_map(edit) if is_able and causal.is_mapped(edit) else None
