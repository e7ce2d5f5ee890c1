import numpy as np
import pytest

from discover.adapters.language_model import LanguageModel
from discover.experiments.language import language_model

MODEL = "openai-community/gpt2"
MARGIN = 0.2
WHY = "on the 50 test rows of the long list, 0.2 is about three standard errors."


@pytest.fixture(scope="module")
def gpt2(pytestconfig, announce):
    how = "needs the extra `lm`: run pip install '.[lm]', then the command below"
    pytest.importorskip("transformers", reason=how)
    try:
        model = LanguageModel.load(MODEL, pytestconfig.getoption("device"))
    except ValueError as error:
        pytest.skip(f"{error}. Connect to huggingface.co once, then run the command below")
    announce("Measuring GPT-2: about 80 s a seed on two cores, unless it is in the cache.")
    return model


@pytest.mark.claim(
    "not-shown-3",
    "The findings carry over to a production model. At GPT-2's full stop, a readout recovers the "
    "words from the TPR better than from a bag of words, it does so for withheld pairs too, and "
    "after an edit is patched in, later layers mostly read out the edited sentence.",
    title="The findings carry over to GPT-2",
    group="Said not to be shown",
    source="Not shown: the findings carry over to 12 layers, 50,000 tokens and sequences of 100.",
    scope="One model, GPT-2 (12 layers, 50,257 tokens): seeds redraw the words and the splits, not "
    "the weights. Larger models are untested. The TPR is fitted at layer 6, and a patch is judged "
    "at layer 9. The long list has over 100 tokens, of which four words vary. With so few words, "
    "an exact TPR of independent roles would fail on withheld pairs too.",
    recorded="refuted",
)
@pytest.mark.parametrize("structure", ["sentence", "list", "long list"])
@pytest.mark.parametrize("test", ["readout", "withheld", "patch"])
def test_language_model(test, structure, gpt2, lab, evidence):
    found = lab.measure_model(language_model, gpt2, structure=structure)
    real = {"readout": "real states", "withheld": "withheld, real states"}
    real = found[real.get(test, "real states, later")]
    evidence.require(real > 0.8, "the readout must read over 0.8 of real states", values=real)
    if structure == "long list":
        tokens = found["tokens"]
        evidence.require(tokens >= 100, "the long list must have 100 tokens", values=tokens)
    control = found["noise"][:, -1] if test == "patch" else found["shuffled symbols"]
    why = "shuffled symbols, or a patch of noise, must be read right under 0.1 of the time"
    evidence.require(control < 0.1, why, values=control)

    if test == "readout":
        what = "accuracy from the TPR − from a bag of words"
        evidence.greater(found["TPR"], found["bag of words"], MARGIN, what=what, why=WHY)
        names = ("TPR", "bag of words", "TPR, R²", "bag of words, R²", "withheld, TPR")
        evidence.heatmap("Readout accuracy and R²", {structure: {n: found[n] for n in names}})
    elif test == "withheld":
        rivals = np.maximum(found["withheld, bag of words"], found["withheld, pair table"])
        what = "accuracy with two withheld pairs − the best of 1/2!, the bag and the pair table"
        evidence.greater(found["withheld, TPR"], rivals.clip(min=0.5), MARGIN, what=what, why=WHY)
    else:
        why = "the earlier tokens still hold the old words, so more often than not would be much."
        what = "accuracy on the edited sentence at layer 9 − 0.5"
        evidence.greater(found["patched"][:, -1], 0.5, what=what, why=why)
        evidence.curve(
            "The edited sentence, read out after a patch at layer 6",
            found["layers"][0],
            {structure: found["patched"]},
            x_label="layer",
            y_label="accuracy",
        )
