"""`discover.audit_lm`, on planted models whose right verdicts are known."""

import json
from functools import cache
from itertools import product

import numpy as np
import pytest
import torch

import discover
from discover.cli import main
from discover.lm import weighing
from discover.study.experiments import synthetic_models as synthetic
from discover.study.experiments.synthetic_models import TOKENIZER
from tests.helpers.audits import answers, summarised
from tests.helpers.models import (
    SWAP,
    LastCity,
    MemorisingModel,
    PlaceTableModel,
    homes,
    lists,
    one_question,
    tiny,
)

CAUSAL = ["substitution", "surgery", "answers-on-new-pairs"]


def audit(rows, kind=synthetic.Binder, **options):
    return discover.audit_lm(kind(), rows, tokenizer=TOKENIZER, **options)


@cache
def audited(kind):
    return summarised(audit, homes(240), kind, edits=[SWAP], claims=CAUSAL)


def by_id(found):
    return {claim["id"]: claim for claim in found["claims"]}


def exhibit(claim, title):
    return next(one for one in claim["cells"][0]["exhibits"] if one["title"].startswith(title))


def by_what_is_asked(row, asked):
    words = list(row["roles"].values())
    return dict(
        zip(
            ["asked name", "asked city", "name", "city"],
            words[2 * asked :] + words[: 2 * asked],
            strict=True,
        )
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "verdicts"),
    [
        (synthetic.Binder, ["supported"] * 3),
        (MemorisingModel, ["refuted"] * 3),
        (synthetic.OwnWordReader, ["refuted"] * 3),
        (PlaceTableModel, ["supported", "supported", "refuted"]),
    ],
)
def test_each_claim_holds_for_a_binder_and_not_for_its_impostors(kind, verdicts):
    assert [claim["verdict"] for claim in audited(kind).results["claims"]] == verdicts


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "simplest"),
    [
        (synthetic.Binder, "the words of its clause, with shared roles"),
        (PlaceTableModel, "the words of its clause"),
        (synthetic.OwnWordReader, "its own word, with shared roles"),
        (MemorisingModel, None),
    ],
)
def test_the_page_names_the_simplest_description_that_is_enough(kind, simplest):
    assert audited(kind).model.substitution.simplest == (simplest and (simplest, 1.0))


def test_the_map_finds_where_the_pairs_are_stored():
    found = by_id(audited(synthetic.Binder).results)
    for name in ("given roles", "the edited prompt's own states"):
        rows = exhibit(found["surgery"], f"Where “{SWAP}” works: {name}")["rows"]
        works = {
            (token, layer)
            for token, row in rows.items()
            for layer, share in row.items()
            if share > 0.2
        }
        assert works == {("4 city1", "0"), ("5 “.”", "1"), ("9 city2", "0"), ("10 “.”", "1")}
    sites = {site.token: site.layers for site in audited(synthetic.Binder).model.edits[0].sites}
    assert (sites["4 city1"], sites["9 city2"]) == ([0], [0])
    fits = [
        exhibit(found["substitution"], f"Where states fit: {name}")["rows"]
        for name in ("given", "its own")
    ]
    assert fits[0]["10 “.”"]["1"] > 0.99 > 0.1 > fits[1]["10 “.”"]["1"]


@pytest.mark.slow
def test_roles_that_are_drawn_by_lot_pass_nothing(rng):
    rows = homes(400)
    for row in rows:
        name1, city1, name2, city2 = row["roles"].values()
        names, cities = rng.permutation([name1, name2]), rng.permutation([city1, city2])
        row["roles"] = dict(zip(["a", "b", "x", "y"], [*names, *cities], strict=True))
    for claim in audit(rows, claims=["substitution", "answers-on-new-pairs"])["claims"]:
        assert claim["verdict"] != "supported"


def test_a_claim_that_cannot_run_says_why_on_the_first_screen():
    rows = homes(60)
    rows[4]["roles"]["city1"] = "Roem"
    found = summarised(audit, rows, claims=["substitution"])
    (cause,) = found.audit.open_causes
    assert (cause.topics, cause.case.verdict) == (["the model's use"], "not-run")
    assert "line 5" in answers(found.results)["What is left open?"]


