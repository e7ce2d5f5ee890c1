"""How a claim of the audit is weighed: its scales, its controls and its cases."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from discover.auditing.case import Case
from discover.auditing.choice import MARGIN
from discover.auditing.contests import Contest, Match
from discover.verdicts.evidence import Evidence
from discover.verdicts.results import Proposition
from discover.verdicts.rule import weigh

MIN_HELD_OUT = 30
ADDITIVE = 0.5  # Of what a bag leaves: a pair table that explains so much accounts for the states.
RIVALS = {
    "bag of words": "a bag of words",
    "pair table": "a pair table",
    "own word": "each token's own word",
    "untrained network": "the untrained network",
    "shuffled states": "roles learnt from shuffled states",
}
LABELS: dict[str, str | dict[str, str]] = {"against": RIVALS}


@dataclass(frozen=True)
class Scale:
    name: str
    margin: float
    why: str
    needs_a_decoder: bool = False


# Blocks share a fit, so chance in that fit moves them all one way. A margin of 0 would not do.
TWENTIETH = "a gain under a twentieth could be the luck of one fit."
R2 = Scale("held-out R²", MARGIN, TWENTIETH)
OF_A_BAG = Scale("the share explained of what a bag of words leaves", MARGIN, TWENTIETH)
OF_WEIGHTS = Scale("the share explained of what a weighted bag leaves", MARGIN, TWENTIETH)
OF_A_TABLE = Scale("the share explained of what a pair table leaves", MARGIN, TWENTIETH)
OVER_WEIGHTS = Scale("the gain in held-out R² over a weighted bag", MARGIN, TWENTIETH)
ACCURACY = Scale("the share of outputs right", 0.1, "one whole output in ten.", True)


@dataclass(frozen=True)
class Findings:
    """What a case is judged on. Each score has one value per replicate."""

    match: Match
    contest: Contest
    full_rank: Contest
    held_out: int  # Distinct test sequences
    untried: int  # Schemes

    @property
    def falls_short(self) -> bool:
        """Against any rival of the claim: beating a bag of words alone shows none of them."""
        leads = [np.asarray(match.lead) for match in self.contest.matches.values()]
        return any(weigh(lead, MARGIN).verdict != "supported" for lead in leads)


Control = Callable[[Evidence, Findings], None]


def enough_rows(evidence: Evidence, found: Findings) -> None:
    count = found.contest.held_out or found.held_out
    why = f"there must be at least {MIN_HELD_OUT} distinct held-out sequences"
    evidence.require(count >= MIN_HELD_OUT, why, values=count)


def roles_matter(evidence: Evidence, found: Findings) -> None:
    leads = np.array([match.lead for match in found.full_rank.matches.values()])
    gain = np.median(leads.min(0))
    why = "at full rank the roles must beat a bag of words and scrambled order by the margin"
    evidence.require(gain > MARGIN, why, values=gain)


def no_scheme_was_missed(evidence: Evidence, found: Findings) -> None:
    """Where a bag of words explains little, an untried scheme might explain the rest."""
    if found.falls_short and np.median(found.full_rank.shown["bag of words"]) < ADDITIVE:
        why = "to count against a TPR, every scheme must be tried: give more rows, or fewer schemes"
        evidence.require(not found.untried, why)


def no_full_rank_tpr(evidence: Evidence, found: Findings) -> None:
    if found.falls_short:
        explained = np.median(found.full_rank.matches["bag of words"].tpr)
        why = (
            "a table of unrelated role-filler pairs must not explain most of what a bag of words "
            "leaves, since a TPR of full rank would look just the same"
        )
        evidence.require(explained < ADDITIVE, why, values=explained)


def the_cut_is_costly(evidence: Evidence, found: Findings) -> None:
    """Falling short says nothing where the cut is free for any table like these states."""
    if found.falls_short:
        cost = np.median(np.asarray(found.contest.cost_to_a_table))
        why = "the cut must cost a look-alike pair table more than the margin, or no TPR could win"
        evidence.require(cost > MARGIN, why, values=cost)


def can_answer(why: str) -> Control:
    def control(evidence: Evidence, found: Findings) -> None:
        real = np.median(np.asarray(found.contest.real_states))
        evidence.require(real > 0.5, why, values=real)

    return control


the_decoder_works = can_answer("the decoder must get most outputs right from the real states")


@dataclass(frozen=True)
class Rival:
    """One case of a claim."""

    name: str
    scale: Scale
    controls: tuple[Control, ...] = ()
    params: Mapping[str, str] = field(default_factory=dict)  # If they are more than its name

    def weigh(self, evidence: Evidence, found: Findings) -> None:
        for control in (enough_rows, *self.controls):
            control(evidence, found)
        match = found.match
        evidence.greater(
            match.tpr,
            0.0 if match.rival is None else match.rival,
            self.scale.margin,
            scale=self.scale.name,
            names=("the TPR", "" if self.params else RIVALS.get(self.name, self.name)),
            why=self.scale.why,
            ideal=match.ideal,
        )


@dataclass(frozen=True)
class AuditClaim:
    proposition: Proposition
    contest: Callable[[Case], Contest]
    rivals: Sequence[Rival]
    show: Callable[[Evidence, Sequence[Case]], None] | None = None

    @property
    def needs_a_decoder(self) -> bool:
        return self.rivals[0].scale.needs_a_decoder
