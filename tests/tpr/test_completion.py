"""`fit(complete=True)`, and the ridge under it."""

import numpy as np
import pytest
from scipy import sparse

import discover
from discover.tpr.ridge import ridge
from tests.helpers.synthetic import pair_table, sequences, states_of, tpr_table


@pytest.mark.parametrize("dims", [(2, 20), (6, 4)], ids=["few role dims", "few filler dims"])
def test_unseen_pairs_are_predicted(rng, dims):
    table, rows = tpr_table(rng, 6, 20, dims), sequences(rng, 1500, 20, (6, 6))
    seen = [row for row in rows if all(symbol != place for place, symbol in enumerate(row))]
    unseen = [list(range(6))]

    def error(**options):
        return discover.fit(seen, states_of(table, seen), "ltr", **options).mse(
            unseen, states_of(table, unseen)
        )

    assert error(complete=True) < 0.05 * error()


def test_a_table_loses_nothing_by_it(rng):
    table, rows = pair_table(rng), sequences(rng, 900)
    tpr = discover.fit(rows[:600], states_of(table, rows[:600]), "ltr", complete=True)
    assert tpr.r2(rows[600:], states_of(table, rows[600:])) > 0.999


def test_it_does_not_depend_on_the_units(rng):
    rows = sequences(rng, 300, 12)
    states = states_of(tpr_table(rng, 6, 12), rows) + rng.normal(size=(300, 24))
    plain, moved = (
        discover.fit(rows, given, "ltr", complete=True).encode(rows)
        for given in (states, 1e-6 * states + 1)
    )
    np.testing.assert_allclose((moved - 1) * 1e6, plain, atol=0.01)


def test_it_is_saved_with_what_unseen_pairs_add(rng, tmp_path):
    rows = sequences(rng, 200, 300)
    tpr = discover.fit(rows, states_of(tpr_table(rng, 6, 300), rows), "ltr", complete=True)
    tpr.save(tmp_path / "tpr")
    others = [row[::-1] for row in rows]
    np.testing.assert_array_equal(
        discover.load(tmp_path / "tpr").encode(others), tpr.encode(others)
    )


@pytest.mark.parametrize(
    ("count", "options", "cause"), [(99, {"role_dim": 2}, "takes no role_dim"), (3, {}, "10 rows")]
)
def test_what_it_cannot_take_is_named(rng, count, options, cause):
    with pytest.raises(ValueError, match=cause):
        discover.fit(sequences(rng, count), rng.normal(size=(count, 2)), complete=True, **options)


@pytest.mark.parametrize("shape", [(60, 20), (20, 60), (900, 850)], ids=["primal", "dual", "large"])
def test_each_ridge_solver_agrees_with_the_formula(rng, shape):
    counts, states = rng.poisson(0.2, shape) * 1.0, rng.normal(size=(shape[0], 3)) + 5
    centred = counts - counts.mean(0)
    vectors = np.linalg.solve(centred.T @ centred + 25 * np.eye(shape[1]), centred.T @ states)
    found = ridge(sparse.csr_matrix(counts), states, 25).predict(sparse.csr_matrix(counts))
    np.testing.assert_allclose(found, centred @ vectors + states.mean(0), atol=0.05)


def test_counts_in_float32_give_the_same_ridge_where_columns_are_dependent(rng):
    counts = sparse.csr_matrix(np.hstack(np.eye(7)[rng.integers(7, size=(3, 5000))]))
    states = rng.normal(size=(5000, 3))
    in_64, in_32 = (ridge(counts.astype(kind), states, 1e-5) for kind in (float, np.float32))
    np.testing.assert_allclose(in_32.vectors, in_64.vectors, atol=1e-6)
