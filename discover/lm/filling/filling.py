"""One model on filled rows. The rows are made at once, and nothing is run until it is asked for."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import chain

import numpy as np

from discover.auditor.analyses.holdout import generator
from discover.auditor.binding import ON_NEW_WORDS, typical_shares
from discover.auditor.subjects import CannotTest
from discover.lm.filling import controls
from discover.lm.filling.asking import Asking, Questionnaire, roles_that_answers_need, swap_of
from discover.lm.filling.fit import Fit
from discover.lm.filling.frames import Filled, Frames, refilled, slots_of
from discover.lm.filling.pools import Pools
from discover.lm.filling.sites import AtTheReadout, InContext, Sites
from discover.lm.filling.survey import Site, Survey
from discover.lm.filling.words import DIMENSIONS, Vocabulary, WordVectors
from discover.lm.model.every_site import EverySite
from discover.lm.model.language_model import LanguageModel
from discover.lm.rows import Rows
from discover.runs.arrays import Array

# Twins to fit on, for each number that a role's map takes in. One readout is cheaper than every
# token, and what a swap moves there is fainter.
TWINS_IN_CONTEXT, TWINS_AT_A_READOUT = 1.25, 6
FEWEST_TWINS, MOST_TWINS, TWINS_IN_A_FRAME = 400, 3072, 8
# The penalty with the best R² shrinks a faint word most. On pilot seed 1002, a thirtieth of it
# raised GPT-2's swaps from 0.72 to 0.85, and left the weighted bag's at 0.42. Less did no better.
EASED = 30
# In each block, and then to choose on
SCORED_IN_CONTEXT, SCORED_AT_A_READOUT = (16, 80), (60, 300)


class Filling:
    def __init__(
        self,
        model: LanguageModel,
        rows: Rows,
        seed: int,
        progress: Callable[[int], object],
        why_unasked: str = "",
    ) -> None:
        """Read every token of the contexts. If the model cannot be asked, read the readout."""
        self.model, self.readout, self._why_unasked = model, rows.readout, why_unasked
        self.in_context = in_context = not why_unasked
        self.seed, self._progress, rng = seed, progress, generator((seed,), "filling")
        self.words = words = Pools.of(model, rows, in_context, rng)
        self.prompts, self.lexicon, self.pools = words.prompts, words.lexicon, words.by_role
        vocabulary = Vocabulary.dealt(
            self.lexicon,
            dict.fromkeys(self.pools.values()),
            max(len(slots_of(row, self.pools)) for row in self.prompts),
            rng,
        )
        self.vocabulary = vocabulary
        width = model.model.get_input_embeddings().weight.shape[1]
        features = len(self.pools) * min(DIMENSIONS, len(vocabulary.fit) // 2, width)
        wanted = features * (TWINS_IN_CONTEXT if in_context else TWINS_AT_A_READOUT)
        count = int(np.clip(wanted, FEWEST_TWINS, MOST_TWINS))
        self.frames = frames = Frames.of(self.prompts, self.pools, count // TWINS_IN_A_FRAME, rng)
        if not frames.frames:
            raise CannotTest("no row has two different words in roles that can be filled")
        in_a_block, to_choose = SCORED_IN_CONTEXT if in_context else SCORED_AT_A_READOUT
        self.fit_rows = frames.twins(vocabulary.fit, count, rng)
        self._choose = frames.twins(vocabulary.choose, to_choose, rng)
        self.test_rows = [*chain(*(frames.twins(w, in_a_block, rng) for w in vocabulary.blocks))]
        self._own_rows = [
            refilled(row, {word: word for word in frames.slots(row)}, number)
            for number, row in frames.drawn(to_choose * in_context, rng)
        ]
        self.sites = self.sites_of(model)

    def sites_of(self, model: LanguageModel) -> Sites:
        if not self.in_context:
            return AtTheReadout(model, self.frames.roles, self.readout, self._progress)
        subject = EverySite(model, self._all_rows)
        subject.progress = self._progress
        return InContext(subject, self.frames.roles)

    @property
    def _all_rows(self) -> list[Filled]:
        return [*self.fit_rows, *self._choose, *self.test_rows]

    def _survey(self, sites: Sites, vectors: WordVectors) -> Survey:
        fit = Fit(sites, vectors, self.fit_rows, self._choose)
        return Survey(fit, fit.read(self.test_rows))

    def _vectors(self, model: LanguageModel) -> WordVectors:
        vocabulary = self.vocabulary
        kept = chain(*(self.words.own_words[role] for role in self.kept_for_answers))
        others = [*vocabulary.choose, *vocabulary.new, *kept]
        others += [word for row in self._own_rows for word in self.frames.slots(row)]
        return WordVectors.of(replace(self.lexicon, model=model), vocabulary.fit, others)

    @cached_property
    def vectors(self) -> WordVectors:
        return self._vectors(self.model)

    @cached_property
    def survey(self) -> Survey:
        return self._survey(self.sites, self.vectors)

    @cached_property
    def fit_for_answers(self) -> Fit:
        return self.survey.fit.eased(EASED)

    @cached_property
    def choosing(self) -> Survey:
        """Score the words on which sites are chosen. No verdict rests on them."""
        return Survey(self.survey.fit, self.survey.fit.choosing, blocks=1)

    def survey_of(self, model: LanguageModel, sites: Sites | None = None) -> Survey:
        """Give any model the same rows, with its own vectors for the words."""
        vectors = self.vectors if model is self.model else self._vectors(model)
        return self._survey(sites or self.sites_of(model), vectors)

    def controls(self, place: int, shares: Mapping[str, float]) -> Survey:
        vectors, rng = self.vectors, generator((self.seed,), "controls")
        sites = controls.planted(self.sites, place, self._all_rows, vectors, shares, rng)
        return self._survey(sites, vectors)

    @cached_property
    def best_layer(self) -> Site:
        """At a readout, take the layer with the most binding. If none has any, the most telling."""
        count, wanted = self.survey.fit.shape[1], self.readout.layer
        if wanted is not None:
            return Site(0, int(wanted) % count)
        sites = [Site(0, layer) for layer in range(count - 1, 0, -1)]  # Layer 0 computes nothing.
        if self.choosing.gains(0)[1:].max() > ON_NEW_WORDS.bar:
            return self.choosing.strongest(sites)
        counted = self._to_tell(self._choose)
        return max(sites, key=lambda site: self.choosing.tells(site, counted)[0])

    def _to_tell(self, twins: Sequence[Filled]) -> Array:
        """Count each set of words once, or a table could learn the rounding of its states."""
        assert isinstance(self.sites, AtTheReadout)
        sets = ["\0".join(sorted(self.frames.slots(row))) for row in twins[::2]]
        is_first = np.isin(range(len(sets)), np.unique(sets, return_index=True)[1])
        return np.asarray(is_first & self.sites.reads_the_same_token(twins))

    @cached_property
    def twins_to_tell(self) -> Array:
        return self._to_tell(self.test_rows)

    @cached_property
    def has_twins_to_tell(self) -> bool:
        if not isinstance(self.sites, AtTheReadout):
            return False
        return bool(self.sites.reads_the_same_token(self.test_rows).mean() > 0.5)

    @cached_property
    def kept_for_answers(self) -> list[str]:
        needed = roles_that_answers_need(self.prompts) if self.in_context else set()
        return [role for role in self.frames.roles if role in needed]

    def knows(self, row: Filled) -> bool:
        """Return whether the fit has seen every token of such a context."""
        assert isinstance(self.sites, InContext)
        return self.sites.subject.sites.covers(row) and self.survey.fit.knows(row)

    def strangeness(self, rows: Sequence[Filled] = ()) -> float:
        """Return how much worse than mixed rows these are fitted, at the worst site.

        Without any, it is about the user's own rows.
        """
        fit, both = self.survey.fit, (rows or self._own_rows, self.test_rows[::2])
        if not self.in_context or not all(known := [list(filter(self.knows, its)) for its in both]):
            return 0.0
        theirs, mixed = (fit.errors(fit.read(its)) for its in known)
        whole = np.maximum(theirs[0], mixed[0])
        return float(np.max((theirs[1] - mixed[1]) / (whole + 1e-6 * whole.max(0) + 1e-30)))

    @cached_property
    def asking(self) -> Asking:
        if not isinstance(self.sites, InContext):
            raise CannotTest(self._why_unasked)
        subject, kept = self.sites.subject, self.kept_for_answers
        free = [role for role in self.frames.roles if role not in kept]
        if len(free) < 2:
            raise CannotTest(
                f"the answers depend on the words of {' and '.join(kept)} without repeating them, "
                "so the answers for new words are not known"
            )
        fit = self.survey.fit

        def is_usable(before: Filled, after: Filled) -> bool:
            if not (self.knows(before) and self.knows(after)):
                return False
            return subject.sites.context(before).places == subject.sites.context(after).places

        pools = {role: set(self.pools[role]) for role in free}
        rng = generator((self.seed,), "asking")
        swap = swap_of(self.prompts, free, self.words.classes)
        rows = Questionnaire.drawn(self.frames, pools, self.vocabulary, swap, is_usable, rng)
        fullest = max(fit.regressions, key=lambda group: len(group.roles)).place
        exact = self.controls(fullest, typical_shares(self.survey.parts(Site(fullest, 0))))
        return Asking(subject, rows, self.fit_for_answers, exact.r2(Site(0, controls.EXACT)), rng)


def filling_of(
    model: LanguageModel, rows: Rows, seed: int, progress: Callable[[int], object]
) -> Filling | CannotTest:
    """Fill the contexts if the model can answer them, and else the whole sentences."""
    why_unasked = "the rows have no answers"
    try:
        if rows.has_answers:
            return Filling(model, rows, seed, progress)
    except CannotTest as reason:
        why_unasked = str(reason)
    try:
        return Filling(model, rows, seed, progress, why_unasked)
    except CannotTest as reason:
        if rows.words is not None:
            raise ValueError(f"the roles cannot be filled from these words: {reason}") from None
        return CannotTest(f"the roles cannot be filled with new words: {reason}")
