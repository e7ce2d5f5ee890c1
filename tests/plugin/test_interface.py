"""The plugin's marker, fixtures, options, exit codes, files and template blocks."""

import shutil

import pytest

from tests.helpers.files import ROOT

EVERYTHING = """
import discover

@pytest.mark.claim(
    "main", "A beats B", recorded=("supported", "void"), title="A wins", group="Second",
    scope="Toy data.", source="Somebody said so.",
)
@pytest.mark.parametrize("size", [1, 2])
def test_main(size, seeds, evidence, claims_tally):
    assert isinstance(seeds, tuple) and isinstance(evidence, discover.Evidence)
    claims_tally["Things counted"] += 1
    evidence.greater([seed + 2 for seed in seeds], 1, margin=0.5, why="a reason", what="A − B")
    evidence.require([True] * len(seeds), "a control", values=seeds)
    evidence.note("a note")
    evidence.values("values", {"x": seeds})
    evidence.table("table", [{"x": 1}], appendix=True)
    evidence.curve("curve", [1, 10], {"y": [2, 3]}, x_label="x", y_label="y", log_x=True)
    evidence.heatmap("map", {"row": {"column": 0.5}})
    evidence.points("points", {"p": (0, 1)})

@pytest.mark.claim(id="less", statement="B is lower", beside="main", label="too", group="First")
def test_less(seeds, evidence):
    evidence.less([0] * len(seeds), [1] * len(seeds), 0.5)

@pytest.mark.claim("same", "They are alike", recorded="refuted")
def test_same(seeds, evidence):
    evidence.equivalent([0] * len(seeds), 1, margin=0.5)
"""
RUN_FIELDS = "format title scope provenance claims complete problems selection replicate seeds"
CLAIM_FIELDS = "id statement recorded title group scope source beside label verdict fingerprint"
CELL_FIELDS = "params verdict reason comparison margin what why per_seed effect interval agreeing"
CELL_FIELDS += " p_value p_refute shortfall mean standardised controls exhibits"


def test_a_run_and_its_files(project):
    project.write(EVERYTHING)
    project.pytester.makeini(
        "[pytest]\nclaims_title = Mine\nclaims_scope = Toys\nclaims_groups =\n First\n Second"
    )
    assert project.run().ret == 0
    results = project.results
    assert results.keys() >= set(RUN_FIELDS.split())
    assert (results["format"], results["title"], results["scope"]) == (2, "Mine", "Toys")
    assert (results["complete"], results["problems"], results["selection"]) == (True, [], None)
    assert (results["replicate"], results["seeds"]) == ("seed", [0, 1, 2, 7, 42])
    assert results["provenance"]["Things counted"] == 2
    assert project.verdicts == {"less": "supported", "main": "supported", "same": "refuted"}

    less, main, same = results["claims"]
    assert main.keys() >= {*CLAIM_FIELDS.split(), "rerun", "cells"}
    assert (main["recorded"], less["beside"], less["label"]) == (
        ["supported", "void"],
        "main",
        "too",
    )
    cell = main["cells"][1]
    assert cell.keys() >= set(CELL_FIELDS.split())
    assert (cell["params"], cell["per_seed"]) == ({"size": 2}, [1, 2, 3, 8, 43])
    assert (cell["effect"], cell["interval"], cell["agreeing"]) == (3, [1, 43], 5)
    assert (cell["comparison"], cell["what"], cell["why"]) == ("greater", "A − B", "a reason")
    assert cell["controls"] == [
        {"why": "a control", "held": True, "per_seed": [True] * 5, "values": [0, 1, 2, 7, 42]}
    ]
    assert cell["exhibits"] == [
        {"kind": "note", "title": "a note"},
        {"kind": "values", "title": "values", "named": {"x": [0, 1, 2, 7, 42]}},
        {"kind": "table", "title": "table", "rows": [{"x": 1}], "appendix": True},
        {"kind": "curve", "title": "curve", "series": [{"name": "y", "x": [1, 10], "y": [[2, 3]]}]}
        | {"x_label": "x", "y_label": "y", "log_x": True},
        {"kind": "heatmap", "title": "map", "rows": {"row": {"column": 0.5}}},
        {"kind": "points", "title": "points", "points": [["p", 0, 1]]},
    ]
    assert same["cells"][0]["shortfall"] == "too low"
    files = {path.name for path in project.folder.iterdir()}
    assert files >= {"index.html", "verdicts.json", "summary.md", "per_seed.csv"}
    header = (project.folder / "per_seed.csv").read_text("utf-8-sig").splitlines()[0]
    assert header.startswith("claim,claim_verdict,cell,cell_verdict,seed,effect,margin")


