"""The replication's sentences, and their states: a model's at the full stop, or synthetic ones."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch

from discover.auditor.splitting import shuffled
from discover.lm.model.continuation import Continuation
from discover.lm.model.language_model import LanguageModel
from discover.runs.arrays import Array
from discover.study.experiments.people import PEOPLE, VERBS

Sentence = tuple[str, str, str]  # Its subject, verb and object
WORDS = {word: number for number, word in enumerate([*PEOPLE, *VERBS])}
LAYER = 7  # What the block numbered 6 puts out
BATCH = 256
WIDTH = 256
NOISE = 0.1  # Of a synthetic state's variance. A pair table leaves about as much of GPT-2's.


@dataclass(frozen=True)
class FullStop:
    """A model's state at the end of "The doctor helped the lawyer."."""

    model: LanguageModel

    def states(self, sentences: Sequence[Sentence], rng: np.random.Generator) -> Array:
        texts = [f"The {subject} {verb} the {other}." for subject, verb, other in sentences]
        ids = torch.tensor(self.model.tokenizer(texts)["input_ids"])
        # Every sentence begins with the same token, and no block above the site is run.
        route = Continuation.checked(self.model, ids[0, :1].tolist(), ids[0, 1:].tolist())
        batches = (route.states(part, LAYER + 1)[:, -1, LAYER] for part in ids[:, 1:].split(BATCH))
        return np.concatenate([batch.numpy() for batch in batches]).astype(float)


@dataclass(frozen=True)
class SyntheticStates:
    """States that add up a vector for each word in its role, and some noise."""

    filler_dim: int | None = None  # Of an exact TPR. With None, the pairs are unrelated.

    def states(self, sentences: Sequence[Sentence], rng: np.random.Generator) -> Array:
        table = rng.normal(size=(3, len(WORDS), WIDTH))
        if dim := self.filler_dim:
            fillers = rng.normal(size=(len(WORDS), dim)) / dim**0.5
            table = fillers @ rng.normal(size=(3, dim, WIDTH))
        words = np.array([[WORDS[word] for word in sentence] for sentence in sentences])
        signal = table[np.arange(3), words].sum(1)
        noise = rng.normal(size=signal.shape) * (signal.var(0).mean() * NOISE / (1 - NOISE)) ** 0.5
        return np.asarray(signal + noise)


EXACT_TPR = SyntheticStates(filler_dim=32)  # The replication fits as many dimensions.
PAIR_TABLE = SyntheticStates()


def sentences_of(nouns: int, count: int, rng: np.random.Generator) -> list[Sentence]:
    """No two are alike, and nobody acts on their own kind."""
    people, found = shuffled(PEOPLE, rng)[:nouns], dict[Sentence, None]()
    while len(found) < count:
        subject, other = rng.choice(nouns, 2, replace=False)
        found[people[subject], VERBS[rng.integers(len(VERBS))], people[other]] = None
    return list(found)


def standardised(states: Array) -> Array:
    return np.asarray((states - states.mean(0)) / states.std(0))
