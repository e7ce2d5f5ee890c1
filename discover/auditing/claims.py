"""What the audit claims."""

from collections.abc import Callable

from discover.auditing import contests, overview
from discover.auditing.case import Case
from discover.auditing.weighing import (
    ACCURACY,
    OF_A_BAG,
    OF_A_TABLE,
    OF_WEIGHTS,
    OVER_WEIGHTS,
    R2,
    AuditClaim,
    Rival,
    no_full_rank_tpr,
    no_scheme_was_missed,
    roles_matter,
    the_cut_is_costly,
    the_decoder_works,
)
from discover.verdicts.results import Proposition

CLAIMS = (
    AuditClaim(
        Proposition(
            id="symbols-matter",
            title="The states depend on the symbols",
            statement="A TPR with the chosen roles has a held-out R² over 0.05 higher than the "
            "same fit on shuffled symbols.",
        ),
        contests.against_shuffled_symbols,
        [Rival("shuffled symbols", R2, (no_scheme_was_missed,))],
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
            Rival(name, OF_A_BAG, (no_scheme_was_missed,))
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
            Rival("bag of words", OF_A_BAG, (roles_matter, no_full_rank_tpr)),
            Rival("pair table", OF_WEIGHTS, (roles_matter, the_cut_is_costly, no_full_rank_tpr)),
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
            Rival("bag of words", OF_A_BAG, (roles_matter, no_full_rank_tpr)),
            Rival("pair table", OF_A_TABLE, (roles_matter, no_full_rank_tpr)),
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
            Rival(name, ACCURACY, (the_decoder_works,))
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
        [Rival(name, ACCURACY, (the_decoder_works,)) for name in ("noise", "no edit")],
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
