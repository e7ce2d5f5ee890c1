"""Audit a language model: choose a layer apart from the test rows, then audit that layer."""

import time
from dataclasses import replace

import numpy as np

from discover.adapters.language_model import LanguageModel
from discover.adapters.sentences import Labelled
from discover.adapters.vectors import Vectors
from discover.auditing.audit import audit_networks
from discover.auditing.splitting import split
from discover.auditing.study import BAG, GIVEN, Study
from discover.experiments.controls import r2
from discover.falsify.evidence import Evidence
from discover.falsify.results import Results

SCHEMES = (GIVEN, BAG)


def _tokens(sentences: list[Labelled], token: int | str) -> int | list[str]:
    if isinstance(token, int):
        return token
    if lacking := [own for own in sentences if token not in own.fillers]:
        raise ValueError(f"--token: the sentence on line {lacking[0].line} has no role {token!r}")
    return [own.fillers[token] for own in sentences]


def audit_layers(
    model: LanguageModel, name: str, sentences: list[Labelled], token: int | str = -1, seed: int = 0
) -> Results:
    """`token` is an index among each sentence's own tokens, or the role whose word to read at."""
    started, rng = time.monotonic(), np.random.default_rng(seed)
    # In one order of roles, so that the same fillers are the same sequence.
    pairs = [sorted(own.fillers.items()) for own in sentences]
    sequences = [tuple(filler for _, filler in row) for row in pairs]
    blank = Vectors(name, sequences, np.empty(0), [[role for role, _ in row] for row in pairs])
    parts = split(blank, rng)
    states = model.states([own.text for own in sentences], _tokens(sentences, token))

    def standardised(layer: int) -> Vectors:
        """Or a few huge dimensions would be all that any fit saw."""
        known = states[layer, parts.fit].astype(float)
        scaled = (states[layer] - known.mean(0)) / (known.std(0) + 1e-6 * known.std(0).mean())
        return replace(blank, name=f"{name}, layer {layer}", states=scaled)

    gains, curves = {}, {scheme: [np.nan] * len(states) for scheme in SCHEMES}
    for layer, own in enumerate(states):
        # At a full stop, layer 0 can be one constant vector, give or take rounding.
        spreads = [
            np.ptp(own[rows], axis=0).max() for rows in (parts.fit, parts.choose, parts.test)
        ]
        if min(spreads) > 1e-4 * np.abs(own).mean():
            study = Study.of(standardised(layer), parts, SCHEMES, 1, rng)
            gains[layer] = study.choice[GIVEN] - study.choice[BAG]
            for scheme in SCHEMES if len(study.split.test) > 1 else ():
                curves[scheme][layer] = r2(study.predicted(scheme), study.states(study.split.test))
    # Layer 0 is only the token's embedding: the model has computed nothing there.
    if not (candidates := [layer for layer in gains if layer]):
        raise ValueError("the states at that token are the same for every sentence: choose another")
    best = max(candidates, key=gains.__getitem__)

    results = audit_networks([standardised(best)], None, seed, SCHEMES, parts)
    curve = Evidence(())
    curve.curve("Held-out R² by layer", range(len(states)), curves, x_label="layer", y_label="R²")
    results["claims"][1]["cells"][0]["exhibits"] += curve._conclude()["exhibits"]
    place = f"token {token}" if isinstance(token, int) else f"the word in the role {token}"
    results["scope"] = (
        f"Standardised states at {place}, in layer {best} of {len(states) - 1}: there the roles "
        f"gained most over a bag of words, apart from the test rows. {results['scope']}"
    )
    results["provenance"]["Seconds taken"] = round(time.monotonic() - started, 1)
    return results
