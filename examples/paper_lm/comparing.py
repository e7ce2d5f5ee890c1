"""Weigh one arm against another, beside the true states, the controls and the impostors."""

from dataclasses import dataclass, replace

from planted import Memoriser, OrderReader, PairTable, PositionReader, Summariser, Tagger

# Of contexts. On pilot seed 1000, 24 left most edits undecided, for the model's own errors.
FOR_SUBSTITUTION, FOR_THE_REST = 48, 30
CAN_DO_IT = 0.7  # With less, the model itself could not clearly get most of 30 answers right.
MOST = 0.5
NAMES = {
    "model": "the model itself",
    "true states": "the true states",
    "tpr": "the TPR",
    "own tokens": "the TPR at the words' own tokens",
    "own word": "own word",
    "neighbour": "own word and neighbour",
    "clause": "the words of its clause",
    "word order": "word order",
    "pair table": "a pair table",
    "no edit": "no edit",
}
PLANTED = {
    Summariser: "a model that answers from one TPR of its whole input",
    Tagger: "a model whose every word holds its own role",
    PairTable: "a model with an unrelated vector for each word in each role",
    OrderReader: "a model that ignores its roles and answers from word order",
    PositionReader: "a model that reads positions and has no roles",
    Memoriser: "a model with a random code for each input",
}


@dataclass(frozen=True, kw_only=True)
class Comparison:
    arm: str
    kind: str = "greater"  # A method of `evidence`
    against: str | None = None  # Another arm, if not the bar of most contexts
    margin: float = 0.0
    why: str = "it must be so in most contexts."
    ideal: str = "true states"
    true_of: type  # A planted model that must pass
    false_of: type  # One that must fail
    also_passes: tuple[type, ...] = ()  # As the claim's scope admits
    most: int = FOR_THE_REST
    edit: str | None = None
    withheld: bool = False

    def right(self, subject, arm):
        return subject.right(arm, self.edit, withheld=self.withheld, most=self.most)

    def rival(self, subject):
        return self.right(subject, self.against) if self.against else MOST

    def is_met(self, subject):
        """On the mean, be it significant or not."""
        gain = (self.right(subject, self.arm) - self.rival(subject)).mean()
        met = {"greater": gain > self.margin, "no_worse": gain > -self.margin, "less": gain < 0}
        return bool(met[self.kind])

    def weigh(self, evidence, subject, ideal=None):
        getattr(evidence, self.kind)(
            self.right(subject, self.arm),
            self.rival(subject),
            self.margin,
            ideal=ideal,
            over="items",
            bounds=(0, 1),
            lower_is_better=False if self.kind == "no_worse" else None,
            unit="context",
            scale="the share of answers right",
            names=[NAMES[arm] for arm in (self.arm, self.against) if arm],
            why=self.why,
        )


def can_do_it(evidence, lab, task):
    evidence.covers(f"the language model {lab.name}")
    own = lab.subject(task).right("model", most=FOR_SUBSTITUTION).mean()
    why = f"the model ({lab.name}) must be able to do the task, with over {CAN_DO_IT} right"
    evidence.require(bool(own > CAN_DO_IT), why, values=own, bar=CAN_DO_IT)
    return own > CAN_DO_IT


def weigh(evidence, lab, task, test):
    subject = lab.subject(task)
    # Where a rival does as well as the true states, the claim is false: no ideal excuses that.
    rival_is_enough = test.against and not replace(test, arm=test.ideal).is_met(subject)
    test.weigh(evidence, subject, None if rival_is_enough else test.right(subject, test.ideal))

    why = f"on these inputs, the test must pass for {PLANTED[test.true_of]}"
    evidence.require(test.is_met(lab.planted(test.true_of, task)), why)
    if test.edit:
        unedited = test.right(subject, "no edit").mean()
        why = "with no edit, the model must give under 0.1 of the edited inputs' answers"
        evidence.require(bool(unedited < 0.1), why, values=unedited, bar=0.1)
    for kind in (test.false_of, *test.also_passes):
        impostor = evidence.impostor(PLANTED[kind], admitted=kind in test.also_passes)
        test.weigh(impostor, lab.planted(kind, task))


def show(evidence, lab, task, test, title, arms):
    row = {NAMES[arm]: test.right(lab.subject(task), arm).mean() for arm in arms}
    evidence.heatmap(title, {task: row})
