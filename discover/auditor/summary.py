"""What an audit found, as fields. `report/templates/audit.txt.j2` puts them into sentences."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Literal

import numpy as np

from discover.auditor.binding import TESTS, Test
from discover.auditor.choice import MARGIN, MEANINGS, TIE, meaning
from discover.auditor.claim import (
    ENOUGH_ROWS,
    AuditClaim,
    Replicates,
    Topic,
    networks_of,
    rows_control,
)
from discover.auditor.network import LEAST_SCORED, ROLE_SCHEMES, AuditedNetwork
from discover.auditor.subjects import CannotTest
from discover.report.findings import with_verdict
from discover.stats.cases import Case
from discover.stats.outcome import Outcome
from discover.stats.results import Claim, Parts, Results
from discover.stats.rule import weigh

RolesFinding = Literal[
    "networks differ",
    "others fit better",
    "not tested",
    "none beats a bag",
    "too few rows",
    "undecided",
    "tie",
    "best",
    "only one tried",
]


@dataclass(frozen=True)
class Contest:
    """How the user's hypotheses did against each other."""

    names: list[str]
    adding: list[tuple[str, str]]  # The first adds to the second.
    all_refuted: bool
    winner: str = ""
    gains: Sequence[float | None] = ()  # The winner's, on top of each of the others
    losses: Sequence[float | None] = ()  # Theirs, on top of it


@dataclass(frozen=True)
class GroupSummary:
    """The findings on one network, or on the networks that are the replicates of one case."""

    networks: list[AuditedNetwork] = field(repr=False)
    roles: RolesFinding
    tested: list[str]  # The schemes that the claims are about
    tied: list[str]  # The first network's best schemes
    winners: list[tuple[tuple[str, ...], int]]  # The best schemes, if any, and in how many networks
    small_lead: Outcome | None  # Of the roles, if it is there but under the margin
    r2: dict[str, list[float | None]]  # Of the TPR, a bag and a weighted bag, for each network
    binding: Case | None
    binding_test: Test | None  # The one that the case was weighed on
    parts: Parts | None
    parts_before: Parts | None  # Of the untrained network
    contest: Contest | None

    @property
    def occurrences(self) -> Counter[str]:
        """Count each symbol in the first network's rows."""
        return Counter(map(str, chain(*self.networks[0].vectors.sequences)))


@dataclass(frozen=True)
class OpenCause:
    """One reason for which cases are undecided, as the case that needs the most data gives it."""

    topics: list[Topic]
    case: Case


@dataclass(frozen=True)
class AuditSummary:
    groups: list[GroupSummary]
    claims: Sequence[AuditClaim]  # All that apply, selected or not
    unseen: list[str]  # Schemes that were not tried, as most of their roles in new rows are new
    unasked: list[str]
    meanings: dict[str, str]  # Of a symbol's role, for each scheme that is named
    open_causes: list[OpenCause]
    example: list[str]  # The first row's symbols
    known_schemes: Mapping[str, str] = field(default_factory=MEANINGS.copy)
    margin: float = MARGIN
    least_scored: int = LEAST_SCORED
    enough_rows: str = ENOUGH_ROWS

    @property
    def advice(self) -> dict[str, str]:
        return {claim.proposition.id: claim.advice for claim in self.claims}


def summary_of(
    groups: Sequence[Replicates], claims: Sequence[AuditClaim], results: Results
) -> AuditSummary:
    networks, ran = networks_of(groups), {claim.id: claim for claim in results.claims}
    found = [_of_a_group(data, ran) for data in groups]
    first = networks[0]
    unseen = list(dict.fromkeys(chain(*(network.choice.untried for network in networks))))
    unasked = [] if first.tested else [s for s in ROLE_SCHEMES if s not in first.schemes]
    named = [network.tpr.scheme for network in networks]
    for group in found:
        if group.roles in ("networks differ", "others fit better", "tie"):
            named += chain(*(network.choice.tied for network in group.networks))
    meanings = {str(scheme): meaning(scheme) for scheme in (*named, *unseen, *unasked)}
    causes = _open_causes(claims, ran)
    example = list(map(str, first.vectors.sequences[0]))
    return AuditSummary(found, claims, list(map(str, unseen)), unasked, meanings, causes, example)


