import pickle
import tracemalloc

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import discover
from discover.readers.vectors import read_vectors
from discover.tpr import als, fitter, grams, problem
from discover.tpr.roles import SCHEMES
from tests.helpers.files import TPDN, needs_tpdn
from tests.helpers.synthetic import pair_table, sequences, states_of, tpr_table


@pytest.fixture
def data(rng):
    rows = sequences(rng, 1500)
    return rows, states_of(tpr_table(rng), rows)


@pytest.mark.parametrize(
    ("scheme", "expected"),
    [
        ("left-to-right", [0, 1, 2, 3]),
        ("right-to-left", [3, 2, 1, 0]),
        ("bidirectional", [(0, 3), (1, 2), (2, 1), (3, 0)]),
        ("wickel", [(None, 1), (3, 1), (1, 6), (1, None)]),
        ("tree", ["L", "RLL", "RLR", "RR"]),
        ("bag-of-words", ["any"] * 4),
    ],
)
def test_role_schemes(scheme, expected):
    assert list(SCHEMES[scheme]([3, 1, 1, 6])) == expected
    assert list(SCHEMES[scheme]([])) == []


@given(st.lists(st.integers(0, 12), min_size=1, max_size=8))
def test_tree_paths_are_leaves_in_order_for_ints_and_numerals(row):
    paths = SCHEMES["tree"](row)
    assert paths == sorted(set(paths)) == SCHEMES["tree"](list(map(str, row)))
    assert sum(2.0 ** -len(path) for path in paths) == 1


@pytest.mark.parametrize("dims", [(3, 4), (None, 4), (3, None), (None, None), (99, 99)])
def test_recovers_a_planted_tpr(data, dims):
    rows, states = data
    tpr = discover.fit(rows[:1000], states[:1000], "ltr", *dims)
    assert tpr.r2(rows[1000:], states[1000:]) > 0.99999
    assert tpr.converged


@pytest.mark.parametrize("dims", [(2, 4), (3, 3)])
def test_a_rank_too_low_cannot_fit(data, dims):
    tpr = discover.fit(*data, "ltr", *dims)
    assert (tpr.role_dim, tpr.filler_dim) == dims
    assert tpr.r2(*data) < 0.99


@pytest.mark.parametrize("dims", [(None, None), (3, 4)])
def test_noise_is_not_explained(data, rng, dims):
    rows, noise = data[0], rng.normal(size=data[1].shape)
    assert discover.fit(rows[:1000], noise[:1000], "bi", *dims).r2(rows[1000:], noise[1000:]) < 0.02


def test_full_rank_is_ordinary_least_squares(data, rng):
    rows, states = data[0], rng.normal(size=(1500, 3))
    design = np.zeros((len(rows), 49))
    design[:, 48] = 1
    for number, row in enumerate(rows):
        design[number, 8 * np.arange(len(row)) + row] = 1
    expected = design @ np.linalg.lstsq(design, states, rcond=None)[0]
    np.testing.assert_allclose(discover.fit(rows, states, "ltr").encode(rows), expected, atol=1e-5)


@pytest.mark.parametrize("options", [{}, {"role_dim": 3, "filler_dim": 4}, {"l21": 0.01}])
def test_sparse_solvers_agree_with_dense_ones(data, rng, monkeypatch, options):
    rows, states = data[0], data[1] + rng.normal(size=data[1].shape)
    dense = discover.fit(rows, states, "ltr", **options)
    monkeypatch.setattr(grams, "DENSE_PAIRS", 0)
    monkeypatch.setattr(problem.Problem, "is_dense", False)
    sparse = discover.fit(rows, states, "ltr", **options)
    assert sparse.r2(rows, states) == pytest.approx(dense.r2(rows, states), abs=2e-4)


@pytest.mark.slow
@pytest.mark.parametrize("dims", [(2, 6), (2, None)])
def test_a_large_vocabulary_needs_no_dense_square(rng, dims):
    rows = sequences(rng, 20_000, letters=1500)
    states = states_of(tpr_table(rng, fillers=1500, dims=(2, 6), width=8), rows)
    tracemalloc.start()
    tpr = discover.fit(rows[:19_000], states[:19_000], "ltr", *dims)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert tpr.r2(rows[19_000:], states[19_000:]) > 0.999
    assert peak < 9000**2 * 8 / 4


