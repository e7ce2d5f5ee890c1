"""`discover.audit_lm`: the structure of one site, and the causal tests at every site."""

import os
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, count
from typing import Any

from msgspec import structs

from discover.auditor.claim import AuditClaim, claims_in
from discover.auditor.claims import every_claim
from discover.auditor.result import Audit, AuditResult
from discover.auditor.run import Plan, run
from discover.lm import claims as causal_claims
from discover.lm import filled_claims
from discover.lm.data import LanguageData
from discover.lm.filling.filling import Filling, filling_of
from discover.lm.keeping import at_every_token
from discover.lm.layers import Layers
from discover.lm.model.language_model import LanguageModel, names_of, opened
from discover.lm.rows import GivenRows, Pool, Readout, Rows
from discover.lm.saved import with_its_sites
from discover.lm.saved_sites import About
from discover.lm.summary import model_summary
from discover.readers.word_lists import GivenWords
from discover.report.folder import replacing_the_report
from discover.runs.progress import progress
from discover.tpr.fixed_fillers import FillerTable


def audit_lm(
    model: Any,
    rows: GivenRows,
    out: str | os.PathLike[str] | None = None,
    *,
    tokenizer: Any = None,
    words: GivenWords | None = None,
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
        words: to fill the roles from: a list, a dict with a list for each role, or a file. By
            default they are some thousands of the model's words that are like the rows' own.
        edits: such as "swap city1 and city2", "replace city1 with Rome" or "move A to B".
        token, pool, layer: the one site of the tests of structure.
        seed: draws the splits and the controls.
        claims: the names of those to try, if not all.
    """
    for name, texts in (("edits", edits), ("claims", claims)):
        if isinstance(texts, str):
            raise ValueError(f"{name} must be a list, such as [{texts!r}]")
    checked = Rows.read(rows, Readout(token, pool, layer), edits, words=words)
    with replacing_the_report(out), opened(model, tokenizer, checked.has_answers) as (loaded, name):
        found = audit_model(loaded, name, checked, seed, Plan(claims))
    return found.returned(out)


def audit_model(model: LanguageModel, name: str, rows: Rows, seed: int, plan: Plan) -> Audit:
    shown, name = names_of(name)
    rows.refuse_unknown_words(model)
    rows, layers = _read_where_states_vary(model, shown, rows, seed)
    site = rows.readout
    plan = replace(plan, inputs={"Model": name, **model.origin, **plan.inputs, "States": str(site)})
    plan = replace(plan, name=shown if site.layer is None else "")
    with progress("Running the model", unit="row") as bar:
        filling, network = filling_of(model, rows, seed, bar.update), layers.at(layers.chosen)
        if isinstance(filling, Filling) and network.unknown_rows:  # As in natural text
            words = tuple(dict.fromkeys(chain(*network.vectors.sequences)))
            network = replace(network, fillers=FillerTable(words, filling.lexicon.vectors(words)))
        data = LanguageData([network], model, rows, layers, filling, bar.update, plan.chosen)
        on_new_words = [c for c in claims_in(filled_claims) if not c.only_if or c.only_if(data)]
        taken = {claim.proposition.id for claim in on_new_words}
        usual = (claim for claim in every_claim() if claim.proposition.id not in taken)
        claims = [
            *(claims_in(causal_claims) if rows.has_answers else ()),
            *on_new_words,
            *(_at_one_site(claim, layers.chosen, site) for claim in usual),
        ]
        found = run([data], claims, plan)
        summary = model_summary(data, [claim.id for claim in found.unworded.claims])
        sites = at_every_token(data, About(name, layers.chosen, site.token, site.pool))
    whole = partial(with_its_sites, sites=sites)
    return replace(found, model_summary=summary, completed=whole)


def _read_where_states_vary(
    model: LanguageModel, name: str, rows: Rows, seed: int
) -> tuple[Rows, Layers]:
    """A model may answer with nothing at its contexts' last token. An earlier one is then read."""
    layers, steps_back = Layers(model, name, rows, seed), count(-2, -1)
    may_move = rows.has_answers and rows.readout == Readout()
    while may_move and layers.are_constant:
        token = next(steps_back)
        rows = replace(rows, readout=Readout(token), where=token)
        layers = Layers(model, name, rows, seed)
    return rows, layers


def _at_one_site(claim: AuditClaim, layer: int, readout: Readout) -> AuditClaim:
    """Make one of the usual claims say which site it is about."""
    says = structs.replace(
        claim.proposition,
        title=f"{claim.proposition.title}, in layer {layer}",
        group=f"The states in layer {layer}, {readout}",
    )
    return replace(claim, proposition=says, site=f"layer {layer}")
