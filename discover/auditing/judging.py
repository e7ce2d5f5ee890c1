"""Weigh the audit's claims on some cases, and build the results."""

import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from itertools import groupby
from pathlib import Path

from msgspec.structs import replace
from threadpoolctl import threadpool_limits

from discover.auditing import contests, learning, leftover, rivals, saving, scope
from discover.auditing.case import Case
from discover.auditing.claims import CLAIMS
from discover.auditing.contests import Contest
from discover.auditing.overview import show_schemes_and_rows, show_scores
from discover.auditing.splits import BLOCKS
from discover.auditing.weighing import LABELS, AuditClaim, Findings, Rival
from discover.execution.gathering import gathered
from discover.plumbing.progress import progress
from discover.report.folder import write_report
from discover.subjects.splitting import distinct
from discover.subjects.subject import CannotTest
from discover.verdicts.cells import Cell
from discover.verdicts.evidence import Evidence, judge
from discover.verdicts.provenance import provenance
from discover.verdicts.results import Proposition, Results, Run, build_results

MIN_NETWORKS = 5  # With so many, the networks are the replicates.

Show = Callable[[Evidence], None]


@dataclass(frozen=True)
class Audit:
    results: Results
    cases: Sequence[Case]

    def write(self, folder: Path) -> Path:
        """The report, with each network's TPR beside it. Returns the page's path."""
        with threadpool_limits(1, user_api="blas"):
            saved = saving.files(self.cases)
        return write_report(self.results, folder, beside=saved)


@dataclass(frozen=True)
class Plan:
    claims: Sequence[AuditClaim]
    chosen: Sequence[str] | None = None  # The ids of those to run, if not all
    scope: str = ""  # It follows what is said of the roles.
    causal_scope: str = ""  # It replaces what is said of the decoder.
    exhibits: Mapping[str, Show] = field(default_factory=dict)  # By claim id
    inputs: Mapping[str, str] = field(default_factory=dict)  # For the provenance

    def __post_init__(self) -> None:
        ids = [claim.proposition.id for claim in self.claims]
        if self.chosen is not None and (not self.chosen or not set(self.chosen) <= set(ids)):
            raise ValueError(f"claims must be among {', '.join(ids)}; got {list(self.chosen)}")


def judge_cases(cases: Sequence[Case], seed: int, started: float, plan: Plan) -> Audit:
    across = len(cases) >= MIN_NETWORKS
    names = [case.vectors.name for case in cases]
    replicates: list[int | str] = [*names] if across else [*range(1, BLOCKS + 1)]
    groups = [_Group(group, replicates) for group in ([cases] if across else zip(cases))]
    to_run = [c for c in plan.claims if plan.chosen is None or c.proposition.id in plan.chosen]

    claims: list[tuple[Proposition, list[Cell]]] = []
    with progress("Weighing the claims", len(to_run) * len(groups), "claim") as bar:
        for claim in to_run:
            extras = [show for id_, show in plan.exhibits.items() if id_ == claim.proposition.id]
            cells = []
            for group in groups:
                file = {"file": group.cases[0].vectors.name} if len(groups) > 1 else {}
                shows = extras if claims else [group.show_overview, *extras]
                cells += [group.cell(claim, rival, file, shows) for rival in claim.rivals]
                bar.update()
            labels = LABELS | claim.proposition.value_labels
            claims.append((replace(claim.proposition, value_labels=labels), cells))

    cells_of = {proposition.id: cells for proposition, cells in claims}
    has_untrained = "training-adds" in cells_of
    sentences = [
        *scope.about_the_roles(cases, any(group.roles_matter() for group in groups)),
        *_about_the_hypotheses(cases, cells_of),
        leftover.in_words(cases, [found for group in groups for found in group.leftovers]),
        plan.scope,
        *scope.about_learning(cases, has_untrained),
        *scope.about_the_limits(cases, across, plan.causal_scope),
    ]
    libraries = ["numpy", "scipy", *sorted(sys.modules.keys() & {"torch", "transformers"})]
    made_with = provenance(Path.cwd(), time.monotonic() - started, libraries)
    subject = names[0] if len(cases) == 1 else f"{len(cases)} networks"
    run = Run(
        title=f"Audit of {subject}",
        scope=" ".join(filter(None, sentences)),
        primer="tpr",
        selection=f"the claims {', '.join(plan.chosen)}" if plan.chosen else None,
        replicate="network" if across else "block",
        seeds=replicates,
        provenance={**plan.inputs, **made_with, "Split seed": seed},
    )
    return Audit(build_results(run, claims), cases)


def _about_the_hypotheses(
    cases: Sequence[Case], cells_of: Mapping[str, list[Cell]]
) -> Iterator[str]:
    for file, cells in groupby(cells_of.get(rivals.ID, []), lambda cell: cell.params.get("file")):
        yield (f"{file}: " if file else "") + rivals.in_words(list(cells))
    if len(cases) == 1 and learning.CLAIM.proposition.id in cells_of:
        yield learning.in_words(cases[0])


class _Group:
    """The cases that give one cell its replicates: one with its blocks, or five or more."""

    def __init__(self, cases: Sequence[Case], replicates: Sequence[int | str]) -> None:
        self.cases = cases
        self._replicates = replicates
        self._contest = cache(self._run)

    def cell(
        self, claim: AuditClaim, rival: Rival, file: dict[str, str], shows: Sequence[Show]
    ) -> Cell:
        params = file | dict(rival.params or {"against": rival.name})
        try:
            contest = self._contest(claim.contest)
            found = Findings(
                match=contest.matches[rival.name],
                contest=contest,
                full_rank=self._contest(contests.at_full_rank),
                held_out=min(len(distinct(case.study.test.rows)) for case in self.cases),
                untried=max(len(case.choice.untried) for case in self.cases),
            )
        except CannotTest as reason:
            return Cell(params=params, verdict="not-run", reason=str(reason))
        evidence = Evidence(self._replicates)
        rival.weigh(evidence, found)
        show_scores(evidence, self.cases, contest, rival.scale.needs_a_decoder)
        if claim.show:
            claim.show(evidence, self.cases)
        for show in shows:
            show(evidence)
        return judge(evidence, params)

    @cached_property
    def leftovers(self) -> list[leftover.Leftover | None]:
        return list(map(leftover.leftover, self.cases))

    def show_overview(self, evidence: Evidence) -> None:
        show_schemes_and_rows(evidence, self.cases)
        for case, found in zip(self.cases, self.leftovers, strict=True):
            if found:
                leftover.show(evidence, case, found)

    def roles_matter(self) -> bool:
        """Whether the claim of that name is supported, be it among those chosen or not."""
        claim = next(claim for claim in CLAIMS if claim.proposition.id == "roles-matter")
        cells = [self.cell(claim, rival, {}, []) for rival in claim.rivals]
        return all(cell.verdict == "supported" for cell in cells)

    def _run(self, contest: Callable[[Case], Contest]) -> Contest:
        by_case = list(map(contest, self.cases))
        return by_case[0] if len(by_case) == 1 else gathered(by_case)
