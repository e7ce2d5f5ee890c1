"""Substitution, withheld pairs and surgery at the full stop of a language model's sentences."""

from dataclasses import dataclass, replace

import numpy as np

from discover.notebook.readout import FullStop
from discover.notebook.templates import template
from discover.probes.descriptions import RoleFiller
from discover.probes.edits import Edit
from discover.probes.fit import Fit, fit
from discover.probes.study import Sample, Score, Study, sample_of
from discover.probes.substitution import Substitution, accuracy, real_accuracy, substitution
from discover.probes.surgery import Operation, Steering, steering
from discover.probes.withheld_pairs import WithheldPairs, withheld_pairs, withhold
from discover.subjects.language_model import LanguageModel
from discover.subjects.splitting import split

# Rows for the readout, for the fit and for each test. A long list costs ten times a sentence.
SIZES = {"sentence": (400, 500, 100), "list": (400, 500, 100), "long list": (160, 200, 50)}


@dataclass(frozen=True)
class AtTheFullStop:
    tokens: Score
    fit: Fit
    readout: Substitution
    withheld: WithheldPairs
    real_states_withheld: Score
    patch: Steering  # Read out three quarters up
    real_states_later: Score
    patch_by_layer: dict[int, Score]


def language_model(
    model: LanguageModel, seed: int, structure: str, sizes: tuple[int, int, int] | None = None
) -> AtTheFullStop:
    rng = np.random.default_rng([seed, 2])
    form = template(structure, rng)
    sizes = sizes or SIZES[structure]
    with_two_pairs = [row for row in form.rows if form.withheld_count(row) == 2][: sizes[2]]
    others = [row for row in form.rows if row not in with_two_pairs]
    readout_rows, fit_rows, test_rows, _ = split(others, sizes)
    subject = FullStop.of(model, form, readout_rows)
    test = Sample(test_rows, subject.states_to_patch(test_rows))
    study = Study(subject, sample_of(subject, fit_rows), test, rng)
    description = RoleFiller("left-to-right")
    readout = substitution(study, description)

    unseen = withhold(study.scoring(sample_of(subject, with_two_pairs)), form.withheld_count)
    swaps = [
        Edit(number, row.swapped(*rng.choice(form.swappable, 2, replace=False)))
        for number, row in enumerate(test_rows)
    ]
    read_at = {
        layer: replace(study, subject=replace(subject, read_at=layer)) for layer in subject.readouts
    }
    later = read_at[max(read_at)]

    def patched(layer: int) -> Score:
        operation = Operation.of(read_at[layer], swaps)
        return operation.accuracy(operation.change(description), operation.after)

    return AtTheFullStop(
        tokens=min(map(len, model.tokenize(form.sentences(test_rows))[0])),
        fit=fit(study, description),
        readout=readout,
        withheld=withheld_pairs(unseen, description.with_l21("auto"), accuracy),
        real_states_withheld=real_accuracy(unseen),
        patch=steering(later, description, swaps),
        real_states_later=real_accuracy(later),
        patch_by_layer={layer: patched(layer) for layer in read_at},
    )
