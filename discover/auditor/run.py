"""The one loop: weigh each claim on each network, and build the results."""

import dataclasses
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path

import numpy as np
from msgspec.structs import replace
from threadpoolctl import threadpool_limits

from discover.auditor import exhibits, leftover, text
from discover.auditor.answers import Told, answers
from discover.auditor.claim import AuditClaim
from discover.auditor.claims import every_claim
from discover.auditor.network import AuditedNetwork
from discover.auditor.questions import Question, Said
from discover.auditor.result import Audit
from discover.auditor.splits import LEAST_SCORED
from discover.auditor.splitting import distinct
from discover.auditor.subject import CannotTest
from discover.auditor.which_roles import about_the_roles
from discover.report.summary import RunSummary
from discover.runs.progress import progress
from discover.stats.cases import Case
from discover.stats.evidence import Evidence, allow_ties, judge
from discover.stats.multiplicity import corrected
from discover.stats.provenance import provenance
from discover.stats.results import Proposition, Run, build_results, publishable
from discover.study.gathering import gathered

Show = Callable[[Evidence], None]


@dataclass(frozen=True)
class Plan:
    chosen: Sequence[str] | None = None  # The ids of the claims to run, if not all
    inputs: Mapping[str, str] = field(default_factory=dict)  # For the provenance
    leading_claims: Sequence[AuditClaim] = ()  # They come first, in every answer too.
    adapted: Callable[[AuditClaim], AuditClaim] = lambda claim: claim  # Each of the others
    name: str = ""  # For the title, if not the networks' own
    site: str = ""  # As in "layer 9", if the states are those of one among several
    said: Sequence[Said] | None = None  # In place of what is said of states that were given
    show: Show = lambda evidence: None  # With the first claim that does not lead
    started: float = field(default_factory=time.monotonic)

    def claims(self, data: AuditedNetwork) -> tuple[list[AuditClaim], list[AuditClaim]]:
        """Of those that apply, the ones to run and the ones left out."""
        usual = map(self.adapted, every_claim())
        every = [claim for claim in (*self.leading_claims, *usual) if claim.applies(data)]
        ids = [claim.proposition.id for claim in every]
        if self.chosen is not None and (not self.chosen or not set(self.chosen) <= set(ids)):
            raise ValueError(f"claims must be among {', '.join(ids)}; got {list(self.chosen)}")
        to_run = [claim for claim in every if claim.proposition.id in (self.chosen or ids)]
        return to_run, [claim for claim in every if claim not in to_run]


def run(networks: Sequence[AuditedNetwork], plan: Plan) -> Audit:
    """Networks without blocks are the replicates of one case. Else each has cases of its own."""
    (to_run, left_out), first = plan.claims(networks[0]), networks[0]
    names = [data.vectors.name for data in networks]
    replicates: list[int | str] = [*range(1, first.blocks + 1)] if first.blocks > 1 else [*names]
    groups = [[data] for data in networks] if first.blocks > 1 else [list(networks)]
    claims: list[tuple[Proposition, list[Case]]] = []
    told: list[Told] = []
    shown_with = next((c for c in to_run if c not in plan.leading_claims), to_run[0])
    # The matrices are thin, and BLAS threads would only wait for each other.
    with (
        threadpool_limits(1, user_api="blas"),
        progress("Weighing the claims", len(to_run) * len(groups), "claim") as bar,
    ):
        left = {data: leftover.leftover(data) for data in networks}
        for claim in to_run:
            by_group = []
            for group in groups:
                file = {"file": group[0].vectors.name} if len(groups) > 1 else {}
                overviews = (exhibits.overview(data, left[data]) for data in group)
                shows = [plan.show, *overviews] if claim is shown_with else []
                covers = _covered(group, "" if claim in plan.leading_claims else plan.site)
                by_group.append(list(_cases(claim, group, replicates, file, [covers, *shows])))
                bar.update()
            cases = corrected(list(chain(*by_group)))  # Before anything is said of them
            said, unsaid = [], iter(cases)
            for group, own in zip(groups, by_group, strict=True):
                name = f"{group[0].vectors.name}: " if len(groups) > 1 else ""
                found = claim.say(group, list(islice(unsaid, len(own))))
                said += [(asked, name + words) for asked, words in found if words]
            claims.append((claim.proposition, cases))
            told.append(Told(claim, said, leads=claim in plan.leading_claims))
        of_roles = next((cases for says, cases in claims if says.id == "roles-matter"), [])
        general = list(_general(groups, of_roles, leftover.in_words(left), plan))
    for claim in left_out:
        general.append((claim.question, f"Did not run: “{claim.proposition.title}”."))

    libraries = ["numpy", "scipy", *sorted(sys.modules.keys() & {"torch", "transformers"})]
    made_with = provenance(Path.cwd(), time.monotonic() - plan.started, libraries)
    subject = names[0] if len(names) == 1 else f"{len(names)} networks"
    about = Run(
        title=f"Audit of {plan.name or subject}",
        primer="tpr",
        selection=f"the claims {', '.join(plan.chosen)}" if plan.chosen else None,
        replicate="block" if first.blocks > 1 else "network",
        seeds=replicates,
        provenance={**plan.inputs, **made_with, "Split seed": first.seed[0]},
    )
    summary = RunSummary(build_results(about, claims))
    given = answers(summary, told, general)
    in_full = [answer for answer in given if answer.question != Question.IN_SHORT.heading]
    scope = "\n\n".join(" ".join(map(summary.plain, answer.remarks)) for answer in in_full)
    results = replace(summary.results, answers=given, scope=scope)
    return Audit(publishable(results, Path.cwd()), networks)


