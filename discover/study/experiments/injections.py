"""The claims' measurements of substitution, which the notebook calls injection."""

from dataclasses import dataclass

import numpy as np

from discover.auditor.analyses.holdout import Score
from discover.auditor.analyses.scores import accuracy, accuracy_from
from discover.study.analyses.exact_tpr import RoleFiller
from discover.study.analyses.scores import Substitution, substitution
from discover.study.experiments.holdouts import holdout_of, usual_tpr
from discover.study.networks.network import Network
from discover.study.notebook.as_written import embedding_sum
from discover.tpr.roles import SCHEMES


@dataclass(frozen=True)
class Injection(Substitution):
    sum_of_embeddings: Score
    mean_tpr: Score  # One vector for every input


def injection(network: Network) -> Injection:
    holdout = holdout_of(network)
    estimator = usual_tpr(network)
    mean = holdout.fitted(estimator).encode(holdout.fit.rows).mean(0)
    return Injection(
        **vars(substitution(holdout, estimator)),
        sum_of_embeddings=accuracy_from(holdout, embedding_sum(network, network.splits.test)),
        mean_tpr=accuracy_from(holdout, np.broadcast_to(mean, holdout.test.states.shape)),
    )


def injection_by_scheme(network: Network) -> dict[str, Score]:
    holdout = holdout_of(network)
    return {scheme: accuracy(holdout, RoleFiller(scheme)) for scheme in SCHEMES}