class Forgetful(synthetic.Binder):
    """Noise spoils some of its pairs, which a fit averages away."""

    def encoded(self, ids, pair):
        code = (ids * torch.arange(ids.shape[1]) ** 3).cumsum(1) % len(synthetic.SIGNS)
        is_spoilt = (code % 3 == 0) & pair.any(2)
        return pair + 0.1 * synthetic.SIGNS[code] * is_spoilt[..., None], 0 * pair


@pytest.mark.slow
def test_choices_several_wordings_and_a_tpr_that_beats_the_model():
    rows = homes(500)
    for number, row in enumerate(rows):
        row["sentence"] = row["sentence"].replace("lives", "now lives", number % 3)
        for asked in row["questions"]:
            asked["choices"] = [one["answer"] for one in row["questions"]]
    found = summarised(audit, rows, Forgetful, claims=["substitution"])
    assert found.model.substitution.guessing == 0.5
    assert found.model.substitution.tpr_beats_the_model
    table = exhibit(found.results["claims"][0], "Answers right, by what each token")
    fits = {row["From"]: row for row in table["rows"]}
    own, tpr = fits["the model's own states"], fits["every earlier word"]
    assert tpr["As the model answers"] == pytest.approx(own["Answers right"], abs=0.03)
    assert tpr["Logit difference"] > own["Logit difference"] > 0


def test_features_are_audited_and_steered():
    forms = {
        "one": ["cat", "dog", "fox", "hen", "owl"],
        "many": ["catfish", "dogfish", "foxes", "owles"],
    }
    words = [(word, number) for number in forms for word in forms[number]]
    rows = [
        {
            "sentence": f"In: {a} {b} {c} Out:",
            "roles": {"head": x, "next": y},
            "answer": " In" if x == "one" else " Out",
            "choices": [" In", " Out"],
        }
        for (a, x), (b, y), c in product(words, words, ["cat", "owl", "hen"])
    ]
    subject = tiny("gpt2")
    model, tokenizer = subject.model, subject.tokenizer
    found = discover.audit_lm(
        model, rows, tokenizer=tokenizer, edits=["replace head"], claims=CAUSAL[:2]
    )
    assert found.tpr._sites.about.features["head"] == 0
    assert all(cell["a"] for claim in found["claims"] for cell in claim["cells"])
    ids = tokenizer(rows[0]["sentence"], return_tensors="pt")["input_ids"]
    with found.tpr.steer(
        model, tokenizer, "In: cat cat", rows[0]["roles"], "replace head with many"
    ):
        steered = model(ids).logits
    assert not torch.allclose(steered, model(ids).logits, atol=0.01)


def test_an_edit_that_a_bag_of_words_can_make_is_said_to_show_no_binding():
    rows = [
        {
            "sentence": f"Facts: {name} lives in {city}.",
            "roles": {"name": name, "city": city},
            "questions": [{"question": f" {name} lives in", "answer": f" {city}"}],
        }
        for name, city in product(synthetic.NAMES[:16], synthetic.CITIES[:16])
    ]
    (edit,) = summarised(audit, rows, edits=["replace city"], claims=["surgery"]).model.edits
    assert (edit.right["bag alone"], edit.needs_no_roles) == (1, True)
    assert not audited(synthetic.Binder).model.edits[0].needs_no_roles


@pytest.mark.parametrize(("margin", "would_decide"), [(0.45, True), (0.4999, False)])
def test_more_contexts_are_asked_for_only_where_they_would_decide(
    monkeypatch, margin, would_decide
):
    monkeypatch.setattr(weighing, "ACCURACY_MARGIN", margin)  # The TPR leads the bag by a half.
    cell = audit(homes(160), Forgetful, claims=["substitution"])["claims"][0]["cells"][0]
    assert cell["verdict"] == "inconclusive"
    assert ("give more of them" in cell["reason"]) == would_decide


