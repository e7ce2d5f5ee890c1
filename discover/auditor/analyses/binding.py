"""The binding share: how much of what a table cannot know about withheld pairs a TPR predicts.

    share = (the best baseline's error − the TPR's) / (that error − the error once seen)

Every arm has the same vectors for the pairs that the fit saw, and differs in the others alone.
"""

from dataclasses import astuple, dataclass, replace
from itertools import cycle, islice

import numpy as np

from discover.auditor.analyses.estimators import Assignment, PairTable, counts_of
from discover.auditor.analyses.holdout import Holdout, Score
from discover.auditor.analyses.kinship import Kinship, merged
from discover.auditor.splitting import distinct
from discover.auditor.subjects import CannotTest, Subject
from discover.runs.arrays import Array
from discover.tpr import tables
from discover.tpr.bindings import WithFallback
from discover.tpr.completion import across_roles, one_factor
from discover.tpr.counts import Counts
from discover.tpr.errors import LEAST_LEFT
from discover.tpr.fitting import CannotWithhold, withheld_rows
from discover.tpr.ridge import rows_to_tune_on, tuning

NOTHING_TO_WITHHOLD = "no pair can be withheld without losing a role or a filler"
LEAST_GAP = 0.05  # Of the baseline's error. Closing a smaller gap could be the luck of one fit.


@dataclass(frozen=True)
class BindingShare:
    """The share against two sets of baselines, with a value for each draw of withheld pairs."""

    share: Score  # Against a pair table, a bag of words and a weighted bag
    over_a_bag: Score  # Against the first two
    rows: Score  # Distinct sequences scored


def binding_share(holdout: Holdout[Subject], scheme: Assignment, draws: int) -> BindingShare:
    """Withhold pairs from the fit `draws` times, and score the test rows that have them."""
    counts = counts_of(scheme, holdout.rows)
    tpr = PairTable(scheme, complete=True)
    completion = tpr.solved(holdout.fit).completion
    if completion is None:
        raise CannotTest(NOTHING_TO_WITHHOLD)
    kinship = Kinship.of(scheme, holdout.rows, counts.roles)
    families = kinship.closest(completion)
    tuned = replace(tpr.tuning(holdout.fit), families=families)
    by_family = merged(counts.take(slice(len(holdout.fit.rows))), families)
    rng = holdout.rng("binding share")
    weights = np.ones_like(holdout.fit.states[:1]) if holdout.weights is None else holdout.weights
    each = [(weights, _withheld(by_family, rng)) for weights in islice(cycle(weights), draws)]
    found = [astuple(_draw(holdout, counts, tuned, kinship, *draw)) for draw in each]
    return BindingShare(*np.array(found).T)


def _withheld(counts: Counts, rng: np.random.Generator) -> Array:
    roles, fillers = tables.covered(counts)
    is_covered = np.isin(counts.pair_roles, roles) & np.isin(counts.pair_fillers, fillers)
    # A filler that lost most of its few roles could be predicted by no TPR.
    apart = counts.pair_fillers if len(fillers) >= len(roles) else counts.pair_roles
    try:
        return withheld_rows(counts, rng, np.where(is_covered, apart, -1))
    except CannotWithhold:
        raise CannotTest(NOTHING_TO_WITHHOLD) from None


def _draw(
    holdout: Holdout[Subject],
    counts: Counts,
    tuned: tables.Tuning,
    kinship: Kinship,
    weights: Array,
    withheld: Array,
) -> BindingShare:
    fit, test = counts.take(slice(len(holdout.fit.rows))), counts.matrix[len(holdout.fit.rows) :]
    fit_states, test_states = (part.states[:, weights > 0] for part in (holdout.fit, holdout.test))
    weights = weights[weights > 0]
    solved = tables.solve(fit.take(~withheld), fit_states[~withheld], tuned)
    gaps = (fit.matrix[~withheld].getnnz(0) == 0) & (fit.matrix.getnnz(0) > 0)
    scored = np.flatnonzero(test[:, gaps].getnnz(1))
    if not len(scored) or solved.completion is None:
        return BindingShare(0.0, 0.0, 0)
    left = test_states[scored] - test[scored] @ solved.vectors - solved.bias
    has_gap = test[scored][:, gaps]

    def error(mended: Array | float) -> float:
        return float((weights * np.square(left - mended)).mean())

    found, ids = solved.completion, (counts.pair_roles[gaps], counts.pair_fillers[gaps])

    needed = found.of_fillers(ids[1])

    def baseline(covariance: Array) -> float:
        guessed = across_roles(needed.grid, covariance)
        held = vars(needed.held(guessed.vectors + guessed.means))
        table = WithFallback(**held, by_role=solved.by_role, by_filler=solved.by_filler)
        return error(has_gap @ (table.vectors(*ids) - solved.vectors[gaps]))

    unseen = fit.matrix[withheld]
    missed = fit_states[withheld] - unseen @ solved.vectors - solved.bias
    once_seen, _ = tuning(unseen[:, gaps], missed, rows_to_tune_on(unseen))
    floor, ours = error(once_seen.predict(has_gap)), error(0.0)

    def closed(best: float) -> float:
        least = LEAST_GAP * best + LEAST_LEFT * float((weights * test_states.var(0)).mean())
        return float(np.clip((best - ours) / max(best - floor, least), 0, 1))

    variances = found.covariance.diagonal()
    shared = np.clip(found.covariance[np.triu_indices(len(variances), 1)].mean(), 0, None)
    plain = min(
        baseline(np.diag(variances)), baseline(shared + np.diag((variances - shared).clip(0)))
    )
    are_kin = np.asarray(kinship.among(found.roles).any(0))
    free = [np.eye(len(are_kin)), are_kin] if are_kin.sum() > len(are_kin) else [are_kin]
    weighted = min(baseline(one_factor(found.covariance, is_free)) for is_free in free)
    rows = len(distinct([holdout.test.rows[number] for number in scored.tolist()]))
    return BindingShare(closed(min(plain, weighted)), closed(plain), rows)
