"""What the reader of an audit asks, in the order of its first screen."""

from enum import Enum


class Question(Enum):
    """Each with its heading, and its name in a sentence."""

    IN_SHORT = "In short", ""
    ROLES = "Which roles?", "the roles"
    RIVALS = "Does one account win?", "the hypotheses"
    RULE = "What rule was learnt?", "the learnt roles"
    FIT = "How well do they fit?", "the fit"
    BINDING = "Is it binding?", "binding"
    TRAINING = "Did training add it?", "training"
    WHERE = "Where?", ""
    USE = "Does the model use it?", "the model's use"
    OPEN = "What is left open?", ""
    LIMITS = "What does this cover?", ""

    def __init__(self, heading: str, topic: str) -> None:
        self.heading, self.topic = heading, topic


Said = tuple[Question, str]
