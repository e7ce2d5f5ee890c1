"""The map of an edit over GPT-2's tokens and layers, beside the same map made with nnsight.

Without nnsight the baseline uses plain hooks. Either way it is one batch for each site, with the
head at the last token alone. The contexts have no worked examples, which would favour us further.
"""

from dataclasses import replace
from importlib.util import find_spec
from itertools import product

import numpy as np
import pytest
import torch

from benchmarks.language_tasks import HOMES, experiment_of
from discover.lm.edits import NamedEdit
from discover.lm.model.continuation import visiting
from discover.lm.model.every_site import reply_of
from discover.lm.model.language_model import LanguageModel
from discover.lm.site_map import CONTEXTS, patched

pytest.importorskip("transformers", reason="needs the extra `lm`")


CASE = replace(HOMES, context="Facts: {name1} lives in {city1}. {name2} lives in {city2}.")


def with_hooks(model):
    def logits(ids, position, layer, change):
        def add(at, hidden):
            hidden[:, position] += (at == layer) * change

        with visiting(model.model.transformer.h, add):
            return model.model(ids, logits_to_keep=1, use_cache=False).logits

    return logits


def with_nnsight(model):
    import nnsight

    traced = nnsight.NNsight(model.model)

    def logits(ids, position, layer, change):
        with traced.trace(ids, logits_to_keep=1, use_cache=False):
            traced.transformer.h[layer].input[:, position] += change
            found = traced.lm_head.output.save()
        return found

    return logits


@torch.no_grad()
def one_pass_for_each_site(logits, ids, asked, start, changes):
    arms, rows, tokens, layers, _ = changes.shape
    leads = np.empty((arms, rows, tokens, layers))
    for token, layer in product(range(tokens), range(layers)):
        found = logits(
            ids.repeat(arms, 1), start + token, layer, changes[:, :, token, layer].flatten(0, 1)
        )
        leads[:, :, token, layer].flat = [one.lead for one in map(reply_of, found, asked * arms)]
    return leads


def test_the_map_of_an_edit(ours, timed, say):
    model = LanguageModel.load("openai-community/gpt2", to_answer=True)
    experiment = experiment_of(model, CASE, 180, 28, is_mapped=True)
    holdout, subject, sites = experiment.seen.holdout, experiment.subject, experiment.subject.sites
    edits = experiment.trial(NamedEdit(("name1", "name2"))).edits[:CONTEXTS]
    new = [edit.after for edit in edits]
    old = [
        replace(holdout.test.rows[edit.number], questions=edit.after.questions) for edit in edits
    ]
    fit = holdout.fitted(replace(experiment.tpr, has_the_question=True))
    both = [subject.states(new) - subject.states(old), fit.encode(new) - fit.encode(old)]
    changes, asked = torch.tensor(np.array(both)), [sites.context(row).questions[0] for row in new]
    ids, tokens = torch.tensor([sites.context(row).ids for row in old]), range(changes.shape[2])

    (_, leads), seconds = ours(lambda: patched(subject, ids, asked, list(tokens), changes))
    leads = leads[..., 0]
    whole = torch.tensor([[*sites.prefix, *sites.read(row).ids] for row in old])
    name, logits = (
        ("nnsight", with_nnsight) if find_spec("nnsight") else ("plain hooks", with_hooks)
    )
    theirs, slower = timed(
        one_pass_for_each_site, logits(model), whole, asked, len(sites.prefix), changes
    )
    say(f"Map an edit and its ideal at {leads[0, 0].size} sites of GPT-2: {seconds:.1f} s")
    gap = np.abs(leads - theirs).max()
    say(f"  {name}: {slower / seconds:.1f}× the time, with logits within {gap:.1g}")
    np.testing.assert_allclose(leads, theirs, atol=1e-3)
