"""Notice a draw from a library's global generator that comes before it is seeded."""

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial, update_wrapper
from typing import Any
from unittest.mock import patch

from discover.execution.fingerprint import fingerprint

# By module: the function that gives its generator's state, and those that seed it
GENERATORS = {
    "random": ("getstate", ["random.seed"]),
    "numpy.random": ("get_state", ["numpy.random.seed"]),
    "torch": ("get_rng_state", ["torch.manual_seed", "torch.random.manual_seed"]),
}


@contextmanager
def unseeded_draws() -> Iterator[list[str]]:
    """Yield a list that gains each library that was drawn from before it was seeded."""
    libraries: list[str] = []

    def state(library: str) -> str:
        return fingerprint(getattr(sys.modules[library], GENERATORS[library][0])())

    unseeded = {library: state(library) for library in GENERATORS if library in sys.modules}

    def check(library: str) -> None:
        if library in unseeded and unseeded.pop(library) != state(library):
            libraries.append(library)

    def seeding(library: str, seed: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        check(library)
        return seed(*args, **kwargs)

    with ExitStack() as patches:
        for library in unseeded:
            for target in GENERATORS[library][1]:
                module, _, name = target.rpartition(".")
                spy = partial(seeding, library, getattr(sys.modules[module], name))
                patches.enter_context(patch(target, update_wrapper(spy, spy.args[1])))
        yield libraries
    for library in GENERATORS:
        check(library)
