"""What the audit claims, and how each claim is weighed."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from discover.auditing import contests, overview
from discover.auditing.case import Case
from discover.auditing.contests import Contest
from discover.verdicts.evidence import Evidence
from discover.verdicts.results import Proposition

# Blocks share a fit, so chance in that fit moves them all one way. At a margin of 0, and with no
# floor, noise would often be supported.
R2_FLOOR = 0.1
MIN_HELD_OUT = 30


@dataclass(frozen=True)
class Scale:
    name: str
    margin: float
    why: str
    needs_a_decoder: bool = False


R2 = Scale("R²", 0.02, "a gain under a fiftieth of the variance could be the luck of one fit.")
ACCURACY = Scale("accuracy", 0.1, "one whole output in ten.", needs_a_decoder=True)


@dataclass(frozen=True)
class Findings:
    """What a cell is judged on. Each score has one value per replicate."""

    contest: Contest
    full_rank: Contest
    held_out: int  # Distinct test sequences


Control = Callable[[Evidence, Findings], None]


def _something_is_explained(evidence: Evidence, found: Findings) -> None:
    r2 = np.median(found.full_rank.tpr)
    why = f"the TPR's held-out R² at full rank must be over {R2_FLOOR} on the median replicate"
    evidence.require(r2 > R2_FLOOR, why, values=r2)


def enough_rows(evidence: Evidence, found: Findings) -> None:
    count = found.contest.held_out or found.held_out
    why = f"there must be at least {MIN_HELD_OUT} distinct held-out sequences"
    evidence.require(count >= MIN_HELD_OUT, why, values=count)


def _roles_matter(evidence: Evidence, found: Findings) -> None:
    rivals = found.full_rank.rivals
    without_order = np.maximum(rivals["bag of words"], rivals["scrambled order"])
    gain = np.median(found.full_rank.tpr - without_order)
    why = "at full rank the roles must beat a bag of words and scrambled order by the margin"
    evidence.require(gain > R2.margin, why, values=gain)


def _the_cut_is_costly(evidence: Evidence, found: Findings) -> None:
    """Falling short says nothing where the cut is free for any table.

    It is, for one, when no filler takes more roles than the cut leaves dimensions.
    """
    contest = found.contest
    if np.median(contest.tpr - contest.rivals["pair table"]) <= R2.margin:
        cost = np.median(np.asarray(contest.cost_to_a_table))
        why = "the cut must cost a look-alike pair table more than the margin, or no TPR could win"
        evidence.require(cost > R2.margin, why, values=cost)


def _the_decoder_works(evidence: Evidence, found: Findings) -> None:
    real = np.median(np.asarray(found.contest.real_states))
    why = "the decoder must get most outputs right from the real states"
    evidence.require(real > 0.5, why, values=real)


@dataclass(frozen=True)
class AuditClaim:
    proposition: Proposition
    contest: Callable[[Case], Contest]
    scale: Scale
    rivals: dict[str, tuple[Control, ...]]  # A cell for each, with the controls that it needs
    controls: tuple[Control, ...] = (_something_is_explained, enough_rows)  # Of every cell
    show: Callable[[Evidence, Sequence[Case]], None] | None = None

    def weigh(self, evidence: Evidence, rival: str, found: Findings) -> None:
        for control in (*self.controls, *self.rivals[rival]):
            control(evidence, found)
        evidence.greater(
            found.contest.tpr,
            found.contest.rivals[rival],
            self.scale.margin,
            what=f"{self.scale.name} of the TPR − of the rival",
            why=self.scale.why,
            ideal=found.contest.ideal,
        )


CLAIMS = (
    AuditClaim(
        Proposition(
            id="symbols-matter",
            title="The states depend on the symbols",
            statement="A TPR with the best role scheme explains more of held-out states than the "
            "same fit on shuffled symbols.",
        ),
        contests.at_full_rank,
        R2,
        {"shuffled symbols": ()},
        show=overview.show_schemes_and_rows,
    ),
    AuditClaim(
        Proposition(
            id="roles-matter",
            title="The states depend on which symbol has which role",
            statement="At full rank, that TPR explains more than a bag of words, and more than the "
            "same roles with each sequence's order scrambled.",
            scope="At full rank a TPR is a free vector for each role-filler pair. This shows that "
            "states add up over pairs, and nothing about binding. A state that holds the symbol "
            "of one role alone passes too.",
        ),
        contests.at_full_rank,
        R2,
        {"bag of words": (), "scrambled order": ()},
    ),
    AuditClaim(
        Proposition(
            id="low-rank",
            title="The roles share a low-rank structure",
            statement="With about a third as many role dimensions as roles, the TPR still beats a "
            "bag of words, and loses less by that cut than look-alike pair tables do.",
            scope="An exact TPR whose roles are all independent would fail this too.",
        ),
        contests.at_low_rank,
        R2,
        {"bag of words": (_roles_matter,), "pair table": (_roles_matter, _the_cut_is_costly)},
        show=overview.show_geometry,
    ),
    AuditClaim(
        Proposition(
            id="withheld-pairs",
            title="The TPR predicts pairs that it never saw",
            statement="On sequences with role-filler pairs withheld from the fit, a TPR with L2,1 "
            "explains more than a bag of words and than a pair table.",
            scope="Only roles or fillers of low rank can carry over to a withheld pair.",
        ),
        contests.on_withheld_pairs,
        R2,
        {"bag of words": (_roles_matter,), "pair table": (_roles_matter,)},
    ),
    AuditClaim(
        Proposition(
            id="substitution",
            title="The decoder can use the TPR's vector",
            statement="The decoder gets more whole outputs right from the TPR's vector than from a "
            "bag of words, or from the same roles with the order scrambled.",
        ),
        contests.by_substitution,
        ACCURACY,
        {"bag of words": (_the_decoder_works,), "scrambled order": (_the_decoder_works,)},
    ),
    AuditClaim(
        Proposition(
            id="surgery",
            title="Editing the bindings edits the output",
            statement="After the TPR edits a real state, the decoder gives the edited input's "
            "output more often than after noise of the same norm, or with no edit.",
        ),
        contests.by_surgery,
        ACCURACY,
        {"noise": (_the_decoder_works,), "no edit": (_the_decoder_works,)},
    ),
)
