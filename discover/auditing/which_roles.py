"""Say which roles an audit found, what they are, and which it did not try."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

import numpy as np

from discover.auditing.choice import MARGIN, TIE
from discover.auditing.data import LEARNED, ROLE_SCHEMES, Data
from discover.auditing.splits import LEAST_SCORED
from discover.probes.descriptions import BAG, Assignment
from discover.probes.hypotheses import Hypothesis
from discover.report.findings import joined
from discover.report.numbers import listed, number_range, percent
from discover.subjects.splitting import distinct
from discover.subjects.subject import CannotTest
from discover.verdicts.cells import Cell
from discover.verdicts.rule import weigh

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


def _small_effect(group: Sequence[Data]) -> str:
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


def _winner(data: Data) -> str:
    """Of one network among those that are the replicates."""
    tied = data.choice.tied
    if data.order.lead <= MARGIN:
        return "none beats a bag of words"
    return f"a tie of {_names(tied)}" if len(tied) > 1 else str(tied[0])


def _found(group: Sequence[Data], cell: Cell | None) -> str:
    """Call a scheme the best only where it beats the fits without order, and the other schemes."""
    first, verdict = group[0], cell.verdict if cell else "not-run"
    tied, scored = first.choice.tied, len(distinct(first.study.test.rows))
    winners = Counter(map(_winner, group) if group[1:] and verdict != "not-run" else ())
    if len(winners) > 1:
        shares = (
            f"{name} in {count} of {len(group)} networks" for name, count in winners.most_common()
        )
        return f"The networks differ in their roles: {'; '.join(shares)}."
    if first.tpr.scheme not in tied:
        return f"Other roles fit better than those that are tested: {_names(tied)}."
    if verdict == "refuted":
        return (
            "No role scheme that was tried clearly beats a bag of words and other plausible orders."
        )
    if verdict == "supported" and len(tied) > 1:
        return f"These role schemes tie: {_names(tied)}."
    if verdict == "supported" and len(first.choice.tried) > 2:  # One is the bag of words.
        return f"Best roles, chosen apart from the test rows: {tied[0]}."
    if verdict == "supported":
        return f"Only one scheme was tried, so others may fit better: {tied[0]}."
    if cell is None:
        doubt = "Whether any roles beat a bag of words was not tested."
    elif scored < LEAST_SCORED:
        doubt = (
            f"Too few rows to tell: {scored} were held out to score, and {LEAST_SCORED} are needed."
        )
    else:
        doubt = "These rows cannot tell whether any roles beat a bag of words."
    return f"{doubt} The closest fit is by {_names(tied)}."


def about_the_roles(groups: Sequence[Sequence[Data]], cells: Sequence[Cell]) -> Iterator[str]:
    """`cells` are those of `roles-matter`, one for each group, unless it was left out."""
    networks = list(chain(*groups))
    for number, group in enumerate(groups):
        cell, first = cells[number] if cells else None, group[0]
        found = _found(group, cell)
        used = {str(data.tpr.scheme) for data in group}
        is_clear = len(used) > 1 or found.endswith(
            (f": {first.tpr.scheme}.", f"by {first.tpr.scheme}.")
        )
        yield joined(
            f"{first.vectors.name}:" * (len(groups) > 1),
            found,
            _small_effect(group) if cell else "",
            "" if is_clear else f"The tests use {first.tpr.scheme}.",
        )
    unseen = list(dict.fromkeys(scheme for data in networks for scheme in data.choice.untried))
    unasked = [s for s in ROLE_SCHEMES if s not in networks[0].schemes and not networks[0].tested]
    named = (scheme for data in networks for scheme in (data.tpr.scheme, *data.choice.tied))
    meanings = {str(scheme): meaning(scheme) for scheme in (*named, *unseen, *unasked)}
    yield joined(
        f"Not tried, as most of their roles in new rows were never seen: {_names(unseen)}."
        * bool(unseen),
        f"Not tried, as they were not asked for: {_names(unasked)}." * bool(unasked),
        f"A symbol's role is {'; '.join(f'{its} ({name})' for name, its in meanings.items())}.",
    )
