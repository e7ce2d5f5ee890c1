"""GPT-2, and each case's network by name, so that the report's scope is true of any selection."""

import pytest

from discover.study.networks.spec import NotebookData


@pytest.fixture(scope="session")
def gpt2(pytestconfig, announce):
    from discover.lm.model.language_model import LanguageModel

    how = "needs the extra `lm`: run pip install '.[lm]', then the command below"
    pytest.importorskip("transformers", reason=how)
    device = pytestconfig.getoption("device")
    try:
        model = LanguageModel.load("openai-community/gpt2", device, to_answer=True)
    except ValueError as error:
        pytest.skip(f"{error}. Connect to huggingface.co once, then run the command below")
    announce("Measuring GPT-2: about two minutes a claim on two cores, unless it is in the cache.")
    return model


def described(spec):
    if isinstance(spec.data, NotebookData):
        return "the notebook's briefly trained recurrent networks (GRUs)"
    if spec.embedding:
        return "GRUs and Transformers with 128 symbols"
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
