"""The claims' measurements with withheld pairs: no fit sees letter i at place i of a longest row.

Nor does it see that letter at the same place of a shorter row, counted from either end or in the
output. A lookup table by such places would have seen the pair there, and would pass.
"""

import math
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial

import numpy as np

from discover.experiments.studies import study_of, usual_tpr
from discover.networks.network import Network
from discover.networks.spec import Spec
from discover.networks.subject import NetworkSubject, as_rows
from discover.networks.tasks import FIRST_LETTER, Tokens, longest, output_places
from discover.probes.descriptions import FittedTPR, RoleFiller, WeightedBag
from discover.probes.fit import r2
from discover.probes.planted import TrueTPR, drawn_tpr
from discover.probes.study import Encoder, Score, Study, sample_of
from discover.probes.substitution import accuracy, real_accuracy
from discover.probes.withheld_pairs import WithheldPairs, withheld_pairs, withhold
from discover.subjects.subject import Row, Runnable
from discover.tpr.fitter import ConvergenceWarning
from discover.tpr.fitting import STRENGTHS, Ranks, best_on_withheld_pairs

COUNTS = (2, 3)  # Of withheld pairs in a test row. One could be placed by elimination.
ROWS_PER_COUNT = 400
IDEAL_DIMS = 6, 10  # Of roles and of fillers: enough to tell six places apart
ROLE_DIMS = (2, 3, 4, 5, 6, 8, 10)  # As many candidates as l21="auto" has


@cache
def _withheld_letters(task: str, most: int, length: int) -> list[set[int]]:
    """For each place of a row of this length, where the longest rows have `most` letters."""
    letter_of_output = {output: i for i, output in enumerate(output_places(task, most))}
    return [
        {FIRST_LETTER + i for i in (place, place + most - length, letter_of_output[output])}
        for place, output in enumerate(output_places(task, length))
    ]


def withheld_count(spec: Spec, row: Row) -> int:
    withheld = _withheld_letters(spec.task, longest(spec), len(row.symbols))
    return sum(letter in letters for letter, letters in zip(row.symbols, withheld, strict=True))


@dataclass(frozen=True)
class Withholding:
    """Studies that share their fit rows, none of which has a withheld pair."""

    spec: Spec
    whole: Study[Runnable]  # Before any pair was withheld
    seen: Study[Runnable]  # Nor have its test rows
    unseen: dict[int, Study[Runnable]]  # By the number of withheld pairs in each test row

    @classmethod
    def of(cls, network: Network) -> "Withholding":
        whole = study_of(network)
        fresh = {count: _fresh_rows(whole, count) for count in COUNTS}
        return cls._split(network.spec, whole, fresh)

    def drawn(self, description: RoleFiller) -> FittedTPR:
        """A TPR as wide as the states, which owes them nothing else."""
        return drawn_tpr(self.whole, description.scheme, *IDEAL_DIMS)

    def if_it_were(self, tpr: Encoder) -> "Withholding":
        """The ideal: the same rows, whose states are this TPR's."""
        letters = dict.fromkeys(symbol for row in self.whole.fit.rows for symbol in row.symbols)
        whole = TrueTPR(self.whole.subject, tpr, list(letters)).in_place_of(self.whole)
        fresh = {count: study.test.rows for count, study in self.unseen.items()}
        return self._split(self.spec, whole, fresh)

    @classmethod
    def _split(
        cls, spec: Spec, whole: Study[Runnable], fresh: Mapping[int, Sequence[Row]]
    ) -> "Withholding":
        count_in = partial(withheld_count, spec)
        apart = withhold(whole, count_in)
        return cls(
            spec,
            whole,
            seen=apart.scoring(whole.test.where(lambda row: not count_in(row))),
            unseen={n: apart.scoring(sample_of(whole.subject, rows)) for n, rows in fresh.items()},
        )


def _fresh_rows(study: Study[NetworkSubject], count: int) -> list[Row]:
    """The test rows have too few with `count` withheld pairs, so longest rows are drawn."""
    network = study.subject.network
    letters, length = network.spec.data.letters, longest(network.spec)
    drawn: dict[Tokens, None] = {}
    rng = study.rng(f"rows with {count} withheld pairs")
    for _ in range(5 * ROWS_PER_COUNT):
        shifts = rng.integers(1, letters, size=(length,))  # From the letter withheld there
        shifts[rng.choice(length, count, replace=False)] = 0
        drawn[tuple((FIRST_LETTER + (np.arange(length) + shifts) % letters).tolist())] = None
    used = {*network.splits.train, *network.splits.fit}
    return as_rows([row for row in drawn if row not in used][:ROWS_PER_COUNT])


def unpenalised_accuracy(study: Study[Runnable], description: RoleFiller) -> Score:
    # Nothing holds the withheld pairs in place, so such a fit may drift without end.
    # That is the weakness which the penalty is said to mend, and it is scored as it stands.
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        return accuracy(study, description)


def _with_tuned_rank(study: Study[Runnable], description: RoleFiller) -> RoleFiller:
    """No penalty, but a role rank chosen as "auto" chooses λ, on the same inner split."""
    inputs = description.inputs(study.fit.rows)
    candidates = [Ranks(role_dim=dim) for dim in ROLE_DIMS]
    best = best_on_withheld_pairs(inputs, study.fit.states, description.scheme, candidates)
    return description.with_dims(best.role_dim)


@dataclass(frozen=True)
class OnUnseenPairs(WithheldPairs):
    real_states: Score
    ideal: Score  # The TPR's, on an exact TPR
    tuned_rank: Score
    weighted_bag: Score
    # The better of the pair table and of guessing, for one who knows which letters are missing
    # and where the gaps are, but not which goes where.
    baseline: Score


@dataclass(frozen=True)
class Generalisation:
    unseen: dict[int, OnUnseenPairs]  # Accuracy, by the number of withheld pairs
    by_strength: dict[float, Score]  # Accuracy with three, for each λ
    accuracy_on_seen_pairs: Score
    r2_on_seen_pairs: Score  # At full rank
    l21: Score
    role_rank: Score
    filler_rank: Score


def generalisation(network: Network) -> Generalisation:
    studies = Withholding.of(network)
    plain = usual_tpr(network)
    penalised = plain.with_l21("auto")
    tuned = _with_tuned_rank(studies.seen, plain)
    ideal = studies.if_it_were(studies.drawn(plain))

    def on_unseen_pairs(count: int) -> OnUnseenPairs:
        study = studies.unseen[count]
        found = withheld_pairs(study, penalised, accuracy)
        return OnUnseenPairs(
            **vars(found),
            real_states=real_accuracy(study),
            ideal=accuracy(ideal.unseen[count], penalised),
            tuned_rank=unpenalised_accuracy(study, tuned),
            weighted_bag=accuracy(study, WeightedBag(plain.scheme)),
            baseline=np.maximum(1 / math.factorial(count), found.pair_table),
        )

    hardest = studies.unseen[max(COUNTS)]
    tpr = studies.seen.fitted(penalised).tpr
    return Generalisation(
        unseen={count: on_unseen_pairs(count) for count in COUNTS},
        by_strength={l21: accuracy(hardest, plain.with_l21(l21)) for l21 in STRENGTHS},
        accuracy_on_seen_pairs=accuracy(studies.seen, penalised),
        r2_on_seen_pairs=r2(studies.seen, plain),
        l21=tpr.l21,
        role_rank=tpr.role_dim,
        filler_rank=tpr.filler_dim,
    )
