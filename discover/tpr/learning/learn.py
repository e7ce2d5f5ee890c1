"""`learn_roles`."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from discover.runs.arrays import Array
from discover.runs.progress import progress
from discover.tpr.context.learned import LearnedRoles
from discover.tpr.context.tokens import FlatSequences
from discover.tpr.counts import count_pairs, plain_rows
from discover.tpr.inputs import as_rows, as_states, finite
from discover.tpr.learning.merging import merged
from discover.tpr.learning.search import Search
from discover.tpr.learning.trials import Trials
from discover.tpr.projection import Projection, is_ordinary

LEAST_SEQUENCES = 10
MOST_SYMBOLS = 60_000  # Of more, a sample of the rows is searched.
WIDTH = 24
ASIDE = 0.3
NO_ROLES = LearnedRoles((), (((), 0),))


def learn_roles(sequences: Any, states: Any, seed: int = 0) -> LearnedRoles:
    """Find a role function under which the states are as near to a TPR as can be.

    Score it on other rows than these.

    Args:
        sequences, states: as for `discover.fit`.
        seed: draws the rows on which features and the number of roles are chosen.
    """
    if isinstance(seed, bool) or not isinstance(seed, Integral) or int(seed) < 0:
        raise ValueError(f"seed must be a whole number of at least 0, not {seed!r}")
    rows = as_rows(sequences)
    states = as_states(states, len(rows))
    count_pairs(rows, "bag-of-words")  # For its checks
    rows = plain_rows(rows)
    if (count := len({tuple(row) for row in rows if row})) < LEAST_SEQUENCES:
        raise ValueError(f"sequences has {count} distinct rows; learning needs {LEAST_SEQUENCES}")
    states = finite(states)
    if not np.ptp(states, axis=0).any():
        raise ValueError("states do not vary from row to row")
    with threadpool_limits(1, user_api="blas"):
        return learn(rows, states, np.random.default_rng(int(seed)))


def learn(
    rows: Sequence[Sequence[Any]],
    states: Array,
    rng: np.random.Generator,
    *,
    most_symbols: int = MOST_SYMBOLS,
    is_quick: bool = False,
) -> LearnedRoles:
    """A quick search leaves out sets of symbols, brackets and pairs of features."""
    order = rng.permutation(len(rows))
    order = order[
        : max(
            LEAST_SEQUENCES, np.searchsorted(np.cumsum([len(rows[i]) for i in order]), most_symbols)
        )
    ]
    order = order[is_ordinary(states[order])]
    rows, states = [rows[i] for i in order], states[order]
    # Copies of a sequence stay together, or remembering one would pass for a rule.
    numbers = {sequence: number for number, sequence in enumerate(dict.fromkeys(map(tuple, rows)))}
    aside = np.array([numbers[tuple(row)] % 10 < 10 * ASIDE for row in rows])
    if aside.all() or not any(map(len, rows)):
        return NO_ROLES
    tokens = FlatSequences(rows)
    seen = Projection.of(count_pairs(rows, "left-to-right"), states, rng, WIDTH)(states)
    trials = Trials(tokens, seen / (seen.var(0).sum() ** 0.5 or 1.0), aside)

    with progress("Learning roles", unit=" steps") as bar:
        search = Search(trials, bar.update, is_quick)
        features = search.run(rng)
        if not features:
            return NO_ROLES
        cells = search.roles(features)
        roles = merged(trials, cells)
    roles = np.argsort(np.argsort(-np.bincount(roles[cells]), kind="stable"))[
        roles
    ]  # 0 is commonest.
    _, first_tokens, sizes = np.unique(cells, return_index=True, return_counts=True)
    values = np.stack([feature.of(tokens)[first_tokens] for feature in features], axis=1).tolist()
    commonest_first = np.argsort(-sizes, kind="stable")
    return LearnedRoles(features, tuple((tuple(values[i]), int(roles[i])) for i in commonest_first))
