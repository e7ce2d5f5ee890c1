"""Audit a language model: the structure of one site, and what it does with its context's states."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from discover.auditing.questions import Question, Said
from discover.auditing.result import Audit, AuditResult
from discover.auditing.run import Plan, run
from discover.auditing.text import NOT_LEARNING
from discover.language.causal import Causal
from discover.language.claims import claims_of
from discover.language.layers import Layers
from discover.language.readout import Pool, Readout
from discover.language.rows import Rows
from discover.language.saved import About, with_its_sites
from discover.language.vectors import Vectors
from discover.plumbing.progress import progress
from discover.readers.sentences import read_sentences, sentences_of
from discover.readers.text import Reading
from discover.report.folder import replacing_the_report
from discover.subjects import loading
from discover.subjects.language_model import LanguageModel, in_evaluation
from discover.subjects.subject import CannotTest
from discover.subjects.token_sites import Place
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
    rows: Iterable[Mapping[str, Any]] | str | os.PathLike[str],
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
        edits: such as "swap city1 and city2", "replace city1" or "replace city1 with Rome".
        token, pool, layer: the one site of the tests of structure.
        seed: draws the splits and the controls.
        claims: the names of those to try, if not all.
    """
    for name, texts in (("edits", edits), ("claims", claims)):
        if isinstance(texts, str):
            raise ValueError(f"{name} must be a list, such as [{texts!r}]")
    reading = Reading()
    if isinstance(rows, str | os.PathLike):
        sentences = read_sentences(Path(rows), reading)
    else:
        sentences = sentences_of(_records(rows), "rows", reading)
    checked = Rows.of(sentences, Readout(token, pool, layer), edits, reading.notes)
    with replacing_the_report(out), ExitStack() as afterwards:
        if isinstance(model, str | os.PathLike):
            name = os.fspath(model)
            subject = LanguageModel.load(name, to_answer=checked.has_answers)
            subject.tokenizer = subject.tokenizer if tokenizer is None else tokenizer
        elif hasattr(model, "config") and hasattr(model, "modules"):
            afterwards.enter_context(in_evaluation(model))
            name = getattr(model, "name_or_path", "") or type(model).__name__
            given = loading.as_given(model, tokenizer)
            subject = LanguageModel(given.model, given.tokenizer, origin=given.origin)
        else:
            raise ValueError(
                f"model must be a name, a folder or a Hugging Face model, not {model!r:.40}"
            )
        found = audit_model(subject, name, checked, seed, Plan(claims))
    if out is not None:
        found.write(Path(out))
    return found.typed()


def _records(rows: Any) -> dict[int, dict[str, Any]]:
    if hasattr(rows, "to_dict") and hasattr(rows, "notna"):
        rows = rows.astype(object).where(rows.notna(), None).to_dict("records")
    records = dict(enumerate(rows, start=1))
    if not records or not all(isinstance(record, Mapping) for record in records.values()):
        raise ValueError('rows must be dicts, such as {"sentence": "…", "roles": {"subject": "…"}}')
    return records


def audit_model(model: LanguageModel, name: str, rows: Rows, seed: int, plan: Plan) -> Audit:
    shown = Path(name).resolve().name if Path(name).is_dir() else name
    _refuse_unknown_words(model, rows)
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


def _refuse_unknown_words(model: LanguageModel, rows: Rows) -> None:
    """The model would see one word in the place of them all."""
    words = [
        row.text[found.first[0] : found.first[1]]
        for sentence in rows.sentences
        for row, locator in zip(sentence.hypotheses, rows.locators, strict=True)
        for found in locator.locate(row).values()
    ]
    for question in (question for sentence in rows.sentences for question in sentence.asked):
        words += [question.answer, *question.choices]
    if unknown := model.unknown(words):
        raise ValueError(
            f"the tokenizer turns {len(unknown)} of the roles' words and answers into its unknown "
            f"token, so the model never sees them: {', '.join(map(repr, unknown[:10]))}"
        )


def _tables(causal: Causal) -> dict[Place, tuple[list[tuple[str, str]], Array]]:
    """Give the fit that substitution and surgery were made with."""
    trial = causal.experiment.seen
    fitted = trial.study.fitted(trial.tpr)
    return {
        place: (list(fit.numbers), fit.table.reshape(-1, *fitted.means.shape[1:]))
        for place, fit in fitted.fits.items()
        if isinstance(place, Place) and isinstance(fit, Vectors)
    }
