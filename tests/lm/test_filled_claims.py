"""The claims on filled rows, on planted models whose right verdicts are known."""

import json
from functools import cache
from itertools import permutations, product

import numpy as np
import pytest
import torch

import discover
from discover.study.experiments import synthetic_models as synthetic
from discover.study.experiments.language_tasks import LONG_LIST
from discover.study.experiments.model_shell import TwoBlocks
from discover.study.experiments.synthetic_models import (
    CITIES,
    DIM,
    EMBEDDINGS,
    MADE_UP,
    NAMES,
    SIGNS,
    THINGS,
    TOKENIZER,
)
from tests.helpers.audits import answers, exhibits, percentages, summarised, verdicts
from tests.helpers.models import LastCity, homes

pytestmark = pytest.mark.slow
CLAIMS = ["binding", "answers-on-new-words", "follows-the-word"]


def audit(kind, rows=None, words=MADE_UP, claims=CLAIMS, **options):
    options |= {"tokenizer": TOKENIZER, "words": words, "claims": claims}
    return summarised(discover.audit_lm, kind(), rows or homes(60), **options)


audited = cache(audit)


@pytest.mark.parametrize(
    ("kind", "verdict", "other_tokens"),
    [
        (synthetic.Binder, "supported", "supported"),
        (synthetic.RoleTableModel, "refuted", "supported"),
        (synthetic.WeightedBagModel, "refuted", "supported"),
        (synthetic.PositionModel, "refuted", "refuted"),
    ],
)
def test_only_a_binder_binds_and_only_a_position_model_follows_no_word(kind, verdict, other_tokens):
    found = audited(kind)
    assert list(verdicts(found.results).values()) == [verdict, verdict, other_tokens]
    is_by_position = (
        "by its position or by a tag" in answers(found.results)["Does the model use it?"]
    )
    assert is_by_position == (kind is synthetic.PositionModel)


@pytest.mark.parametrize("kind", [synthetic.Binder, synthetic.WeightedBagModel])
def test_each_number_of_the_first_screen_is_the_one_in_its_data(kind):
    found = audited(kind)
    _, binding, use = (remark["text"] for remark in found.results["answers"][0]["remarks"])
    states, answered, _ = (claim["cells"][0] for claim in found.results["claims"])
    gain = found.results.parts["binding"] if kind is synthetic.Binder else np.median(states["a"])
    assert percentages(binding) == pytest.approx([gain], abs=0.01)
    own = found.model.filled.answers.right["substitution"]["model"]
    expected = [own, np.median(answered["a"]), np.median(answered["b"])]
    assert percentages(use) == pytest.approx(expected, abs=0.006)
    assert f"{100 * answered['margin']:.0f} points" in use


def test_the_parts_are_those_that_were_planted():
    binder, table, bag = (
        audited(kind).results
        for kind in (synthetic.Binder, synthetic.RoleTableModel, synthetic.WeightedBagModel)
    )
    # Of a token's four vectors, three are of its own word, and one is of the word before.
    # At the fourth word, a bag beside the own word explains a third of that.
    assert binder.parts["binding"] == pytest.approx(1 / 4 * 2 / 3, abs=0.03)
    assert binder.binding > 0.95
    assert table.parts["table"] == pytest.approx(3 / 4, abs=0.06)
    assert table.binding == 0
    assert bag.parts["words"] + bag.parts["weights"] > 0.99


class BindsInVain(synthetic.PositionModel):
    """Its full stops bind, and no answer depends on them."""

    def store(self, hidden):
        is_a_stop = self.pairs(hidden[..., :DIM])[0] == synthetic.STOP
        pair = synthetic.Binder.store(self, hidden).roll(1, 1)
        return super().store(hidden) + is_a_stop[..., None] * pair * (
            torch.arange(6 * DIM) >= 2 * DIM
        )


def test_binding_is_judged_where_an_edit_works_and_mapped_everywhere():
    found = audit(BindsInVain, claims=["binding"])
    assert verdicts(found.results) == {"binding": "refuted"}
    assert "“.”" in found.model.filled.binding.strongest[0]
    (drawn,) = (one for one in exhibits(found.results) if one["title"].startswith("Binding at"))
    binds = {(t, n) for t, row in drawn["rows"].items() for n, gain in row.items() if gain > 0.1}
    assert binds == {("5 “.”", "1"), ("10 “.”", "1")}


