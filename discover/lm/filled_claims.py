"""The claims about filled rows. Each verdict counts ten blocks of words that the fit never saw."""

from functools import partial
from typing import Any

from discover.auditor.binding import ON_NEW_WORDS
from discover.auditor.choice import MARGIN
from discover.auditor.claim import claim
from discover.auditor.subjects import CannotTest
from discover.lm.data import LanguageData
from discover.lm.filling import attachments
from discover.lm.filling.asking import AT_OTHER_TOKENS, SUBSTITUTION, SWAP, Asking, Compared
from discover.lm.filling.controls import BAG, FIRST_IMPOSTOR, IDEAL_CODE, IMPOSTORS
from discover.lm.filling.survey import Site
from discover.lm.prompts import Task
from discover.lm.trial import ACCURACY_MARGIN, MODEL, NO_EDIT, WEIGHTED_BAG, least_accuracy
from discover.lm.weighing import AS_WELL, NOT_THE_LABELS
from discover.stats.evidence import Evidence
from discover.stats.ideal import unless_ruled_out
from discover.stats.rule import weigh

UNIT = ON_NEW_WORDS.unit
AS_BINDING: dict[str, Any] = {"why": ON_NEW_WORDS.why, "scale": ON_NEW_WORDS.scale, "unit": UNIT}
AS_ANSWERS: dict[str, Any] = {
    "why": "one answer in ten.",
    "scale": "the share of answers right",
    "unit": UNIT,
}
NONE_IS_KEPT = (
    "the answers must repeat their words. Some words were kept, and a TPR of word vectors need not "
    "hold what the model knows about those, so a miss would not count against the model"
)
CAN_DO_THE_TASK = (
    "the model must be able to do the task with the filled words: from its own states it must get "
    "most answers right, and 0.1 more than by guessing. If it can do your own rows, give words "
    "that suit the roles, as words= or --words"
)
TOO_FAINT = (
    "the answers must not show what the variance misses. The model answers better from a TPR than "
    "from a weighted bag, so it may bind in a part of its states that is too faint for this test"
)
ALIKE = (
    "the model must treat the fit's rows, in which every word takes every role, as it does those "
    "that it is asked about. Give words that are like your own, as words= or --words"
)
MOST_STRANGENESS = 0.5  # Of a site's variance
filled_claim = partial(
    claim,
    advice="fill the roles from a longer or more fitting list of words (the option --words, or "
    "words= in Python)",
    group="Your rows, filled with words that the fit never saw",
)


def _begin(data: LanguageData, evidence: Evidence, rows: int = 0) -> None:
    data.require_rows(evidence, rows or len(data.judged.filling.test_rows))
    attachments.attach_rows(evidence, data.judged)


def _require_like_rows(data: LanguageData, evidence: Evidence) -> None:
    """A miss refutes nothing if the model has another way with words of the wrong kind."""
    strangeness = data.judged.strangeness
    evidence.require(
        strangeness < MOST_STRANGENESS, ALIKE, values=strangeness, bar=MOST_STRANGENESS
    )


@filled_claim(
    "binding",
    "On words that the fit never saw, a linear map of the model's word vectors for each role "
    "explains over 0.01 more of a site's variance than a weighted bag of the same vectors.",
    title="The states bind words to roles",
    scope="It is about one site, which is chosen on other words: where the rows have answers, "
    "among those at which an edit works. The variance is what the filled words cause. Where a swap "
    "of words moves little of it, that part is scaled up until it is as large as the rest.",
    topic="binding",
    order=1,
    against="bags and tables",
    only_if=lambda data: data.is_filled,
)
def binding(data: LanguageData, evidence: Evidence) -> None:
    _begin(data, evidence)
    judged, words = data.judged, {**AS_BINDING, "names": ["the model"]}
    controls = judged.controls.gains(0)
    gain = judged.gain(judged.filling.survey)
    evidence.greater(gain, ON_NEW_WORDS.bar, ideal=controls[IDEAL_CODE], **words)
    for name, impostor in zip(IMPOSTORS, controls[FIRST_IMPOSTOR:], strict=True):
        evidence.impostor(name).greater(impostor, ON_NEW_WORDS.bar, **words)
    if not weigh(gain, ON_NEW_WORDS.bar):
        _require_like_rows(data, evidence)
        if judged.asking and _wins(judged.asking):
            evidence.require(False, TOO_FAINT)
    attachments.attach_maps(evidence, judged)


