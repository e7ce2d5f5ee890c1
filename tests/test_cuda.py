"""The GPU's results beside the CPU's. Run these alone with `pytest tests -m cuda`."""

from dataclasses import replace

import numpy as np
import pytest
import torch

import discover
from discover.language import showing
from discover.networks.catalogue import converged
from discover.networks.network import Network
from discover.networks.training import train
from tests.tiny_models import WORDS, lists, tiny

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
    monkeypatch.setattr(showing, "can_do_the_task", lambda *_: True)  # So that edits are mapped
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
