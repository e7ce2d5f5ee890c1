"""Time one `discover` command, with its peak memory and its share in the models' own products.

python -m benchmarks.lm_audit rows rows.jsonl     writes 200 rows of who lives where
python -m benchmarks.lm_audit audit-lm openai-community/gpt2 rows.jsonl --out audit
"""

import json
import resource
import sys
import time
from pathlib import Path
from unittest.mock import patch

started = time.perf_counter()


def write_rows(path):
    import numpy as np

    from benchmarks.language_tasks import HOMES

    rows = HOMES.rows(200, 12, np.random.default_rng(0))
    Path(path).write_text("\n".join(map(json.dumps, rows)), encoding="utf-8")


def time_a_command(arguments):
    from torch.nn import functional

    from discover.cli import main

    spent = dict.fromkeys(["linear", "scaled_dot_product_attention"], 0.0)

    def timed(name, function):
        def call(*args, **kwargs):
            before = time.perf_counter()
            result = function(*args, **kwargs)
            spent[name] += time.perf_counter() - before
            return result

        return call

    with patch.multiple(functional, **{n: timed(n, getattr(functional, n)) for n in spent}):
        main(arguments)
    whole, peak = time.perf_counter() - started, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    print(f"{whole:.0f} s, and at most {peak / 2**20:.1f} GiB")
    for name, seconds in spent.items():
        print(f"{name}: {seconds / whole:.0%}")


if __name__ == "__main__":
    if sys.argv[1] == "rows":
        write_rows(sys.argv[2])
    else:
        time_a_command(sys.argv[1:])
