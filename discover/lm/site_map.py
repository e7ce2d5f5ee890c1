"""Maps over tokens and layers: of a TPR's fit, and of an edit that is made at one site alone."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor

from discover.auditor.analyses.holdout import Holdout
from discover.auditor.subjects import Row
from discover.lm.model.every_site import EverySite, fed, grouped, reply_of
from discover.lm.model.token_sites import Asked, Place, TokenSites
from discover.lm.prompts import Moved, Prompt
from discover.lm.token_fits import EveryToken
from discover.readers.words import occurrences
from discover.runs.arrays import Array

MOST_TOKENS = 16
CONTEXTS = 20
WORKS = 0.1  # An edit works at a site that moves so much of the logit difference.
EDITED_STATES = "the edited prompt's own states"
SiteValues = dict[str, list[float | None]]  # By token, a value for each layer
P = TypeVar("P", bound=Prompt)


@dataclass(frozen=True)
class EditMap:
    name: str
    tokens: Mapping[Place, str]
    own: set[Place]  # The edited words' tokens
    right: dict[str, SiteValues]  # By what made the edit, the share of its answers given
    moved: dict[str, SiteValues]  # The share of what editing the text adds to their lead in logits
    unedited: float  # That share, with no edit
    contexts: int


def tokens_to_map(sites: TokenSites, every: Sequence[Row]) -> dict[Place, str]:
    """Name the commonest layout's tokens. Of many, keep the words, and what follows each."""
    commonest = max(grouped(sites.read(row).places for row in every).values(), key=len)
    rows = [row for number in commonest if isinstance(row := every[number], Prompt)]
    places = sites.read(rows[0]).places
    kept = sorted(places, key=lambda place: (place.step + (place.part == "text"), place.part))
    names = {}
    for i, place in enumerate(places):
        found = Counter(sites.tokenizer.decode([sites.read(row).ids[i]]) for row in rows)
        name = f"“{next(iter(found)).strip() or '↵'}”"
        name = f"{name} etc." if len(found) > 1 else name
        if place.part == "word":
            labels = (label for row in rows for label in row.labels if label.word == place.own_word)
            roles = Counter((label.hypothesis, label.role) for label in labels)
            in_all = (role for (_, role), count in roles.items() if count == len(rows))
            name = next(in_all, f"word {place.words}")
        if place in kept[:MOST_TOKENS]:
            names[place] = f"Q{i + 1} {name}" if place.part == "question" else f"{i + 1} {name}"
    return names


def fit_maps(holdout: Holdout[EverySite], tprs: Mapping[str, EveryToken]) -> dict[str, SiteValues]:
    """Return each TPR's held-out R² at each site, around the site's mean. A constant has none."""
    tokens = tokens_to_map(holdout.subject.sites, holdout.fit.rows)
    return {name: _fit_map(holdout, tpr, tokens) for name, tpr in tprs.items()}


def _fit_map(
    holdout: Holdout[EverySite], estimator: EveryToken, tokens: Mapping[Place, str]
) -> SiteValues:
    sites, rows, fitted = holdout.subject.sites, holdout.test.rows, holdout.fitted(estimator)
    numbers = [sites.numbers[place] for place in tokens]
    has = np.array([[place in sites.read(row).places for place in tokens] for row in rows])
    errors = np.zeros((len(tokens), holdout.subject.layers))
    for batch in holdout.test.batches():
        left = (fitted.encode(rows[batch]) - holdout.test.states[batch])[:, numbers]
        errors += np.einsum("rt,rtlw,rtlw->tl", has[batch], left, left, dtype=float)
    grid: SiteValues = {}
    for column, name in enumerate(tokens.values()):
        states = holdout.test.states[has[:, column], numbers[column]].astype(float)
        spread = np.square(states - states.sum(0) / max(len(states), 1)).sum((0, 2))
        varies = spread > 1e-9 * np.square(states).sum((0, 2))
        grid[name] = [
            float(1 - errors[column, layer] / spread[layer]) if varies[layer] else None
            for layer in range(len(spread))
        ]
    return grid


