"""The claims' measurements on symbols that the fit never saw, through the network's embeddings."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from discover.auditor.analyses.holdout import Holdout, Sample, Score, generator, sample_of
from discover.auditor.analyses.scores import accuracy, r2, real_accuracy
from discover.auditor.analyses.surgery import from_real_states, one_swap, steered_by
from discover.auditor.analyses.word_vectors import WeightedVectors, WordMaps
from discover.auditor.splitting import shuffled
from discover.study.analyses.edits import replacements
from discover.study.analyses.tuned_bag import TunedBag
from discover.study.networks.network import Network
from discover.study.networks.subject import NetworkSubject, as_rows
from discover.study.networks.tasks import alphabet, longest
from discover.tpr.fixed_fillers import FillerTable

SCHEME = "left-to-right"  # The rows have one length, where every way of counting places agrees.
NEW = 1 / 4  # Of the symbols
FIT_ROWS, TEST_ROWS = 1500, 400


@dataclass(frozen=True)
class NewSymbols:
    """The fit's rows have no new symbol. The test rows have no other, and are no training rows."""

    holdout: Holdout[NetworkSubject]
    new: list[int]
    other_rows: Sample  # Of the new symbols too, for a fit that may know them
    tpr: WordMaps

    @classmethod
    def of(cls, network: Network) -> "NewSymbols":
        spec, subject = network.spec, NetworkSubject(network)
        rng = generator((spec.seed,), "new symbols")
        symbols = shuffled(alphabet(spec), rng)
        new, known = symbols[: int(NEW * len(symbols))], symbols[int(NEW * len(symbols)) :]
        trained_on = set(network.splits.train)

        def drawn(among: Sequence[int], count: int) -> Sample:
            rows = dict.fromkeys(map(tuple, rng.choice(among, (count, longest(spec))).tolist()))
            return sample_of(subject, as_rows([row for row in rows if row not in trained_on]))

        of_new = drawn(new, TEST_ROWS + FIT_ROWS)
        is_a_test_row = np.arange(len(of_new.rows)) < TEST_ROWS
        holdout = Holdout(subject, drawn(known, FIT_ROWS), of_new.take(is_a_test_row), (spec.seed,))
        fillers = FillerTable(tuple(range(len(network.embeddings))), network.embeddings)
        return cls(holdout, new, of_new.take(~is_a_test_row), WordMaps(SCHEME, fillers))

    @property
    def weighted_bag(self) -> WeightedVectors:
        return WeightedVectors(SCHEME, self.tpr.fillers)


@dataclass(frozen=True)
class Arms:
    """The share of whole outputs that are right, by where the state or the edit comes from."""

    real_states: Score
    tpr: Score
    weighted_bag: Score
    tuned_bag: Score  # With the weights that suit the decoder

    @property
    def best_bag(self) -> Score:
        return np.maximum(self.weighted_bag, self.tuned_bag)


def decoded(network: Network) -> dict[str, Arms]:
    found = NewSymbols.of(network)
    holdout, fits = found.holdout, (found.tpr, found.weighted_bag, TunedBag(found.tpr, network))
    rows, rng = holdout.test.rows, holdout.rng("edits")
    edits = [*one_swap(rows, rng), *replacements(rows, found.new, 1, rng)]
    return {
        "substitution": Arms(real_accuracy(holdout), *(accuracy(holdout, fit) for fit in fits)),
        "edits": Arms(
            from_real_states(holdout, edits), *(steered_by(holdout, fit, edits) for fit in fits)
        ),
    }


@dataclass(frozen=True)
class Parts:
    """Shares of the variance, on rows of new symbols. Each is what a fit adds to those above."""

    words: Score  # A bag of the embeddings
    weights: Score  # A weight for each place
    binding: Score  # A linear map for each place
    table: Score  # A free vector for each pair, from other rows that have it
    rest: Score


def parts(network: Network) -> Parts:
    found = NewSymbols.of(network)
    nested = found.tpr.without_roles(), found.weighted_bag, found.tpr
    explained = [float(r2(found.holdout, fit)) for fit in nested]
    explained.append(float(r2(replace(found.holdout, fit=found.other_rows), found.tpr)))
    # A fit that does worse than a poorer one adds nothing.
    return Parts(*np.diff(np.maximum.accumulate([0, *explained, 1])).tolist())


def parts_along_training(network: Network) -> dict[int, Parts]:
    return {steps: parts(network.after(steps)) for steps in network.spec.recipe.checkpoints}
