"""Audit one network, or several, and gather the results."""

import os
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from discover.auditing.case import Case
from discover.auditing.choice import BAG
from discover.auditing.claims import CLAIMS, on_training
from discover.auditing.judging import MIN_NETWORKS, Audit, Plan, judge_cases
from discover.auditing.splits import BLOCKS, split_rows
from discover.plumbing.progress import progress
from discover.probes.descriptions import GIVEN
from discover.probes.hypotheses import Hypothesis
from discover.probes.regularised import Assignment
from discover.report.folder import check_usable, write_report
from discover.subjects.stored import DecodedVectors, Vectors
from discover.tpr.counts import count_pairs, plain_rows
from discover.tpr.inputs import Array, as_rows, as_states, finite
from discover.tpr.roles import SCHEMES, Scheme
from discover.verdicts.storage import as_data


@dataclass(frozen=True)
class Network:
    """All that was given of one network."""

    subject: Vectors | DecodedVectors
    hypotheses: Sequence[Hypothesis] = ()
    untrained: Array | None = None  # States of the same rows

    @property
    def vectors(self) -> Vectors:
        return self.subject if isinstance(self.subject, Vectors) else self.subject.vectors


@dataclass(frozen=True)
class Options:
    seed: int = 0
    inputs: Mapping[str, str] = field(default_factory=dict)  # For the provenance


def audit_networks(networks: Sequence[Network], options: Options) -> Audit:
    """With five networks or more they are the replicates. Else each has cases of its own."""
    for a, b in combinations((network.vectors for network in networks), 2):
        if a.array.shape == b.array.shape and np.array_equal(a.array, b.array):
            raise ValueError(f"{a.name} and {b.name} hold the same states, and would count twice")
    if len({network.vectors.name for network in networks}) < len(networks):
        networks = [
            replace(network, subject=replace(network.vectors, name=f"{n}: {network.vectors.name}"))
            for n, network in enumerate(networks, start=1)
        ]
    # The matrices are thin, and BLAS threads would only wait for each other.
    with threadpool_limits(1, user_api="blas"):
        return _audit(networks, options)


def _audit(networks: Sequence[Network], options: Options) -> Audit:
    started = time.monotonic()
    blocks = 1 if len(networks) >= MIN_NETWORKS else BLOCKS
    built_in = [scheme for scheme in SCHEMES if scheme != BAG]
    cases: list[Case] = []
    untrained: dict[str, Case] = {}  # By the trained network's name

    claims = [claim for claim in CLAIMS if not claim.needs_a_decoder]
    if networks[0].untrained is not None:
        claims.append(on_training(lambda case: untrained[case.vectors.name]))
    if isinstance(networks[0].subject, DecodedVectors):
        claims += [claim for claim in CLAIMS if claim.needs_a_decoder]
    plan = Plan(claims, inputs=options.inputs)

    with progress("Choosing roles", len(networks), "network") as bar:
        for number, network in enumerate(networks):
            rng = np.random.default_rng([options.seed, number])
            rows = split_rows(network.vectors, rng)
            schemes: list[Assignment] = [*built_in, *network.hypotheses]
            case = Case.of(network.subject, rows, schemes, blocks, rng)
            cases.append(case)
            if network.untrained is not None:
                name = f"the untrained counterpart of {case.vectors.name}"
                before = replace(case.vectors, name=name, array=network.untrained)
                untrained[case.vectors.name] = case.beside(before, rows, schemes)
            bar.update()
    return judge_cases(cases, options.seed, started, plan)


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
    untrained: Any = None,
) -> dict[str, Any]:
    """Test whether one network's states have role-filler structure. Returns `verdicts.json`'s data.

    Args:
        sequences, states: as for `discover.fit`.
        decode: a batch of states → one output each. Adds substitution and surgery.
        target: a sequence → its right output. Without it the network's own output counts as right.
        out: a folder for the report.
        roles: a function from a sequence to its roles, to compete with the six schemes.
        seed: draws the splits and the controls.
        untrained: an untrained network's states for the same sequences. Adds `training-adds`.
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
    hypotheses = [Hypothesis(GIVEN, [list(roles(row)) for row in rows], roles)] if roles else []
    vectors = Vectors("a network", list(map(tuple, rows)), finite(states))
    if untrained is not None:
        try:
            untrained = finite(as_states(untrained, len(rows)))
        except ValueError as error:
            raise ValueError(f"untrained: {error}") from None
    subject: Vectors | DecodedVectors = vectors
    if decode:
        subject = DecodedVectors(vectors, _in_kind(decode, states), target)
        # A decoder that does not work should say so before the fits, not after.
        first_rows = vectors.rows[:8]
        subject.run(subject.states(first_rows), first_rows, first_rows)
    results = audit_networks([Network(subject, hypotheses, untrained)], Options(seed)).results
    if out is not None:
        write_report(results, Path(out))
    return as_data(results)
