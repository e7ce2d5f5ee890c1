"""What an audit's first screen says of the roles, and of what its verdicts do not show."""

from collections import Counter
from collections.abc import Sequence
from statistics import median

from discover.auditing.case import Case
from discover.auditing.choice import BAG
from discover.probes.regularised import weighted_bag
from discover.report.numbers import listed, number
from discover.subjects.stored import DecodedVectors


def names(schemes: Sequence[object]) -> str:
    return listed(list(map(str, schemes)))


def about_the_roles(cases: Sequence[Case], roles_matter: bool) -> list[str]:
    """A scheme is called the best only where it beats a bag of words, and the other schemes."""
    first = cases[0]
    tested_the_best = first.scheme in first.choice.tied
    some_beat_a_bag = any(case.choice.beats_a_bag for case in cases)
    if not roles_matter and ((len(cases) == 1 and tested_the_best) or not some_beat_a_bag):
        sentences = ["No role scheme was found that beats a bag of words and scrambled order."]
    elif len(set(map(_winner, cases))) > 1:
        counts = Counter(map(_winner, cases)).most_common()
        shares = [f"{winner} in {count} of {len(cases)} networks" for winner, count in counts]
        sentences = [f"The networks differ in their roles: {'; '.join(shares)}."]
    elif len(first.choice.tied) > 1:
        sentences = [f"These role schemes tie: {names(first.choice.tied)}."]
    else:
        sentences = [f"Best roles, chosen apart from the test rows: {first.choice.tied[0]}."]
    used = dict.fromkeys(str(case.scheme) for case in cases)
    if len(used) == 1 and not sentences[0].endswith(f"rows: {first.scheme}."):
        sentences.append(f"The tests use {first.scheme}.")
    if untried := dict.fromkeys(scheme for case in cases for scheme in case.choice.untried):
        sentences.append(
            f"Not tried, as most of their roles in new rows were never seen: {names([*untried])}."
        )
    return sentences


def _winner(case: Case) -> str:
    if not case.choice.beats_a_bag:
        return "none beats a bag of words"
    tied = case.choice.tied
    return f"a tie of {names(tied)}" if len(tied) > 1 else str(tied[0])


def about_learning(cases: Sequence[Case], has_untrained: bool) -> list[str]:
    def typical(scores: Sequence[tuple[float, float | None]]) -> str:
        known = [on_test for _, on_test in scores if on_test is not None]
        return number(median(known) if known else None)

    tpr = typical([case.plain_r2(case.description_to_show(case.scheme)) for case in cases])
    weighted = typical([case.plain_r2(weighted_bag(case.scheme)) for case in cases])
    bag = typical([case.plain_r2(case.description_to_show(BAG)) for case in cases])
    sentences = [
        f"Held-out R² is {tpr} for the TPR and {bag} for a bag of words. A weighted bag, whose "
        f"symbols only fade or grow with their role, already gets {weighted}."
    ]
    if not has_untrained:
        sentences.append(
            "Structure is no sign of learning: an untrained network often has it too, and none "
            "was given to compare with."
        )
    return sentences


def about_the_limits(cases: Sequence[Case], across: bool, causal: str) -> list[str]:
    if across:
        sentences = [
            "The networks are the replicates, and are taken to come from separate training seeds."
        ]
    else:
        which = "this network and this fit" if len(cases) == 1 else "each network and its fit"
        sentences = [
            f"A block is a tenth of the held-out rows, so the verdicts are about {which} alone."
        ]
    subject = cases[0].study.subject
    if causal:
        sentences.append(causal)
    elif not isinstance(subject, DecodedVectors):
        sentences.append(
            "There was no decoder, so nothing causal was tested: "
            "the network may not use this structure."
        )
    elif subject.target is None:
        sentences.append(
            "There was no target, so an output is right when it equals the network's own."
        )
    if unknown := sum(case.unknown for case in cases):
        sentences.append(
            f"Held-out rows left out for a role or filler that the fit never saw: {unknown}."
        )
    return sentences