class OwnWordAndBag(synthetic.PositionModel):
    """As under uniform attention, a token has its own word beside a sum of all so far."""

    def store(self, hidden):
        bag = torch.nn.functional.pad(hidden[..., :DIM].cumsum(1), (2 * DIM, 3 * DIM))
        return super().store(hidden) + bag / 2


def test_a_tokens_own_word_beside_a_bag_is_no_binding():
    assert verdicts(audit(OwnWordAndBag, claims=["binding"]).results) == {"binding": "refuted"}


class FaintBag(synthetic.OwnWordAndBagModel):
    def store(self, hidden):
        return super().store(hidden) / torch.tensor([1] * DIM + [3] * 5 * DIM)


@pytest.mark.parametrize("kind", [synthetic.OwnWordAndBagModel, FaintBag])
def test_a_model_that_answers_from_own_words_and_bags_does_not_win_at_its_second_word(kind):
    rows = LONG_LIST.rows(60, 12, np.random.default_rng(0))
    found = audit(kind, rows, claims=CLAIMS[:2]).results
    assert list(verdicts(found).values()) == ["refuted", "refuted"]


class LoudBinder(synthetic.Binder):
    """The word that it binds is louder than the token's own, so the best bag holds that word."""

    def encoded(self, ids, pair):
        return pair * torch.tensor([3.0] * DIM + [1.0] * DIM), 0 * pair


def test_a_binder_holds_though_a_weighted_bag_can_make_its_swap():
    found = audit(LoudBinder)
    assert found.model.filled.answers.right["swap"]["weighted bag"] > 0.9
    assert set(verdicts(found.results).values()) == {"supported"}


class FaintBinder(synthetic.Binder):
    def encoded(self, ids, pair):
        return pair / 30, 0 * pair

    def decoded(self, hidden):
        return 30 * super().decoded(hidden)


def test_binding_that_the_answers_show_is_not_refuted_for_being_faint():
    found = audit(FaintBinder, claims=CLAIMS[:2]).results
    assert list(verdicts(found).values()) == ["void", "supported"]


class LoudInVain(synthetic.OwnWordReader, LoudBinder):
    pass


def test_a_loud_binding_that_is_never_read_is_not_said_to_be_used():
    found = audit(LoudInVain, claims=CLAIMS[1:]).results
    assert set(verdicts(found).values()) == {"refuted"}


def test_a_role_without_a_list_is_filled_with_words_like_its_own():
    found = audit(synthetic.Binder, with_things_for_cities(), {"name1": MADE_UP, "name2": MADE_UP})
    assert set(verdicts(found.results).values()) == {"supported"}


def with_things_for_cities():
    text = json.dumps(homes(60))
    for city, thing in zip(CITIES[:8], THINGS, strict=False):
        text = text.replace(city, thing)
    return json.loads(text)


def test_too_few_words_refute_no_binder():
    found = audit(synthetic.Binder, words=MADE_UP[:112], seed=1)
    assert "refuted" not in verdicts(found.results).values()
    with pytest.raises(ValueError, match="112 distinct words are needed"):
        audit(synthetic.Binder, words=MADE_UP[:111])


def test_words_of_several_tokens():
    pairs = [f"{a} {b}" for a, b in zip(MADE_UP[::2], MADE_UP[1::2], strict=True)]
    assert verdicts(audit(synthetic.Binder, words=pairs).results)["binding"] == "supported"
    few_long = [*MADE_UP[:1400], *pairs[-20:], " ".join(MADE_UP[1400:1403])]
    assert set(verdicts(audit(synthetic.Binder, words=few_long).results).values()) == {"supported"}
    with pytest.raises(ValueError, match="share no token"):
        audit(synthetic.RoleTableModel, words=list(map(" ".join, product(THINGS, THINGS))))