@given(st.lists(st.integers(1, 199), max_size=4, unique=True), st.booleans())
def test_batches_and_shards_equal_the_whole(cuts, as_shards):
    rng = np.random.default_rng(1)
    rows, states = sequences(rng, 200, letters=4), 1e6 + rng.normal(size=(200, 3))
    edges, total = [0, *sorted(cuts), 200], discover.Fitter("ltr")
    for part in map(slice, edges, edges[1:]):
        if as_shards:
            shard = discover.Fitter("ltr").update(rows[part], states[part])
            total = pickle.loads(pickle.dumps(total)).merge(shard)
        else:
            total.update(rows[part], states[part])
    whole = discover.fit(rows, states, "ltr")
    np.testing.assert_allclose(total.fit().encode(rows), whole.encode(rows), rtol=0, atol=1e-6)


def test_a_failed_update_adds_nothing(data):
    rows, states = data
    gathered = discover.Fitter().update(rows, states)
    bad = np.tile(states, (7, 1))
    bad[-1, 0] = np.nan
    with pytest.raises(ValueError, match="row 10499"):
        gathered.update(rows * 7, bad)
    assert gathered.rows == len(rows)


def test_input_types_give_one_fit(data, tmp_path):
    rows, states = data
    np.save(tmp_path / "states.npy", states)
    expected = discover.fit(rows, states).encode(rows[:5])
    for own_rows, own_states, tolerance in [
        (list(map(np.array, rows)), np.load(tmp_path / "states.npy", mmap_mode="r"), 1e-9),
        (list(map(torch.tensor, rows)), torch.tensor(states, requires_grad=True), 1e-9),
        (iter(rows), torch.tensor(states).bfloat16(), 0.05),
        (rows, states.tolist(), 1e-9),
    ]:
        found = discover.fit(own_rows, own_states).encode(rows[:5])
        np.testing.assert_allclose(found, expected, atol=tolerance)


def test_functions_and_pairs_name_roles_as_schemes_do(data):
    rows, states = data
    pairs = [list(enumerate(row)) for row in rows]
    expected = discover.fit(rows, states, "left-to-right").encode(rows)
    by_function = discover.fit(rows, states, lambda row: range(len(row)))
    np.testing.assert_allclose(by_function.encode(rows), expected)
    np.testing.assert_allclose(discover.fit(pairs, states, None).encode(pairs), expected)


def test_surgery_keeps_the_residual(rng):
    rows, table = sequences(rng, 800), tpr_table(rng)
    tpr = discover.fit(rows, states_of(table, rows), "ltr")
    before, after, residual = [[1, 2, 3]], [[3, 2, 1, 0]], rng.normal(size=(1, 24))
    edited = tpr.edit(states_of(table, before) + residual, before, after)
    np.testing.assert_allclose(edited, states_of(table, after) + residual, atol=1e-4)


def withheld_r2(rng, table, **options):
    def count(row):
        return sum(i == symbol for i, symbol in enumerate(row))

    rows = [row for row in sequences(rng, 3000) if count(row) == 0]
    unseen = [row for row in sequences(rng, 20_000) if count(row) == 3]
    noise = 0.1 * rng.normal(size=(len(rows), 24))
    tpr = discover.fit(rows, states_of(table, rows) + noise, **options)
    return tpr, tpr.r2(unseen, states_of(table, unseen))


@pytest.mark.parametrize("roles", ["ltr", "bi"])
def test_auto_l21_finds_planted_ranks_and_withheld_pairs(rng, roles):
    table = tpr_table(rng)
    tpr, r2 = withheld_r2(rng, table, roles=roles, l21="auto")
    assert r2 >= 0.98
    assert (tpr.role_dim, tpr.filler_dim) == (3, 4)
    assert withheld_r2(rng, table, roles=roles)[1] < 0.7


def test_auto_l21_invents_nothing_on_a_pair_table(rng):
    assert withheld_r2(rng, pair_table(rng), roles="ltr", l21="auto")[1] < 0.7


def test_a_huge_penalty_leaves_the_mean(data):
    tpr = discover.fit(*data, l21=1e4)
    assert (tpr.role_dim, tpr.filler_dim) == (0, 0)
    np.testing.assert_allclose(tpr.encode([[1]])[0], data[1].mean(0))


def test_an_unfinished_fit_says_so(data, monkeypatch):
    monkeypatch.setattr(als, "MAX_SWEEPS", 1)
    with pytest.warns(discover.ConvergenceWarning):
        assert not discover.fit(*data, "bi", 2, 2).converged


def test_a_fit_too_large_is_refused(data, monkeypatch):
    monkeypatch.setattr(fitter, "MAX_UNKNOWNS", 16)
    with pytest.raises(ValueError, match="dims of at most 2"):
        discover.fit(*data, "bi", 5, 5)


GOOD = np.arange(6.0).reshape(3, 2)


