from dataclasses import replace
from itertools import repeat

import numpy as np
import pytest
import torch

from benchmarks.stock_networks import STOCK, StockGRU, stock_loss, stock_network, train_stock
from discover.study.networks import tasks
from discover.study.networks.architectures import architecture
from discover.study.networks.catalogue import CONVERGED_RECIPE, converged, notebook_gru
from discover.study.networks.network import Network
from discover.study.networks.spec import NotebookData, Spec, VariedData
from discover.study.networks.training import losses, train
from discover.study.notebook.as_written import fit_as_written, injection_as_written
from discover.study.notebook.printed import PRINTED, TASKS, printed_networks
from discover.study.threads import one_thread


@pytest.fixture(autouse=True)
def _one_thread():
    with one_thread():
        yield


def tiny(kind, task="reverse", steps=6, **changes):
    recipe = replace(CONVERGED_RECIPE, steps=steps, max_gradient_norm=0.1)
    return Spec(kind, task, 16, VariedData(rows=600), recipe, **changes)


def test_the_notebooks_data():
    data = NotebookData(length=4)
    assert list(map(tasks.spell, tasks.notebook_rows(data, "copy", 3, 42))) == [
        "gdeg",
        "chee",
        "gbcg",
    ]
    (row,) = tasks.notebook_rows(data, "interleave", 1, 42)
    assert (tasks.spell(row), tasks.spell(tasks.interleave(row))) == ("gdegchee", "gcdheege")


def test_odd_lengths_and_ties():
    assert tasks.interleave((1, 2, 3, 4, 5)) == (1, 4, 2, 5, 3)
    assert tasks.argmax_pos((1, 2, 3, 5, 9, 9)) == (2,)


def test_splits_are_disjoint_and_follow_the_seed():
    own = tasks.splits(converged("gru", "copy"))
    assert len({*own.train, *own.fit, *own.test}) == 20_000 == sum(map(len, vars(own).values()))
    assert own.train != tasks.splits(replace(converged("gru", "copy"), seed=1)).train
    fixed = tasks.splits(notebook_gru("copy"))
    assert not set(fixed.test) & set(fixed.train)


@pytest.mark.slow
@pytest.mark.parametrize("task", TASKS)
def test_seed_0_gives_the_notebooks_numbers(task):
    column = TASKS.index(task)
    for name, spec in printed_networks(task).items():
        network = Network(spec, train([spec])[0])
        assert fit_as_written(network).accuracy == pytest.approx(PRINTED[name][column], abs=0.01)
        if spec == notebook_gru(task):
            error = injection_as_written(network).sum_mse
            assert error == pytest.approx(PRINTED["Atomic MSE"][column], abs=0.01)


def test_initial_weights_are_those_of_manual_seed():
    with torch.random.fork_rng():
        torch.manual_seed(7)
        stock = StockGRU(11, 32)
    state = torch.get_rng_state()
    (ours,) = train([replace(notebook_gru("copy"), seed=7).untrained()])
    torch.testing.assert_close(ours, stock.views())
    assert torch.equal(state, torch.get_rng_state())


@pytest.mark.parametrize(
    ("kind", "embedding"), [*zip(STOCK, repeat(None)), ("gru", 3), ("transformer", 3)]
)
def test_outputs_and_gradients_equal_the_stock_modules(kind, embedding):
    spec = replace(tiny(kind), embedding=embedding)
    (weights,) = train([spec])
    rows = tasks.splits(spec).test
    inputs, outputs = tasks.padded(rows), tasks.targets(spec, rows)
    stock = stock_network(spec, weights).double()
    stock_loss(stock, inputs, outputs).backward()

    stack = {name: weight.double()[None].requires_grad_() for name, weight in weights.items()}
    model = architecture(spec)
    logits = model.decode(stack, model.encode(stack, inputs.T[None]), outputs.T[None, :-1])
    torch.testing.assert_close(logits[0].permute(2, 1, 0), stock(inputs, outputs[:, :-1]))
    losses(model, stack, inputs.T[None], outputs.T[None]).backward()
    gradients = {name: weight.grad[0] for name, weight in stack.items()}
    torch.testing.assert_close(gradients, stock.views(lambda parameter: parameter.grad))


@pytest.mark.parametrize("kind", STOCK)
def test_a_seed_trains_alike_whoever_it_is_stacked_with(kind):
    spec = tiny(kind, head_l21=0.01)
    (alone,) = train([spec])
    other, stacked, _ = train([tiny(kind, "sort", seed=1), spec, tiny(kind, seed=2)])
    # Adam magnifies rounding in the keys' bias, whose true gradient is zero.
    names = [name for name in alone if not name.endswith(("qkv.bias", "state_key.bias"))]
    for reference in (stacked, train_stock(spec)):
        for name in names:
            torch.testing.assert_close(alone[name], reference[name], atol=2e-4, rtol=0)
    assert not torch.allclose(alone["head.weight"], other["head.weight"])


def test_only_a_network_that_has_not_learnt_starts_again():
    data, recipe = (
        VariedData(letters=4, max_length=4, rows=300),
        replace(CONVERGED_RECIPE, batch_size=32),
    )
    for steps, rate, is_restarted in ((2, 0.01, True), (200, 0.05, False)):
        once = Spec("gru", "sort", 32, data, replace(recipe, steps=steps, learning_rate=rate))
        twice = replace(once, recipe=replace(once.recipe, tries=2))
        first, last = (train([spec])[0]["head.weight"] for spec in (once, twice))
        assert torch.equal(first, last) != is_restarted


def test_a_checkpoint_is_the_network_after_so_many_steps():
    spec = tiny("gru")
    spec = replace(spec, recipe=replace(spec.recipe, one_cycle=False, steps=5, checkpoints=(0, 3)))
    network = Network(spec, train([spec])[0])
    for steps in spec.recipe.checkpoints:
        shorter = replace(spec, recipe=replace(spec.recipe, steps=steps, checkpoints=()))
        torch.testing.assert_close(network.after(steps).weights, train([shorter])[0])


def test_whole_output_accuracy_is_that_of_greedy_decoding():
    spec = tiny("gru", steps=250)
    network = Network(spec, train([spec])[0])
    rows = network.splits.train
    states = network.states(rows)
    greedy = np.mean(
        [said == row[::-1] for said, row in zip(network.outputs(states), rows, strict=True)]
    )
    assert 0.02 < greedy < 0.98
    assert network.accuracy(states, rows) == pytest.approx(greedy)