def test_options_and_exit_codes(project):
    project.write(EVERYTHING)
    project.folder = project.pytester.path / "elsewhere"
    assert project.run("--claims-seeds=3,100-103", "--claims-report=elsewhere").ret == 0
    assert project.results["seeds"] == [3, 100, 101, 102, 103]
    assert project.run("--claims-strict").ret == 1
    assert project.run("--claims-seeds=x").ret == 4
    project.write(EVERYTHING.replace(', recorded="refuted"', ""))
    assert project.run().ret == 1


def test_the_plugins_module_path(project):
    project.write(EVERYTHING)
    assert project.run("-p", "no:discover.plugin", "--claims-strict").ret == 4
    project.pytester.makeconftest("pytest_plugins = ['discover.plugin']")
    assert project.run().ret == 0


def test_every_stable_block_and_the_variable_run(project):
    blocks = ["conclusion", "overview", "claims", "limits", "provenance", "footer"]
    template = '{% extends "default/report.html.j2" %}'
    for name in blocks:
        template += f"{{% block {name} %}}{{{{ super() }}}}"
        template += f"[{name} {{{{ run.claims[0].id }}}} {{{{ run.get('seeds') | length }}}}]"
        template += "{% if run | tojson %}{% endif %}{% endblock %}"
    project.write(EVERYTHING)
    project.pytester.makeini("[pytest]\nclaims_templates = look")
    (project.pytester.mkdir("look") / "report.html.j2").write_text(template)
    assert project.run().ret == 0
    assert [name for name in blocks if f"[{name} main 5]" in project.page] == blocks


OUR_NETWORKS = """
from discover.study.networks.catalogue import notebook_gru

def shape(network, rows):
    states = network.states(network.splits.test[:rows])
    return {"width": states.shape[1], "shape": states.shape, "seed": network.spec.seed}

@pytest.mark.claim("wide", "The state is wide")
@pytest.mark.parametrize("width", [4])
@pytest.mark.network(spec=lambda width: notebook_gru("copy", width).untrained())
def test_wide(width, network, lab, seeds, evidence):
    found = lab.measure(shape, network, rows=3)
    assert found["seed"].tolist() == list(seeds) == list(lab.seeds)
    assert found["shape"].tolist() == [[3, 4]] * 5
    evidence.greater(found["width"], 3)
"""


@pytest.mark.slow
def test_this_repositorys_fixtures_and_options(project):
    shutil.copy(ROOT / "conftest.py", project.pytester.path)
    project.write(OUR_NETWORKS)
    assert project.run("--jobs=1", "--device=cpu", isolated=True).ret == 0
    assert project.verdicts == {"wide": "supported"}
    assert project.run("--jobs=0").ret == 4
    assert "--scheduler=ADDRESS" in project.run("--help").stdout.str()


GROWING = """
def score(seed, shift):
    return shift + (-1 if seed == 0 else 1)

@pytest.mark.claim(
    "grows", "It is no worse", wording={"holds": "It gets {a}."}, at_least=1, max_seeds=20,
    value_labels={"shift": "moved by {}"}, disclaimed_by="the authors",
)
@pytest.mark.parametrize("shift", [0])
def test_grows(shift, over_seeds, evidence):
    found = over_seeds(score, shift=shift)
    assert len(found) == len(over_seeds.seeds)
    evidence.no_worse(found, 0, tolerance=0.5, scale="points", names=("ours",), ideal=found,
                      lower_is_better=False)
"""
LOOK_FIELDS = "scale names rule alpha looks a b ideal bar seeds b_seeds seeds_to_decide"


@pytest.mark.slow
def test_more_seeds_and_their_cache(project):
    project.write(GROWING)
    project.pytester.makeini("[pytest]\nclaims_primer = tpr")
    options = "--claims-max-seeds=15", "--claims-jobs=1", "--claims-cache"
    assert project.run(*options).ret == project.run(*options).ret == 0
    results = project.results
    (claim,) = results["claims"]
    (cell,) = claim["cells"]
    assert cell.keys() >= set(LOOK_FIELDS.split())
    assert (claim["standing"], results["primer"], cell["looks"]) == ("holds", "tpr", [5, 10, 15])
    assert results["reused_runs"] == len(cell["a"]) > 5
    assert "It gets 1" in project.page
