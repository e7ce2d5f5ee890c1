"""The claims' measurement of the binding share, which is the audit's own."""

from dataclasses import dataclass, replace

import numpy as np

from discover.experiments.studies import study_of
from discover.networks.network import Network
from discover.networks.tasks import longest
from discover.probes.binding import binding_share
from discover.probes.planted import drawn_tpr
from discover.probes.study import Score, Study
from discover.subjects.subject import Row, Subject

SCHEME = "left-to-right"
DRAWS = 10
IDEAL_FILLER_DIM = 4  # With a dimension for each of eight letters, a TPR would be a mere table.


@dataclass(frozen=True)
class Binding:
    share: Score
    ideal: Score


def _share(study: Study[Subject]) -> float:
    return float(np.median(binding_share(study, SCHEME, DRAWS).share))


def binding(network: Network) -> Binding:
    """On the longest rows alone. Across lengths, a table by place in the output gets a share."""
    length = longest(network.spec)

    def is_longest(row: Row) -> bool:
        return len(row.symbols) == length

    whole = study_of(network)
    study = replace(whole, fit=whole.fit.where(is_longest), test=whole.test.where(is_longest))
    exact = drawn_tpr(study, SCHEME, None, IDEAL_FILLER_DIM).encode(study.rows)
    return Binding(_share(study), _share(study.with_states(exact)))
