"""What the second release added to the library, the commands and the plugin."""

import json
from pathlib import Path

import numpy as np
import pytest

import discover
from tests.release.test_commands import discover as command
from tests.release.test_commands import verdicts

ROWS = np.random.default_rng(0).integers(5, size=(400, 4))
ONE_HOT = np.eye(5)[ROWS].reshape(400, 20)


def test_a_fixed_filler_table():
    table = dict(enumerate(np.eye(5))) | {"like 0": np.eye(5)[0]}
    tpr = discover.fit(ROWS, ONE_HOT, "ltr", fillers=table)
    assert tpr.filler_dim == 5
    np.testing.assert_allclose(*tpr.encode([[0, 1, 2, 3], ["like 0", 1, 2, 3]]), atol=1e-6)


def test_learned_roles_are_saved_with_their_tpr(tmp_path):
    roles = discover.learn_roles(sequences=ROWS, states=ONE_HOT, seed=1)
    assert (roles.n_roles, len(set(roles([0, 1, 2, 3]))), type(roles.rule)) == (4, 4, str)
    discover.fit(ROWS, ONE_HOT, roles=roles).save(tmp_path / "tpr")
    assert discover.load(tmp_path / "tpr").r2(ROWS, ONE_HOT) == pytest.approx(1)


def test_the_audits_options_and_its_saved_tpr(tmp_path):
    claims = ["training-adds", "rival-roles", "learned-roles"]
    results = discover.audit(
        ROWS,
        ONE_HOT,
        out=tmp_path,
        roles={"place": lambda row: range(4), "half": lambda row: "aabb"},
        untrained=np.eye(5)[ROWS].sum(1),
        learn_roles=True,
        schemes=["ltr"],
        claims=claims,
    )
    assert isinstance(results, dict)
    assert json.loads(json.dumps(results)) == results
    standings = {claim["id"]: claim["standing"] for claim in results["claims"]}
    assert standings == dict(zip(claims, ["holds", "mixed", "holds"], strict=True))
    assert results["claims"][1]["cells"][0]["params"] == {"roles": "place", "against": "half"}
    tpr = discover.load(tmp_path / "audit-tpr.safetensors", roles=lambda row: range(4))
    assert tpr.r2(ROWS, ONE_HOT) > 0.99


def test_the_commands_flags(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    header = ",".join(["wörds", "half", *(f"d{number}" for number in range(20))])
    for name, states in (("a.csv", ONE_HOT), ("before.csv", np.eye(5, 20)[ROWS].sum(1))):
        lines = [
            f"{' '.join(map(str, row))},a a b b,{','.join(map(str, state))}"
            for row, state in zip(ROWS, states, strict=True)
        ]
        Path(name).write_text("\n".join([header, *lines]), encoding="cp850")
    Path("place.roles").write_text("w x y z\n" * 400)
    reading = "--sequence-column wörds --state-columns d* --encoding cp850"
    assert command(f"fit a.csv --roles learn --save tpr {reading}") == 0
    assert discover.load("tpr").role_dim == 4
    options = "--roles place=place.roles --role-columns half --untrained before.csv --learn-roles"
    chosen = "--schemes ltr,rtl --claims training-adds,rival-roles"
    assert command(f"audit a.csv --out out {options} {chosen} {reading}") == 0
    assert verdicts("out").keys() == {"training-adds", "rival-roles"}


def test_hooks_reach_into_tuples():
    torch = pytest.importorskip("torch")
    with torch.random.fork_rng():
        model = torch.nn.ModuleDict({"rnn": torch.nn.LSTM(2, 3)})
    with discover.record(model, "rnn", index=(1, 0)) as last:
        every, _ = model["rnn"](torch.ones(4, 2))
    assert last[0].tolist() == every[-1:].tolist()


def test_weighs_options():
    assert discover.weigh([0] * 5, 0.1, comparison="no-worse", margin=0.2).verdict == "supported"
    assert discover.weigh([0] * 5, 1, ideal=[0.5] * 5).verdict == "void"
    assert discover.weigh(range(10, 16), range(5), paired=False).verdict == "supported"
    assert discover.weigh([1] * 10, looks=(5, 10)).a == (1,) * 5
    by_key = discover.weigh({s: s + 1 for s in range(5)}, {s: s for s in reversed(range(5))})
    assert (by_key.per_seed, by_key.rule, by_key.alpha) == ((1,) * 5, "sign", 0.05)
    assert discover.weigh([1, 1, 1, 1, -1]).seeds_to_decide > 5


GROWING = """
def score(seed, shift):
    return shift + (-9 if seed == 0 else 1)

@pytest.mark.claim(
    "grows", "It is no worse", wording={"holds": "It gets {a}."}, at_least=1, max_seeds=20,
    value_labels={"shift": "moved by {}"}, disclaimed_by="the authors",
)
@pytest.mark.parametrize("shift", [0])
def test_grows(shift, over_seeds, evidence):
    found = over_seeds(score, shift=shift)
    assert len(found) == len(over_seeds.seeds)
    evidence.no_worse(found, 0, tolerance=0.5, scale="points", names=("ours",), ideal=found)
"""
CELL_FIELDS = "scale names rule alpha looks a b ideal bar seeds b_seeds seeds_to_decide"


def test_more_seeds_and_their_cache(project):
    project.write(GROWING)
    project.pytester.makeini("[pytest]\nclaims_primer = tpr")
    options = "--claims-max-seeds=15", "--claims-jobs=1", "--claims-cache"
    assert project.run(*options).ret == project.run(*options).ret == 0
    results = project.results
    (claim,) = results["claims"]
    (cell,) = claim["cells"]
    assert cell.keys() >= set(CELL_FIELDS.split())
    assert (claim["standing"], results["primer"], cell["looks"]) == ("holds", "tpr", [5, 10, 15])
    assert results["reused_runs"] == len(cell["a"]) > 5
    assert "It gets 1" in project.page
