"""`discover.Interventions`, moves, and fits by role, on tiny models with random weights."""

from dataclasses import replace
from itertools import permutations

import numpy as np
import pytest
import torch

import discover
from discover.lm.answer_key import AnswerKey
from discover.lm.contexts import with_optional_roles
from discover.lm.edits import NamedEdit, Wordings
from discover.lm.model.every_site import LEAD, EverySite
from discover.study.experiments import synthetic_models as synthetic
from tests.helpers.models import MOVE, WORDS, ask, homes, lists, prompts, row, tagged, tiny


def interventions(rows=None, **options):
    model = tiny("llama")
    return discover.Interventions(
        model.model, rows or tagged(), tokenizer=model.tokenizer, **options
    )


def test_a_move_gives_the_context_that_has_the_resulting_roles():
    found = prompts(tagged())
    wordings = Wordings(found)
    for before, wanted in zip(found[:60], found[60:], strict=True):
        after = wordings.moved(before, "a.tag", "b.tag")
        assert (after.text, after.spans, after.labels) == (wanted.text, wanted.spans, wanted.labels)
    assert wordings.moved(found[0], "b.tag", "a.tag") is None  # It has no such word.
    assert wordings.moved(found[0], "a.tag", "b") is None  # That role is taken.
    assert Wordings(found[:60]).moved(found[0], "a.tag", "b.tag") is None  # No row shows how.


def test_a_move_keeps_the_order_that_its_context_has():
    rows = [row(a="cat", b="fox", b_tag="dog"), row(b="fox", b_tag="dog", a="cat")]
    rows += [row(a="hen", a_tag="owl", b="fox"), row(b="fox", a="hen", a_tag="owl")]
    found = prompts(rows)
    moved = [Wordings(found).moved(one, "a.tag", "b.tag").text for one in found[2:]]
    assert moved == ["In: hen fox : owl", "In: fox : owl hen"]


@pytest.mark.parametrize("edit", ["replace b", "swap a and b"])
def test_an_edit_is_never_scored_against_the_answer_of_another_wording(edit, rng):
    def copied(a, b):
        text = f"the {a} saw {'an' if b[0] in 'aeiou' else 'a'} {b}"
        asked = [{"question": " Out:", "answer": f" {text}"}]
        return {"sentence": f"In: {text}", "roles": {"a": a, "b": b}, "questions": asked}

    found = prompts([copied(*pair) for pair in permutations(["cat", "dog", "owl", "eel", "ox"], 2)])
    edits = AnswerKey(found).edits(found, NamedEdit.parse(edit, "ab"), rng)
    assert 0 < len(edits) < len(found)
    assert all(f"In:{after.questions[0].answer}" == after.text for _, after in edits)


def test_a_move_that_would_change_a_capital_is_left_out():
    found = prompts([row(a_tag="Old", a="cats", b="dogs"), row(a="Cats", b_tag="old", b="dogs")])
    assert Wordings(found).moved(found[0], "a.tag", "b.tag") is None


def test_a_move_is_named_by_a_role_or_by_the_start_of_a_path():
    roles = ["s.pp.noun", "o.pp.noun", "way to go"]
    for text in ("move s.pp to o.pp", "move way to go to s.pp.noun"):
        assert str(NamedEdit.parse(text, roles)) == text
    with pytest.raises(ValueError, match="move A to B"):
        NamedEdit.parse("move s.p to o.p", roles)


def test_moved_states_are_read_in_the_old_order_as_plain_hooks_give_them():
    model, found = tiny("llama"), prompts(tagged(WORDS[2:6]))
    subject = EverySite(model, found)
    before = next(one for one in found if one.text == "In: fox : catfish hen")
    after = Wordings(found).moved(before, "a.tag", "b.tag")
    after = replace(after, questions=before.questions)
    lead = subject.run(subject.states([after]), [after], [after])[0, LEAD]

    text = "In: fox hen : catfish Out: fox catfish hen"
    ids = torch.tensor([model.tokenizer(text)["input_ids"][:-1]])
    with torch.no_grad():
        true = model.model(ids, output_hidden_states=True).hidden_states
        for layer, block in enumerate(model.model.model.layers):

            def put(_, args, layer=layer):
                args[0][:, 4:8] = true[layer][:, [5, 6, 7, 4]]  # ": cat ##fish", and then "hen"

            block.register_forward_pre_hook(put)
        logits = model.model(ids).logits[0, -5:-1]
    own = logits.gather(1, ids[0, -4:, None])[:, 0]
    rival = logits.scatter(1, ids[0, -4:, None], -torch.inf).max(1).values
    assert lead == pytest.approx(float((own - rival).min()), abs=1e-4)
    assert lead != pytest.approx(subject.own([after])[0, LEAD], abs=1e-3)


def test_only_roles_that_shift_and_keep_their_order_are_fitted_by_role():
    assert with_optional_roles(prompts(tagged())) == (0,)
    assert with_optional_roles(prompts(homes(30))) == ()
    in_both_orders = [row(a="cat", b="dog"), row(b="cat", a="fox")]
    assert with_optional_roles(prompts(in_both_orders)) == ()


