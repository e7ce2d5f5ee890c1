"""Tiny random models of many families, against their own hidden states. Nothing is downloaded."""

import json
from itertools import permutations

import numpy as np
import pytest
import safetensors.torch
import torch

from discover.cli import main
from discover.language.places import Locator
from discover.language.readout import Readout
from discover.readers.sentences import Labelled
from discover.subjects.language_model import LanguageModel

transformers = pytest.importorskip("transformers", reason="needs the extra `lm`")
tokenizers = pytest.importorskip("tokenizers")
pytestmark = pytest.mark.filterwarnings("ignore")

NOUNS = ["cat", "dog", "fox", "hen", "owl", "pig", "ram"]
WORDS = ["<s>", "<pad>", "</s>", "<unk>", "sees", ".", *NOUNS]
SENTENCES = ["cat sees dog .", "owl .", "hen sees pig ram fox .", "pig sees ram ."]
FAMILIES = """
albert bart bert big_bird biogpt bloom camembert codegen cohere convbert ctrl data2vec-text deberta
deberta-v2 distilbert electra ernie esm falcon flaubert fnet gemma gemma2 gemma3_text gpt2
gpt_bigcode gpt_neox gptj granite llama longformer m2m_100 mamba marian mbart megatron-bert mistral
mixtral mobilebert modernbert mpnet mpt mt5 nystromformer olmo olmo2 opt pegasus persimmon phi phi3
qwen2 qwen3 rembert roberta roformer rwkv squeezebert stablelm starcoder2 t5 xglm xlm xlm-roberta
xlnet
"""
SIZES = {
    **dict.fromkeys(["hidden_size", "d_model", "n_embd", "dim", "emb_dim", "embedding_size"], 32),
    **dict.fromkeys(["word_embed_proj_dim", "intra_bottleneck_size", "true_hidden_size"], 32),
    **dict.fromkeys(["intermediate_size", "d_ff", "ffn_dim", "hidden_dim", "d_inner", "dff"], 32),
    **dict.fromkeys(["encoder_ffn_dim", "decoder_ffn_dim", "attention_hidden_size"], 32),
    **dict.fromkeys(["num_hidden_layers", "n_layer", "n_layers", "num_layers"], 2),
    **dict.fromkeys(["encoder_layers", "decoder_layers", "num_decoder_layers"], 2),
    **dict.fromkeys(["num_attention_heads", "n_head", "n_heads", "num_heads"], 4),
    **dict.fromkeys(["num_key_value_heads", "encoder_attention_heads"], 4),
    **{"decoder_attention_heads": 4, "head_dim": 8, "d_head": 8, "d_kv": 8, "rotary_dim": 4},
    **{"vocab_size": 16, "decoder_vocab_size": 16, "attention_window": 4},
    **{"bos_token_id": 0, "pad_token_id": 1, "eos_token_id": 2, "decoder_start_token_id": 0},
}


def tokenizer(template="$A"):
    words = {word: i for i, word in enumerate(WORDS)}
    bare = tokenizers.Tokenizer(tokenizers.models.WordLevel(words, unk_token="<unk>"))
    bare.pre_tokenizer = tokenizers.pre_tokenizers.WhitespaceSplit()
    ends = [("<s>", 0), ("</s>", 2)]
    bare.post_processor = tokenizers.processors.TemplateProcessing(template, special_tokens=ends)
    special = {"bos_token": "<s>", "eos_token": "</s>", "unk_token": "<unk>"}
    return transformers.PreTrainedTokenizerFast(tokenizer_object=bare, **special)


def config(family, **changes):
    usual = transformers.AutoConfig.for_model(family).to_dict()
    sizes = {name: size for name, size in SIZES.items() if name in usual}
    return transformers.AutoConfig.for_model(family, **sizes | changes)


def built(of_config):
    with torch.random.fork_rng():
        torch.manual_seed(0)
        return transformers.AutoModel.from_config(of_config).eval()


def saved(folder, model):
    model.save_pretrained(folder)
    tokenizer().save_pretrained(folder)
    return str(folder)


def assert_agrees(model, folder):
    loaded = LanguageModel.load(saved(folder, model))
    ours = loaded.states(SENTENCES)
    body = model.get_encoder() if model.config.is_encoder_decoder else model
    ids, places = loaded.tokenize(SENTENCES)
    assert len(ours) == 3
    for row, (tokens, place) in enumerate(zip(ids, places, strict=True)):
        own = body(input_ids=torch.tensor([tokens]), output_hidden_states=True).hidden_states
        for layer, states in zip(own, ours, strict=True):
            np.testing.assert_allclose(states[row], layer[0, place].detach(), atol=1e-4)