def test_odd_rows_and_answers_that_stay_do_not_hide_a_binder():
    rows = homes(60)
    rows[0]["questions"].append({"question": " Is that so?", "answer": f" {THINGS[0]}"})
    for row in rows:
        row["sentence"] += f" {THINGS[1]} {THINGS[2]}."
        row["questions"] += [{"question": f" {THINGS[1]}", "answer": f" {THINGS[2]}"}]
        row["roles"] = {"ours": row["roles"], "a rival": {"head": "Facts", "x": THINGS[1]}}
    found = audit(synthetic.Binder, rows)
    assert set(verdicts(found.results).values()) == {"supported"}
    assert found.model.filled.answers.right["swap"]["no edit"] == pytest.approx(0.5, abs=0.02)


def test_each_role_is_asked_about_with_words_of_its_own_list():
    first, second = MADE_UP[8:], MADE_UP[:8]
    words = {"name1": first, "name2": first, "city1": second, "city2": second}
    found = audit(synthetic.Binder, words=words)
    assert set(verdicts(found.results).values()) == {"supported"}
    _, name, _, _, city, *_ = found.model.filled.row.replace(".", "").split()
    assert (name in first, city in second) == (True, True)


def test_a_model_that_cannot_do_the_filled_rows_is_void():
    found = audit(LastCity, claims=["answers-on-new-words"], token="city2").results
    assert verdicts(found) == {"answers-on-new-words": "void"}
    assert "words=" in answers(found)["What is left open?"]


class Geographer(synthetic.Binder):
    """It answers with the next word of its vocabulary, as if that were a country's capital."""

    def logits(self, hidden):
        return super().logits(hidden).roll(1, dims=2)


def capitals(rows):
    for asked in (asked for row in rows for asked in row["questions"]):
        asked["answer"] = " " + synthetic.VOCABULARY[synthetic.IDS[asked["answer"].strip()] + 1]
    return rows


def test_a_model_with_another_way_for_the_words_that_are_kept_is_not_refuted():
    found = audit(Geographer, capitals(homes(60))).results  # It stores a city at the full stop.
    assert list(verdicts(found).values()) == ["void", "void", "supported"]
    assert "words that are like your own" in answers(found)["What is left open?"]


def test_a_word_that_the_answers_need_is_kept_and_the_rest_is_judged():
    found = audit(Geographer, capitals(with_things_for_cities()))
    assert found.model.filled.kept == ["city1", "city2"]
    assert verdicts(found.results) == dict.fromkeys(CLAIMS, "supported")
    assert "city1 and city2 without repeating them" in answers(found.results)["Which rows?"]


def test_binding_is_judged_where_no_answer_can_follow():
    rows = [
        {
            "sentence": f"Facts: {a} {b}.",
            "roles": {"a": a, "b": b},
            "questions": [{"question": f" {a}", "answer": f" {b}"}],
        }
        for a, b in permutations(THINGS[:12], 2)
    ]
    found = audit(Geographer, capitals(rows)).results
    assert list(verdicts(found).values()) == ["supported", "not-run", "not-run"]
    assert "without repeating them" in answers(found)["What is left open?"]


def encoder(term):
    """Each token's state is a term of its word and of how many words came before."""

    def block(hidden):
        ids = (hidden @ EMBEDDINGS.T).argmax(2)
        is_a_word = ids >= synthetic.FIRST_NAME
        return term(hidden, ids, is_a_word.cumsum(1)) * is_a_word[..., None]

    return lambda: TwoBlocks(EMBEDDINGS, block, lambda hidden: hidden, lambda hidden: hidden)


ENCODERS = {
    "a faint binder": (lambda e, ids, n: e + 0.05 * e * SIGNS[n, :DIM], "supported", "supported"),
    "a table": (lambda e, ids, n: e + 0.1 * SIGNS[2 * ids + n % 2, :DIM], "supported", "refuted"),
    "a weighted bag": (lambda e, ids, n: e * (1 + n[..., None] / 10), "supported", "refuted"),
    "a bag": (lambda e, ids, n: e, "refuted", "refuted"),
}


