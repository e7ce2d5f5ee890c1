import numpy as np
import pytest

from discover.experiments.labels import labelled
from discover.experiments.language import at_every_site
from discover.experiments.language_cases import CASES
from discover.subjects.language_model import LanguageModel

MODEL = "openai-community/gpt2"
MARGIN = 0.2
WHY = "on the long list's 16 test rows a seed, 0.2 is three whole answers."
# A replaced word changes a bag of words too, so there a bag is no rival.
TESTS = [
    ("substitution", "bag of words"),
    ("substitution", "own word"),
    ("swap", "bag of words"),
    ("swap", "own word"),
    ("replace", "own word"),
]
TOKENS = {1: "that word", 2: "third word", 3: "fourth word", -1: "last token", None: "every token"}


@pytest.fixture(scope="module")
def gpt2(pytestconfig, announce):
    how = "needs the extra `lm`: run pip install '.[lm]', then the command below"
    pytest.importorskip("transformers", reason=how)
    try:
        model = LanguageModel.load(MODEL, pytestconfig.getoption("device"), to_answer=True)
    except ValueError as error:
        pytest.skip(f"{error}. Connect to huggingface.co once, then run the command below")
    announce("Measuring GPT-2: about 100 s a seed on two cores, unless it is in the cache.")
    return model


@pytest.mark.claim(
    "not-shown-3",
    "With every layer of every token after a prefix replaced by a TPR's states, or edited by the "
    "TPR, GPT-2 gives the right whole answer over 0.2 more often than with each token's own word "
    "alone. Substitution and swaps also beat that word with a bag of the words so far.",
    title="On two tasks, GPT-2 answers from the states that a TPR gives it",
    wording={
        "holds": "The language model GPT-2 repeats a list or names a recipient rightly {a:%} of "
        "the time when a TPR replaces or edits its states, but a table that writes the answer in "
        "could do so too.",
        "mixed": "For the language model GPT-2, a TPR's states give the right answer in only "
        "{held} of {cases} cases, with {a:%} of answers right.",
    },
    group="What the notebook said it had not shown",
    disclaimed_by="the notebook",
    source="It did not show that its findings carry over to 12 layers, 50,000 tokens and "
    "sequences of 100.",
    scope="Every site up to the answer is replaced, so a table could write the answer in: this "
    "does not show that the model uses a TPR. "
    "One model, GPT-2 (12 layers, 50,257 tokens), on tasks that it can do: repeating a list, "
    "and naming an indirect object. Seeds redraw the words and the rows, not the weights. The long "
    "list has 157 tokens, of which 105 are replaced and 4 vary. Only the case of new words, which "
    "the fit never saw, tests binding: the others show that states add up over role-word pairs.",
    value_labels={
        "against": {"bag of words": "a bag of words", "own word": "each token's own word"}
    },
    recorded="supported",
    # On pilot seeds, a replacement in the long list beat the own-word edit by as little as 0.25.
    max_seeds=10,
)
@pytest.mark.parametrize(("test", "against"), TESTS)
@pytest.mark.parametrize("case", CASES)
def test_language_model(case, test, against, gpt2, lab, evidence):
    found = lab.measure_model(at_every_site, gpt2, case=CASES[case])
    own_accuracy = found.substitution.real_states
    evidence.require(own_accuracy > 0.7, "the model must get over 0.7 right", values=own_accuracy)
    if case == "long list":
        why = "the long list must have 100 tokens after its prefix"
        evidence.require(found.tokens.replaced >= 100, why, values=found.tokens.replaced)

    if test == "substitution":
        scores = found.substitution
        control, ideal = scores.shuffled_symbols, scores.real_states
    else:
        scores = found.swap if test == "swap" else found.replace
        control, ideal = scores.noise, scores.ideal
    why = "a TPR of shuffled symbols, or noise of the edit's norm, must get under the margin right"
    evidence.require(control < MARGIN, why, values=control)
    rival = scores.bag_of_words if against == "bag of words" else scores.own_word
    words = {"scale": "the share of answers right", "names": ("the TPR", "its rival"), "why": WHY}
    evidence.greater(scores.tpr, rival, MARGIN, ideal=ideal, **words)

    evidence.heatmap(f"Whole answers right: {test}", {case: labelled(scores)})
    show_one_site(evidence, case, found)


def show_one_site(evidence, case, found):
    """Shown, and not judged: at one site even the ideal fails, as the rest hold the old words."""
    tokens = {label: values[0] for label, values in labelled(found.tokens).items()}
    evidence.table("Tokens", [{"case": case, **tokens}])
    if not found.replace_at_one_site:
        return
    swap = {"at the last token of layer 6": labelled(found.swap_at_one_site)}
    swap["at every site"] = {"TPR": found.swap.tpr, "ideal": found.swap.ideal}
    evidence.heatmap("A swap in the list, by where it is made", swap)
    for arm, name in (("tpr", "the TPR's edit"), ("ideal", "the edited prompt's own states")):
        rows = {token: {} for token in TOKENS.values()}
        for site, patched in found.replace_at_one_site.items():
            rows[TOKENS[site.token]][f"layer {site.layer}"] = np.mean(getattr(patched, arm))
        evidence.heatmap(f"Replacing the second word at one layer, with {name} (mean)", rows)
