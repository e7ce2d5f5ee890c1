"""A language model at its full stop, as a subject. A linear readout stands in for a decoder."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from sklearn.linear_model import RidgeCV

from discover.notebook.templates import Template
from discover.subjects.language_model import LanguageModel
from discover.subjects.subject import Row
from discover.tpr.inputs import Array

RIDGES = (1e-3, 1e-1, 1e1, 1e2, 1e3)


class Readout:
    """Ridge regression onto the one-hot word of each slot."""

    def __init__(self, rows: Sequence[Row], states: Array) -> None:
        words = np.array([row.symbols for row in rows])
        self._words = np.unique(words)
        wanted = (words[:, :, None] == self._words).reshape(len(rows), -1)
        self._ridge = RidgeCV(RIDGES).fit(states, wanted.astype(float))

    def is_right(self, states: Array, rows: Sequence[Row]) -> Array:
        """For each row, whether every slot is."""
        scores = self._ridge.predict(states).reshape(len(states), -1, len(self._words))
        read = self._words[scores.argmax(2)]
        return np.asarray((read == [row.symbols for row in rows]).all(1), dtype=float)


@dataclass(frozen=True)
class FullStop:
    """The one site is halfway up the model. What is put there is read out at `read_at`.

    States are standardised, or a few huge dimensions would be all that any fit saw.
    """

    model: LanguageModel
    template: Template
    mean: Array  # (layers, 1, width)
    scale: Array
    readouts: dict[int, Readout]  # By layer, from the site to three quarters up
    read_at: int
    _runs: dict[bytes, Array] = field(default_factory=dict)

    @classmethod
    def of(cls, model: LanguageModel, template: Template, rows: Sequence[Row]) -> "FullStop":
        """The readouts and the scale come from these rows, which nothing else may use."""
        site, top = len(model.blocks) // 2, 3 * len(model.blocks) // 4
        raw = model.states(template.sentences(rows), depth=top).astype(float)
        mean = raw.mean(1, keepdims=True)
        scale = raw.std(1, keepdims=True) + 1e-8
        states = (raw - mean) / scale
        readouts = {layer: Readout(rows, states[layer]) for layer in range(site, top + 1)}
        return cls(model, template, mean, scale, readouts, read_at=site)

    @property
    def site(self) -> int:
        return min(self.readouts)

    def states(self, rows: Sequence[Row]) -> Array:
        raw = self.model.states(self.template.sentences(rows), depth=self.site)[self.site]
        return np.asarray((raw - self.mean[self.site]) / self.scale[self.site])

    def states_to_patch(self, rows: Sequence[Row]) -> Array:
        """As `states`, from a run that goes on to the top and is kept: it is the unpatched one."""
        sentences = self.template.sentences(rows)
        raw = self.model.states(sentences, depth=max(self.readouts))
        layers = (raw - self.mean) / self.scale
        self._runs[_key(layers[self.site], sentences)] = layers
        return np.asarray(layers[self.site])

    def answers(self, rows: Sequence[Row]) -> list[object]:
        return [row.symbols for row in rows]

    def run(self, states: Array, inputs: Sequence[Row], wanted: Sequence[Row]) -> Array:
        if self.read_at != self.site:
            states = self._run_on(states, inputs)[self.read_at]
        return self.readouts[self.read_at].is_right(states, wanted)

    def _run_on(self, states: Array, inputs: Sequence[Row]) -> Array:
        """Every layer's states. They are kept, as several layers are read from one run."""
        sentences = self.template.sentences(inputs)
        key = _key(states, sentences)
        if key not in self._runs:
            edit = self.site, states * self.scale[self.site] + self.mean[self.site]
            raw = self.model.states(sentences, depth=max(self.readouts), edit=edit)
            self._runs[key] = (raw - self.mean) / self.scale
        return self._runs[key]


def _key(states: Array, sentences: list[str]) -> bytes:
    return states.tobytes() + "\n".join(sentences).encode()
