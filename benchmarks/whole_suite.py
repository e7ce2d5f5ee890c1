"""`pytest claims/` without GPT-2: cold, from the cache, and cold with stock modules, one per core.

It takes over half an hour on two cores: python -m benchmarks.whole_suite [pytest options]
The reports are kept under reports/, so that the two trainers' verdicts can be compared.
"""

import os
import subprocess
import sys
import tempfile
import time

import pytest
import safetensors.torch

from benchmarks.stock_networks import train_stock
from discover.study.networks import store, training
from discover.study.threads import one_thread


def train_alone(specs, device, code):
    (spec,) = specs
    # The white boxes have no stock module. Our code trains those, which favours the baseline.
    stock = spec.recipe.steps and not spec.architecture.startswith("planted")
    with one_thread():
        weights = train_stock(spec) if stock else training.train(specs)[0]
    return [safetensors.torch.save(weights)]


def pytest_configure(config):
    """Loaded as a plugin, this file puts the stock modules in place of our trainer."""
    patches, cache, stacks = pytest.MonkeyPatch(), tempfile.TemporaryDirectory(), store.stacks
    config.add_cleanup(cache.cleanup)
    config.add_cleanup(patches.undo)
    patches.setenv("DISCOVER_CACHE", cache.name)  # These weights must not pass for ours.
    patches.setattr(store, "_train_stack", train_alone)
    patches.setattr(store, "stacks", lambda *given: [[s] for own in stacks(*given) for s in own])


def seconds_for(name, cache, *options):
    command = [sys.executable, "-m", "pytest", "claims", f"--claims-report=reports/{name}"]
    command += ["-k", "not language_model and not full_stop", *options, *sys.argv[1:]]
    started = time.perf_counter()
    done = subprocess.run(command, env=os.environ | {"DISCOVER_CACHE": cache})
    if done.returncode:
        print(f"The {name} run exited with {done.returncode}: read why before trusting its time.")
    return time.perf_counter() - started


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        cold, warm = seconds_for("cold", folder), seconds_for("warm", folder)
        stock = seconds_for("stock", folder, "-p", "benchmarks.whole_suite")
    print(f"Cold: {cold:.0f} s, {cold / stock:.2f} of the {stock:.0f} s with stock modules")
    print(f"From the cache: {warm:.0f} s, {warm / cold:.3f} of the cold time")
