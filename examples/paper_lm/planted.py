"""Models that do any of the tasks without a fault, each from states of a known structure.

They have two blocks. The first parses the input, and writes what each of its tokens knows. The
second reads those states alone, and says the answer. `discover` runs them as it runs any model.
"""

import re
import zlib
from functools import cache

import numpy as np
import torch

from discover.study.experiments.model_shell import TwoBlocks, WordTokenizer

CUE = "→"
TOKEN = re.compile(r"-?\w+|\S")
DIM = 16
CLEAR = 0.9  # The cosine at which a vector is read as a word. A blend of two is read as none.


@cache
def drawn(*name, size=DIM):
    """Give a unit vector that is unrelated to that of any other name."""
    vector = np.random.default_rng(zlib.crc32(repr(name).encode())).standard_normal(size)
    return vector / np.linalg.norm(vector)


def row_by_row(function):
    return lambda hidden: torch.tensor(np.array([function(row) for row in hidden.numpy()])).float()


class Planted(TwoBlocks):
    """A state is its token's id, and then what `write` gives. `read` turns those into roles."""

    def __init__(self, task, inputs):
        self.task = task
        texts = [text for roles in inputs for text in (task.text(roles), task.answer(roles))]
        words = dict.fromkeys(word for text in (CUE, *texts) for word in TOKEN.findall(text))
        self.tokenizer = WordTokenizer(["?", *words], TOKEN.pattern)
        self.fillers = {}  # By role
        for role, word in (pair for roles in inputs for pair in roles.items()):
            self.fillers.setdefault(role, {})[word] = None
        self.roles = list(self.fillers)
        self.orders = {frozenset(roles): list(roles) for roles in inputs}
        self.forms = dict.fromkeys(map(self._form, inputs))
        self.size = len(self.tokenizer.words)
        width = self.size + self.write(inputs[0]).shape[1]
        functions = self._store, self._say, lambda hidden: hidden[:, : self.size]
        super().__init__(torch.eye(self.size, width), *map(row_by_row, functions))

    def _form(self, roles):
        """For each token: its role, or else None and the token itself."""
        left, form = list(roles.items()), []
        for token in TOKEN.findall(self.task.text(roles)):
            form.append((left.pop(0)[0], None) if left and left[0][1] == token else (None, token))
        return tuple(form)

    def parse(self, words):
        """Give the positions of the roles."""
        for form in (form for form in self.forms if len(form) == len(words)):
            pairs = zip(form, words, strict=True)
            if all(word in self.fillers.get(role, [token]) for (role, token), word in pairs):
                return {role: position for position, (role, _) in enumerate(form) if role}
        return {}

    def _input(self, hidden):
        words = [self.tokenizer.words[i] for i in hidden[:, : self.size].argmax(1)]
        return words[: words.index(CUE)] if CUE in words else words

    def _store(self, hidden):
        words, states = self._input(hidden), hidden.copy()
        if positions := self.parse(words):
            roles = {role: words[position] for role, position in positions.items()}
            states[list(positions.values()), self.size :] = self.write(roles)
        return states

    def _say(self, hidden):
        words, said = self._input(hidden), np.zeros_like(hidden)
        is_asked = len(hidden) > len(words)
        roles = self.read(hidden[: len(words), self.size :], words) if is_asked else {}
        order = self.orders.get(frozenset(roles))
        if order and all(roles.values()):
            answer = self.task.answer({role: roles[role] for role in order}) or ""
            ids = self.tokenizer(answer)["input_ids"][: len(said) - len(words)]
            said[len(words) + np.arange(len(ids)), ids] = 1
        said[:, 0] = 0.5
        return said

    def vector(self, word, role):
        return drawn(word)

    def word(self, vector, role):
        likeness = {word: self.vector(word, role) @ vector for word in self.fillers[role]}
        best = max(likeness, key=likeness.get)
        return best if likeness[best] > CLEAR * max(np.linalg.norm(vector), 0.5) else None

    def tags(self, roles):
        return np.eye(len(self.roles))[[self.roles.index(role) for role in roles]]


class Tagger(Planted):
    """Each word's token has that word and its role, and knows nothing of any other."""

    def write(self, roles):
        return np.c_[[self.vector(word, role) for role, word in roles.items()], self.tags(roles)]

    def read(self, states, words):
        tags = states[:, DIM:]
        tagged = {self.roles[tag.argmax()]: n for n, tag in enumerate(tags) if tag.max() > CLEAR}
        return {role: self.word(states[n, :DIM], role) for role, n in tagged.items()}


class PairTable(Tagger):
    """A word's vector in one role owes nothing to its vector in another."""

    def vector(self, word, role):
        return drawn(word, role)


class Summariser(Planted):
    """Each word's token is a TPR of the words so far. It answers from the fullest alone."""

    def write(self, roles):
        fillers = np.array([drawn(word) for word in roles.values()])
        return np.einsum("wr,wf->wrf", self.tags(roles), fillers).reshape(len(roles), -1).cumsum(0)

    def read(self, states, words):
        fullest = max(states, key=np.linalg.norm)
        slots = zip(self.roles, fullest.reshape(-1, DIM), strict=True)
        return {role: self.word(slot, role) for role, slot in slots if np.linalg.norm(slot) > 0.5}


class OrderReader(Tagger):
    """Its states have the roles too, but it parses the words again, as they stand."""

    def read(self, states, words):
        return {role: words[position] for role, position in self.parse(words).items()}


class PositionReader(Planted):
    """Each token holds its position, and no role. It parses the words in the order of those."""

    def _store(self, hidden):
        states = hidden.copy()
        states[:, self.size] = np.arange(len(hidden))
        return states

    def write(self, roles):
        return np.zeros((len(roles), 1))

    def read(self, states, words):
        words = [words[n] for n in states[:, 0].argsort()]
        return {role: words[position] for role, position in self.parse(words).items()}


class Memoriser(Tagger):
    """Its states are locked by a random key for the whole input, which is stored beside them."""

    def write(self, roles):
        states = super().write(roles)
        key = np.sign(drawn(*roles.items(), size=states.shape[1]))
        return np.c_[states * key, np.tile(key, (len(states), 1))]

    def read(self, states, words):
        locked, key = np.hsplit(states, 2)
        return super().read(locked * np.sign(key), words)