def test_a_tpr_that_was_fitted_by_role_steers_a_replacement_and_refuses_a_move():
    model, first = tiny("llama"), tagged()[0]
    found = discover.audit_lm(
        model.model, tagged(), tokenizer=model.tokenizer, claims=["substitution"]
    )
    context = model.model, model.tokenizer, first["sentence"], first["roles"]

    def logits(sentence):
        ids = torch.tensor([model.tokenizer(f"{sentence} Out:")["input_ids"][:-1]])
        return model.model(ids).logits[0, -1].detach()

    with found.tpr.steer(*context, "replace b with owl"):
        steered = logits(first["sentence"])
    wanted = logits("In: cat : dog owl")
    assert (steered - wanted).norm() < (logits(first["sentence"]) - wanted).norm()
    with pytest.raises(ValueError, match="cannot steer"):
        found.tpr.steer(*context, MOVE)


def test_the_model_is_scored_without_the_states_of_the_fit(monkeypatch):
    read, states = [], EverySite.states
    monkeypatch.setattr(EverySite, "states", lambda *call: read.extend(call[1]) or states(*call))
    assert len(interventions().right("model", most=12)) == len(read) == 12


def test_a_model_is_left_as_it_came():
    model = tiny("gpt2")  # It has dropout.
    model.model.train()
    scores = discover.Interventions(model.model, tagged(), tokenizer=model.tokenizer)
    assert len(scores.right("tpr", MOVE)) > 2
    assert model.model.training


@pytest.mark.parametrize("city", synthetic.CITIES[:3])
def test_a_loaded_model_is_scored_as_it_now_is(city):
    model, rows = synthetic.Binder(), homes(120)
    scores = discover.Interventions(model, rows, tokenizer=synthetic.TOKENIZER)
    assert scores.right("model").all()

    def erase(_embedding, args, vectors):
        return vectors * (args[0] != synthetic.IDS[city])[..., None]

    with model.embedding.register_forward_hook(erase):
        erased = scores.right("model")
        fresh = discover.Interventions(model, rows, tokenizer=synthetic.TOKENIZER).right("model")
    assert erased.tolist() == fresh.tolist()
    assert erased.mean() < 1
    assert scores.right("model").all()


def test_the_cache_knows_weights_whatever_their_files_are_called(tmp_path):
    model, found = tiny("llama"), []
    for scale in (1, 0):
        model.model.lm_head.weight.data[6] *= scale
        model.model.save_pretrained(tmp_path, max_shard_size="10KB")
        model.tokenizer.save_pretrained(tmp_path)
        index = tmp_path / "model.safetensors.index.json"
        index.write_text(index.read_text().replace('"model-0', '"shard-0'))
        for shard in tmp_path.glob("model-0*"):
            shard.replace(tmp_path / shard.name.replace("model", "shard"))
        scores, runs = discover.Interventions(tmp_path, tagged(), cache=True), []
        with torch.nn.modules.module.register_module_forward_hook(lambda *_, r=runs: r.append(1)):
            scores.right("model", most=4)
        found.append(bool(runs))
    assert found == [True, True]


def test_a_later_run_resumes_from_the_cache_unless_its_rows_or_weights_differ(tmp_path):
    model, folder = tiny("llama"), tmp_path / "model"
    model.model.save_pretrained(folder)
    model.tokenizer.save_pretrained(folder)
    first = discover.Interventions(folder, tagged(), cache=True).right("tpr", MOVE)

    again, runs = discover.Interventions(folder, tagged(), cache=True), []

    def runs_the_model(scores):
        runs.clear()
        with torch.nn.modules.module.register_module_forward_hook(lambda *_: runs.append(1)):
            scores.right("tpr", MOVE)
        return bool(runs)

    assert not runs_the_model(again)
    assert again.right("tpr", MOVE).tolist() == first.tolist()
    assert runs_the_model(again.with_rows(tagged()[1:]))
    owl = [{"question": " Out:", "answer": " owl"}]
    assert runs_the_model(again.with_rows(tagged(), ask=lambda roles: owl))
    model.model.lm_head.weight.data *= -1
    model.model.save_pretrained(folder)
    assert runs_the_model(discover.Interventions(folder, tagged(), cache=True))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: interventions().right("TPR"), "no arm 'TPR', but 'model'"),
        (lambda: interventions().right("own tokens"), "no arm 'own tokens'"),
        (lambda: interventions().right("tpr", "move a to b"), "needs a free role"),
        (lambda: interventions().right("tpr", MOVE, withheld=True), "leave out the edit"),
        (lambda: interventions().right("tpr", [MOVE]), "cannot read the edit"),
        (lambda: interventions().right("tpr", most=-3), "whole number"),
        (lambda: interventions(ask=lambda roles: "cat").right("tpr", MOVE), "list of questions"),
        (lambda: interventions(lists(), ask=ask), 'no plain "answer"'),
        (lambda: interventions(held_out=30), "share between"),
        (lambda: interventions(tagged()[:20]), "5 of 20 distinct contexts"),
        (lambda: interventions(cache=True), "name or folder"),
        (lambda: interventions([{**one, "answer": None} for one in lists()]), "its answers"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_a_callers_change_to_the_scores_is_its_own():
    scores = interventions()
    scores.right("model")[:] = np.nan
    assert not np.isnan(scores.right("model")).any()
