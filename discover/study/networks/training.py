"""Train a stack of networks at once. Nothing passes between the members of a stack."""

from collections.abc import Iterator, Sequence
from itertools import repeat

import torch
from torch import Tensor

from discover.study.networks.architectures import architecture
from discover.study.networks.layers import Architecture, Weights
from discover.study.networks.network import Network
from discover.study.networks.spec import Recipe, Spec
from discover.study.networks.tasks import PAD, padded, splits, targets

LEARNT, ROWS_TO_CHECK = 0.98, 1000  # The share of whole outputs that are right, on training rows


def batch_rows(rows: int, recipe: Recipe, generator: torch.Generator) -> Iterator[Tensor]:
    """Row numbers for each step: a new shuffle per pass, without its incomplete last batch."""
    size = recipe.batch_size
    if size is None or size >= rows:
        yield from repeat(torch.arange(rows))
    else:
        while True:
            yield from torch.randperm(rows, generator=generator).split(size)[: rows // size]


def optimiser_for(
    parameters: list[Tensor], recipe: Recipe
) -> tuple[torch.optim.AdamW, torch.optim.lr_scheduler.LRScheduler]:
    optimiser = torch.optim.AdamW(
        parameters, lr=recipe.learning_rate, weight_decay=recipe.weight_decay
    )
    schedules = torch.optim.lr_scheduler
    if recipe.one_cycle:
        return optimiser, schedules.OneCycleLR(optimiser, recipe.learning_rate, recipe.steps)
    return optimiser, schedules.ConstantLR(optimiser, factor=1.0)


def losses(model: Architecture, weights: Weights, inputs: Tensor, outputs: Tensor) -> Tensor:
    """(N,) mean cross-entropy per target token."""
    logits = model.decode(weights, model.encode(weights, inputs), outputs[:, :-1])
    wanted = outputs[:, 1:]
    scored = wanted != PAD
    surprise = -logits.log_softmax(1).gather(1, wanted.unsqueeze(1)).squeeze(1)
    return (surprise * scored).sum((1, 2)) / scored.sum((1, 2))


class _Stack:
    """The weights of several networks, with all that is trained in one row for each.

    AdamW works element by element, so the rows keep separate moments.
    """

    def __init__(self, members: list[Weights], device: str) -> None:
        first = members[0]
        self._shapes = {name: first[name].shape for name in first if not name.startswith("fixed.")}
        self._fixed = {
            name: torch.stack([member[name] for member in members]).to(device)
            for name in first
            if name not in self._shapes
        }
        rows = [torch.cat([member[name].flatten() for name in self._shapes]) for member in members]
        self.flat = torch.stack(rows).to(device).requires_grad_()

    def weights(self) -> Weights:
        pieces = self.flat.split([shape.numel() for shape in self._shapes.values()], dim=1)
        return self._fixed | {
            name: piece.unflatten(1, shape)
            for (name, shape), piece in zip(self._shapes.items(), pieces, strict=True)
        }

    def members(self) -> list[Weights]:
        weights = self.weights()
        return [
            {name: stacked[i].detach().cpu().clone() for name, stacked in weights.items()}
            for i in range(len(self.flat))
        ]


def train(specs: Sequence[Spec], device: str = "cpu") -> list[Weights]:
    """Train networks that share an architecture, a recipe and the shape of their data."""
    trained = _train_once(specs, device, 0)
    for attempt in range(1, specs[0].recipe.tries):
        if failed := [n for n, spec in enumerate(specs) if not _has_learnt(spec, trained[n])]:
            again = _train_once([specs[n] for n in failed], device, attempt)
            for number, weights in zip(failed, again, strict=True):
                trained[number] = weights
    return trained


def _has_learnt(spec: Spec, weights: Weights) -> bool:
    network, rows = Network(spec, weights), splits(spec).train[:ROWS_TO_CHECK]
    return network.accuracy(network.states(rows), rows) > LEARNT


def _train_once(specs: Sequence[Spec], device: str, attempt: int) -> list[Weights]:
    model = architecture(specs[0])
    recipe = specs[0].recipe
    generators = [torch.Generator().manual_seed(spec.seed) for spec in specs]
    for _ in range(attempt + 1):  # Each attempt takes the seed's next draw.
        initial = [model.initial_weights(generator) for generator in generators]
    if recipe.steps == 0:
        return initial

    stack = _Stack(initial, device)
    inputs = torch.stack([padded(splits(spec).train) for spec in specs]).to(device)
    outputs = torch.stack([targets(spec, splits(spec).train) for spec in specs]).to(device)
    head_l21 = torch.tensor([spec.head_l21 for spec in specs], device=device)
    members = torch.arange(len(specs), device=device).unsqueeze(1)
    orders = [batch_rows(inputs.shape[1], recipe, generator) for generator in generators]
    optimiser, schedule = optimiser_for([stack.flat], recipe)

    kept: list[Weights] = [{} for _ in specs]
    for step in range(recipe.steps):
        if step in recipe.checkpoints:
            for its, now in zip(kept, stack.members(), strict=True):
                its |= {f"{step}/{name}": weight for name, weight in now.items()}
        batch = members, torch.stack([next(order) for order in orders]).to(device)
        weights = stack.weights()
        loss = losses(model, weights, inputs[batch].mT.contiguous(), outputs[batch].mT.contiguous())
        loss = loss + head_l21 * weights["head.weight"].norm(dim=2).sum(1)
        (gradient,) = torch.autograd.grad(loss.sum(), stack.flat)
        if recipe.max_gradient_norm is not None:  # Each network is clipped on its own.
            norms = gradient.norm(dim=1, keepdim=True)
            gradient *= (recipe.max_gradient_norm / (norms + 1e-6)).clamp(max=1.0)
        stack.flat.grad = gradient
        optimiser.step()
        schedule.step()
    return [last | its for last, its in zip(stack.members(), kept, strict=True)]
