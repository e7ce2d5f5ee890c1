"""One of our networks, made ready for the analyses."""

from discover.auditor.analyses.holdout import Holdout, sample_of
from discover.study.analyses.exact_tpr import RoleFiller
from discover.study.networks.network import Network
from discover.study.networks.spec import NotebookData
from discover.study.networks.subject import NetworkSubject, as_rows

# Shorter sequences are too few to determine their pairs, even for an exact TPR.
SHORTEST_THAT_IS_COMMON = 3


def holdout_of(network: Network) -> Holdout[NetworkSubject]:
    """Neither the network nor any fit has seen the test rows."""
    subject = NetworkSubject(network)
    return Holdout(
        subject,
        fit=sample_of(subject, as_rows(network.splits.fit)),
        test=sample_of(subject, as_rows(network.splits.test)),
        seed=(network.spec.seed,),
    )


def usual_tpr(network: Network) -> RoleFiller:
    """At full rank. At the notebook's one length, the two schemes are the same."""
    is_notebook = isinstance(network.spec.data, NotebookData)
    return RoleFiller("left-to-right" if is_notebook else "bidirectional")


def task_accuracy(network: Network) -> float:
    """On the test rows, from the network's own states."""
    rows = network.splits.test
    return network.accuracy(network.states(rows), rows)
