import subprocess
import sys

import pytest

BODIES = {
    "supported": "evidence.greater([1] * len(seeds), 0)",
    "refuted": "evidence.greater([-1] * len(seeds), 0)",
    "inconclusive": "evidence.greater([1, 1, 1, -1, -1], 0)",
    "void": "evidence.require(False, 'a control'); evidence.greater([1] * 5, 0)",
    "error": "1 / 0",
    "not-run": "pytest.skip('no data')",
}


def claim(*verdicts, recorded=None, name="c"):
    """A claim with one cell for each of these verdicts."""
    return f"""
@pytest.mark.claim({name!r}, "A beats B", recorded={recorded!r})
@pytest.mark.parametrize("cell", range({len(verdicts)}))
def test_{name}(cell, seeds, evidence):
    exec({[BODIES.get(verdict, verdict) for verdict in verdicts]!r}[cell])
"""


PASSING = {
    None: {"supported", "not-run"},
    "supported": {"supported", "not-run"},
    "refuted": {"refuted", "inconclusive", "not-run"},
    "void": {"void", "not-run"},
    "inconclusive": {"supported", "refuted", "inconclusive", "not-run"},
    ("void", "supported"): {"void", "supported", "not-run"},
}


@pytest.mark.parametrize("verdict", BODIES)
@pytest.mark.parametrize("recorded", PASSING, ids=str)
def test_the_record_decides_the_exit_code_and_not_the_verdict(project, recorded, verdict):
    project.write(claim(verdict, recorded=recorded) + claim("supported", name="d"))
    assert project.run().ret == (0 if verdict in PASSING[recorded] else 1)
    assert project.verdicts == {"c": verdict, "d": "supported"}


@pytest.mark.slow
@pytest.mark.parametrize("flags", [[], ["--claims-fail-on=refuted"], ["-n", "2"]])
@pytest.mark.parametrize(
    "source",
    [
        claim("not-run", "not-run"),
        claim("supported").replace("range(1)", "[]"),  # As when a glob matches nothing
        "pytest.importorskip('absent')" + claim("supported"),
    ],
    ids=["skipped", "no cases", "skipped file"],
)
def test_a_run_in_which_every_claim_was_skipped_fails(project, source, flags):
    if "-n" in flags:
        pytest.importorskip("xdist")
    project.write(source + "\ndef test_no_claim(): pass")
    result = project.run(*flags)
    assert (result.ret, "every claim was skipped" in result.stdout.str()) == (1, True)


def test_claims_that_are_deselected_may_be_in_a_skipped_file(project):
    project.write("pytest.importorskip('absent')" + claim("supported"))
    project.write("def test_plain(): pass", name="test_other")
    assert (project.run("-m", "not claim").ret, project.run("-m", "claim").ret) == (0, 5)


@pytest.mark.parametrize(
    ("cells", "recorded", "verdict", "code"),
    [
        (["refuted", "error"], "refuted", "error", 1),
        (["void", "supported", "refuted"], "refuted", "refuted", 0),
        (["inconclusive", "not-run", "void"], "void", "void", 0),
        (["inconclusive", "not-run"], None, "not-run", 0),
        (["supported", "inconclusive"], None, "inconclusive", 1),
        (["supported", "void"], "refuted", "void", 1),
    ],
)
def test_cells_combine(project, cells, recorded, verdict, code):
    project.write(claim(*cells, recorded=recorded))
    assert project.run().ret == code
    assert project.verdicts == {"c": verdict}


@pytest.mark.parametrize("verdict", ["supported", "refuted", "not-run"])
def test_strict_demands_support(project, verdict):
    project.write(claim(verdict, recorded="refuted"))
    assert project.run("--claims-strict").ret == (verdict != "supported")


def test_a_tolerated_cell_is_an_xfail_and_the_summary_names_the_report(project):
    project.write(claim("supported", "refuted", recorded="refuted"))
    result = project.run("-rx")
    result.assert_outcomes(passed=1, xfailed=1)
    result.stdout.fnmatch_lines(
        ["c  mixed: 1 of 2 *", "Report: *index.html", "XFAIL*fails: effect -1*"]
    )


