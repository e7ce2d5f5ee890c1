"""Where an edit must be made: the same edits, put in at one token and one layer alone."""

from dataclasses import dataclass

import numpy as np

from discover.language.token_descriptions import EveryToken
from discover.probes.edits import Edit
from discover.probes.study import Score, Study
from discover.subjects.every_site import EverySite
from discover.subjects.subject import Row


@dataclass(frozen=True)
class Site:
    token: int | None  # Counted from the first after the prefix. None is every token.
    layer: int


@dataclass(frozen=True)
class Patched:
    """Accuracy on the edited prompt's answer."""

    tpr: Score
    ideal: Score  # With the edited prompt's own states at that site


def patched_at(
    study: Study[EverySite], description: EveryToken, edits: list[Edit], sites: list[Site]
) -> dict[Site, Patched]:
    """The rest is left to the model, which reads the old words. No edit may move a token."""
    subject = study.subject
    before: list[Row] = [study.test.rows[edit.number] for edit in edits]
    after = [edit.after for edit in edits]
    encoder = study.fitted(description)
    real = study.test.states[[edit.number for edit in edits]]
    edited = real + encoder.encode(after) - encoder.encode(before)
    both_arms = np.concatenate([edited, subject.states(after)])
    places = np.array([subject.sites.numbers_of(row) for row in before * 2])

    where = np.zeros((len(sites), *both_arms.shape[:3]), dtype=bool)
    for marks, site in zip(where, sites, strict=True):
        chosen = places if site.token is None else places[:, [site.token]]
        marks[np.arange(len(marks))[:, None], chosen, site.layer] = True

    # In one run, since a site's few rows would leave the processor waiting for memory.
    copies = 2 * len(sites)
    states = np.concatenate([both_arms] * len(sites))
    right = subject.run_patched(
        states, np.concatenate(list(where)), before * copies, after * copies
    )
    accuracies = right.reshape(len(sites), 2, -1).mean(2)
    return {site: Patched(*arms) for site, arms in zip(sites, accuracies, strict=True)}
