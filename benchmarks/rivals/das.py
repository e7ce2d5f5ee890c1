"""Distributed alignment search (Geiger and others, 2023), with a subspace for each site."""

from dataclasses import dataclass

import torch
from torch import nn

BATCH = 16


@dataclass(frozen=True)
class Recipe:
    rank: int
    rate: float
    steps: int

    def __str__(self):
        return f"rank {self.rank}"


class Subspaces(nn.Module):
    """Takes a state's part in its site's subspace from the source's state, and keeps the rest."""

    def __init__(self, sites, width, rank, seed):
        super().__init__()
        shape, generator = (len(sites.tokens), width, rank), torch.Generator().manual_seed(seed)
        self.sites = sites
        self.spans = nn.ParameterList(
            torch.randn(shape, generator=generator) / width**0.5 for _ in sites.layers
        )

    def forward(self, layer, base, source):
        """Both are (rows, tokens, width). A span need not be orthonormal to be projected on."""
        span = self.spans[self.sites.layers.index(layer)]
        along = torch.linalg.solve(span.mT @ span, span.mT @ (source - base).permute(1, 2, 0))
        return base + (span @ along).permute(2, 0, 1)


def steps(subspaces, logits_of, answers, recipe, seed):
    """Train on the edited contexts' answers, and yield after each step."""
    optimiser = torch.optim.Adam(subspaces.parameters(), recipe.rate)
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0, recipe.steps)
    generator, left = torch.Generator().manual_seed(seed), []
    for _ in range(recipe.steps):
        left = left or list(torch.randperm(len(answers), generator=generator).split(BATCH))
        rows = left.pop()
        loss = nn.functional.cross_entropy(logits_of(rows).flatten(0, 1), answers[rows].flatten())
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
        yield loss.item()
