"""Audit one network, or several, and gather the results."""

import os
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np

from discover.adapters.vectors import Vectors
from discover.auditing.causal import Decoder
from discover.auditing.claims import CLAIMS, AuditClaim, weigh_cell
from discover.auditing.overview import describe
from discover.auditing.splitting import BLOCKS, Split, split
from discover.auditing.structure import full_rank
from discover.auditing.study import GIVEN, CannotTest, Study
from discover.falsify.evidence import Evidence
from discover.falsify.provenance import provenance
from discover.falsify.results import Cell, Claim, Results, new_claim, with_defaults
from discover.report.folder import check_usable, write_report
from discover.tpr.counts import count_pairs, plain_rows
from discover.tpr.inputs import Array, as_rows, as_states, finite
from discover.tpr.roles import SCHEMES, Scheme

MIN_NETWORKS = 5


class _Findings:
    """Measurements on the studies that are one cell's replicates, each made once."""

    def __init__(self, studies: list[Study], decoder: Decoder | None) -> None:
        self.studies, self._decoder = studies, decoder
        self._made: dict[Any, list[dict[str, Any]]] = {}

    def of(self, measure: Callable[..., dict[str, Any]], causal: bool = False) -> dict[str, Any]:
        if measure not in self._made:
            extra = [self._decoder] if causal else []
            self._made[measure] = [measure(study, *extra) for study in self.studies]
        made = self._made[measure]
        # Scores have a value per replicate. What else there is describes the first study.
        scores = [name for name, value in made[0].items() if isinstance(value, np.ndarray)]
        return made[0] | {name: np.concatenate([own[name] for own in made]) for name in scores}

    def cell(self, claim: AuditClaim, rival: str, replicates: Sequence[Any]) -> Cell:
        try:
            found, basics = self.of(claim.measure, claim.causal), self.of(full_rank)
        except CannotTest as reason:
            return {"verdict": "not-run", "reason": str(reason)}
        evidence = Evidence(replicates)
        held_out = min(len({s.vectors.sequences[i] for i in s.split.test}) for s in self.studies)
        weigh_cell(evidence, claim, rival, found, basics, held_out)
        describe(evidence, self.studies, found, with_schemes=claim is CLAIMS[0])
        return evidence._conclude()


def _distinctly_named(networks: Sequence[Vectors]) -> list[Vectors]:
    for a, b in combinations(networks, 2):
        if a.states.shape == b.states.shape and np.array_equal(a.states, b.states):
            raise ValueError(f"{a.name} and {b.name} hold the same states, and would count twice")
    repeated = len({own.name for own in networks}) < len(networks)
    return [
        replace(own, name=f"{i + 1}: {own.name}") if repeated else own
        for i, own in enumerate(networks)
    ]


def audit_networks(
    networks: Sequence[Vectors],
    decoder: Decoder | None = None,
    seed: int = 0,
    schemes: Sequence[str] | None = None,
    chosen_split: Split | None = None,
) -> Results:
    """With five networks or more they are the replicates. Else each has cells of its own."""
    started, networks = time.monotonic(), _distinctly_named(networks)
    across = len(networks) >= MIN_NETWORKS
    studies = []
    for number, vectors in enumerate(networks):
        rng = np.random.default_rng([seed, number])
        candidates = schemes or [*SCHEMES, *([GIVEN] if vectors.labels else [])]
        parts = chosen_split or split(vectors, rng)
        studies.append(Study.of(vectors, parts, candidates, 1 if across else BLOCKS, rng))
    replicates = [own.name for own in networks] if across else list(range(1, BLOCKS + 1))
    units = [_Findings(own, decoder) for own in ([studies] if across else [[s] for s in studies])]

    claims: list[Claim] = []
    for claim in (claim for claim in CLAIMS if decoder or not claim.causal):
        cells: list[Cell] = []
        for unit in units:
            where = {"file": unit.studies[0].vectors.name} if len(units) > 1 else {}
            for rival in claim.rivals:
                params = where | {"against": rival}
                cells.append({"params": params, **unit.cell(claim, rival, replicates)})
        claims.append(new_claim(claim.description, cells))

    subject = networks[0].name if len(networks) == 1 else f"{len(networks)} networks"
    libraries = ["numpy", "scipy", *(n for n in ("torch", "transformers") if n in sys.modules)]
    return with_defaults(
        {
            "title": f"Audit of {subject}",
            "scope": _scope(studies, across, decoder),
            "replicate": "network" if across else "block",
            "seeds": replicates,
            "provenance": provenance(Path.cwd(), time.monotonic() - started, libraries)
            | {"Split seed": seed},
            "claims": claims,
        }
    )


def _scope(studies: list[Study], across: bool, decoder: Decoder | None) -> str:
    schemes = ", ".join(dict.fromkeys(study.scheme for study in studies))
    sentences = [f"Best roles, chosen apart from the test rows: {schemes}."]
    if across:
        sentences.append(
            "The networks are the replicates, and are taken to come from separate training seeds."
        )
    else:
        which = "this network and this fit" if len(studies) == 1 else "each network and its fit"
        sentences.append(
            f"The replicates are disjoint blocks of held-out rows, "
            f"so the verdicts are about {which} alone."
        )
    if decoder is None:
        sentences.append(
            "There was no decoder, so nothing causal was tested: "
            "the network may not use this structure."
        )
    elif decoder.target is None:
        sentences.append(
            "There was no target, so an output is right when it equals the network's own."
        )
    if unknown := sum(study.unknown for study in studies):
        sentences.append(
            f"Held-out rows left out for a role or filler that the fit never saw: {unknown}."
        )
    return " ".join(sentences)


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
) -> Results:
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
    decoder = Decoder(_in_kind(decode, states), target) if decode else None
    if decoder:  # A decoder that does not work should say so before the fits, not after.
        decoder.hits(vectors.states[:8], decoder.wanted(vectors.sequences[:8], vectors.states[:8]))
    results = audit_networks([vectors], decoder, seed)
    if out is not None:
        write_report(results, Path(out))
    return results
