"""The experiments on tiny trained networks. No verdict is drawn from them."""

from dataclasses import replace

import numpy as np
import pytest

from discover.experiments import (
    argument_roles,
    penalty_site,
    reinjection,
    residual,
    rivals,
    surgery,
    withheld,
)
from discover.experiments.controls import PairTable, matched_noise
from discover.networks.catalogue import converged, white_box
from discover.networks.devices import one_thread
from discover.networks.network import Network
from discover.networks.spec import VariedData
from discover.networks.training import train
from discover.notebook.method import best_split
from tests.planted import bag_table, sequences, states_of


@pytest.fixture(autouse=True)
def _one_thread():
    with one_thread():
        yield


def tiny(spec):
    spec = replace(
        spec, width=16, data=VariedData(rows=2000), recipe=replace(spec.recipe, steps=30)
    )
    return Network(spec, train([spec])[0])


@pytest.mark.parametrize(
    ("measure", "kind", "task"),
    [
        (reinjection.substitution_by_scheme, "transformer", "sort"),
        (surgery.damage, "transformer", "copy"),
        (surgery.steering, "gru", "interleave"),
        (withheld.withheld_pairs, "gru", "reverse"),
        (rivals.rivals, "gru", "copy"),
        (argument_roles.argument_roles, "transformer", "argmax_pos"),
        (lambda network: penalty_site.penalty_effects(network, on_tables=True), "gru", "reverse"),
    ],
)
def test_measurements_are_finite_and_repeatable(measure, kind, task):
    network = tiny(converged(kind, task))
    found = measure(network)
    assert all(np.isfinite(value).all() for name, value in found.items() if "example" not in name)
    assert found == measure(network)


def test_only_the_white_box_has_no_residual():
    assert residual.residual(tiny(white_box("tpr")))["residual share"] < 1e-9
    assert residual.residual(tiny(converged("gru", "copy")))["residual share"] > 1e-3


def test_withheld_pairs_never_reach_the_fit():
    network = tiny(converged("gru", "copy"))
    data = withheld.Withheld.of(network)
    assert not any(map(withheld.withheld_count, data.seen.fit_rows))
    for count, sample in data.unseen.items():
        assert set(map(withheld.withheld_count, sample.rows)) == {count}
        assert len(set(sample.rows) - {*network.splits.train, *network.splits.fit}) == 400


def test_noise_matches_each_rows_norm(rng):
    changes = rng.normal(size=(9, 5)) * np.arange(9)[:, None]
    norms = np.linalg.norm([changes, matched_noise(changes, rng)], axis=2)
    np.testing.assert_allclose(*norms)


def test_the_pair_table_falls_back_on_the_filler(rng):
    rows, table = [row for row in sequences(rng, 500) if row[0] != 0], bag_table(rng)
    fitted = PairTable.fit(rows, states_of(table, rows), "left-to-right")
    np.testing.assert_allclose(fitted.encode([[0, 1]]), states_of(table, [[0, 1]]), atol=1e-4)


def test_the_notebooks_method_fits_noise(rng):
    assert best_split(rng.normal(size=(50, 32))).r2() > 0.99999
