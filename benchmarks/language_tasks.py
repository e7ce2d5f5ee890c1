"""The rows on which language models are timed."""

import numpy as np

from discover.lm.contexts import prompts_of
from discover.lm.experiment import Experiment
from discover.lm.rows import Readout, Rows
from discover.study.experiments.language_tasks import (
    CITIES,
    ITEMS,
    NAMES,
    PLACES,
    THINGS,
    LanguageTask,
)

# Without the worked examples, GPT-2 picks the right one of the two cities 55% of the time.
HOMES = LanguageTask(
    "Facts: Carl lives in Leeds. Nina lives in Lyon. Carl lives in Leeds.\n"
    "Facts: Ruth lives in Naples. Ivan lives in Perth. Ivan lives in Perth.\n"
    "Facts: {name1} lives in {city1}. {name2} lives in {city2}.",
    {("name1", "name2"): NAMES, ("city1", "city2"): CITIES},
    {" {name1} lives in": " {city1}", " {name2} lives in": " {city2}"},
)
LIST = LanguageTask(
    "In: apple house train music\nOut: apple house train music\n"
    f"In: snow chair dog letter\nOut: snow chair dog letter\nIn:{ITEMS}\n",
    {PLACES: THINGS},
    {"Out:": ITEMS},
)


def experiment_of(model, task, fit_rows, test_rows, is_mapped=False):
    drawn = task.rows(fit_rows + test_rows, 16, np.random.default_rng([1000, 2]))
    rows = Rows.read(drawn, Readout())
    prompts = prompts_of(rows.sentences, rows.locators)
    return Experiment(model, prompts[:fit_rows], prompts[fit_rows:], 1000, is_mapped=is_mapped)
