"""The audit's tests of a language model on filled rows, whose words the fit never saw."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress

import numpy as np
import torch

from discover.auditor.analyses.holdout import generator
from discover.auditor.binding import typical_shares
from discover.lm.filling.asking import Asking, Compared
from discover.lm.filling.controls import FIRST_IMPOSTOR, IDEAL_CODE, IMPOSTORS
from discover.lm.filling.filling import Filling
from discover.lm.filling.frames import Filled
from discover.lm.filling.judged import Judged
from discover.lm.filling.sites import Group, tokens_at
from discover.lm.filling.survey import Site, Survey
from discover.lm.model.continuation import Continuation
from discover.lm.model.language_model import LanguageModel
from discover.lm.rows import Readout, Rows
from discover.runs.arrays import Array
from discover.study.experiments.language_tasks import LONG_LIST, SENTENCES, LanguageTask

ROWS, WORDS = 60, 12  # They give the frame, and the kind of word to fill it with.
CONTEXTS_IN_A_BLOCK = 5  # A long question takes time.
FULL_STOP_DEPTH = 0.6  # In GPT-2, what the seventh of twelve blocks puts out
ROWS_PER_BATCH = 256
ONLY_SITE = Site(0, 0)


def filled(model: LanguageModel, seed: int, tasks: Sequence[LanguageTask]) -> Filling:
    """Each task is a frame. A synthetic model says which words it knows."""
    rng = generator((seed,), "rows")
    given = [row for task in tasks for row in task.rows(ROWS, WORDS, rng)]
    rows = Rows.read(given, Readout(), words=getattr(model, "words", None))
    why_unasked = "" if rows.has_answers else "the rows have no answers"
    return Filling(model, rows, seed, lambda count: None, why_unasked)


@dataclass(frozen=True)
class OneSite:
    """A filling's rows at one token and layer. No later token or higher block is run."""

    model: LanguageModel
    filling: Filling
    site: Site
    token: int  # From the end. Every word is one token, so the rows have one length.

    def tokens(self, row: Filled) -> dict[Group, Hashable]:
        return tokens_at(self.filling.sites, row, self.site.place)

    def _ids(self, rows: Sequence[Filled]) -> torch.Tensor:
        ids = torch.tensor(self.model.tokenize([row.text for row in rows])[0])
        return ids[:, : ids.shape[1] + self.token + 1]

    @cached_property
    def _behind_the_prefix(self) -> tuple[int, Continuation]:
        ids = self._ids(self.filling.test_rows)
        shared = int((ids == ids[0]).all(0).cumprod(0).sum())
        prefix, rest = ids[0, :shared].tolist(), ids[0, shared:].tolist()
        return shared, Continuation.checked(self.model, prefix, rest)

    def states(self, rows: Sequence[Filled]) -> Array:
        shared, route = self._behind_the_prefix
        batches = self._ids(rows)[:, shared:].split(ROWS_PER_BATCH)
        found = [route.states(ids, self.site.layer + 1)[:, -1:, -1:] for ids in batches]
        return torch.cat(found).numpy()


@dataclass(frozen=True)
class Bound:
    """Shares of one site's variance, for each block of new words."""

    parts: dict[str, Array]
    with_random_weights: dict[str, Array]
    ideal: Array  # The part `binding` of an ideal, and of each impostor
    impostors: dict[str, Array]


def bound(filling: Filling, at: OneSite, survey: Survey, site: Site) -> Bound:
    """`survey` has that `site`. The controls are the audit's, on the same rows and word vectors."""
    parts, random = survey.parts(site), filling.model.with_random_weights(filling.seed)
    before = filling.survey_of(random, replace(at, model=random)).parts(ONLY_SITE)
    controls = filling.controls(at.site.place, typical_shares(parts))
    layers = IDEAL_CODE, *range(FIRST_IMPOSTOR, FIRST_IMPOSTOR + len(IMPOSTORS))
    ideal, *impostors = (controls.parts(Site(0, layer))["binding"] for layer in layers)
    return Bound(parts, before, ideal, dict(zip(IMPOSTORS, impostors, strict=True)))


@dataclass(frozen=True)
class InALongList:
    site: str  # The one with the most binding, on words that are not scored
    states: Bound
    answers: Compared
    right: dict[str, dict[str, Array]]  # By test and arm
    tokens: int  # Of the shortest sequence, up to its answer


def in_a_long_list(model: LanguageModel, seed: int) -> InALongList:
    filling = filled(model, seed, [LONG_LIST])
    judged, asking = Judged(filling, lambda: None, True), _with_fewer_contexts(filling.asking)
    site, row = judged.strongest, asking.rows.before[0]
    places = asking.subject.sites.context(row).places
    at = OneSite(model, filling, site, places.index(judged.tokens[site.place][0]) - len(places))
    texts = [row.text + asked.text for row in asking.rows.before for asked in row.questions]
    return InALongList(
        site=judged.name_of(site),
        states=bound(filling, at, filling.survey, site),
        answers=asking.compared,
        right=asking.right,
        tokens=min(map(len, model.tokenize(texts)[0])),
    )


def _with_fewer_contexts(asking: Asking) -> Asking:
    rows, blocks = asking.rows, asking.rows.blocks
    is_kept = np.arange(len(blocks)) - np.searchsorted(blocks, blocks) < CONTEXTS_IN_A_BLOCK
    before, after = (list(compress(its, is_kept)) for its in (rows.before, rows.after))
    fewer = replace(rows, before=before, after=after, blocks=blocks[is_kept])
    return replace(asking, rows=fewer, edits_other_tokens=False)


def at_the_full_stop(model: LanguageModel, seed: int) -> Bound:
    """The sentences and the site are those of a public replication: see docs/dispute.md."""
    filling = filled(model, seed, SENTENCES)
    at = OneSite(model, filling, Site(0, int(FULL_STOP_DEPTH * len(model.blocks))), token=-1)
    return bound(filling, at, filling.survey_of(model, at), ONLY_SITE)
