"""A language model's TPR, saved and loaded: it fits the model's own states, and steers it."""

import pytest
import torch

import discover
from discover.study.experiments import synthetic_models as synthetic
from discover.study.experiments.synthetic_models import IDS, TOKENIZER
from tests.helpers.models import homes

SWAP = "swap city1 and city2"


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    out = tmp_path_factory.mktemp("audit")
    discover.audit_lm(
        synthetic.Binder(), homes(240), out, tokenizer=TOKENIZER, layer=1, claims=["symbols-matter"]
    )
    return discover.load(out / "audit-tpr.safetensors")


@pytest.mark.slow
def test_the_saved_tpr_fits_the_models_own_states(saved):
    rows = homes(300)[240:]
    ids = torch.tensor([TOKENIZER(row["sentence"])["input_ids"] for row in rows])
    states = synthetic.Binder()(ids).hidden_states[saved.layer][:, saved.token]
    assert (saved.layer, saved.token, saved.pool, saved.model) == (1, -1, None, "Binder")
    assert saved.r2([list(row["roles"].items()) for row in rows], states) > 0.99


def test_the_saved_tpr_steers_a_new_prompt(saved, tmp_path):
    model, row = synthetic.Binder(), homes(241)[-1]
    (name, city, _, other), context = row["roles"].values(), (row["sentence"], row["roles"])
    ids = torch.tensor([TOKENIZER(f"{row['sentence']} {name} lives in")["input_ids"]])
    new = next(word for word in synthetic.CITIES if word not in (city, other))
    saved.save(tmp_path / "again")
    for edit, answer in (
        (SWAP, other),
        (f"replace city1 with {new}", new),
        (f"replace city2 with {new}", city),
    ):
        with discover.load(tmp_path / "again").steer(model, TOKENIZER, *context, edit):
            assert model(ids).logits[0, -1].argmax() == IDS[answer]
    assert model(ids).logits[0, -1].argmax() == IDS[city]

    for edit, message in (
        ("replace city1 with Warsaw", "never saw 'Warsaw'"),
        ("replace city1", "WORD"),
        ("replace city1 with New York", "move tokens"),
    ):
        with pytest.raises(ValueError, match=message):
            saved.steer(model, TOKENIZER, *context, edit)
    with pytest.raises(ValueError, match="does not begin"):
        saved.steer(model, TOKENIZER, row["sentence"][7:], row["roles"], SWAP)
    crossed = row["roles"] | {"city1": other, "city2": city}
    with pytest.raises(ValueError, match="never saw"):
        saved.steer(model, TOKENIZER, row["sentence"], crossed, f"replace city1 with {new}")
    with (
        pytest.raises(ValueError, match="nothing was steered"),
        saved.steer(model, TOKENIZER, *context, SWAP),
    ):
        model(ids[:, 1:])