def _of_a_group(data: Replicates, ran: Mapping[str, Claim]) -> GroupSummary:
    def cases(claim: str) -> list[Case]:
        name, every = data.first.vectors.name, ran[claim].cases if claim in ran else []
        return [case for case in every if case.params.get("file", name) == name]

    networks = data.networks
    verdict = next((case.verdict for case in cases("roles-matter")), None)
    is_weighed = verdict in ("supported", "refuted", "inconclusive")
    winners = Counter(map(_best_schemes, networks) if is_weighed else ()).most_common()
    binding = next(iter(cases("binding")), None)
    parts, parts_before = data.parts(binding.verdict if binding else "")
    return GroupSummary(
        list(networks),
        roles="networks differ" if len(winners) > 1 else _roles_finding(data, verdict),
        tested=list(dict.fromkeys(str(network.tpr.scheme) for network in networks)),
        tied=list(map(str, data.first.choice.tied)),
        winners=winners,
        small_lead=_small_lead(data) if verdict else None,
        r2={
            "tpr": [one.r2 for one in networks],
            "bag": [one.r2_of(one.bag, one.holdout) for one in networks],
            "weighted bag": [one.r2_of(one.weighted_bag, one.holdout) for one in networks],
        },
        binding=binding,
        binding_test=next(
            (test for test in TESTS if binding and binding.scale == test.scale), None
        ),
        parts=parts,
        parts_before=parts_before,
        contest=contest_of(cases("rival-roles")) if "rival-roles" in ran else None,
    )


def _best_schemes(network: AuditedNetwork) -> tuple[str, ...]:
    has_roles = np.median(network.order.lead) > MARGIN
    return tuple(map(str, network.choice.tied)) if has_roles else ()


def _roles_finding(data: Replicates, verdict: str | None) -> RolesFinding:
    """A scheme is the best only where it beats the fits without order, and the other schemes."""
    choice = data.first.choice
    if data.first.tpr.scheme not in choice.tied:
        return "others fit better"
    if verdict is None:
        return "not tested"
    if verdict == "refuted":
        return "none beats a bag"
    if verdict != "supported":
        has_rows = all(network.scored_rows >= LEAST_SCORED for network in data.networks)
        return "undecided" if has_rows else "too few rows"
    if len(choice.tied) > 1:
        return "tie"
    return "best" if len(choice.tried) > 2 else "only one tried"  # One is the bag of words.


def _small_lead(data: Replicates) -> Outcome | None:
    with suppress(CannotTest):
        lead = weigh(data.each(lambda one: one.order.lead))
        if lead.verdict == "supported" and TIE < (lead.effect or 0) <= MARGIN:
            return lead
    return None


def contest_of(cases: Sequence[Case]) -> Contest:
    """A winner adds to each of the others, and clearly more than that one adds to it."""
    by_pair = {(case.params["roles"], case.params["against"]): case for case in cases}
    adding = [pair for pair, case in by_pair.items() if case.verdict == "supported"]
    names = list(dict.fromkeys(first for first, _ in by_pair))
    contest = Contest(names, adding, all(case.verdict == "refuted" for case in cases))

    def beats(first: str, second: str) -> bool:
        there, back = by_pair[first, second].per_seed, by_pair[second, first].per_seed
        return bool((first, second) in adding and back and weigh(there, back, margin=MARGIN))

    for name in names:
        others = [other for other in names if other != name]
        if all(beats(name, other) for other in others):
            gains = [by_pair[name, other].effect for other in others]
            losses = [by_pair[other, name].effect for other in others]
            return replace(contest, winner=name, gains=gains, losses=losses)
    return contest


def _open_causes(claims: Sequence[AuditClaim], ran: Mapping[str, Claim]) -> list[OpenCause]:
    by_cause: dict[str, list[tuple[Topic, Case]]] = defaultdict(list)
    for claim in (claim for claim in claims if claim.proposition.id in ran):
        undecided = "error", "not-run", "void", "inconclusive"
        for case in with_verdict(ran[claim.proposition.id], *undecided):
            cause = next((one.why for one in case.controls if not one.held), case.reason)
            cause = claim.advice if case.verdict == "inconclusive" else cause
            by_cause[cause].append((claim.topic, case))
    return [
        OpenCause(list(dict(members)), max((case for _, case in members), key=_need))
        for members in by_cause.values()
    ]


def _need(case: Case) -> tuple[float, float]:
    scored_rows = np.min(rows.values) if (rows := rows_control(case)) else 0
    return case.seeds_to_decide or math.inf, -float(scored_rows)
