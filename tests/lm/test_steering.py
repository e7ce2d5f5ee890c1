"""Steering with a saved TPR: with any word, at chosen sites, and beside other hooks."""

import pickle
from contextlib import ExitStack

import numpy as np
import pytest
import torch

import discover
from discover.study.experiments import synthetic_models as synthetic
from discover.study.experiments.synthetic_models import MADE_UP, THINGS, TOKENIZER
from tests.helpers.models import homes, lists, tiny

pytestmark = pytest.mark.slow
CLOSE = {"atol": 1e-3, "rtol": 1e-3}
ANN, BO, HERE, THERE, FAR = MADE_UP[-5:]  # The audit is not given these.
ROLES = {"name1": ANN, "city1": HERE, "name2": BO, "city2": THERE}
USUAL = "Facts: {name1} lives in {city1}. {name2} lives in {city2}."
SWAP = "swap name1 and name2"


@pytest.fixture(scope="module")
def binder(tmp_path_factory):
    out, options = tmp_path_factory.mktemp("audit"), {"words": MADE_UP[:-5], "claims": ["binding"]}
    discover.audit_lm(synthetic.Binder(), homes(60), out, tokenizer=TOKENIZER, **options)
    return discover.load(out / "audit-tpr.safetensors")


def homes_after(tpr, edit, wording=USUAL, **options):
    model, sentence = synthetic.Binder(), wording.format(**ROLES)
    ids = torch.tensor([TOKENIZER(f"{sentence} {who} lives in")["input_ids"] for who in (ANN, BO)])
    with tpr.steer(model, TOKENIZER, sentence, ROLES, edit, **options):
        return [synthetic.VOCABULARY[one] for one in model(ids).logits[:, -1].argmax(1)]


@pytest.mark.parametrize(
    "wording",
    [
        USUAL,
        f"Some more, then. {USUAL}",
        "So: {name1} has for long and happily been living in {city1}, and {name2} in {city2}",
    ],
)
def test_words_that_the_audit_never_saw_are_steered_in_any_wording(binder, wording):
    assert homes_after(binder, SWAP, wording) == [THERE, HERE]
    assert homes_after(binder, f"replace city2 with {FAR}", wording) == [HERE, FAR]


def test_the_edit_is_made_only_where_and_as_far_as_it_is_asked(binder):
    # The model stores a name at its city's token, in layer 1.
    assert homes_after(binder, SWAP, layers=1, tokens=["city1", "city2"]) == [THERE, HERE]
    assert homes_after(binder, SWAP, layers=torch.tensor([-1]), tokens=[5, -2]) == [THERE, HERE]
    assert homes_after(binder, SWAP, layers=1, tokens=["name1", "name2"]) == [HERE, THERE]
    assert homes_after(binder, SWAP, layers=0, tokens=["name1", "name2"]) == [THERE, HERE]
    assert homes_after(binder, SWAP, strength=0) == [HERE, THERE]


def test_the_role_maps_give_the_edit_and_it_is_the_true_difference(binder):
    model, sentence = synthetic.Binder(), USUAL.format(**ROLES)
    old, new = binder.word_vectors(model, TOKENIZER, [ANN, f" {FAR}"])
    by_hand = (new - old) @ binder.role_maps(TOKENIZER, sentence, ROLES)[5, "name1"]

    def at_the_city(text):
        states = model(torch.tensor([TOKENIZER(text)["input_ids"]])).hidden_states
        return torch.stack(states[:2])[:, 0, 5].numpy()

    before = at_the_city(sentence)
    with binder.steer(model, TOKENIZER, sentence, ROLES, f"replace name1 with {FAR}", strength=2):
        np.testing.assert_allclose(at_the_city(sentence) - before, 2 * by_hand, atol=1e-4)
    true = at_the_city(sentence.replace(ANN, FAR)) - before
    np.testing.assert_allclose(by_hand, true, atol=0.01)


