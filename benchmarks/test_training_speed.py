"""Ours against stock modules, on the same cores, from the same weights and batches."""

from dataclasses import replace

import joblib
import numpy as np
import pytest

from benchmarks.stock_networks import train_stock
from discover.runs.cache import Cache
from discover.study.networks.catalogue import converged
from discover.study.networks.network import Network
from discover.study.networks.store import ModelStore
from discover.study.threads import one_thread

TASKS = ("copy", "reverse", "interleave", "sort")
PILOT_SEEDS = range(1000, 1005)


def on_one_core(spec):
    with one_thread():
        return train_stock(spec)


def accuracy(spec, weights):
    network = Network(spec, weights)
    return network.accuracy(network.states(network.splits.test), network.splits.test)


@pytest.mark.parametrize("architecture", ["gru", "transformer"])
def test_training(architecture, ours, timed, say, tmp_path):
    # Stock networks take the same time each, so a few of them give their rate.
    specs = [replace(converged(architecture, t), seed=s) for s in PILOT_SEEDS for t in TASKS]
    store = ModelStore(Cache(tmp_path, notify=lambda message: None))
    specs = specs[: 20 if architecture == "gru" else 10]
    few, pool = specs[1 : 1 + store.jobs], joblib.Parallel(store.jobs)
    warm_up = [replace(spec, recipe=replace(spec.recipe, steps=5)) for spec in few]
    pool(map(joblib.delayed(on_one_core), warm_up))
    train_stock(warm_up[0])

    _, seconds = ours(lambda: store.prepare(specs))
    rate = len(specs) / seconds
    _, in_turn = timed(train_stock, few[0])
    stock, side_by_side = timed(pool, map(joblib.delayed(on_one_core), few))
    mine = np.mean([accuracy(own.spec, own.weights) for own in store.networks(few)])
    theirs = np.mean(list(map(accuracy, few, stock)))
    say(f"Train {len(specs)} × {architecture}: {seconds:.0f} s, accuracy {mine:.3f} ({theirs:.3f})")
    say(f"  {rate * in_turn:.1f}× the rate of stock modules, one at a time on all cores")
    say(f"  {rate * side_by_side / len(few):.1f}× the rate of stock modules, one on each core")
    assert mine == pytest.approx(theirs, abs=0.01)
