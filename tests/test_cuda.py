"""The GPU's results beside the CPU's. Run these alone with `pytest tests -m cuda`."""

import json
from dataclasses import replace

import numpy as np
import pytest
import torch

import discover
from discover.cli import main
from discover.lm.data import LanguageData
from discover.study.networks.catalogue import converged
from discover.study.networks.network import Network
from discover.study.networks.training import train
from tests.helpers.models import MOVE, WORDS, ask, lists, tagged, tiny
from tests.helpers.synthetic import pair_table, sequences, states_of

DEVICE = "cuda"
pytestmark = [
    pytest.mark.cuda,
    pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU"),
]


@pytest.mark.parametrize("architecture", ["gru", "transformer"])
def test_training_gives_the_same_network(architecture):
    spec = converged(architecture, "reverse")
    spec = replace(spec, seed=1000, recipe=replace(spec.recipe, steps=20, learning_rate=1e-3))
    networks = [Network(spec, train([spec], device)[0], device) for device in ("cpu", DEVICE)]
    networks.append(Network(spec, train([spec.untrained()])[0]))
    on_cpu, on_gpu, untrained = (one.states(one.splits.test[:200]) for one in networks)
    assert np.abs(on_gpu - on_cpu).max() < 0.02 * np.abs(untrained - on_cpu).max()


def numbers(found, title):
    """Give the values of every table or map with such a title."""
    exhibits = (one for claim in found["claims"] for one in claim["cells"][0]["exhibits"])
    rows = [one["rows"] for one in exhibits if one["title"].startswith(title)]
    rows = [row for its in rows for row in (its.values() if isinstance(its, dict) else its)]
    return [value for row in rows for value in row.values() if isinstance(value, float)]


def test_an_audit_gives_the_same_figures_and_steers_alike(monkeypatch):
    monkeypatch.setattr(
        LanguageData, "can_do_the_task", lambda *_: True
    )  # So that edits are mapped
    rows = [row | {"choices": [row["answer"], " In"]} for row in lists(WORDS[:6])]
    audits, logits = [], []
    for device in ("cpu", DEVICE):
        subject = tiny("llama")
        model, tokenizer, row = subject.model.to(device), subject.tokenizer, rows[0]
        options = {"edits": ["swap a and c"], "layer": 2, "claims": ["substitution", "surgery"]}
        audits.append(discover.audit_lm(model, rows, tokenizer=tokenizer, **options))
        context = row["sentence"].removesuffix(" Out:")
        with audits[-1].tpr.steer(model, tokenizer, context, row["roles"], "swap a and c"):
            ids = tokenizer(row["sentence"], return_tensors="pt")["input_ids"].to(device)
            logits.append(model(ids).logits.detach().cpu())
    torch.testing.assert_close(*logits, atol=0.01, rtol=0)
    assert audits[1].r2 == pytest.approx(audits[0].r2, abs=1e-3)
    for title in ("The ladder", "Where states fit", "Logits after"):
        on_cpu, on_gpu = (numbers(found, title) for found in audits)
        assert on_cpu
        np.testing.assert_allclose(on_gpu, on_cpu, atol=0.05)


@pytest.fixture(scope="module")
def copier(tmp_path_factory):
    """The folder of a tiny model that can do the task, so that its scores are not all 0."""
    subject, folder = tiny("gpt2"), tmp_path_factory.mktemp("copier")
    texts = [row["sentence"] + "".join(row["questions"][0].values()) for row in tagged()]
    ids = torch.tensor(subject.tokenizer(texts)["input_ids"])
    optimiser = torch.optim.Adam(subject.model.parameters(), lr=3e-3)
    for _ in range(300):
        optimiser.zero_grad()
        subject.model(ids, labels=ids).loss.backward()
        optimiser.step()
    subject.model.save_pretrained(folder)
    subject.tokenizer.save_pretrained(folder)
    return folder


@pytest.mark.parametrize("test", [{}, {"edit": MOVE}, {"edit": "replace b"}, {"withheld": True}])
def test_interventions_give_the_same_scores(copier, test):
    from transformers import AutoModelForCausalLM

    arms = ["model", "true states", "tpr", "own word", "bag of words", "word order"]
    arms += ["no edit", "own tokens"] * ("edit" in test)
    scores = []
    for device in ("cpu", DEVICE):
        model = AutoModelForCausalLM.from_pretrained(copier).to(device)
        subject = discover.Interventions(model, tagged(), ask=ask)
        scores.append(np.array([subject.right(arm, **test) for arm in arms]))
    assert 0.1 < scores[0].mean() < 1
    assert np.mean(scores[0] != scores[1]) < 0.005  # Rounding can turn a near tie.


@pytest.mark.parametrize(
    ("has_answers", "dtype", "within"),
    [(True, "float32", 1e-3), (False, "float16", 0.01), (False, "bfloat16", 0.03)],
)
def test_the_command_gives_the_same_audit(copier, tmp_path, has_answers, dtype, within):
    rows = [row if has_answers else row | {"questions": None} for row in tagged(WORDS)]
    (tmp_path / "rows.jsonl").write_text("\n".join(map(json.dumps, rows)))
    command = ["audit-lm", str(copier), str(tmp_path / "rows.jsonl"), "--layer=2"]
    command += ["--edit", MOVE] * has_answers
    cells = []
    for options in ([], ["--device", DEVICE, "--dtype", dtype]):
        assert main([*command, *options, "--out", str(tmp_path / "out")]) == 0
        claims = json.loads((tmp_path / "out/verdicts.json").read_bytes())["claims"]
        cells.append([cell for claim in claims for cell in claim["cells"] if cell["a"]])
    assert cells[0]
    for on_cpu, on_gpu in zip(*cells, strict=True):
        assert on_gpu["verdict"] == on_cpu["verdict"]
        assert np.mean(on_gpu["a"]) == pytest.approx(np.mean(on_cpu["a"]), abs=within)


def test_an_audit_takes_tensors_and_a_decoder_on_the_device(rng):
    rows, table = sequences(rng, 1000, lengths=(4, 4)), pair_table(rng, roles=4, width=40)
    states = states_of(table, rows)
    audits = []
    for device in ("cpu", DEVICE):
        reader = torch.tensor(np.linalg.pinv(table.reshape(-1, 40)), device=device)

        def decode(states, reader=reader):
            return ((states - 3) @ reader).reshape(-1, 4, 8).argmax(2)

        given = (torch.tensor(values, device=device) for values in (rows, states))
        found = discover.audit(*given, decode=decode, target=lambda row: row)
        audits.append({claim["id"]: claim["verdict"] for claim in found["claims"]})
    assert audits[0]["substitution"] == "supported"
    assert audits[1] == audits[0]


def test_a_patch_from_the_cpu_goes_to_the_models_device():
    model = torch.nn.Sequential(torch.nn.Identity(), torch.nn.ReLU())
    with (
        discover.patch(model, "0", lambda hidden: -hidden.cpu()),
        discover.record(model, "1") as outputs,
    ):
        model(torch.tensor([-1.0, 2.0], device=DEVICE))
    assert (outputs[0].tolist(), outputs[0].device.type) == ([1, 0], DEVICE)
