"""A language model's causal claims. Their impostor is a table that writes the answer in."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from discover.auditor.claim import AuditClaim, Scores, once_weighed
from discover.auditor.network import AuditedNetwork
from discover.auditor.questions import Question, Said
from discover.auditor.subject import CannotTest
from discover.lm import answers, showing
from discover.lm.causal import NEW_PAIRS, NEW_WORDS, Causal
from discover.lm.contexts import share_words
from discover.lm.edits import NamedEdit
from discover.lm.trial import ANSWERS, BAG, NO_EDIT, NOISE, OWN_WORD, TABLE, Arms
from discover.lm.weighing import RIVALS, weigh
from discover.stats.evidence import Evidence
from discover.stats.results import Proposition

ADVICE = "Only some of the contexts are scored: give more of them, or use fewer words"
GROUP = "The answers, when the context's states are changed"
LABELS: dict[str, str | dict[str, str]] = {"against": RIVALS, "edit": "“{}”"}
SUBSTITUTION = Proposition(
    id="substitution",
    title="The model answers from a TPR of its context",
    statement="With the context's states replaced by a TPR's at every layer, the model reads the "
    "questions and gets over 0.1 more of them right than from each token's own word, that word "
    "with a bag of earlier ones, or the answers alone.",
    scope="Each place has a free vector for every earlier word in its role, so a pair table passes "
    "too. The case against a rival is refuted where the model needs no more than that rival.",
    wording=once_weighed(
        "With its context replaced by the TPR it gets {a:%} of answers right, against {b:%} from "
        "descriptions without roles."
    ),
    value_labels=LABELS,
    group=GROUP,
)
SURGERY = Proposition(
    id="surgery",
    title="Editing the context's bindings edits the answers",
    statement="After the TPR edits the context's real states at every layer, the model gives the "
    "edited context's answers over 0.1 more often than after the same edit by each rival of "
    "substitution, after noise of its norm, or with no edit.",
    scope="Answers that the edit should leave alone weigh as much as those that it should change. "
    "A case is refuted where a rival's edit does as well: that edit then shows no binding.",
    value_labels=LABELS,
    group=GROUP,
)
PAIRS = Proposition(
    id="answers-on-new-pairs",
    title="The model answers from a TPR that never saw these words in these roles",
    statement="On contexts with role-word pairs that were withheld from the fit, a TPR whose roles "
    "are shared between places gets over 0.1 more answers right than each rival.",
    scope="A word's vector is taken from the same place in another clause. So this shows that "
    "roles carry over between clauses, and rules out a table by place. A table of the shared roles "
    "passes too: only new words could rule that out.",
    wording=once_weighed(
        "It gets {a:%} right, against {b:%} from its rivals. That is not yet binding: a pair table "
        "with the same roles in every clause passes too."
    ),
    value_labels=LABELS,
    group=GROUP,
)
WORDS = Proposition(
    id="answers-on-new-words",
    title="The model answers from a TPR that never saw these words",
    statement="On contexts with words that were withheld from the fit, a TPR of the model's own "
    "vectors for them gets over 0.1 more answers right than each rival.",
    scope="A word's vector is its state a third of the way up, alone behind the prefix.",
    wording=once_weighed("It gets {a:%} right, against {b:%} from its rivals."),
    value_labels=LABELS,
    group=GROUP,
)
Test = NamedEdit | str | None


@dataclass(frozen=True, kw_only=True)
class _Case(Scores):
    test: Test
    against: str


def claims_of(causal: Causal) -> list[AuditClaim]:
    def claim(
        question: Question,
        says: Proposition,
        tests: Callable[[], Sequence[Test]],
        rivals: Sequence[str],
        applies: Callable[[], bool] = lambda: True,
    ) -> AuditClaim:
        def cases(data: AuditedNetwork) -> list[dict[str, str]]:
            edits = [{"edit": str(test)} for test in tests() if isinstance(test, NamedEdit)]
            return [edit | {"against": rival} for edit in edits or [{}] for rival in rivals]

        def measure(data: AuditedNetwork, against: str, edit: str = "") -> Scores:
            test = next((test for test in tests() if not edit or str(test) == edit), None)
            return _Case(0.0, 0.0, None, len(causal.arms(test).tpr), test=test, against=against)

        def say(*_: object) -> list[Said]:
            return [said for test in tests() for said in _said(causal, test)]

        return AuditClaim(
            0, question, says, measure, judge, "", ADVICE, lambda data: applies(), cases, say=say
        )

    def judge(evidence: Evidence, case: Scores) -> None:
        assert isinstance(case, _Case)
        arms = causal.arms(case.test)
        weigh(evidence, arms, causal.task, case.against, over="items")
        _show(evidence, causal, case.test, arms)

    def shares_words() -> bool:
        return causal.is_possible and share_words(causal.experiment.classes)

    def has_many_words() -> bool:
        return causal.is_possible and causal.experiment.has_words_to_learn_from

    return [
        claim(Question.USE, SUBSTITUTION, lambda: [None], [BAG, OWN_WORD, ANSWERS]),
        claim(
            Question.USE, SURGERY, lambda: causal.edits, [NO_EDIT, NOISE, BAG, OWN_WORD, ANSWERS]
        ),
        claim(Question.BINDING, PAIRS, lambda: [NEW_PAIRS], [TABLE, BAG, OWN_WORD], shares_words),
        claim(Question.BINDING, WORDS, lambda: [NEW_WORDS], [BAG, OWN_WORD], has_many_words),
    ]


def _show(evidence: Evidence, causal: Causal, test: Test, arms: Arms) -> None:
    if isinstance(test, NamedEdit):
        showing.show_edit(evidence, causal, test)
    elif test is None:
        showing.show_ladder(evidence, causal)
    else:
        showing.show_arms(evidence, f"On {test}", arms)


def _said(causal: Causal, test: Test) -> Iterator[Said]:
    with suppress(CannotTest):  # Its cases have the reason.
        if isinstance(test, NamedEdit):
            yield from answers.of_an_edit(causal, test)
        elif test is None:
            yield from answers.of_substitution(causal)
