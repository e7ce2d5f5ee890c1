"""Audit one network, or several, and gather the results."""

import os
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np

from discover.auditing.case import BLOCKS, Case, split_rows
from discover.auditing.judging import MIN_NETWORKS, Audit, judge_cases
from discover.probes.descriptions import GIVEN
from discover.report.folder import check_usable, write_report
from discover.subjects.stored import DecodedVectors, Vectors
from discover.tpr.counts import count_pairs, plain_rows
from discover.tpr.inputs import Array, as_rows, as_states, finite
from discover.tpr.roles import SCHEMES, Scheme
from discover.verdicts.storage import as_data


def audit_networks(networks: Sequence[Vectors], seed: int = 0) -> Audit:
    """With five networks or more they are the replicates. Else each has cells of its own."""
    for a, b in combinations(networks, 2):
        if a.array.shape == b.array.shape and np.array_equal(a.array, b.array):
            raise ValueError(f"{a.name} and {b.name} hold the same states, and would count twice")
    if len({network.name for network in networks}) < len(networks):
        networks = [
            replace(network, name=f"{number}: {network.name}")
            for number, network in enumerate(networks, start=1)
        ]
    return _audit(networks, seed)


def _audit(subjects: Sequence[Vectors | DecodedVectors], seed: int) -> Audit:
    started = time.monotonic()
    blocks = 1 if len(subjects) >= MIN_NETWORKS else BLOCKS
    cases = []
    for number, subject in enumerate(subjects):
        vectors = subject if isinstance(subject, Vectors) else subject.vectors
        rng = np.random.default_rng([seed, number])
        schemes = [*SCHEMES, GIVEN] if vectors.labels else [*SCHEMES]
        cases.append(Case.of(subject, split_rows(vectors, rng), schemes, blocks, rng))
    return judge_cases(cases, seed, started)


def _in_kind(decode: Callable[[Any], Any], states: Any) -> Callable[[Array], Any]:
    """The decoder gets states of the type, dtype and device that the caller gave."""
    if not hasattr(states, "detach"):
        dtype = states.dtype if states.dtype.kind == "f" else float
        return lambda values: decode(values.astype(dtype))
    import torch

    def on_tensors(values: Array) -> Any:
        with torch.no_grad():
            return decode(torch.tensor(values).to(states))

    return on_tensors


def audit(
    sequences: Any,
    states: Any,
    decode: Callable[[Any], Any] | None = None,
    target: Callable[[Any], Any] | None = None,
    out: str | os.PathLike[str] | None = None,
    *,
    roles: Scheme | None = None,
    seed: int = 0,
) -> dict[str, Any]:
    """Test whether one network's states have role-filler structure. Returns `verdicts.json`'s data.

    Args:
        sequences, states: as for `discover.fit`.
        decode: a batch of states → one output each. Adds substitution and surgery.
        target: a sequence → its right output. Without it the network's own output counts as right.
        out: a folder for the report.
        roles: a function from a sequence to its roles, to compete with the six schemes.
        seed: draws the splits and the controls.
    """
    for name, function in (("decode", decode), ("target", target), ("roles", roles)):
        if function is not None and not callable(function):
            raise ValueError(f"{name} must be a function or None, not {function!r:.40}")
    if target is not None and decode is None:
        raise ValueError("target needs decode: there are no outputs to compare it with")
    if out is not None:
        check_usable(Path(out))
    rows = as_rows(sequences)
    states = as_states(states, len(rows))
    count_pairs(rows, roles or "bag-of-words")  # For its checks, while rows have their own numbers.
    rows = plain_rows(rows)
    labels = [list(roles(row)) for row in rows] if roles else None
    vectors = Vectors("a network", list(map(tuple, rows)), finite(states), labels)
    subject: Vectors | DecodedVectors = vectors
    if decode:
        subject = DecodedVectors(vectors, _in_kind(decode, states), target)
        # A decoder that does not work should say so before the fits, not after.
        first_rows = vectors.rows[:8]
        subject.run(subject.states(first_rows), first_rows, first_rows)
    results = _audit([subject], seed).results
    if out is not None:
        write_report(results, Path(out))
    return as_data(results)
