"""Our DAS finds a planted subspace, and is pyvene's, which needs `pip install pyvene`."""

import numpy as np
import pytest
import torch

from benchmarks.rivals import das
from benchmarks.rivals.methods import Edits
from benchmarks.rivals.runs import Runner, Sites
from benchmarks.rivals.tasks import SEEN, TASKS
from discover.lm.model.language_model import LanguageModel


def test_it_finds_the_planted_subspace_of_one_variable_of_two():
    """The model reads each variable from four rotated dimensions. One must follow, and one stay."""
    generator = torch.Generator().manual_seed(0)
    axes = torch.linalg.qr(torch.randn(32, 32, generator=generator))[0]
    base, source = torch.randn(2, 4096, 1, 32, generator=generator)

    def model(states):
        return 5 * (states[:, 0] @ axes[:, :8]).view(-1, 2, 4)

    answers = torch.stack([model(source)[:, 0], model(base)[:, 1]], dim=1).argmax(2)
    subspaces = das.Subspaces(Sites(range(1), range(1)), 32, 3, seed=0)

    def logits(rows):
        return model(subspaces(0, base[rows], source[rows]))

    fit, test = slice(2048), slice(2048, None)
    assert (logits(test).argmax(2) == answers[test])[:, 0].float().mean() < 0.5
    list(das.steps(subspaces, logits, answers[fit], das.Recipe(3, 0.02, 600), seed=0))
    assert (logits(test).argmax(2) == answers[test]).float().mean(0).min() > 0.9


def test_a_step_gives_pyvenes_logits_and_gradient_in_less_time(timed, say):
    pyvene = pytest.importorskip("pyvene")
    from transformers import AutoModelForCausalLM

    subject, task = LanguageModel.load("openai-community/gpt2", to_answer=True), TASKS["homes"]
    runner, rng, rows = Runner(subject, task), np.random.default_rng(0), torch.arange(das.BATCH)
    edits = Edits.drawn(runner, lambda kind: str(rng.choice(SEEN[kind])), das.BATCH)
    token, layer, rank = runner.context.index(task.site), 5, 128
    sites, answers = Sites(range(token, token + 1), range(layer, layer + 1)), edits.read.answers
    config = {"layer": layer, "component": "block_input", "low_rank_dimension": rank}
    config = pyvene.IntervenableConfig([config], pyvene.LowRankRotatedSpaceIntervention)
    model = AutoModelForCausalLM.from_pretrained("openai-community/gpt2").requires_grad_(False)
    theirs, ours = pyvene.IntervenableModel(config, model), das.Subspaces(sites, 768, rank, 0)
    (rotation,) = (its.rotate_layer for its in theirs.interventions.values())
    sources = sites.of(edits.source_states, layer)

    def ids(texts):
        return {"input_ids": torch.tensor(list(map(runner.ids, texts)))}

    def their_logits():
        both = zip(edits.before, edits.after, strict=True)
        base = ids(f"{task.sentence(old)} {new['name2']} in" for old, new in both)
        at = {"sources->base": len(runner.ids(task.examples)) + token}
        return theirs(base, [ids(map(task.sentence, edits.sources))], at)[1].logits[:, -1]

    def our_logits():
        return runner.logits(edits.read, rows, sites, lambda n, at: ours(n, at, sources))[:, 0]

    def step(logits_of):
        logits = logits_of()
        torch.nn.functional.cross_entropy(logits, answers[:, 0]).backward()
        return logits

    with torch.nn.utils.parametrize.cached():
        span = rotation.weight
        span.retain_grad()
        ours.spans[0].data[0] = span.detach()
        (expected, slow), (found, quick) = timed(step, their_logits), timed(step, our_logits)
    torch.testing.assert_close(found, expected, atol=0.01, rtol=0)
    turning = span.grad - span @ (span.T @ span.grad)  # The part that changes the subspace
    torch.testing.assert_close(ours.spans[0].grad[0], turning.detach(), atol=1e-3, rtol=0.01)
    say(f"A step of DAS: pyvene takes {slow / quick:.0f}x our time, for one question of our three")
