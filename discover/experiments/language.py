"""Substitution, withheld pairs and surgery at the full stop of a language model's sentences."""

from typing import Any

import numpy as np

from discover.adapters.language_model import LanguageModel
from discover.experiments.controls import PairTable, matched_noise, r2, shuffled, swapped
from discover.experiments.readout import Readout
from discover.experiments.templates import Words, template
from discover.tpr.fitting import fit
from discover.tpr.inputs import Array

# Rows for the readout, for the fit and for each test. A long list costs ten times a sentence.
SIZES = {"sentence": (400, 500, 100), "list": (400, 500, 100), "long list": (160, 200, 50)}
ROLES = "left-to-right"


def language_model(
    model: LanguageModel, seed: int, structure: str, sizes: tuple[int, int, int] | None = None
) -> dict[str, Any]:
    """The TPR is fitted halfway up the model. A patch there is followed to three quarters up."""
    rng = np.random.default_rng([seed, 2])
    form, (for_readout, for_fit, for_test) = template(structure, rng), sizes or SIZES[structure]
    layer, depth = len(model.blocks) // 2, 3 * len(model.blocks) // 4
    twice = [row for row in form.rows if form.withheld_count(row) == 2][:for_test]
    rest = [row for row in form.rows if row not in twice]
    readout_rows, fit_rows = rest[:for_readout], rest[for_readout:][:for_fit]
    rows = rest[for_readout + for_fit :][:for_test]

    raw = model.states(form.sentences(readout_rows), depth=depth).astype(float)
    mean, scale = raw.mean(1, keepdims=True), raw.std(1, keepdims=True) + 1e-8

    def states(own: list[Words], depth: int, patch: Array | None = None) -> Array:
        """Standardised, or a few huge dimensions would be all that any fit saw."""
        edit = None if patch is None else (layer, patch * scale[layer] + mean[layer])
        found = model.states(form.sentences(own), depth=depth, edit=edit)
        return np.asarray((found - mean[: depth + 1]) / scale[: depth + 1])

    readouts = {
        k: Readout.fit(readout_rows, ((raw - mean) / scale)[k]) for k in range(layer, depth + 1)
    }
    readout, fit_states, real = readouts[layer], states(fit_rows, layer)[layer], states(rows, depth)
    found: dict[str, Any] = {
        "tokens": min(map(len, model.tokenize(form.sentences(rows))[0])),
        "real states": readout.accuracy(real[layer], rows),
        "real states, later": readouts[depth].accuracy(real[depth], rows),
    }

    tpr = fit(fit_rows, fit_states, ROLES)
    for name, own in {
        "TPR": tpr,
        "bag of words": fit(fit_rows, fit_states, "bag-of-words"),
        "shuffled symbols": fit(shuffled(fit_rows, rng), fit_states, ROLES),
    }.items():
        encoded = own.encode(rows, unseen="skip")
        found |= {name: readout.accuracy(encoded, rows), f"{name}, R²": r2(encoded, real[layer])}

    kept = [i for i, row in enumerate(fit_rows) if not form.withheld_count(row)]
    seen = [fit_rows[i] for i in kept], fit_states[kept]
    found["withheld, real states"] = readout.accuracy(states(twice, layer)[layer], twice)
    for name, description in (
        ("TPR", fit(*seen, ROLES, l21="auto")),
        ("bag of words", fit(*seen, "bag-of-words")),
        ("pair table", PairTable.fit(*seen, ROLES)),
    ):
        encoded = description.encode(twice, unseen="skip")
        found[f"withheld, {name}"] = readout.accuracy(encoded, twice)

    after = [swapped(row, *rng.choice(form.swappable, 2, replace=False)) for row in rows]
    edited = tpr.edit(real[layer], rows, after, unseen="skip")
    noisy = real[layer] + matched_noise(edited - real[layer], rng)
    found["layers"] = list(readouts)
    for name, patch in (("patched", edited), ("noise", noisy)):
        later = states(rows, depth, patch)
        found[name] = [own.accuracy(later[k], after) for k, own in readouts.items()]
    return found
