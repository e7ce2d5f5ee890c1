"""The paper's claims about a language model that does grammar, logic, code and arithmetic."""

import pytest
from comparing import FOR_SUBSTITUTION, MOST, Comparison, can_do_it, show, weigh
from planted import Memoriser, OrderReader, PairTable, PositionReader, Summariser, Tagger
from tasks import GRAMMAR, MOVES, TASKS

SCOPE = (
    "Every layer of every token of the input, behind worked examples. The model computes the cue "
    "and the answer itself, and an answer counts only if it is right to the letter."
)
THEIR_EDITS = "The paper's 31 kinds of edit average 0.90 (second-hand)."
EDITED = ["model", "true states", "tpr", "own tokens", "no edit"]


@pytest.mark.claim(
    "paper-lm-substitution",
    "With the states of its input replaced by a TPR's, the model's share of right answers falls "
    "by less than 0.2.",
    title="The model does its tasks from a TPR of its input, as it could from a table",
    lead=1,
    source="The paper finds gpt-oss-20b within 0.024 of its own accuracy (second-hand).",
    scope=f"{SCOPE} Each token has a free vector for every earlier word in its role, so a table "
    "of pairs passes too. The roles come from the true parse, so the TPR can beat the model.",
    recorded="void",
)
@pytest.mark.parametrize("task", TASKS)
def test_substitution(task, lab, evidence):
    if not can_do_it(evidence, lab, task):
        return
    test = Comparison(
        arm="tpr",
        kind="no_worse",
        against="model",
        margin=0.2,
        why=f"on {FOR_SUBSTITUTION} contexts, the interval is over 0.1 wide on either side.",
        true_of=Summariser,
        false_of=Memoriser,
        also_passes=(PairTable,),
        most=FOR_SUBSTITUTION,
    )
    weigh(evidence, lab, task, test)
    # The input of a grammar task is one clause.
    rungs = ["own word", "neighbour", *["clause"] * (task not in GRAMMAR), "tpr", "model"]
    show(evidence, lab, task, test, "Answers right, by what each token knows", rungs)


@pytest.mark.claim(
    "paper-lm-roles",
    "From a TPR whose roles are paths in the parse, the model gets over 0.1 more answers right "
    "than from one whose roles are the words' positions.",
    title="The task's roles describe its states better than positions do, by one answer in ten",
    lead=2,
    source="The paper finds so for all six tasks (second-hand).",
    scope=f"{SCOPE} Both are fitted to the same contexts. Positions need more vectors, so with "
    "more contexts they might catch up. Where this fails, the roles may still lead by less: on "
    "short inputs, positions leave little to gain.",
    recorded=("refuted", "void"),
)
@pytest.mark.parametrize("task", TASKS)
def test_roles(task, lab, evidence):
    if not can_do_it(evidence, lab, task):
        return
    test = Comparison(
        arm="tpr",
        against="word order",
        margin=0.1,
        why="one answer in ten, as in the audit.",
        true_of=PairTable,
        false_of=OrderReader,
        most=FOR_SUBSTITUTION,
    )
    weigh(evidence, lab, task, test)


@pytest.mark.claim(
    "paper-lm-replacements",
    "After the TPR replaces a word in the real states, the model gives the edited input's answer "
    "in most contexts.",
    title="A word that is replaced in the TPR is replaced in the answer, as a table's would be",
    source=THEIR_EDITS,
    scope=f"{SCOPE} A table of pairs passes too.",
    recorded="void",
)
@pytest.mark.parametrize("task", TASKS)
def test_replacements(task, lab, evidence):
    if not can_do_it(evidence, lab, task):
        return
    test = Comparison(
        arm="tpr",
        edit=f"replace {TASKS[task].replaced}",
        true_of=Summariser,
        false_of=Memoriser,
        also_passes=(PairTable,),
    )
    weigh(evidence, lab, task, test)
    show(evidence, lab, task, test, "Edited answers given, after a word is replaced", EDITED)


