"""The claims' measurements of substitution, which the notebook calls injection."""

from dataclasses import dataclass

import numpy as np

from discover.experiments.studies import study_of, usual_tpr
from discover.networks.network import Network
from discover.notebook.as_written import embedding_sum
from discover.probes.descriptions import RoleFiller
from discover.probes.study import Score
from discover.probes.substitution import Substitution, accuracy, accuracy_from, substitution
from discover.tpr.roles import SCHEMES


@dataclass(frozen=True)
class Injection(Substitution):
    sum_of_embeddings: Score
    mean_tpr: Score  # One vector for every input


def injection(network: Network) -> Injection:
    study = study_of(network)
    description = usual_tpr(network)
    mean = study.fitted(description).encode(study.fit.rows).mean(0)
    return Injection(
        **vars(substitution(study, description)),
        sum_of_embeddings=accuracy_from(study, embedding_sum(network, network.splits.test)),
        mean_tpr=accuracy_from(study, np.broadcast_to(mean, study.test.states.shape)),
    )


@dataclass(frozen=True)
class ByScheme:
    accuracy: dict[str, Score]
    agreement: dict[str, Score]  # With the network's own output, be it right or wrong


def injection_by_scheme(network: Network) -> ByScheme:
    study = study_of(network)
    own_outputs = network.outputs(study.test.states)
    return ByScheme(
        accuracy={scheme: accuracy(study, RoleFiller(scheme)) for scheme in SCHEMES},
        agreement={
            scheme: network.agreement(study.predicted(RoleFiller(scheme)), own_outputs)
            for scheme in SCHEMES
        },
    )
