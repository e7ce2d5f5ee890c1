"""What an audit keeps of its fits at every token, so that its TPR can steer the model."""

from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress

import numpy as np
from msgspec import structs

from discover.auditor.analyses.holdout import generator
from discover.auditor.subjects import CannotTest
from discover.lm.data import LanguageData
from discover.lm.filling.filling import Filling
from discover.lm.filling.pools import Pools
from discover.lm.model.every_site import grouped
from discover.lm.model.token_sites import Place
from discover.lm.role_maps import RoleMaps
from discover.lm.saved_sites import About, AtEveryToken, spelling
from discover.lm.token_fits import FreeVectors
from discover.lm.token_schemes import Pair
from discover.runs import arrays
from discover.runs.arrays import Array


def at_every_token(data: LanguageData, about: About) -> AtEveryToken:
    locator, tables = data.rows.locators[0], _tables(data) if data.rows.has_answers else {}
    places = [(place, pairs) for place, (pairs, _) in tables.items()]
    about = structs.replace(about, prefix=locator.prefix, features=locator.features, places=places)
    kept = {str(number): table for number, (_, table) in enumerate(tables.values())}
    sites = AtEveryToken(about, kept)
    filling, is_fitted = data.filling, data.runs("binding") or data.runs("answers-on-new-words")
    if is_fitted and isinstance(filling, Filling) and filling.in_context:
        with suppress(CannotTest):  # `steer` says what it lacks.
            return with_maps(sites, filling.words, filling.seed, data.progress)
    return sites


def with_maps(
    sites: AtEveryToken, pools: Pools, seed: int, progress: Callable[[int], object]
) -> AtEveryToken:
    fitted = RoleMaps.fit(pools, generator((seed,), "role maps"), progress)
    vectors, lexicon = fitted.vectors, pools.lexicon
    words = list(vectors.numbers)
    alike = max(grouped(len(lexicon.tokens(word)) for word in words).values(), key=len)
    known = {words[n]: vectors.coordinates[n].tolist() for n in alike[:4]}
    about = structs.replace(
        sites.about,
        mapped=list(fitted.maps),
        lead=lexicon.lead,
        known=known,
        spelling=spelling(lexicon.model.tokenizer, known),
        lengths=fitted.lengths,
        scale=fitted.scale,
    )
    maps = {f"maps.{number}": its for number, its in enumerate(fitted.maps.values())}
    return AtEveryToken(about, {**sites.arrays, **maps, "projection": vectors.projection})


def _tables(data: LanguageData) -> dict[Place, tuple[list[Pair], Array]]:
    """Return the TPR of the causal tests: for each place, its pairs and their vectors."""
    try:
        trial = data.experiment.trial()
    except CannotTest:
        return {}
    fitted = trial.holdout.fitted(trial.tpr)
    by_place: dict[Place, dict[Pair, Array]] = defaultdict(dict)
    for group, found in trial.tpr.by_group(trial.holdout.fit.rows).items():
        fit = fitted.fits[group]
        assert isinstance(fit, FreeVectors)
        for token in found.tokens:
            for pair in (*token.pairs, *token.frame):
                by_place[token.place][pair] = fit.table[fit.numbers[pair]]

    def table(vectors: list[Array]) -> Array:
        whole = arrays.zeros((len(vectors), len(vectors[0])), "f", in_memory=2**24)
        return np.stack(vectors, out=whole).reshape(-1, *fitted.shape[1:])

    return {place: (list(its), table(list(its.values()))) for place, its in by_place.items()}