@pytest.mark.claim(
    "paper-lm-moves",
    "After the TPR gives the subject's adjective or prepositional phrase to the object, with every "
    "token left where it is, the model gives the edited input's answer in most contexts.",
    title="Words that are moved in the TPR move in the answer, as they could without roles",
    lead=3,
    source=THEIR_EDITS,
    scope=f"{SCOPE} The ideal is the edited sentence's true states, in the old order. The edit "
    "also rewrites what a state holds of its position. So a model that reads only that passes "
    "too, as does a table of pairs: see the same move by word order.",
    recorded="inconclusive",
)
@pytest.mark.parametrize("moved", MOVES)
@pytest.mark.parametrize("task", GRAMMAR)
def test_moves(task, moved, lab, evidence):
    if not can_do_it(evidence, lab, task):
        return
    test = Comparison(
        arm="tpr",
        edit=MOVES[moved],
        true_of=Summariser,
        false_of=OrderReader,
        also_passes=(PairTable, PositionReader),
    )
    weigh(evidence, lab, task, test)
    title = f"Edited answers given, after the {moved} is moved"
    show(evidence, lab, task, test, title, [*EDITED, "word order"])


@pytest.mark.claim(
    "paper-lm-local-replacements",
    "After the TPR replaces a word at that word's own tokens alone, the model gives the edited "
    "input's answer in most contexts.",
    title="To replace a word, an edit at its own token is enough",
    scope=f"{SCOPE} Where this holds, a replacement shows no binding: the model may copy the word.",
    recorded="void",
)
@pytest.mark.parametrize("task", TASKS)
def test_local_replacements(task, lab, evidence):
    if not can_do_it(evidence, lab, task):
        return
    edit = f"replace {TASKS[task].replaced}"
    test = Comparison(arm="own tokens", edit=edit, true_of=Tagger, false_of=Summariser)
    weigh(evidence, lab, task, test)


@pytest.mark.claim(
    "paper-lm-local-moves",
    "A move that works in most contexts when the TPR makes it at every token fails in most when it "
    "is made at the moved words' own tokens alone.",
    title="To move a word or a phrase, an edit at its own tokens is not enough",
    scope=f"{SCOPE} The ideal is no edit, which cannot be enough.",
    recorded=("inconclusive", "void"),
)
@pytest.mark.parametrize("moved", MOVES)
@pytest.mark.parametrize("task", GRAMMAR)
def test_local_moves(task, moved, lab, evidence):
    if not can_do_it(evidence, lab, task):
        return
    test = Comparison(
        arm="own tokens",
        kind="less",
        ideal="no edit",
        edit=MOVES[moved],
        true_of=Summariser,
        false_of=Tagger,
    )
    works = test.right(lab.subject(task), "tpr").mean()
    why = "made at every token, the move must work in most contexts (see paper-lm-moves)"
    evidence.require(bool(works > MOST), why, values=works, bar=MOST)
    weigh(evidence, lab, task, test)


@pytest.mark.claim(
    "paper-lm-withheld-pairs",
    "On inputs with words in roles where the fit never saw them, the model gets over 0.1 more "
    "answers right from a TPR with shared roles than from a table of pairs.",
    title="A word carries over to where the fit never saw it, as it could without roles",
    scope=f"{SCOPE} A shared role is the path in the parse from a token's own word to another. So "
    "a word's vector at its own token is the same in every role. A model that binds otherwise "
    "would fail, and one that only copies words passes.",
    recorded="void",
)
@pytest.mark.parametrize("task", TASKS)
def test_withheld_pairs(task, lab, evidence):
    if not can_do_it(evidence, lab, task):
        return
    test = Comparison(
        arm="tpr",
        against="pair table",
        margin=0.1,
        why="one answer in ten, as in the audit.",
        withheld=True,
        true_of=Tagger,
        false_of=PairTable,
        also_passes=(OrderReader,),
    )
    weigh(evidence, lab, task, test)
    arms = ["model", "tpr", "pair table"]
    show(evidence, lab, task, test, "Answers right, on withheld pairs", arms)
