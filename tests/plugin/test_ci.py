"""CI sees what the exit code says, beside the plugins that people use."""

from xml.etree import ElementTree

import pytest

CLAIM = """
@pytest.mark.claim("c", "s", {options})
@pytest.mark.parametrize("effect", {effects})
def test_c(effect, evidence):
    if effect is None:
        pytest.skip("no data")
    evidence.greater([effect] * 5, 0)
"""
LUCKY_AT_LAST = """
TRIES = []
@pytest.mark.claim("c", "s")
def test_c(evidence):
    TRIES.append(1)
    evidence.greater([2 * len(TRIES) - 3] * 5, 0)
"""
LOST = CLAIM.format(options="", effects=[1]) + '@pytest.mark.claim("d", "s")\ndef tset(evidence): 1'


def failing_cases():
    suite = next(ElementTree.parse("junit.xml").iter("testsuite"))
    cases = list(suite.iter("testcase"))
    failing = [case.get("name") for case in cases if case.find("failure") is not None]
    assert (int(suite.get("tests")), int(suite.get("failures"))) == (len(cases), len(failing))
    return failing


@pytest.mark.parametrize(
    ("source", "arguments", "failing"),
    [
        (CLAIM.format(options="", effects=[1, 2]), [], []),
        (CLAIM.format(options="", effects=[1, -1]), [], ["test_c[-1]"]),
        (CLAIM.format(options="recorded='refuted'", effects=[1, 2]), [], ["c"]),
        (CLAIM.format(options="recorded='refuted'", effects=[1, 2]), ["-n2"], ["c"]),
        (CLAIM.format(options="", effects=[1, None]), ["--claims-strict"], ["c"]),
        (CLAIM.format(options="at_least=9", effects=[1]), [], ["the run"]),
        (LOST, [], ["the run"]),
        (LUCKY_AT_LAST, ["--force-flaky", "-p", "no:rerunfailures"], ["c"]),
    ],
)
def test_the_junit_file_fails_when_the_run_does(project, source, arguments, failing):
    project.write(source)
    result = project.run("--junitxml=junit.xml", *arguments)
    assert (failing_cases(), result.ret != 0) == (failing, bool(failing))


def test_a_rerun_that_passes_hides_nothing(project):
    pytest.importorskip("pytest_rerunfailures")
    project.write(LUCKY_AT_LAST)
    result = project.run("--junitxml=junit.xml", "--reruns=1", "-p", "no:flaky")
    assert (result.ret, failing_cases(), project.verdicts) == (1, ["c"], {"c": "refuted"})


@pytest.mark.parametrize(
    ("effects", "arguments"), [([1, -1, -2], ["--count=2"]), ([1, 1, -1, -2], [])]
)
def test_copies_of_a_case_count_once(project, effects, arguments):
    pytest.importorskip("pytest_repeat")
    project.write(CLAIM.format(options="at_least=2", effects=effects))
    project.run(*arguments)
    (claim,) = project.results["claims"]
    assert [cell["params"] for cell in claim["cells"]] == [{"effect": e} for e in (1, -1, -2)]
    assert claim["standing"] != "holds"
    assert project.results["complete"]


@pytest.mark.parametrize("ids", [["a", "b"], ["lr-1-a", "lr-1-b"], ["11", "12"]])
def test_equal_values_with_ids_of_their_own_are_two_cases(project, ids):
    project.write(f"""
@pytest.mark.claim("c", "s")
@pytest.mark.parametrize("rate", [1, 1], ids={ids})
def test_c(rate, request, evidence):
    evidence.greater([rate if request.node.callspec.id == {ids[0]!r} else -rate] * 5, 0)
""")
    project.run()
    cells = project.results["claims"][0]["cells"]
    assert [(*cell["params"].values(), cell["verdict"]) for cell in cells] == [
        (ids[0], "supported"),
        (ids[1], "refuted"),
    ]


def test_the_rerun_command_keeps_the_names_of_a_conftests_options(project, monkeypatch):
    project.pytester.makeconftest("""
def pytest_addoption(parser):
    parser.addoption("--api-key")
    parser.addoption("--unused")
    parser.getgroup("mine").addoption("-G", "--gain", type=int)
    parser.getgroup("mine").addoption("--fast", action="store_true")
    parser.addoption("--aug", action=__import__("argparse").BooleanOptionalAction)
""")
    project.write(CLAIM.format(options="", effects=[1]))
    monkeypatch.setenv("PYTEST_ADDOPTS", "--api-key s3cret")
    project.run("-G3", "--fast", "--no-aug", "-x", "--tb=short")
    assert "test_c --api-key=VALUE -G=VALUE --fast --no-aug --claims-report" in project.page
    assert "in the place of each <code>VALUE" in project.page
    assert "s3cret" not in project.page


def test_the_worst_copy_stands(project):
    pytest.importorskip("pytest_repeat")
    project.write(LUCKY_AT_LAST.replace("2 * len(TRIES) - 3", "3 - 2 * len(TRIES)"))
    assert (project.run("--count=2").ret, project.verdicts) == (1, {"c": "refuted"})


@pytest.mark.skipif(not hasattr(pytest, "Subtests"), reason="needs pytest 9")
def test_a_skipped_subtest_undoes_no_verdict(project):
    project.write("""
@pytest.mark.claim("c", "s")
def test_c(evidence, subtests):
    with subtests.test("a plot"):
        pytest.skip("no display")
    evidence.greater([1] * 5, 0)
""")
    assert (project.run().ret, project.verdicts) == (0, {"c": "supported"})
