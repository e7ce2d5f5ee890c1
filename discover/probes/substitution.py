"""Substitution: what the subject puts out when a description's states replace its own."""

from dataclasses import dataclass

from discover.probes.descriptions import Binding, ShuffledSymbols
from discover.probes.study import Description, Encoder, Score, Study
from discover.subjects.subject import Runnable
from discover.tpr.inputs import Array


@dataclass(frozen=True)
class Substitution:
    """Accuracy, by what is put in."""

    real_states: Score
    tpr: Score
    bag_of_words: Score
    shuffled_symbols: Score


def accuracy_from(study: Study[Runnable], states: Array) -> Score:
    rows = study.test.rows
    return study.average(study.subject.run(states, inputs=rows, wanted=rows))


def real_accuracy(study: Study[Runnable]) -> Score:
    return accuracy_from(study, study.test.states)


def accuracy(study: Study[Runnable], description: Description[Encoder]) -> Score:
    study.check_rows()
    return accuracy_from(study, study.predicted(description))


def substitution(study: Study[Runnable], description: Binding) -> Substitution:
    return Substitution(
        tpr=accuracy(study, description),
        real_states=real_accuracy(study),
        bag_of_words=accuracy(study, description.without_roles()),
        shuffled_symbols=accuracy(study, ShuffledSymbols(description)),
    )