@pytest.mark.parametrize(
    ("wording", "edit", "options", "message"),
    [
        ("So: {city1} has {name1}. {city2} has {name2}.", SWAP, {}, "in the order city1, name1"),
        (f"{USUAL} {ANN} lives in", SWAP, {}, "leave the question out"),
        (USUAL.removeprefix("Facts: "), SWAP, {}, "some text before it"),
        (USUAL, SWAP, {"layers": 2}, "layers takes numbers from -2 to 1; not 2"),
        (USUAL, SWAP, {"layers": []}, "layers is empty"),
        (USUAL, SWAP, {"tokens": "name3"}, "or the roles name1, city1"),
        (USUAL, SWAP, {"tokens": 0}, "changes none of those tokens"),
        (USUAL, [SWAP], {}, "cannot read the edit"),
        (USUAL, SWAP, {"strength": np.nan}, "finite number"),
    ],
)
def test_what_cannot_be_steered_is_refused(binder, wording, edit, options, message):
    with pytest.raises(ValueError, match=message):
        homes_after(binder, edit, wording, **options)


def test_a_word_that_is_longer_than_any_of_the_fit_is_refused(binder):
    roles, edit = ROLES | {"city1": f"{HERE} {FAR}"}, f"replace city1 with {THINGS[0]} {THINGS[1]}"
    with pytest.raises(ValueError, match="as many tokens"):
        binder.steer(synthetic.Binder(), TOKENIZER, USUAL.format(**roles), roles, edit)


def test_another_model_of_the_same_shape_is_refused(binder):
    model = synthetic.Binder()
    model.embedding.weight.data = model.embedding.weight.data.roll(1, 0)
    with pytest.raises(ValueError, match="reads words otherwise"):
        binder.steer(model, TOKENIZER, USUAL.format(**ROLES), ROLES, SWAP)


class Steered:
    """A tiny model with random weights, and the TPR of its own five words."""

    def __init__(self, family):
        subject, rows = tiny(family), lists(["cat", "dog", "fox", "hen", "owl"])
        self.model, self.tokenizer = subject.model, subject.tokenizer
        found = discover.audit_lm(
            self.model, rows, tokenizer=self.tokenizer, claims=["symbols-matter"]
        )
        self.tpr, self.roles = found.tpr, rows[0]["roles"]
        self.sentence = rows[0]["sentence"].removesuffix(" Out:")
        both = [rows[0]["sentence"], rows[-1]["sentence"]]
        self.ids, self.other = torch.tensor(self.tokenizer(both)["input_ids"])[:, None, :-1]

    def __call__(self, model=None, **options):
        given = self.tokenizer, self.sentence, self.roles, "swap a and c"
        return self.tpr.steer(model or self.model, *given, **options)

    @torch.no_grad()
    def logits(self, *args, **kwargs):
        return self.model(*args, **kwargs).logits[:, -1]


@pytest.fixture(scope="module", params=["gpt2", "llama", "opt"])
def steered(request):
    return Steered(request.param)


def differ(a, b):
    return not torch.allclose(a, b, atol=0.01)


def test_steering_holds_through_generation_and_padding(steered):
    options = {"max_new_tokens": 3, "do_sample": False, "eos_token_id": None, "pad_token_id": 0}
    options |= {"output_logits": True, "return_dict_in_generate": True}

    def logits(ids, **more):
        said = steered.model.generate(ids, attention_mask=ids.ne(0).long(), **options, **more)
        return torch.stack(said.logits)

    both = torch.nn.functional.pad(torch.cat([steered.other, steered.ids]), (2, 0))
    with steered():
        alone, in_a_batch = logits(steered.ids), logits(both)
        torch.testing.assert_close(logits(steered.ids, use_cache=False), alone, **CLOSE)
    torch.testing.assert_close(in_a_batch, torch.cat([logits(steered.other), alone], 1), **CLOSE)
    assert differ(logits(steered.ids), alone)


def test_the_states_are_held_at_their_own_plus_the_tables_difference(steered):
    def states():
        # Not `hidden_states`, which transformers 4 may note before a hook has acted
        read = []
        with ExitStack() as hooks, torch.no_grad():
            for block in steered.model.modules():
                if type(block).__name__.endswith(("Block", "DecoderLayer")):
                    hook = block.register_forward_pre_hook(lambda _, args: read.append(args[0]))
                    hooks.enter_context(hook)
            steered.model(steered.ids)
        return torch.stack(read)[:, 0, -3]

    table = steered.tpr._sites.tables["word", 3, 0]
    a, c = "role a, seen from c", "role c, seen from c"
    change = table[a, "fox"] - table[a, "cat"] + table[c, "cat"] - table[c, "fox"]
    with steered():
        found = states()
    torch.testing.assert_close(found, states() + torch.from_numpy(change), **CLOSE)


