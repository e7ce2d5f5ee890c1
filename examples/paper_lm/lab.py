"""The six tasks on one model, and on the planted models beside it."""

from dataclasses import replace

from planted import CUE
from tasks import TASKS

import discover

DEFAULT_MODEL = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
HELD_OUT = 1 / 6


class Lab:
    """It holds the states of one task at a time."""

    def __init__(self, model, seed):
        """`model` is a name, a folder, or the class of a planted model."""
        self.model, self.seed = model, seed
        self.name = model if isinstance(model, str) else model.__name__
        self._task, self._subject, self._planted = None, None, {}

    def subject(self, task):
        if not isinstance(self.model, str):
            return self.planted(self.model, task)
        if task != self._task:
            rows, ask = TASKS[task].rows(self.seed), TASKS[task].ask
            if self._subject:
                self._subject = self._subject.with_rows(rows, ask=ask)
            else:
                self._subject = discover.Interventions(
                    self.model, rows, ask=ask, held_out=HELD_OUT, seed=self.seed, cache=True
                )
            self._task, self._planted = task, {}
        return self._subject

    def planted(self, kind, task):
        """It gets the same inputs, and needs no worked examples."""
        if (kind, task) not in self._planted:
            its_task = replace(TASKS[task], is_prompted=False, cue=f" {CUE}")
            model = kind(its_task, its_task.inputs(self.seed))
            self._planted[kind, task] = discover.Interventions(
                model,
                its_task.rows(self.seed),
                tokenizer=model.tokenizer,
                ask=its_task.ask,
                held_out=HELD_OUT,
                seed=self.seed,
            )
        return self._planted[kind, task]