@pytest.mark.parametrize("family", FAMILIES.split())
def test_a_batch_agrees_with_each_sentence_alone(tmp_path, family):
    assert_agrees(built(config(family)), tmp_path)


def test_a_nested_config(tmp_path):
    vision = config("siglip_vision_model", image_size=8, patch_size=4)
    both = {"text_config": config("gemma3_text").to_dict(), "vision_config": vision.to_dict()}
    assert_agrees(built(transformers.Gemma3Config(**both, mm_tokens_per_image=4)), tmp_path)


@pytest.fixture
def audit(tmp_path, capsys):
    rows = [f"{a} {b} sees {c} .,{a},{b},{c}" for a, b, c in permutations(NOUNS, 3)]
    (tmp_path / "s.csv").write_text("\n".join(["sentence,kind,subject,object", *rows]))

    def run(model, *options):
        arguments = [str(model), str(tmp_path / "s.csv"), "--out", str(tmp_path / "out")]
        return main(["audit-lm", *arguments, *options]), capsys.readouterr().err

    return run


def rename_weights(folder):
    weights = safetensors.torch.load_file(folder / "model.safetensors")
    renamed = {f"question_encoder.{name}": weight for name, weight in weights.items()}
    safetensors.torch.save_file(renamed, folder / "model.safetensors", {"format": "pt"})


def cut_weights_short(folder):
    file = folder / "model.safetensors"
    file.write_bytes(file.read_bytes()[:-99])


def remove_tokenizer(folder):
    for file in folder.glob("tokenizer*"):
        file.unlink()


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (rename_weights, "lacks weights"),
        (cut_weights_short, "cannot load"),
        (remove_tokenizer, "cannot load"),
    ],
)
def test_a_model_that_is_not_what_was_saved_is_refused(tmp_path, audit, damage, cause):
    saved(tmp_path / "model", built(config("bert")))
    damage(tmp_path / "model")
    code, said = audit(tmp_path / "model")
    assert code == 2
    assert cause in said


def test_weights_that_no_state_needs_may_be_missing(tmp_path, audit):
    model = built(config("bert"))
    model.pooler = None
    assert audit(saved(tmp_path / "model", model), "--pool", "mean")[0] == 0
    results = json.loads((tmp_path / "out/verdicts.json").read_bytes())
    assert "averaged over all tokens" in results["scope"]
    assert "cannot tell given roles and word order apart" in results["scope"]


@pytest.mark.parametrize("changes", [{"max_position_embeddings": 6}, {"vocab_size": 8}])
def test_what_a_model_cannot_take_is_named(tmp_path, audit, changes):
    code, said = audit(saved(tmp_path / "model", built(config("roberta", **changes))))
    assert code == 2
    assert "too long, have a token that the model lacks" in said


def test_a_hub_model_without_safetensors_is_refused_unconverted(tmp_path, audit, monkeypatch):
    files = {"config.json": saved(tmp_path / "model", built(config("bert")))}
    of_bert, loads = config("bert"), []
    monkeypatch.setattr(transformers.AutoConfig, "from_pretrained", lambda *_, **__: of_bert)
    monkeypatch.setattr(transformers.utils, "cached_file", lambda _, file, **__: files.get(file))
    monkeypatch.setattr(transformers.AutoModel, "from_pretrained", lambda *_, **__: loads.append(1))
    code, said = audit("somebody/only-bin")
    assert (code, loads) == (2, [])
    assert "no safetensors weights" in said


def test_a_model_saved_in_16_bits_runs_in_32_unless_asked(tmp_path):
    folder = saved(tmp_path, built(config("llama")).bfloat16())
    assert LanguageModel.load(folder).model.dtype == torch.float32
    assert LanguageModel.load(folder, dtype="bfloat16").model.dtype == torch.bfloat16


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


def test_the_word_of_a_role_is_found_or_the_doubt_is_named():
    def span(text, word, **spans):
        other = Labelled(2, "Another word.", {"subject": "word"})
        rows = [Labelled(1, text, {"subject": word}, spans=spans), other]
        return Readout("subject").in_sentences(rows, Locator.of(rows))[0]

    assert span("医生帮助了律师。", "律师") == (5, 7)
    assert span("The cook saw the cook.", "cook", subject=(4, 8)) == (4, 8)
    with pytest.raises(ValueError, match=r"line 1 has 'cook' 2 times.*\[4, 8\]"):
        span("The cook saw the cook.", "cook")
    with pytest.raises(ValueError, match="does not contain the word 'cat'"):
        span("A catalogue.", "cat")