@pytest.mark.slow
def test_too_few_rows_refute_nothing():
    rows = homes(200, words=32)
    found = audit(rows, claims=["substitution"])["claims"][0]
    assert "refuted" not in {cell["verdict"] for cell in found["cells"]}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("answer", "reason"), [("city2", "the labels did the task"), ("last", "knows only the answers")]
)
def test_questions_whose_answer_can_be_written_in_are_void(answer, reason):
    rows = homes(240)
    for number, row in enumerate(rows):
        row["answer"] = row.pop("questions")[1]["answer"]
        row["sentence"] += " The last is"
        if answer == "last" and number % 2:
            row["roles"]["last"] = row["roles"].pop("city2")
    found = summarised(audit, rows, LastCity, claims=CAUSAL[:2], edits=[SWAP])
    for cell in (cell for claim in found.results["claims"] for cell in claim["cells"]):
        assert cell["verdict"] == "void"
        assert reason in cell["reason"]
        assert 'Ask each context several "questions"' in cell["reason"]
    assert found.model.substitution.can_be_written_in


@pytest.mark.slow
def test_several_hypotheses_are_compared_at_every_layer_and_token():
    def both(row, asked):
        return {"asked": by_what_is_asked(row, asked), "mention": row["roles"]}

    found = by_id(audit(one_question(homes(300), both), claims=["substitution", "rival-roles"]))
    assert all(
        "the labels did the task" in cell["reason"] for cell in found["substitution"]["cells"]
    )
    assert {cell["a"][0] for cell in found["substitution"]["cells"]} == {1}  # At whichever place
    curves = {
        one["name"]: one["y"][0] for one in exhibit(found["rival-roles"], "Held-out R²")["series"]
    }
    assert list(curves) == ["asked", "mention", "word order", "bag-of-words", "the last word alone"]
    assert (
        curves["asked"][2]
        > 0.99
        > 0.7
        > curves["mention"][2]
        == pytest.approx(curves["word order"][2], abs=0.02)
    )
    maps = [
        one["title"]
        for one in found["substitution"]["cells"][0]["exhibits"]
        if one["kind"] == "heatmap"
    ]
    assert {"Where states fit: asked", "Where states fit: mention"} <= set(maps)


def test_the_last_word_alone_is_a_rival():
    found = audit(homes(240), token="city2", layer=1, claims=["roles-matter"])
    assert found["claims"][0]["verdict"] == "refuted"
    assert found.r2 > 0.99


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"layer": 3}, "has 0 to 2"),
        ({"layer": 0}, "same for every sentence"),
        ({"edits": SWAP}, "must be a list"),
        ({"edits": ["swap city1 and town"]}, "with the roles name1"),
        ({"pool": "max"}, "mean, first, last"),
    ],
)
def test_a_bad_option_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        audit(homes(60), **options)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("family", "verdict", "reason"),
    [("gpt2", "void", "able to do the task"), ("bert", "not-run", "causal")],
)
def test_an_audit_of_a_model_that_cannot_answer(tmp_path, family, verdict, reason):
    model = tiny(family, intermediate_size=16)
    model.model.save_pretrained(tmp_path)
    model.tokenizer.save_pretrained(tmp_path)
    (tmp_path / "rows.jsonl").write_text("\n".join(map(json.dumps, lists())))
    out = tmp_path / "out"
    assert main(["audit-lm", str(tmp_path), str(tmp_path / "rows.jsonl"), "--out", str(out)]) == 0
    for file in out.rglob("*.*"):
        assert str(tmp_path.parent).encode() not in file.read_bytes(), file.name
    claims = by_id(json.loads((out / "verdicts.json").read_bytes()))
    for claim in (claims["substitution"], claims["surgery"]):
        assert claim["verdict"] == verdict
        assert all(reason in cell["reason"] for cell in claim["cells"])
    assert np.isfinite(discover.load(out / "audit-tpr.safetensors").bias).all()
