"""`discover.Interventions`: the trials of `audit_lm`, one arm at a time, for a user's claims."""

import copy
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np

from discover.auditor.splitting import distinct
from discover.auditor.subjects import Row
from discover.lm.contexts import prompts_of
from discover.lm.edits import NamedEdit
from discover.lm.experiment import Experiment, split_contexts
from discover.lm.model.borrowing import borrowed
from discover.lm.model.every_site import RIGHT
from discover.lm.model.language_model import LanguageModel, opened
from discover.lm.rows import GivenRows, Readout, Rows
from discover.lm.trial import IDEAL, NOISE, Trial
from discover.readers.questions import Question, questions_of
from discover.runs.arrays import Array
from discover.runs.cache import Cache, Key
from discover.runs.keys import our_code
from discover.runs.progress import progress

GivenAsk = Callable[[dict[str, str]], list[Mapping[str, Any]] | None]


class Interventions:
    """Replace or edit the states of a causal language model's context, and score its answers.

    No state is computed until `right` needs it. Those of a model that you loaded are not kept.

    Args:
        model, rows, tokenizer: as for `audit_lm`. The rows need answers.
        ask: from an edited context's fillers by role, in the order of the text, to its
            "questions", or to None if it has none. Without it, the rows must show the answers.
        held_out: the share of the contexts that the fit never sees.
        seed: draws those, the replacements and the withheld pairs.
        cache: keep scores on disk, so that an interrupted run resumes.
    """

    def __init__(
        self,
        model: Any,
        rows: GivenRows,
        *,
        tokenizer: Any = None,
        ask: GivenAsk | None = None,
        held_out: float = 0.25,
        seed: int = 0,
        cache: bool = False,
    ) -> None:
        self._is_the_callers = not isinstance(model, str | os.PathLike)
        if cache and (self._is_the_callers or tokenizer is not None):
            raise ValueError(
                "cache=True needs the model's name or folder, and no tokenizer=: "
                "a loaded one may have been changed"
            )
        if not 0 < held_out < 1:
            raise ValueError(f"held_out must be a share between 0 and 1, not {held_out!r}")
        self._held_out, self._seed, self._cache = held_out, seed, Cache() if cache else None
        checked = _checked(rows, ask)
        with opened(model, tokenizer, to_answer=True) as (loaded, _):
            self._take_rows(loaded, checked, ask)

    def with_rows(self, rows: GivenRows, *, ask: GivenAsk | None = None) -> "Interventions":
        """Give the same model, split and seed with other rows and their own `ask`."""
        other = copy.copy(self)
        with borrowed(self._experiment.model.model):
            other._take_rows(self._experiment.model, _checked(rows, ask), ask)
        return other

    def right(
        self,
        arm: str,
        edit: str | None = None,
        *,
        withheld: bool = False,
        most: int | None = None,
    ) -> Array:
        """Give the share of answers that are right, for each held-out context.

        Calls that differ only in `arm` have the same contexts, in the same order.

        Args:
            arm: what makes the states, such as "model", "tpr" or "word order".
            edit: such as "replace A" or "move A to B". Without one, all states are replaced.
            withheld: score on role-word pairs that the fit never saw.
            most: score no more contexts than this.
        """
        if most is not None and not (isinstance(most, Integral) and most >= 2):
            raise ValueError(f"most must be a whole number from 2 up, not {most!r}")
        if withheld and edit is not None:
            raise ValueError("withheld pairs are tested by substitution: leave out the edit")
        named = None if edit is None else NamedEdit.parse(edit, self._experiment.classes)
        with borrowed(self._experiment.model.model):
            if self._is_the_callers:  # It may have been changed, in ways that no probe would show.
                self._start()
            if (test := (named, withheld, most)) not in self._trials:
                self._trials[test] = self._first_contexts(*test)
            trial = self._trials[test]
            arms = [name for name in trial.arms if name not in (IDEAL, NOISE)]
            if arm not in arms:
                raise ValueError(f"this test has no arm {arm!r}, but {', '.join(map(repr, arms))}")
            label = ", ".join(filter(None, [edit, "withheld pairs" if withheld else "", arm]))
            if not self._cache:
                return self._right(trial, arm, label)
            key = self._key(trial, label)
            made = self._cache.results(
                [key], lambda _: [(key, self._right(trial, arm, label).tobytes())]
            )
            return np.frombuffer(made[key]).copy()

    def _take_rows(self, model: LanguageModel, rows: Rows, ask: GivenAsk | None) -> None:
        rows.refuse_unknown_words(model)
        prompts = prompts_of(rows.sentences, rows.locators)
        held_out = round(self._held_out * len(distinct(prompts)))
        fit, test = split_contexts(prompts, held_out, self._seed)
        self._anew = partial(Experiment, model, fit, test, self._seed, ask and partial(_asked, ask))
        self._start()

    def _start(self) -> None:
        self._experiment = self._anew()
        self._trials: dict[object, Trial] = {}

    def _first_contexts(self, edit: NamedEdit | None, withheld: bool, most: int | None) -> Trial:
        """Keep `most` of a trial's contexts, sorted so that those of one length share a batch."""
        trial = self._experiment.new_pairs(most) if withheld else self._experiment.trial(edit)
        holdout, rows = trial.holdout, trial.holdout.test.rows

        def length(row: Row) -> int:
            return len(trial.tpr.sites.context(row).ids)

        if edit:
            return replace(trial, edits=sorted(trial.edits[:most], key=lambda e: length(e.after)))
        # Word order is a baseline, so its fit too must have seen each word at its place.
        is_fair = self._experiment.tpr.but(hypothesis=None).knows(holdout.fit.rows, rows) | withheld
        numbers = sorted(np.flatnonzero(is_fair)[:most], key=lambda number: length(rows[number]))
        return replace(trial, holdout=holdout.scoring(holdout.test.view(numbers)))

    def _right(self, trial: Trial, arm: str, label: str) -> Array:
        with progress(label, unit="row") as bar:
            self._experiment.subject.progress = bar.update
            scores = trial.scores(arm)
        if arm in trial.baselines:  # A large model's fits would not all have room.
            trial.holdout.forget(trial.baselines[arm])
        return np.array(scores[:, RIGHT], float)

    def _key(self, trial: Trial, label: str) -> Key:
        experiment, model, sites = self._experiment, self._experiment.model, trial.tpr.sites
        tokens = [(one.ids, one.questions) for one in map(sites.context, experiment.prompts)]
        of_the_model = model.origin, model.model.config.to_json_string(), type(model.model)
        of_the_rows = experiment.prompts, experiment.fit_rows, sites.prefix, tokens
        of_the_trial = trial.holdout.test.rows, trial.edits, self._seed, label
        return Key("measurement", label, f"{of_the_model, of_the_rows, of_the_trial} {our_code()}")


def _checked(rows: GivenRows, ask: GivenAsk | None) -> Rows:
    checked = Rows.read(rows, Readout())
    if not checked.has_answers:
        raise ValueError('an intervention is scored by its answers: give the rows "questions"')
    if ask and any(sentence.answer is not None for sentence in checked.sentences):
        raise ValueError('with ask, each row must give "questions", and no plain "answer"')
    return checked


def _asked(ask: GivenAsk, fillers: dict[str, str]) -> Sequence[Question]:
    given = ask(fillers)
    if not isinstance(given, list | None):
        raise ValueError(f"ask must give a list of questions, or None; not {given!r:.60}")
    return questions_of(given or [])
