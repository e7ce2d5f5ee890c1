"""The causal tests of `audit_lm`, one arm at a time, for a user's own claims."""

import copy
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
import torch

from discover.auditor.analyses.holdout import generator
from discover.auditor.splitting import distinct, shuffled, split
from discover.auditor.subject import CannotTest, Row
from discover.lm.arms import Arms, edit_arms, substitution_arms
from discover.lm.contexts import prompts_of
from discover.lm.edits import NamedEdit
from discover.lm.experiment import FEWEST, Experiment
from discover.lm.given import GivenRows, opened, refuse_unknown_words, sentences_from
from discover.lm.model.every_site import RIGHT
from discover.lm.model.language_model import SAME, in_evaluation
from discover.lm.readout import Readout
from discover.lm.rows import Rows
from discover.lm.trial import Trial
from discover.readers.questions import Question, questions_of
from discover.readers.text import Reading
from discover.runs.cache import Cache, Key
from discover.runs.keys import our_code
from discover.runs.progress import progress
from discover.tpr.inputs import Array

GivenAsk = Callable[[dict[str, str]], list[Mapping[str, Any]] | None]


class Interventions:
    """Replace or edit the states of a causal language model's context, and score its answers.

    No state is computed until `right` needs it.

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
        checked = _checked(rows)
        with opened(model, tokenizer, to_answer=True) as (self._model, _):
            self._begin(checked, ask)

    def with_rows(self, rows: GivenRows, *, ask: GivenAsk | None = None) -> "Interventions":
        """Give the same model, split and seed with other rows and their own `ask`."""
        other = copy.copy(self)
        other._begin(_checked(rows), ask)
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
        with self._running():
            self._refuse_a_changed_model()
            if (test := (named, withheld, most)) not in self._tests:
                self._tests[test] = self._test(*test)
            arms, scored = self._tests[test]
            if arm not in arms:
                raise ValueError(f"this test has no arm {arm!r}, but {', '.join(map(repr, arms))}")
            if (test, arm) not in self._scores:
                label = ", ".join(
                    filter(None, [str(named or ""), "withheld pairs" * withheld, arm])
                )
                self._scores[test, arm] = self._kept(label, scored, arms[arm])
        return self._scores[test, arm].copy()

    def _begin(self, rows: Rows, ask: GivenAsk | None) -> None:
        def questions(fillers: dict[str, str]) -> Sequence[Question]:
            given = ask and ask(fillers)
            if not isinstance(given, list | None):
                raise ValueError(f"ask must give a list of questions, or None; not {given!r:.60}")
            return questions_of(given or [])

        if ask and any(sentence.answer is not None for sentence in rows.sentences):
            raise ValueError('with ask, each row must give "questions", and no plain "answer"')
        refuse_unknown_words(self._model, rows)
        with self._running():
            prompts = prompts_of(rows.sentences, rows.locators)
            count, rng = len(distinct(prompts)), generator((self._seed,), "contexts")
            held_out = round(self._held_out * count)
            if min(held_out, count - held_out) < FEWEST:
                raise ValueError(
                    f"{held_out} of {count} distinct contexts would be held out: "
                    f"{FEWEST} are needed to score, and as many to fit on"
                )
            test, fit = split(prompts, [held_out], rng)
            # Rows may come sorted, and `most` takes the first.
            self._experiment = Experiment(
                self._model, fit, shuffled(test, rng), (self._seed,), ask=ask and questions
            )
            self._logits_at_first = self._logits() if self._is_the_callers else None
        self._tests: dict[object, tuple[Arms, object]] = {}
        self._scores: dict[object, Array] = {}

    @torch.no_grad()
    def _logits(self) -> torch.Tensor:
        """Give the model's own, after the first context."""
        model, sites = self._model.model, self._experiment.subject.sites
        tokens = [*sites.prefix, *sites.context(self._experiment.prompts[0]).ids]
        ids = torch.tensor([tokens], device=next(model.parameters()).device)
        logits: torch.Tensor = model(input_ids=ids, attention_mask=torch.ones_like(ids)).logits
        return logits[0, -1].float().cpu()

    def _refuse_a_changed_model(self) -> None:
        """The states and scores that are kept would be another model's."""
        first = self._logits_at_first
        if first is not None and not (self._logits() - first).abs().max() <= SAME * first.std():
            raise ValueError(
                "the model's weights or hooks have changed since these Interventions were made: "
                "make new ones, or call with_rows"
            )

    @contextmanager
    def _running(self) -> Iterator[None]:
        try:
            with in_evaluation(self._model.model):
                yield
        except CannotTest as reason:
            raise ValueError(str(reason)) from None

    def _test(
        self, edit: NamedEdit | None, withheld: bool, most: int | None
    ) -> tuple[Arms, object]:
        """Give its arms, and the rows that they score. Those of one length share a batch."""
        experiment = self._experiment
        trial: Trial = experiment.new_pairs(most) if withheld else experiment.seen
        test = trial.holdout.test

        def length(row: Row) -> int:
            return len(experiment.subject.sites.context(row).ids)

        if edit is None:
            # Word order is a baseline, so its fit too must have seen each word at its place.
            by_order = experiment.tpr.but(hypothesis=None)
            is_fair = by_order.knows(trial.holdout.fit.rows, test.rows) | withheld
            numbers = sorted(np.flatnonzero(is_fair)[:most], key=lambda n: length(test.rows[n]))
            holdout = trial.holdout.scoring(test.view(numbers))
            return substitution_arms(replace(trial, holdout=holdout)), holdout.test.rows
        edits = experiment.edits(trial, edit)[:most]
        edits.sort(key=lambda one: length(one.after))
        return edit_arms(trial, edits), [(test.rows[number], after) for number, after in edits]

    def _kept(self, label: str, scored: object, score: Callable[[], Any]) -> Array:
        key = self._cache and self._key(label, scored)
        if self._cache and key and not self._cache.missing([key]):
            return np.frombuffer(self._cache.held[key])
        with progress(label, unit="row") as bar:
            self._experiment.subject.progress = bar.update
            found = np.array(score()[:, RIGHT], float)
        if self._cache and key:
            self._cache.put(key, found.tobytes())
        return found

    def _key(self, label: str, scored: object) -> Key:
        model, experiment = self._model, self._experiment
        layouts = map(experiment.subject.sites.context, experiment.prompts)
        tokens = [(layout.ids, layout.questions) for layout in layouts]
        of_the_model = model.origin, model.model.config.to_json_string()
        of_the_rows = experiment.prompts, experiment.fit_rows, experiment.subject.sites.prefix
        values = of_the_model, of_the_rows, tokens, scored, self._seed, label
        return Key("measurement", label, f"{values} {type(model.model)} {our_code()}")


def _checked(rows: GivenRows) -> Rows:
    reading = Reading()
    checked = Rows.of(sentences_from(rows, reading), Readout(), (), reading.notes)
    if not checked.has_answers:
        raise ValueError('an intervention is scored by its answers: give the rows "questions"')
    return checked
