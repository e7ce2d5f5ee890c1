"""Which items changed, and what a gate lost."""

import csv
import json
import re

import numpy as np
import pandas as pd
import pytest

from discover import weigh
from discover.cli import main
from discover.report.sizes import of_the_worst_case
from discover.stats.evidence import Evidence, judge
from tests.helpers.reports import built, new_claim

GATE = """
import pandas as pd
@pytest.mark.claim("gate", "The new model is no worse")
@pytest.mark.parametrize("task", ["sums"])
def test_gate(task, evidence):
    index = pd.Index([f"q{{n}}" for n in range(499)] + ["=1+1"], name="question")
    old = pd.Series([n < 300 for n in range(500)], index)
    new = pd.Series([54 <= n < 328 for n in range(500)], index)
    evidence.no_worse(new, old[::-1], {}, over="items", lower_is_better=False)
"""


def items_of(folder):
    with (folder / "items.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


@pytest.mark.slow
@pytest.mark.parametrize("flags", [[], ["-n", "2"]])
def test_a_gate_says_what_it_lost_and_on_which_items(project, flags):
    if flags:
        pytest.importorskip("xdist")
    project.write(GATE.format(0.02))
    terminal = project.run(*flags).stdout.str()
    items = project.results["claims"][0]["cells"][0]["items"]
    assert (items["worse"], items["better"]) == (54, 28)
    assert items["fell_most"] == [f"q{n}" for n in range(10)]
    for text in (terminal, project.page, (project.folder / "summary.md").read_text("utf-8")):
        assert re.search(
            r"loses 5\.2 points.*loss of up to 2.*54 questions.*28.*“q0”, “q1”", text, re.S
        )
    rows = items_of(project.folder)
    assert [row["change"] for row in rows] == (
        ["worse"] * 54 + ["same"] * 246 + ["better"] * 28 + ["same"] * 172
    )
    assert list(rows[0].values()) == ["gate", "sums", "q0", "", "0.0", "1.0", "-1.0", "worse"]
    assert rows[-1]["item"] == "'=1+1"


def test_a_tolerance_of_a_half_is_shown_in_points(project):
    project.write(GATE.format(0.5))
    result = project.run()
    assert result.ret == 0
    assert re.search(r"loses 5\.2 points \(90%.* allows a loss of up to 50\.", result.stdout.str())


@pytest.mark.slow
def test_the_items_follow_a_report_that_is_made_again_and_go_with_their_claim(project):
    project.write(GATE.format(0.02))
    project.run()
    rows = items_of(project.folder)
    for out in ("again", "report"):
        assert main(["report", "report/verdicts.json", "--out", out]) == 0
        assert items_of(project.pytester.path / out) == rows
    project.write('@pytest.mark.claim("c", "s")\ndef test(evidence): evidence.greater([1] * 5, 0)')
    project.run()
    assert not (project.folder / "items.csv").exists()
    assert "items.csv" not in project.page


def said(*cases):
    judged = [judge(case, {"n": n}) for n, case in enumerate(cases)]
    return of_the_worst_case(built(new_claim({}, judged)))


def recorded(comparison, *arms, **options):
    evidence = Evidence(range(5))
    getattr(evidence, comparison)(*arms, **options)
    return evidence


@pytest.mark.parametrize(
    ("comparison", "words"),
    [
        ("greater", "lower on 90 items, and higher on 10"),
        ("less", "higher on 90 items, and lower on 10"),
    ],
)
def test_only_a_gate_calls_an_item_worse(comparison, words):
    right = np.arange(100) < (10 if comparison == "greater" else 90)
    assert words in said(recorded(comparison, right, ~right, over="items"))


def test_the_worst_case_is_the_farthest_past_its_own_tolerance(rng):
    noise = rng.normal(size=5) / 1000
    latency = recorded("no_worse", 152 + noise, [100] * 5, 50, lower_is_better=True)
    accuracy = recorded("no_worse", 0.5 + noise, [0.9] * 5, 0.02, lower_is_better=False)
    assert said(latency, accuracy).startswith("The worst case is n = 1.")


def test_shares_that_differ_are_shown_to_differ():
    items = np.arange(20_000)
    gate = recorded("no_worse", items >= 9, items >= 1, 0.01, over="items", lower_is_better=False)
    assert len(set(re.findall(r"([\d.]+)%", said(gate))[:2])) == 2


def test_worse_follows_the_direction_and_the_worst_come_first():
    old = pd.Series(1.0, list("abcde"))
    new = old + np.array([0.1, 0.5, -0.2, 0, 0.3])
    options = {"over": "items", "bounds": (0, 2)}
    for terms in ({"comparison": "less"}, {"comparison": "no-worse", "lower_is_better": True}):
        items = weigh(new, old, **terms, **options).items
        assert (items.worse, items.better, items.fell_most) == (3, 1, ("b", "e", "a"))
    assert weigh(new, old, **options).items.fell_most == ("c",)
    assert weigh(new, old, paired=False, **options).items.worse is None


@pytest.mark.parametrize("comparison", ["no-worse", "equivalent"])
def test_an_undecided_gate_gives_the_smallest_tolerance_that_would_pass(rng, comparison):
    new, old = rng.random((2, 300)) < 0.6

    def gate(margin):
        terms = {"comparison": comparison, "margin": margin, "lower_is_better": False}
        return weigh(new, old, over="items", **terms)

    smallest = float(re.search(r"could support is ([\d.]+)", gate(0.02).reason)[1])
    assert (gate(0.9 * smallest).verdict, gate(smallest).verdict) == ("inconclusive", "supported")


def test_long_ids_are_whole_only_in_the_sheet(project):
    project.write(GATE.format(0.02).replace('f"q{n}"', 'f"q{n}" + "x" * 2000'))
    project.run()
    assert len(project.page) + len(json.dumps(project.results)) < 50_000
    assert len(items_of(project.folder)[0]["item"]) == 2002
