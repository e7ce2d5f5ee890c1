"""One of our networks as a subject. It has one site: the vector that starts its decoder."""

from collections.abc import Sequence
from dataclasses import dataclass

from discover.auditor.subjects import Row
from discover.runs.arrays import Array
from discover.study.networks.network import Network
from discover.study.networks.tasks import TASKS, Tokens


def as_rows(sequences: Sequence[Tokens]) -> list[Row]:
    return list(map(Row, sequences))


def as_tokens(rows: Sequence[Row]) -> list[Tokens]:
    return [row.symbols for row in rows]


@dataclass(frozen=True)
class NetworkSubject:
    network: Network

    def states(self, rows: Sequence[Row]) -> Array:
        return self.network.states(as_tokens(rows))

    def answers(self, rows: Sequence[Row]) -> list[object]:
        return list(map(TASKS[self.network.spec.task], as_tokens(rows)))

    def run(self, states: Array, inputs: Sequence[Row], wanted: Sequence[Row]) -> Array:
        return self.network.scores(states, as_tokens(wanted))
