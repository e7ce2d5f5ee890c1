"""Each method gives the edits that it can make of some contexts, one for each of its settings."""

import time
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain

import numpy as np
import torch

import discover
from benchmarks.rivals import das
from benchmarks.rivals.runs import Runner, Sites

STRENGTHS = (1, 1.5, 2)
ROWS, FRAMES = 100, 8  # The TPR's, and those that a word's mean is taken over


@dataclass
class Edits:
    """Contexts before and after their edit, and sources that share only the edited words."""

    runner: Runner
    before: list
    after: list
    sources: list

    @classmethod
    def drawn(cls, runner, word_for, count):
        return cls(runner, *zip(*(runner.task.drawn(word_for) for _ in range(count)), strict=True))

    @cached_property
    def read(self):
        return self.runner.read(self.before, self.after)

    @cached_property
    def source_states(self):
        return self.runner.states(self.sources)

    def held(self, sites, change):
        """Hold the sites at their own states plus the change, as `steer` does."""
        return lambda rows, n, _: sites.of(self.read.states, n)[rows] + sites.of(change, n)[rows]


class Additive:
    """A method that adds a vector for the new word, and takes away one for the old."""

    def settings(self, _sites):
        return STRENGTHS

    def edit(self, edits, sites, strength):
        both = list(zip(edits.before, edits.after, strict=True))
        roles = edits.runner.task.edited
        change = sum(self.moves(role, [(a[role], b[role]) for a, b in both]) for role in roles)
        return edits.held(sites, strength * change)


class Tpr(Additive):
    def __init__(self, subject, runner, pools, word_for, words, seed):
        task, model, tokenizer = runner.task, subject.model, subject.tokenizer
        drawn = Edits.drawn(runner, word_for, ROWS).before
        rows = [{"sentence": task.sentence(roles), "roles": roles} for roles in drawn]
        given = {role: pools[role[:-1]] for role in task.roles}
        started = time.process_time()
        self.tpr = discover.fit_lm(model, rows, tokenizer=tokenizer, words=given, seed=seed)
        self.seconds = time.process_time() - started
        vectors = torch.tensor(self.tpr.word_vectors(model, tokenizer, words))
        self._vectors, self._tokens = dict(zip(words, vectors, strict=True)), len(runner.context)
        maps = self.tpr.role_maps(tokenizer, *rows[0].values()).items()
        self._maps = {(at - len(runner.ids(task.examples)), role): its for (at, role), its in maps}

    def moves(self, role, pairs):
        moved = torch.stack([self._vectors[new] - self._vectors[old] for old, new in pairs]).numpy()
        its = {at: moved @ maps for (at, of), maps in self._maps.items() if of == role}
        nothing = 0 * next(iter(its.values()))
        by_token = np.stack([its.get(at, nothing) for at in range(self._tokens)])
        return torch.tensor(by_token).permute(2, 0, 1, 3)

    @torch.no_grad()
    def check_against_steer(self, subject, edits, sites):
        """The batched edit must give what a user gets from `steer`, on the plain prompt."""
        runner, before, after = edits.runner, edits.before[0], edits.after[0]
        task, edit, rows = runner.task, self.edit(edits, sites, 1), torch.tensor([0])
        batched = runner.logits(edits.read, rows, sites, lambda *at: edit(rows, *at))[0, 0]
        answer = f" {{{task.following[0]}}}"
        asked = next(its for its in task.questions if answer in its).partition(answer)[0]
        sentence = task.sentence(before)
        with self.tpr.steer(subject.model, subject.tokenizer, sentence, before, task.edit(after)):
            said = subject.model(torch.tensor([runner.ids(sentence + asked.format(**after))]))
        torch.testing.assert_close(batched, said.logits[0, -1], atol=0.05, rtol=0)


class Means(Additive):
    """A word's mean is over the same few contexts as every other's. So it reads new words too."""

    def __init__(self, runner, word_for, words):
        frames, started = Edits.drawn(runner, word_for, FRAMES).before, time.process_time()
        self._means = {
            (role, word): runner.states([frame | {role: word} for frame in frames]).mean(0)
            for role in runner.task.edited
            for word in words
        }
        self.seconds = time.process_time() - started

    def moves(self, role, pairs):
        return torch.stack([self._means[role, new] - self._means[role, old] for old, new in pairs])


@dataclass
class Das:
    """Each context is also its source's source, so one reading of it serves twice."""

    edits: Edits
    recipes: dict  # By the sites
    seed: int
    seconds: dict = field(default_factory=dict)  # By the sites and the recipe
    _trained: dict = field(default_factory=dict)

    def __post_init__(self):
        runner, before, sources = self.edits.runner, self.edits.before, self.edits.sources
        both = zip(sources, before, strict=True)
        back = [its | {role: old[role] for role in runner.task.edited} for its, old in both]
        started = time.process_time()
        self._read = runner.read([*before, *sources], [*chain(self.edits.after, back)])
        self.seconds_to_read = time.process_time() - started

    def settings(self, sites):
        return self.recipes[sites]

    def _training(self, sites, recipe):
        read, count = self._read, len(self._read.answers)
        subspaces = das.Subspaces(sites, read.states.shape[3], recipe.rank, self.seed)

        def logits(rows):
            def edit(layer, states):
                sources = sites.of(read.states, layer)[(rows + count // 2) % count]
                return subspaces(layer, states, sources)

            return self.edits.runner.logits(read, rows, sites, edit)

        return subspaces, das.steps(subspaces, logits, read.answers, recipe, self.seed)

    def edit(self, edits, sites, recipe):
        if (sites, recipe) not in self._trained:
            started = time.process_time()
            self._trained[sites, recipe], steps = self._training(sites, recipe)
            list(steps)
            self.seconds[sites, recipe] = time.process_time() - started
        subspaces, sources = self._trained[sites, recipe], edits.source_states
        return lambda rows, n, states: subspaces(n, states, sites.of(sources, n)[rows])

    def seconds_at(self, token, layer, recipe):
        """Time one step at a site, and multiply. Every step costs the same."""
        _, steps = self._training(Sites(range(token, token + 1), range(layer, layer + 1)), recipe)
        started = time.process_time()
        next(steps)
        return recipe.steps * (time.process_time() - started)


class EditedText:
    """The states that the edited context really has, which is what an edit stands in for."""

    def settings(self, _sites):
        return [""]

    def edit(self, edits, sites, _setting):
        states = edits.runner.states(edits.after)
        return lambda rows, layer, _: sites.of(states, layer)[rows]


class NoEdit(EditedText):
    def edit(self, _edits, _sites, _setting):
        return lambda _rows, _layer, states: states
