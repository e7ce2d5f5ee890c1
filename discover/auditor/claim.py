"""What a claim of the audit is: a marked function of the data and an `Evidence`.

It is written like a user's pytest claim. `@claim` stands for the marker, and its `cases` and
`only_if` for `parametrize` and `skipif`. The function may raise `CannotTest`, which skips its case.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from types import ModuleType
from typing import Any, Literal, get_args

import numpy as np

from discover.auditor.analyses.holdout import Score
from discover.auditor.attachments import attach_overview
from discover.auditor.binding import Binding
from discover.auditor.network import LEAST_SCORED, AuditedNetwork
from discover.auditor.parts import parts_of
from discover.runs.arrays import Array
from discover.stats.cases import Case, Control
from discover.stats.evidence import Evidence
from discover.stats.results import Parts, Proposition
from discover.stats.wording import check_wording

Topic = Literal[
    "the roles",
    "the hypotheses",
    "the learnt roles",
    "the fit",
    "binding",
    "training",
    "the model's use",
]

# Blocks share a fit, so chance in that fit moves them all one way. A margin of 0 would not do.
WHY_THE_MARGIN = "a gain under a twentieth could be the luck of one fit."
OF_A_BAG = "the share explained of what a bag of words leaves"
ENOUGH_ROWS = f"at least {LEAST_SCORED} distinct held-out sequences must be scored"
BEYOND_THE_FITS = (
    "the fit must catch what the states hold. It predicts under 5% of their variance, and yet rows "
    "that share a run of symbols have similar states: give more rows, or roles of your own"
)
MORE_ROWS = "give more sequences, or use fewer symbols"
OTHER_ORDERS = f"{MORE_ROWS}, and let the same symbols occur in other roles and orders"


@dataclass(frozen=True, eq=False)
class Replicates:
    """The data of a claim: ten blocks of one network's test rows, or else five networks or more."""

    networks: Sequence[AuditedNetwork]

    @property
    def first(self) -> AuditedNetwork:
        return self.networks[0]

    @property
    def unit(self) -> str:
        return "block" if self.first.blocks > 1 else "network"

    @property
    def names(self) -> list[int | str]:
        if self.unit == "block":
            return list(range(1, self.first.blocks + 1))
        return [network.vectors.name for network in self.networks]

    def each(self, measure: Callable[[AuditedNetwork], Score]) -> Array:
        """Measure each network, and return a value for each replicate."""
        return np.hstack(list(map(measure, self.networks)))

    def require_rows(self, evidence: Evidence, rows: Array | int | None = None) -> None:
        """Require enough scored rows. Unless a claim calls this, all rows are counted for it."""
        scored = np.ravel(self.each(lambda one: one.scored_rows) if rows is None else rows)
        counts = scored.astype(int) if self.unit == "network" else int(scored.min())
        evidence.require(counts >= LEAST_SCORED, ENOUGH_ROWS, values=counts)

    def require_a_fit(self, evidence: Evidence) -> None:
        """A miss refutes nothing where the states depend on the symbols in some other way."""
        if any(network.is_beyond_the_fits for network in self.networks):
            evidence.require(False, BEYOND_THE_FITS)

    @cached_property
    def bindings(self) -> list[Binding]:
        """Return each network's test of binding. They all take the same one."""
        found = list(map(Binding, self.networks))
        is_mixed = len({not one.new_words for one in found}) > 1
        return [Binding(network.alone) for network in self.networks] if is_mixed else found

    def parts(self, verdict: str) -> tuple[Parts | None, Parts | None]:
        """Say what the states are made of, and were before training. `verdict` is of binding."""

        def of(bindings: Sequence[Binding], name: str, verdict: str = "") -> Parts | None:
            if not bindings or any(one.network.scored_rows < LEAST_SCORED for one in bindings):
                return None
            has_a_size = all(one.gains for one in bindings)
            return parts_of([one.parts for one in bindings], name, verdict, has_a_size)

        networks = self.networks
        name = f"{len(networks)} networks" if networks[1:] else self.first.vectors.name
        before = [Binding(one.before_training) for one in networks if one.untrained is not None]
        return of(self.bindings, name, verdict), of(before, f"{name}, before training")

    def attach_overview(self, evidence: Evidence) -> None:
        for network in self.networks:
            attach_overview(evidence, network)


def networks_of(groups: Sequence[Replicates]) -> list[AuditedNetwork]:
    return [network for data in groups for network in data.networks]


@dataclass(frozen=True)
class AuditClaim:
    test: Callable[..., None]
    proposition: Proposition
    topic: Topic  # Of the question on the first screen that it answers
    order: int  # Among the report's claims
    advice: str  # The data that would decide it, where it is void or undecided
    against: str  # The baseline that names its case, if it has only one
    cases: Callable[[Any], list[dict[str, str]]] | None  # From the data, the test's arguments
    only_if: Callable[[Any], bool] | None
    site: str = ""  # As in "layer 9", if it is about one site of a model that has many


def claim(
    id: str,
    statement: str,
    *,
    topic: Topic,
    order: int,
    advice: str = MORE_ROWS,
    against: str = "",
    cases: Callable[[Any], list[dict[str, str]]] | None = None,
    only_if: Callable[[Any], bool] | None = None,
    wording: str | dict[str, str] = "",
    **words: Any,
) -> Callable[[Callable[..., None]], AuditClaim]:
    """Mark a function as a claim.

    Args:
        topic: the question of the page that it answers.
        order: its number among the claims.
        advice: the data that would decide it, if it is undecided or void.
        against: the name of its one case.
        cases: instead, a function from the data to the keyword arguments of each case.
        only_if: a function of the data, if the claim does not always apply.
        wording: its sentence under that question, or one for each standing.
        words: further options of the pytest marker, such as `title`.
    """
    if topic not in get_args(Topic):
        raise ValueError(f"{id}: topic must be one of {get_args(Topic)}, not {topic!r}")
    wording = whatever_the_verdict(wording) if isinstance(wording, str) else wording
    check_wording(wording)
    says = Proposition(id=id, statement=statement, wording=wording, **words)
    return lambda test: AuditClaim(test, says, topic, order, advice, against, cases, only_if)


def whatever_the_verdict(text: str) -> dict[str, str]:
    """Return a wording that gives the scores however they turn out. The badge has the verdict."""
    return dict.fromkeys(("holds", "mixed", "fails", "open"), text) if text else {}


def rows_control(case: Case) -> Control | None:
    return next((control for control in case.controls if control.why == ENOUGH_ROWS), None)


def claims_in(*modules: ModuleType) -> list[AuditClaim]:
    values = {id(value): value for module in modules for value in vars(module).values()}
    found = (value for value in values.values() if isinstance(value, AuditClaim))
    return sorted(found, key=lambda one: one.order)
