import tracemalloc

import numpy as np
import pytest
import torch

import discover
from benchmarks.adam_tpr import fit_by_adam, tensors
from discover.study.threads import one_thread
from discover.tpr.errors import Errors
from tests.helpers.synthetic import sequences, tpr_table

DIMS = (20, 20)  # The authors' own


def small_problem(count):
    """21 roles, 10 fillers, 60 dimensions. The tanh leaves a residual, as a network does."""
    rng = np.random.default_rng(1000)
    table, rows = tpr_table(rng, 21, 10, (8, 10), 60), sequences(rng, count, letters=10)
    roles, fillers, mask = (part.numpy() for part in tensors(rows))
    summed = sum(table[roles[:, i], fillers[:, i]] * mask[:, i, None] for i in range(6))
    return rows, np.tanh(summed / 2).astype(np.float32)


def traced(function):
    """The peak of what a call allocates, in MB. What existed before it is not counted."""
    tracemalloc.start()
    try:
        return function(), tracemalloc.get_traced_memory()[1] / 1e6
    finally:
        tracemalloc.stop()


def test_against_adam(ours, timed, say):
    rows, states = small_problem(45_000)
    data, held_out = (rows[:40_000], states[:40_000]), (rows[40_000:], states[40_000:])
    torch.optim.Adam([torch.zeros(1)])  # Its first use imports for a second or more.

    def error(encode):
        return np.square(encode(held_out[0]) - held_out[1]).mean()

    tpr, seconds = ours(lambda: discover.fit(*data, "bi", *DIMS), rounds=7)
    say(f"Fit 40,000 × 60: {seconds:.3f} s, held-out MSE {error(tpr.encode):.5f}")
    # Of rates 0.001, 0.003 and 0.01 and batches of 256, 1,024 and 4,096, tried on other rows,
    # the tuned pair was the quickest to come within 5% of the lowest error.
    for name, recipe in {"authors'": (0.001, 32), "tuned": (0.01, 4096)}.items():
        with one_thread():  # Quicker than two, at these sizes.
            encode, theirs = timed(fit_by_adam, *data, DIMS, *recipe)
        say(f"  Adam, {name} {recipe}: {theirs / seconds:.0f}× the time, MSE {error(encode):.5f}")
        assert error(tpr.encode) <= error(encode)


def test_ten_times_the_rows(ours, timed, say, tmp_path):
    rows, states = small_problem(400_000)
    np.save(tmp_path / "states.npy", states)
    mapped, few = np.load(tmp_path / "states.npy", mmap_mode="r"), rows[:40_000]
    fits = [
        lambda own=own: discover.fit(own, mapped[: len(own)], "bi", *DIMS) for own in (few, rows)
    ]
    short = np.median([timed(fits[0])[1] for _ in range(5)])
    tpr, long = ours(fits[1], rounds=3)
    peaks = [traced(fit)[1] for fit in fits]
    say(f"Ten times the rows: {long / short:.1f}× the time, {peaks[1] / peaks[0]:.2f}× the memory")
    assert tpr.converged


@pytest.mark.filterwarnings("error::discover.ConvergenceWarning")
def test_a_large_vocabulary(ours, say):
    rng = np.random.default_rng(1000)
    role_table, filler_table = rng.normal(size=(21, 8)), rng.normal(size=(5000, 64))
    core = (rng.normal(size=(512, 768)) / 512**0.5).astype(np.float32)
    rows = sequences(rng, 205_000, letters=5000)
    roles, fillers, mask = (part.numpy() for part in tensors(rows))
    states = rng.standard_normal((len(rows), 768), dtype=np.float32)
    for part in np.array_split(np.arange(len(rows)), 41):
        own_roles = role_table[roles[part]] * mask[part, :, None]
        bound = own_roles.swapaxes(1, 2) @ filler_table[fillers[part]]
        signal = bound.reshape(len(part), -1).astype(np.float32) @ core
        states[part] += signal
    cut = 200_000  # The last part, whose signal is still at hand, is held out.
    (tpr, peak), seconds = ours(
        lambda: traced(lambda: discover.fit(rows[:cut], states[:cut], "bi", 8, 64))
    )
    found = tpr.r2(rows[cut:], states[cut:])
    ceiling = Errors.of(signal, states[cut:].astype(float)).r2
    say(
        f"Fit 200,000 × 768, 5,000 fillers: R² {found:.4f} of a ceiling of {ceiling:.4f}, "
        f"{peak / 1000:.2f} GB beyond the input, {seconds:.0f} s"
    )
    assert found > ceiling - 0.01
