"""Run the probes on a case, and set each TPR's score beside those of its rivals."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from itertools import compress

import numpy as np

from discover.auditing.case import Case
from discover.auditing.choice import BAG
from discover.probes import edits
from discover.probes.descriptions import ScrambledOrder, ShuffledSymbols
from discover.probes.fit import r2
from discover.probes.hypotheses import Hypothesis
from discover.probes.low_rank import low_rank
from discover.probes.regularised import Cut, Table, WithoutTransfer, weighted_bag
from discover.probes.shares import share
from discover.probes.study import Score
from discover.probes.substitution import accuracy, accuracy_from, real_accuracy, substitution
from discover.probes.surgery import steering, without_an_edit
from discover.probes.withheld_pairs import withhold_at_random
from discover.tpr.errors import Errors

CLEAR_LEAD = 0.01  # In R²


@dataclass(frozen=True)
class Match:
    """The TPR against one rival. With no rival's score, the TPR's is a gain over it."""

    tpr: Score
    rival: Score | None = None
    ideal: Score | None = None

    @property
    def lead(self) -> Score:
        return self.tpr if self.rival is None else self.tpr - self.rival


@dataclass(frozen=True)
class Contest:
    """The scores of one claim. Rivals go by the names that the report's cases have."""

    matches: dict[str, Match]
    shown: dict[str, Score] = field(default_factory=dict)
    real_states: Score | None = None  # The decoder's own accuracy
    held_out: Score | None = None  # Rows that were scored, where they are not the case's
    cost_to_a_table: Score | None = None  # Of a cut in rank


def with_ideals(run: Callable[[Case], Contest], case: Case, planted: Case) -> Contest:
    """The ideal stands in for the TPR: it is the rival's score plus the planted case's lead."""
    contest, on_planted = run(case), run(planted)
    matches = {
        name: Match(match.tpr, match.rival, match.tpr - match.lead + on_planted.matches[name].lead)
        for name, match in contest.matches.items()
    }
    return replace(contest, matches=matches)


def against_shuffled_symbols(case: Case) -> Contest:
    def run(case: Case) -> Contest:
        shuffled = r2(case.study, ShuffledSymbols(case.table))
        return Contest({"shuffled symbols": Match(r2(case.study, case.table), shuffled)})

    return with_ideals(run, case, case.ideal)


def at_full_rank(case: Case) -> Contest:
    def run(case: Case) -> Contest:
        tpr, bag = r2(case.study, case.table), r2(case.study, Table(BAG))
        scrambled = r2(case.study, ScrambledOrder(case.table))
        matches = {
            "bag of words": Match(share(tpr, bag)),
            "scrambled order": Match(share(tpr, bag), share(scrambled, bag)),
        }
        return Contest(matches, {"TPR": tpr, "bag of words": bag, "scrambled order": scrambled})

    contest = with_ideals(run, case, case.ideal)
    contest.shown["weighted bag"] = r2(case.study, weighted_bag(case.scheme))
    return contest


def at_low_rank(case: Case) -> Contest:
    cut = case.cut

    def run(case: Case) -> Contest:
        found, bag = low_rank(case.study, cut, spare=case.choose), r2(case.study, Table(BAG))
        # The cut and the look-alikes all keep the weighted bag, so only the rest is at stake.
        weighted = r2(case.study, weighted_bag(case.scheme))
        against_a_table = Match(share(found.tpr, weighted), share(found.pair_table, weighted))
        return Contest(
            {"bag of words": Match(share(found.tpr, bag)), "pair table": against_a_table},
            {"TPR": found.tpr, "full rank": found.full_rank, "weighted bag": weighted},
            cost_to_a_table=share(found.full_rank, weighted) - share(found.pair_table, weighted),
        )

    return with_ideals(run, case, case.ideal_of_low_rank)


