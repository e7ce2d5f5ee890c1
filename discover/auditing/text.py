"""What an audit's first screen says of the roles, the fit, and what its verdicts do not show."""

from collections import Counter
from collections.abc import Iterator, Sequence
from statistics import median

import numpy as np

from discover.auditing.choice import MARGIN, TIE
from discover.auditing.data import Data
from discover.auditing.splits import LEAST_SCORED
from discover.probes.descriptions import BAG, PairTable
from discover.report.numbers import listed, number, number_range, percent
from discover.subjects.splitting import distinct
from discover.subjects.stored import DecodedVectors
from discover.subjects.subject import CannotTest
from discover.verdicts.rule import Outcome, weigh

ROWS_PER_PAIR = 10  # For advice alone: with so many, the gallery's ideals pass.


def _names(schemes: Sequence[object]) -> str:
    return listed(list(map(str, schemes)))


def _roles_matter(data: Data) -> bool:
    try:
        lead = data.order.lead
    except CannotTest:
        return False
    return weigh(lead, MARGIN).verdict == "supported" if data.blocks > 1 else bool(lead > MARGIN)


def _small_effect(networks: Sequence[Data]) -> str:
    """Say how large the roles' lead is, if it is there but under the margin."""
    try:
        lead = weigh(np.hstack([data.order.lead for data in networks]))
    except CannotTest:
        return ""
    is_one_subject = len(networks) == 1 or networks[0].blocks == 1
    if not (is_one_subject and lead.verdict == "supported" and TIE < (lead.effect or 0) <= MARGIN):
        return ""
    return (
        f"The roles' effect is small: they explain {percent(lead.effect or 0)} "
        f"({number_range(lead.interval, percent)}) more of what a bag of words leaves than fits "
        f"without them do, and {percent(MARGIN)} would count."
    )


def _winner(data: Data) -> str:
    if not _roles_matter(data):
        return "none beats a bag of words"
    tied = data.choice.tied
    return f"a tie of {_names(tied)}" if len(tied) > 1 else str(tied[0])


def about_the_roles(networks: Sequence[Data]) -> Iterator[str]:
    """Call a scheme the best only where it beats the fits without order, and the other schemes."""
    first, winners = networks[0], Counter(map(_winner, networks)).most_common()
    best = f"Best roles, chosen apart from the test rows: {first.choice.tied[0]}."
    if not any(map(_roles_matter, networks)) and first.tpr.scheme in first.choice.tied:
        best = _small_effect(networks) or (
            "No role scheme was found that clearly beats a bag of words and other plausible orders."
        )
    elif len(winners) > 1:
        shares = [f"{winner} in {count} of {len(networks)} networks" for winner, count in winners]
        best = f"The networks differ in their roles: {'; '.join(shares)}."
    elif len(first.choice.tied) > 1:
        best = f"These role schemes tie: {_names(first.choice.tied)}."
    yield best
    used = {str(data.tpr.scheme) for data in networks}
    if len(used) == 1 and not best.endswith(f"rows: {first.tpr.scheme}."):
        yield f"The tests use {first.tpr.scheme}."
    if untried := [*dict.fromkeys(scheme for data in networks for scheme in data.choice.untried)]:
        yield f"Not tried, as most of their roles in new rows were never seen: {_names(untried)}."


def binding_of(networks: Sequence[Data]) -> Outcome | None:
    """Give the binding share with its interval, unless too few rows could be scored."""
    try:
        found = [data.binding for data in networks]
    except CannotTest:
        return None
    enough = all(each.rows >= LEAST_SCORED for each in found)
    return weigh(np.hstack([each.share for each in found])) if enough else None


def about_the_fit(networks: Sequence[Data]) -> Iterator[str]:
    def typical(scores: Sequence[float | None]) -> str:
        known = [score for score in scores if score is not None]
        return number(median(known) if known else None)

    for group in zip(networks) if networks[0].blocks > 1 else [tuple(networks)]:
        name = f"{group[0].vectors.name}: " if len(group) < len(networks) else ""
        if binding := binding_of(group):
            low, high = map(number, binding.interval)
            yield (
                f"{name}The binding share is {number(binding.effect)} ({low} to {high}), where a "
                "TPR of low rank has 1 and a table of unrelated role-filler pairs has 0."
            )
        bag = typical([data.r2_of(PairTable(BAG), data.study) for data in group])
        weighted = typical([data.r2_of(data.weighted_bag, data.study) for data in group])
        yield (
            f"{name}Held-out R² is {typical([data.r2 for data in group])} for the TPR and {bag} "
            "for a bag of words. A weighted bag, whose symbols only fade or grow with their role, "
            f"gets {weighted}."
        )
    for data in networks:
        if evened := int((data.projection.scales < 1).sum()):
            yield (
                f"In {data.vectors.name}, loud directions drown what the symbols add. The verdicts "
                f"and their R² are scored with the loudest {evened} scaled down, and may differ "
                "without that."
            )


def about_the_limits(networks: Sequence[Data], run: Sequence[str], causal: str) -> Iterator[str]:
    if "training-adds" not in run:
        yield (
            "Structure is no sign of learning: an untrained network often has it too, and none "
            "was compared."
        )
    if networks[0].blocks == 1:
        yield "The networks are the replicates, and are taken to come from separate training seeds."
    else:
        which = "this network and this fit" if len(networks) == 1 else "each network and its fit"
        yield f"A block is a tenth of the held-out rows, so the verdicts are about {which} alone."
    subject = networks[0].subject
    if causal:
        yield causal
    elif not isinstance(subject, DecodedVectors):
        yield (
            "There was no decoder, so nothing causal was tested: "
            "the network may not use this structure."
        )
    elif subject.target is None:
        yield "There was no target, so an output is right when it equals the network's own."
    if unknown := sum(data.unknown_rows for data in networks):
        yield f"Held-out rows left out for a role or filler that the fit never saw: {unknown}."
    if far := sum(data.far_rows for data in networks):
        yield f"Rows left out for huge values, far outside all the rest: {far}."


def what_would_decide(data: Data, scored: int, advice: str) -> str:
    counts = data.tpr.solved(data.study.fit).counts
    per_pair = counts.matrix.sum() / counts.matrix.shape[1]
    growth = max(1.2 * LEAST_SCORED / max(scored, 1), ROWS_PER_PAIR / per_pair)
    if growth <= 1:
        return f"To decide it, {advice}"
    wanted = int(float(f"{growth * len(distinct(data.vectors.rows)):.2g}"))
    return (
        f"To decide it, {advice}. With {scored} sequences scored, and {per_pair:.1f} fitted for "
        f"each role-filler pair, try {wanted:,} in all"
    )
