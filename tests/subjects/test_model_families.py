"""Tiny random models of many families, against their own hidden states. Nothing is downloaded."""

import hashlib
import json
import warnings
from itertools import permutations

import numpy as np
import pytest
import safetensors.torch
import torch

import discover
from discover.cli import main
from discover.language.places import Locator
from discover.language.readout import Readout
from discover.readers.sentences import Labelled
from discover.subjects.continuation import Continuation
from discover.subjects.language_model import LanguageModel
from discover.subjects.loading import as_given
from discover.subjects.subject import CannotTest

transformers = pytest.importorskip("transformers", reason="needs the extra `lm`")
tokenizers = pytest.importorskip("tokenizers")
pytestmark = pytest.mark.filterwarnings("ignore")

NOUNS = ["cat", "dog", "fox", "hen", "owl", "pig", "ram"]
WORDS = ["<s>", "<pad>", "</s>", "<unk>", "sees", ".", *NOUNS]
SENTENCES = ["cat sees dog .", "owl .", "hen sees pig ram fox .", "pig sees ram ."]
FAMILIES = """
albert bart bert big_bird biogpt bloom camembert codegen cohere convbert ctrl data2vec-text deberta
deberta-v2 distilbert electra ernie esm falcon falcon_mamba flaubert fnet gemma gemma2 gemma3_text
gpt2 gpt_bigcode gpt_neox gptj granite llama longformer m2m_100 mamba marian mbart megatron-bert
mistral mixtral mobilebert modernbert mpnet mpt mt5 nystromformer olmo olmo2 opt pegasus persimmon
phi phi3 qwen2 qwen3 rembert roberta roformer rwkv squeezebert stablelm starcoder2 t5 xglm xlm
xlm-roberta xlnet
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


def drop_a_weight(folder):
    weights = safetensors.torch.load_file(folder / "model.safetensors")
    del weights["encoder.layer.1.output.dense.bias"]
    safetensors.torch.save_file(weights, folder / "model.safetensors", {"format": "pt"})


def configured(**changes):
    def edit(folder):
        file = folder / "config.json"
        file.write_text(json.dumps(json.loads(file.read_text()) | changes))

    return edit


def add_an_adapter(folder):
    (folder / "adapter_config.json").write_text('{"peft_type": "LORA"}')


def keep_an_adapter_alone(folder):
    add_an_adapter(folder)
    (folder / "config.json").unlink()
    (folder / "model.safetensors").rename(folder / "adapter_model.safetensors")


def cut_weights_short(folder):
    file = folder / "model.safetensors"
    file.write_bytes(file.read_bytes()[:-99])


def remove_tokenizer(folder):
    for file in folder.glob("tokenizer*"):
        file.unlink()


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (rename_weights, "would leave unused"),
        (drop_a_weight, "lacks weights"),
        (configured(num_hidden_layers=1), "would leave unused, such as encoder.layer.1."),
        (configured(auto_map={"AutoModel": "mine.Mine"}), "code of its own"),
        (configured(architectures=["MyBert"]), "it is a MyBert"),
        (configured(intermediate_size=8), "does not have the shape"),
        (lambda folder: (folder / "model.safetensors.index.json").touch(), "two sets of weights"),
        (add_an_adapter, "has an adapter"),
        (keep_an_adapter_alone, "has an adapter"),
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


def test_an_encoder_that_was_saved_alone_is_audited_and_named(tmp_path, audit):
    folder = saved(tmp_path / "model", transformers.T5EncoderModel(config("t5")))
    assert audit(folder, "--claims", "symbols-matter")[0] == 0
    page = (tmp_path / "out/index.html").read_text(encoding="utf-8")
    digest = hashlib.sha256((tmp_path / "model/model.safetensors").read_bytes()).hexdigest()
    assert "T5EncoderModel" in page
    assert digest[:12] in page


def test_a_classifier_is_given_no_head_that_it_never_had(tmp_path):
    folder = saved(tmp_path, transformers.GPT2ForSequenceClassification(config("gpt2")))
    model = LanguageModel.load(folder, to_answer=True)
    assert model.origin["Class"] == "GPT2ForSequenceClassification"
    with pytest.raises(CannotTest, match="no head"):
        Continuation.checked(model, [4], [5, 6])


def test_somebodys_own_tokenizer_is_loaded_as_it_was_saved(tmp_path):
    own = tokenizer().backend_tokenizer
    own.normalizer = tokenizers.normalizers.Lowercase()
    built(config("qwen2")).save_pretrained(tmp_path)
    transformers.PreTrainedTokenizerFast(tokenizer_object=own).save_pretrained(tmp_path)
    model = LanguageModel.load(str(tmp_path))
    assert model.tokenize(["CAT sees Dog"])[0] == [[6, 4, 7]]
    assert model.unknown(["Cat", "yak"]) == ["yak"]


def test_a_loaded_adapter_is_used_and_named():
    peft = pytest.importorskip("peft")
    base = transformers.AutoModelForCausalLM.from_config(config("llama"))
    without = LanguageModel(base, tokenizer()).states(SENTENCES)[-1]
    model = peft.get_peft_model(base, peft.LoraConfig(init_lora_weights=False)).eval()
    own = model(torch.tensor([[10, 5]]), output_hidden_states=True).hidden_states[-1][0, -1]
    given = as_given(model, tokenizer())
    ours = LanguageModel(given.model, given.tokenizer).states(SENTENCES)[-1]
    np.testing.assert_allclose(ours[1], own.detach(), atol=1e-4)
    assert not np.allclose(ours, without, atol=1e-3)
    assert (given.origin["Class"], given.origin["Adapter"]) == (
        "LlamaForCausalLM",
        "default (lora)",
    )

    tuning = peft.PromptTuningConfig(task_type="CAUSAL_LM", num_virtual_tokens=2)
    with pytest.raises(ValueError, match="tokens of its own"):
        as_given(peft.get_peft_model(model.unload(), tuning), tokenizer())


def test_words_that_the_tokenizer_lacks_are_named(tmp_path, audit):
    (tmp_path / "s.csv").write_text((tmp_path / "s.csv").read_text().replace("owl", "yak"))
    code, said = audit(saved(tmp_path / "model", built(config("bert"))))
    assert code == 2
    assert "never sees them: 'yak'" in said


@pytest.mark.parametrize("method", ["from_pretrained", "forward"])
def test_running_out_of_memory_is_called_that(tmp_path, audit, monkeypatch, method):
    folder = saved(tmp_path / "model", built(config("bert")))
    monkeypatch.setattr(transformers.BertModel, method, lambda *_, **__: torch.empty(2**58))
    code, said = audit(folder)
    assert code == 2
    assert "error: ran out of memory" in said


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


def test_a_patch_is_seen_by_a_model_that_has_given_its_states_before():
    model, ids = built(config("llama")), torch.tensor([[4, 5, 6]])
    assert model(ids, output_hidden_states=True).hidden_states[1].any()
    with discover.patch(model, "layers.0", torch.zeros_like):
        _, patched, later = model(ids, output_hidden_states=True).hidden_states
    assert not later.any()
    if not transformers.__version__.startswith("4."):  # It reads a block before any hook runs.
        assert not patched.any()


def test_a_patch_under_gradient_checkpointing():
    model, ids = built(config("llama")).train(), torch.tensor([[4, 5, 6]])

    def gradient():
        model.zero_grad()
        with discover.patch(model, "layers.0.mlp", lambda output: 3 * output):
            model(ids).last_hidden_state[..., 0].sum().backward()
        return model.layers[0].mlp.up_proj.weight.grad.clone()

    plain = gradient()
    model.gradient_checkpointing_enable({"use_reentrant": False})
    with warnings.catch_warnings():
        warnings.filterwarnings("error", "gradient checkpointing")
        torch.testing.assert_close(gradient(), plain)
    with discover.patch(model, "layers.0.mlp", lambda output: 3 * output):
        loss = model(ids).last_hidden_state.sum()
    with pytest.warns(UserWarning, match="inside the with block"):
        loss.backward()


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
