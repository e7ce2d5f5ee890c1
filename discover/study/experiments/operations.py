"""The claims' measurements of surgery."""

from dataclasses import dataclass

from discover.auditor.analyses.holdout import Holdout
from discover.auditor.analyses.surgery import Edit, changing
from discover.study.analyses.edits import (
    Damage,
    Steering,
    damage,
    every_swap,
    replacements,
    steering,
)
from discover.study.experiments.holdouts import holdout_of, usual_tpr
from discover.study.networks.network import Network
from discover.study.networks.subject import NetworkSubject
from discover.study.networks.tasks import TASKS, alphabet, spell

ROWS_TO_SWAP = 600  # Every pair of positions makes up to 15 edits of each.


def swap_damage(network: Network) -> Damage:
    holdout = holdout_of(network)
    return damage(holdout, usual_tpr(network), every_swap(holdout.test.rows[:ROWS_TO_SWAP]))


@dataclass(frozen=True)
class Example:
    input: str
    edited_into: str
    right_answer: str
    the_network_said: str


@dataclass(frozen=True)
class EditedAnswers:
    swap: Steering
    replace: Steering
    example: Example


def swaps_and_replacements(holdout: Holdout[NetworkSubject]) -> dict[str, list[Edit]]:
    letters = alphabet(holdout.subject.network.spec)
    return {
        "swap": every_swap(holdout.test.rows[:ROWS_TO_SWAP]),
        "replace": replacements(holdout.test.rows, letters, 1, holdout.rng("one replaced")),
    }


def edited_answers(network: Network) -> EditedAnswers:
    holdout = holdout_of(network)
    estimator = usual_tpr(network)
    swaps, replaced = swaps_and_replacements(holdout).values()
    return EditedAnswers(
        swap=steering(holdout, estimator, swaps),
        replace=steering(holdout, estimator, replaced),
        # The first edit, whatever came of it: picking a success would be no example.
        example=_example(holdout, changing(holdout, swaps)[0]),
    )


def _example(holdout: Holdout[NetworkSubject], edit: Edit) -> Example:
    network = holdout.subject.network
    before = holdout.test.rows[edit.number].symbols
    after = edit.after.symbols
    tpr = holdout.fitted(usual_tpr(network)).tpr
    edited = tpr.edit(holdout.test.states[[edit.number]], [before], [after], unseen="skip")
    (said,) = network.outputs(edited)
    return Example(*map(spell, (before, after, TASKS[network.spec.task](after), said)))
