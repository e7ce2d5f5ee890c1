"""What an audit keeps of its fits at every token, so that its TPR can steer the model."""

from collections import defaultdict

import numpy as np
from msgspec import structs

from discover.auditor.subjects import CannotTest
from discover.lm.data import LanguageData
from discover.lm.filling.filling import Filling
from discover.lm.filling.sites import InContext
from discover.lm.model.every_site import grouped
from discover.lm.model.token_sites import Place
from discover.lm.saved_sites import About, AtEveryToken, Mapped
from discover.lm.token_fits import FreeVectors
from discover.lm.token_schemes import Pair
from discover.runs import arrays
from discover.runs.arrays import Array

AFTER_A_WORD = 4  # Tokens that get maps. So the file does not grow with the text between words.
LARGEST = 2.0**14  # Of the maps' numbers, which leaves the small ones most room in 16 bits


def at_every_token(data: LanguageData, about: About) -> AtEveryToken:
    locator, tables = data.rows.locators[0], _tables(data) if data.rows.has_answers else {}
    places = [(place, pairs) for place, (pairs, _) in tables.items()]
    about = structs.replace(about, prefix=locator.prefix, features=locator.features, places=places)
    kept = {str(number): table for number, (_, table) in enumerate(tables.values())}
    filling, is_fitted = data.filling, data.runs("binding") or data.runs("answers-on-new-words")
    if is_fitted and isinstance(filling, Filling) and (maps := _maps(filling)):
        scale = max(float(np.abs(one).max()) for its in maps.values() for one in its) / LARGEST or 1
        for number, ((_, roles, _), its) in enumerate(maps.items()):
            by_layer = [np.split((one / scale).astype(np.float16), len(roles)) for one in its]
            kept[f"maps.{number}"] = np.stack(by_layer, axis=1)
        kept["projection"] = filling.vectors.projection
        about = structs.replace(
            about, mapped=list(maps), lead=filling.lexicon.lead, known=_known(filling), scale=scale
        )
    return AtEveryToken(about, kept)


def _known(filling: Filling) -> dict[str, list[float]]:
    """Take a few of the fit's words that have equally many tokens."""
    fit, vectors = filling.vocabulary.fit, filling.vectors
    alike = max(grouped(len(filling.lexicon.tokens(word)) for word in fit).values(), key=len)
    return {fit[n]: vectors.coordinates[vectors.numbers[fit[n]]].tolist() for n in alike[:4]}


def _maps(filling: Filling) -> dict[Mapped, list[Array]]:
    """Return the filled rows' maps by layer, wherever there were rows enough to determine them."""
    if not isinstance(filling.sites, InContext):
        return {}
    fit, places = filling.fit_for_answers, list(filling.sites.subject.sites.numbers)
    return {
        (place, group.roles, group.own): [fit.nested(group, n).maps for n in range(fit.shape[1])]
        for group in sorted(fit.regressions, key=fit.rows_with)
        if (place := places[group.place]).part == "word" or place.step < AFTER_A_WORD
        if fit.rows_with(group) >= filling.vectors.coordinates.shape[1]
    }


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
