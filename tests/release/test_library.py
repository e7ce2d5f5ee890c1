"""The released functions and classes, called as a user's program would call them.

The files of this folder import nothing but public names. A test here is never loosened: if one
fails, somebody's program has stopped working.
"""

import inspect
import json

import numpy as np
import pytest
import safetensors
import torch

import discover

ROWS = [[a, b, c] for a in "pqrs" for b in "pqrs" for c in "pqrs"]
ONE_HOT = np.array([[s == t for s in row for t in "pqrs"] for row in ROWS], dtype=float)
SCHEMES = ["left-to-right", "right-to-left", "bidirectional", "wickel", "tree", "bag-of-words"]

# Positional parameters in their order, then keyword-only ones. Later releases may add to either.
SIGNATURES = {
    "fit": ("sequences states roles role_dim filler_dim l21", ""),
    "load": ("path roles", ""),
    "audit": ("sequences states decode target out", "roles seed"),
    "record": ("model name", "index"),
    "patch": ("model name function", "index"),
    "weigh": ("a b", "comparison margin"),
    "Fitter": ("roles", ""),
    "Fitter.update": ("self sequences states", ""),
    "Fitter.merge": ("self other", ""),
    "Fitter.fit": ("self role_dim filler_dim l21", ""),
    "TPR.encode": ("self sequences", "unseen"),
    "TPR.r2": ("self sequences states", "unseen"),
    "TPR.mse": ("self sequences states", "unseen"),
    "TPR.edit": ("self states before after", "unseen"),
    "TPR.knows": ("self sequences", ""),
    "TPR.save": ("self path", ""),
    "Evidence": ("seeds", ""),
    "Evidence.greater": ("self a b margin", "why what"),
    "Evidence.less": ("self a b margin", "why what"),
    "Evidence.equivalent": ("self a b margin", "why what"),
    "Evidence.require": ("self holds why", "values"),
    "Evidence.note": ("self text", ""),
    "Evidence.values": ("self title named", ""),
    "Evidence.table": ("self title rows", "appendix"),
    "Evidence.curve": ("self title x series", "x_label y_label log_x"),
    "Evidence.heatmap": ("self title rows", ""),
    "Evidence.points": ("self title named", ""),
}


@pytest.mark.parametrize("name", SIGNATURES)
def test_parameters_keep_their_names_and_places(name):
    owner, _, method = name.partition(".")
    function = getattr(discover, owner)
    signature = inspect.signature(getattr(function, method) if method else function)
    positional, keywords = (names.split() for names in SIGNATURES[name])
    assert list(signature.parameters)[: len(positional)] == positional
    signature.bind(*positional, **dict.fromkeys(keywords))


@pytest.mark.parametrize("roles", [*SCHEMES, "ltr", "rtl", "bi", "bow"])
def test_every_scheme_and_alias(roles):
    tpr = discover.fit(ROWS, ONE_HOT, roles)
    assert tpr.scheme in SCHEMES
    assert tpr.r2(ROWS, ONE_HOT) > 0.3


def test_the_defaults_are_bidirectional_roles_at_full_rank():
    tpr = discover.fit(ROWS, ONE_HOT)
    assert (tpr.scheme, tpr.role_dim, tpr.filler_dim, tpr.l21) == ("bidirectional", 3, 4, 0)
    assert (tpr.roles, tpr.fillers) == (((0, 2), (1, 1), (2, 0)), tuple("pqrs"))
    assert (tpr.converged, tpr.n_parameters, tpr.bias.shape) == (True, 12 * 12 + 12, (12,))
    np.testing.assert_array_equal(tpr.role_embeddings, np.eye(3))
    np.testing.assert_array_equal(tpr.filler_embeddings, np.eye(4))


def test_every_kind_of_input(tmp_path):
    np.save(tmp_path / "states.npy", ONE_HOT.astype(np.float32))
    mapped = np.load(tmp_path / "states.npy", mmap_mode="r")
    for states in (mapped, torch.tensor(ONE_HOT, dtype=torch.bfloat16)):
        assert discover.fit(ROWS, states).mse(ROWS, states) < 1e-9
    ints = [list(map(ord, row)) for row in ROWS]
    pairs = [list(enumerate(row)) for row in ROWS]
    for rows, roles in ((ints, "ltr"), (pairs, None), (ROWS, lambda row: range(len(row)))):
        assert discover.fit(rows, ONE_HOT, roles=roles).r2(rows, ONE_HOT) == pytest.approx(1)


def test_ranks_and_penalties():
    low = discover.fit(ROWS, ONE_HOT, role_dim=2, filler_dim=99)
    assert (low.role_embeddings.shape, low.filler_embeddings.shape) == ((3, 2), (4, 4))
    assert discover.fit(ROWS, ONE_HOT, l21=0.01).l21 == 0.01
    assert discover.fit(ROWS, ONE_HOT, l21="auto").l21 > 0
    assert issubclass(discover.ConvergenceWarning, UserWarning)
    with pytest.raises(ValueError, match="states row 1"):
        discover.fit(ROWS[:2], [[0.0], [np.nan]])


