"""Descriptions of the states that bind nothing, beside a low-rank TPR."""

from collections.abc import Callable
from itertools import islice
from typing import Any

import torch

from discover.experiments.controls import PairTable, r2
from discover.experiments.sample import Sample
from discover.experiments.withheld import COUNTS, Withheld
from discover.networks.layers import linear_weights
from discover.networks.network import Network
from discover.networks.spec import Recipe
from discover.networks.tasks import BOS, EOS, FIRST_LETTER, Tokens, padded
from discover.networks.training import batch_rows, optimiser_for
from discover.tpr.fitting import fit
from discover.tpr.inputs import Array

Encoder = Callable[[list[Tokens]], Array]
HIDDEN = 96  # About as many parameters as the pair table.
MLP_RECIPE = Recipe(
    steps=1500, learning_rate=0.02, batch_size=128, weight_decay=0.01, one_cycle=True
)


def _low_rank(sample: Sample) -> tuple[Encoder, int]:
    tpr = fit(sample.fit_rows, sample.fit_states, sample.roles, l21="auto")
    return lambda rows: tpr.encode(rows, unseen="skip"), tpr.n_parameters


def _pair_table(sample: Sample) -> tuple[Encoder, int]:
    table = PairTable.fit(sample.fit_rows, sample.fit_states, sample.roles)
    return lambda rows: table.encode(rows, unseen="skip"), table.table.n_parameters


def _ngrams(sample: Sample) -> tuple[Encoder, int]:
    def grams(rows: list[Tokens]) -> list[list[tuple[int, str]]]:
        marked = [(BOS, *row, EOS) for row in rows]
        return [
            [(n, str(row[i : i + n])) for n in (1, 2, 3) for i in range(len(row) - n + 1)]
            for row in marked
        ]

    model = fit(grams(sample.fit_rows), sample.fit_states, roles=None)
    return lambda rows: model.encode(grams(rows), unseen="skip"), model.n_parameters


def _mlp(sample: Sample) -> tuple[Encoder, int]:
    """One hidden layer over the padded symbols."""
    spec, longest = sample.network.spec, max(map(len, sample.fit_rows))
    functional = torch.nn.functional

    def features(rows: list[Tokens]) -> torch.Tensor:
        symbols = functional.one_hot(padded(rows, longest), FIRST_LETTER + spec.data.letters)
        return symbols[..., FIRST_LETTER - 1 :].flatten(1).float()

    mean, scale = sample.fit_states.mean(0), sample.fit_states.std(0).mean()
    inputs = features(sample.fit_rows)
    wanted = torch.from_numpy((sample.fit_states - mean) / scale).float()
    generator = torch.Generator().manual_seed(spec.seed)
    layers = linear_weights(generator, "up", inputs.shape[1], HIDDEN)
    layers |= linear_weights(generator, "down", HIDDEN, wanted.shape[1])
    weights = [weight.requires_grad_() for weight in layers.values()]

    def forward(x: torch.Tensor) -> torch.Tensor:
        return functional.linear(functional.gelu(functional.linear(x, *weights[:2])), *weights[2:])

    optimiser, schedule = optimiser_for(weights, MLP_RECIPE)
    for batch in islice(batch_rows(len(inputs), MLP_RECIPE, generator), MLP_RECIPE.steps):
        optimiser.zero_grad()
        functional.mse_loss(forward(inputs[batch]), wanted[batch]).backward()
        optimiser.step()
        schedule.step()
    size = sum(weight.numel() for weight in weights)
    return lambda rows: forward(features(rows)).detach().numpy() * scale + mean, size


DESCRIPTIONS = {"TPR": _low_rank, "pair table": _pair_table, "n-grams": _ngrams, "MLP": _mlp}


def rivals(network: Network) -> dict[str, Any]:
    """R² on unseen sequences, and on sequences with three pairs that a second fit never saw."""
    sample, withheld = Sample.of(network), Withheld.of(network).unseen[COUNTS[-1]]
    found: dict[str, Any] = {
        "real states": sample.accuracy(sample.states),
        "shuffled symbols": sample.r2(sample.shuffled_tpr()),
    }
    for name, describe in DESCRIPTIONS.items():
        encode, found[f"{name}, parameters"] = describe(sample)
        found[name] = r2(encode(sample.rows), sample.states)
        found[f"{name}, withheld"] = r2(describe(withheld)[0](withheld.rows), withheld.states)
    return found
