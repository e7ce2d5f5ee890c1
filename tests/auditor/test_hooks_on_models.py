"""`patch` beside the hooks and the checkpointing that transformers has of its own."""

import warnings

import pytest
import torch

import discover
from tests.helpers.families import built, config, transformers

pytestmark = pytest.mark.filterwarnings("ignore")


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
