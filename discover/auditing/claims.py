"""What the audit claims, and how each claim is weighed."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from discover.auditing import contests, overview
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


def _roles_matter(evidence: Evidence, found: Findings) -> None:
    leads = np.array([match.lead for match in found.full_rank.matches.values()])
    gain = np.median(leads.min(0))
    why = "at full rank the roles must beat a bag of words and scrambled order by the margin"
    evidence.require(gain > MARGIN, why, values=gain)


def _no_scheme_was_missed(evidence: Evidence, found: Findings) -> None:
    """Where a bag of words explains little, an untried scheme might explain the rest."""
    if found.falls_short and np.median(found.full_rank.shown["bag of words"]) < ADDITIVE:
        why = "to count against a TPR, every scheme must be tried: give more rows, or fewer schemes"
        evidence.require(not found.untried, why)


def _no_full_rank_tpr(evidence: Evidence, found: Findings) -> None:
    if found.falls_short:
        explained = np.median(found.full_rank.matches["bag of words"].tpr)
        why = (
            "a table of unrelated role-filler pairs must not explain most of what a bag of words "
            "leaves, since a TPR of full rank would look just the same"
        )
        evidence.require(explained < ADDITIVE, why, values=explained)


def _the_cut_is_costly(evidence: Evidence, found: Findings) -> None:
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


_the_decoder_works = can_answer("the decoder must get most outputs right from the real states")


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


CLAIMS = (
    AuditClaim(
        Proposition(
            id="symbols-matter",
            title="The states depend on the symbols",
            statement="A TPR with the chosen roles has a held-out R² over 0.05 higher than the "
            "same fit on shuffled symbols.",
        ),
        contests.against_shuffled_symbols,
        [Rival("shuffled symbols", R2, (_no_scheme_was_missed,))],
    ),
    AuditClaim(
        Proposition(
            id="roles-matter",
            title="The states depend on which symbol has which role",
            statement="At full rank, that TPR explains over 0.05 of what a bag of words leaves, "
            "and over 0.05 more of it than the same roles with each sequence's order scrambled.",
            scope="At full rank a TPR is a pair table: a free vector for each role-filler pair. "
            "So this shows that states add up over pairs, and nothing about binding. A state that "
            "holds the symbol of one role alone passes too, and so does a weighted bag: one vector "
            "for each symbol, times a weight for its role.",
            wording={
                "holds": "The states depend on which symbol has which role: a TPR explains {a:%} "
                "of the variance that a bag of words leaves.",
                "fails": "The states show no sign of roles: a TPR explains {a:%} of the variance "
                "that a bag of words leaves, where 5% was needed.",
            },
        ),
        contests.at_full_rank,
        [
            Rival(name, OF_A_BAG, (_no_scheme_was_missed,))
            for name in ("bag of words", "scrambled order")
        ],
    ),
    AuditClaim(
        Proposition(
            id="low-rank",
            title="The roles or the fillers have few dimensions",
            statement="Cut to about a third of its role dimensions or of its filler dimensions, "
            "the TPR still explains over 0.05 of what a bag of words leaves, and the cut costs it "
            "less than it costs look-alike pair tables, by over 0.05 of what a weighted bag "
            "leaves.",
            scope="A look-alike has the strengths and the noise of these states, but its pairs "
            "have nothing to do with each other.",
            wording={
                "holds": "The roles or the fillers have few dimensions: cut to about a third of "
                "them, the TPR still explains {a:%} of what a bag of words leaves, and loses less "
                "than a table of unrelated role-filler pairs would.",
                "mixed": "Low rank was shown in only {held} of {cases} comparisons, and not for "
                "these: {others}.",
            },
        ),
        contests.at_low_rank,
        [
            Rival("bag of words", OF_A_BAG, (_roles_matter, _no_full_rank_tpr)),
            Rival("pair table", OF_WEIGHTS, (_roles_matter, _the_cut_is_costly, _no_full_rank_tpr)),
        ],
        show=overview.show_geometry,
    ),
    AuditClaim(
        Proposition(
            id="withheld-pairs",
            title="The TPR predicts pairs that it never saw",
            statement="On sequences with role-filler pairs withheld from the fit, a TPR of low "
            "rank explains over 0.05 of what a bag of words leaves, and of what a pair table does.",
            scope="Only roles or fillers of low rank can carry over to a withheld pair. A weighted "
            "bag and an untrained network often pass too, so this is no sign of learning.",
            wording={
                "holds": "The TPR predicts role-filler pairs that it never saw: on sequences with "
                "such pairs it explains {a:%} of what a bag of words leaves, and beats a table of "
                "the pairs that it did see.",
                "mixed": "On pairs that it never saw, the TPR wins only {held} of {cases} "
                "comparisons, and not these: {others}.",
            },
        ),
        contests.on_withheld_pairs,
        [
            Rival("bag of words", OF_A_BAG, (_roles_matter, _no_full_rank_tpr)),
            Rival("pair table", OF_A_TABLE, (_roles_matter, _no_full_rank_tpr)),
        ],
    ),
    AuditClaim(
        Proposition(
            id="substitution",
            title="The decoder can use the TPR's vector",
            statement="The share of whole outputs that the decoder gets right is over 0.1 higher "
            "from the TPR's vector than from a bag of words, or from the same roles with the order "
            "scrambled.",
            wording={
                "holds": "The decoder can use the TPR: from its vector it gets {a:%} of outputs "
                "right, against {b:%} without the symbols' order.",
            },
        ),
        contests.by_substitution,
        [
            Rival(name, ACCURACY, (_the_decoder_works,))
            for name in ("bag of words", "scrambled order")
        ],
    ),
    AuditClaim(
        Proposition(
            id="surgery",
            title="Editing the bindings edits the output",
            statement="After the TPR edits a real state, the decoder gives the edited input's "
            "output over 0.1 more often than after noise of the same norm, or with no edit.",
            wording={
                "holds": "Editing the TPR inside a real state gives the edited input's output "
                "{a:%} of the time, against {b:%} after noise or no edit.",
            },
        ),
        contests.by_surgery,
        [Rival(name, ACCURACY, (_the_decoder_works,)) for name in ("noise", "no edit")],
    ),
)


def on_training(untrained: Callable[[Case], Case]) -> AuditClaim:
    return AuditClaim(
        Proposition(
            id="training-adds",
            title="Training added role structure",
            statement="The TPR's gain in held-out R² over a weighted bag of words is over 0.05 "
            "larger for this network than for an untrained one.",
            scope="Each network has the roles that fit it best. R² alone would not do: an "
            "untrained network is often nearly linear, and then fits better.",
            wording={
                "holds": "Training added role structure: a TPR explains {a:%} of the variance "
                "beyond a weighted bag of words, against {b:%} in the untrained network.",
                "fails": "Training added no clear role structure: a TPR explains {a:%} of the "
                "variance beyond a weighted bag of words, and {b:%} in the untrained network.",
            },
        ),
        lambda case: contests.against_no_training(case, untrained(case)),
        [Rival("untrained network", OVER_WEIGHTS)],
    )
