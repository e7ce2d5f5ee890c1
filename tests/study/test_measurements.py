"""The claims' measurements on tiny trained networks. No verdict is drawn from them."""

from dataclasses import asdict, replace

import numpy as np
import pytest

from discover.study.experiments import (
    alternatives,
    argmax,
    fits,
    injections,
    new_symbols,
    operations,
    penalties,
    withholding,
)
from discover.study.networks.catalogue import converged, white_box, with_many_symbols
from discover.study.networks.network import Network
from discover.study.networks.spec import VariedData
from discover.study.networks.synthetic import TableNetwork, synthetic_like
from discover.study.networks.synthetic_binders import EmbeddingBinder, WeightedBagNetwork
from discover.study.networks.tasks import FIRST_LETTER
from discover.study.networks.training import train
from discover.study.notebook.method import best_split
from discover.study.threads import one_thread


@pytest.fixture(autouse=True)
def _one_thread():
    with one_thread():
        yield


def tiny(spec):
    spec = replace(
        spec, width=16, data=VariedData(rows=2000), recipe=replace(spec.recipe, steps=30)
    )
    return Network(spec, train([spec])[0])


def numbers_in(value):
    if isinstance(value, dict):
        return [number for inner in value.values() for number in numbers_in(inner)]
    return [] if isinstance(value, str) else [value]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("measure", "kind", "task"),
    [
        (injections.injection_by_scheme, "transformer", "sort"),
        (operations.swap_damage, "transformer", "copy"),
        (operations.edited_answers, "gru", "interleave"),
        (withholding.generalisation, "gru", "reverse"),
        (alternatives.organisations, "gru", "copy"),
        (argmax.argument_roles, "transformer", "argmax_pos"),
        (penalties.with_a_penalty_on_the_tables, "gru", "reverse"),
    ],
)
def test_measurements_are_finite_and_repeatable(measure, kind, task):
    network = tiny(converged(kind, task))
    found = measure(network)
    assert np.isfinite(numbers_in(found if isinstance(found, dict) else asdict(found))).all()
    assert found == measure(network)


def test_only_the_white_box_has_no_residual():
    assert fits.what_is_left(tiny(white_box("tpr"))).share < 1e-9
    assert fits.what_is_left(tiny(converged("gru", "copy"))).share > 1e-3


def test_withheld_pairs_never_reach_the_fit():
    network = tiny(converged("gru", "copy"))
    holdouts = withholding.WithheldSplit.of(network)
    for count, holdout in holdouts.unseen.items():
        letters = FIRST_LETTER + np.arange(6)
        for row in (row.symbols for row in holdout.fit.rows):
            assert not np.equal(row, letters[: len(row)]).any()
            assert not np.equal(row, letters[-len(row) :]).any()
        assert set(np.equal([row.symbols for row in holdout.test.rows], letters).sum(1)) == {count}
        tested = {row.symbols for row in holdout.test.rows}
        assert len(tested - {*network.splits.train, *network.splits.fit}) == 400


def with_symbols(kind):
    return synthetic_like(kind, with_many_symbols("gru", "copy"), 64).built()


def test_new_symbols_never_reach_the_fit():
    network = with_symbols(EmbeddingBinder)
    found = new_symbols.NewSymbols.of(network)
    samples = found.holdout.fit, found.holdout.test, found.other_rows
    fit, test, others = ({row.symbols for row in sample.rows} for sample in samples)
    assert set().union(*test) == set(found.new)
    assert len(set().union(*fit) - set(found.new)) == len(set().union(*fit)) == 96
    assert test.isdisjoint({*others, *network.splits.train})


@pytest.mark.parametrize(
    ("kind", "expected"),
    [
        (
            EmbeddingBinder,
            {"words": 0.25, "binding": 0.75},
        ),  # Four unrelated maps have a mean of a quarter.
        (WeightedBagNetwork, {"words": 0.37, "weights": 0.63}),  # (Σ α)² / (4 Σ α²)
        (TableNetwork, {"table": 1}),
    ],
)
def test_the_parts_are_those_that_were_planted(kind, expected):
    found = asdict(new_symbols.parts(with_symbols(kind)))
    assert found == pytest.approx(dict.fromkeys(found, 0) | expected, abs=0.05)


def test_the_notebooks_method_fits_noise(rng):
    assert best_split(rng.normal(size=(50, 32))).r2() > 0.99999
