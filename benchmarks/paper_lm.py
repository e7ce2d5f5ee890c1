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

SUITE = Path(__file__).parents[1] / "examples/paper_lm"


class Clock:
    """In the six tasks, every linear layer is the model's own. GPT-2's are not counted."""

    def __init__(self):
        self.seconds = Counter()

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_protocol(self, item):
        if item.path.name != "test_tasks.py":
            return (yield)
        with patch.object(nn.Linear, "forward", self.timed(nn.Linear.forward)):
            start = time.perf_counter()
            result = yield
        self.seconds["tasks"] += time.perf_counter() - start
        return result

    def timed(self, forward):
        def run(*args):
            start = time.perf_counter()
            output = forward(*args)
            self.seconds["products"] += time.perf_counter() - start
            return output

        return run


def main():
    clock, start = Clock(), time.perf_counter()
    with tempfile.TemporaryDirectory() as cache, patch.dict(os.environ, DISCOVER_CACHE=cache):
        status = pytest.main(
            [str(SUITE), "--claims-report=report/paper-lm", *sys.argv[1:]], [clock]
        )
    whole, tasks = time.perf_counter() - start, clock.seconds["tasks"]
    products = clock.seconds["products"]
    print(f"{whole / 60:.1f} min, of which {tasks / 60:.1f} for the six tasks")
    print(f"Matrix products: {products / whole:.0%} of all, {products / tasks:.0%} of the tasks")
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9:.1f} GB")
    return status


if __name__ == "__main__":
    sys.exit(main())
