import pytest

from claims.standards import as_lines
from discover.study.experiments.full_stop import (
    EXACT_TPR,
    IMPOSTORS,
    PAIR_TABLE,
    RELATED_WORDS,
    FullStop,
    binding_at_the_stop,
)
from discover.study.experiments.impostors import with_impostors

BAR = 0.1
# Only the last is judged. On pilot seeds an exact TPR got 0.16 with 20 nouns, and 0.8 with 160.
NOUNS = [20, 40, 80, 160]


@pytest.fixture
def stop(gpt2):
    return FullStop(gpt2)


@pytest.mark.claim(
    "full-stop",
    "In GPT-2's state at the full stop of “The doctor helped the lawyer.”, with 160 nouns, a TPR "
    "predicts over a tenth of what a pair table or a weighted bag of unrelated words cannot "
    "know about a noun in a role that the fit never saw it in.",
    title="GPT-2's full stop is no mere lookup table, though it may be a bag of related words",
    wording={
        "holds": "In sentences of a subject, a verb and an object, the binding share is {a:%}, "
        "where a lookup table has {impostor:%}. That is not yet binding: a bag of words that "
        "resemble each other, with a weight for each role and a table on top, has {admitted:%}."
    },
    revised="It said that the state binds nouns to roles. Then a weighted bag of related words was "
    "found to pass too, so it says less. The test is as it was.",
    group="Claims of our own",
    scope="One model, one template and one site: the output of the seventh of twelve blocks. Seeds "
    "redraw the nouns and the sentences, not the weights. Subject and object are also first and "
    "last here, so the roles may be places. No untrained model was compared, and nothing shows "
    "that GPT-2 uses this state. docs/dispute.md sets this beside a public replication.",
    recorded="supported",
)
@with_impostors(*IMPOSTORS, subject="stop")
def test_full_stop(stop, lab, evidence):
    """The test, its ideal and its bar are those of the audit's `withheld-pairs`."""

    def by_nouns(subject):
        return {n: lab.measure_model(binding_at_the_stop, subject, nouns=n) for n in NOUNS}

    evidence.covers("the language model GPT-2")
    found = by_nouns(stop)
    judged = found[NOUNS[-1]]
    evidence.greater(
        judged.share,
        BAR,
        ideal=judged.ideal,
        scale="the binding share",
        names=["GPT-2"],
        why="a tenth is the audit's own bar.",
    )

    subjects = {
        "GPT-2": found,
        "an exact TPR, with fillers of 32 dimensions": by_nouns(EXACT_TPR),
        "a weighted bag of related words, with a table": by_nouns(RELATED_WORDS),
        "a lookup table of pairs": by_nouns(PAIR_TABLE),
    }
    curves = {
        name: as_lines({nouns: its.share for nouns, its in results.items()})
        for name, results in subjects.items()
    }
    title = "The binding share, by the number of nouns"
    evidence.curve(title, NOUNS, curves, x_label="nouns", y_label="the binding share")
    evidence.values("Held-out R², on pairs that the fit saw", {"GPT-2": judged.r2})
