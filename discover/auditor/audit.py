"""`discover.audit`: check the states of one network or several, and hand them to the claims."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np

from discover.auditor.analyses.estimators import GIVEN, Hypothesis
from discover.auditor.choice import check_names
from discover.auditor.claim import Replicates
from discover.auditor.claims import every_claim
from discover.auditor.network import BLOCKS, ROLE_SCHEMES, AuditedNetwork
from discover.auditor.result import Audit, AuditResult
from discover.auditor.run import Plan, run
from discover.auditor.subjects import DecodedVectors, Vectors
from discover.report.folder import replacing_the_report
from discover.runs.arrays import Array
from discover.tpr.counts import assigned_roles, count_labelled, count_pairs, plain_rows
from discover.tpr.fixed_fillers import FillerTable
from discover.tpr.inputs import as_rows, as_states, finite
from discover.tpr.roles import SCHEMES, Scheme, canonical

MIN_NETWORKS = 5  # With so many, the networks are the replicates.


def audit_networks(
    networks: Sequence[AuditedNetwork], seed: int, schemes: Sequence[str] | None, plan: Plan
) -> Audit:
    for a, b in combinations((network.vectors for network in networks), 2):
        if a.array.shape == b.array.shape and np.array_equal(a.array, b.array):
            raise ValueError(f"{a.name} and {b.name} hold the same states, and would count twice")
    if len({network.vectors.name for network in networks}) < len(networks):
        networks = [
            replace(network, subject=replace(network.vectors, name=f"{n}: {network.vectors.name}"))
            for n, network in enumerate(networks, start=1)
        ]
    # A bag of words is always fitted, as the baseline of them all.
    names = [s for s in ROLE_SCHEMES if schemes is None or s in list(map(canonical, schemes))]
    if not (names or networks[0].hypotheses or networks[0].learn_roles):
        raise ValueError(
            "a bag of words is only the baseline: name a scheme with roles, or give or learn roles"
        )
    blocks = 1 if len(networks) >= MIN_NETWORKS else BLOCKS
    networks = [
        replace(network, schemes=names, seed=(seed, number), blocks=blocks)
        for number, network in enumerate(networks)
    ]
    groups = [networks] if blocks == 1 else [[network] for network in networks]
    return run(list(map(Replicates, groups)), every_claim(), plan)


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
    """Wrap the decoder, so that it gets states of the type, dtype and device of the caller's."""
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
    roles: str | Scheme | Mapping[str, Scheme | str] | None = None,
    seed: int = 0,
    untrained: Any = None,
    learn_roles: bool = False,
    schemes: Sequence[str] | None = None,
    claims: Sequence[str] | None = None,
    fillers: Mapping[Any, Any] | None = None,
) -> AuditResult:
    """Test whether one network's states have role-filler structure.

    Returns the data of `verdicts.json`: a dict, which also has `scheme`, `r2`, `binding`, `parts`
    and `tpr`.

    Args:
        sequences, states: as for `discover.fit`.
        decode: a batch of states → one output each. Adds substitution and surgery.
        target: a sequence → its right output. Without it the network's own output counts as right.
        out: a folder for the report.
        roles: the roles to test, as a scheme's name or a function from a sequence to its roles. Or
            several by name, of which the best is tested. That adds `rival-roles`.
        seed: draws the splits and the controls.
        untrained: an untrained network's states for the same sequences. Adds `training-adds`.
        learn_roles: learn roles from the fit rows too. Adds `learned-roles`.
        schemes, claims: the names of those to try, if not all.
        fillers: a vector for each symbol, such as the network's embeddings. Binding is then tested
            on words that the fit never saw, and no row is left out for a new word.
    """
    for name, function in (("decode", decode), ("target", target)):
        if function is not None and not callable(function):
            raise ValueError(f"{name} must be a function or None, not {function!r:.40}")
    for name, names in (("schemes", schemes), ("claims", claims)):
        if isinstance(names, str):
            raise ValueError(f"{name} must be a list of names, such as [{names!r}]")
    if target is not None and decode is None:
        raise ValueError("target needs decode: there are no outputs to compare it with")
    rows = as_rows(sequences)
    states = as_states(states, len(rows))
    counts = count_pairs(rows, "bag-of-words")  # For its checks, while rows have their own numbers.
    table = None if fillers is None else FillerTable.of(fillers)
    if table:
        table.numbers_of(counts)
    rows = plain_rows(rows)
    tested = None
    if isinstance(roles, str):
        roles, schemes = None, [str(canonical(roles)), *(schemes or ())]
        tested = schemes[0] if schemes[0] in ROLE_SCHEMES else None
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
    network = AuditedNetwork(
        subject, hypotheses, untrained, learn_roles=learn_roles, fillers=table, tested=tested
    )
    with replacing_the_report(out):
        found = audit_networks([network], seed, schemes, Plan(claims))
    return found.returned(out)
