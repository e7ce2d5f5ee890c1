"""Run `make paper-lm` from an empty cache, and say where its time and memory go.

Run it as `python benchmarks/paper_lm.py`. Any arguments go to pytest, such as `-k passive`.
"""

import os
import resource
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from unittest.mock import patch

import pytest
from torch import nn
from transformers.modeling_utils import ALL_ATTENTION_FUNCTIONS

from discover.lm.model.products import OneDnnLinear

SUITE = Path(__file__).parents[1] / "examples/paper_lm"


class Clock:
    """Times the two language models' products, and not those of our fits or of the decoder."""

    def __init__(self):
        self.seconds = Counter()

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_protocol(self, item):
        file, stock = item.path.name, nn.Linear.forward
        timed = self.timed(file, "weights", stock)

        def linear(layer, states):
            return (timed if isinstance(layer, OneDnnLinear) else stock)(layer, states)

        attention = self.timed(file, "attention", ALL_ATTENTION_FUNCTIONS["sdpa"])
        with (
            patch.object(nn.Linear, "forward", linear),
            patch.dict(ALL_ATTENTION_FUNCTIONS._global_mapping, sdpa=attention),
        ):
            start = time.perf_counter()
            result = yield
        self.seconds[file, "all"] += time.perf_counter() - start
        return result

    def timed(self, file, part, function):
        def run(*args, **kwargs):
            start = time.perf_counter()
            output = function(*args, **kwargs)
            self.seconds[file, part] += time.perf_counter() - start
            return output

        return run

    def line(self, files):
        whole, weights, attention = (
            sum(self.seconds[file, part] for file in files)
            for part in ("all", "weights", "attention")
        )
        return (
            f"{' and '.join(files)}: {whole / 60:.1f} min, of which {weights / whole:.0%} in "
            f"products with the weights, and {attention / whole:.0%} in those of attention"
        )


def main():
    clock = Clock()
    with tempfile.TemporaryDirectory() as cache, patch.dict(os.environ, DISCOVER_CACHE=cache):
        status = pytest.main(
            [str(SUITE), "--claims-report=report/paper-lm", *sys.argv[1:]], [clock]
        )
    files = sorted({file for file, _ in clock.seconds})
    for file in files:
        print(clock.line([file]))
    if len(files) > 1:
        print(clock.line(files))
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9:.1f} GB")
    return status


if __name__ == "__main__":
    sys.exit(main())
