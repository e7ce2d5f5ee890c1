"""The public functions and classes, with the names and defaults that the reference gives."""

import inspect
import json

import numpy as np
import pytest
import safetensors

import discover

ROWS = [[a, b, c] for a in "pqrs" for b in "pqrs" for c in "pqrs"]
ONE_HOT = np.array([[s == t for s in row for t in "pqrs"] for row in ROWS], dtype=float)

# Positional parameters in their order, then keyword-only ones.
SIGNATURES = {
    "fit": ("sequences states roles role_dim filler_dim l21", ""),
    "load": ("path roles", ""),
    "audit": ("sequences states decode target out", "roles seed"),
    "fit_lm": ("model rows", "tokenizer words seed"),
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


def test_the_defaults_are_bidirectional_roles_at_full_rank():
    tpr = discover.fit(ROWS, ONE_HOT)
    assert (tpr.scheme, tpr.role_dim, tpr.filler_dim, tpr.l21) == ("bidirectional", 3, 4, 0)
    assert (tpr.roles, tpr.fillers) == (((0, 2), (1, 1), (2, 0)), tuple("pqrs"))
    assert (tpr.converged, tpr.n_parameters, tpr.bias.shape) == (True, 12 * 12 + 12, (12,))
    np.testing.assert_array_equal(tpr.role_embeddings, np.eye(3))
    np.testing.assert_array_equal(tpr.filler_embeddings, np.eye(4))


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
        roles=lambda row: "abcd",
        seed=1,
    )
    assert results == json.loads((tmp_path / "verdicts.json").read_bytes())
    assert (results["replicate"], len(results["seeds"])) == ("block", 10)
    verdicts = {claim["id"]: claim["verdict"] for claim in results["claims"]}
    assert verdicts.keys() >= {"binding", "withheld-pairs"}
    for name in ("symbols-matter", "roles-matter", "substitution", "surgery"):
        assert verdicts[name] == "supported"


def test_the_audits_options_and_its_saved_tpr(tmp_path):
    rows = np.random.default_rng(0).integers(5, size=(400, 4))
    states = np.eye(5)[rows].reshape(400, 20)
    claims = ["training-adds", "rival-roles", "learned-roles"]
    results = discover.audit(
        rows,
        states,
        out=tmp_path,
        roles={"place": lambda row: range(4), "half": lambda row: "aabb"},
        untrained=np.eye(5)[rows].sum(1),
        learn_roles=True,
        schemes=["ltr"],
        claims=claims,
    )
    assert isinstance(results, dict)
    assert json.loads(json.dumps(results)) == results
    standings = {claim["id"]: claim["standing"] for claim in results["claims"]}
    assert standings == dict(zip(claims, ["holds", "holds", "holds"], strict=True))
    assert results["claims"][1]["cells"][0]["params"] == {"roles": "place", "against": "half"}
    tpr = discover.load(tmp_path / "audit-tpr.safetensors", roles=lambda row: range(4))
    assert tpr.r2(rows, states) > 0.99


def test_the_fields_of_an_outcome():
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
