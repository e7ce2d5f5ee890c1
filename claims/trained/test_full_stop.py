import pytest

from claims.language import BAG, BORN_BINDER, RANDOM, WORD_BLOCKS, weigh_states
from claims.standards import BINDING, MOST_SEEDS
from discover.study.experiments.impostors import with_impostors
from discover.study.experiments.language import at_the_full_stop


@pytest.mark.claim(
    "full-stop",
    "In GPT-2's state at the full stop of “The doctor helped the lawyer.”, on words that the fit "
    "never saw, a TPR explains over 0.01 more of the variance than a weighted bag of the same word "
    "vectors. That gain is over 0.01 more than it is with random weights.",
    title="GPT-2's state at a full stop binds the subject and the object to their places",
    wording={
        "holds": "In sentences like “The doctor helped the lawyer.”, with words that the fit "
        "never saw, binding is {a:%} of that state's variance, and {b:%} with random weights."
    },
    lead=4,
    revised="This test replaces one on withheld pairs, which a weighted bag of related words "
    "passed. It was settled on pilot seeds.",
    group=BINDING,
    scope="One model, one template and one site: the output of the seventh of twelve blocks. The "
    "words are the tokens nearest to nouns for people, and some are no nouns. "
    f"{WORD_BLOCKS} The subject always comes first, so grammar is not told from order. With two "
    "places, any two linear maps that differ by more than a weight are binding. It does not test "
    "whether GPT-2 uses this state. docs/dispute.md sets this beside a public replication.",
    value_labels={"against": {BAG: "a weighted bag"}},
    recorded="supported",
    max_seeds=MOST_SEEDS,
)
@pytest.mark.parametrize("against", [RANDOM, BAG])
@with_impostors(BORN_BINDER.where(against=(RANDOM,)), subject="gpt2")
def test_full_stop(against, gpt2, lab, evidence):
    weigh_states(evidence, lab.measure_model(at_the_full_stop, gpt2), against)