def test_encoding_editing_and_unseen_symbols():
    tpr = discover.fit(ROWS, ONE_HOT)
    assert tpr.encode(ROWS).dtype == np.float64
    np.testing.assert_allclose(tpr.edit(ONE_HOT[:1], ROWS[:1], ROWS[5:6]), ONE_HOT[5:6], atol=1e-5)
    strange = [list("pqx"), list("qqq")]
    assert tpr.knows(strange).tolist() == [False, True]
    calls = [
        lambda **how: tpr.encode(strange, **how),
        lambda **how: tpr.r2(strange, ONE_HOT[:2], **how),
        lambda **how: tpr.mse(strange, ONE_HOT[:2], **how),
        lambda **how: tpr.edit(ONE_HOT[:2], ROWS[:2], strange, **how),
    ]
    for call in calls:
        assert np.isfinite(call(unseen="skip")).all()
        with pytest.raises(ValueError, match="never saw"):
            call()


def test_streaming():
    first = discover.Fitter("ltr").update(ROWS[:20], ONE_HOT[:20])
    merged = first.merge(discover.Fitter(roles="ltr").update(ROWS[20:], ONE_HOT[20:]))
    assert merged.rows == 64
    assert merged.fit(role_dim=3, filler_dim=3, l21=0).r2(ROWS, ONE_HOT) > 0.999


def test_saving_and_the_saved_format(tmp_path):
    path, parity = tmp_path / "tpr", lambda row: [i % 2 for i in range(len(row))]
    low_rank = {"bias", "role_table", "filler_table", "core"}
    for roles, role_dim, arrays in (
        ("ltr", None, {"bias", "table", "codes"}),
        (parity, 1, low_rank),
    ):
        tpr = discover.fit(ROWS, ONE_HOT, roles, role_dim)
        tpr.save(path)
        loaded = discover.load(path, roles=roles)
        np.testing.assert_allclose(loaded.encode(ROWS), tpr.encode(ROWS), atol=1e-12)
        with safetensors.safe_open(str(path), "numpy") as file:
            assert set(file.keys()) == arrays
            header = json.loads(file.metadata()["discover-tpr"])
        assert header.keys() >= {"format", "scheme", "roles", "fillers", "l21", "converged"}


def test_an_audit_returns_the_data_of_its_report(tmp_path):
    rows = np.random.default_rng(0).integers(5, size=(600, 4))
    states = np.eye(5)[rows].reshape(600, 20)
    results = discover.audit(
        rows,
        states,
        lambda batch: batch.reshape(-1, 4, 5).argmax(2),
        list,
        tmp_path,
        roles=lambda row: "abab",
        seed=1,
    )
    assert results == json.loads((tmp_path / "verdicts.json").read_bytes())
    assert (results["replicate"], len(results["seeds"])) == ("block", 10)
    verdicts = {claim["id"]: claim["verdict"] for claim in results["claims"]}
    assert verdicts.keys() >= {"low-rank", "withheld-pairs"}
    for name in ("symbols-matter", "roles-matter", "substitution", "surgery"):
        assert verdicts[name] == "supported"


def test_hooks():
    with torch.random.fork_rng():
        model = torch.nn.ModuleDict({"rnn": torch.nn.GRU(2, 3)})
    with (
        discover.patch(model, "rnn", lambda state: state * 0 + 7, index=1),
        discover.record(model, "rnn", index=1) as last,
        discover.record(model, "rnn") as every,
    ):
        model["rnn"](torch.ones(4, 2))
    assert (last[0].tolist(), every[0].shape) == ([[7.0] * 3], (4, 3))
    assert not every[0].requires_grad


def test_weigh():
    outcome = discover.weigh([2, 3, 4, 5, 6], 1, comparison="greater", margin=0.5)
    expected = {
        "verdict": "supported",
        "margin": 0.5,
        "per_seed": (1, 2, 3, 4, 5),
        "effect": 3,
        "interval": (1, 5),
        "agreeing": 5,
        "p_value": 1 / 32,
        "p_refute": 1,
        "shortfall": None,
        "mean": 3,
        "standardised": pytest.approx(3 / 2.5**0.5),
    }
    assert {name: getattr(outcome, name) for name in expected} == expected
    assert discover.weigh([1] * 5).verdict == "supported"
    assert discover.weigh([1] * 5, comparison="less").shortfall == "wrong sign"
    assert discover.weigh([1] * 5, margin=2).shortfall == "too small"
    assert discover.weigh([1] * 5, comparison="equivalent", margin=0.5).shortfall == "too high"
    assert discover.weigh([0] * 5, 1, comparison="equivalent", margin=0.5).shortfall == "too low"