def sentences(passives=0):
    rows = []
    for number, (a, b) in enumerate(permutations([*NAMES[:5], *CITIES[:5]], 2)):
        text = f"{b} was seen by {a} ." if number % 10 < passives else f"{a} saw {b} ."
        rows.append({"sentence": "so " * (number % 23) + text, "roles": {"agent": a, "patient": b}})
    return rows


@pytest.mark.parametrize("name", ENCODERS)
def test_an_encoders_twins(name):
    term, matter, binding = ENCODERS[name]
    found = audit(encoder(term), sentences(), claims=["roles-matter", "binding"], pool="mean")
    assert verdicts(found.results) == {"roles-matter": matter, "binding": binding}
    said = " ".join(answers(found.results).values())
    assert "a role cannot be told apart" in said
    if name == "a faint binder":
        # The two roles' signs differ in about half of the dimensions, by 0.1.
        differing = float((SIGNS[1, :DIM] != SIGNS[2, :DIM]).float().mean())
        assert found.model.filled.swap_moves[1] == pytest.approx(0.05**2 * differing, rel=0.6)
        assert "the effect is small" in said


def test_an_encoders_own_word_beside_a_bag_is_no_binding_at_its_first_word():
    own_and_bag = encoder(lambda e, ids, n: e + e.sum(1, keepdim=True) * SIGNS[0, :DIM] / 2)
    rows = [
        {"sentence": f"so {a} saw {b} and {c} .", "roles": {"a": a, "b": b, "c": c}}
        for a, b, c in permutations(NAMES[:6], 3)
    ]
    found = audit(own_and_bag, rows, claims=["binding"], token="a")
    assert verdicts(found.results) == {"binding": "refuted"}


def test_the_first_screen_says_when_two_words_cannot_show_binding():
    rows = [
        {
            "sentence": f"so {name} in {city}",
            "roles": {"name": name, "city": city},
            "questions": [{"question": f" . {name} lives in", "answer": f" {city}"}],
        }
        for name, city in product(NAMES[:8], CITIES[:8])
    ]
    found = audit(synthetic.OwnWordAndBagModel, rows, claims=["binding"])
    assert "only two words" in answers(found.results)[""]


def test_a_few_passives_part_a_role_from_its_place():
    by_place = encoder(ENCODERS["a faint binder"][0])
    found = audit(by_place, sentences(passives=1), claims=["roles-matter", "binding"], pool="mean")
    assert "supported" not in verdicts(found.results).values()
    assert "cannot be told apart" not in answers(found.results)[""]


def test_two_orders_do_not_part_them_if_a_position_keeps_to_one_role():
    rows = [row | {"sentence": row["sentence"].replace("so ", "")} for row in sentences(passives=5)]
    found = audit(encoder(ENCODERS["a faint binder"][0]), rows, claims=["binding"], pool="mean")
    assert "a role cannot be told apart" in answers(found.results)[""]


def test_no_gain_is_claimed_where_every_layer_loses_to_a_bag():
    found = audit(
        encoder(ENCODERS["a bag"][0]), sentences(), claims=["symbols-matter"], pool="mean"
    )
    assert "gained most" not in answers(found.results)["Where?"]


def test_random_weights_stand_beside_the_model_and_leave_it_alone(tmp_path):
    transformers = pytest.importorskip("transformers", reason="needs the extra `lm`")
    sizes = {"vocab_size": len(EMBEDDINGS), "n_embd": 16, "n_layer": 2, "n_head": 2}
    with torch.random.fork_rng():
        torch.manual_seed(1)
        model = transformers.GPT2Model(transformers.GPT2Config(**sizes, initializer_range=0.5))
    weights, state = model.wte.weight.clone(), torch.random.get_rng_state()
    found = audit(lambda: model, sentences(), claims=["binding", "training-adds"], out=tmp_path)
    assert torch.equal(weights, model.wte.weight)
    assert torch.equal(state, torch.random.get_rng_state())
    assert [parts["name"] for parts in found.results["parts"]][1] == "With random weights"
    (case,) = found.results["claims"][1]["cells"]
    assert np.median(case["b"]) == found.model.filled.binding.with_random_weights
    assert case["a"] != case["b"]
    assert "With random weights it is" in (tmp_path / "index.html").read_text(encoding="utf-8")
