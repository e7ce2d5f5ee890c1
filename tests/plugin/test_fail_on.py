"""Which verdicts fail a run under --claims-fail-on."""

import pytest

GATE = """
@pytest.mark.claim("gate", "A gate"{})
@pytest.mark.parametrize("case", [[1] * 5, {}])
def test_gate(case, evidence):
    evidence.require(case != [0] * 5)
    evidence.greater(case, 0)
"""


@pytest.mark.parametrize(
    ("values", "record", "codes"),
    [
        ([1, 1, 1, -1, -1], "", (1, 0, 0)),
        ([0] * 5, "", (1, 1, 0)),
        ([-1] * 5, "", (1, 1, 1)),
        ([-1] * 5, ", recorded='refuted'", (0, 0, 0)),
        ([1], "", (1, 1, 1)),
    ],
    ids=["inconclusive", "void", "refuted", "recorded", "error"],
)
def test_the_gate(project, values, record, codes):
    project.write(GATE.format(record, values))
    runs = [project.run(*flag) for flag in ([], *(["--claims-fail-on", v] for v in FAIL_ON))]
    assert tuple(run.ret for run in runs) == codes
    for run, code in zip(runs, codes, strict=True):
        assert ("not shown to hold: gate" in run.stdout.str()) == (code < codes[0])


FAIL_ON = ("void", "refuted")


def test_the_gate_names_a_claim_that_had_no_cases(project):
    project.write(GATE.format("", "").replace("[[1] * 5, ]", "[]"))
    assert "not shown to hold: gate (not run)" in project.run("--claims-fail-on=void").stdout.str()


def test_the_gate_is_not_also_strict(project):
    assert project.run("--claims-strict", "--claims-fail-on=refuted").ret == 4