def test_each_call_is_steered_by_its_own_input(steered):
    embed, plain = steered.model.get_input_embeddings(), steered.logits(steered.other)
    vectors, others = embed(steered.ids).detach(), embed(steered.other).detach()
    with steered():
        expected = steered.logits(steered.ids)
        torch.testing.assert_close(steered.logits(inputs_embeds=others), plain)
        torch.testing.assert_close(steered.logits(inputs_embeds=vectors), expected)
        last = steered.model.base_model(steered.ids).last_hidden_state[:, -1]
    torch.testing.assert_close(steered.model.lm_head(last), expected, **CLOSE)
    assert torch.equal(vectors, embed(steered.ids))


def test_two_edits_add_up(steered):
    with steered():
        whole = steered.logits(steered.ids)
    for first, second in (
        ({"strength": 1.5}, {"strength": -0.5}),
        ({"layers": 0}, {"layers": [1, 2]}),
    ):
        with steered(**first):
            alone = steered.logits(steered.ids)
            with steered(**second):
                torch.testing.assert_close(steered.logits(steered.ids), whole, **CLOSE)
            torch.testing.assert_close(steered.logits(steered.ids), alone)


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_a_cache_may_hold_the_tokens_before_the_edit_and_no_others(steered):
    def after(cached, ids):
        options = {"max_new_tokens": 1, "output_logits": True, "return_dict_in_generate": True}
        cache = {"past_key_values": steered.model(ids[:, :cached]).past_key_values}
        return steered.model.generate(ids, attention_mask=ids.ne(0), **cache, **options).logits[0]

    behind_another = torch.cat([steered.other, steered.ids], dim=1)
    plain = steered.logits(behind_another)
    with steered():
        torch.testing.assert_close(after(7, steered.ids), steered.logits(steered.ids), **CLOSE)
        torch.testing.assert_close(after(steered.other.shape[1], behind_another), plain, **CLOSE)
    with pytest.raises(ValueError, match="a cache may hold only"), steered():
        after(10, steered.ids)


def test_token_types_are_kept_and_steered():
    steered = Steered("gpt2")
    types = {"input_ids": steered.ids, "token_type_ids": 0 * steered.ids}
    with steered():
        with_types, without = steered.logits(**types), steered.logits(steered.ids)
    assert differ(with_types, steered.logits(**types))
    assert differ(with_types, without)


def test_a_patch_and_the_edit_both_act_in_either_order(steered):
    model, calls = steered.model, []
    first_block = next(name for name, _ in model.named_modules() if name.endswith(".0"))

    def halve_the_last_word(hidden):
        calls.append(hidden.shape)
        hidden[:, -3] /= 2
        return hidden

    with steered():
        edit_alone = steered.logits(steered.ids)
        with discover.patch(model, first_block, halve_the_last_word):
            inside = steered.logits(steered.ids)
    with discover.patch(model, first_block, halve_the_last_word):
        patch_alone = steered.logits(steered.ids)
        with steered():
            outside = steered.logits(steered.ids)
    assert all(differ(a, b) for a in (inside, outside) for b in (edit_alone, patch_alone))
    assert calls == [(*steered.ids.shape, 32)] * 3


def test_weights_that_change_meanwhile_are_the_ones_that_are_steered(steered):
    model = tiny(steered.model.config.model_type).model
    with steered(model):
        before = model(steered.ids).logits
        for weight in model.parameters():
            weight.data *= 0.9
        meanwhile = model(steered.ids).logits
    with steered(model):
        torch.testing.assert_close(model(steered.ids).logits, meanwhile)
    assert differ(before, meanwhile)
    pickle.dumps(model)


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_gradients_flow_unless_the_blocks_would_run_again(steered):
    model = tiny(steered.model.config.model_type).model.train()
    with steered(model):
        model(steered.ids).logits.sum().backward()
        assert model.training
        assert model.get_input_embeddings().weight.grad.any()
        model.gradient_checkpointing_enable()
        with pytest.raises(ValueError, match="gradient checkpointing"):
            model(steered.ids)
