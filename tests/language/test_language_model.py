import json
from dataclasses import replace
from itertools import permutations

import numpy as np
import pytest
import torch

from discover.cli import main
from discover.experiments.language import at_every_site, filler_table
from discover.experiments.language_cases import CASES, THINGS, some_of
from discover.experiments.one_site import Site
from discover.subjects.language_model import LanguageModel
from discover.subjects.token_sites import TokenSites
from tests.planted import python_blocks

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


def test_the_claims_measurement_on_a_few_rows(gpt2):
    few = replace(CASES["list"], words=some_of(THINGS, 6), fit_rows=80, test_rows=6)
    found = at_every_site(gpt2, 1000, few)
    assert (found.tokens.replaced, found.tokens.varying) == (7, 4)
    assert found.substitution.tpr > 0.5 > found.substitution.bag_of_words
    assert found.swap.ideal > 0.5 > found.swap_at_one_site.ideal
    # A word enters at its own token, so an edit there at layer 0 flows all the way up.
    assert found.replace_at_one_site[Site(token=1, layer=0)].tpr > 0.5
    assert found.replace_at_one_site[Site(token=2, layer=0)].ideal == 0


def test_the_long_list_is_long_and_new_words_are_new(decoder, rng):
    rows = CASES["long list"].draw(decoder, rng)
    assert len(TokenSites(decoder.tokenizer, rows.test, 1024).numbers) >= 100
    rows = replace(CASES["new words"], fit_rows=60).draw(decoder, rng)
    words = [{word for row in part for word in row.symbols} for part in (rows.fit, rows.test)]
    assert not words[0] & words[1]
    assert set(filler_table(decoder, rows, dim=8).fillers) == words[0] | words[1]


def test_the_manuals_example_reaches_a_report(gpt2, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(python_blocks("docs/auditing.md")[1], {})
    assert main(["audit-lm", GPT2, "lists.jsonl", "--out", "audit"]) == 0
    results = json.loads((tmp_path / "audit/verdicts.json").read_bytes())
    claims = {claim["id"]: claim for claim in results["claims"]}
    for name in ("substitution", "surgery"):
        assert claims[name]["verdict"] == "supported"
        assert np.median(claims[name]["cells"][0]["a"]) > 0.7
    assert "nothing causal" not in results["scope"]


def test_audit_lm(decoder, tmp_path):
    rows = [(a, verb, b) for a, b in permutations(NOUNS, 2) for verb in VERBS]
    lines = [f"The {a} {verb} the {b}.,{a},{verb},{b}" for a, verb, b in rows]
    (tmp_path / "s.csv").write_text("\n".join(["sentence,subject,verb,object", *lines]))
    assert main(["audit-lm", DECODER, str(tmp_path / "s.csv"), "--out", str(tmp_path)]) == 0
    claim = json.loads((tmp_path / "verdicts.json").read_bytes())["claims"][1]
    assert (claim["id"], claim["verdict"]) == ("roles-matter", "supported")
    assert "nothing causal was tested" in (tmp_path / "index.html").read_text(encoding="utf-8")
    assert "R² against layer" in (tmp_path / "index.html").read_text(encoding="utf-8")
    assert main(["audit-lm", str(tmp_path), str(tmp_path / "s.csv"), "--out", str(tmp_path)]) == 2
