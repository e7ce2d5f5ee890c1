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

from discover.auditing import learning
from discover.auditing.case import Case
from discover.auditing.choice import BAG
from discover.auditing.claims import CLAIMS, on_training
from discover.auditing.judging import MIN_NETWORKS, Audit, Plan, judge_cases
from discover.auditing.rivals import MOST_HYPOTHESES, on_rivals
from discover.auditing.splits import BLOCKS, Split, split_rows
from discover.plumbing.progress import progress
from discover.probes.descriptions import GIVEN
from discover.probes.hypotheses import Hypothesis
from discover.probes.regularised import Assignment
from discover.report.folder import check_usable
from discover.subjects.stored import DecodedVectors, Vectors
from discover.tpr.counts import assigned_roles, count_labelled, count_pairs, plain_rows
from discover.tpr.inputs import Array, as_rows, as_states, finite
from discover.tpr.roles import SCHEMES, Scheme, canonical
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
    schemes: Sequence[str] | None = None
    claims: Sequence[str] | None = None
    learn_roles: bool = False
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
    built_in = _built_in(options.schemes)
    given = networks[0].hypotheses
    if not (built_in or given or options.learn_roles):
        raise ValueError("schemes must name one with roles, unless you give or learn others")
    cases: list[Case] = []
    untrained: dict[str, Case] = {}  # By the trained network's name

    claims = [claim for claim in CLAIMS if not claim.needs_a_decoder]
    if networks[0].untrained is not None:
        claims.append(on_training(lambda case: untrained[case.vectors.name]))
    if len(given) > 1:
        claims.append(on_rivals(given))
    if options.learn_roles:
        claims.append(learning.CLAIM)
    if isinstance(networks[0].subject, DecodedVectors):
        claims += [claim for claim in CLAIMS if claim.needs_a_decoder]
    plan = Plan(claims, options.claims, inputs=options.inputs)

    def learnt(vectors: Vectors, rows: Split, rng: np.random.Generator) -> list[Assignment]:
        return [learning.learned_hypothesis(vectors, rows.fit, rng)] if options.learn_roles else []

    with progress("Choosing roles", len(networks), "network") as bar:
        for number, network in enumerate(networks):
            rng = np.random.default_rng([options.seed, number])
            rows = split_rows(network.vectors, rng)
            schemes: list[Assignment] = [*built_in, *network.hypotheses]
            case = Case.of(
                network.subject, rows, schemes + learnt(network.vectors, rows, rng), blocks, rng
            )
            cases.append(case)
            if network.untrained is not None:
                name = f"the untrained counterpart of {case.vectors.name}"
                before = replace(case.vectors, name=name, array=network.untrained)
                untrained[case.vectors.name] = case.beside(
                    before, rows, schemes + learnt(before, rows, rng)
                )
            bar.update()
    return judge_cases(cases, options.seed, started, plan)


def _built_in(chosen: Sequence[str] | None) -> list[str]:
    """A bag of words is always fitted, as the rival of them all."""
    names = list(SCHEMES if chosen is None else map(canonical, chosen))
    return [scheme for scheme in SCHEMES if scheme in names and scheme != BAG]


def check_names(names: Sequence[object]) -> None:
    """Of rival hypotheses."""
    if len(names) > MOST_HYPOTHESES:
        raise ValueError(f"roles has {len(names)} hypotheses, and the limit is {MOST_HYPOTHESES}")
    for name in names:
        if not isinstance(name, str) or not name.strip():
            raise ValueError(f"each hypothesis in roles needs a name, not {name!r:.40}")
        if name == learning.LEARNED or names.count(name) > 1:
            raise ValueError(f"the name {name!r} is taken: give each hypothesis its own")


def _hypotheses(roles: Any, rows: Sequence[Sequence[Any]]) -> list[Hypothesis]:
    named = roles if isinstance(roles, Mapping) else {} if roles is None else {GIVEN: roles}
    check_names(list(named))
    hypotheses = []
    for name, scheme in named.items():
        where = f"roles[{name!r}]" if named is roles else "roles"
        if named is roles and isinstance(scheme, str):
            scheme = SCHEMES[str(canonical(scheme))]
        if not callable(scheme):
            raise ValueError(f"{where} must be a function or None, not {scheme!r:.40}")
        try:
            labels = assigned_roles(rows, scheme)
            count_labelled(labels, rows)  # For its checks
        except ValueError as error:
            raise ValueError(f"{where}: {error}" if named is roles else str(error)) from None
        hypotheses.append(Hypothesis(name, labels, scheme))
    return hypotheses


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
    roles: Scheme | Mapping[str, Scheme | str] | None = None,
    seed: int = 0,
    untrained: Any = None,
    learn_roles: bool = False,
    schemes: Sequence[str] | None = None,
    claims: Sequence[str] | None = None,
) -> dict[str, Any]:
    """Test whether one network's states have role-filler structure. Returns `verdicts.json`'s data.

    Args:
        sequences, states: as for `discover.fit`.
        decode: a batch of states → one output each. Adds substitution and surgery.
        target: a sequence → its right output. Without it the network's own output counts as right.
        out: a folder for the report.
        roles: a function from a sequence to its roles, to compete with the six schemes. Or several
            by name, which are also weighed against each other. Adds `rival-roles` then.
        seed: draws the splits and the controls.
        untrained: an untrained network's states for the same sequences. Adds `training-adds`.
        learn_roles: learn roles from the fit rows too. Adds `learned-roles`.
        schemes, claims: the names of those to try, if not all.
    """
    for name, function in (("decode", decode), ("target", target)):
        if function is not None and not callable(function):
            raise ValueError(f"{name} must be a function or None, not {function!r:.40}")
    for name, names in (("schemes", schemes), ("claims", claims)):
        if isinstance(names, str):
            raise ValueError(f"{name} must be a list of names, such as [{names!r}]")
    if target is not None and decode is None:
        raise ValueError("target needs decode: there are no outputs to compare it with")
    if out is not None:
        check_usable(Path(out))
    rows = as_rows(sequences)
    states = as_states(states, len(rows))
    count_pairs(rows, "bag-of-words")  # For its checks, while rows have their own numbers.
    rows = plain_rows(rows)
    hypotheses = _hypotheses(roles, rows)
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
    options = Options(seed, schemes, claims, learn_roles)
    found = audit_networks([Network(subject, hypotheses, untrained)], options)
    if out is not None:
        found.write(Path(out))
    return as_data(found.results)
