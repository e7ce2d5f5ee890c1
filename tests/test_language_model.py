import json
from itertools import permutations

import numpy as np
import pytest
import torch

from discover.cli import main
from discover.notebook.templates import NOUNS, VERBS, template
from discover.subjects.language_model import LanguageModel

transformers = pytest.importorskip("transformers", reason="needs the extra `lm`")

DECODER, ENCODER = "distilbert/distilgpt2", "distilbert/distilbert-base-uncased"
SENTENCES = ["The ophthalmologist thanked the very tired lawyer.", "Dogs bark.", "A nurse ran off."]


def load(kind, name, **options):
    try:
        model = kind.from_pretrained(name)
        return LanguageModel(model, transformers.AutoTokenizer.from_pretrained(name, **options))
    except OSError as error:
        pytest.skip(f"cannot download {name}: {error}")


@pytest.fixture(scope="module")
def decoder():
    return load(transformers.AutoModelForCausalLM, DECODER)


@pytest.fixture(scope="module")
def encoder():
    return load(transformers.AutoModelForMaskedLM, ENCODER)


@pytest.fixture(params=["decoder", "encoder"])
def model(request):
    return request.getfixturevalue(request.param)


@pytest.mark.parametrize("side", ["left", "right"])
def test_a_batch_gives_the_states_of_each_sentence_alone(model, side, monkeypatch):
    monkeypatch.setattr(model.tokenizer, "padding_side", side)
    states = model.states(SENTENCES)
    assert states.shape == (7, 3, 768)
    for row, sentence in enumerate(SENTENCES):
        inputs = model.tokenizer(sentence, return_tensors="pt")
        stop = model.tokenizer.convert_ids_to_tokens(inputs["input_ids"][0]).index(".")
        hidden = model.model(**inputs, output_hidden_states=True).hidden_states
        alone = torch.stack(hidden[:-1])[:, 0, stop].detach()
        np.testing.assert_allclose(states[:-1, row], alone, atol=2e-3)
    np.testing.assert_allclose(model.states(SENTENCES, depth=2), states[:3], atol=1e-5)


def test_a_word_of_several_tokens_is_read_at_its_last(model):
    (ids,), (position,) = model.tokenize(SENTENCES[:1], ["ophthalmologist"])
    assert position > 2
    assert model.tokenizer.decode(ids[: position + 1]).endswith("ophthalmologist")


def test_a_bos_is_not_counted(decoder):
    with_bos = transformers.AutoTokenizer.from_pretrained(DECODER, add_bos_token=True)
    model = LanguageModel(decoder.model, with_bos)
    for token in (0, ["Dogs"]):
        assert (
            model.tokenize(["Dogs bark."], token)[1][0]
            == decoder.tokenize(["Dogs bark."], token)[1][0] + 1
        )


@pytest.mark.parametrize("layer", [1, 6])
def test_patching_a_layer_with_its_own_states_changes_nothing(model, layer):
    inputs = model.tokenizer(SENTENCES[0], return_tensors="pt")
    own, positions = model.states(SENTENCES[:1])[layer], model.tokenize(SENTENCES[:1])[1]
    logits = model.model(**inputs).logits
    with model.patched(layer, positions, own):
        torch.testing.assert_close(model.model(**inputs).logits, logits)
    with model.patched(layer, positions, -own):
        assert not torch.allclose(model.model(**inputs).logits, logits, atol=0.1)


def test_bad_sentences_are_named(decoder):
    with pytest.raises(ValueError, match=r"sentence 2 .* takes 1024"):
        decoder.states(["Fine.", "word " * 2000])
    with pytest.raises(ValueError, match="does not contain the word 'cat'"):
        decoder.states(["A catalogue."], ["cat"])


def test_the_experiment_on_a_few_sentences(decoder, rng):
    from discover.notebook.language import language_model

    found = language_model(decoder, 1000, "sentence", sizes=(100, 100, 12))
    assert list(found.patch_by_layer) == [3, 4]
    assert found.fit.tpr > found.fit.shuffled_symbols + 0.5
    assert found.patch_by_layer[3] > found.patch.noise
    long = template("long list", rng)
    assert len(decoder.tokenize(long.sentences(long.rows[:1]))[0][0]) >= 100


def test_audit_lm(decoder, tmp_path):
    rows = [(a, verb, b) for a, b in permutations(NOUNS[:7], 2) for verb in VERBS[:4]]
    lines = [f"The {a} {verb} the {b}.,{a},{verb},{b}" for a, verb, b in rows]
    (tmp_path / "s.csv").write_text("\n".join(["sentence,subject,verb,object", *lines]))
    assert main(["audit-lm", DECODER, str(tmp_path / "s.csv"), "--out", str(tmp_path)]) == 0
    claim = json.loads((tmp_path / "verdicts.json").read_bytes())["claims"][1]
    assert (claim["id"], claim["verdict"]) == ("roles-matter", "supported")
    assert "R² against layer" in (tmp_path / "index.html").read_text(encoding="utf-8")
    assert main(["audit-lm", str(tmp_path), str(tmp_path / "s.csv"), "--out", str(tmp_path)]) == 2
