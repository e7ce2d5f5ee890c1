"""GPT-2's twelve layers in one fit, beside Adam on a layer, as the authors run it."""

import numpy as np
import pytest
import torch

from benchmarks.language_tasks import LIST, experiment_of
from discover.lm.model.language_model import LanguageModel

pytest.importorskip("transformers", reason="needs the extra `lm`")

# From the README of microsoft/discover. Its patience is 20 checks, which would take longer still.
FILLER_DIM, ROLE_DIM = 100, 50
LEARNING_RATE, BATCH, STEPS_PER_CHECK, PATIENCE = 1e-4, 24, 200, 2
LAYER = 6


def fit_by_adam(tokens, states):
    """Token t sums a binding for each token s ≤ t, whose role is the pair (s, t).

    `tokens` is (rows, places), numbered from 0. Returns the best function from tokens to states.
    """
    generator = torch.Generator().manual_seed(0)
    places, width = states.shape[1:]
    size = FILLER_DIM * ROLE_DIM
    weights = [
        torch.randn(int(tokens.max()) + 1, FILLER_DIM, generator=generator),
        torch.randn(places, places, ROLE_DIM, generator=generator),
        torch.empty(width, size).uniform_(-1, 1, generator=generator) / size**0.5,
        torch.zeros(width),
    ]

    def forward(tokens, fillers, roles, core, bias):
        earlier = roles * torch.ones(places, places).tril()[:, :, None]
        bound = torch.einsum("tsr,nsf->ntrf", earlier, fillers[tokens])
        return torch.nn.functional.linear(bound.flatten(2), core, bias)

    def loss(rows):
        return torch.nn.functional.mse_loss(forward(tokens[rows], *weights), states[rows])

    optimiser = torch.optim.Adam([weight.requires_grad_() for weight in weights], LEARNING_RATE)
    to_stop_on = len(tokens) // 10
    lowest, best, stale = np.inf, None, 0
    while stale < PATIENCE:
        for _ in range(STEPS_PER_CHECK):
            optimiser.zero_grad()
            loss(torch.randint(to_stop_on, len(tokens), [BATCH], generator=generator)).backward()
            optimiser.step()
        error = loss(slice(to_stop_on)).item()
        stale += 1
        if error < lowest:
            lowest, best, stale = error, [weight.detach().clone() for weight in weights], 0
    return lambda tokens: forward(tokens, *best).numpy()


def test_against_adam_on_one_layer(ours, timed, say):
    model = LanguageModel.load("openai-community/gpt2", to_answer=True)
    rng = np.random.default_rng(1000)
    trial = experiment_of(model, LIST, 320, 40).seen
    fit, test, sites = trial.holdout.fit, trial.holdout.test, trial.tpr.sites
    mean, spread = fit.states[:, :, LAYER].mean((0, 1)), fit.states[:, :, LAYER].std((0, 1))

    def standardised(states):
        return (states[:, :, LAYER] - mean) / spread

    fitted, seconds = ours(lambda: trial.tpr.fit(fit, rng), rounds=5)
    our_error = np.square(standardised(fitted.encode(test.rows)) - standardised(test.states)).mean()

    ids = np.array([sites.context(row).ids for row in (*fit.rows, *test.rows)])
    tokens = torch.tensor(np.unique(ids, return_inverse=True)[1].reshape(ids.shape))
    fit_tokens, test_tokens = tokens.split([len(fit.rows), len(test.rows)])
    encode, theirs = timed(fit_by_adam, fit_tokens, torch.tensor(standardised(fit.states)))
    their_error = np.square(encode(test_tokens) - standardised(test.states)).mean()

    say(f"Fit all 12 layers of GPT-2: {seconds:.2f} s, held-out MSE {our_error:.4f} at layer 6")
    say(f"  Adam on layer 6 alone: {theirs / seconds:.0f}× the time, MSE {their_error:.4f}")
    assert our_error <= their_error
