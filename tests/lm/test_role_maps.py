"""The maps that steer, and `fit_lm`, which fits them without an audit."""

from itertools import pairwise
from unittest.mock import patch

import numpy as np
import pytest
import torch

import discover
from discover.lm.model.continuation import Continuation
from discover.lm.role_maps import regressed
from discover.study.experiments import synthetic_models as synthetic
from discover.study.experiments.synthetic_models import MADE_UP, TOKENIZER
from tests.helpers.models import FAMILIES, homes, lists, tiny

WORDS, (ANN, BO, HERE, THERE, FAR) = MADE_UP[:300], MADE_UP[-5:]
ROLES = {"name1": ANN, "city1": HERE, "name2": BO, "city2": THERE}
SENTENCE = f"Facts: {ANN} lives in {HERE}. {BO} lives in {THERE}."


def in_frames(rng, x, y):
    """Each set of rows gets a loud mean of its own, as a frame's other words give it."""
    means = 100 * rng.standard_normal((24, 1, *y.shape[1:]), "f")
    return list(x.reshape(24, -1, x.shape[1])), list(y.reshape(24, -1, *y.shape[1:]) + means)


def test_an_exact_map_is_found_beside_far_louder_words(rng):
    x, true = rng.standard_normal((600, 20), "f"), rng.standard_normal((3, 20, 8), "f")
    found = regressed(*in_frames(rng, x, (x @ true).swapaxes(0, 1)))
    np.testing.assert_allclose(found, true, atol=0.01)


def test_a_new_word_gets_its_whole_change_though_its_vector_holds_only_part_of_it(rng):
    true = rng.standard_normal((1, 100, 200), "f")
    words, new = rng.standard_normal((2, 600, 100), "f")
    found = regressed(*in_frames(rng, words[:, :70].copy(), (words @ true).swapaxes(0, 1)))
    real, given = new @ true[0], new[:, :70] @ found[0]
    assert np.vdot(given, real) / np.vdot(real, real) == pytest.approx(1, abs=0.06)


def test_a_state_that_owes_nothing_to_the_word_gets_next_to_no_map(rng):
    x, y = rng.standard_normal((600, 50), "f"), rng.standard_normal((600, 2, 30), "f")
    y[:, 1] = 0
    found = regressed(list(x.reshape(24, -1, 50)), list(y.reshape(24, -1, 2, 30)))
    assert (x @ found[0]).std() < 0.1
    assert not found[1].any()


@pytest.mark.parametrize("caches", [True, False])
@pytest.mark.parametrize("family", FAMILIES)
def test_a_shared_beginning_is_read_once_and_gives_the_same_states(family, caches):
    route = Continuation(tiny(family), [1, 3], caches and "sliding_window" not in FAMILIES[family])
    for ids in ([[5, 6, 7, 8], [5, 6, 9, 8]], [[5, 6], [7, 6]], [[5, 6, 7]]):
        ids = torch.tensor(ids)
        torch.testing.assert_close(route.variants(ids), route.states(ids), atol=1e-4, rtol=1e-4)


def answers(tpr, edit, sentence=SENTENCE):
    model = synthetic.Binder()
    ids = torch.tensor([TOKENIZER(f"{sentence} {who} lives in")["input_ids"] for who in (ANN, BO)])
    with tpr.steer(model, TOKENIZER, sentence, ROLES, edit):
        return [synthetic.VOCABULARY[one] for one in model(ids).logits[:, -1].argmax(1)]


def fitted(rows, words=WORDS, **options):
    return discover.fit_lm(synthetic.Binder(), rows, tokenizer=TOKENIZER, words=words, **options)


@pytest.mark.parametrize("count", [1, 30])
@pytest.mark.parametrize("keys", [("sentence", "roles"), ("sentence", "roles", "questions")])
def test_a_fit_steers_new_words_after_it_is_saved(tmp_path, count, keys):
    fitted([{key: row[key] for key in keys} for row in homes(count)]).save(tmp_path / "tpr")
    tpr = discover.load(tmp_path / "tpr")
    assert answers(tpr, "swap name1 and name2") == [THERE, HERE]
    assert answers(tpr, f"replace city1 with {FAR}") == [FAR, THERE]


def test_a_role_with_few_words_borrows_those_of_the_others():
    words = {"name1": WORDS, "name2": WORDS, "city1": MADE_UP[300:303], "city2": MADE_UP[300:303]}
    assert answers(fitted(homes(5), words), f"replace city2 with {FAR}") == [HERE, FAR]


def test_every_order_of_the_roles_gets_maps():
    rows = [{key: row[key] for key in ("sentence", "roles")} for row in homes(20)]
    wording = "Facts: {name2} lives in {city2}. {name1} lives in {city1}."
    rows += [row | {"sentence": wording.format(**row["roles"])} for row in rows[:3]]
    tpr = fitted(rows)
    for sentence in (SENTENCE, wording.format(**ROLES)):
        assert answers(tpr, "swap name1 and name2", sentence) == [THERE, HERE]


def test_a_role_that_begins_the_rows_is_fitted_where_it_can_be_steered():
    rows = [
        {"sentence": row["sentence"].removeprefix("Facts: "), "roles": row["roles"]}
        for row in homes(5)
    ]
    with patch.object(
        Continuation, "variants", autospec=True, side_effect=Continuation.variants
    ) as read:
        tpr = fitted(rows)
    assert all(call.args[0]._prefix.numel() for call in read.call_args_list)
    assert answers(tpr, "swap name1 and name2") == [THERE, HERE]


def test_words_of_another_length_than_the_fitted_ones_are_refused():
    tpr = fitted(homes(5), [f"{a} {b}" for a, b in pairwise(MADE_UP[:301])])
    with pytest.raises(ValueError, match="as many tokens"):
        answers(tpr, "swap name1 and name2")


@pytest.mark.parametrize(
    ("sentence", "roles", "message"),
    [
        (SENTENCE.removeprefix("Facts: "), ROLES, "is the first token"),
        (SENTENCE, {"name1": ANN, "citty1": HERE}, "'citty1' has no map"),
        (f"Facts: {ANN} {BO} lives in {HERE}.", {"name1": f"{ANN} {BO}", "city1": HERE}, "tokens"),
    ],
)
def test_the_maps_are_refused_where_an_edit_would_be(sentence, roles, message):
    with pytest.raises(ValueError, match=message):
        fitted(homes(1)).role_maps(TOKENIZER, sentence, roles)


def test_another_tokenizer_and_a_models_name_are_refused():
    tpr = fitted(homes(1))
    with pytest.raises(ValueError, match="not the tokenizer"):
        tpr.role_maps(tiny("gpt2").tokenizer, SENTENCE, ROLES)
    with pytest.raises(ValueError, match="must be the loaded model"):
        tpr.steer("gpt2", TOKENIZER, SENTENCE, ROLES, "swap name1 and name2")


def test_the_seed_settles_the_fit():
    first, again, other = (
        fitted(homes(5), seed=seed).role_maps(TOKENIZER, SENTENCE, ROLES)[5, "name1"]
        for seed in (0, 0, 1)
    )
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_too_few_words_are_refused():
    with pytest.raises(ValueError, match="need 150 distinct words, and there are 40"):
        fitted(homes(5), WORDS[:40])
    subject = tiny("gpt2")
    with pytest.raises(ValueError, match="cannot be fitted: the maps need 150"):
        discover.fit_lm(subject.model, lists(), tokenizer=subject.tokenizer)