def on_withheld_pairs(case: Case) -> Contest:
    cut = case.cut
    seed = case.study.rng.integers(2**32)  # The ideal has the same pairs withheld.

    def run(case: Case) -> Contest:
        study = withhold_at_random(case.study, case.scheme, np.random.default_rng(seed))
        study = study.scoring(study.test.take(study.fitted(cut).knows(study.test.rows)))
        tpr, bag = r2(study, cut), r2(study, Table(BAG))
        # The TPR with its guesses taken away shows whether it wins by them, or on the pairs it saw.
        tables: list[Table | WithoutTransfer] = [case.table]
        tables += [WithoutTransfer(cut, weight) for weight in (0.0, 0.5, 1.0)]
        table = max((r2(study, table) for table in tables), key=lambda r2: float(np.mean(r2)))
        return Contest(
            {"bag of words": Match(share(tpr, bag)), "pair table": Match(share(tpr, table))},
            {"TPR": tpr, "pair table": table, "bag of words": bag},
        )

    return with_ideals(run, case, case.ideal_of_low_rank)


def beyond_a_weighted_bag(case: Case) -> Score:
    return r2(case.study, case.table) - r2(case.study, weighted_bag(case.scheme))


def against_no_training(case: Case, untrained: Case) -> Contest:
    ideal = beyond_a_weighted_bag(case.ideal)
    match = Match(beyond_a_weighted_bag(case), beyond_a_weighted_bag(untrained), ideal)
    shown = {
        "trained": r2(case.study, case.table),
        "untrained": r2(untrained.study, untrained.table),
    }
    return Contest({"untrained network": match}, shown)


def best_description(case: Case) -> Table | Cut:
    """Where pairs are rare, a cut in rank predicts better than a table."""
    if len(case.study.fitted(case.table).counts.roles) < 3:
        return case.table
    lead = case.r2_when_choosing(case.cut) - case.r2_when_choosing(case.table)
    return case.cut if lead > CLEAR_LEAD else case.table


def _ideal_accuracy(case: Case, fits: int) -> Score:
    """From the real states, off by as much as the same fit is on an exact TPR of these rows.

    An edit rests on two `fits`: of the row as it was, and as it is to be.
    """
    description = best_description(case)
    cut = description if isinstance(description, Cut) else None
    exact = case.planted(case.scheme, 0.0, cut).study
    errors = Errors.of(exact.predicted(description), exact.test.states)
    real = case.with_decoder.test.states
    directions = case.study.rng.permutation(real - real.mean(0))
    off = np.sqrt(fits * errors.by_row / errors.variance)[:, None] * directions
    return accuracy_from(case.with_decoder, real + off)


def by_substitution(case: Case) -> Contest:
    found = substitution(case.with_decoder, best_description(case))
    ideal = _ideal_accuracy(case, fits=1)
    rivals = {
        "bag of words": found.bag_of_words,
        "scrambled order": accuracy(case.with_decoder, ScrambledOrder(case.table)),
    }
    matches = {name: Match(found.tpr, rival, ideal) for name, rival in rivals.items()}
    shown = {"real states": found.real_states, "shuffled symbols": found.shuffled_symbols}
    return Contest(matches, shown, found.real_states)


def by_surgery(case: Case) -> Contest:
    study, description = case.with_decoder, best_description(case)
    # Without a target, only a held-out row's own state can tell what its output should be.
    draw = edits.one_swap if study.subject.target else edits.exchanges
    drawn = draw(study.test.rows, study.rng)
    if study.subject.target and isinstance(case.scheme, Hypothesis):
        drawn = [edit._replace(after=case.scheme.recomputed(edit.after)) for edit in drawn]
    drawn = list(compress(drawn, study.fitted(description).knows([edit.after for edit in drawn])))
    found = steering(study, description, drawn)
    ideal = _ideal_accuracy(case, fits=2)
    rivals = {"noise": found.noise, "no edit": without_an_edit(study, drawn)}
    matches = {name: Match(found.tpr, rival, ideal) for name, rival in rivals.items()}
    return Contest(matches, real_states=real_accuracy(study))