def _general(
    groups: Sequence[Sequence[AuditedNetwork]], cases: Sequence[Case], incomplete: str, plan: Plan
) -> Iterator[Said]:
    """What is said besides the claims. `cases` are those of `roles-matter`."""
    networks, site = list(chain(*groups)), f"In {plan.site}: " * bool(plan.site)
    found, *rest = about_the_roles(groups, cases)
    yield from ((Question.ROLES, words) for words in [site + found, *rest])
    yield from ((Question.FIT, site + words) for words in text.about_the_fit(groups))
    yield Question.FIT, incomplete
    yield from text.about_the_vectors(networks[0]) if plan.said is None else plan.said
    yield Question.LIMITS, " ".join(text.about_the_limits(networks))


def _covered(group: Sequence[AuditedNetwork], site: str) -> Show:
    def show(evidence: Evidence) -> None:
        for scheme in dict.fromkeys(str(data.tpr.scheme) for data in group):
            evidence.covers(f"the roles “{scheme}”{f' in {site}' * bool(site)}")

    return show


def _cases(
    claim: AuditClaim,
    group: Sequence[AuditedNetwork],
    replicates: Sequence[int | str],
    file: dict[str, str],
    shows: Sequence[Show],
) -> Iterator[Case]:
    for own in claim.cases(group[0]) if claim.cases else [{}]:
        params = file | (own or {"against": claim.against})
        try:
            measured = [claim.measure(data, **own) for data in group]
        except CannotTest as reason:
            yield Case(params=params, verdict="not-run", reason=str(reason))
            continue
        found = measured[0] if len(measured) == 1 else gathered(measured)
        if np.mean(found.is_ruled_out) > 0.5:
            found = dataclasses.replace(found, ideal=None)
        every_row = [len(distinct(data.holdout.test.rows)) for data in group]
        rows = np.atleast_1d(every_row if found.rows is None else found.rows).astype(int)
        rows = rows if len(group) > 1 else rows.min()  # Else there is one for each network.
        evidence = allow_ties(Evidence(replicates))
        why = f"at least {LEAST_SCORED} distinct held-out sequences must be scored"
        evidence.require(rows >= LEAST_SCORED, why, values=rows)
        claim.weigh(evidence, found)
        claim.show(evidence, group)
        for show in shows:
            show(evidence)
        case = judge(evidence, params)
        each = "block" if group[0].blocks > 1 else "network"
        case = replace(case, scale=case.scale.replace("replicate", each))
        if case.items:  # Their own controls say what to do.
            is_short = case.verdict == "void" or case.seeds_to_decide is not None
            if is_short and all(control.held for control in case.controls[1:]):
                case = replace(case, reason=". ".join(filter(None, [case.reason, claim.advice])))
        elif case.verdict == "void":
            advice = text.what_would_decide(group, np.atleast_1d(rows), case, claim.advice)
            case = replace(case, reason=f"{case.reason}{advice}")
        elif case.verdict == "inconclusive" and group[0].blocks > 1:
            advice = f"the ten blocks do not decide it: {claim.advice}"
            case = replace(case, reason=advice, seeds_to_decide=None)
        yield case
