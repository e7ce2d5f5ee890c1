"""A network's states on its fit and test rows."""

from dataclasses import dataclass

import numpy as np

from discover.experiments.controls import shuffled
from discover.networks.network import Network
from discover.networks.spec import NotebookData
from discover.networks.tasks import Tokens
from discover.tpr.fitting import fit
from discover.tpr.inputs import Array
from discover.tpr.model import TPR
from discover.tpr.roles import Roles


@dataclass(frozen=True)
class Sample:
    network: Network
    fit_rows: list[Tokens]
    fit_states: Array
    rows: list[Tokens]  # To score on: neither the network nor any fit has seen them
    states: Array
    rng: np.random.Generator

    @classmethod
    def of(cls, network: Network) -> "Sample":
        fit_rows, rows = network.splits.fit, network.splits.test
        rng = np.random.default_rng([network.spec.seed, 1])
        return cls(network, fit_rows, network.states(fit_rows), rows, network.states(rows), rng)

    @property
    def is_notebook(self) -> bool:
        return isinstance(self.network.spec.data, NotebookData)

    @property
    def roles(self) -> str:
        """At the notebook's one length, the two schemes are the same."""
        return "left-to-right" if self.is_notebook else "bidirectional"

    def tpr(
        self, roles: Roles = None, role_dim: int | None = None, filler_dim: int | None = None
    ) -> TPR:
        return fit(self.fit_rows, self.fit_states, roles or self.roles, role_dim, filler_dim)

    def shuffled_tpr(self, role_dim: int | None = None, filler_dim: int | None = None) -> TPR:
        return fit(
            shuffled(self.fit_rows, self.rng), self.fit_states, self.roles, role_dim, filler_dim
        )

    # A rare role, such as the only one at length 1, may be missing from the fit rows.
    # Skipping its bindings counts against the TPR, where dropping the row would not.
    def encoded(self, tpr: TPR) -> Array:
        return tpr.encode(self.rows, unseen="skip")

    def r2(self, tpr: TPR) -> float:
        return tpr.r2(self.rows, self.states, unseen="skip")

    def accuracy(self, states: Array, rows: list[Tokens] | None = None) -> float:
        """Per token for the notebook's networks, as it scores them; else whole outputs."""
        score = self.network.token_accuracy if self.is_notebook else self.network.accuracy
        return score(states, self.rows if rows is None else rows)
