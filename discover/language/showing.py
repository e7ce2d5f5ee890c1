"""The tables, maps and sentences that go with a language model's causal claims."""

from collections.abc import Iterator, Mapping

import numpy as np

from discover.language.causal import Causal
from discover.language.descriptions import Reach
from discover.language.edits import NamedEdit
from discover.language.site_map import IDEAL, EditMap, Grid
from discover.language.trial import ANSWERS, BAG, NO_EDIT, OWN_WORD, Arms
from discover.language.weighing import MARGIN, RIVALS, can_do_the_task
from discover.report.numbers import listed, number_range, percent, runs_of
from discover.subjects.every_site import AGREES, LEAD, RIGHT
from discover.tpr.inputs import Array
from discover.verdicts.evidence import Evidence, attach
from discover.verdicts.exhibits import Colours, Heatmap
from discover.verdicts.rule import weigh

AS_WELL = 0.05  # A description that is within so much of the model does as well as it.
MOST_SITES = 4  # In a sentence
OWN = "the model's own states"
MAPS = (
    "In a map, tokens are counted from the end of the common prefix, and Q marks the question's. "
    "Layer k is the input of block k. A blank cell has the same state in every context. "
    "“By question” gives each form of question its own roles."
)
WRITTEN_IN = "The maps are not judged: in the question, an edit may just write the answer in."


def _right(scores: Array) -> float:
    return float(scores[:, RIGHT].mean())


def _table(evidence: Evidence, title: str, scores: Mapping[str, Array]) -> None:
    rows = [
        {
            "From": name,
            "Answers right": _right(its),
            "90% interval": number_range(weigh(its[:, RIGHT], 0.0, over="items").interval),
            "Logit difference": its[:, LEAD].mean(),
            "As the model answers": its[:, AGREES].mean(),
            "Contexts": len(its),
        }
        for name, its in scores.items()
    ]
    evidence.table(title, rows)


def _map(evidence: Evidence, title: str, grid: Grid, scale: str, *bounds: float) -> None:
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
        "Left out: unseen binding": experiment.test_rows - len(experiment.seen.study.test.rows),
    }
    evidence.table("The contexts", [row])
    evidence.note(MAPS)
    for name, grid in causal.fit_maps.items():
        _map(evidence, f"Where states fit: {name}", grid, f"held-out R², with {name}")


def show_edit(evidence: Evidence, causal: Causal, edit: NamedEdit) -> None:
    show_arms(evidence, f"“{edit}”, at every site of the context", causal.arms(edit))
    if not (found := _edit_map(causal, edit)):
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


def _edit_map(causal: Causal, edit: NamedEdit) -> EditMap | None:
    """A model that cannot answer has no edit to find."""
    is_able = can_do_the_task(_right(causal.arms(edit).own), causal.task)
    return causal.edit_map(edit) if is_able and causal.is_mapped(edit) else None


def which_roles(causal: Causal) -> Iterator[str]:
    arms = causal.arms()
    own = _right(arms.own)
    yield f"The model itself gets {percent(own)} of answers right"
    yield (
        f", where guessing gets {percent(causal.task.guessing)}. " if causal.task.guessing else ". "
    )
    if weigh(arms.tpr[:, RIGHT], arms.own[:, RIGHT], over="items").verdict == "supported":
        yield (
            f"From the TPR it gets clearly more, {percent(_right(arms.tpr))}, so the labels "
            "may have done the task. "
        )
    if not can_do_the_task(own, causal.task):
        return
    if own - _right(arms.rivals[ANSWERS]) <= MARGIN or causal.task.has_a_role_that_answers:
        yield "These questions cannot show which roles it uses, as their answers can be written in."
        return
    enough = (name for name, scores in causal.ladder.items() if _right(scores) >= own - AS_WELL)
    if simplest := next(enough, None):
        yield (
            f"Which roles: it does as well, within 5 points, when each token of the context knows "
            f"{simplest} ({percent(_right(causal.ladder[simplest]))}), and on no lower rung. "
        )
    else:
        yield "Which roles: no description that was tried brings it within 5 points of that. "
    yield (
        f"With each token's own word alone it gets {percent(_right(arms.rivals[OWN_WORD]))}, and "
        f"with a bag of the earlier words too, {percent(_right(arms.rivals[BAG]))}."
    )


def where(causal: Causal, edit: NamedEdit) -> str:
    arms, found = causal.arms(edit), _edit_map(causal, edit)
    if not can_do_the_task(_right(arms.own), causal.task):
        return ""
    own_word = _right(arms.rivals[OWN_WORD])
    text = (
        f"After “{edit}” throughout the context, {percent(_right(arms.tpr))} of the answers are "
        f"the edited context's, against {percent(_right(arms.rivals[NO_EDIT]))} with no edit. "
        f"At the words' own tokens alone it gives {percent(own_word)}"
        f"{', so this edit can show no binding' * (_right(arms.own) - own_word <= MARGIN)}."
    )
    if not causal.is_mapped(edit):
        return f"{text} Name it as an edit to see where it works."
    if found is None:
        return f"{text} It has no map, since it moves tokens or changes the question's words."
    ideal = max(share or 0 for row in found.right[IDEAL].values() for share in row)
    sites = list(_best_sites(found))
    return (
        f"{text} Where: at one token and layer, it changes an answer as it should "
        f"{listed(sites) or 'nowhere'}. True states at one site do that up to {percent(ideal)} of "
        f"the time, and no edit {percent(found.unedited)}."
    ) + f" {WRITTEN_IN}" * any(site.startswith("at token Q") for site in sites)


def _best_sites(found: EditMap) -> Iterator[str]:
    """Name the tokens where it gains a fifth, each with the layers that get over half as far."""
    tokens, names = list(found.right[IDEAL]), list(found.right)[1:]
    shares = np.nan_to_num(np.array([[*found.right[name].values()] for name in names], float))
    gains = shares - found.unedited  # (hypotheses, tokens, layers)
    for token in sorted(np.argsort(-gains.max((0, 2)), kind="stable")[:MOST_SITES]):
        by = int(gains[:, token].max(1).argmax())
        if (best := gains[by, token].max()) > 2 * MARGIN:
            layers = runs_of(np.flatnonzero(gains[by, token] > best / 2).tolist(), "layer")
            size = percent(best + found.unedited) + f", with {names[by]}" * (by > 0)
            yield f"at token {tokens[token]} in {layers} (up to {size})"
