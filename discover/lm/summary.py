"""What a language model's audit found beyond the usual, as fields for `audit.txt.j2`."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from discover.auditor.subjects import CannotTest
from discover.lm.data import LanguageData
from discover.lm.edits import NamedEdit
from discover.lm.filling.summary import FilledSummary, filled_summary
from discover.lm.layers import Layers
from discover.lm.model.every_site import RIGHT
from discover.lm.rows import Rows
from discover.lm.site_map import EDITED_STATES, EditMap
from discover.lm.trial import ACCURACY_MARGIN, ANSWERS, BAG_ALONE, MODEL, OWN_WORD, TPR_ARM
from discover.lm.weighing import AS_WELL
from discover.runs.arrays import Array
from discover.stats.rule import weigh


@dataclass(frozen=True)
class SubstitutionSummary:
    right: dict[str, float]  # The share of answers, by arm
    guessing: float
    tpr_beats_the_model: bool
    is_able: bool  # To do the task
    can_be_written_in: bool  # The answers can, by a table that knows nothing else.
    simplest: tuple[str, float] | None  # The first nested model that does as well, with its score


@dataclass(frozen=True)
class WorkingSite:
    """A token at which an edit works by itself."""

    token: str
    layers: list[int]  # Those that get over half as far as the best
    right: float  # In the best layer
    real: float  # What the edited text's real state gets at that same site
    hypothesis: str  # That made the edit, if not the first

    @property
    def is_in_the_question(self) -> bool:
        return self.token.startswith("Q")


@dataclass(frozen=True)
class EditSummary:
    name: str
    right: dict[str, float]
    needs_no_roles: bool  # A baseline's edit does as well as the edited text.
    is_mapped: bool
    found: EditMap | None
    sites: list[WorkingSite]  # The best first


@dataclass(frozen=True)
class ModelSummary:
    rows: Rows
    layers: Layers
    substitution: SubstitutionSummary | None
    edits: list[EditSummary]  # Those that could be tried, on a task that the model can do
    filled: FilledSummary | None
    why_unfilled: str


def model_summary(data: LanguageData, ran: Collection[str]) -> ModelSummary:
    """`ran` has the claims' ids. Where a test is impossible, its cases have the reason."""
    substitution, edits = None, []
    with suppress(CannotTest):
        substitution = _of_substitution(data) if "substitution" in ran else None
    for edit in data.edits.values() if "surgery" in ran else ():
        with suppress(CannotTest):
            if data.can_do_the_task(data.experiment.trial(edit)):
                edits.append(_of_an_edit(data, edit))
    prefix = data.rows.locators[0].prefix
    filled = filled_summary(data.judged, ran, prefix) if data.is_filled else None
    return ModelSummary(data.rows, data.layers, substitution, edits, filled, data.why_unfilled)


def _right(scores: Mapping[str, Array]) -> dict[str, float]:
    return {name: float(its[:, RIGHT].mean()) for name, its in scores.items()}


def _of_substitution(data: LanguageData) -> SubstitutionSummary:
    trial = data.experiment.trial()
    right, nested = _right(trial.compared()), _right(data.nested_models).items()
    tpr, own = (trial.scores(arm)[:, RIGHT] for arm in (TPR_ARM, MODEL))
    answers_suffice = right[MODEL] - right[ANSWERS] <= ACCURACY_MARGIN
    return SubstitutionSummary(
        right,
        data.task.guessing,
        tpr_beats_the_model=bool(weigh(tpr, own, over="items", bounds=(0, 1))),
        is_able=data.can_do_the_task(trial),
        can_be_written_in=answers_suffice or data.task.has_a_role_that_answers,
        simplest=next((one for one in nested if one[1] >= right[MODEL] - AS_WELL), None),
    )


def _of_an_edit(data: LanguageData, edit: NamedEdit) -> EditSummary:
    right = _right(data.experiment.trial(edit).compared())
    found = data.edit_map(edit) if data.is_mapped(edit) else None
    needs_no_roles = right[MODEL] - max(right[OWN_WORD], right[BAG_ALONE]) <= ACCURACY_MARGIN
    sites = list(_working_sites(found)) if found else []
    return EditSummary(str(edit), right, needs_no_roles, data.is_mapped(edit), found, sites)


def _working_sites(found: EditMap) -> Iterator[WorkingSite]:
    """Yield the tokens where the edit changes a fifth more of the answers than no edit does."""
    tokens, names = list(found.right[EDITED_STATES]), list(found.right)[1:]
    shares = np.nan_to_num(np.array([[*found.right[name].values()] for name in names], float))
    gains = shares - found.unedited  # (hypotheses, tokens, layers)
    for token in np.argsort(-gains.max((0, 2)), kind="stable"):
        by = int(gains[:, token].max(1).argmax())
        if (best := gains[by, token].max()) > 2 * ACCURACY_MARGIN:
            layers = np.flatnonzero(gains[by, token] > best / 2).tolist()
            real = found.right[EDITED_STATES][tokens[token]][int(gains[by, token].argmax())] or 0
            hypothesis = names[by] if by else ""
            yield WorkingSite(tokens[token], layers, best + found.unedited, real, hypothesis)
