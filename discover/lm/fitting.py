"""`discover.fit_lm`: a TPR that steers a language model, without the audit's tests."""

from typing import Any

from discover.auditor.analyses.holdout import generator
from discover.auditor.subjects import CannotTest
from discover.lm.filling.pools import Pools
from discover.lm.keeping import with_maps
from discover.lm.model.language_model import names_of, opened
from discover.lm.rows import GivenRows, Readout, Rows
from discover.lm.saved import LanguageTPR, with_its_sites
from discover.lm.saved_sites import About, AtEveryToken
from discover.readers.word_lists import GivenWords
from discover.runs.progress import progress
from discover.tpr.fitting import fit


def fit_lm(
    model: Any,
    rows: GivenRows,
    *,
    tokenizer: Any = None,
    words: GivenWords | None = None,
    seed: int = 0,
) -> LanguageTPR:
    """Fit a causal model's role maps at every token and layer, with which to `steer` it.

    The arguments are those of `audit_lm`, and the rows need no answers. Nothing is tested. The
    result's `encode` is of the last layer, at the rows' last token.
    """
    checked = Rows.read(rows, Readout(), words=words)
    with opened(model, tokenizer, to_answer=True) as (subject, name):
        checked.refuse_unknown_words(subject)
        states = subject.states([row.text for row in checked.sentences])
        locator, (_, saved_as) = checked.locators[0], names_of(name)
        about = About(saved_as, len(states) - 1, -1, None, locator.prefix, locator.features)
        try:
            with progress("Running the model", unit="row") as bar:
                pools = Pools.of(subject, checked, True, generator((seed,), "filling"))
                sites = with_maps(AtEveryToken(about, {}), pools, seed, bar.update)
        except CannotTest as reason:
            raise ValueError(f"the role maps cannot be fitted: {reason}") from None
    pairs = [list(row.fillers.items()) for row in checked.sentences]
    return with_its_sites(fit(pairs, states[-1], roles=None), sites)
