"""What an audit's first screen says of the fit, and of what its verdicts do not show."""

from collections.abc import Iterator, Sequence

import numpy as np

from discover.auditor.analyses.estimators import BAG, PairTable
from discover.auditor.claim import MORE_ROWS
from discover.auditor.network import AuditedNetwork
from discover.auditor.questions import Question, Said
from discover.auditor.splits import LEAST_SCORED
from discover.auditor.splitting import distinct
from discover.auditor.stored import DecodedVectors
from discover.auditor.subject import CannotTest
from discover.report.numbers import number, number_range
from discover.stats.cases import Case
from discover.stats.rule import Outcome, weigh
from discover.tpr.inputs import Array

ROWS_PER_PAIR = 10  # For advice alone: with so many, the gallery's ideals pass.
NOT_LEARNING = (
    "Structure is no sign of learning: an untrained network often has it too, and none was "
    "compared."
)


def binding_of(networks: Sequence[AuditedNetwork]) -> Outcome | None:
    """Give the binding share with its interval, unless too few rows could be scored."""
    try:
        found = [data.binding for data in networks]
    except CannotTest:
        return None
    enough = all(each.rows >= LEAST_SCORED for each in found)
    return weigh(np.hstack([each.share for each in found])) if enough else None


def about_the_fit(groups: Sequence[Sequence[AuditedNetwork]]) -> Iterator[str]:
    for group in groups:
        name = f"{group[0].vectors.name}: " if len(groups) > 1 else ""
        tpr = number_range(data.r2 for data in group)
        bag = number_range(data.r2_of(PairTable(BAG), data.holdout) for data in group)
        weighted = number_range(data.r2_of(data.weighted_bag, data.holdout) for data in group)
        yield (
            f"{name}Held-out R² is {tpr} for the TPR and {bag} for a bag of words. A weighted bag, "
            f"whose symbols only fade or grow with their role, gets {weighted}."
        ) + f" Ranges are over the {len(group)} networks." * (len(group) > 1)


def about_the_vectors(first: AuditedNetwork) -> Iterator[Said]:
    """For an audit of states that were given, and not of a language model."""
    yield Question.WHERE, "In the states that were given. No other layer or step was looked at."
    if not isinstance(first.subject, DecodedVectors):
        no_decoder = "There was no decoder, so nothing causal was tested"
        yield Question.USE, f"{no_decoder}: the network may not use this structure."
        yield (
            Question.OPEN,
            "To test whether it is used, give a decode function to discover.audit, in Python.",
        )
    elif first.subject.target is None:
        yield (
            Question.LIMITS,
            "There was no target, so an output is right when it equals the network's own.",
        )
    if first.untrained is None:
        yield Question.OPEN, f"{NOT_LEARNING} Give its states as --untrained, or untrained=."


def about_the_limits(networks: Sequence[AuditedNetwork]) -> Iterator[str]:
    if networks[0].blocks == 1:
        yield "The networks are the replicates, and are taken to come from separate training seeds."
    else:
        which = "this network and this fit" if len(networks) == 1 else "each network and its fit"
        yield f"The blocks share a fit, so the verdicts are about {which} alone."
    if unknown := sum(data.unknown_rows for data in networks):
        yield f"Held-out rows left out for a role or filler that the fit never saw: {unknown}."
    if far := sum(data.far_rows for data in networks):
        yield f"Rows left out for huge values, far outside all the rest: {far}."
    for data in networks:
        if evened := int((data.projection.scales < 1).sum()):
            yield (
                f"In {data.vectors.name}, loud directions drown what the symbols add. The verdicts "
                f"and their R² are scored with the loudest {evened} scaled down, and may differ "
                "without that."
            )


def what_would_decide(
    group: Sequence[AuditedNetwork], scored: Array, case: Case, advice: str
) -> str:
    """To follow the reason of a void case. `scored` has a count for each network."""
    has_rows, *others = case.controls
    if has_rows.held and (failed := [control for control in others if not control.held]):
        return f" (it gets {number(failed[0].values)})"  # More rows would not mend that.
    data, fewest = group[int(scored.argmin())], int(scored.min())
    counts = data.tpr.solved(data.holdout.fit).counts
    per_pair = counts.matrix.sum() / counts.matrix.shape[1]
    growth = max(1.2 * LEAST_SCORED / max(fewest, 1), ROWS_PER_PAIR / per_pair)
    if growth <= 1 or (has_rows.held and MORE_ROWS not in advice):
        return f". To decide it, {advice}"
    wanted = int(float(f"{growth * len(distinct(data.vectors.rows)):.2g}"))
    of_whom = f" of {data.vectors.name}" * (len(group) > 1)
    return (
        f". To decide it, {advice}. This test scored {fewest} sequences{of_whom}, with "
        f"{per_pair:.1f} fitted for each role-filler pair: try {wanted:,} in all"
    )
