"""A model is loaded as it was saved, or refused with the cause."""

import hashlib
import json
from itertools import permutations

import numpy as np
import pytest
import safetensors.torch
import torch

from discover.auditor.subjects import CannotTest
from discover.cli import main
from discover.lm.model.continuation import Continuation
from discover.lm.model.language_model import LanguageModel
from discover.lm.model.loading import as_given
from tests.helpers.audits import summarised
from tests.helpers.families import (
    NOUNS,
    SENTENCES,
    built,
    config,
    saved,
    tokenizer,
    tokenizers,
    transformers,
)

pytestmark = pytest.mark.filterwarnings("ignore")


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


def add_a_named_adapter(folder):
    (folder / "french").mkdir()
    add_an_adapter(folder / "french")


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
        (add_a_named_adapter, "has an adapter (french"),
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
    found = summarised(audit, saved(tmp_path / "model", model), "--pool", "mean")
    assert (found.results[0], found.model.rows.readout.pool) == (0, "mean")
    assert (found.group.contest.names, found.group.contest.adding) == (
        ["given roles", "word order"],
        [],
    )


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
