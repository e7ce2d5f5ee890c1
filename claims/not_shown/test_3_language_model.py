import pytest

from claims.language import BAG, BORN_BINDER, RANDOM, WORD_BLOCKS, weigh_states
from claims.standards import MOST_SEEDS
from discover.lm.filled_claims import weigh_answers
from discover.lm.trial import IDEAL, MODEL, TPR_ARM, WEIGHTED_BAG
from discover.study.experiments import synthetic_models as models
from discover.study.experiments.impostors import language_model, with_impostors
from discover.study.experiments.language import in_a_long_list

ANSWERS = "answers"
TESTS = {
    ANSWERS: "the answers",
    BAG: "the states, against a bag",
    RANDOM: "the states, against random weights",
}
NAMES = {MODEL: "the model itself", TPR_ARM: "TPR", WEIGHTED_BAG: "the bag that fits best"}
ANSWERING = {
    "a lookup table by role": models.RoleTableModel,
    "a weighted bag of words": models.WeightedBagModel,
    "each token's own word beside a bag": models.OwnWordAndBagModel,
    "a model that binds, and answers from each token's own word": models.OwnWordReader,
}
IMPOSTORS = [language_model(name, kind).where(test=(ANSWERS,)) for name, kind in ANSWERING.items()]


@pytest.mark.claim(
    "not-shown-3",
    "In a sequence of over 100 tokens, GPT-2 repeats a list of words that the fit never saw over "
    "0.1 more often from a TPR than from each token's own word, or from a bag. At each site that "
    "is a weighted bag, or the own word beside a plain one, whichever fits better. The score is "
    "the mean of substitution and a swap, at every layer. At its best site the TPR explains over "
    "0.01 more of the variance than that bag, and gains 0.01 more than with random weights.",
    title="On a list of words, the findings carry over to GPT-2, a language model of 12 layers",
    scorecard="GPT-2 reads TPRs",
    wording={"holds": "With TPRs as states, it copies {a:%} of lists. Simpler fits give {b:%}."},
    group="The notebook's open questions, on other networks",
    disclaimed_by="the notebook",
    source="It did not show that its findings carry over to 12 layers, 50,000 tokens and "
    "sequences of 100.",
    scope="One model, GPT-2 (12 layers, 50,257 tokens), on one task: after two worked examples, to "
    "repeat four words from before a note. So the sequence is long, but only four of its tokens "
    f"vary, and their roles are places. {WORD_BLOCKS} The site is chosen on other words, and need "
    "not be one that the answers use. Two maps are enough: a token that holds the word before it "
    "apart from its own word binds. The case against random weights is ours.",
    revised="These three cases replace 22, most of which a lookup table passed. They were settled "
    "on pilot seeds.",
    value_labels={"test": TESTS},
    recorded="supported",
    max_seeds=MOST_SEEDS,
)
@pytest.mark.parametrize("test", TESTS)
@with_impostors(*IMPOSTORS, BORN_BINDER.where(test=(RANDOM,)), subject="gpt2")
def test_language_model(test, gpt2, lab, evidence):
    found = lab.measure_model(in_a_long_list, gpt2)
    evidence.require(found.tokens >= 100, "the sequence must have 100 tokens", values=found.tokens)
    if test != ANSWERS:
        weigh_states(evidence, found.states, test)
        evidence.note(f"The site is {'; then '.join(dict.fromkeys(found.site))}.")
        return
    evidence.covers("the language model GPT-2")
    own = found.answers.own
    why = "from its own states the model must repeat most lists"
    evidence.require(own.mean() > 0.5, why, values=own.mean(), bar=0.5)
    weigh_answers(evidence, found.answers)

    rows = {
        name: {NAMES.get(arm, arm): right for arm, right in arms.items() if arm != IDEAL}
        for name, arms in found.right.items()
    }
    evidence.heatmap("Lists that are repeated rightly", rows)
