"""Substitution and surgery at every token and layer of a language model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from discover.experiments.language_cases import LanguageCase, Rows
from discover.experiments.one_site import Patched, Site, patched_at
from discover.language.token_descriptions import EveryToken
from discover.probes.edits import Edit, one_swap, replacement_in_role
from discover.probes.study import Score, Study, sample_of
from discover.probes.substitution import Substitution, accuracy, substitution
from discover.probes.surgery import Steering, steered_by, steering
from discover.subjects.every_site import EverySite
from discover.subjects.language_model import LanguageModel
from discover.subjects.prompts import Prompt
from discover.subjects.splitting import shuffled
from discover.subjects.subject import Row
from discover.subjects.token_sites import InWord
from discover.tpr.fixed_fillers import FillerTable

# On 100 rows of pilot seed 1000, substitution with new words was 0.57 from the input embeddings,
# 0.87 from layer 2, and 0.89 from layers 4 and 6. Fewer dimensions, or a ridge of 0.1, did worse.
TABLE_LAYER = 4
TABLE_DIM = 256
TABLE_RIDGE = 1e-2
ROWS_FOR_THE_MAP = 4  # For each seed


@dataclass(frozen=True)
class SubstitutionEverywhere(Substitution):
    own_word: Score


@dataclass(frozen=True)
class SteeringEverywhere(Steering):
    bag_of_words: Score | None  # A replaced word changes a bag too, so there it is no rival.
    own_word: Score


@dataclass(frozen=True)
class TokenCounts:
    in_all: Score
    replaced: Score  # From the first word on
    varying: Score


@dataclass(frozen=True)
class AtEverySite:
    tokens: TokenCounts
    substitution: SubstitutionEverywhere
    swap: SteeringEverywhere
    replace: SteeringEverywhere
    # For a case that is mapped: a swap at the last token of the middle layer, and a replacement
    # of the second word at each of many sites.
    swap_at_one_site: Patched | None
    replace_at_one_site: dict[Site, Patched]


def prepared(
    model: LanguageModel, seed: int, case: LanguageCase
) -> tuple[Study[EverySite], EveryToken]:
    rng = np.random.default_rng([seed, 2])
    rows = case.draw(model, rng)
    subject = EverySite(model, [*rows.fit, *rows.test])
    description = EveryToken(subject.sites)
    if rows.has_new_words:
        description = replace(description, fillers=filler_table(model, rows), ridge=TABLE_RIDGE)
    fit, test = sample_of(subject, rows.fit), sample_of(subject, rows.test)
    return Study(subject, fit, test, (seed,)), description


def at_every_site(model: LanguageModel, seed: int, case: LanguageCase) -> AtEverySite:
    study, description = prepared(model, seed, case)
    rows = study.test.rows
    bag = description.without_roles()

    def steered(edits: Sequence[Edit], against_a_bag: bool) -> SteeringEverywhere:
        return SteeringEverywhere(
            **vars(steering(study, description, edits)),
            bag_of_words=steered_by(study, bag, edits) if against_a_bag else None,
            own_word=steered_by(study, description.own_word_alone(), edits),
        )

    swaps = one_swap(rows, study.rng("swaps"))
    # From the test rows' words, so that where those are new the replacement is too.
    replaced = replacement_in_role(rows, rows, study.rng("replacements"))
    sites = study.subject.sites
    places = sites.layout(rows[0]).places
    return AtEverySite(
        tokens=TokenCounts(
            in_all=len(sites.prefix) + len(places),
            replaced=len(places),
            varying=sum(isinstance(place, InWord) for place in places),
        ),
        substitution=SubstitutionEverywhere(
            **vars(substitution(study, description)),
            own_word=accuracy(study, description.own_word_alone()),
        ),
        swap=steered(swaps, against_a_bag=True),
        replace=steered(replaced, against_a_bag=False),
        swap_at_one_site=_swap_at_one_site(study, description, swaps) if case.is_mapped else None,
        replace_at_one_site=_map_of_sites(study, description) if case.is_mapped else {},
    )


def _swap_at_one_site(
    study: Study[EverySite], description: EveryToken, swaps: list[Edit]
) -> Patched:
    site = Site(token=-1, layer=study.test.states.shape[2] // 2)
    return patched_at(study, description, swaps[: 3 * ROWS_FOR_THE_MAP], [site])[site]


def _map_of_sites(study: Study[EverySite], description: EveryToken) -> dict[Site, Patched]:
    words = list(_words(study.fit.rows))
    edits, rng = [], study.rng("map of sites")
    for number, row in enumerate(study.test.rows[:ROWS_FOR_THE_MAP]):
        new = shuffled([word for word in words if word not in row.symbols], rng)[0]
        edits.append(Edit(number, row.with_symbols([row.symbols[0], new, *row.symbols[2:]])))
    layers = range(0, study.test.states.shape[2], 2)
    sites = [Site(token, layer) for token in (1, 2, 3, -1, None) for layer in layers]
    return patched_at(study, description, edits, sites)


def _words(rows: Sequence[Row]) -> dict[str, None]:
    return dict.fromkeys(word for row in rows for word in row.symbols)


def filler_table(
    model: LanguageModel, rows: Rows, layer: int = TABLE_LAYER, dim: int = TABLE_DIM
) -> FillerTable:
    """Each word's own state, alone behind the prefix, on the principal axes of the fit's words."""
    fit_words = list(_words(rows.fit))
    words = list(_words([*rows.fit, *rows.test]))
    wording = rows.fit[0].wording
    alone = replace(wording, texts=(wording.texts[0], ""), slots=wording.slots[:1])
    role = alone.slots[0].role
    prompts = [Prompt((word,), (role,), alone, replace(alone, texts=(" ", ""))) for word in words]
    vectors = EverySite(model, prompts).states(prompts, depth=layer + 1)[:, 0, layer].astype(float)
    centred = vectors - vectors[: len(fit_words)].mean(0)
    axes = np.linalg.svd(centred[: len(fit_words)], full_matrices=False)[2][:dim]
    return FillerTable(tuple(words), centred @ axes.T)
