"""Train a stack of networks at once. Nothing passes between the members of a stack."""

from collections.abc import Iterator, Sequence
from itertools import islice, repeat

import torch
from torch import Tensor

from discover.networks.gru import GRU
from discover.networks.layers import Architecture, Weights
from discover.networks.planted import Planted
from discover.networks.spec import Recipe, Spec, VariedData
from discover.networks.tasks import FIRST_LETTER, PAD, padded, splits, targets
from discover.networks.transformer import Transformer


def architecture(spec: Spec) -> Architecture:
    vocabulary = FIRST_LETTER + spec.data.letters
    if spec.architecture == "gru":
        return GRU(vocabulary, spec.width)
    if isinstance(spec.data, VariedData):
        longest = spec.data.max_length
        if spec.architecture == "transformer":
            return Transformer(vocabulary, spec.width, positions=longest + 1)
        if spec.architecture == "planted-tpr":
            return Planted(vocabulary, spec.width, longest, role_dim=longest)
        if spec.architecture == "planted-pair-table":
            return Planted(vocabulary, spec.width, longest, role_dim=None)
    raise ValueError(f"there is no architecture {spec.architecture!r} for {spec.data}")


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


def train(specs: Sequence[Spec], device: str = "cpu") -> list[Weights]:
    """Train networks that share an architecture, a recipe and the shape of their data."""
    model, recipe = architecture(specs[0]), specs[0].recipe
    generators = [torch.Generator().manual_seed(spec.seed) for spec in specs]
    initial = [model.initial_weights(generator) for generator in generators]
    if recipe.steps == 0:
        return initial

    shapes = {name: w.shape for name, w in initial[0].items() if not name.startswith("fixed.")}
    fixed = {
        name: torch.stack([weights[name] for weights in initial]).to(device)
        for name in initial[0]
        if name not in shapes
    }
    # One row per network. AdamW works element by element, so the rows keep separate moments.
    flat = torch.stack([torch.cat([w[name].flatten() for name in shapes]) for w in initial])
    flat = flat.to(device).requires_grad_()
    sizes = [shape.numel() for shape in shapes.values()]

    def unflatten() -> Weights:
        parts = zip(shapes.items(), flat.split(sizes, dim=1), strict=True)
        return fixed | {name: part.unflatten(1, shape) for (name, shape), part in parts}

    rows = [splits(spec).train for spec in specs]
    inputs = torch.stack([padded(own) for own in rows]).to(device)
    outputs = torch.stack([targets(*own) for own in zip(specs, rows, strict=True)]).to(device)
    head_l21 = torch.tensor([spec.head_l21 for spec in specs], device=device)
    members = torch.arange(len(specs), device=device).unsqueeze(1)
    orders = [batch_rows(inputs.shape[1], recipe, generator) for generator in generators]
    optimiser, schedule = optimiser_for([flat], recipe)

    for chosen in islice(zip(*orders, strict=True), recipe.steps):
        batch = members, torch.stack(chosen).to(device)
        weights = unflatten()
        loss = losses(model, weights, inputs[batch].mT.contiguous(), outputs[batch].mT.contiguous())
        loss = loss + head_l21 * weights["head.weight"].norm(dim=2).sum(1)
        (gradient,) = torch.autograd.grad(loss.sum(), flat)
        if recipe.max_gradient_norm is not None:
            norms = gradient.norm(dim=1, keepdim=True)
            gradient *= (recipe.max_gradient_norm / (norms + 1e-6)).clamp(max=1.0)
        flat.grad = gradient
        optimiser.step()
        schedule.step()

    final = unflatten()
    return [
        {name: stacked[i].detach().cpu().clone() for name, stacked in final.items()}
        for i in range(len(specs))
    ]
