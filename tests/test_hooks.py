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
