"""Weigh the audit's claims on some cases, and build the results."""

import sys
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from discover.auditing import contests
from discover.auditing.case import BLOCKS, Case
from discover.auditing.claims import CLAIMS, AuditClaim, Findings
from discover.auditing.contests import Contest
from discover.auditing.overview import SchemeScore, scheme_scores, show_scores
from discover.execution.gathering import gathered
from discover.subjects.splitting import distinct
from discover.subjects.stored import DecodedVectors
from discover.subjects.subject import CannotTest
from discover.tpr.fitter import TooLarge
from discover.verdicts.cells import Cell
from discover.verdicts.evidence import Evidence, judge
from discover.verdicts.provenance import provenance
from discover.verdicts.results import Proposition, Results, Run, build_results

MIN_NETWORKS = 5  # With so many, the networks are the replicates.

Show = Callable[[Evidence], None]


@dataclass(frozen=True)
class Audit:
    results: Results
    schemes: list[SchemeScore]


@dataclass(frozen=True)
class Plan:
    """What an audit of a language model does beyond the usual one."""

    claims: Sequence[AuditClaim] | None = None
    scope: str = ""  # It comes before the usual one.
    causal_scope: str = ""  # It replaces what is said of the decoder.
    exhibits: Mapping[str, Show] = field(default_factory=dict)  # By claim id


def judge_cases(
    cases: Sequence[Case], seed: int, started: float, plan: Plan | None = None
) -> Audit:
    plan = plan or Plan()
    across = len(cases) >= MIN_NETWORKS
    names = [case.vectors.name for case in cases]
    replicates: list[int | str] = [*names] if across else [*range(1, BLOCKS + 1)]
    groups = [_Group(group, replicates) for group in ([cases] if across else zip(cases))]
    has_decoder = isinstance(cases[0].study.subject, DecodedVectors)

    claims: list[tuple[Proposition, list[Cell]]] = []
    usual = [claim for claim in CLAIMS if has_decoder or not claim.scale.needs_a_decoder]
    for claim in plan.claims or usual:
        extra = plan.exhibits.get(claim.proposition.id)
        cells = []
        for group in groups:
            file = {"file": group.cases[0].vectors.name} if len(groups) > 1 else {}
            cells += [group.cell(claim, file | {"against": rival}, extra) for rival in claim.rivals]
        claims.append((claim.proposition, cells))

    libraries = ["numpy", "scipy", *sorted(sys.modules.keys() & {"torch", "transformers"})]
    made_with = provenance(Path.cwd(), time.monotonic() - started, libraries)
    run = Run(
        title=f"Audit of {names[0] if len(cases) == 1 else f'{len(cases)} networks'}",
        scope=" ".join(filter(None, [plan.scope, *_scope(cases, across, plan.causal_scope)])),
        primer="tpr",
        replicate="network" if across else "block",
        seeds=replicates,
        provenance=made_with | {"Split seed": seed},
    )
    schemes = [score for case in cases for score in scheme_scores(case)]
    return Audit(build_results(run, claims), schemes)


class _Group:
    """The cases that give one cell its replicates: one with its blocks, or five or more."""

    def __init__(self, cases: Sequence[Case], replicates: Sequence[int | str]) -> None:
        self.cases = cases
        self._replicates = replicates
        self._contest = cache(self._run)

    def cell(self, claim: AuditClaim, params: dict[str, str], extra: Show | None) -> Cell:
        try:
            found = Findings(
                contest=self._contest(claim.contest),
                full_rank=self._contest(contests.at_full_rank),
                held_out=min(len(distinct(case.study.test.rows)) for case in self.cases),
            )
        except (CannotTest, TooLarge) as reason:
            return Cell(params=params, verdict="not-run", reason=str(reason))
        evidence = Evidence(self._replicates)
        claim.weigh(evidence, params["against"], found)
        show_scores(evidence, self.cases, found.contest)
        if claim.show:
            claim.show(evidence, self.cases)
        if extra:
            extra(evidence)
        return judge(evidence, params)

    def _run(self, contest: Callable[[Case], Contest]) -> Contest:
        by_case = list(map(contest, self.cases))
        return by_case[0] if len(by_case) == 1 else gathered(by_case)


def _scope(cases: Sequence[Case], across: bool, causal: str) -> list[str]:
    schemes = ", ".join(dict.fromkeys(str(case.best.scheme) for case in cases))
    sentences = [f"Best roles, chosen apart from the test rows: {schemes}."]
    if across:
        sentences.append(
            "The networks are the replicates, and are taken to come from separate training seeds."
        )
    else:
        which = "this network and this fit" if len(cases) == 1 else "each network and its fit"
        sentences.append(
            f"The replicates are disjoint blocks of held-out rows, "
            f"so the verdicts are about {which} alone."
        )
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
