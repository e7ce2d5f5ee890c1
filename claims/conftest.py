"""Each case says which networks it ran on, so that the report's scope is true of any selection."""

import pytest

from discover.networks.spec import NotebookData


def described(spec):
    if isinstance(spec.data, NotebookData):
        return "the notebook's briefly trained recurrent networks (GRUs)"
    if spec.architecture == "gru":
        return "fully trained GRUs"
    if spec.architecture == "transformer":
        return f"fully trained Transformers of width {spec.width}"
    return "encoders with a structure that we built in"


@pytest.fixture(autouse=True)
def _covers_its_network(network, evidence):
    """Of several networks the first is the subject."""
    for spec in network[:1] if isinstance(network, list) else [network]:
        evidence.covers(described(spec))
