"""A public replication's test of withheld pairs, from its pre-registration: see docs/dispute.md."""

from dataclasses import dataclass

import numpy as np
import torch
from full_stop import WORDS, sentences_of, standardised
from torch import nn

import discover
from discover.auditor.analyses.holdout import generator
from discover.study.gathering import gathered

THEIRS, COMPLETED = "the replication's fit", "the completed fit"
WITHHELD = 0.25  # Of the pairs of a noun and a role
FOR_THE_DECODER, FOR_THE_FIT = 0.33, 0.42  # Of the sentences. The rest are scored.
FILLER_DIM = 32


@dataclass(frozen=True)
class Protocol:
    nouns: int
    withholds_both_roles: bool  # Whether a noun may lose both, and so never be fitted at all
    sentences: int = 16_000
    epochs: int = 20  # Of the decoder, which then reads 0.94 or more from real states
    steps: int = 3000  # Of the replication's fit


AS_WRITTEN = Protocol(40, withholds_both_roles=True)
MENDED = Protocol(160, withholds_both_roles=False)


@dataclass(frozen=True)
class Read:
    """The shares of sentences that the decoder says rightly."""

    none_withheld: float
    one_withheld: float
    two_withheld: float
    real_states: float  # Of the sentences with two withheld pairs


class Unpacker(nn.Module):
    """A Transformer that reads one state, and then says the sentence's three words in turn."""

    def __init__(self, inputs, width=128):
        super().__init__()
        self.state, self.word = nn.Linear(inputs, width), nn.Embedding(len(WORDS), width)
        self.place = nn.Parameter(torch.randn(3, width))
        block = nn.TransformerEncoderLayer(
            width, 4, 4 * width, 0, batch_first=True, norm_first=True
        )
        self.blocks = nn.TransformerEncoder(block, 2, enable_nested_tensor=False)
        self.head = nn.Linear(width, len(WORDS))

    def forward(self, states, words):
        hidden = torch.cat([self.state(states)[:, None], self.word(words[:, :-1])], 1) + self.place
        return self.head(self.blocks(hidden, nn.Transformer.generate_square_subsequent_mask(3)))

    @torch.no_grad()
    def reads(self, words, states):
        """Greedy decoding is right just where each word is, given the right ones before it."""
        said = self(torch.as_tensor(states, dtype=torch.float32), words).argmax(2)
        return (said == words).all(1).float().mean().item()


def trained_decoder(words, states, epochs):
    with torch.random.fork_rng():
        torch.manual_seed(0)
        decoder = Unpacker(states.shape[1])
        optimiser = torch.optim.AdamW(decoder.parameters(), lr=1e-3)
        for _ in range(epochs):
            for rows in torch.randperm(len(states)).split(128):
                optimiser.zero_grad()
                logits = decoder(states[rows], words[rows])
                nn.functional.cross_entropy(logits.mT, words[rows]).backward()
                optimiser.step()
    return decoder


def pairs_of(words):
    """Number each word in its role."""
    return 3 * words + torch.arange(3)


def fitted_as_they_do(words, states, steps, rng):
    """Give an encoder: free fillers of 32 dimensions, by Adam on all rows, with no penalty."""

    def drawn(*shape, size):
        return torch.tensor(size * rng.normal(size=shape), dtype=torch.float32, requires_grad=True)

    fillers, roles = drawn(len(WORDS), FILLER_DIM, size=0.3), drawn(3, 3, size=0.3)
    weights = drawn(3 * FILLER_DIM + 1, states.shape[1], size=(9 * FILLER_DIM) ** -0.5)

    def bindings(pairs):
        bound = fillers[pairs // 3, :, None] * roles[pairs % 3, None, :]
        return nn.functional.pad(bound.flatten(-2), (0, 1), value=1 / 3)  # Three make the bias.

    # The rows count only through these sums, which give the same gradient in far less time.
    pairs, numbers = pairs_of(words).unique(return_inverse=True)
    counts = torch.zeros(len(words), len(pairs)).scatter_(1, numbers, 1)
    together, with_states = counts.T @ counts, counts.T @ states
    optimiser = torch.optim.Adam([fillers, roles, weights], lr=3e-3)
    for _ in range(steps):
        optimiser.zero_grad()
        table = bindings(pairs) @ weights
        ((table * (together @ table - 2 * with_states)).sum() / states.numel()).backward()
        optimiser.step()
    return lambda words: (bindings(pairs_of(words)).sum(1) @ weights).detach()


def completed(words, states, steps, rng):
    tpr = discover.fit(words.tolist(), states.numpy(), "left-to-right", complete=True)
    return lambda words: tpr.encode(words.tolist(), unseen="skip")


FITS = {THEIRS: fitted_as_they_do, COMPLETED: completed}


class Replication:
    """One subject's sentences, states and decoder. A seed draws the withheld pairs and the fit."""

    def __init__(self, subject, protocol):
        rng = generator((protocol.nouns,), "replication")
        sentences = sentences_of(protocol.nouns, protocol.sentences, rng)
        states = torch.tensor(standardised(subject.states(sentences, rng)), dtype=torch.float32)
        words = torch.tensor([[WORDS[word] for word in sentence] for sentence in sentences])
        ends = [round(share * len(words)) for share in np.cumsum([FOR_THE_DECODER, FOR_THE_FIT])]
        to_decode, self.fit, self.test = zip(
            words.tensor_split(ends), states.tensor_split(ends), strict=True
        )
        self.decoder = trained_decoder(*to_decode, protocol.epochs)
        self.nouns, self.protocol = words[:, ::2].unique(), protocol

    def withheld(self, rng):
        pairs = pairs_of(self.nouns[:, None])[:, ::2]  # As the subject, and as the object
        count = round(WITHHELD * pairs.numel())
        if not self.protocol.withholds_both_roles:
            pairs = pairs[range(len(pairs)), rng.integers(2, size=len(pairs))]
        return pairs.flatten()[rng.choice(pairs.numel(), count, replace=False)]

    def read(self, fit, seed):
        rng = generator((seed,), "withheld pairs")
        withheld = self.withheld(rng)

        def having(count, words, states):
            chosen = torch.isin(pairs_of(words), withheld).sum(1) == count
            return words[chosen], states[chosen]

        encode = FITS[fit](*having(0, *self.fit), self.protocol.steps, rng)
        tests = [having(count, *self.test) for count in range(3)]
        from_the_tpr = (self.decoder.reads(words, encode(words)) for words, _ in tests)
        return Read(*from_the_tpr, real_states=self.decoder.reads(*tests[2]))


def read_by_seed(subject, protocol, fit, seeds):
    replication = Replication(subject, protocol)
    return gathered([replication.read(fit, seed) for seed in seeds])
