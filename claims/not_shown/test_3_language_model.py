import numpy as np
import pytest

from claims.standards import as_lines
from discover.subjects.language_model import LanguageModel

MODEL = "openai-community/gpt2"
MARGIN = 0.2
WHY = "on the 50 test rows of the long list, 0.2 is about three standard errors."


@pytest.fixture(scope="module")
def gpt2(pytestconfig, announce):
    how = "needs the extra `lm`: run pip install '.[lm]', then the command below"
    pytest.importorskip("transformers", reason=how)
    pytest.importorskip("sklearn", reason=how)
    try:
        model = LanguageModel.load(MODEL, pytestconfig.getoption("device"))
    except ValueError as error:
        pytest.skip(f"{error}. Connect to huggingface.co once, then run the command below")
    announce("Measuring GPT-2: about 80 s a seed on two cores, unless it is in the cache.")
    return model


def require_readable(evidence, real_states, control):
    why = "the readout must read over 0.8 of real states"
    evidence.require(real_states > 0.8, why, values=real_states)
    why = "shuffled symbols, or a patch of noise, must be read right under 0.1 of the time"
    evidence.require(control < 0.1, why, values=control)


def weigh_readout(structure, found, evidence):
    readout = found.readout
    require_readable(evidence, readout.real_states, readout.shuffled_symbols)
    what = "accuracy from the TPR − from a bag of words"
    evidence.greater(readout.tpr, readout.bag_of_words, MARGIN, what=what, why=WHY)
    row = {"TPR": readout.tpr, "bag of words": readout.bag_of_words}
    row |= {"TPR, R²": found.fit.tpr, "bag of words, R²": found.fit.bag_of_words}
    evidence.heatmap("Readout accuracy and R²", {structure: row})


def weigh_withheld(structure, found, evidence):
    require_readable(evidence, found.real_states_withheld, found.readout.shuffled_symbols)
    rivals = np.maximum(found.withheld.bag_of_words, found.withheld.pair_table)
    what = "accuracy with two withheld pairs − the best of 1/2!, the bag and the pair table"
    evidence.greater(found.withheld.tpr, rivals.clip(min=0.5), MARGIN, what=what, why=WHY)


def weigh_patch(structure, found, evidence):
    require_readable(evidence, found.real_states_later, found.patch.noise)
    evidence.greater(
        found.patch.tpr,
        0.5,
        what="accuracy on the edited sentence at layer 9 − 0.5",
        why="the earlier tokens still hold the old words, so more often than not would be much.",
    )
    evidence.curve(
        "The edited sentence, read out after a patch at layer 6",
        list(found.patch_by_layer),
        {structure: as_lines(found.patch_by_layer)},
        x_label="layer",
        y_label="accuracy",
    )


TESTS = {"readout": weigh_readout, "withheld": weigh_withheld, "patch": weigh_patch}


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
@pytest.mark.parametrize("test", TESTS)
def test_language_model(test, structure, gpt2, lab, evidence):
    from discover.notebook.language import language_model  # It needs the extra `lm`.

    found = lab.measure_model(language_model, gpt2, structure=structure)
    if structure == "long list":
        why = "the long list must have 100 tokens"
        evidence.require(found.tokens >= 100, why, values=found.tokens)
    TESTS[test](structure, found, evidence)