@filled_claim(
    "roles-matter",
    "Of a filled row and its twin, which has the same words in other roles, a fit tells which is "
    "which over 0.05 more often than chance.",
    title="The states depend on which symbol has which role",
    scope="A pair table passes too, and so do a weighted bag and a state that holds one role's "
    "word alone. The effect may be a small part of the variance.",
    topic="the roles",
    order=2,
    against="chance",
    only_if=lambda data: data.is_filled and data.judged.filling.has_twins_to_tell,
)
def roles_matter(data: LanguageData, evidence: Evidence) -> None:
    judged, counted = data.judged, data.judged.filling.twins_to_tell
    _begin(data, evidence, int(counted.sum()))
    ideal, bag = (judged.controls.tells(Site(0, layer), counted) for layer in (IDEAL_CODE, BAG))
    words: dict[str, Any] = {
        "why": "one pair of twins in twenty.",
        "scale": "the share of twins that are told apart",
        "names": ("the fit", "chance"),
        "unit": UNIT,
    }
    told = judged.filling.survey.tells(judged.site, counted)
    evidence.greater(told, 0.5, MARGIN, ideal=ideal, **words)
    evidence.impostor("a bag of words").greater(bag, 0.5, MARGIN, **words)


def weigh_answers(evidence: Evidence, right: Compared) -> None:
    """Claim that the TPR beats its better rival. Our study of GPT-2 does so too."""
    ideal = unless_ruled_out(right.ideal, right.own - right.rival <= AS_WELL)
    names = "the TPR", "a weighted bag, or the own word"
    evidence.greater(
        right.tpr, right.rival, ACCURACY_MARGIN, ideal=ideal, names=names, **AS_ANSWERS
    )


def _wins(asking: Asking) -> bool:
    return bool(weigh(asking.compared.tpr, asking.compared.rival, margin=ACCURACY_MARGIN))


def _asked(data: LanguageData, evidence: Evidence) -> Asking:
    asking = data.judged.filling.asking
    _begin(data, evidence, len(asking.rows.before))
    task, own = Task.of(asking.rows.before), asking.right[SUBSTITUTION][MODEL].mean()
    evidence.require(
        own > least_accuracy(task), CAN_DO_THE_TASK, values=own, bar=least_accuracy(task)
    )
    evidence.require(not task.has_a_role_that_answers, NOT_THE_LABELS)
    return asking


@filled_claim(
    "answers-on-new-words",
    "On contexts whose words the fit never saw, the model gets over 0.1 more answers right from a "
    "TPR than from a weighted bag of the same word vectors, or from each token's own word alone. "
    "That is the mean of two tests: their states replace the context's, and they swap two roles' "
    "words in its real states.",
    title="The model answers from a TPR of words that the fit never saw",
    scope="Both have maps of their own for each token and layer. At a word's own token, the rival "
    "may also be that word beside a plain bag. It fails where the model "
    "needs no more than those rivals, or cannot read the TPR.",
    topic="the model's use",
    order=3,
    against=WEIGHTED_BAG,
    only_if=lambda data: data.rows.has_answers,
)
def answers_on_new_words(data: LanguageData, evidence: Evidence) -> None:
    asking = _asked(data, evidence)
    weigh_answers(evidence, asking.compared)
    if not _wins(asking):
        evidence.require(not data.judged.filling.kept_for_answers, NONE_IS_KEPT)
        _require_like_rows(data, evidence)
    for test in asking.tests:
        attachments.attach_answers(evidence, test, asking.right[test])


@filled_claim(
    "follows-the-word",
    "When two new words are swapped in the real states of every token but their own, the model "
    "gives the swapped context's answers over 0.1 more often than with no edit.",
    title="The answers follow what other tokens hold of a word",
    scope="A model that finds a word by its position, or by a tag that does not depend on the "
    "word, is untouched by this edit. Whether the word is bound there is for the claims above.",
    topic="the model's use",
    order=4,
    against=NO_EDIT,
    only_if=lambda data: data.is_filled and data.judged.filling.in_context,
)
def follows_the_word(data: LanguageData, evidence: Evidence) -> None:
    asking = _asked(data, evidence)
    if not asking.rows.changes_answers:
        raise CannotTest(f"“{asking.rows.swap}” changes no answer, or moves tokens, in most rows")
    right, whole = asking.right[AT_OTHER_TOKENS], asking.right[SWAP][MODEL]
    names = "the swap at the other tokens", NO_EDIT
    evidence.greater(
        right[MODEL], right[NO_EDIT], ACCURACY_MARGIN, ideal=whole, names=names, **AS_ANSWERS
    )
    attachments.attach_answers(evidence, AT_OTHER_TOKENS, right)


@filled_claim(
    "training-adds",
    "At that site, what a TPR adds to a weighted bag on new words is over 0.01 of the variance "
    "more than it is in the same architecture with random weights.",
    title="It binds more than it does with random weights",
    scope="The random weights are one draw. They get the same rows, and their own word vectors.",
    topic="training",
    order=5,
    against="random weights",
    only_if=lambda data: data.is_filled,
)
def training_adds(data: LanguageData, evidence: Evidence) -> None:
    judged = data.judged
    before = judged.gain(judged.untrained())
    _begin(data, evidence)
    ideal = before + judged.controls.gains(0)[IDEAL_CODE]
    names = "the model", "random weights"
    gain = judged.gain(judged.filling.survey)
    evidence.greater(gain, before, ON_NEW_WORDS.bar, ideal=ideal, names=names, **AS_BINDING)
