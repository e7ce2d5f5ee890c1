"""What the filled rows showed, as fields for `filled.txt.j2`."""

from collections import defaultdict
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from discover.auditor.binding import typical_shares
from discover.auditor.choice import MARGIN
from discover.auditor.subjects import CannotTest
from discover.lm.filling.controls import BY_POSITION
from discover.lm.filling.judged import Judged
from discover.lm.filling.survey import Site, Survey
from discover.stats.rule import weigh

SHOWN = 200  # Letters of a row


@dataclass(frozen=True)
class BindingSummary:
    site: str
    is_where_edits_work: bool
    is_too_early: bool
    with_random_weights: float | None
    unscaled: float | None  # The share of the plain variance, if a swap was given more weight
    random_unscaled: float | None
    strongest: tuple[str, float] | None  # A site at which edits do not work, if it has far more
    working: dict[str, list[int]]  # The layers in which an edit works, by token
    edit: str  # That was mapped, if any


@dataclass(frozen=True)
class AnswerSummary:
    swap: str
    changes_answers: bool
    right: dict[str, dict[str, float]]  # By test and arm


@dataclass(frozen=True)
class FilledSummary:
    row: str
    words: int
    roles: tuple[str, ...]
    kept: list[str]  # In the questions, since the answers depend on them
    roles_are_places: bool
    binding: BindingSummary | None
    answers: AnswerSummary | None
    swap_moves: tuple[str, float] | None  # A site, and a share of its variance


def filled_summary(judged: Judged, ran: Collection[str], prefix: str) -> FilledSummary:
    filling, answers = judged.filling, None
    row = filling.test_rows[0].text.removeprefix(prefix)
    with suppress(CannotTest):
        if filling.in_context and {"answers-on-new-words", "follows-the-word"} & {*ran}:
            answers, first = _of_the_answers(judged), filling.asking.rows.before[0]
            row = first.text.removeprefix(prefix) + "".join(first.questions[0][:2])
    is_told = "roles-matter" in ran and filling.has_twins_to_tell
    vocabulary = filling.vocabulary
    lead = prefix[prefix.rfind("\n") + 1 :][-SHOWN // 4 :]
    return FilledSummary(
        " ".join((lead + row).split())[:SHOWN],
        len(vocabulary.fit) + len(vocabulary.choose) + len(vocabulary.new),
        filling.frames.roles,
        filling.kept_for_answers,
        _roles_are_places(judged, ran),
        _of_binding(judged) if "binding" in ran else None,
        answers,
        (judged.name_of(judged.site), filling.survey.moved(judged.site)) if is_told else None,
    )


def _roles_are_places(judged: Judged, ran: Collection[str]) -> bool:
    """Two orders may not be enough, if some positions only ever have one role."""
    filling = judged.filling
    if filling.in_context or filling.frames.roles_are_places:
        return True
    if not {"binding", "roles-matter"} & {*ran}:
        return False
    told = judged.controls.tells(Site(0, BY_POSITION), filling.twins_to_tell)
    return bool(weigh(told, 0.5, margin=MARGIN))


def _unscaled(survey: Survey, site: Site) -> float | None:
    return typical_shares(survey.parts(site))["binding"] if survey.is_emphasised(site) else None


def _of_binding(judged: Judged) -> BindingSummary:
    survey, working = judged.filling.survey, defaultdict(list)
    for place, layer in judged.working:
        working[judged.tokens[place][1]].append(layer)
    here, most = (float(np.median(judged.gain(survey, s))) for s in (judged.site, judged.strongest))
    return BindingSummary(
        judged.name_of(judged.site),
        bool(judged.candidates),
        judged.is_too_early,
        float(np.median(judged.gain(judged.random))) if judged.random else None,
        _unscaled(survey, judged.site),
        _unscaled(judged.random, judged.site) if judged.random else None,
        (judged.name_of(judged.strongest), most) if most > max(2 * here, 0.01) else None,
        dict(working),
        judged.edit_map.name if judged.edit_map else "",
    )


def _of_the_answers(judged: Judged) -> AnswerSummary:
    asking = judged.filling.asking
    right = {t: {arm: float(x.mean()) for arm, x in its.items()} for t, its in asking.right.items()}
    return AnswerSummary(str(asking.rows.swap), asking.rows.changes_answers, right)
