"""The comparison and the controls of a language model's causal claim."""

from collections.abc import Mapping

from discover.lm.model.every_site import RIGHT
from discover.lm.prompts import Task
from discover.lm.trial import (
    ACCURACY_MARGIN,
    ANSWERS,
    BAG_ALONE,
    IDEAL,
    MODEL,
    NO_EDIT,
    NOISE,
    OWN_WORD,
    TABLE,
    TPR_ARM,
    WEIGHTED_BAG,
    least_accuracy,
)
from discover.runs.arrays import Array
from discover.stats.evidence import Evidence
from discover.stats.ideal import unless_ruled_out

AS_WELL = 0.05  # A fit that is within so much of the model does as well as it.
BASELINES = {
    BAG_ALONE: "a bag of the earlier words",
    WEIGHTED_BAG: "a weighted bag",
    OWN_WORD: "each token's own word",
    ANSWERS: "the answers alone",
    TABLE: "a pair table",
    NOISE: "noise",
    NO_EDIT: "no edit",
}
CAN_DO_THE_TASK = (
    "the model must be able to do the task: from its own states it must get most answers right, "
    "and 0.1 more than by guessing. Answers count to the letter, with any leading space, unless "
    'you give "choices"'
)
ASK_BETTER = 'Ask each context several "questions", whose answers could be confused'
NOT_THE_ANSWERS_ALONE = (
    "a description that knows only the answers must fall 0.1 short of the model, or any table "
    f"could write them in. {ASK_BETTER}"
)
NOT_THE_LABELS = (
    f"no one role's word may be every answer, or the labels did the task. {ASK_BETTER}, and label "
    "the context without regard to them"
)


def weigh_arms(evidence: Evidence, scores: Mapping[str, Array], task: Task, against: str) -> None:
    """Claim that the TPR beats a baseline. `scores` are those of `Trial.compared`."""
    right = {arm: its[:, RIGHT] for arm, its in scores.items()}
    own, alone, rival = (right[arm].mean() for arm in (MODEL, ANSWERS, against))
    is_able = own > least_accuracy(task)
    evidence.require(is_able, CAN_DO_THE_TASK, values=own, bar=least_accuracy(task))
    evidence.require(not task.has_a_role_that_answers, NOT_THE_LABELS)
    if is_able:
        is_needed = own - alone > ACCURACY_MARGIN
        evidence.require(is_needed, NOT_THE_ANSWERS_ALONE, values=alone, bar=own - ACCURACY_MARGIN)
    evidence.greater(
        right[TPR_ARM],
        right[against],
        ACCURACY_MARGIN,
        ideal=unless_ruled_out(right[IDEAL], own - rival <= ACCURACY_MARGIN),
        why="one answer in ten.",
        scale="the share of answers right",
        names=("the TPR", "its rival"),
        over="items",
        bounds=(0, 1),
        unit="context",
    )
