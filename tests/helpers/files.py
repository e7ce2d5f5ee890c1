"""The repository's own files, and the published ones that lie beside it."""

import re
from pathlib import Path

import pytest
import torch

from discover.study.threads import one_thread

ROOT = Path(__file__).parents[2]
TPDN = ROOT.parent / "shared" / "tpdn"
RUNS = TPDN.with_name("runs")
ITEMS = TPDN.with_name("items")
needs_items = pytest.mark.skipif(not ITEMS.is_dir(), reason="needs the published item scores")
needs_runs = pytest.mark.skipif(not RUNS.is_dir(), reason="needs the published runs")
needs_tpdn = pytest.mark.skipif(not TPDN.is_dir(), reason="needs the tpdn authors' example files")


def python_blocks(page):
    return re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL)


def run(code):
    names = {}
    with torch.random.fork_rng(), one_thread():
        exec(code, names)
    return names
