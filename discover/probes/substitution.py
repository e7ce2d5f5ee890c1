"""Substitution: what the subject puts out when a description's states replace its own."""

from collections.abc import Callable
from dataclasses import dataclass

from discover.probes.descriptions import Binding, ShuffledSymbols
from discover.probes.study import Description, Encoder, Score, Study
from discover.subjects.subject import Runnable
from discover.tpr.inputs import Array


@dataclass(frozen=True)
class Substitution:
    """Accuracy, by what is put in."""

    real_states: Score  # The ideal
    tpr: Score
    bag_of_words: Score
    shuffled_symbols: Score


def _accuracy(study: Study[Runnable], states_of: Callable[[slice], Array]) -> Score:
    rows = study.test.rows
    return study.average_by_batch(
        lambda batch: study.subject.run(states_of(batch), inputs=rows[batch], wanted=rows[batch])
    )


def accuracy_from(study: Study[Runnable], states: Array) -> Score:
    return _accuracy(study, states.__getitem__)


def real_accuracy(study: Study[Runnable]) -> Score:
    return accuracy_from(study, study.test.states)


def accuracy(study: Study[Runnable], description: Description[Encoder]) -> Score:
    return _accuracy(study, lambda batch: study.fitted(description).encode(study.test.rows[batch]))


def substitution(study: Study[Runnable], description: Binding) -> Substitution:
    return Substitution(
        tpr=accuracy(study, description),
        real_states=real_accuracy(study),
        bag_of_words=accuracy(study, description.without_roles()),
        shuffled_symbols=accuracy(study, ShuffledSymbols(description)),
    )
