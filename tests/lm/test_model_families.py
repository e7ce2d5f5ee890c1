"""The states that we read in many families of model, against the models' own."""

import numpy as np
import pytest
import torch

from discover.auditor.subjects import CannotTest
from discover.lm.model.continuation import Continuation
from discover.lm.model.language_model import LanguageModel
from discover.lm.model.products import OneDnnLinear
from tests.helpers.families import SENTENCES, built, config, saved, tokenizer, transformers

pytestmark = pytest.mark.filterwarnings("ignore")

FAMILIES = """
albert bart bert big_bird biogpt bloom camembert codegen cohere convbert ctrl data2vec-text deberta
deberta-v2 distilbert electra ernie esm falcon falcon_mamba flaubert fnet gemma gemma2 gemma3_text
gpt2 gpt_bigcode gpt_neox gptj granite llama longformer m2m_100 mamba marian mbart megatron-bert
mistral mixtral mobilebert modernbert mpnet mpt mt5 nystromformer olmo olmo2 opt pegasus persimmon
phi phi3 qwen2 qwen3 rembert roberta roformer rwkv squeezebert stablelm starcoder2 t5 xglm xlm
xlm-roberta xlnet
"""


def assert_agrees(model, folder):
    loaded = LanguageModel.load(saved(folder, model))
    ours = loaded.states(SENTENCES)
    body = model.get_encoder() if model.config.is_encoder_decoder else model
    ids, places = loaded.tokenize(SENTENCES)
    assert len(ours) == 3
    for row, (tokens, place) in enumerate(zip(ids, places, strict=True)):
        own = body(input_ids=torch.tensor([tokens]), output_hidden_states=True).hidden_states
        if model.config.model_type in ("mamba", "falcon_mamba", "mamba2", "rwkv"):
            own = [body.get_input_embeddings()(torch.tensor([tokens])), own[0], own[-1]]
        for layer, states in zip(own, ours, strict=True):
            np.testing.assert_allclose(states[row], layer[0, place].detach(), atol=1e-4)


@pytest.mark.parametrize("family", FAMILIES.split())
def test_a_batch_agrees_with_each_sentence_alone(tmp_path, family):
    assert_agrees(built(config(family)), tmp_path)


def test_gpt2s_transposed_layers_keep_their_weights_and_biases(tmp_path, rng):
    model = built(config("gpt2"))
    for weight in model.parameters():  # A new model's biases are all 0.
        weight.data += torch.tensor(rng.normal(0, 0.1, weight.shape))
    assert_agrees(model, tmp_path)


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="needs oneDNN")
@pytest.mark.parametrize(
    ("device", "dtype", "is_used"),
    [("cpu", "float32", True), ("cpu:0", "float32", True), ("cpu", "bfloat16", False)],
)
def test_gpt2_is_transposed_wherever_onednn_is_used(tmp_path, device, dtype, is_used):
    loaded = LanguageModel.load(saved(tmp_path, built(config("gpt2"))), device, dtype=dtype)
    assert isinstance(loaded.model.h[0].mlp.c_fc, OneDnnLinear) == is_used


def test_a_nested_config(tmp_path):
    vision = config("siglip_vision_model", image_size=8, patch_size=4)
    both = {"text_config": config("gemma3_text").to_dict(), "vision_config": vision.to_dict()}
    assert_agrees(built(transformers.Gemma3Config(**both, mm_tokens_per_image=4)), tmp_path)


@pytest.mark.parametrize(
    ("family", "reason"), [("bert", "not causal"), ("gemma4_text", "more than their input states")]
)
def test_the_true_reason_why_states_cannot_be_replaced(family, reason):
    if family not in transformers.CONFIG_MAPPING:
        pytest.skip("needs a newer transformers")
    options = {"initializer_range": 0.3}
    if family != "bert":
        options |= {"vocab_size_per_layer_input": 16, "hidden_size_per_layer_input": 8}
        options["layer_types"] = ["sliding_attention", "full_attention"]
    model = transformers.AutoModelForCausalLM.from_config(config(family, **options))
    with pytest.raises(CannotTest, match=reason):
        Continuation.checked(LanguageModel(model, tokenizer()), [4, 5], [6, 7, 8])


@pytest.mark.parametrize(
    ("pool", "tokens"), [("mean", [0, 1, 2, 3]), ("first", [0]), ("last", [3])]
)
def test_a_pool_counts_the_special_tokens(pool, tokens):
    model = LanguageModel(built(config("bert")), tokenizer("<s> $A </s>"))
    own = model.model(torch.tensor([[0, 10, 5, 2]])).last_hidden_state[0, tokens].mean(0).detach()
    np.testing.assert_allclose(model.states(SENTENCES, pool)[-1][1], own, atol=1e-5)


@pytest.mark.parametrize("text", ["cat .", "<s> cat .", "<s> cat . </s>"])
def test_a_text_may_bring_its_own_special_tokens(text):
    model = LanguageModel(built(config("bert")), tokenizer("<s> $A </s>"))
    assert model.tokenize([text], -1) == ([[0, 6, 5, 2]], [2])
    assert model.tokenize([text], 0)[1] == [1]
