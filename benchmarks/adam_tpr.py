"""A TPR fitted by gradient descent, as the method's authors fit it."""

import numpy as np
import torch

ROLES, FILLERS, LONGEST = 21, 10, 6


def tensors(rows):
    """Bidirectional role numbers and fillers, padded, with a mask."""
    lengths = np.array([len(row) for row in rows])[:, None]
    fillers = np.array([[*row, *[0] * (LONGEST - len(row))] for row in rows])
    mask = np.arange(LONGEST) < lengths
    roles = (lengths * (lengths - 1) // 2 + np.arange(LONGEST)) * mask
    return torch.tensor(roles), torch.tensor(fillers), torch.tensor(mask).float()


def fit_by_adam(rows, states, dims, learning_rate, batch_size, patience=1):
    """Stops once `patience` epochs in a row fail to improve on a tenth of the rows.

    Returns a function from rows to states, with the best weights seen.
    """
    generator = torch.Generator().manual_seed(0)
    inputs, wanted = tensors(rows), torch.tensor(states).float()
    size, cut = dims[0] * dims[1], len(rows) // 10
    weights = [
        torch.randn(ROLES, dims[0], generator=generator),
        torch.randn(FILLERS, dims[1], generator=generator),
        torch.empty(states.shape[1], size).uniform_(-1, 1, generator=generator) / size**0.5,
        torch.zeros(states.shape[1]),
    ]

    def forward(own, roles, fillers, mask):
        bound = torch.bmm((own[0][roles] * mask[..., None]).mT, own[1][fillers])
        return torch.nn.functional.linear(bound.flatten(1), own[2], own[3])

    def loss(chosen):
        predicted = forward(weights, *(part[chosen] for part in inputs))
        return torch.nn.functional.mse_loss(predicted, wanted[chosen])

    optimiser = torch.optim.Adam([weight.requires_grad_() for weight in weights], learning_rate)
    lowest, best, stale = np.inf, None, 0
    while stale < patience:
        for batch in (cut + torch.randperm(len(rows) - cut, generator=generator)).split(batch_size):
            optimiser.zero_grad()
            loss(batch).backward()
            optimiser.step()
        error, stale = loss(slice(cut)).item(), stale + 1
        if error < lowest:
            lowest, best, stale = error, [weight.detach().clone() for weight in weights], 0
    return lambda own: forward(best, *tensors(own)).numpy()
