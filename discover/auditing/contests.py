"""Run the probes on a case, and set each TPR's score beside those of its rivals."""

import math
from dataclasses import dataclass, field
from itertools import compress

import numpy as np

from discover.auditing.case import Case
from discover.probes import edits
from discover.probes.descriptions import RoleFiller, ScrambledOrder
from discover.probes.fit import fit, r2
from discover.probes.low_rank import low_rank
from discover.probes.study import Score
from discover.probes.substitution import accuracy, real_accuracy, substitution
from discover.probes.surgery import steering, without_an_edit
from discover.probes.withheld_pairs import NOTHING_TO_WITHHOLD, withheld_pairs, withhold_at_random
from discover.subjects.subject import CannotTest
from discover.tpr.als import MAX_UNKNOWNS
from discover.tpr.fitting import CannotWithhold

MAX_ROLE_DIM = 16
MAX_FILLER_DIM = 64


@dataclass(frozen=True)
class Contest:
    """The scores of one claim. Rivals go by the names that the report's cells have."""

    tpr: Score
    rivals: dict[str, Score]
    real_states: Score | None = None  # The decoder's own accuracy
    ideal: Score | None = None
    held_out: Score | None = None  # Rows that were scored, where they are not the case's
    cost_to_a_table: Score | None = None  # Of a cut in rank
    dims: dict[str, Score] = field(default_factory=dict)  # Where the TPR is below full rank


def at_full_rank(case: Case) -> Contest:
    found = fit(case.study, case.best)
    rivals = {
        "shuffled symbols": found.shuffled_symbols,
        "bag of words": found.bag_of_words,
        "scrambled order": r2(case.study, ScrambledOrder(case.best)),
    }
    return Contest(found.tpr, rivals)


def cut_in_rank(case: Case) -> RoleFiller:
    """About a third as many role dimensions as roles."""
    roles = len(case.study.fitted(case.best).tpr.roles)
    if roles < 3:
        raise CannotTest("with fewer than three roles, a lower rank is a weighted bag of words")
    return _solvable(case, min(max(2, math.ceil(roles / 3)), MAX_ROLE_DIM))


def at_low_rank(case: Case) -> Contest:
    cut = cut_in_rank(case)
    found = low_rank(case.study, cut, spare=case.choose)
    rivals = {"bag of words": found.bag_of_words, "pair table": found.pair_table}
    tpr = case.study.fitted(cut).tpr
    dims: dict[str, Score] = {"role": tpr.role_dim, "filler": tpr.filler_dim}
    return Contest(found.tpr, rivals, cost_to_a_table=found.cost_to_a_table, dims=dims)


def on_withheld_pairs(case: Case) -> Contest:
    study = withhold_at_random(case.study, case.best)
    description = _solvable(case, MAX_ROLE_DIM).with_l21("auto")
    try:
        fitted = study.fitted(description)
    except CannotWithhold:  # Choosing the penalty withholds more pairs.
        raise CannotTest(NOTHING_TO_WITHHOLD) from None
    known = study.scoring(study.test.take(fitted.knows(study.test.rows)))
    found = withheld_pairs(known, description, r2)
    rivals = {
        "bag of words": found.bag_of_words,
        # For an unseen pair, falling back on the filler helps only if fillers have a common part.
        "pair table": np.maximum(found.pair_table, found.full_rank),
    }
    dims: dict[str, Score] = {"role": fitted.tpr.role_dim, "filler": fitted.tpr.filler_dim}
    return Contest(found.tpr, rivals, dims=dims)


def by_substitution(case: Case) -> Contest:
    found = substitution(case.with_decoder, case.best)
    rivals = {
        "shuffled symbols": found.shuffled_symbols,
        "bag of words": found.bag_of_words,
        "scrambled order": accuracy(case.with_decoder, ScrambledOrder(case.best)),
    }
    return Contest(found.tpr, rivals, real_states=found.real_states)


def by_surgery(case: Case) -> Contest:
    study = case.with_decoder
    # Without a target, only a held-out row's own state can tell what its output should be.
    draw = edits.one_swap if study.subject.target else edits.exchanges
    drawn = draw(study.test.rows, study.rng)
    known = study.fitted(case.best).knows([edit.after for edit in drawn])
    drawn = list(compress(drawn, known))
    found = steering(study, case.best, drawn)
    rivals = {"noise": found.noise, "no edit": without_an_edit(study, drawn)}
    return Contest(found.tpr, rivals, real_states=real_accuracy(study))


def _solvable(case: Case, role_dim: int) -> RoleFiller:
    """With dims that the low-rank fit can hold in memory."""
    tpr = case.study.fitted(case.best).tpr
    limit = max(1, MAX_UNKNOWNS // min(len(tpr.roles), len(tpr.fillers)))
    return case.best.with_dims(min(role_dim, limit), min(len(tpr.fillers), MAX_FILLER_DIM, limit))
