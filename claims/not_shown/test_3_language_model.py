import numpy as np
import pytest

from discover.lm.model.every_site import RIGHT
from discover.lm.trial import BAG_ARM, IDEAL, MODEL, OWN_WORD, TABLE, TPR_ARM
from discover.lm.weighing import BASELINES, weigh_arms
from discover.study.experiments import impostors
from discover.study.experiments.language import SUBSTITUTION, WITHHELD_PAIRS, in_context
from discover.study.experiments.language_cases import CASES
from discover.study.experiments.synthetic_models import (
    OwnWordReader,
    PlaceTableModel,
    RoleTableModel,
)

NAMES = {MODEL: "the model itself", TPR_ARM: "TPR"}
CELLS = [
    (name, test, against)
    for name, case in CASES.items()
    for test in (SUBSTITUTION, *case.edits, *[WITHHELD_PAIRS] * (case.withholds == "pairs"))
    for against in (OWN_WORD, BAG_ARM, *[TABLE] * (test == WITHHELD_PAIRS))
]
READER = impostors.language_model("a model that answers from each token's own word", OwnWordReader)
BY_PLACE = impostors.language_model("a lookup table by place", PlaceTableModel)
BY_ROLE = impostors.language_model("a lookup table by role", RoleTableModel)
KNOWN_WORDS = tuple(name for name, case in CASES.items() if case.withholds != "words")
NEW_WORDS = tuple(name for name in CASES if name not in KNOWN_WORDS)
IMPOSTORS = (
    READER.where(against=(OWN_WORD, BAG_ARM)),  # Its states do bind, so they beat a table rightly.
    BY_PLACE.where(test=(WITHHELD_PAIRS,)),
    BY_ROLE.where(case=NEW_WORDS),
    BY_ROLE.where(case=KNOWN_WORDS).admitted(),
)


@pytest.mark.claim(
    "not-shown-3",
    "With the states of its context replaced or edited by a TPR at every layer, GPT-2 reads the "
    "questions and gets over 0.1 more of them right than from each token's own word, or from that "
    "word with a bag of the earlier ones. On withheld pairs the TPR beats a pair table too.",
    title="GPT-2 answers better from a TPR than from words without roles, as a table mostly would",
    wording={
        "mixed": "On two toy tasks, the language model GPT-2 is right {a:%} of the time when a TPR "
        "replaces or edits its context's states, which clearly wins {held} of {cases} comparisons "
        "with simpler accounts. That is not yet binding: on known words a lookup table passes "
        "too, and on new words the TPR does not clearly beat the best account without roles.",
    },
    lead=6,
    group="What the notebook said it had not shown",
    disclaimed_by="the notebook",
    source="It did not show that its findings carry over to 12 layers, 50,000 tokens and "
    "sequences of 100.",
    scope="One model, GPT-2 (12 layers, 50,257 tokens), on tasks that it can do after two worked "
    "examples: saying who lives where, and repeating a list. Seeds redraw the words and the "
    "contexts, not the weights. The long list's context has 103 tokens, of which 4 vary. A pair "
    "table passes too, but for two tests: withheld pairs show that roles carry over between "
    "places, and only new words that each role is a linear map of the word.",
    revised="The context alone is replaced, at every layer, with a margin of 0.1 for 0.2, and who "
    "lives where has taken the place of the indirect object. One version had no withheld pairs.",
    value_labels={"against": BASELINES},
    recorded="refuted",
)
@pytest.mark.parametrize(("case", "test", "against"), CELLS)
@impostors.with_impostors(*IMPOSTORS, subject="gpt2")
def test_language_model(case, test, against, gpt2, lab, evidence):
    """The test, its controls and its margin are those of `discover audit-lm`."""
    evidence.covers("the language model GPT-2")
    found = lab.measure_model(in_context, gpt2, case=CASES[case])
    if case == "long list":
        why = "the long list's context must have 100 tokens"
        evidence.require(found.tokens >= 100, why, values=found.tokens)
    arms = found.tests[test]
    weigh_arms(evidence, arms, found.task, against, over="seeds")

    shown = {NAMES.get(arm, arm): scores for arm, scores in arms.items() if arm != IDEAL}
    evidence.heatmap("Answers right", {f"{case}: {test}": shares_right(shown)})
    if nested := shares_right(found.nested_models):
        rows = {name: {"answers right": right} for name, right in nested.items()}
        evidence.heatmap(f"The ladder for “{case}”: what each token knows", rows)


def shares_right(scores):
    return {name: np.asarray(values)[:, RIGHT] for name, values in scores.items()}
