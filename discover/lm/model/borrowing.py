"""Use a caller's model, and leave it as it came."""

from collections import OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager

from torch import nn

from discover.auditor.hooks import is_a_recorder


@contextmanager
def borrowed(model: nn.Module, *, keeps_hooks: bool = True) -> Iterator[None]:
    """Put the model in evaluation, and afterwards restore every module's attributes and hooks.

    transformers leaves hooks on a model that has given its hidden states, and they do not pickle.
    """
    attributes = {module: dict(vars(module)) for module in model.modules()}
    # A hook's handle refers to its dict, so each is refilled in place.
    dicts = [
        (its, dict(its))
        for named in attributes.values()
        for its in named.values()
        if type(its) in (dict, OrderedDict)
    ]
    model.eval()
    for module in () if keeps_hooks else attributes:
        for hooks in (module._forward_pre_hooks, module._forward_hooks):
            for number in [number for number, hook in hooks.items() if not is_a_recorder(hook)]:
                del hooks[number]
    try:
        yield
    finally:
        for now, before in [*dicts, *((vars(m), named) for m, named in attributes.items())]:
            now.clear()
            now.update(before)
