"""The replication's test of GPT-2, as it was pre-registered and with an ideal that can pass."""

import pytest
from full_stop import EXACT_TPR, PAIR_TABLE, FullStop, SyntheticStates
from replication import AS_WRITTEN, COMPLETED, MENDED, THEIRS, read_by_seed

from discover.lm.model.language_model import LanguageModel
from discover.plugin.terminal import say
from discover.study.experiments.labels import labelled

BAR = 0.5
WIDE_TPR = SyntheticStates(filler_dim=128)
SCOPE = (
    "One site of GPT-2: the full stop, after the seventh of twelve blocks. Seeds redraw the "
    "withheld pairs and the fit. The nouns, the sentences and the decoder are the same for all. "
    "Its bar is a half, where the replication asks for significantly more than that. "
    "The decoder has 2 layers of width 128, where the replication's has 6 of width 1,024."
)


@pytest.fixture(scope="module")
def stop(pytestconfig):
    pytest.importorskip("transformers", reason="needs the extra `lm`: run pip install '.[lm]'")
    say(
        pytestconfig,
        "Loading GPT-2, a download of 550 MB. The tests take under 8 min.",
    )
    return FullStop(LanguageModel.load("openai-community/gpt2", to_answer=True))


def weigh_reading(evidence, found, ideal):
    # That leaves room above the bar. On pilot seeds it read 0.94 or more.
    why = "the decoder must say over 0.8 of those sentences from their real states"
    evidence.require(found.real_states > 0.8, why, values=found.real_states)
    evidence.greater(
        found.two_withheld,
        BAR,
        ideal=ideal.two_withheld,
        scale="the share of sentences that are read right",
        names=["the TPR"],
        why="knowing the two nouns and guessing their order gets a half.",
    )


def weigh(evidence, stop, protocol, fit, seeds, others=(WIDE_TPR,)):
    found, ideal, table = (
        read_by_seed(subject, protocol, fit, seeds) for subject in (stop, EXACT_TPR, PAIR_TABLE)
    )
    evidence.covers("the language model GPT-2")
    weigh_reading(evidence, found, ideal)
    weigh_reading(evidence.impostor("a lookup table"), table, ideal)

    shown = {"GPT-2": found, "an exact TPR of 32 dimensions": ideal, "a lookup table": table}
    for other in others:
        name = f"an exact TPR of {other.filler_dim} dimensions"
        shown[name] = read_by_seed(other, protocol, fit, seeds)
    rows = {name: labelled(read) for name, read in shown.items()}
    evidence.heatmap(f"Sentences that are read right, with {fit}", rows)


@pytest.mark.claim(
    "replication-as-written",
    "With 40 nouns, and a quarter of their pairs with a role withheld at random, a decoder reads "
    "over half of the sentences that have two withheld pairs from the replication's fit.",
    title="GPT-2's full stop is a TPR, going by the replication's test on sentences",
    lead=4,
    source="The replication found 0.046, against 1.000 from real states. With a like result on "
    "lists, it called systematic binding refuted.",
    wording={
        "untestable": "With two withheld pairs, a decoder reads {a:%} of GPT-2's sentences from a "
        "TPR, where half is needed. But for states that are an exact TPR it reads {ideal:%}. So "
        "this test cannot tell whether GPT-2's are one."
    },
    scope=SCOPE,
    recorded="void",
)
def test_as_written(stop, seeds, evidence):
    weigh(evidence, stop, AS_WRITTEN, THEIRS, seeds)


@pytest.mark.claim(
    "replication-mended",
    "With 160 nouns, none of which is withheld from both roles, a decoder reads over half of the "
    "sentences that have two withheld pairs from the completed fit.",
    title="With more nouns, GPT-2's full stop carries over to new pairs as a small TPR does",
    lead=5,
    wording={
        "fails": "With 160 nouns, each of them seen in some role, the decoder reads {a:%} of "
        "GPT-2's sentences, and {ideal:%} of those of an exact TPR of 32 dimensions. That does not "
        "show that GPT-2 binds nothing: its fillers may have more dimensions."
    },
    scope=f"{SCOPE} A TPR whose fillers have many more dimensions needs more nouns still: "
    "see the one of 128 in the table.",
    recorded="refuted",
)
def test_mended(stop, seeds, evidence):
    # On pilot seeds the replication's own fit left the exact TPR at 0.4, even with these nouns.
    weigh(evidence, stop, MENDED, COMPLETED, seeds)