def edit_map(
    subject: EverySite,
    tokens: Mapping[Place, str],
    encoders: Mapping[str, Callable[[Sequence[P]], Array]],
    edits: Iterable[tuple[P, P]],
    name: object,
) -> EditMap | None:
    """Make an edit at one site at a time, and ask a question whose answer it should change."""
    sites = subject.sites
    pairs = [pair for edit in edits if (pair := _side_by_side(sites, *edit))]
    groups = sorted(grouped(sites.read(old).places for old, _ in pairs).values(), key=len)
    chosen = [pairs[number] for group in reversed(groups) for number in group][:CONTEXTS]
    if not chosen:
        return None
    leads = np.full((1 + len(encoders), len(chosen), len(tokens), subject.layers, 2), np.nan)
    unedited, edited = np.empty((2, len(chosen), 2))
    for places, numbers in grouped(sites.read(old).places for old, _ in chosen).items():
        old, new = ([chosen[number][side] for number in numbers] for side in (0, 1))
        columns = [column for column, place in enumerate(tokens) if place in places]
        positions = [places.index(place) for place in tokens if place in places]
        changes = [encode(new) - encode(old) for encode in (subject.states, *encoders.values())]
        at = [sites.numbers[places[position]] for position in positions]
        ids = torch.tensor([sites.context(row).ids for row in old])
        asked = [sites.context(row).questions[0] for row in new]
        stacked = torch.from_numpy(np.stack([change[:, at] for change in changes]))
        unedited[numbers], found = patched(subject, ids, asked, positions, stacked)
        new_ids = torch.tensor([sites.context(row).ids for row in new])
        edited[numbers] = patched(subject, new_ids, asked, [], stacked[:, :, :0])[0]
        leads[:, np.array(numbers)[:, None], columns] = found

    def grids(values: Array) -> dict[str, SiteValues]:
        means = np.ma.array(values, mask=np.isnan(leads[..., 0])).mean(1)
        return {
            name: dict(zip(tokens.values(), grid, strict=True))
            for name, grid in zip([EDITED_STATES, *encoders], means.tolist(), strict=True)
        }

    whole = max(float(np.mean(edited[:, 1] - unedited[:, 1])), 1e-9)
    right, moved = leads[..., 0] > 0, (leads[..., 1] - unedited[:, None, None, 1]) / whole
    as_it_was = float(np.mean(unedited[:, 0] > 0))
    before, after = map(sites.context, chosen[0])
    own = {
        place for place, a, b in zip(before.places, before.ids, after.ids, strict=True) if a != b
    }
    return EditMap(str(name), tokens, own, grids(right), grids(moved), as_it_was, len(chosen))


def _side_by_side(sites: TokenSites, old: P, new: P) -> tuple[P, P] | None:
    """Give both contexts that question, unless a token would move or it names a new word."""
    old, new = (replace(row, questions=new.questions[:1]) for row in (old, new))
    if any(occurrences(word, new.questions[0].text) for word in {*new.words} - {*old.words}):
        return None
    is_alike = sites.covers(old) and sites.read(old).places == sites.read(new).places
    return (old, new) if is_alike and not isinstance(new, Moved) else None


def patched(
    subject: EverySite, ids: Tensor, asked: Sequence[Asked], positions: list[int], changes: Tensor
) -> tuple[Array, Array]:
    """Give the answers' leads with no change, and with each change added at its site alone.

    The last axis has the lead over every competitor, and over the best one without a change.
    `changes` is (arms, rows, positions, layers, width), and the second result lacks the width.
    Only the tokens and layers from the site on are run, and only for changes that are new.
    """
    model, ids = subject.model, torch.cat([ids, fed(asked)], dim=1)
    count = max(len(question.answer) for question in asked)
    states = model.states(ids)
    past, changes = model.past(states), changes.to(states)

    def logits(rows: Tensor, position: int, layer: int, change: Tensor) -> Tensor:
        start = min(position, ids.shape[1] - count)
        hidden = states[rows, start:, layer]
        hidden[:, position - start] += change
        return model.logits(past.of(rows, start), ids[rows, start:], count, {layer: hidden}).cpu()

    arms, rows, _, layers, _ = changes.shape
    at_first = logits(torch.arange(rows), ids.shape[1] - 1, layers - 1, states.new_zeros(1))
    duels = list(map(_against_the_reply, at_first, asked))

    def leads(rows: Iterable[int], found: Tensor) -> list[list[float]]:
        both = zip(found, ((asked[row], duels[row]) for row in rows), strict=True)
        return [[reply_of(one, question).lead for question in its] for one, its in both]

    unchanged = np.array(leads(range(rows), at_first))
    found = np.empty((*changes.shape[:4], 2))
    for (column, position), layer in product(enumerate(positions), range(layers)):
        here = changes[:, :, column, layer]
        # For each arm and row, the first arm that has the same change
        first = (here[:, None] == here).all(3).int().argmax(0)
        is_new = (first == torch.arange(arms)[:, None]) & here.any(2)
        new_arms, new_rows = is_new.nonzero().T
        at_the_site = np.tile(unchanged, (arms, 1, 1))
        for batch in subject.batches([ids.shape[1] - position] * len(new_rows), earlier=position):
            arm, row = new_arms[batch], new_rows[batch]
            changed = logits(row, position, layer, here[arm, row])
            at_the_site[arm.numpy(), row.numpy()] = leads(row.tolist(), changed)
        found[:, :, column, layer] = np.take_along_axis(at_the_site, first.numpy()[..., None], 0)
        subject.progress(len(new_rows))
    return unchanged, found


def _against_the_reply(logits: Tensor, asked: Asked) -> Asked:
    """Leave the model's own wrong reply as the one competitor, so that its fall shows too."""
    *right, wrong = (reply := reply_of(logits, asked)).tokens
    if reply.is_right:
        return asked
    return Asked(asked.ids, asked.answer[: len(right) + 1], (*[()] * len(right), (wrong,)))
