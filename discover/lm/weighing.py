"""Weigh a causal test of a language model, for the audit and the claims alike."""

import numpy as np

from discover.lm.model.every_site import RIGHT
from discover.lm.task import Task
from discover.lm.trial import ANSWERS, BAG, NO_EDIT, NOISE, OWN_WORD, TABLE, Arms
from discover.stats.evidence import Evidence
from discover.tpr.inputs import Array

MARGIN = 0.1
RIVALS = {
    BAG: "the own word and a bag of earlier words",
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


def _least_accuracy(task: Task) -> Array:
    return np.asarray(np.maximum(0.5, task.guessing + MARGIN))


def can_do_the_task(own: Array | float, task: Task) -> Array:
    return np.asarray(own > _least_accuracy(task))


def weigh(evidence: Evidence, arms: Arms, task: Task, against: str, over: str) -> None:
    """`over` is "items" where the arms have a row for each context, and else "seeds"."""

    def level(scores: Array) -> Array:
        return np.asarray(scores[:, RIGHT].mean() if over == "items" else scores[:, RIGHT])

    own = level(arms.own)
    can_do_it = can_do_the_task(own, task)
    evidence.require(can_do_it, CAN_DO_THE_TASK, values=own, bar=_least_accuracy(task))
    evidence.require(~np.asarray(task.has_a_role_that_answers), NOT_THE_LABELS)
    if can_do_it.all():
        alone = level(arms.rivals[ANSWERS])
        evidence.require(
            own - alone > MARGIN, NOT_THE_ANSWERS_ALONE, values=alone, bar=own - MARGIN
        )
    # If the baseline does as well as the model, no fit could beat it, and no ideal excuses a miss.
    is_enough = np.median(own - level(arms.rivals[against])) <= MARGIN
    evidence.greater(
        arms.tpr[:, RIGHT],
        arms.rivals[against][:, RIGHT],
        MARGIN,
        ideal=None if is_enough else arms.ideal[:, RIGHT],
        why="one answer in ten.",
        scale="the share of answers right",
        names=("the TPR", "its rival"),
        over=over,
        bounds=(0, 1),
        unit="context" * (over == "items"),
    )
