"""What a language model's causal tests add to an audit's first screen."""

from collections.abc import Iterator

import numpy as np

from discover.auditor.questions import Question, Said
from discover.lm.causal import Causal
from discover.lm.edits import NamedEdit
from discover.lm.model.every_site import RIGHT
from discover.lm.showing import map_of, mean_share, right
from discover.lm.site_map import IDEAL, EditMap
from discover.lm.trial import ANSWERS, BAG, NO_EDIT, OWN_WORD
from discover.lm.weighing import MARGIN, can_do_the_task
from discover.report.findings import joined
from discover.report.numbers import counted, listed, percent, runs_of

AS_WELL = 0.05  # An estimator that is within so much of the model does as well as it.
MOST_SITES = 4  # In a sentence
CANNOT_SHOW = "These questions cannot show which roles it uses, as their answers can be written in."
NONE_IS_ENOUGH = "For its answers, no description that was tried is within 5 points of the model."


def of_substitution(causal: Causal) -> Iterator[Said]:
    arms, guessing = causal.arms(), causal.task.guessing
    own = right(arms.own)
    by_chance = f", where guessing gets {percent(guessing)}" if guessing else ""
    yield Question.USE, f"The model itself gets {percent(own)} of answers right{by_chance}."
    if mean_share(arms.tpr[:, RIGHT], arms.own[:, RIGHT]).verdict == "supported":
        more = f"From the TPR it gets clearly more, {percent(right(arms.tpr))}"
        yield Question.USE, f"{more}, so the labels may have done the task."
    if can_do_the_task(own, causal.task):
        yield Question.ROLES, _which_roles(causal, own)


def _which_roles(causal: Causal, own: float) -> str:
    rivals = {name: right(scores) for name, scores in causal.arms().rivals.items()}
    if own - rivals[ANSWERS] <= MARGIN or causal.task.has_a_role_that_answers:
        return CANNOT_SHOW
    ladder = {name: right(scores) for name, scores in causal.ladder.items()}
    found = NONE_IS_ENOUGH
    if simplest := next((name for name in ladder if ladder[name] >= own - AS_WELL), None):
        found = (
            f"The model gets {percent(ladder[simplest])} right if each token of its context knows "
            f"{simplest}. That is the simplest account within 5 points of its own score."
        )
    return (
        f"{found} With each token's own word alone it gets {percent(rivals[OWN_WORD])}, and with a "
        f"bag of the earlier words too, {percent(rivals[BAG])}."
    )


def of_an_edit(causal: Causal, edit: NamedEdit) -> Iterator[Said]:
    arms = causal.arms(edit)
    if not can_do_the_task(right(arms.own), causal.task):
        return
    no_edit, own_word, bag = (right(arms.rivals[name]) for name in (NO_EDIT, OWN_WORD, BAG))
    yield (
        Question.USE,
        f"After “{edit}”, {percent(right(arms.tpr))} of the answers are the edited context's, "
        f"against {percent(no_edit)} with no edit, {percent(own_word)} if the edit knows each "
        f"token's own word alone, and {percent(bag)} with a bag of the earlier words too."
        + " So this edit can show no binding."
        * (right(arms.own) - max(own_word, bag) <= MARGIN),
    )
    yield Question.WHERE, _where(causal, edit)


def _where(causal: Causal, edit: NamedEdit) -> str:
    if not causal.is_mapped(edit):
        return f"Name “{edit}” as an edit to see where it works."
    if (found := map_of(causal, edit)) is None:
        return f"“{edit}” has no map, since it moves tokens or changes the question's words."
    ideal = max(share or 0 for row in found.right[IDEAL].values() for share in row)
    sites = _best_sites(found)
    in_context = [site for token, site in sites.items() if not token.startswith("Q")]
    in_question = counted(len(sites) - len(in_context), "token")
    return joined(
        f"Made at one token and layer of the context, “{edit}” changes an answer as it should "
        f"{listed(in_context[:MOST_SITES]) or 'nowhere'}.",
        f"It works at {in_question} of the question, where it may just write the answer in."
        * (len(in_context) < len(sites)),
        f"On these {found.contexts} contexts, no edit gives {percent(found.unedited)}, and the "
        f"edited text's real state up to {percent(ideal)}.",
    )


def _best_sites(found: EditMap) -> dict[str, str]:
    """Name the tokens where it gains a fifth, each with the layers that get over half as far."""
    tokens, names = list(found.right[IDEAL]), list(found.right)[1:]
    shares = np.nan_to_num(np.array([[*found.right[name].values()] for name in names], float))
    gains = shares - found.unedited  # (hypotheses, tokens, layers)
    sites = {}
    for token in np.argsort(-gains.max((0, 2)), kind="stable"):  # The best first
        by = int(gains[:, token].max(1).argmax())
        if (best := gains[by, token].max()) > 2 * MARGIN:
            layers = runs_of(np.flatnonzero(gains[by, token] > best / 2).tolist(), "layer")
            size = percent(best + found.unedited) + f", with {names[by]}" * (by > 0)
            sites[tokens[token]] = f"at token {tokens[token]} in {layers} (up to {size})"
    return sites
