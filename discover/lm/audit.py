"""Audit a language model: the structure of one site, and what it does with its context's states."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from discover.auditor import spill
from discover.auditor.questions import Question, Said
from discover.auditor.result import Audit, AuditResult
from discover.auditor.run import Plan, run
from discover.auditor.subject import CannotTest
from discover.auditor.text import NOT_LEARNING
from discover.lm.causal import Causal
from discover.lm.claims import claims_of
from discover.lm.given import GivenRows, opened, refuse_unknown_words, sentences_from
from discover.lm.layers import Layers
from discover.lm.model.language_model import LanguageModel
from discover.lm.model.token_sites import Place
from discover.lm.readout import Pool, Readout
from discover.lm.rows import Rows
from discover.lm.saved import About, with_its_sites
from discover.lm.token_schemes import Pair
from discover.lm.vectors import FreeVectors
from discover.readers.text import Reading
from discover.report.folder import replacing_the_report
from discover.runs.paths import shown_path
from discover.runs.progress import progress
from discover.tpr.inputs import Array

NO_ANSWERS = (
    "No row had an answer, so nothing causal was tested: the model may not use this structure."
)
ANSWER_AS_A_ROLE = (
    " What the file calls answer is a word of each sentence, and was read as a role. For the text "
    'that the model should go on with, give it beside "roles" in JSON lines.'
)
GIVE_QUESTIONS = 'To test whether it is used, give each row "questions" with their answers.'
WITH_ANSWERS = " Claims that name no layer are about every token and layer of the context."


def audit_lm(
    model: Any,
    rows: GivenRows,
    out: str | os.PathLike[str] | None = None,
    *,
    tokenizer: Any = None,
    edits: Sequence[str] = (),
    token: int | str = -1,
    pool: Pool | None = None,
    layer: int | None = None,
    seed: int = 0,
    claims: Sequence[str] | None = None,
) -> AuditResult:
    """Test whether a Hugging Face model binds words to roles, and whether its answers use that.

    Returns what `discover.audit` does. Its `tpr` also knows its site, and can `steer` the model.

    Args:
        model: a name, a folder, or a loaded model, which runs on the device that it is on.
        rows: a dict for each sentence, as in JSON lines. Or a DataFrame, or a file.
        out: a folder for the report.
        tokenizer: for a loaded model, if not the one saved with it.
        edits: such as "swap city1 and city2", "replace city1 with Rome" or "move A to B".
        token, pool, layer: the one site of the tests of structure.
        seed: draws the splits and the controls.
        claims: the names of those to try, if not all.
    """
    for name, texts in (("edits", edits), ("claims", claims)):
        if isinstance(texts, str):
            raise ValueError(f"{name} must be a list, such as [{texts!r}]")
    reading = Reading()
    sentences = sentences_from(rows, reading)
    checked = Rows.of(sentences, Readout(token, pool, layer), edits, reading.notes)
    with replacing_the_report(out), ExitStack() as afterwards:
        subject, name = afterwards.enter_context(opened(model, tokenizer, checked.has_answers))
        found = audit_model(subject, name, checked, seed, Plan(claims))
    if out is not None:
        found.write(Path(out))
    return found.typed()


def audit_model(model: LanguageModel, name: str, rows: Rows, seed: int, plan: Plan) -> Audit:
    shown = name
    if Path(name).is_absolute() or Path(name).is_dir():  # The name is saved with the TPR too.
        shown, name = Path(name).resolve().name, shown_path(name, Path.cwd())
    refuse_unknown_words(model, rows)
    layers = Layers(model, shown, rows, seed)
    site = rows.readout
    plan = replace(
        plan,
        inputs={"Model": name, **model.origin, **plan.inputs, "States": str(site)},
        adapted=layers.adapted,
        site=f"layer {layers.chosen}",
        said=list(_said(rows, layers)),
        show=layers.show,
    )
    tables: dict[Place, tuple[list[tuple[str, str]], Array]] = {}
    with progress("Running the model", unit="row") as bar:
        causal = Causal(model, rows, seed, bar.update)
        if rows.has_answers:
            plan = replace(plan, leading_claims=claims_of(causal))
            plan = replace(plan, name=shown if site.layer is None else "")
        found = run([layers.at(layers.chosen)], plan)
        with suppress(CannotTest):
            tables = _tables(causal)
    locator, places = rows.locators[0], [(place, its[0]) for place, its in tables.items()]
    about = About(
        name, layers.chosen, site.token, site.pool, locator.prefix, locator.features, [*places]
    )
    whole = partial(with_its_sites, about=about, tables=[its[1] for its in tables.values()])
    return replace(found, completed=whole)


def _said(rows: Rows, layers: Layers) -> Iterator[Said]:
    yield Question.WHERE, layers.in_words() + WITH_ANSWERS * rows.has_answers
    if not rows.has_answers:
        has_the_role = any(sentence.has_a_role_called_answer for sentence in rows.sentences)
        yield Question.USE, NO_ANSWERS
        yield Question.OPEN, GIVE_QUESTIONS + ANSWER_AS_A_ROLE * has_the_role
    yield Question.LIMITS, " ".join([*rows.inferred, NOT_LEARNING])


def _tables(causal: Causal) -> dict[Place, tuple[list[tuple[str, str]], Array]]:
    """Give the fit that substitution and surgery were made with."""
    trial = causal.experiment.seen
    fitted = trial.holdout.fitted(trial.tpr)
    by_place: dict[Place, dict[Pair, Array]] = defaultdict(dict)
    for kind, found in trial.tpr.by_kind(trial.holdout.fit.rows).items():
        fit = fitted.fits[kind]
        assert isinstance(fit, FreeVectors)
        for token in found.tokens:
            for binding in (*token.fillers, *token.frame):
                by_place[token.place][binding] = fit.table[fit.numbers[binding]]

    def table(vectors: list[Array]) -> Array:
        whole = spill.zeros((len(vectors), len(vectors[0])), "f", in_memory=2**24)
        return np.stack(vectors, out=whole).reshape(-1, *fitted.shape[1:])

    return {place: (list(its), table(list(its.values()))) for place, its in by_place.items()}