@pytest.mark.parametrize(
    ("body", "verdict"),
    [
        ("evidence.greater([3] * 5, [3] * 5)", "refuted"),
        ("evidence.equivalent([3] * 5, [3] * 5, 0.1)", "supported"),
        ("evidence.equivalent([0.3] * 5, [0.3] * 5, 0.1)", "void"),
        ("evidence.greater([1, 1, float('nan'), 1, 1], 0)", "error"),
        ("evidence.greater([1] * 50, 0)", "error"),
        ("evidence.greater([1] * 5, [0] * 4)", "error"),
        ("evidence.require(True, 'fine')", "error"),
        ("evidence.greater([1] * 5, 0); evidence.less([0] * 5, 1)", "error"),
        ("evidence.greater([1] * 5, 0); evidence.require([], 'empty')", "error"),
        ("evidence.greater([1] * 5, 0); evidence.require(float('nan'), 'truthy')", "error"),
        ("evidence.greater([1] * 5, 0); evidence.require([True] * 4 + [False], 'x')", "void"),
        ("evidence.greater([1] * 5, 0); evidence.curve('c', [1], {'a': [1, 2]})", "error"),
        ("evidence.greater([1] * 5, 0); evidence.values('v', {'a': float('inf')})", "supported"),
        ("evidence.greater([1] * 5, 0); pytest.xfail('later')", "error"),
        ("evidence.greater([1] * 5, 0); assert False", "error"),
    ],
)
def test_degenerate_evidence(project, body, verdict):
    project.write(claim(body))
    assert project.run().ret == (verdict != "supported")
    assert project.verdicts == {"c": verdict}


def test_one_seed_is_inconclusive_and_unbounded(project):
    project.write(claim("supported"))
    assert "takes five seeds, and this run had 1" in project.run("--claims-seeds=3").stdout.str()
    (cell,) = project.results["claims"][0]["cells"]
    assert (cell["verdict"], cell["interval"], cell["per_seed"]) == (
        "inconclusive",
        [None] * 2,
        [1],
    )


def test_an_xfail_mark_does_not_hide_a_refutation(project):
    project.write("@pytest.mark.xfail" + claim("refuted"))
    assert project.run().ret == 1


def test_a_claim_without_the_fixture_and_the_fixture_without_a_claim(project):
    project.write(
        "@pytest.mark.claim('c', 's')\ndef test_a(): pass\ndef test_b(evidence): pass",
    )
    project.run().assert_outcomes(failed=1, errors=1)
    assert project.verdicts == {"c": "error"}


@pytest.mark.parametrize(
    "seeds", ["1,1", "1-3,2", "a", "", "3-1", "-1", "1,,2", "1.5", "4294967296"]
)
def test_bad_seeds_are_a_usage_error(project, seeds):
    project.write(claim("supported"))
    assert project.run(f"--claims-seeds={seeds}").ret == pytest.ExitCode.USAGE_ERROR
    assert not project.folder.exists()


@pytest.mark.parametrize(
    "source",
    [
        claim("supported", recorded="proven"),
        claim("supported") + claim("supported").replace("test_c", "test_d"),
        claim("supported").replace("recorded", "recoded"),
        claim("supported").replace(', "A beats B"', ""),
    ],
)
def test_bad_markers_are_a_usage_error(project, source):
    project.write(source)
    assert project.run().ret == pytest.ExitCode.USAGE_ERROR


@pytest.mark.parametrize("chosen", [["-k", "0"], ["test_claims.py::test_c[0]"]])
def test_a_partly_selected_claim_is_not_supported(project, chosen):
    project.write(claim("supported", "supported"))
    assert project.run(*chosen).ret == 0
    assert project.verdicts == {"c": "not-run"}
    assert "1 of 2" in project.results["selection"]
    assert project.page.index("only part of the suite") < project.page.index("<h1>")


def test_files_left_out_or_skipped_are_admitted(project):
    project.write(claim("supported"))
    project.write(f"EXAMPLE = '''{claim('refuted')}'''", "test_that_quotes_a_claim")
    project.run()
    assert project.results["selection"] is None
    project.write("pytest.importorskip('absent')" + claim("refuted", name="d"), "test_other")
    project.run("test_claims.py")
    assert "1 other file" in project.results["selection"]
    project.run()
    assert "test_other.py" in project.results["selection"]


def test_a_folder_with_its_own_pytest_ini_is_another_suite(project):
    project.write(claim("supported"))
    other = project.pytester.mkdir("example")
    (other / "test_other.py").write_text(claim("refuted", name="d"))
    (other / "pytest.ini").touch()
    project.run("test_claims.py")
    assert project.results["selection"] is None


FIXTURE = "@pytest.fixture(autouse=True)\ndef broken():\n    {}\n"
SHARED_FIXTURE = FIXTURE.replace("True", "True, scope='session'").format("yield; 1 / 0")


def test_a_skip_in_teardown_erases_nothing(project):
    project.write(FIXTURE.format("yield; pytest.skip()") + claim("refuted"))
    assert (project.run().ret, project.verdicts) == (1, {"c": "refuted"})


@pytest.mark.skipif(pytest.version_tuple < (9,), reason="subtests came with pytest 9")
@pytest.mark.parametrize(("check", "verdict"), [("1", "supported"), ("0", "error")])
def test_subtests(project, check, verdict):
    project.write(
        "@pytest.mark.claim('c', 's')\ndef test_c(subtests, evidence):\n"
        f"    with subtests.test(): assert {check}\n    evidence.greater([1] * 5, 0)"
    )
    project.run()
    assert project.verdicts == {"c": verdict}