@pytest.mark.parametrize(
    ("rows", "states", "options", "message"),
    [
        ([[1], [2], [3]], [[0, 1], [np.nan, 1], [0, 0]], {}, "states row 1 has NaN"),
        ([[1], [2], [3]], [[0, 1], [0, 1], [0, np.inf]], {}, "states row 2 has an infinite"),
        ([[1], [2], [3]], [[0, 1], [0], [0, 1]], {}, "states row 1 has 1 numbers"),
        ([[1], [2]], GOOD, {}, "sequences has 2 rows but states has 3"),
        ([], GOOD[:0], {}, "sequences has no rows"),
        ([[], [], []], GOOD, {}, "every row is empty"),
        ([[1], [2], [3]], GOOD[:, 0], {}, r"shape \(n, d\)"),
        ([[1], [2], [3]], GOOD, {"role_dim": 0}, "role_dim"),
        ([[1], [2], [3]], GOOD, {"filler_dim": 1.5}, "filler_dim"),
        ([[1], [2], [3]], GOOD, {"l21": -1}, "l21"),
        ([[1], [2], [3]], GOOD, {"l21": "auto"}, "can be withheld"),
        ([[1], [2], [3]], GOOD, {"roles": "sideways"}, "roles must be one of"),
        ([[1], [2], [3, 4]], GOOD, {"roles": lambda row: [0]}, "sequences row 2"),
        ([[1], [2], [3]], GOOD, {"roles": None}, r"\(role, filler\) pairs"),
        ([[1], "a b", [3]], GOOD, {}, "sequences row 1 is the string"),
        ([[1], [2], [0.5]], GOOD, {}, "sequences row 2 has the symbol 0.5"),
        ([[1], [[2]], [3]], GOOD, {}, "sequences row 1 has the symbol"),
    ],
)
def test_bad_input_names_its_cause(rows, states, options, message):
    with pytest.raises(ValueError, match=message):
        discover.fit(rows, states, **options)


def test_unseen_roles_and_fillers_are_named_or_skipped(data):
    tpr = discover.fit(*data, "ltr")
    with pytest.raises(ValueError, match="row 1 has the filler 'z'"):
        tpr.encode([[1], [1, "z"]])
    with pytest.raises(ValueError, match="role 6"):
        tpr.encode([[1] * 7])
    np.testing.assert_allclose(tpr.encode([[1, "z"]], unseen="skip"), tpr.encode([[1]]))
    assert tpr.knows([[1], ["z"]]).tolist() == [True, False]


@needs_tpdn
def test_a_published_network_decodes_the_fit():
    dev, test = (read_vectors(TPDN / f"example.data_from_{part}") for part in ("dev", "test"))
    tpr = discover.fit(dev.sequences, dev.array, "bi", 20, 20)
    assert tpr.mse(test.sequences, test.array) <= 0.0091

    with torch.random.fork_rng():
        decoder = torch.nn.ModuleDict({"rnn": torch.nn.GRU(10, 60), "out": torch.nn.Linear(60, 10)})
    decoder.load_state_dict({k: torch.tensor(v) for k, v in np.load(TPDN / "decoder.npz").items()})
    start = torch.tensor(tpr.encode(test.sequences)).float().relu()[None]
    digits = decoder["out"](decoder["rnn"](torch.zeros(6, 5000, 10), start)[0]).argmax(2).T.tolist()
    pairs = zip(digits, test.sequences, strict=True)
    assert np.mean([said[: len(row)] == list(map(int, row)) for said, row in pairs]) >= 0.99


@pytest.mark.parametrize("filler_dim", [None, 4])
@pytest.mark.parametrize("seed", range(1000, 1008))
def test_the_fit_finds_a_planted_optimum_among_gaps(seed, filler_dim):
    rng = np.random.default_rng(seed)
    rows = rng.integers([0, 12, 0], [12, 18, 12], (600, 3))  # Subject, verb and object
    states = states_of(tpr_table(rng, 3, 18, (2, filler_dim or 18), 32), rows)
    assert discover.fit(rows, states, "ltr", 2, filler_dim).r2(rows, states) > 0.999


@pytest.mark.parametrize("scheme", ["ltr", "rtl", "bi", "bow", "wickel"])
def test_an_array_of_ints_is_fitted_as_its_lists_are(rng, scheme):
    rows, states = rng.choice([-7, 3, 2, 10**12], (300, 3)), rng.normal(size=(300, 4))
    quick, plain = (discover.fit(given, states, scheme) for given in (rows, rows.tolist()))
    assert (quick.roles, quick.fillers) == (plain.roles, plain.fillers)
    np.testing.assert_allclose(quick.encode(rows), plain.encode(rows.tolist()))
