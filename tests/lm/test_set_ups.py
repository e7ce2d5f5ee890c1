"""Models as people really have them: loaded, offloaded, spread over devices, or under autocast."""

import pickle
import warnings

import numpy as np
import pytest
import torch

import discover
from discover.auditor.subjects import CannotTest
from discover.lm.filling.words import Lexicon
from discover.lm.model.every_site import AGREES, EverySite
from discover.lm.model.language_model import LanguageModel
from tests.helpers.models import LLAMA_LIKE, MOVE, WORDS, lists, prompts, tagged, tiny


def scores(subject):
    tests = discover.Interventions(subject.model, tagged(), tokenizer=subject.tokenizer)
    return tests.right("tpr", MOVE).tolist()


def leads(subject):
    rows = prompts(lists(WORDS[:4]))
    return EverySite(subject, rows).own(rows)


def hooks_of(model):
    return [(*one._forward_hooks, *one._forward_pre_hooks) for one in model.modules()]


def test_an_audit_leaves_a_loaded_model_as_it_came():
    subject = tiny("llama")
    model, calls = subject.model.train(), []
    with model.model.norm.register_forward_hook(lambda *_: calls.append(1)):
        before = hooks_of(model)
        rows = lists(WORDS[:5])
        discover.audit_lm(model, rows, tokenizer=subject.tokenizer, claims=["symbols-matter"])
        assert (hooks_of(model), model.training, bool(calls)) == (before, True, True)
    assert not any(hooks_of(pickle.loads(pickle.dumps(model))))
    assert len(model(torch.tensor([[1, 6]]), output_hidden_states=True).hidden_states) == 4


def test_a_patch_does_not_warn():
    model = tiny("llama").model
    with warnings.catch_warnings(), discover.patch(model, "model.layers.1", torch.zeros_like):
        warnings.simplefilter("error")
        model(torch.tensor([[1, 6]]))


@pytest.mark.parametrize("part", ["model.embed_tokens", "model.layers.1"])
def test_a_model_with_offloaded_weights(part):
    accelerate = pytest.importorskip("accelerate")
    whole, subject = tiny("llama"), tiny("llama")
    accelerate.cpu_offload(subject.model.get_submodule(part), torch.device("cpu"))
    assert any(weight.is_meta for weight in subject.model.parameters())
    assert scores(subject) == scores(whole)
    np.testing.assert_allclose(leads(subject), leads(whole), atol=1e-4)
    assert list(Lexicon(subject, "").like(["cat"])) == list(Lexicon(whole, "").like(["cat"]))
    subject.with_random_weights(0).states(["cat dog"])


class Elsewhere(torch.Tensor):
    """A tensor on a second device, which cannot be joined to those of the first."""

    @classmethod
    def __torch_function__(cls, function, types, args=(), kwargs=None):
        is_joined = function in (torch.stack, torch.cat)
        if is_joined and len({type(one) for one in args[0] if one.numel()}) > 1:
            raise RuntimeError("Expected all tensors to be on the same device")
        result = super().__torch_function__(function, types, args, kwargs)
        has_left = function is torch.Tensor.cpu or (function is torch.Tensor.to and "cpu" in args)
        return result.as_subclass(torch.Tensor) if has_left else result


def test_a_model_on_two_devices():
    subject = tiny("llama")
    expected, blocks = leads(subject), subject.model.model.layers
    blocks[0].register_forward_hook(lambda *call: call[2].as_subclass(Elsewhere))
    np.testing.assert_allclose(leads(subject), expected, atol=1e-4)


def long_rope(switch):
    factors = {"short_factor": [1.0] * 8, "long_factor": [8.0] * 8, "type": "longrope"}
    options = {"original_max_position_embeddings": switch, "rope_scaling": factors}
    return tiny("phi3", **LLAMA_LIKE, **options, pad_token_id=0, eos_token_id=2)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("switch", range(7, 18))
def test_long_rope_gives_the_models_own_answers_or_is_refused(switch):
    subject, rows = long_rope(switch), prompts(lists(WORDS[:4]))
    context, longest = 12, 16  # In tokens
    if context <= switch < longest:
        with pytest.raises(CannotTest, match="LongRoPE"):
            EverySite(subject, rows)
        return
    every_site = EverySite(subject, rows)
    assert every_site.run(every_site.states(rows), rows, rows)[:, AGREES].all()
    for row, (_, lead, _) in zip(rows, every_site.own(rows), strict=True):
        (asked,) = row.questions
        ids = subject.tokenizer(row.text + asked.text + asked.answer)["input_ids"][:-1]
        logits = subject.model(torch.tensor([ids[:-1]])).logits[0, -3:].detach()
        own = logits[range(3), ids[-3:]].clone()
        logits[range(3), ids[-3:]] = -torch.inf
        assert lead == pytest.approx(float((own - logits.amax(1)).min()), abs=1e-3)


@pytest.fixture
def folder(tmp_path):
    subject = tiny("llama")
    subject.model.save_pretrained(tmp_path / "model")
    subject.tokenizer.save_pretrained(tmp_path / "model")
    return tmp_path / "model"


def test_a_folder_under_the_home(folder, monkeypatch):
    monkeypatch.setenv("HOME", str(folder.parent))
    found = discover.audit_lm("~/model", lists(WORDS[:5]), claims=["symbols-matter"])
    assert found.tpr.model.endswith("model")


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="needs oneDNN")
@pytest.mark.filterwarnings("ignore")
def test_torchs_own_switches_decide_on_onednn(folder, monkeypatch):
    head, calls = LanguageModel.load(str(folder)).model.lm_head, []
    convert, states = torch.Tensor.to_mkldnn, torch.ones(2, 32)
    monkeypatch.setattr(torch.Tensor, "to_mkldnn", lambda x: calls.append(1) or convert(x))
    with torch.backends.mkldnn.flags(enabled=False):
        plain = head(states)
    with torch.autocast("cpu"):
        assert head(states).dtype == torch.bfloat16
    assert not calls
    torch.testing.assert_close(head(states), plain)
    assert calls
