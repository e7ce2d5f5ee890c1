"""The one site at which binding is judged on filled rows, and all that is measured there."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from discover.auditor.binding import typical_shares
from discover.auditor.subjects import CannotTest
from discover.lm import site_map
from discover.lm.filling.asking import AT_OTHER_TOKENS, SUBSTITUTION, Asking
from discover.lm.filling.filling import Filling
from discover.lm.filling.sites import InContext
from discover.lm.filling.survey import Site, Survey
from discover.lm.model.token_sites import Place
from discover.lm.prompts import Task
from discover.lm.site_map import EDITED_STATES, WORKS, EditMap, SiteValues
from discover.lm.trial import ACCURACY_MARGIN, MODEL, NO_EDIT, least_accuracy
from discover.runs.arrays import Array


@dataclass(frozen=True, eq=False)
class Judged:
    filling: Filling
    users_map: Callable[[], EditMap | None]  # Of an edit of the user's own rows
    has_random_weights: bool

    @cached_property
    def asking(self) -> Asking | None:
        """Return the questions about new words, if there are any that the model can answer."""
        with suppress(CannotTest):
            if self.filling.in_context:
                asking = self.filling.asking
                own = asking.right[SUBSTITUTION][MODEL].mean()
                return asking if own > least_accuracy(Task.of(asking.rows.before)) else None
        return None

    @property
    def has_its_own_map(self) -> bool:
        return bool(self.asking and self.asking.rows.changes_answers and self.asking.edit_map)

    @cached_property
    def edit_map(self) -> EditMap | None:
        if self.asking and self.has_its_own_map:
            return self.asking.edit_map
        return self.users_map() if self.filling.in_context else None

    @cached_property
    def tokens(self) -> dict[int, tuple[Place, str]]:
        """Give the number, the place and the name of each token that is mapped."""
        if not isinstance(self.filling.sites, InContext):
            return {}
        sites = self.filling.sites.subject.sites
        names = site_map.tokens_to_map(sites, self.filling.test_rows)
        return {sites.numbers[place]: (place, name) for place, name in names.items()}

    @cached_property
    def working(self) -> list[Site]:
        """List the sites at which the edited prompt's real state moves the answer.

        A swap needs both words, so a layer that works at one's own token counts at the other's. An
        edit of all the other tokens may work, and be spread too thin for any one: the best count.
        """
        if not (found := self.edit_map):
            return []
        moved = {
            Site(number, layer): share or 0
            for number, (place, _) in self.tokens.items()
            if place in found.tokens
            for layer, share in enumerate(found.moved[EDITED_STATES][found.tokens[place]])
        }
        own = {site for site in moved if self.tokens[site.place][0] in found.own}
        layers = {site.layer for site in own if moved[site] > WORKS}
        best = max((share for site, share in moved.items() if site not in own), default=0)
        least = min(WORKS, best / 2) if self._other_tokens_work_together else WORKS
        return [s for s in moved if (s.layer in layers if s in own else moved[s] > least)]

    @property
    def _other_tokens_work_together(self) -> bool:
        if not self.asking:
            return False
        right = self.asking.right[AT_OTHER_TOKENS]
        return bool(np.mean(right[MODEL] - right[NO_EDIT]) > ACCURACY_MARGIN)

    def _telling(self, sites: Sequence[Site]) -> list[Site]:
        """Keep the tokens at which a TPR can beat its rivals. A second word is the last resort."""
        groups = [group for group in self.filling.survey.fit.regressions if len(group.roles) > 1]
        late = {g.place for g in groups if not g.is_too_early}
        early = {g.place for g in groups if not g.bags_beside_the_own_word}
        return [s for s in sites if s.place in late] or [s for s in sites if s.place in early]

    @property
    def is_too_early(self) -> bool:
        here = (
            group for group in self.filling.survey.fit.regressions if group.place == self.site.place
        )
        return all(group.is_too_early for group in here)

    @cached_property
    def candidates(self) -> list[Site]:
        return self._telling(self.working)

    @cached_property
    def strongest(self) -> Site:
        """Return the site with the most binding, whether or not an edit works there."""
        if not self.filling.in_context:
            return self.filling.best_layer
        layers = range(self.filling.survey.fit.shape[1])
        every = [Site(place, layer) for place in self.tokens for layer in layers]
        return self.filling.choosing.strongest(self._telling(every) or every)

    @cached_property
    def site(self) -> Site:
        return (
            self.filling.choosing.strongest(self.candidates) if self.candidates else self.strongest
        )

    def name_of(self, site: Site) -> str:
        token = f"at token {self.tokens[site.place][1]}" if self.tokens else self.filling.readout
        return f"in layer {site.layer}, {token}"

    def gain(self, survey: Survey, site: Site | None = None) -> Array:
        place, layer = site or self.site
        return np.asarray(survey.gains(place)[layer])

    @cached_property
    def strangeness(self) -> float:
        return self.filling.strangeness(self.asking.rows.before[::2] if self.asking else ())

    @property
    def parts(self) -> dict[str, Array]:
        return self.filling.survey.parts(self.site)

    @cached_property
    def controls(self) -> Survey:
        return self.filling.controls(self.site.place, typical_shares(self.parts))

    @cached_property
    def _with_random_weights(self) -> Survey | CannotTest:
        try:
            return self.filling.survey_of(self.filling.model.with_random_weights(self.filling.seed))
        except CannotTest as reason:
            return reason

    def untrained(self) -> Survey:
        if isinstance(self._with_random_weights, CannotTest):
            raise self._with_random_weights
        return self._with_random_weights

    @property
    def random(self) -> Survey | None:
        """Return the same model with random weights, if that is to be compared and can be made."""
        with suppress(CannotTest):
            return self.untrained() if self.has_random_weights else None
        return None

    def binding_map(self, survey: Survey) -> SiteValues:
        typical = {name: np.median(survey.gains(n), 1) for n, (_, name) in self.tokens.items()}
        return {name: row.tolist() for name, row in typical.items()}
