"""The replication's test, on planted states whose right verdict is known."""

from dataclasses import replace
from functools import cache
from importlib import import_module

import numpy as np
import pytest
import torch

from discover import Evidence
from discover.lm.model.language_model import LanguageModel
from discover.stats.evidence import judge
from discover.study.threads import one_thread
from tests.helpers.files import ROOT

pytestmark = pytest.mark.slow

SEEDS = range(1000, 1005)
with pytest.MonkeyPatch.context() as patch:
    patch.syspath_prepend(ROOT / "examples/paper_lm")
    from full_stop import EXACT_TPR, PAIR_TABLE, WORDS, FullStop, sentences_of


@pytest.fixture(scope="module")
def suite():
    with pytest.MonkeyPatch.context() as patch, one_thread():
        patch.syspath_prepend(ROOT / "examples/paper_lm")
        claims = import_module("test_replication")
        patch.setattr(claims, "read_by_seed", cache(claims.read_by_seed))
        yield claims, import_module("replication")


def judged(suite, subject, protocol, fit):
    evidence = Evidence(SEEDS)
    suite[0].weigh(evidence, subject, protocol, fit, SEEDS, others=())
    return judge(evidence)


def test_the_mended_test_can_be_won_and_lost(suite):
    _, replication = suite
    protocol = replace(replication.MENDED, nouns=80, sentences=12_000, epochs=12)
    won = judged(suite, EXACT_TPR, protocol, replication.COMPLETED)
    assert won.verdict == "supported", (won.reason, won.a)
    assert [impostor.passes for impostor in won.impostors] == [False]
    assert judged(suite, PAIR_TABLE, protocol, replication.COMPLETED).verdict == "refuted"


def test_as_written_it_cannot_tell_an_exact_tpr_from_a_table(suite):
    _, replication = suite
    protocol = replace(replication.AS_WRITTEN, sentences=5000, epochs=12, steps=300)
    for subject in (EXACT_TPR, PAIR_TABLE):
        cell = judged(suite, subject, protocol, replication.THEIRS)
        assert (cell.verdict, cell.controls[0].held) == ("void", True)


def test_the_fit_from_sums_reaches_the_least_squares_error(suite, rng):
    sentences = sentences_of(8, 400, rng)
    words = torch.tensor([[WORDS[word] for word in sentence] for sentence in sentences])
    states = torch.tensor(PAIR_TABLE.states(sentences, rng)[:, :16], dtype=torch.float32)
    encode = suite[1].fitted_as_they_do(words, states, 1500, rng)
    counts = np.eye(3 * len(WORDS))[suite[1].pairs_of(words)].sum(1)
    least = counts @ np.linalg.lstsq(counts, states.numpy(), rcond=None)[0]
    assert encode(words).numpy() == pytest.approx(least, abs=0.02)


def test_the_full_stop_is_the_models_own_hidden_state(rng):
    pytest.importorskip("transformers", reason="needs the extra `lm`")
    try:
        model = LanguageModel.load("openai-community/gpt2", to_answer=True)
    except ValueError as error:
        pytest.skip(str(error))
    assert {len(model.tokenizer(f" {word}")["input_ids"]) for word in WORDS} == {1}
    ids = model.tokenizer("The doctor helped the lawyer.", return_tensors="pt")
    with torch.no_grad():
        own = model.model(**ids, output_hidden_states=True).hidden_states[7][0, -1]
    found = FullStop(model).states([("doctor", "helped", "lawyer"), ("king", "saw", "spy")], rng)
    assert found[0] == pytest.approx(own.numpy(), abs=1e-3)