def test_cells_that_print_alike_are_named_by_id(project):
    project.write(
        claim("supported").replace("range(1)", "[lambda: 0] * 2, ids='ab'").replace("[cell]", "[0]")
    )
    project.run()
    cells = project.results["claims"][0]["cells"]
    assert [cell["params"] for cell in cells] == [{"cell": "a"}, {"cell": "b"}]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("source", "arguments", "verdicts"),
    [
        ("import absent" + claim("supported"), [], {}),
        (FIXTURE.format("1 / 0") + claim("supported"), [], {"c": "error"}),
        (FIXTURE.format("yield; 1 / 0") + claim("supported"), [], {"c": "error"}),
        (SHARED_FIXTURE + claim("supported") + "def test_last(): pass", [], {"c": "supported"}),
        (claim("refuted") + claim("supported", name="d"), ["-x"], {"c": "refuted", "d": "not-run"}),
        (claim("supported", "raise KeyboardInterrupt"), [], {"c": "not-run"}),
        (claim("supported", "pytest.exit('enough', 0)"), [], {"c": "not-run"}),
        (claim("supported", "os._exit(1)"), ["-n1"], {"c": "error"}),
    ],
    ids=["collection", "fixture", "teardown", "shared teardown", "-x", "ctrl-c", "exit", "crash"],
)
def test_a_broken_run_says_so_at_the_top(project, source, arguments, verdicts):
    project.write(source)
    assert project.run(*arguments, isolated=True).ret != 0
    assert (project.results["complete"], project.verdicts) == (False, verdicts)
    assert project.page.index("is incomplete") < project.page.index("<h1>")


@pytest.mark.slow
@pytest.mark.parametrize("chosen", [[], ["-k", "not 1"]])
def test_xdist_equals_a_serial_run(project, chosen):
    project.write(
        claim("supported", "refuted", "void", "not-run", recorded="refuted")
        + """
import enum, numpy as np
@pytest.mark.claim("numpy", "Odd parameters travel")
@pytest.mark.parametrize("x", [np.float32(2), enum.Enum("E", "a").a, object(), {"b", "a"}])
def test_numpy(x, seeds, evidence):
    evidence.greater(np.array(seeds) + np.float32(1), np.int64(0))
"""
    )
    runs = []
    for workers in ([], ["-n2"]):
        code = project.run(*chosen, *workers, isolated=True).ret
        runs.append((code, {**project.results, "provenance": None}))
    assert runs[0] == runs[1]


@pytest.mark.parametrize("workers", [[], ["-n1"]])
def test_an_unusable_folder_is_refused_before_any_test(project, workers):
    project.write(claim("open('ran', 'w')"))
    project.folder.write_text("a file")
    result = project.run(*workers, isolated=True)
    assert result.ret == pytest.ExitCode.USAGE_ERROR
    assert "cannot use the report folder" in result.stdout.str() + result.stderr.str()
    assert not (project.pytester.path / "ran").exists()


@pytest.mark.parametrize("name", ["index.html", "summary.md"])
def test_somebody_elses_files_are_not_overwritten(project, name):
    project.write(claim("supported"))
    project.folder.mkdir()
    (project.folder / name).write_text("mine")
    assert project.run().ret == pytest.ExitCode.USAGE_ERROR
    assert (project.folder / name).read_text() == "mine"


@pytest.mark.slow
def test_title_scope_and_templates_come_from_pyproject(project):
    project.write(claim("os.chdir('..');" + BODIES["supported"]))
    project.pytester.makepyprojecttoml(
        '[tool.pytest.ini_options]\nclaims_title = "Mine"\nclaims_scope = "Toy data"\n'
        'claims_templates = "look"'
    )
    (project.pytester.mkdir("look") / "report.html.j2").write_text(
        '{% extends "default/report.html.j2" %}{% block footer %}Our lab{% endblock %}'
    )
    assert project.run(isolated=True).ret == 0
    assert all(text in project.page for text in ("<h1>Mine", "Toy data", "Our lab"))
    assert not any(word in project.page for word in ("notebook", "TPR", "filler"))


@pytest.mark.parametrize(
    ("source", "arguments"),
    [("def test_a(): pass", []), ("import absent", []), (claim("supported"), ["--collect-only"])],
)
def test_no_claims_no_trace(project, source, arguments):
    project.write(source)
    assert "= claims =" not in project.run(*arguments).stdout.str()
    assert not project.folder.exists()


def test_another_projects_bare_marker_is_left_alone(project):
    project.write("@pytest.mark.claim\ndef test_insurance(): pass")
    assert (project.run().ret, project.folder.exists()) == (0, False)


def test_the_plugin_may_be_listed_in_a_conftest_too(project):
    project.write(claim("supported"))
    project.pytester.makeconftest("pytest_plugins = ['discover.plugin']")
    assert project.run().ret == 0


def test_the_plugin_imports_nothing_heavy():
    heavy = {"torch", "numpy", "scipy", "matplotlib", "jinja2", "pandas", "joblib"}
    script = f"import sys, discover.plugin; print({heavy!r} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"
