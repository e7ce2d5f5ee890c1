import json
from functools import partial
from itertools import permutations

import numpy as np
import pytest
import torch

import discover
from discover.cli import main
from discover.lm import data, role_maps, site_map
from discover.lm.filling import filling, pools
from discover.lm.filling.survey import Site
from discover.lm.model.language_model import LanguageModel
from discover.study.experiments import language_tasks
from discover.study.experiments.language import OneSite, filled
from tests.helpers.files import python_blocks

transformers = pytest.importorskip("transformers", reason="needs the extra `lm`")

DECODER, ENCODER = "distilbert/distilgpt2", "distilbert/distilbert-base-uncased"
GPT2 = "openai-community/gpt2"
NOUNS = ["doctor", "lawyer", "teacher", "farmer", "pilot", "nurse", "judge"]
VERBS = ["helped", "called", "followed", "thanked"]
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


@pytest.fixture(scope="module")
def gpt2():
    """distilgpt2 cannot repeat a list."""
    return load(transformers.AutoModelForCausalLM, GPT2)


@pytest.fixture(params=["decoder", "encoder"])
def model(request):
    return request.getfixturevalue(request.param)


@pytest.mark.parametrize("side", ["left", "right"])
def test_a_batch_gives_the_states_of_each_sentence_alone(model, side, monkeypatch):
    monkeypatch.setattr(model.tokenizer, "padding_side", side)
    states = np.array(model.states(SENTENCES))
    assert states.shape == (7, 3, 768)
    for row, sentence in enumerate(SENTENCES):
        inputs = model.tokenizer(sentence, return_tensors="pt")
        stop = model.tokenizer.convert_ids_to_tokens(inputs["input_ids"][0]).index(".")
        hidden = model.model(**inputs, output_hidden_states=True).hidden_states
        alone = torch.stack(hidden)[:, 0, stop].detach()
        np.testing.assert_allclose(states[:, row], alone, atol=2e-3)


def test_a_word_of_several_tokens_is_read_at_its_last(model):
    (ids,), (position,) = model.tokenize(SENTENCES[:1], [(4, 19)])
    assert position > 2
    assert model.tokenizer.decode(ids[: position + 1]).endswith("ophthalmologist")


def test_a_bos_is_not_counted(decoder):
    with_bos = transformers.AutoTokenizer.from_pretrained(DECODER)
    bos = with_bos.bos_token, with_bos.bos_token_id
    processor = pytest.importorskip("tokenizers").processors.TemplateProcessing
    with_bos.backend_tokenizer.post_processor = processor(f"{bos[0]} $A", special_tokens=[bos])
    model = LanguageModel(decoder.model, with_bos)
    for token in (0, [(0, 4)]):
        assert (
            model.tokenize(["Dogs bark."], token)[1][0]
            == decoder.tokenize(["Dogs bark."], token)[1][0] + 1
        )


def test_bad_sentences_are_named(decoder):
    with pytest.raises(ValueError, match=r"sentence 2 .* takes 1024"):
        decoder.states(["Fine.", "word " * 2000])


@pytest.mark.slow
def test_the_study_reads_one_site_as_the_audit_reads_them_all(decoder):
    filling = filled(decoder, 1000, language_tasks.SENTENCES)
    rows = filling.test_rows[:8]
    found = OneSite(decoder, filling, Site(0, 3), token=-2).states(rows)
    whole = decoder.states([row.text for row in rows], -2)[3]
    assert found[:, 0, 0] == pytest.approx(whole, abs=1e-3)


@pytest.mark.slow
def test_the_manuals_example_reaches_a_report_and_steers(gpt2, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(discover, "audit_lm", partial(discover.audit_lm, claims=["surgery"]))
    monkeypatch.setattr(site_map, "CONTEXTS", 2)
    monkeypatch.setattr(data, "ENOUGH_SCORED", 30)
    monkeypatch.setattr(role_maps, "WORDS", 300)
    names = {}
    for block in python_blocks("docs/language-models.md"):
        exec(block, names)
    cells = {cell["params"]["against"]: cell for cell in names["found"]["claims"][0]["cells"]}
    assert cells["own word"]["verdict"] == "supported"
    assert np.mean(cells["own word"]["a"]) > 0.7
    assert names["answer"] == " Lisbon"
    assert names["added"].shape == (12, 768)
    assert names["outcome"].verdict == "supported"
    assert "A map. Where “swap" in (tmp_path / "audit/index.html").read_text(encoding="utf-8")


@pytest.mark.slow
def test_audit_lm(decoder, tmp_path, monkeypatch):
    rows = [(a, verb, b) for a, b in permutations(NOUNS, 2) for verb in VERBS]
    lines = [f"The {a} {verb} the {b}.,{a},{verb},{b}" for a, verb, b in rows]
    (tmp_path / "s.csv").write_text("\n".join(["sentence,subject,verb,object", *lines]))
    monkeypatch.setattr(pools, "WORDS", 600)
    for name, size in (("MOST_TWINS", 100), ("SCORED_AT_A_READOUT", (40, 20))):
        monkeypatch.setattr(filling, name, size)
    options = ["--out", str(tmp_path), "--claims", "roles-matter,symbols-matter"]
    assert main(["audit-lm", DECODER, str(tmp_path / "s.csv"), *options]) == 0
    claim = json.loads((tmp_path / "verdicts.json").read_bytes())["claims"][0]
    assert (claim["id"], claim["verdict"]) == ("roles-matter", "supported")
    assert "nothing causal was tested" in (tmp_path / "index.html").read_text(encoding="utf-8")
    assert "R² against layer" in (tmp_path / "index.html").read_text(encoding="utf-8")
    assert main(["audit-lm", str(tmp_path), str(tmp_path / "s.csv"), "--out", str(tmp_path)]) == 2
