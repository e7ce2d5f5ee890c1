"""What the audit claims, and how each claim is weighed."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from discover.auditing import causal, structure
from discover.falsify.evidence import Evidence
from discover.falsify.results import Claim

# Blocks share a fit, so chance in that fit moves them all one way. At a margin of 0, and with no
# floor, noise would often be supported.
R2_MARGIN, ACCURACY_MARGIN, R2_FLOOR, MIN_HELD_OUT = 0.02, 0.1, 0.1, 30


@dataclass(frozen=True)
class AuditClaim:
    description: Claim
    measure: Callable[..., dict[str, Any]]
    rivals: tuple[str, ...]
    causal: bool = False
    needs_roles: bool = False


CLAIMS = (
    AuditClaim(
        {
            "id": "symbols-matter",
            "title": "The states depend on the symbols",
            "statement": "A TPR with the best role scheme explains more of held-out states than "
            "the same fit on shuffled symbols.",
        },
        structure.full_rank,
        ("shuffled symbols",),
    ),
    AuditClaim(
        {
            "id": "roles-matter",
            "title": "The states depend on which symbol has which role",
            "statement": "At full rank, that TPR explains more than a bag of words, and more than "
            "the same roles with each sequence's order scrambled.",
            "scope": "At full rank a TPR is a free vector for each role-filler pair. This shows "
            "that states add up over pairs, and nothing about binding. A state that holds the "
            "symbol of one role alone passes too.",
        },
        structure.full_rank,
        ("bag of words", "scrambled order"),
    ),
    AuditClaim(
        {
            "id": "low-rank",
            "title": "The roles share a low-rank structure",
            "statement": "With about a third as many role dimensions as roles, the TPR still beats "
            "a bag of words, and loses less by that cut than look-alike pair tables do.",
            "scope": "An exact TPR whose roles are all independent would fail this too.",
        },
        structure.low_rank,
        ("bag of words", "pair table"),
        needs_roles=True,
    ),
    AuditClaim(
        {
            "id": "withheld-pairs",
            "title": "The TPR predicts pairs that it never saw",
            "statement": "On sequences with role-filler pairs withheld from the fit, a TPR with "
            "L2,1 explains more than a bag of words and than a pair table.",
            "scope": "Only roles or fillers of low rank can carry over to a withheld pair.",
        },
        structure.withheld,
        ("bag of words", "pair table"),
        needs_roles=True,
    ),
    AuditClaim(
        {
            "id": "substitution",
            "title": "The decoder can use the TPR's vector",
            "statement": "The decoder gets more whole outputs right from the TPR's vector than "
            "from a bag of words, or from the same roles with the order scrambled.",
        },
        causal.substitution,
        ("bag of words", "scrambled order"),
        causal=True,
    ),
    AuditClaim(
        {
            "id": "surgery",
            "title": "Editing the bindings edits the output",
            "statement": "After the TPR edits a real state, the decoder gives the edited input's "
            "output more often than after noise of the same norm, or with no edit.",
        },
        causal.surgery,
        ("noise", "no edit"),
        causal=True,
    ),
)


def _require_a_costly_cut(evidence: Evidence, found: dict[str, Any]) -> None:
    """Falling short says nothing where the cut is free for any table.

    It is, for one, when no filler takes more roles than the cut leaves dimensions.
    """
    if np.median(found["TPR"] - found["pair table"]) <= R2_MARGIN:
        cost = np.median(found[structure.CUT_COST])
        why = "the cut must cost a look-alike pair table more than the margin, or no TPR could win"
        evidence.require(bool(cost > R2_MARGIN), why, values=cost)


def weigh_cell(
    evidence: Evidence,
    claim: AuditClaim,
    rival: str,
    found: dict[str, Any],
    full_rank: dict[str, Any],
    held_out: int,
) -> None:
    """Scores have one value per replicate. `held_out` counts distinct test sequences."""
    floor = full_rank["TPR"]
    evidence.require(
        bool(np.median(floor) > R2_FLOOR),
        f"the TPR's held-out R² at full rank must be over {R2_FLOOR} on the median replicate",
        values=np.median(floor),
    )
    why = f"there must be at least {MIN_HELD_OUT} distinct held-out sequences"
    evidence.require(held_out >= MIN_HELD_OUT, why, values=held_out)
    if claim.needs_roles:
        gain = np.median(
            floor - np.maximum(full_rank["bag of words"], full_rank["scrambled order"])
        )
        why = "at full rank the roles must beat a bag of words and scrambled order by the margin"
        evidence.require(bool(gain > R2_MARGIN), why, values=gain)
    if rival == "pair table" and structure.CUT_COST in found:
        _require_a_costly_cut(evidence, found)
    score, margin = "R²", R2_MARGIN
    why = "a gain under a fiftieth of the variance could be the luck of one fit."
    if claim.causal:
        score, margin, why = "accuracy", ACCURACY_MARGIN, "one whole output in ten."
        real = np.median(found["real states"])
        control = "the decoder must get most outputs right from the real states"
        evidence.require(bool(real > 0.5), control, values=real)
    what = f"{score} of the TPR − of the rival"
    evidence.greater(found["TPR"], found[rival], margin, what=what, why=why)
