"""The audit's causal tests of a language model, on one seed's words and contexts."""

from dataclasses import dataclass

import numpy as np

from discover.lm.contexts import locators_of, prompts_of
from discover.lm.edits import NamedEdit
from discover.lm.experiment import Experiment
from discover.lm.model.language_model import LanguageModel
from discover.lm.task import Task
from discover.lm.trial import Arms
from discover.readers.sentences import sentences_of
from discover.readers.text import Reading
from discover.study.experiments.language_cases import LanguageCase
from discover.tpr.inputs import Array

SUBSTITUTION, WITHHELD_PAIRS = "substitution", "withheld pairs"


@dataclass(frozen=True)
class InContext:
    task: Task
    tokens: int  # Of the context, after the worked examples
    tests: dict[str, Arms]  # Means over the contexts
    ladder: dict[str, Array]


def experiment_of(
    model: LanguageModel, seed: int, case: LanguageCase, is_mapped: bool = False
) -> Experiment:
    rows = case.draw(model.tokenizer, np.random.default_rng([seed, 2]))
    sentences = sentences_of(dict(enumerate(rows, start=1)), "the case", Reading())
    prompts = prompts_of(sentences, locators_of(sentences))
    fit, test = prompts[: case.fit_rows], prompts[case.fit_rows :]
    return Experiment(model, fit, test, (seed,), is_mapped=is_mapped)


def in_context(model: LanguageModel, seed: int, case: LanguageCase) -> InContext:
    experiment = experiment_of(model, seed, case)
    trial = experiment.new_words() if case.withholds == "words" else experiment.seen
    tests = {SUBSTITUTION: trial.substitution}
    for edit in case.edits:
        named = NamedEdit.parse(edit, experiment.classes)
        tests[edit] = trial.surgery(experiment.edits(trial, named), with_no_edit=False)
    if case.withholds == "pairs":
        tests[WITHHELD_PAIRS] = experiment.new_pairs().substitution
    ladder = trial.ladder(classes={}) if case.has_a_ladder else {}
    return InContext(
        Task.of(experiment.prompts),
        len(experiment.subject.sites.numbers),
        {name: arms.means() for name, arms in tests.items()},
        {name: scores.mean(0) for name, scores in ladder.items()},
    )
