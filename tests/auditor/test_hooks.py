import inspect
import warnings
from collections import namedtuple

import pytest
import torch
from torch import nn

import discover

Pair = namedtuple("Pair", "value extra")


class Doubler(nn.Module):
    def __init__(self, wrap):
        super().__init__()
        self.wrap = wrap

    def forward(self, x):
        return self.wrap(2 * x)


class Model(nn.Module):
    def __init__(self, wrap=lambda x: x, unwrap=lambda x: x):
        super().__init__()
        self.blocks, self.unwrap = nn.ModuleList([Doubler(wrap), nn.ReLU(inplace=True)]), unwrap

    def forward(self, x):
        return self.blocks[1](self.unwrap(self.blocks[0](x)))


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16])
@pytest.mark.parametrize(
    "forms",
    [
        (),
        (lambda x: (x, "cache"), lambda out: out[0] * (out[1] == "cache")),
        (lambda x: Pair(x, None), lambda out: out.value),
        (lambda x: {"hidden": x}, lambda out: out["hidden"]),
    ],
)
def test_record_and_patch(dtype, forms):
    model, x = Model(*forms), torch.tensor([-1, 2], dtype=dtype, requires_grad=True)
    with discover.record(model, "blocks.0") as outputs:
        model(x)
        model(-x)
    assert [own.tolist() for own in outputs] == [[-2, 4], [2, -4]]
    assert not outputs[0].requires_grad
    with discover.patch(model, "blocks.0", lambda hidden: hidden.double() + 3):
        patched = model(x)
    assert (patched.tolist(), patched.dtype, patched.requires_grad) == ([1, 7], dtype, True)
    assert (model(x).tolist(), len(outputs)) == ([0, 4], 2)


def test_an_index_picks_from_a_tuple():
    model = Model(lambda x: (x, x + 1), lambda out: out[1])
    with (
        discover.patch(model, "blocks.0", torch.neg, index=1),
        discover.record(model, "blocks.0", index=1) as seen,
    ):
        assert model(torch.tensor([-3.0])).item() == seen[0].item() == 5


def test_only_our_own_hooks_go_even_after_an_exception():
    model = Model()
    theirs = model.blocks[0].register_forward_hook(lambda *_: None)
    with (
        pytest.raises(ZeroDivisionError),
        discover.record(model, "blocks.0"),
        discover.patch(model, "blocks.0", lambda _: 1 / 0),
    ):
        model(torch.ones(1))
    assert list(model.blocks[0]._forward_hooks) == [theirs.id]


@pytest.mark.parametrize(
    ("name", "function", "message"),
    [
        ("block.1", abs, r"nearest are \['blocks.1'"),
        ("blocks", abs, "never called"),
        ("blocks.0", lambda hidden: None, "must return a tensor"),
        ("blocks.0", lambda hidden: hidden[:1], "changed the shape"),
    ],
)
def test_mistakes_are_named(name, function, message):
    model = Model()
    with (
        pytest.raises((ValueError, TypeError), match=message),
        discover.patch(model, name, function),
    ):
        model(torch.ones(2))


def test_a_tuple_reaches_an_lstms_state():
    lstm, inputs = nn.LSTM(3, 4), torch.ones(5, 2, 3)
    with (
        discover.patch(lstm, "", torch.zeros_like, index=(1, 0)),
        discover.record(lstm, "", index=(1, 1)) as seen,
    ):
        _, (h, c) = lstm(inputs)
    assert not h.any()
    assert c.any()
    assert torch.equal(seen[0], c)
    with pytest.raises(TypeError, match=r"\(1, 0\)"), discover.record(lstm, "", index=1):
        lstm(inputs)


@pytest.mark.parametrize("batch_first", [True, False])
def test_packed_sequences_are_padded_for_the_user(batch_first):
    gru, rnn = nn.GRU(3, 4, batch_first=batch_first), nn.utils.rnn
    rows = [torch.ones(length, 3) * length for length in (2, 5, 2, 3)]
    packed = rnn.pack_sequence(rows, enforce_sorted=False)
    plain, _ = rnn.pad_packed_sequence(gru(packed)[0], batch_first)
    by_row = torch.arange(4.0).reshape((4, 1, 1) if batch_first else (1, 4, 1))
    with discover.record(gru, "") as seen, discover.patch(gru, "", lambda x: x * by_row):
        patched, _ = rnn.pad_packed_sequence(gru(packed)[0], batch_first)
    torch.testing.assert_close(seen[0], plain)
    torch.testing.assert_close(patched, plain * by_row)


@pytest.mark.filterwarnings("ignore:The PyTorch API of nested")
@pytest.mark.parametrize("name", ["layers.0", "layers.0.linear1", "layers.1.self_attn"])
def test_a_transformer_in_evaluation_with_a_padding_mask(name):
    model = nn.TransformerEncoder(
        nn.TransformerEncoderLayer(8, 2, 16, 0, batch_first=True), 2
    ).eval()
    inputs = torch.linspace(-1, 1, 80).reshape(2, 5, 8).sin()
    padding = torch.arange(5) >= torch.tensor([[4], [2]])

    def run():
        with discover.record(model, name) as seen, discover.patch(model, name, torch.tanh):
            output = model(inputs, src_key_padding_mask=padding)
        return seen[0][~padding], output[~padding]

    heeds_hooks = "_forward_hooks" in inspect.getsource(nn.TransformerEncoderLayer.forward)
    if name != "layers.0" and not heeds_hooks:  # An old torch runs the layer as one kernel.
        with torch.no_grad(), pytest.warns(match="never ran"), discover.record(model, name):
            model(inputs, src_key_padding_mask=padding)
        return
    with torch.no_grad():  # Only then does torch leave the padding out.
        quick = run()
    torch.testing.assert_close(quick, run(), atol=1e-5, rtol=0)


def test_a_hook_that_never_ran_warns():
    attention, x = nn.MultiheadAttention(4, 2), torch.ones(3, 1, 4)
    with (
        pytest.warns(UserWarning, match="never ran"),
        discover.patch(attention, "out_proj", torch.zeros_like),
    ):
        attention(x, x, x)


@pytest.mark.skipif(torch.__version__ < "2.5", reason="older compilers refuse some Pythons")
def test_a_compiled_model_is_patched_or_warns_and_keeps_no_patch():
    def compiled():
        torch.compiler.reset()
        return torch.compile(nn.Sequential(nn.Identity(), nn.ReLU()), backend="eager")

    model, x = compiled(), torch.ones(2)
    with discover.patch(model, "0", torch.zeros_like):
        assert not model(x).any()
    assert model(x).all()

    model = compiled()
    model(x)
    with (
        warnings.catch_warnings(record=True) as caught,
        discover.patch(model, "0", torch.zeros_like),
    ):
        warnings.simplefilter("always")
        was_patched = not model(x).any()
    assert was_patched or "never ran" in str(caught[-1].message)
