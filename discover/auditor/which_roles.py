"""Say which roles an audit found, what they are, and which it did not try."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain, zip_longest

import numpy as np

from discover.auditor.analyses.estimators import BAG, Assignment
from discover.auditor.analyses.hypotheses import Hypothesis
from discover.auditor.choice import MARGIN, TIE
from discover.auditor.network import LEARNED, ROLE_SCHEMES, AuditedNetwork
from discover.auditor.splits import LEAST_SCORED
from discover.auditor.splitting import distinct
from discover.auditor.subject import CannotTest
from discover.report.findings import joined
from discover.report.numbers import listed, number_range, percent
from discover.stats.cases import Case
from discover.stats.rule import weigh

MEANINGS = {
    "left-to-right": "its place from the start",
    "right-to-left": "its place from the end",
    "bidirectional": "its place from both ends",
    "wickel": "its two neighbours",
    "tree": "its path in a tree that is built from the symbols' sorted order",
    BAG: "the same for every symbol",
    LEARNED: "what the learnt rule gives it",
}


def meaning(scheme: Assignment) -> str:
    """Of a symbol's role."""
    if not isinstance(scheme, Hypothesis) or scheme.name == LEARNED:
        return MEANINGS[str(scheme)]
    labels = list(dict.fromkeys(chain(*scheme.labels[:10])))[:2]
    return f"a label such as {' or '.join(f'“{label!s:.40}”' for label in labels)}"


def _names(schemes: Iterable[object]) -> str:
    return listed(list(map(str, schemes)))


def _small_effect(group: Sequence[AuditedNetwork]) -> str:
    """Say how large the roles' lead is, if it is there but under the margin."""
    try:
        lead = weigh(np.hstack([data.order.lead for data in group]))
    except CannotTest:
        return ""
    if not (lead.verdict == "supported" and TIE < (lead.effect or 0) <= MARGIN):
        return ""
    return (
        f"The roles' effect is small: they explain {percent(lead.effect or 0)} "
        f"({number_range(lead.interval, percent)}) more of what a bag of words leaves than fits "
        f"without them do, and {percent(MARGIN)} would count."
    )


def _winner(data: AuditedNetwork) -> str:
    """Of one network among those that are the replicates."""
    tied = data.choice.tied
    if data.order.lead <= MARGIN:
        return "none beats a bag of words"
    return f"a tie of {_names(tied)}" if len(tied) > 1 else str(tied[0])


def _doubt(group: Sequence[AuditedNetwork]) -> str:
    scored, name = min((len(distinct(data.holdout.test.rows)), data.vectors.name) for data in group)
    if scored >= LEAST_SCORED:
        return "These rows cannot tell whether any roles beat a bag of words."
    of_whom = f" of {name}" * (len(group) > 1)
    return (
        f"Too few rows to tell: {scored}{of_whom} were held out to score, and {LEAST_SCORED} are "
        "needed."
    )


def _found(group: Sequence[AuditedNetwork], case: Case | None) -> str:
    """Call a scheme the best only where it beats the fits without order, and the other schemes."""
    first, tied = group[0], group[0].choice.tied
    is_weighed = case is not None and case.verdict in ("supported", "refuted", "inconclusive")
    winners = Counter(map(_winner, group) if group[1:] and is_weighed else ()).most_common()
    if len(winners) > 1:
        shares = (f"{name} in {count} of {len(group)} networks" for name, count in winners)
        return f"The networks differ in their roles: {'; '.join(shares)}."
    if first.tpr.scheme not in tied:
        return f"Other roles fit better than those that are tested: {_names(tied)}."
    if case is None:
        return "Whether any roles beat a bag of words was not tested."
    if case.verdict == "refuted":
        return "No role scheme that was tried clearly beats a bag of words and other orders."
    if case.verdict != "supported":
        return _doubt(group)
    if len(tied) > 1:
        return f"These role schemes tie: {_names(tied)}."
    if len(first.choice.tried) > 2:  # One is the bag of words.
        return f"Best roles, chosen apart from the test rows: {tied[0]}."
    return f"Only one scheme was tried, so others may fit better: {tied[0]}."


def _of_a_group(group: Sequence[AuditedNetwork], case: Case | None) -> str:
    found, used = _found(group, case), {str(data.tpr.scheme) for data in group}
    scheme = group[0].tpr.scheme
    is_said = len(used) > 1 or found.endswith(f": {scheme}.")
    small = _small_effect(group) if case else ""
    return joined(found, small, "" if is_said else f"The tests use {scheme}.")


def about_the_roles(groups: Sequence[Sequence[AuditedNetwork]], cases: Sequence[Case]) -> list[str]:
    """`cases` are those of `roles-matter`, one for each group, unless it was left out."""
    found = [_of_a_group(group, case) for group, case in zip_longest(groups, cases)]
    networks = list(chain(*groups))
    unseen = list(dict.fromkeys(scheme for data in networks for scheme in data.choice.untried))
    unasked = [s for s in ROLE_SCHEMES if s not in networks[0].schemes and not networks[0].tested]
    tied = (scheme for data in networks for scheme in data.choice.tied)
    tied = (scheme for scheme in tied if any(str(scheme) in text for text in found))
    named = [*(data.tpr.scheme for data in networks), *tied, *unseen, *unasked]
    meanings = {f"{meaning(scheme)} ({scheme})": None for scheme in named}
    explained = joined(
        f"Not tried, as most of their roles in new rows were never seen: {_names(unseen)}."
        * bool(unseen),
        f"Not tried, as they were not asked for: {_names(unasked)}." * bool(unasked),
        f"A symbol's role is {', or '.join(meanings)}.",
    )
    if len(groups) == 1:
        return [joined(found[0], explained)]
    names = (group[0].vectors.name for group in groups)
    return [*(f"{name}: {text}" for name, text in zip(names, found, strict=True)), explained]
