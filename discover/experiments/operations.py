"""The claims' measurements of surgery."""

from dataclasses import dataclass

from discover.experiments.studies import study_of, usual_tpr
from discover.networks.network import Network
from discover.networks.subject import NetworkSubject
from discover.networks.tasks import TASKS, alphabet, spell
from discover.probes.edits import Edit, every_swap, replacements
from discover.probes.study import Score, Study
from discover.probes.surgery import Damage, Steering, changing, damage, steered_by, steering

ROWS_TO_SWAP = 600  # Every pair of positions makes up to 15 edits of each.


def swap_damage(network: Network) -> Damage:
    study = study_of(network)
    return damage(study, usual_tpr(network), every_swap(study.test.rows[:ROWS_TO_SWAP]))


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
    by_number_replaced: dict[int, Score]  # On the longest rows
    example: Example


def swaps_and_replacements(study: Study[NetworkSubject]) -> dict[str, list[Edit]]:
    letters = alphabet(study.subject.network.spec)
    return {
        "swap": every_swap(study.test.rows[:ROWS_TO_SWAP]),
        "replace": replacements(study.test.rows, letters, 1, study.rng("one replaced")),
    }


def edited_answers(network: Network) -> EditedAnswers:
    study = study_of(network)
    description = usual_tpr(network)
    letters = alphabet(network.spec)
    swaps, replaced = swaps_and_replacements(study).values()

    longest = max(len(row.symbols) for row in study.test.rows)
    long_rows = study.scoring(study.test.where(lambda row: len(row.symbols) == longest))

    def with_several(count: int) -> Score:
        edits = replacements(long_rows.test.rows, letters, count, study.rng(f"{count} replaced"))
        return steered_by(long_rows, description, edits)

    return EditedAnswers(
        swap=steering(study, description, swaps),
        replace=steering(study, description, replaced),
        by_number_replaced={count: with_several(count) for count in range(1, longest + 1)},
        # The first edit, whatever came of it: picking a success would be no example.
        example=_example(study, changing(study, swaps)[0]),
    )


def _example(study: Study[NetworkSubject], edit: Edit) -> Example:
    network = study.subject.network
    before = study.test.rows[edit.number].symbols
    after = edit.after.symbols
    tpr = study.fitted(usual_tpr(network)).tpr
    edited = tpr.edit(study.test.states[[edit.number]], [before], [after], unseen="skip")
    (said,) = network.outputs(edited)
    return Example(*map(spell, (before, after, TASKS[network.spec.task](after), said)))
